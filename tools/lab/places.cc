#include "hlojit/tools/lab/places.h"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace hlojit {
namespace {

using enum Opcode;

// JAX's name for the ops of a backward pass has this in it.
bool IsTransposed(const Origin& origin) {
  return absl::StrContains(origin.metadata.op_name, "transpose(");
}

bool IsTransposed(const Instruction& op) {
  return op.origin() != nullptr && IsTransposed(*op.origin());
}

// Null for the entry.
const Instruction* CallerOf(const Computation& callee) {
  if (&callee == callee.parent().entry()) return nullptr;
  for (const Computation* computation : callee.parent().PostOrder()) {
    for (const Instruction* op : computation->PostOrder()) {
      if (std::ranges::count(op->callees(), &callee) > 0) return op;
    }
  }
  return nullptr;
}

// JAX writes some frames twice, and a stack may already end in those of `outer`.
CallStack Joined(const CallStack& inner, const CallStack& outer) {
  if (inner == nullptr) return outer;
  StackFrame frame = *inner;
  frame.caller = Joined(inner->caller, outer);
  for (CallStack f = frame.caller; f != nullptr; f = f->caller) {
    if (f->line == frame.line && f->function == frame.function && f->file == frame.file) return f;
  }
  return Push(std::move(frame));
}

// JAX gives these no line.
bool BelongsToItsUser(const Instruction& op) {
  return op.is(kConstant) || op.is(kParameter) || op.is(kConvert) || op.has(kMovesData);
}

void CompleteOrigins(Computation& computation, const Origin& caller) {
  absl::flat_hash_map<CallStack, CallStack> joined;
  std::vector<Instruction*> order = computation.PostOrder();
  std::ranges::reverse(order);
  std::vector<CallStack> of_first_user(computation.id_limit());
  for (Instruction* op : order) {
    Origin origin = op->origin() != nullptr ? *op->origin() : Origin{op->name()};
    if (origin.stack == nullptr && !origin.metadata.source_file.empty()) {
      origin.stack = Push({origin.metadata.source_file, "", origin.metadata.source_line});
    }
    const auto [entry, is_new] = joined.try_emplace(origin.stack);
    if (is_new) entry->second = Joined(origin.stack, caller.stack);
    const bool borrows =
        origin.stack == nullptr && BelongsToItsUser(*op) && of_first_user[op->id()] != nullptr;
    SetStack(origin, borrows ? of_first_user[op->id()] : entry->second);
    for (const Instruction* operand : op->operands()) {
      if (origin.stack != nullptr) of_first_user[operand->id()] = origin.stack;
    }
    if (IsTransposed(caller) && !IsTransposed(origin)) {
      origin.metadata.op_name = absl::StrCat("transpose()/", origin.metadata.op_name);
    }
    op->set_origin(std::make_shared<Origin>(std::move(origin)));
  }
}

bool IsLibrary(absl::string_view file) {
  return absl::StrContains(file, "site-packages") || absl::StrContains(file, "dist-packages") ||
         absl::StrContains(file, "/jax/_src/");
}

// The innermost first. If all are in libraries, the library is what is being examined.
std::vector<const StackFrame*> UsersFrames(const Instruction& op) {
  std::vector<const StackFrame*> frames;
  if (op.origin() == nullptr) return frames;
  for (const StackFrame* f = op.origin()->stack.get(); f != nullptr; f = f->caller.get()) {
    if (absl::EndsWith(f->file, "hlojit/_tracing.py")) break;  // The rest only called the lab.
    if (!f->file.empty()) frames.push_back(f);
  }
  const auto is_library = [](const StackFrame* f) { return IsLibrary(f->file); };
  if (!std::ranges::all_of(frames, is_library)) std::erase_if(frames, is_library);
  return frames;
}

// A module could name any file, and its lines would end up in a report. So only Python is read.
std::string ReadPythonFile(const std::string& file) {
  if (!absl::EndsWith(file, ".py") || !llvm::sys::fs::is_regular_file(file)) return "";
  const auto buffer = llvm::MemoryBuffer::getFile(file);
  return buffer ? (*buffer)->getBuffer().str() : "";
}

}  // namespace

void CompleteStacks(Module& module) {
  std::vector<std::pair<Computation*, std::shared_ptr<const Origin>>> pending = {
      {module.entry(), std::make_shared<Origin>()}};
  while (!pending.empty()) {
    const auto [computation, caller] = pending.back();
    pending.pop_back();
    CompleteOrigins(*computation, *caller);
    for (Instruction* op : computation->PostOrder()) {
      for (int i = 0; i < std::ssize(op->callees()); ++i) {
        op->set_callee(i, module.AddClone(*op->callee(i)));
        pending.emplace_back(op->callee(i), op->origin());
      }
    }
  }
  module.RemoveDeadComputations();
}

InstructionPlace PlaceOf(const Instruction& op) {
  InstructionPlace place{op.name(), std::string(Name(op.opcode()))};
  if (op.origin() != nullptr) {
    place.name = op.origin()->name;
    place.line = op.origin()->range.line;
  }
  if (const std::vector<const StackFrame*> frames = UsersFrames(op); !frames.empty()) {
    place.source = absl::StrCat(frames[0]->file, ":", frames[0]->line);
  }
  return place;
}

bool IsBackward(const Instruction& op) {
  if (IsTransposed(op)) return true;
  // The forward pass computes derivatives too, such as 0.5 / sqrt(x). It only stores those, perhaps
  // a row for each trip of a loop.
  std::vector<const Instruction*> copies = {&op};
  const auto add = [&](const Instruction* copy) {
    if (std::ranges::count(copies, copy) == 0) copies.push_back(copy);
  };
  bool is_read = false;
  for (size_t i = 0; i < copies.size(); ++i) {
    if (copies[i] == copies[i]->parent().root()) return false;
    for (const auto& [user, index] : copies[i]->uses()) {
      if (IsTransposed(*user)) {
        is_read = true;
      } else if (user->is(kTuple) && user == user->parent().root()) {
        const Instruction* caller = CallerOf(user->parent());
        if (caller == nullptr) return false;
        for (const Use& use : caller->uses()) {
          const Instruction& element = *use.user;
          if (!element.is(kGetTupleElement) || element.attrs<TupleIndexAttrs>().index == index) {
            add(&element);
          }
        }
      } else if (user->has(kMovesData) || user->is(kConvert) || user->is(kTuple)) {
        add(user);
      } else {
        return false;
      }
    }
  }
  return is_read && !op.is(kParameter);
}

const std::vector<std::string>& SourceLines::TextOf(const std::string& file) {
  const auto [entry, is_new] = texts_.try_emplace(file);
  if (!is_new) return entry->second;
  const std::string text = file == module_.source().name ? module_.source().text
                           : read_                       ? read_(file)
                                                         : ReadPythonFile(file);
  if (text.empty()) return entry->second;
  const std::string lines =
      absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"), {{"\r\n", "\n"}, {"\r", "\n"}});
  return entry->second = absl::StrSplit(absl::StripSuffix(lines, "\n"), '\n');
}

SourceLine SourceLines::At(const std::string& file, int line, absl::string_view function) {
  constexpr size_t kMaxLength = 240;
  const std::vector<std::string>& lines = TextOf(file);
  std::string text;
  if (line >= 1 && line <= std::ssize(lines)) text = lines[line - 1].substr(0, kMaxLength);
  absl::StripTrailingAsciiWhitespace(&text);
  if (!llvm::json::isUTF8(text)) text = llvm::json::fixUTF8(text);
  return {file, line, absl::StrReplaceAll(function, {{"<locals>.", ""}}), text};
}

SourceLine SourceLines::Of(const Instruction& op) {
  const std::vector<const StackFrame*> frames = UsersFrames(op);
  if (!frames.empty()) return At(frames[0]->file, frames[0]->line, frames[0]->function);
  // Without lines, as in a proto, only its name tells one instruction from another.
  const InstructionPlace place = PlaceOf(op);
  return At(module_.source().name, place.line, place.line > 0 ? "" : place.name);
}

std::vector<SourceLine> SourceLines::StackOf(const Instruction& op) {
  std::vector<SourceLine> stack;
  for (const StackFrame* f : UsersFrames(op)) stack.push_back(At(f->file, f->line, f->function));
  if (stack.empty()) stack.push_back(Of(op));
  return stack;
}

std::vector<SourceLine> SourceLines::Around(std::vector<SourceLine> lines) {
  constexpr int kNeighbours = 3;
  std::ranges::sort(lines, {}, [](const SourceLine& x) { return std::tie(x.file, x.line); });
  std::vector<SourceLine> listing;
  for (const SourceLine& centre : lines) {
    const auto count = static_cast<int>(TextOf(centre.file).size());
    if (centre.line < 1 || centre.line > count) continue;
    const bool continues = !listing.empty() && listing.back().file == centre.file;
    for (int line = std::max(centre.line - kNeighbours, continues ? listing.back().line + 1 : 1);
         line <= std::min(centre.line + kNeighbours, count); ++line) {
      listing.push_back(At(centre.file, line, ""));
    }
  }
  return listing;
}

}  // namespace hlojit
