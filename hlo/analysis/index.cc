// An index is a constant plus multiples of atoms, and each atom has a known range. Division is the
// hard part: a reshape from [6,8] to [48] and back gives (8 * i + j) / 8 and (8 * i + j) % 8, which
// have to come out as i and j, or no loop would see that its lanes are neighbours.
//
// So we split the dividend into the terms that are multiples of the divisor, here 8 * i, and the
// rest, here j. If the rest's range lies within [0, 8), it adds nothing to the quotient and is the
// whole remainder. Only what cannot be split off so becomes a new atom.
#include "hlojit/hlo/analysis/index.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

using enum Atom::Kind;

// Attributes may hold any number, so arithmetic wraps as the generated code's does. An index that
// overflows is one that no selected element depends on.
int64_t WrappingAdd(int64_t x, int64_t y) { return static_cast<int64_t>(uint64_t{0} + x + y); }
int64_t WrappingMultiply(int64_t x, int64_t y) { return static_cast<int64_t>(uint64_t{1} * x * y); }

int64_t Bound(const Index& x, bool upper) {
  constexpr long double kLimit = 0x1p62L;
  long double sum = x.constant();
  for (const auto [atom, factor] : x.terms()) {
    sum += static_cast<long double>(factor) * ((factor > 0) == upper ? atom->high : atom->low);
  }
  return static_cast<int64_t>(std::clamp(sum, -kLimit, kLimit));
}

// x = whole * divisor + rest, where the least value of `rest` is in [0, divisor).
struct Split {
  Index whole;
  Index rest;
};

Split SplitBy(const Index& x, int64_t divisor) {
  Split split{0, x.constant()};
  for (const auto [atom, factor] : x.terms()) {
    if (factor % divisor == 0) {
      split.whole = split.whole + Index(atom) * (factor / divisor);
    } else {
      split.rest = split.rest + Index(atom) * factor;
    }
  }
  const int64_t carry = FloorDiv(split.rest.low(), divisor);
  return {split.whole + carry, split.rest - carry * divisor};
}

// A factor of `divisor` that splits x with no carry out of the rest, as 8 does 8 * i + lane.
std::optional<int64_t> CleanFactor(const Index& x, int64_t divisor) {
  std::optional<int64_t> best;
  for (const Index::Term& term : x.terms()) {
    const int64_t factor = std::gcd(term.factor, divisor);
    if (factor > best.value_or(1) && SplitBy(x, factor).rest.high() < factor) best = factor;
  }
  return best;
}

const Atom* AsAtom(const Index& x, Atom::Kind kind) {
  const bool is_atom = x.constant() == 0 && x.terms().size() == 1 && x.terms()[0].factor == 1;
  return is_atom && x.terms()[0].atom->kind == kind ? x.terms()[0].atom : nullptr;
}

int64_t CountDivisions(const Index& x) {
  return std::ranges::count_if(x.terms(),
                               [](const Index::Term& t) { return t.atom->divisor != 0; });
}

}  // namespace

Dependence& Dependence::operator|=(const Dependence& other) {
  loops |= other.loops;
  lanes = std::max(lanes, other.lanes);
  executions = std::max(executions, other.executions);
  on_data |= other.on_data;
  return *this;
}

Dependence DependenceOf(const Point& point) {
  Dependence all;
  for (const Index& index : point) all |= index.dependence();
  return all;
}

int64_t Index::FactorOf(const Atom* atom) const {
  const auto* found = std::ranges::find(terms_, atom, &Term::atom);
  return found == terms_.end() ? 0 : found->factor;
}

int64_t Index::low() const { return Bound(*this, /*upper=*/false); }
int64_t Index::high() const { return Bound(*this, /*upper=*/true); }

Dependence Index::dependence() const {
  Dependence all;
  for (const Term& term : terms_) all |= term.atom->dependence;
  return all;
}

Index Index::LanePart() const {
  Index part;
  for (const Term& term : terms_) {
    if (term.atom->dependence.lanes > 1) part.terms_.push_back(term);
  }
  return part;
}

int64_t Index::AtLane(int64_t lane) const {
  int64_t sum = constant_;
  for (const auto [atom, factor] : terms_) {
    HLOJIT_CHECK(atom->kind != kVariable && atom->array == nullptr);
    int64_t value = atom->kind == kLane ? lane : atom->operands[0].AtLane(lane);
    if (atom->kind == kQuotient) value /= atom->divisor;
    if (atom->kind == kRemainder) value %= atom->divisor;
    sum = WrappingAdd(sum, WrappingMultiply(factor, std::clamp(value, atom->low, atom->high)));
  }
  return sum;
}

Index operator+(const Index& x, const Index& y) {
  Index sum = WrappingAdd(x.constant_, y.constant_);
  const auto* rest = y.terms_.begin();
  for (Index::Term term : x.terms_) {
    while (rest != y.terms_.end() && rest->atom->id < term.atom->id) sum.terms_.push_back(*rest++);
    if (rest != y.terms_.end() && rest->atom == term.atom) {
      term.factor = WrappingAdd(term.factor, (rest++)->factor);
    }
    if (term.factor != 0) sum.terms_.push_back(term);
  }
  sum.terms_.insert(sum.terms_.end(), rest, y.terms_.end());
  return sum;
}

Index operator*(Index x, int64_t factor) {
  if (factor == 0) return 0;
  x.constant_ = WrappingMultiply(x.constant_, factor);
  for (Index::Term& term : x.terms_) term.factor = WrappingMultiply(term.factor, factor);
  return x;
}

Index IndexPool::Add(Atom atom) {
  atom.id = static_cast<int>(atoms_.size());
  return Index(&atoms_.emplace_back(std::move(atom)));
}

Index IndexPool::Intern(Atom atom) {
  if (atom.low == atom.high) return atom.low;
  const Atom*& known =
      interned_[{atom.kind, atom.low, atom.high, atom.divisor, atom.array, atom.operands}];
  if (known == nullptr) {
    atom.dependence |= DependenceOf(atom.operands);
    known = Add(std::move(atom)).terms()[0].atom;
  }
  return Index(known);
}

Index IndexPool::Variable(int64_t count, const Dependence& dependence) {
  if (count == 1) return 0;
  return Add({.kind = kVariable, .low = 0, .high = count - 1, .dependence = dependence});
}

Point IndexPool::Variables(DimSpan dims) {
  Point point;
  for (int64_t size : dims) point.push_back(Variable(size, {}));
  return point;
}

Index IndexPool::Lane(int64_t lanes) {
  return Intern({.kind = kLane, .low = 0, .high = lanes - 1, .dependence = {.lanes = lanes}});
}

Index IndexPool::Divide(const Index& x, int64_t divisor) {
  if (divisor == 1) return x;
  const auto [whole, rest] = SplitBy(x, divisor);
  if (rest.high() < divisor) return whole;
  if (const std::optional<int64_t> factor = CleanFactor(rest, divisor)) {
    return whole + Divide(SplitBy(rest, *factor).whole, divisor / *factor);
  }
  if (const Atom* inner = AsAtom(rest, kQuotient)) {
    return whole + Divide(inner->operands[0], inner->divisor * divisor);
  }
  return whole + Intern({kQuotient, 0, rest.high() / divisor, {rest}, divisor});
}

Index IndexPool::Remainder(const Index& x, int64_t divisor) {
  if (divisor == 1) return 0;
  Index rest = SplitBy(x, divisor).rest;
  if (rest.high() < divisor) return rest;
  if (const std::optional<int64_t> factor = CleanFactor(rest, divisor)) {
    const Split split = SplitBy(rest, *factor);
    return Remainder(split.whole, divisor / *factor) * *factor + split.rest;
  }
  if (const Atom* inner = AsAtom(rest, kRemainder); inner && inner->divisor % divisor == 0) {
    return Remainder(inner->operands[0], divisor);
  }
  return Intern({kRemainder, 0, divisor - 1, {rest}, divisor});
}

Index IndexPool::Clamp(const Index& x, int64_t low, int64_t high) {
  if (x.low() >= low && x.high() <= high) return x;
  return Intern({kClamp, std::clamp(x.low(), low, high), std::clamp(x.high(), low, high), {x}});
}

Index IndexPool::Element(const Instruction* array, const Point& point, int64_t low, int64_t high,
                         Atom::Kind kind) {
  return Intern({kind, low, high, point, 0, array, {.on_data = true}});
}

Point IndexPool::Substitute(const Point& point, const Index& from, const Index& to) {
  const auto rebuild = [&](const Atom& atom) {
    if (atom.operands.empty()) return Index(&atom) == from ? to : Index(&atom);
    const Point operands = Substitute(atom.operands, from, to);
    if (atom.kind == kQuotient) return Divide(operands[0], atom.divisor);
    if (atom.kind == kRemainder) return Remainder(operands[0], atom.divisor);
    if (atom.kind == kClamp) return Clamp(operands[0], atom.low, atom.high);
    return Element(atom.array, operands, atom.low, atom.high, atom.kind);
  };
  Point result;
  for (const Index& index : point) {
    Index& sum = result.emplace_back(index.constant());
    for (const auto [atom, factor] : index.terms()) sum = sum + rebuild(*atom) * factor;
  }
  return result;
}

Index IndexPool::Offset(const Point& point, DimSpan dims) {
  Index offset;
  for (size_t d = 0; d < dims.size(); ++d) offset = offset * dims[d] + point[d];
  // x / n * n + x % n is x: this is what makes a reshape free.
  for (size_t i = 0; i < offset.terms().size();) {
    const auto [atom, factor] = offset.terms()[i++];
    if (atom->kind != kRemainder) continue;
    const Index& x = atom->operands[0];
    Index joined = offset + (x - Divide(x, atom->divisor) * atom->divisor - Index(atom)) * factor;
    if (CountDivisions(joined) < CountDivisions(offset)) {
      offset = std::move(joined);
      i = 0;
    }
  }
  return offset;
}

Point IndexPool::PointAt(const Index& offset, DimSpan dims) {
  Point point(dims.size());
  const DimVector strides = RowMajorStrides(dims);
  bool outermost = true;
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] == 1) continue;
    point[d] = Divide(offset, strides[d]);
    if (!outermost) point[d] = Remainder(point[d], dims[d]);
    outermost = false;
  }
  return point;
}

}  // namespace hlojit
