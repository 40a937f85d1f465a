#include "hlojit/lab/search.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/number_format.h"
#include "hlojit/tools/lab/places.h"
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

// Narrows whole lines first, since those are what the user can change, and then what it can of the
// lines that remain. Each round finds the error that each unit causes by itself, and then narrows
// them in the order of error for work, as long as the tolerance holds. Both steps try many units at
// once, and halve on failure.
class Searcher {
 public:
  Searcher(const Module& module, ElementType narrow, Trials& trials, const SearchOptions& options)
      : module_(module), narrow_(narrow), trials_(trials), options_(options) {}

  absl::StatusOr<MixedModule> Run() {
    std::vector<Unit> lines;
    HLOJIT_RETURN_IF_ERROR(ListCandidates());
    for (const auto& [key, line] : lines_) lines.push_back({line.candidates});
    HLOJIT_RETURN_IF_ERROR(Round(lines, "lines"));
    std::vector<Unit> instructions;
    for (const Unit& line : lines) {
      if (line.candidates.size() == 1 || adopted_.is_narrow[line.candidates[0]]) continue;
      for (const int i : line.candidates) instructions.push_back({{i}});
    }
    HLOJIT_RETURN_IF_ERROR(Round(instructions, "instructions"));
    return Describe(is_interrupted_ ? best_ : adopted_);
  }

 private:
  struct Candidate {
    InstructionPlace place;
    double work;
  };
  struct Line {
    SourceLine source;
    std::vector<int> candidates;
  };
  struct Unit {
    std::vector<int> candidates;
    double error = 0;
  };
  struct Mix {
    std::vector<bool> is_narrow;  // By candidate.
    double work = 0;              // Of those.
    double error = 0;
  };
  using Units = absl::Span<Unit>;

  absl::Status ListCandidates() {
    SourceLines sources(module_, options_.read_source);
    const auto add = [&](const Instruction& op) {
      const SourceLine source = sources.Of(op);
      lines_.try_emplace(KeyOf(source), Line{source})
          .first->second.candidates.push_back(static_cast<int>(candidates_.size()));
      candidates_.push_back({PlaceOf(op), WorkOf(op)});
      return false;
    };
    HLOJIT_RETURN_IF_ERROR(Narrowed(module_, narrow_, add).status());
    best_ = adopted_ = {std::vector<bool>(candidates_.size())};
    return absl::OkStatus();
  }

  absl::Status Round(std::vector<Unit>& units, absl::string_view kind) {
    const auto begin = [&](absl::string_view step) {
      step_ = absl::StrCat(step, " ", kind);
      done_ = 0;
      total_ = units.size();
    };
    begin("weighing");
    HLOJIT_RETURN_IF_ERROR(Weigh(absl::MakeSpan(units)));
    std::ranges::sort(units, {}, [&](const Unit& unit) {
      double work = 0;
      for (const int i : unit.candidates) work += candidates_[i].work;
      return std::pair(unit.error / std::sqrt(work), unit.candidates[0]);
    });
    begin("narrowing");
    return Adopt(absl::MakeSpan(units));
  }

  absl::StatusOr<Module> Build(const Mix& mix) const {
    size_t next = 0;
    return Narrowed(module_, narrow_, [&](const Instruction&) { return mix.is_narrow[next++]; });
  }

  bool Stops() {
    is_interrupted_ = is_interrupted_ || (options_.should_stop && options_.should_stop());
    return is_interrupted_;
  }

  // `mix`, with `units` narrow too.
  absl::StatusOr<Mix> Try(Mix mix, Units units) {
    if (options_.progress) {
      HLOJIT_RETURN_IF_ERROR(options_.progress(absl::StrCat(step_, ": ", done_, " of ", total_)));
    }
    for (const Unit& unit : units) {
      for (const int i : unit.candidates) {
        mix.is_narrow[i] = true;
        mix.work += candidates_[i].work;
      }
    }
    HLOJIT_ASSIGN_OR_RETURN(const Module variant, Build(mix));
    HLOJIT_ASSIGN_OR_RETURN(mix.error, trials_.ErrorOf(variant));
    if (mix.error <= options_.tolerance && mix.work > best_.work) best_ = mix;
    return mix;
  }

  absl::Status Weigh(Units units) {
    if (units.empty() || Stops()) return absl::OkStatus();
    HLOJIT_ASSIGN_OR_RETURN(const Mix alone, Try({std::vector<bool>(candidates_.size())}, units));
    if (units.size() > 1 && alone.error > options_.tolerance / (units.size() == total_ ? 1 : 8)) {
      HLOJIT_RETURN_IF_ERROR(Weigh(units.first(units.size() / 2)));
      return Weigh(units.subspan(units.size() / 2));
    }
    // Independent errors add in squares.
    for (Unit& unit : units) unit.error = alone.error / std::sqrt(units.size());
    done_ += units.size();
    return absl::OkStatus();
  }

  absl::Status Adopt(Units units) {
    const auto is_hopeless = [&](const Unit& unit) { return unit.error > options_.tolerance; };
    if (!absl::c_all_of(units, is_hopeless) && !Stops()) {
      HLOJIT_ASSIGN_OR_RETURN(Mix mix, Try(adopted_, units));
      if (mix.error <= options_.tolerance) {
        adopted_ = std::move(mix);
      } else if (units.size() > 1) {
        HLOJIT_RETURN_IF_ERROR(Adopt(units.first(units.size() / 2)));
        return Adopt(units.subspan(units.size() / 2));
      }
    }
    done_ += units.size();
    return absl::OkStatus();
  }

  absl::StatusOr<MixedModule> Describe(const Mix& mix) const {
    MixedModule found = {.error = mix.error,
                         .type = std::string(Name(narrow_)),
                         .tolerance = options_.tolerance,
                         .is_interrupted = is_interrupted_};
    HLOJIT_ASSIGN_OR_RETURN(found.module, Build(mix));
    const auto count = [&](int i, auto& into) {
      mix.is_narrow[i] ? void(++into.narrowed) : into.wide.push_back(candidates_[i].place);
    };
    for (int i = 0; i < std::ssize(candidates_); ++i) count(i, found);
    for (const auto& [key, line] : lines_) {
      found.lines.push_back({line.source});
      for (const int i : line.candidates) count(i, found.lines.back());
    }
    return found;
  }

  const Module& module_;
  ElementType narrow_;
  Trials& trials_;
  const SearchOptions& options_;
  std::vector<Candidate> candidates_;
  std::map<LineKey, Line> lines_;
  Mix adopted_;
  Mix best_;  // Of all the trials within the tolerance, in case the search is stopped.
  bool is_interrupted_ = false;
  std::string step_;
  size_t done_ = 0;
  size_t total_ = 0;
};

}  // namespace

absl::StatusOr<MixedModule> Search(const Module& module, absl::Span<const Literal> arguments,
                                   const SearchOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<MixedModule> {
    HLOJIT_ASSIGN_OR_RETURN(const NumberFormat format, NumberFormat::Parse(options.type));
    if (!format.type)
      return InvalidArgument("cannot compute in ", format.name, ": it is no HLO type");
    if (!(options.tolerance >= 0)) return InvalidArgument("the tolerance has to be at least 0");
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    Module traced = module.Clone();
    CompleteStacks(traced);
    HLOJIT_ASSIGN_OR_RETURN(const Module inlined, Inlined(traced));
    Trials trials(module, arguments, options);
    HLOJIT_RETURN_IF_ERROR(trials.Start());
    HLOJIT_ASSIGN_OR_RETURN(MixedModule found,
                            Searcher(inlined, *format.type, trials, options).Run());
    HLOJIT_RETURN_IF_ERROR(trials.Finish(found));
    return found;
  });
}

}  // namespace hlojit
