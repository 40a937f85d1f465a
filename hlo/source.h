// Where an instruction came from, and errors that point there.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace hlojit {

struct SourceFile {
  std::string name;
  std::string text;  // Empty for a binary file.
};

// A run of bytes on one line of a SourceFile. Lines and columns count from 1; line 0 is nowhere.
struct SourceRange {
  int32_t line = 0;
  int32_t column = 0;
  int32_t length = 0;
};

// What the producer recorded about the user's program.
struct Metadata {
  std::string op_type;
  std::string op_name;
  std::string source_file;
  int32_t source_line = 0;
  bool operator==(const Metadata&) const = default;
};

// A line of the user's program, and the chain of calls that led to it.
struct StackFrame {
  std::string file;
  std::string function;
  int32_t line = 0;
  std::shared_ptr<const StackFrame> caller;
};
using CallStack = std::shared_ptr<const StackFrame>;
// `frame` on top of its callers. If those are far more than JAX ever records, they are left out.
CallStack Push(StackFrame frame);

// Hints that the IR gives no type and only hands on, as pairs of a key and the value's text.
using OpaqueAttrs = std::vector<std::pair<std::string, std::string>>;
// The value's text, or null.
const std::string* FindOpaqueAttr(const OpaqueAttrs& attrs, absl::string_view key);

// Shared by an instruction and by whatever passes make of it.
struct Origin {
  std::string name;  // The instruction's name as it was read.
  SourceRange range;
  Metadata metadata;
  CallStack stack;  // As far as the module says. Writers keep only the line that `metadata` has.
};
// Sets `stack`, and the metadata's line too if it has none.
void SetStack(Origin& origin, CallStack stack);

// Gives `error` its place: "FILE:LINE:COLUMN: error: ", the message's first line, the source line
// with a caret, and then the message's other lines. An error that has a place keeps it.
absl::Status Locate(const absl::Status& error, const SourceFile& file, SourceRange range);
// The same for an op. Where the file has no lines, the message names the op instead. A note gives
// its line in the user's program.
absl::Status LocateAt(const absl::Status& error, const SourceFile& file, const Origin& origin);
bool IsLocated(const absl::Status& error);

// `text` with spaces for its control characters, which would be commands to a terminal.
std::string Printable(std::string text);

}  // namespace hlojit
