// Steps through the program, with the names of values in place of their data.
//
// We keep which value each buffer holds. Say that planning wrongly placed y over x here:
//
//   y = dynamic-update-slice(x, row, i)     the buffer held x, and now holds y
//   z = add(x, y)                           wants x there, and finds y: an error
//
// A loop's body is run once. That is enough, since the body reads nothing from outside but the
// state, and we check that it leaves the next state where it found this one. Along the way we note
// when each buffer is first and last used, and at the end look for two that overlap in both time
// and place. None of this shares code with the planner, so that one mistake cannot be in both.
#include "hlojit/codegen/plan/verify_program.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace hlojit {
namespace {

using Location = PlannedBuffer::Location;

constexpr BufferId kNothing = -1;

// The steps, or the stages of a kernel, in which a buffer is in use.
struct TimeSpan {
  int first = INT32_MAX;
  int last = -1;

  bool is_empty() const { return last < first; }
  void Include(TimeSpan other) {
    *this = {std::min(first, other.first), std::max(last, other.last)};
  }
};

// The bytes [begin, end) that a buffer takes for a time.
struct Claim {
  BufferId id;
  int64_t begin;
  int64_t end;
  TimeSpan time;
};

std::optional<std::pair<BufferId, BufferId>> FindOverlap(std::vector<Claim> claims) {
  std::ranges::sort(claims, {}, [](const Claim& claim) { return claim.time.first; });
  std::map<int64_t, const Claim*> latest;  // By `end`. These do not overlap each other.
  for (const Claim& claim : claims) {
    for (auto other = latest.upper_bound(claim.begin);
         other != latest.end() && other->second->begin < claim.end; other = latest.erase(other)) {
      if (other->second->time.last >= claim.time.first) return {{other->second->id, claim.id}};
    }
    latest.emplace(claim.end, &claim);
  }
  return std::nullopt;
}

// Whether the stage has all of its inputs in registers before it stores anything.
bool LoadsBeforeStoring(const Stage& stage) {
  const auto* code = std::get_if<const SweepCode*>(&stage.code);
  return code != nullptr && (*code)->nest.is_straight_line &&
         (*code)->sweep.kind != SweepKind::kScatter;
}

class ProgramVerifier {
 public:
  explicit ProgramVerifier(const Program& program)
      : program_(program), buffers_(program.buffers.size()) {
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
      buffers_[id].value = buffers_[id].swap_partner = id;
      if (IsReadOnly(id)) buffers_[program.Find(id)].holds = program.Find(id);
    }
    for (const Copy& donation : program.donations) buffers_[donation.to].value = donation.from;
  }

  absl::Status Run() && {
    RunBlock(program_.main);
    ExpectAll(program_.results, program_.main.results, "the program's end");
    CheckArena();
    return std::move(status_);
  }

 private:
  // Each id names a value, and also a buffer unless it was merged into another.
  struct State {
    BufferId value;  // The id itself; for a result that starts as a donated argument, that.
    bool was_written = false;
    bool was_read = false;

    BufferId holds = kNothing;
    TimeSpan time;
    BufferId swap_partner;  // Leads to one buffer for each set that trades memory.
  };

  void Fail(const auto&... pieces) {
    status_.Update(absl::InternalError(absl::StrCat("the planned program is wrong: ", pieces...)));
  }

  std::string Name(BufferId id) const { return program_.NameOf(buffers_[id].value); }
  bool IsEmpty(BufferId id) const { return program_.buffers[id].bytes == 0; }
  bool IsReadOnly(BufferId id) const {
    const Location location = program_.at(id).location;
    return location == Location::kArgument || location == Location::kConstant;
  }

  State& Use(BufferId id) {
    State& buffer = buffers_[program_.Find(id)];
    buffer.time.Include({now_, now_});
    return buffer;
  }

  void Put(BufferId place, BufferId value) {
    if (IsEmpty(place)) return;
    if (IsReadOnly(place)) Fail(Name(place), " is written over an argument or a constant");
    if (program_.at(place).bytes < program_.buffers[place].bytes) {
      Fail(Name(place), " does not fit its buffer");
    }
    journal_.emplace_back(program_.Find(place), std::exchange(Use(place).holds, value));
  }

  // `user` is the instruction that needs it there, or words for it.
  void Expect(BufferId place, BufferId value, const auto& user) {
    if (IsEmpty(value)) return;
    buffers_[value].was_read = true;
    const BufferId found = Use(place).holds;
    if (found == buffers_[value].value) return;
    Fail(Describe(user), " needs ", Name(value), ", but its buffer ",
         found == kNothing ? "has not been written" : "holds " + Name(found));
  }

  static std::string Describe(const char* words) { return words; }
  static std::string Describe(const Instruction& op) { return DisplayName(op); }

  void ExpectAll(const std::vector<BufferId>& places, const std::vector<BufferId>& values,
                 const auto& user) {
    ++now_;
    for (size_t i = 0; i < places.size(); ++i) Expect(places[i], values[i], user);
  }

  // Takes back what was written since `mark`, and adds those buffers to `changed`.
  void RollBack(size_t mark, std::vector<BufferId>& changed) {
    for (; journal_.size() > mark; journal_.pop_back()) {
      const auto [place, before] = journal_.back();
      buffers_[place].holds = before;
      changed.push_back(place);
    }
  }

  // After a loop or a choice of branches, nothing is known of a buffer that any path changed.
  void EndControlFlow(const std::vector<BufferId>& changed, const Step& step) {
    for (BufferId place : changed) {
      journal_.emplace_back(place, std::exchange(buffers_[place].holds, kNothing));
    }
    ++now_;
    for (BufferId id : step.writes) Put(id, id);
  }

  void RunBlock(const Block& block) {
    for (const Step& step : block.steps) {
      ++now_;
      for (const Copy& update : step.updates) Expect(update.to, update.from, "an update in place");
      std::visit([&](const auto& action) { Run(action, step); }, step.action);
    }
    CheckSideEffects(block);
  }

  void Run(const Copy& copy, const Step&) {
    if (IsEmpty(copy.to)) return;
    const BufferId value = Use(copy.from).holds;
    if (value == kNothing) Fail(Name(copy.from), " is copied before it is written");
    Put(copy.to, value);
  }

  void Run(const Swap& swap, const Step&) {
    const auto can_move = [&](BufferId id) {
      return program_.at(id).location == Location::kArena && program_.at(id).slot >= 0;
    };
    if (!can_move(swap.from) || !can_move(swap.to) ||
        program_.at(swap.from).bytes != program_.at(swap.to).bytes) {
      Fail(Name(swap.from), " and ", Name(swap.to), " cannot trade memory");
    }
    const BufferId displaced = Use(swap.to).holds;
    Put(swap.to, Use(swap.from).holds);
    Put(swap.from, displaced);
    buffers_[SwapSetOf(swap.from)].swap_partner = SwapSetOf(swap.to);
  }

  void Run(const WhileLoop& loop, const Step& step) {
    for (BufferId id : step.writes) Put(id, id);
    const size_t mark = journal_.size();
    RunBlock(loop.condition);
    ExpectAll(loop.condition.results, loop.condition.results, *loop.op);
    ExpectAll(loop.state, loop.state, *loop.op);
    RunBlock(loop.body);
    ExpectAll(loop.state, loop.body.results, *loop.op);
    std::vector<BufferId> changed;
    RollBack(mark, changed);
    EndControlFlow(changed, step);
  }

  void Run(const Branches& branches, const Step& step) {
    Expect(branches.selector, branches.selector, *branches.op);
    std::vector<BufferId> changed;
    for (const Block& block : branches.blocks) {
      const size_t mark = journal_.size();
      RunBlock(block);
      ExpectAll(step.writes, block.results, *branches.op);
      RollBack(mark, changed);
    }
    EndControlFlow(changed, step);
  }

  void Run(const Kernel& kernel, const Step& step) {
    for (const Stage& stage : kernel.stages) {
      if (const std::optional<Copy> copy = AsCopy(stage)) {
        Run(*copy, step);
      } else {
        RunStage(stage);
      }
    }
    if (!kernel.is_inline) CheckLaunch(kernel);
  }

  void RunStage(const Stage& stage) {
    for (const StageBuffer& read : stage.buffers) {
      if (!read.is_written) Expect(read.id, read.id, *stage.op);
    }
    for (const StageBuffer& written : stage.buffers) {
      if (!written.is_written || IsEmpty(written.id)) continue;
      // A concatenate is written in pieces, by one stage each.
      State& value = buffers_[written.id];
      if (value.was_read) Fail(Name(written.id), " is read before all of it is written");
      if (std::exchange(value.was_written, true) && Use(written.id).holds != written.id) {
        Fail("a part of ", Name(written.id), " is overwritten before the rest is written");
      }
      Put(written.id, written.id);
    }
    for (const StageBuffer& read : stage.buffers) {
      if (read.is_written || IsEmpty(read.id)) continue;
      const BufferId now_there = Use(read.id).holds;
      const bool is_safe =
          LoadsBeforeStoring(stage) || (read.is_read_where_written && stage.is_in_place);
      if (now_there != buffers_[read.id].value && !is_safe && now_there != kNothing) {
        Fail(Name(now_there), " is written over ", Name(read.id), ", which it still has to read");
      }
    }
  }

  // The stages of a kernel take turns, a block of rows at a time, and on several threads. So what
  // RunStage assumed, that each ends before the next begins, holds only for buffers whose rows are
  // each touched by their own block alone.
  void CheckLaunch(const Kernel& kernel) {
    struct Sharing {
      TimeSpan stages;
      bool is_written = false;
      bool is_by_rows = true;
    };
    std::map<BufferId, Sharing> touched;
    int64_t routines_bytes = 0;
    for (int s = 0; const Stage& stage : kernel.stages) {
      const int64_t block_start = kernel.grain * (stage.split.rows / kernel.rows);
      if (stage.split.rows % kernel.rows != 0 ||
          (kernel.grain < kernel.rows && block_start % stage.split.grain != 0)) {
        Fail("the blocks of its kernel do not fit the rows of ", DisplayName(*stage.op));
      }
      routines_bytes = std::max(routines_bytes, stage.workspace_bytes);
      for (const StageBuffer& buffer : stage.buffers) {
        if (IsEmpty(buffer.id)) continue;
        Sharing& sharing = touched[program_.Find(buffer.id)];
        sharing.stages.Include({s, s});
        sharing.is_written |= buffer.is_written;
        sharing.is_by_rows &= buffer.local_parts % kernel.rows == 0;
      }
      ++s;
    }

    std::vector<Claim> claims;
    for (const auto& [id, sharing] : touched) {
      const PlannedBuffer& buffer = program_.buffers[id];
      const bool in_workspace = buffer.location == Location::kWorkspace;
      const bool is_passed = sharing.is_written && sharing.stages.first < sharing.stages.last;
      if (buffer.location == Location::kStack) Fail("a kernel uses ", Name(id), " on the stack");
      if ((is_passed || in_workspace) && !sharing.is_by_rows) {
        Fail("stages of one kernel share ", Name(id), ", but not row by row");
      }
      if (!in_workspace) continue;
      const int64_t end = buffer.offset + buffer.bytes / kernel.rows * kernel.max_block_rows();
      claims.push_back({id, buffer.offset, end, sharing.stages});
      buffers_[id].holds = kNothing;  // Only the last block is left.
    }
    CheckClaims(std::move(claims), kernel.stage_workspace, "workspace");
    const int64_t granted = WorkspaceBytes(program_.workspace, kernel.max_threads) -
                            WorkspaceBytes(program_.workspace, kernel.max_threads - 1);
    if (granted < kernel.stage_workspace + routines_bytes) {
      Fail("the workspace is too small for ", DisplayName(*kernel.stages[0].op));
    }
  }

  BufferId SwapSetOf(BufferId id) {
    for (id = program_.Find(id); buffers_[id].swap_partner != id; id = buffers_[id].swap_partner) {
      buffers_[id].swap_partner = buffers_[buffers_[id].swap_partner].swap_partner;
    }
    return id;
  }

  void CheckArena() {
    // A buffer that trades memory may be in any of its set's places, for as long as any is in use.
    for (BufferId id : program_.slots) buffers_[SwapSetOf(id)].time.Include(buffers_[id].time);
    std::vector<Claim> claims;
    for (BufferId id = 0; id < std::ssize(buffers_); ++id) {
      const PlannedBuffer& buffer = program_.buffers[id];
      if (buffer.location != Location::kArena || buffers_[id].time.is_empty()) continue;
      claims.push_back(
          {id, buffer.offset, buffer.offset + buffer.bytes, buffers_[SwapSetOf(id)].time});
    }
    CheckClaims(std::move(claims), program_.arena_bytes, "arena");
  }

  void CheckClaims(std::vector<Claim> claims, int64_t size, absl::string_view memory) {
    for (const Claim& claim : claims) {
      if (claim.begin < 0 || claim.end > size) Fail(Name(claim.id), " is outside the ", memory);
    }
    if (const auto pair = FindOverlap(std::move(claims))) {
      Fail(Name(pair->first), " and ", Name(pair->second), " overlap in the ", memory,
           " while both are alive");
    }
  }

  void CheckSideEffects(const Block& block) {
    std::vector<const Instruction*> effects;
    const Instruction* previous = nullptr;  // One op may have many stages.
    const auto note = [&](const Instruction* op) {
      if (std::exchange(previous, op) != op && op->HasSideEffect()) effects.push_back(op);
    };
    for (const Step& step : block.steps) {
      if (const auto* loop = std::get_if<WhileLoop>(&step.action)) note(loop->op);
      if (const auto* branches = std::get_if<Branches>(&step.action)) note(branches->op);
      const auto* kernel = std::get_if<Kernel>(&step.action);
      for (const Stage& stage :
           kernel != nullptr ? absl::MakeSpan(kernel->stages) : absl::Span<const Stage>()) {
        if (!AsCopy(stage)) note(stage.op);
      }
    }
    if (effects.size() < 2) return;
    size_t matched = 0;
    for (const Instruction* op : block.computation->PostOrder()) {
      if (matched < effects.size() && op == effects[matched]) ++matched;
    }
    if (matched < effects.size()) {
      Fail("the side effect ", DisplayName(*effects[matched]), " happens too late");
    }
  }

  const Program& program_;
  std::vector<State> buffers_;
  // Each buffer that was written, with what it held before.
  std::vector<std::pair<BufferId, BufferId>> journal_;
  int now_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status VerifyProgram(const Program& program) { return ProgramVerifier(program).Run(); }

}  // namespace hlojit
