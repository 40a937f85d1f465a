// Where in the user's program an instruction comes from.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/lab/diagnose.h"

namespace hlojit {

// Gives each instruction of a verified module an Origin of its own, with the whole call stack. JAX
// lowers a function or a loop's body once for all its callers, and ends the stacks there. So here
// each caller gets a copy of its callees.
void CompleteStacks(Module& module);

// The rest is for the instructions of such a module, and for what passes make of them.

InstructionPlace PlaceOf(const Instruction& op);

// Whether it is in the backward pass of a gradient, or computes a derivative for that to use.
bool IsBackward(const Instruction& op);

// The same for all that is on one line, such as a lambda and its caller.
using LineKey = std::tuple<std::string, int, std::string>;
inline LineKey KeyOf(const SourceLine& x) { return {x.file, x.line, x.line > 0 ? "" : x.function}; }

// Finds instructions' lines, and reads the files that they are in.
class SourceLines {
 public:
  SourceLines(const Module& module, SourceReader read) : module_(module), read_(std::move(read)) {}

  // The innermost line that is the user's own, and not a library's. If the module records no
  // source, the instruction's line in the module.
  SourceLine Of(const Instruction& op);
  // That line, and the user's lines that lead to it.
  std::vector<SourceLine> StackOf(const Instruction& op);
  // `lines` and their neighbours, by file and in order, as far as their text is at hand.
  std::vector<SourceLine> Around(std::vector<SourceLine> lines);

 private:
  const std::vector<std::string>& TextOf(const std::string& file);
  SourceLine At(const std::string& file, int line, absl::string_view function);

  const Module& module_;
  SourceReader read_;
  absl::flat_hash_map<std::string, std::vector<std::string>> texts_;
};

}  // namespace hlojit
