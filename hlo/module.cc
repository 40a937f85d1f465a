#include "hlojit/hlo/module.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace hlojit {

int64_t Module::Config::device_count() const {
  int64_t count = 0;
  return __builtin_mul_overflow(replica_count, num_partitions, &count) ? INT64_MAX : count;
}

Module& Module::operator=(Module&& other) noexcept {
  config_ = std::move(other.config_);
  source_ = other.source_;
  computations_ = std::move(other.computations_);
  entry_ = std::exchange(other.entry_, nullptr);
  for (const auto& computation : computations_) computation->parent_ = this;
  return *this;
}

Module Module::Clone() const {
  Module clone;
  clone.config_ = config_;
  clone.source_ = source_;
  absl::flat_hash_map<const Computation*, Computation*> copies;
  for (const Computation* original : PostOrder()) {
    Computation* copy = copies[original] = clone.AddClone(*original);
    for (const auto& instruction : copy->instructions_) {
      for (int i = 0; i < instruction->callees().size(); ++i) {
        instruction->set_callee(i, copies[instruction->callee(i)]);
      }
    }
  }
  clone.entry_ = copies[entry_];
  return clone;
}

Computation* Module::AddComputation(std::string name) {
  return computations_.emplace_back(std::make_unique<Computation>(*this, std::move(name))).get();
}

Computation* Module::AddClone(const Computation& original) {
  Computation* clone = AddComputation(original.name());
  std::vector<Instruction*> copies(original.id_limit());
  std::vector<Instruction*> operands;
  for (const Instruction* instruction : original.PostOrder()) {
    operands.clear();
    for (const Instruction* operand : instruction->operands()) {
      operands.push_back(copies[operand->id()]);
    }
    copies[instruction->id()] = clone->AddClone(*instruction, operands);
  }
  if (original.root() != nullptr) clone->set_root(copies[original.root()->id()]);
  return clone;
}

std::vector<Computation*> Module::PostOrder() const {
  std::vector<Computation*> all;
  for (const auto& computation : computations_) all.push_back(computation.get());
  return CalleesFirst(all);
}

bool Module::RemoveDeadComputations() {
  const std::vector<Computation*> reached = CalleesFirst({entry_});
  const absl::flat_hash_set<const Computation*> live(reached.begin(), reached.end());
  return std::erase_if(computations_, [&](const auto& c) { return !live.contains(c.get()); }) > 0;
}

std::vector<Computation*> CalleesFirst(ComputationSpan roots) {
  std::vector<Computation*> order;
  absl::flat_hash_set<const Computation*> opened;
  std::vector<std::pair<Computation*, bool>> stack;  // With whether its callees are done.
  for (size_t i = roots.size(); i-- > 0;) stack.emplace_back(roots[i], false);
  while (!stack.empty()) {
    const auto [computation, callees_done] = stack.back();
    stack.pop_back();
    if (callees_done) {
      order.push_back(computation);
    } else if (opened.insert(computation).second) {
      stack.emplace_back(computation, true);
      for (const auto& instruction : computation->instructions_) {
        for (Computation* callee : instruction->callees()) {
          if (callee != nullptr) stack.emplace_back(callee, false);  // Verify reports a null one.
        }
      }
    }
  }
  return order;
}

}  // namespace hlojit
