// The parts of the text that change no value: metadata, frame tables and hints.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/opcode.h"
#include "hlojit/hlo/source.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::text {

// By `stack_frame_id`.
using StackFrames = absl::flat_hash_map<int64_t, CallStack>;

// Reads the tables that may follow the module's first line.
StackFrames ReadFrameTables(Scanner& in);

void ReadMetadata(Scanner& in, const StackFrames& frames, Origin& origin);
// Appends ", metadata={...}", unless it would be empty.
void AppendMetadata(const Metadata& metadata, std::string& out);

// The keys that the op may carry as opaque attributes. Any other is an error, since it could be a
// misspelt one that changes the result.
std::vector<absl::string_view> HintKeys(Opcode opcode);

// Reads the value of `key`, and keeps it in `attrs` if XLA still knows the key. Returns false,
// having read nothing, if the op cannot have that key.
bool ReadOpaqueAttr(Scanner& in, Opcode opcode, absl::string_view key, OpaqueAttrs& attrs);
// The same for a module, which can have almost any key.
void ReadOpaqueModuleAttr(Scanner& in, absl::string_view key, OpaqueAttrs& attrs);

}  // namespace hlojit::text
