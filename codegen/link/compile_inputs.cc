// Every later release has to read these bytes. They are a list of entries, each a line
// "KEY LENGTH" and then so many bytes of value. A key may repeat. One that is unknown is refused,
// since a later release adds it only where it changes the results.
#include "hlojit/codegen/link/compile_inputs.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

void Append(std::string& bytes, absl::string_view key, absl::string_view value = "") {
  absl::StrAppend(&bytes, key, " ", value.size(), "\n", value);
}

absl::Status Damaged() {
  return absl::DataLossError("the saved executable is damaged: its module cannot be found");
}

absl::Status ReadOption(absl::string_view key, absl::string_view value, const CompileOptions& host,
                        CompileOptions& options) {
  if (key == "cpu") {
    options.cpu = std::string(value);
  } else if (key == "fast-math") {
    options.fast_math = true;
  } else if (key == "flush-subnormals") {
    options.flush_subnormals = true;
  } else if (key == "disable-pass") {
    options.pipeline.disabled_passes.emplace_back(value);
  } else if (key == "pass-option") {
    options.pipeline.pass_options.emplace_back(value);
  } else if (key == "donation") {
    const std::pair<absl::string_view, absl::string_view> numbers = absl::StrSplit(value, ' ');
    auto& [argument, result] = options.donations->emplace_back();
    if (!absl::SimpleAtoi(numbers.first, &argument) || !absl::SimpleAtoi(numbers.second, &result)) {
      return Damaged();
    }
  } else if (key == "extra-pass") {
    const auto pass = std::ranges::find(host.pipeline.extra_passes, value, &Pass::name);
    if (pass == host.pipeline.extra_passes.end()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the executable has to be compiled again, with the pass '", absl::Utf8SafeCEscape(value),
          "'\nnote: give that pass in the options' extra_passes"));
    }
    options.pipeline.extra_passes.push_back(*pass);
  } else {
    return Unimplemented("the executable was saved with '", absl::Utf8SafeCEscape(key),
                         "', which only a later release of hlojit knows");
  }
  return absl::OkStatus();
}

}  // namespace

CompileInputs::CompileInputs(const Module& module, const CompileOptions& options,
                             absl::Span<const Donation> donations) {
  // Constants share their data with the original. The text that it was read from is let go.
  Module copy = module.Clone();
  copy.set_source(std::make_shared<SourceFile>(SourceFile{module.source().name}));
  module_ = std::make_shared<Module>(std::move(copy));

  const PipelineOptions& pipeline = options.pipeline;
  if (!options.cpu.empty()) Append(bytes_, "cpu", options.cpu);
  if (options.fast_math) Append(bytes_, "fast-math");
  if (options.flush_subnormals) Append(bytes_, "flush-subnormals");
  for (const std::string& pass : pipeline.disabled_passes) Append(bytes_, "disable-pass", pass);
  for (const std::string& setting : pipeline.pass_options) Append(bytes_, "pass-option", setting);
  for (const Pass& pass : pipeline.extra_passes) Append(bytes_, "extra-pass", pass.name);
  for (const auto [argument, result] : donations) {
    Append(bytes_, "donation", absl::StrCat(argument, " ", result));
  }
}

std::string CompileInputs::Serialize() const {
  std::string bytes = bytes_;
  if (module_ == nullptr) return bytes;
  const absl::StatusOr<std::string> proto = SerializeModuleProto(*module_);
  // A proto holds at most 2 GiB.
  proto.ok() ? Append(bytes, "proto", *proto) : Append(bytes, "text", ToString(*module_));
  return bytes;
}

absl::StatusOr<CompileInputs::Contents> CompileInputs::Read(const CompileOptions& host) const {
  constexpr char kName[] = "<saved module>";
  absl::StatusOr<Module> module = Damaged();
  CompileOptions options{.threads = host.threads,
                         .donations = std::vector<Donation>(),
                         .custom_calls = host.custom_calls,
                         .cache_dir = host.cache_dir,
                         .pausable_loops = host.pausable_loops};
  for (absl::string_view rest = bytes_; !rest.empty();) {
    const absl::string_view line = rest.substr(0, rest.find('\n'));
    const std::pair<absl::string_view, absl::string_view> words = absl::StrSplit(line, ' ');
    size_t length = 0;
    if (!absl::SimpleAtoi(words.second, &length) || length >= rest.size() - line.size()) {
      return Damaged();
    }
    const absl::string_view value = rest.substr(line.size() + 1, length);
    rest.remove_prefix(line.size() + 1 + length);
    if (words.first == "proto") {
      module = ParseModuleProto(value, kName);
    } else if (words.first == "text") {
      module = ParseModule(std::string(value), kName);
    } else {
      HLOJIT_RETURN_IF_ERROR(ReadOption(words.first, value, host, options));
    }
  }
  HLOJIT_RETURN_IF_ERROR(module.status());
  return Contents{*std::move(module), std::move(options)};
}

}  // namespace hlojit
