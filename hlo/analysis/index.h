// Symbolic array indices. All data movement is arithmetic on these, simplified as it is built, so
// that fusion and the emitter can tell what each read really touches.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "hlojit/hlo/instruction.h"

namespace hlojit {

struct Atom;

// What an index varies with.
struct Dependence {
  uint64_t loops = 0;     // One bit for each loop; whoever makes a variable chooses its bit.
  int64_t lanes = 1;      // Above 1, the index is a vector of this many.
  double executions = 1;  // How often the innermost of its loops runs its body.
  bool on_data = false;   // Whether it involves an array's element.

  Dependence& operator|=(const Dependence& other);
};

// A constant plus a sum of multiples of atoms.
class Index {
 public:
  struct Term {
    const Atom* atom;
    int64_t factor;
    bool operator==(const Term&) const = default;
    template <typename H>
    friend H AbslHashValue(H state, const Term& term) {
      return H::combine(std::move(state), term.atom, term.factor);
    }
  };

  Index(int64_t constant = 0) : constant_(constant) {}  // NOLINT: numbers are indices.
  explicit Index(const Atom* atom) : terms_{{atom, 1}} {}

  int64_t constant() const { return constant_; }
  absl::Span<const Term> terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }
  int64_t FactorOf(const Atom* atom) const;

  // Bounds on the value, both inclusive.
  int64_t low() const;
  int64_t high() const;
  bool IsWithin(int64_t size) const { return low() >= 0 && high() < size; }
  Dependence dependence() const;

  // The terms that differ between lanes, and the rest with the constant.
  Index LanePart() const;
  Index UniformPart() const { return *this - LanePart(); }
  // The value in one lane of an index that depends on nothing else.
  int64_t AtLane(int64_t lane) const;

  friend Index operator+(const Index& x, const Index& y);
  friend Index operator-(const Index& x, const Index& y) { return x + y * -1; }
  friend Index operator*(Index x, int64_t factor);
  bool operator==(const Index&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Index& index) {
    return H::combine(std::move(state), index.constant_, index.terms_);
  }

 private:
  int64_t constant_ = 0;
  absl::InlinedVector<Term, 2> terms_;  // Ordered by the atoms' ids.
};

// One index for each dimension of an array.
using Point = absl::InlinedVector<Index, 4>;

Dependence DependenceOf(const Point& point);

struct Atom {
  enum class Kind : uint8_t {
    kVariable,
    kLane,
    kQuotient,        // operands[0], which is never negative, over `divisor`.
    kRemainder,       // Likewise.
    kClamp,           // operands[0], clamped to [low, high].
    kElement,         // The element of `array` at `operands`, clamped to [low, high].
    kGuardedElement,  // The same unclamped, for use where a guard has shown it to be in range.
  };
  Kind kind;
  int64_t low;
  int64_t high;
  Point operands;
  int64_t divisor = 0;
  const Instruction* array = nullptr;
  Dependence dependence;
  int id = 0;
};

// Makes and owns atoms. Equal expressions from one pool have the same atoms.
class IndexPool {
 public:
  // A new variable in [0, count).
  Index Variable(int64_t count, const Dependence& dependence);
  // One for each dimension, for whoever does not care in which loops they are.
  Point Variables(DimSpan dims);
  // The vector {0, 1, ..., lanes - 1}.
  Index Lane(int64_t lanes);

  // These round down, also below zero.
  Index Divide(const Index& x, int64_t divisor);
  Index Remainder(const Index& x, int64_t divisor);
  Index Clamp(const Index& x, int64_t low, int64_t high);
  Index Element(const Instruction* array, const Point& point, int64_t low, int64_t high,
                Atom::Kind kind = Atom::Kind::kElement);

  // `point` with `to` in the place of `from`, which is a variable or a Lane.
  Point Substitute(const Point& point, const Index& from, const Index& to);

  // Between a point and its row-major offset.
  Index Offset(const Point& point, DimSpan dims);
  Point PointAt(const Index& offset, DimSpan dims);

 private:
  Index Add(Atom atom);
  Index Intern(Atom atom);

  std::deque<Atom> atoms_;
  absl::flat_hash_map<std::tuple<Atom::Kind, int64_t, int64_t, int64_t, const Instruction*, Point>,
                      const Atom*>
      interned_;
};

}  // namespace hlojit
