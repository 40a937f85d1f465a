#include "hlojit/hlo/text/annotations.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/hlo/text/attr_syntax.h"
#include "hlojit/hlo/text/literal_syntax.h"
#include "hlojit/hlo/text/shape_syntax.h"

namespace hlojit::text {
namespace {

constexpr absl::string_view kHints[] = {"algorithm",
                                        "backend_config",
                                        "convolution_kind",
                                        "cross_program_prefetch_index",
                                        "domain",
                                        "frontend_attributes",
                                        "indices_are_sorted",
                                        "inferred_dimension",
                                        "is_associative",
                                        "is_composite",
                                        "operand_precision",
                                        "origin",
                                        "output_to_operand_aliasing",
                                        "parameter_replication",
                                        "result_accuracy",
                                        "sharding",
                                        "statistics",
                                        "unique_indices"};

constexpr absl::string_view kCustomCallHints[] = {"literal", "schedule"};
constexpr absl::string_view kCollectiveHints[] = {"constrain_layout", "mode"};

// Keys that XLA no longer reads, or that lose their sense here: there is one execution thread, and
// every topk is stable.
constexpr absl::string_view kDropped[] = {
    "async_execution_thread",    "async_group_id", "barrier",
    "is_cross_program_prefetch", "is_stable",      "outer_dimension_partitions"};

// Those that XLA reads. `is_scheduled` is left out, since the instructions' order is not kept.
constexpr absl::string_view kModuleHints[] = {"alias_passthrough_params",
                                              "allow_spmd_sharding_propagation_to_output",
                                              "allow_spmd_sharding_propagation_to_parameters",
                                              "entry_computation_layout", "frontend_attributes"};

// Calls `read_value` with each key of `{key=value key=value}`; values that it leaves are skipped.
template <typename F>
void ReadRecord(Scanner& in, const F& read_value) {
  in.Expect('{');
  while (in.ok() && !in.Accept('}')) {
    const absl::string_view key = in.Word("a key or '}'");
    in.Expect('=');
    const size_t remaining = in.rest().size();
    read_value(key);
    if (in.rest().size() == remaining) in.RawValue();
    in.Accept(',');
  }
}

template <typename F>
void ReadTable(Scanner& in, absl::string_view title, const F& read_row) {
  if (!in.AcceptWord(title)) return;
  while (absl::ascii_isdigit(in.Peek())) read_row(in.Integer());
}

int32_t ReadSmallNumber(Scanner& in) { return std::clamp<int64_t>(in.Integer(), 0, INT32_MAX); }

}  // namespace

StackFrames ReadFrameTables(Scanner& in) {
  absl::flat_hash_map<int64_t, std::string> files, functions;
  absl::flat_hash_map<int64_t, StackFrame> locations;
  ReadTable(in, "FileNames", [&](int64_t id) { files[id] = in.String(); });
  ReadTable(in, "FunctionNames", [&](int64_t id) { functions[id] = in.String(); });
  ReadTable(in, "FileLocations", [&](int64_t id) {
    ReadRecord(in, [&](absl::string_view key) {
      if (key == "file_name_id") locations[id].file = files[in.Integer()];
      if (key == "function_name_id") locations[id].function = functions[in.Integer()];
      if (key == "line") locations[id].line = ReadSmallNumber(in);
    });
  });
  StackFrames frames;
  // XLA prints each parent's id one too high. The first frame, which has no parent, shows whether
  // this producer does.
  std::optional<int32_t> no_parent;
  ReadTable(in, "StackFrames", [&](int64_t id) {
    StackFrame frame;
    int32_t parent = 0;
    ReadRecord(in, [&](absl::string_view key) {
      if (key == "file_location_id") frame = locations[in.Integer()];
      if (key == "parent_frame_id") parent = ReadSmallNumber(in);
    });
    if (!no_parent) no_parent = parent;
    frame.caller = frames[parent - *no_parent];
    frames[id] = Push(std::move(frame));
  });
  return frames;
}

void ReadMetadata(Scanner& in, const StackFrames& frames, Origin& origin) {
  Metadata& metadata = origin.metadata;
  auto frame = frames.end();
  ReadRecord(in, [&](absl::string_view key) {
    if (key == "op_type") metadata.op_type = in.String();
    if (key == "op_name") metadata.op_name = in.String();
    if (key == "source_file") metadata.source_file = in.String();
    if (key == "source_line") metadata.source_line = ReadSmallNumber(in);
    if (key == "stack_frame_id") frame = frames.find(in.Integer());
  });
  if (frame != frames.end()) SetStack(origin, frame->second);
}

void AppendMetadata(const Metadata& metadata, std::string& out) {
  std::vector<std::string> fields;
  const auto add = [&](absl::string_view key, const std::string& value) {
    if (!value.empty()) fields.push_back(absl::StrCat(key, "=", StringText(value)));
  };
  add("op_type", metadata.op_type);
  add("op_name", metadata.op_name);
  add("source_file", metadata.source_file);
  if (metadata.source_line > 0) {
    fields.push_back(absl::StrCat("source_line=", metadata.source_line));
  }
  if (!fields.empty()) absl::StrAppend(&out, ", metadata={", absl::StrJoin(fields, " "), "}");
}

std::vector<absl::string_view> HintKeys(Opcode opcode) {
  std::vector<absl::string_view> keys(std::begin(kHints), std::end(kHints));
  if (opcode == Opcode::kCustomCall) std::ranges::copy(kCustomCallHints, std::back_inserter(keys));
  if (Has(opcode, kCollective)) std::ranges::copy(kCollectiveHints, std::back_inserter(keys));
  return keys;
}

bool ReadOpaqueAttr(Scanner& in, Opcode opcode, absl::string_view key, OpaqueAttrs& attrs) {
  const bool ends_async = opcode == Opcode::kAsyncUpdate || opcode == Opcode::kAsyncDone;
  const bool dropped = std::ranges::count(kDropped, key) > 0 || (ends_async && key == "calls");
  if (!dropped && std::ranges::count(HintKeys(opcode), key) == 0) return false;
  const absl::string_view start = in.rest();
  if (key == "literal") {
    ReadLiteral(in, ReadShape(in, /*before_literal=*/true));
  } else {
    in.RawValue();
  }
  const absl::string_view value = in.Since(start);
  if (!dropped && !(key == "sharding" && value == "{}")) attrs.emplace_back(key, value);
  return true;
}

void ReadOpaqueModuleAttr(Scanner& in, absl::string_view key, OpaqueAttrs& attrs) {
  const absl::string_view value = in.RawValue();
  if (std::ranges::count(kModuleHints, key) > 0) {
    attrs.emplace_back(key, value);
    return;
  }
  // XLA's list keeps growing, so an unknown key is skipped. But without these two, collectives
  // would run among other devices.
  const std::string meant = DidYouMean(key, {"replica_count", "num_partitions"});
  if (!meant.empty()) in.Fail(key, "a module has no attribute ", Quoted(key), meant);
}

}  // namespace hlojit::text
