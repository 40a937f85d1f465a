// Much of a small compilation is fixed cost, which two threads can overlap:
//
//   caller   passes | emit part 0 | set LLVM up, emit and compile part 1 | wait | link
//   helper   set LLVM up          | compile part 0                              | take LLVM down
#include "hlojit/codegen/link/objects.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <functional>
#include <future>
#include <optional>
#include <utility>

#include "hlojit/codegen/emit/program_emitter.h"
#include "hlojit/codegen/link/heap_reserve.h"
#include "hlojit/codegen/link/machine_code.h"
#include "hlojit/codegen/link/side_thread.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/routines/cpu_limits.h"
#include "hlojit/runtime/routines/thread_pool.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

namespace hlojit {
namespace {

// Setting LLVM up costs as much as so many empty functions do.
constexpr double kSetUpFunctions = 1;

// The functions that go in one object file.
class Part {
 public:
  Part(const Target& target, const Program& program, const LaunchTables& tables)
      : target_(target), program_(program), tables_(tables) {
    context_.setDiscardValueNames(true);
  }

  // Null stands for the entry function.
  void Add(const LaunchTables::Function* stage) { functions_.push_back(stage); }

  // No exception may leave a helper's thread, nor the caller's while helpers read the program.
  absl::StatusOr<MachineCode> Compile(bool with_listings) {
    return ExceptionsToStatus([&] { return CompileLlvmModule(Emit(), target_, with_listings); });
  }

  // The same in two steps, which different threads may take.
  void Prepare() {
    if (!prepared_) prepared_ = ExceptionsToStatus([&] { return TidyUp(Emit(), target_); });
  }
  absl::StatusOr<MachineCode> Finish(BackEnd& back_end) {
    Prepare();
    HLOJIT_RETURN_IF_ERROR(*prepared_);
    HLOJIT_ASSIGN_OR_RETURN(std::string object, back_end.Run(*module_));
    return MachineCode{.object = std::move(object)};
  }

 private:
  llvm::Module& Emit() {
    module_ = NewLlvmModule(context_, target_);
    for (const LaunchTables::Function* stage : functions_) {
      if (stage == nullptr) {
        EmitEntry(*module_, target_, program_, tables_);
      } else {
        EmitStage(*module_, target_, *stage);
      }
    }
    return *module_;
  }

  const Target& target_;
  const Program& program_;
  const LaunchTables& tables_;
  std::vector<const LaunchTables::Function*> functions_;
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
  std::optional<absl::Status> prepared_;
};

double WorkOf(const Stage& stage, const MachineModel& machine) {
  if (const auto* code = std::get_if<FactorizationCode>(&stage.code)) return code->code_size;
  const auto* code = std::get_if<const SweepCode*>(&stage.code);
  return code != nullptr ? static_cast<double>((*code)->nest.code_size)
                         : 4 * machine.function_overhead_ops;
}

double InlineWork(const Block& block, const MachineModel& machine) {
  double work = 0;
  for (const Step& step : block.steps) {
    const auto* kernel = std::get_if<Kernel>(&step.action);
    if (kernel != nullptr && kernel->is_inline) work += WorkOf(kernel->stages[0], machine);
    for (const Block* inner : BlocksIn(step)) work += InlineWork(*inner, machine);
  }
  return work;
}

// Largest first, each function goes to the part that would be done first. All but part 0 have yet
// to set LLVM up, so a small program is one part however many threads there are.
std::vector<std::unique_ptr<Part>> Partition(const Target& target, const Program& program,
                                             const LaunchTables& tables, int max_parts) {
  const MachineModel& machine = target.machine;
  std::vector<std::pair<double, const LaunchTables::Function*>> functions = {
      {InlineWork(program.main, machine), nullptr}};
  for (const LaunchTables::Function& function : tables.functions) {
    if (std::holds_alternative<RoutineCall>(function.stage->code)) continue;
    functions.emplace_back(WorkOf(*function.stage, machine), &function);
  }
  std::ranges::sort(functions, std::greater());
  std::vector<double> loads(max_parts, kSetUpFunctions * machine.function_overhead_ops);
  loads[0] = 0;
  std::vector<std::unique_ptr<Part>> parts;
  for (const auto& [work, function] : functions) {
    const size_t lightest = std::ranges::min_element(loads) - loads.begin();
    if (lightest == parts.size()) parts.push_back(std::make_unique<Part>(target, program, tables));
    parts[lightest]->Add(function);
    loads[lightest] += machine.function_overhead_ops + work;
  }
  return parts;
}

}  // namespace

// A thread that sets LLVM up, and then compiles the one part that it is given.
class ObjectCompiler::Helper {
 public:
  // Null if the system has no thread to spare.
  static std::unique_ptr<Helper> Start(const Target& target) {
    auto helper = std::make_unique<Helper>();
    helper->thread_ = SideThread::Start(
        [&target, self = helper.get()](SideThread& thread) { self->Serve(target, thread); });
    return helper->thread_ != nullptr ? std::move(helper) : nullptr;
  }

  ~Helper() {
    if (!has_part_) part_.set_value(nullptr);
  }

  bool is_set_up() const { return is_set_up_; }

  void Give(std::unique_ptr<Part> part) {
    has_part_ = true;
    part_.set_value(std::move(part));
  }

  absl::StatusOr<MachineCode> Await() { return code_.get_future().get(); }

 private:
  void Serve(const Target& target, const SideThread& thread) {
    const DefaultFloatEnvironment environment;
    const HeapReserve heap;
    std::unique_ptr<Part> part;
    std::optional<BackEnd> back_end;
    code_.set_value(ExceptionsToStatus([&]() -> absl::StatusOr<MachineCode> {
      back_end.emplace(target);
      is_set_up_ = true;
      part = part_.get_future().get();
      if (part == nullptr) return MachineCode();
      thread.RunAnywhere();
      return part->Finish(*back_end);
    }));
  }

  std::promise<std::unique_ptr<Part>> part_;
  std::promise<absl::StatusOr<MachineCode>> code_;
  bool has_part_ = false;
  std::atomic<bool> is_set_up_ = false;
  std::unique_ptr<SideThread> thread_;  // Last, so that it ends first.
};

ObjectCompiler::ObjectCompiler(const Target& target, int threads, bool with_listings)
    : target_(target), threads_(threads), with_listings_(with_listings) {}

ObjectCompiler::~ObjectCompiler() = default;

void ObjectCompiler::StartEarly() {
  // DefaultThreadCount reads files, which can wait until the helper is at work.
  if (with_listings_ || (threads_ > 0 ? threads_ : AffinityCpuCount()) == 1) return;
  if (auto helper = Helper::Start(target_)) helpers_.push_back(std::move(helper));
}

// Spares the program's first call from starting the threads.
void ObjectCompiler::StartPool(const LaunchTables& tables) const {
  if (!tables.uses_threads) return;
  DefaultThreadPool().Reserve(std::min(threads_ > 0 ? threads_ : INT_MAX, DefaultThreadCount()));
}

absl::StatusOr<std::vector<MachineCode>> ObjectCompiler::Compile(const Program& program,
                                                                 const LaunchTables& tables) {
  if (CallsOnlyRoutines(program) && !with_listings_) {
    StartPool(tables);
    return std::vector<MachineCode>();
  }
  if (helpers_.empty()) StartEarly();
  const int threads = threads_ > 0 ? threads_ : DefaultThreadCount();
  std::vector<std::unique_ptr<Part>> parts =
      Partition(target_, program, tables, helpers_.empty() ? 1 : threads);
  std::vector<absl::StatusOr<MachineCode>> results(parts.size());
  while (helpers_.size() + 1 < parts.size()) {
    auto helper = Helper::Start(target_);
    if (helper == nullptr) break;
    helpers_.push_back(std::move(helper));
  }
  for (size_t i = helpers_.size(); i-- > 0;) {
    if (i == 0 && !helpers_[0]->is_set_up()) parts[0]->Prepare();
    helpers_[i]->Give(std::move(parts[i]));
  }
  for (size_t i = helpers_.size(); i < parts.size(); ++i) {
    const HeapReserve heap;
    results[i] = parts[i]->Compile(with_listings_);
    parts[i].reset();
  }
  StartPool(tables);  // While this thread would only wait.
  for (size_t i = 0; i < helpers_.size(); ++i) results[i] = helpers_[i]->Await();
  std::vector<MachineCode> code;
  for (absl::StatusOr<MachineCode>& result : results) {
    HLOJIT_ASSIGN_OR_RETURN(code.emplace_back(), std::move(result));
  }
  return code;
}

}  // namespace hlojit
