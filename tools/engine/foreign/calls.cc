#include "hlojit/tools/engine/foreign/calls.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::engine {
namespace {

class Registry {
 public:
  static Registry& Get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  void Add(const std::string& name, ForeignTarget target, bool replaces) {
    const std::scoped_lock lock(mutex_);
    if (replaces || !targets_.contains(name)) targets_[name] = std::move(target);
  }

  // Null if there is none.
  ForeignTarget Find(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto found = targets_.find(name);
    return found != targets_.end() ? found->second : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, ForeignTarget> targets_;
};

thread_local Caller current_caller;

absl::StatusOr<ForeignCall> Describe(const Instruction& op) {
  const auto& attrs = op.attrs<CustomCallAttrs>();
  ForeignCall call = {.target = attrs.target,
                      .config = attrs.backend_config,
                      .api_version = attrs.api_version,
                      .returns_tuple = op.shape().is_tuple()};
  for (const Instruction* operand : op.operands()) call.operands.push_back(operand->shape());
  call.results = call.returns_tuple ? op.shape().elements() : std::vector{op.shape()};
  const auto is_plain = [](const Shape& x) { return !x.is_tuple() && !x.has_dynamic_dims(); };
  if (!std::ranges::all_of(call.operands, is_plain) ||
      !std::ranges::all_of(call.results, is_plain)) {
    return Unimplemented("a foreign call takes and gives only tokens, and arrays of fixed sizes");
  }
  for (const Alias& alias : attrs.aliases) {
    call.aliases.push_back(
        {static_cast<int>(alias.operand),
         alias.result_path.empty() ? 0 : static_cast<int>(alias.result_path[0])});
  }
  return call;
}

class CallPreparer {
 public:
  absl::StatusOr<Instruction*> Prepare(Instruction& op, Builder& b) {
    if (!IsHostCall(op) || !Registry::Get().Find(op.attrs<CustomCallAttrs>().target))
      return nullptr;
    HLOJIT_ASSIGN_OR_RETURN(const ForeignCall call, Describe(op));
    CustomCallAttrs attrs = op.attrs<CustomCallAttrs>();
    attrs.target = NameOf(call);
    std::vector<Instruction*> operands(op.operands().begin(), op.operands().end());
    for (size_t i = 0; attrs.operand_layouts && i < attrs.operand_layouts->size(); ++i) {
      operands.at(i) = b.Transpose(operands.at(i), MemoryOrder((*attrs.operand_layouts)[i]));
    }
    attrs.operand_layouts.reset();
    std::vector<Shape> in_memory;
    for (const Shape& shape : call.results) {
      in_memory.push_back(shape.WithDims(Pick(shape.dims(), MemoryOrder(shape))));
    }
    Instruction* prepared = b.OpWithShape(
        Opcode::kCustomCall, call.returns_tuple ? Shape::Tuple(in_memory) : in_memory[0], operands,
        std::move(attrs), op.callees());
    std::vector<Instruction*> results;
    for (const Shape& shape : call.results) {
      Instruction* result =
          call.returns_tuple ? b.GetTupleElement(prepared, std::ssize(results)) : prepared;
      results.push_back(b.Transpose(result, Inverse(MemoryOrder(shape))));
    }
    return call.returns_tuple ? b.Tuple(results) : results[0];
  }

  std::vector<ForeignCall> calls;

 private:
  // Calls that are alike share a name, so that pure ones can still be merged.
  std::string NameOf(const ForeignCall& call) {
    std::string key =
        absl::StrCat(static_cast<int>(call.api_version), call.returns_tuple,
                     Shape::Tuple(call.operands).ToString(), Shape::Tuple(call.results).ToString());
    for (const auto [operand, result] : call.aliases)
      absl::StrAppend(&key, operand, ">", result, " ");
    auto& names = names_[call.target];
    const std::string fresh =
        names.empty() ? call.target : absl::StrCat(call.target, "#", names.size());
    const auto [entry, is_new] = names.try_emplace({std::move(key), call.config}, fresh);
    if (is_new) calls.emplace_back(call).name = fresh;
    return entry->second;
  }

  // By target, and then by signature and config.
  std::map<std::string, std::map<std::pair<std::string, std::string>, std::string>> names_;
};

}  // namespace

void RegisterTarget(const std::string& name, ForeignTarget target, bool replaces) {
  Registry::Get().Add(name, std::move(target), replaces);
}

absl::StatusOr<std::vector<ForeignCall>> PrepareForeignCalls(Module& module) {
  CallPreparer preparer;
  const Rule prepare = [&](Instruction& op, Builder& b) { return preparer.Prepare(op, b); };
  HLOJIT_RETURN_IF_ERROR(RewriteOnce(module, {prepare}).status());
  return std::move(preparer.calls);
}

absl::StatusOr<CustomCalls> BindForeignCalls(absl::Span<const ForeignCall> calls) {
  CustomCalls functions;
  for (const ForeignCall& call : calls) {
    const ForeignTarget target = Registry::Get().Find(call.target);
    absl::StatusOr<CustomCallFunction> function =
        target ? target(call) : absl::NotFoundError("no handler is registered for it");
    if (!function.ok()) {
      return absl::Status(
          function.status().code(),
          absl::StrCat("custom call \"", call.target, "\": ", function.status().message()));
    }
    functions[call.name] = *std::move(function);
  }
  return functions;
}

void* Caller::Find(int64_t type_id) const {
  const auto* found = std::ranges::find(user_data, type_id, &UserData::type_id);
  return found != user_data.end() ? found->data : nullptr;
}

CallerScope::CallerScope(const Caller& caller) : outer_(std::exchange(current_caller, caller)) {}

CallerScope::~CallerScope() { current_caller = outer_; }

const Caller& CallerScope::Current() { return current_caller; }

}  // namespace hlojit::engine
