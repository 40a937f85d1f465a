#include "hlojit/tools/lab/diagnosis/shadow.h"

#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/wide/ops.h"

namespace hlojit {
namespace {

using lowering::Values;

Instruction* AtLeastF32(Builder& b, Instruction* x) {
  return IsNarrowFloat(x->type()) ? b.Convert(x, ElementType::kF32) : x;
}

class FreeShadow final : public Shadow {
 public:
  using Shadow::Shadow;

  Reference reference;

 private:
  void OnResult(Builder& b, int index, const Shadowed& result) override {
    const auto keep = [&](Instruction* part, std::vector<double>& copy) {
      if (part == nullptr) return;
      Notify(b, {b.BitcastConvert(part, ElementType::kF64)}, [&copy](const CustomCall& call) {
        const absl::Span<const double> numbers = *call.operands[0].As<double>();
        copy.assign(numbers.begin(), numbers.end());
      });
    };
    keep(result.shadow, reference[index].first);
    keep(result.low, reference[index].second);
  }
};

}  // namespace

void Shadow::AddShadows(Builder& b, ShadowStep& step) {
  const bool is_exact = exact_.contains(&step.op);
  if (IsDecision(step.op)) {
    if (is_exact) step.results[0].real = wide::Decide(b, step);
    return;
  }
  wide::Follow(b, step, std::bind_front(&Shadow::CallHost, this, std::ref(b)));
  for (Shadowed& x : step.results) {
    if (!is_exact || x.shadow == nullptr) continue;
    const bool is_real = IsFloat(x.real->type());
    if (is_real) x.Set(wide::Normalized(x.AsPair(b)));
    x.real = b.Convert(x.shadow, x.real->type());
    if (is_real) x.real = simulator().RoundFinite(b, step.op, x.real);
  }
}

void Shadow::AddMissingParts(Builder& b, Shadowed& x) {
  if (x.low == nullptr && NeedsPair(x.real->type())) x.low = b.SplatLike(x.shadow, 0);
}

void Shadow::Observe(Builder& b, Shadowed x, Instruction* choice, Tally& tally,
                     std::function<double()> weight) {
  Values operands = {AtLeastF32(b, x.real), x.shadow};
  if (x.low != nullptr) operands.push_back(x.low);
  if (choice != nullptr) operands.push_back(choice);
  Notify(b, operands,
         [this, &tally, weight = std::move(weight), has_low = x.low != nullptr,
          has_choice = choice != nullptr](const CustomCall& call) {
           const Observation observation = {
               call.operands[0], static_cast<const double*>(call.operands[1].data),
               has_low ? static_cast<const double*>(call.operands[2].data) : nullptr,
               has_choice ? static_cast<const bool*>(call.operands.back().data) : nullptr};
           tally.seen.Add(Measure(observation, tally.format, options_), weight());
         });
}

void Shadow::OnResult(Builder& b, int index, const Shadowed& result) {
  Tally& tally = results_[index] = {NumberFormat::Of(ComponentType(result.real->type()))};
  if (reference_ == nullptr || reference_->empty()) {
    return Observe(b, result, nullptr, tally, [] { return 1.0; });
  }
  Notify(b, {AtLeastF32(b, result.real)}, [this, index, &tally](const CustomCall& call) {
    const auto& [highs, lows] = reference_->at(index);
    tally.seen = Measure({call.operands[0], highs.data(), lows.empty() ? nullptr : lows.data()},
                         tally.format, options_);
  });
}

absl::StatusOr<Reference> RunShadowFreely(Subject& subject) {
  OpSet all;
  for (const Computation* computation : subject.module().PostOrder()) {
    for (const Instruction* op : computation->PostOrder()) all.insert(op);
  }
  FreeShadow shadow(subject.options().run, std::move(all));
  const absl::Status status = shadow.Run(subject, "letting the shadow make its own decisions");
  if (absl::IsDeadlineExceeded(status)) return Reference();
  HLOJIT_RETURN_IF_ERROR(status);
  return std::move(shadow.reference);
}

}  // namespace hlojit
