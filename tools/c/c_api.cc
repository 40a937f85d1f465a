#include "hlojit/c_api.h"

#include <string>
#include <utility>
#include <vector>

#include "hlojit/codegen/compile.h"
#include "hlojit/codegen/saved.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/c/conversions.h"
#include "hlojit/version.h"

struct hlojit_error {
  int32_t code;
  std::string message;
};

struct hlojit_executable {
  hlojit::Executable executable;
};

struct hlojit_call {
  std::unique_ptr<hlojit::ThreadPool> pool;
  hlojit::PreparedCall prepared;
  size_t argument_count;
  size_t result_count;
};

namespace hlojit::c {
namespace {

// Reporting it must not need memory.
hlojit_error out_of_memory = {HLOJIT_RESOURCE_EXHAUSTED, "out of memory"};

// Runs `body`, which returns a status, and lets no exception through.
template <typename Body>
hlojit_error* ErrorOf(Body body) noexcept {
  try {
    const absl::Status status = ExceptionsToStatus(body);
    if (status.ok()) return nullptr;
    return new hlojit_error{static_cast<int32_t>(status.code()), std::string(status.message())};
  } catch (...) {
    return &out_of_memory;
  }
}

absl::Status Require(const void* pointer, absl::string_view name) {
  return pointer == nullptr ? InvalidArgument("`", name, "` is null") : absl::OkStatus();
}

// `make` gives an executable from the bytes and the settings.
template <typename Make>
hlojit_error* NewExecutable(const void* bytes, size_t size, const hlojit_compile_options* options,
                            hlojit_executable** handle, Make make) {
  return ErrorOf([&]() -> absl::Status {
    HLOJIT_RETURN_IF_ERROR(Require(handle, "executable"));
    *handle = nullptr;
    if (bytes == nullptr && size > 0) return InvalidArgument("the module's bytes are null");
    HLOJIT_ASSIGN_OR_RETURN(const CompileSettings settings, FromC(options));
    HLOJIT_ASSIGN_OR_RETURN(Executable executable,
                            make({static_cast<const char*>(bytes), size}, settings));
    *handle = new hlojit_executable{std::move(executable)};
    return absl::OkStatus();
  });
}

absl::StatusOr<Executable> FromStableHlo(absl::string_view contents,
                                         const CompileSettings& settings) {
  HLOJIT_ASSIGN_OR_RETURN(const Module module,
                          ParseStableHlo(contents, settings.name, settings.argument_shapes));
  return Compile(module, settings.options);
}

absl::StatusOr<Executable> FromText(absl::string_view text, const CompileSettings& settings) {
  if (IsStableHlo(text)) return FromStableHlo(text, settings);
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ParseModule(std::string(text), settings.name));
  return Compile(module, settings.options);
}

absl::StatusOr<Executable> FromProto(absl::string_view bytes, const CompileSettings& settings) {
  if (IsStableHlo(bytes)) return FromStableHlo(bytes, settings);
  HLOJIT_ASSIGN_OR_RETURN(const Module module, ParseModuleProto(bytes, settings.name));
  return Compile(module, settings.options);
}

absl::StatusOr<Executable> FromSaved(absl::string_view bytes, const CompileSettings& settings) {
  return LoadExecutable(bytes, settings.options);
}

template <typename View, typename Array>
absl::StatusOr<std::vector<View>> Views(const Array* arrays, size_t count, absl::string_view role) {
  if (arrays == nullptr && count > 0) return InvalidArgument("the ", role, "s are null");
  std::vector<View> views;
  for (size_t i = 0; i < count; ++i) {
    absl::StatusOr<Shape> shape = FromC(arrays[i].shape);
    if (!shape.ok()) return InvalidArgument(role, " ", i, ": ", shape.status().message());
    views.emplace_back(*std::move(shape), arrays[i].data);
  }
  return views;
}

hlojit_shape ShapeAt(const std::vector<Shape>& shapes, size_t index) {
  return index < shapes.size() ? ToC(shapes[index]) : hlojit_shape{};
}

template <typename Array, typename View>
Array ArrayAt(absl::Span<const View> views, size_t index) {
  return index < views.size() ? Array{ToC(views[index].shape), views[index].data} : Array{};
}

}  // namespace

// With C linkage, these are the header's functions, whatever the namespace.
extern "C" {

const char* hlojit_version() { return HLOJIT_VERSION; }

int32_t hlojit_error_code(const hlojit_error* error) { return error == nullptr ? 0 : error->code; }

const char* hlojit_error_message(const hlojit_error* error) {
  return error == nullptr ? "" : error->message.c_str();
}

void hlojit_error_free(hlojit_error* error) {
  if (error != &out_of_memory) delete error;
}

size_t hlojit_byte_size(hlojit_shape shape) {
  size_t size = 0;
  hlojit_error_free(ErrorOf([&]() -> absl::Status {
    HLOJIT_ASSIGN_OR_RETURN(const Shape checked, FromC(shape));
    size = checked.byte_size();
    return absl::OkStatus();
  }));
  return size;
}

size_t hlojit_frame_operand_count(const hlojit_frame* frame) { return frame->call.operands.size(); }
size_t hlojit_frame_result_count(const hlojit_frame* frame) { return frame->call.results.size(); }

hlojit_input hlojit_frame_operand(const hlojit_frame* frame, size_t index) {
  return ArrayAt<hlojit_input>(frame->call.operands, index);
}

hlojit_output hlojit_frame_result(const hlojit_frame* frame, size_t index) {
  return ArrayAt<hlojit_output>(frame->call.results, index);
}

const char* hlojit_frame_config(const hlojit_frame* frame, size_t* size) {
  *size = frame->call.config.size();
  return frame->call.config.data();
}

hlojit_error* hlojit_compile_text(const char* text, size_t size,
                                  const hlojit_compile_options* options,
                                  hlojit_executable** executable) {
  return NewExecutable(text, size, options, executable, FromText);
}

hlojit_error* hlojit_compile_proto(const void* bytes, size_t size,
                                   const hlojit_compile_options* options,
                                   hlojit_executable** executable) {
  return NewExecutable(bytes, size, options, executable, FromProto);
}

hlojit_error* hlojit_load(const void* bytes, size_t size, const hlojit_compile_options* options,
                          hlojit_executable** executable) {
  return NewExecutable(bytes, size, options, executable, FromSaved);
}

void hlojit_executable_free(hlojit_executable* executable) { delete executable; }

hlojit_error* hlojit_save(const hlojit_executable* executable, void** bytes, size_t* size) {
  return ErrorOf([&]() -> absl::Status {
    HLOJIT_RETURN_IF_ERROR(Require(bytes, "bytes"));
    *bytes = nullptr;
    HLOJIT_RETURN_IF_ERROR(Require(size, "size"));
    HLOJIT_RETURN_IF_ERROR(Require(executable, "executable"));
    HLOJIT_ASSIGN_OR_RETURN(const std::string saved, SaveExecutable(executable->executable));
    *bytes = new char[saved.size()];
    *size = saved.copy(static_cast<char*>(*bytes), saved.size());
    return absl::OkStatus();
  });
}

void hlojit_bytes_free(void* bytes) { delete[] static_cast<char*>(bytes); }

size_t hlojit_argument_count(const hlojit_executable* executable) {
  return executable->executable.argument_shapes().size();
}

size_t hlojit_result_count(const hlojit_executable* executable) {
  return executable->executable.result_shapes().size();
}

hlojit_shape hlojit_argument_shape(const hlojit_executable* executable, size_t index) {
  return ShapeAt(executable->executable.argument_shapes(), index);
}

hlojit_shape hlojit_result_shape(const hlojit_executable* executable, size_t index) {
  return ShapeAt(executable->executable.result_shapes(), index);
}

int32_t hlojit_has_dynamic_results(const hlojit_executable* executable) {
  return executable->executable.has_dynamic_results();
}

int32_t hlojit_donor(const hlojit_executable* executable, size_t result) {
  for (const Donation& donation : executable->executable.donations()) {
    if (std::cmp_equal(donation.result, result)) return donation.argument;
  }
  return -1;
}

hlojit_error* hlojit_run(const hlojit_executable* executable, const hlojit_input* arguments,
                         size_t argument_count, const hlojit_output* results, size_t result_count,
                         const hlojit_run_options* options) {
  return ErrorOf([&]() -> absl::Status {
    HLOJIT_RETURN_IF_ERROR(Require(executable, "executable"));
    HLOJIT_ASSIGN_OR_RETURN(const RunSettings settings, FromC(options));
    HLOJIT_ASSIGN_OR_RETURN(const auto inputs,
                            Views<ArrayView>(arguments, argument_count, "argument"));
    HLOJIT_ASSIGN_OR_RETURN(const auto outputs,
                            Views<MutableArrayView>(results, result_count, "result"));
    return executable->executable.Run(inputs, outputs, settings.options);
  });
}

hlojit_error* hlojit_prepare(const hlojit_executable* executable, const hlojit_run_options* options,
                             hlojit_call** call) {
  return ErrorOf([&]() -> absl::Status {
    HLOJIT_RETURN_IF_ERROR(Require(call, "call"));
    *call = nullptr;
    HLOJIT_RETURN_IF_ERROR(Require(executable, "executable"));
    HLOJIT_ASSIGN_OR_RETURN(RunSettings settings, FromC(options));
    HLOJIT_ASSIGN_OR_RETURN(PreparedCall prepared,
                            executable->executable.Prepare(settings.options));
    *call = new hlojit_call{std::move(settings.pool), std::move(prepared),
                            hlojit_argument_count(executable), hlojit_result_count(executable)};
    return absl::OkStatus();
  });
}

hlojit_error* hlojit_call_run(hlojit_call* call, const void* const* arguments,
                              void* const* results) {
  return ErrorOf([&] {
    return call->prepared.Run({arguments, call->argument_count}, {results, call->result_count});
  });
}

void hlojit_call_free(hlojit_call* call) { delete call; }

}  // extern "C"
}  // namespace hlojit::c
