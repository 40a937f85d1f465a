#include "hlojit/lab/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/number_format.h"
#include "hlojit/tools/lab/reports/wording.h"
#include "hlojit/tools/lab/retype.h"
#include "hlojit/tools/lab/search/trials.h"

namespace hlojit {
namespace {

using enum Opcode;

bool IsCandidate(const Instruction& op, ElementType narrow) {
  const bool computes = op.has(kElementwise) || IsProduct(op) || op.is(kReduce) ||
                        op.is(kReduceWindow) || op.is(kScatter);
  return computes && !op.is(kConvert) && CanRetype(op) && IsFloat(op.type()) &&
         BitWidth(op.type()) > BitWidth(narrow);
}

// Moving values that are narrow already changes nothing, and halves the traffic.
bool MovesNarrowValues(const Instruction& op, ElementType narrow) {
  return op.has(kMovesData) && IsFloat(op.type()) && op.type() != narrow &&
         absl::c_all_of(op.operands(), [&](Instruction* x) {
           return !IsFloat(x->type()) || BeforeWidening(x)->type() == narrow;
         });
}

// `choose` is asked about each candidate, in an order that depends on `module` alone.
absl::StatusOr<Module> Narrowed(const Module& module, ElementType narrow,
                                absl::FunctionRef<bool(const Instruction&)> choose) {
  Module mixed = module.Clone();
  HLOJIT_RETURN_IF_ERROR(RewriteArrayOps(mixed, [&](Instruction& op, Builder& b) -> Instruction* {
    if (!(IsCandidate(op, narrow) ? choose(op) : MovesNarrowValues(op, narrow))) return nullptr;
    Instruction* wide = b.Convert(Retyped(b, op, op.operands(), narrow), op.type());
    wide->set_name(op.name() + ".wide");
    return wide;
  }));
  return mixed;
}

// Roughly the arithmetic that it does.
double WorkOf(const Instruction& op) {
  double elements = op.shape().element_count();
  for (const Instruction* operand : op.operands()) {
    const auto count = static_cast<double>(operand->shape().element_count());
    elements = IsProduct(op) ? elements * count : std::max(elements, count);
  }
  return 1 + (IsProduct(op) ? std::sqrt(elements) : elements);
}

// First finds the error that each candidate causes by itself. Then narrows them in the order of
// error for work, as long as the tolerance holds. Both steps try many at once, and halve on
// failure.
class Searcher {
 public:
  Searcher(const Module& module, ElementType narrow, const Trials& trials,
           const SearchOptions& options)
      : module_(module), narrow_(narrow), trials_(trials), options_(options) {}

  absl::StatusOr<MixedModule> Run() {
    HLOJIT_RETURN_IF_ERROR(Narrowed(module_, narrow_, [&](const Instruction& op) {
                             candidates_.push_back({PlaceOf(op), WorkOf(op)});
                             return false;
                           }).status());
    std::vector<int> order(candidates_.size());
    std::iota(order.begin(), order.end(), 0);
    HLOJIT_RETURN_IF_ERROR(Weigh(order));
    std::ranges::sort(order, {}, [&](int i) {
      return std::pair(candidates_[i].error / std::sqrt(candidates_[i].work), i);
    });
    step_ = "narrowing";
    done_ = 0;
    HLOJIT_RETURN_IF_ERROR(Adopt(order));

    MixedModule found{.error = error_};
    HLOJIT_ASSIGN_OR_RETURN(found.module, With({}));
    for (const Candidate& candidate : candidates_) {
      candidate.is_narrow ? void(++found.narrowed) : found.wide.push_back(candidate.place);
    }
    return found;
  }

 private:
  struct Candidate {
    InstructionPlace place;
    double work;
    double error = 0;
    bool is_narrow = false;
  };
  using Group = absl::Span<const int>;

  // What has been adopted, and `group`.
  absl::StatusOr<Module> With(Group group) const {
    std::vector<bool> is_tried(candidates_.size());
    for (const int i : group) is_tried[i] = true;
    size_t next = 0;
    return Narrowed(module_, narrow_, [&](const Instruction&) {
      const size_t i = next++;
      return is_tried[i] || candidates_[i].is_narrow;
    });
  }

  absl::StatusOr<double> Try(Group group) const {
    if (options_.progress) {
      HLOJIT_RETURN_IF_ERROR(options_.progress(
          absl::StrCat(step_, ": ", done_, " of ", candidates_.size(), " instructions")));
    }
    HLOJIT_ASSIGN_OR_RETURN(const Module variant, With(group));
    return trials_.ErrorOf(variant);
  }

  absl::Status Weigh(Group group) {
    if (group.empty()) return absl::OkStatus();
    HLOJIT_ASSIGN_OR_RETURN(const double error, Try(group));
    const bool is_all = group.size() == candidates_.size();
    if (group.size() > 1 && error > options_.tolerance / (is_all ? 1 : 8)) {
      HLOJIT_RETURN_IF_ERROR(Weigh(group.first(group.size() / 2)));
      return Weigh(group.subspan(group.size() / 2));
    }
    // Independent errors add in squares.
    for (const int i : group) candidates_[i].error = error / std::sqrt(group.size());
    done_ += group.size();
    return absl::OkStatus();
  }

  absl::Status Adopt(Group group) {
    if (group.empty()) return absl::OkStatus();
    const bool is_hopeless =
        absl::c_all_of(group, [&](int i) { return candidates_[i].error > options_.tolerance; });
    if (!is_hopeless) {
      HLOJIT_ASSIGN_OR_RETURN(const double error, Try(group));
      if (error <= options_.tolerance) {
        error_ = error;
        for (const int i : group) candidates_[i].is_narrow = true;
      } else if (group.size() > 1) {
        HLOJIT_RETURN_IF_ERROR(Adopt(group.first(group.size() / 2)));
        return Adopt(group.subspan(group.size() / 2));
      }
    }
    done_ += group.size();
    return absl::OkStatus();
  }

  const Module& module_;
  ElementType narrow_;
  const Trials& trials_;
  const SearchOptions& options_;
  std::vector<Candidate> candidates_;
  const char* step_ = "weighing";
  size_t done_ = 0;
  double error_ = 0;
};

}  // namespace

absl::StatusOr<MixedModule> Search(const Module& module, absl::Span<const Literal> arguments,
                                   const SearchOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<MixedModule> {
    HLOJIT_ASSIGN_OR_RETURN(const NumberFormat format, NumberFormat::Parse(options.type));
    if (!format.type)
      return InvalidArgument("cannot compute in ", format.name, ": it is no HLO type");
    if (!(options.tolerance >= 0)) return InvalidArgument("the tolerance has to be at least 0");
    HLOJIT_ASSIGN_OR_RETURN(const Module inlined, Inlined(module));
    HLOJIT_ASSIGN_OR_RETURN(const Trials trials, Trials::Create(module, arguments, options));
    HLOJIT_ASSIGN_OR_RETURN(MixedModule found,
                            Searcher(inlined, *format.type, trials, options).Run());
    HLOJIT_RETURN_IF_ERROR(trials.Time(module, found));
    return found;
  });
}

}  // namespace hlojit
