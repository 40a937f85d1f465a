#include "hlojit/tools/engine/foreign/ffi_handler.h"

#include <optional>
#include <string>
#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/tools/engine/foreign/ffi_attributes.h"
#include "hlojit/tools/engine/foreign/ffi_services.h"

namespace hlojit::engine {
namespace {

bool IsPacked(const Shape& shape) { return shape.is_array() && StoredBitWidth(shape.type()) < 8; }

// The addresses that foreign code gets: null for a token, one for an operand and the result that
// aliases it, and for a type narrower than a byte that of a packed copy, first element lowest.
class ForeignBuffers {
 public:
  // Without `run` they are all null.
  ForeignBuffers(const ForeignCall& call, const CustomCall* run) : call_(call), run_(run) {
    if (run == nullptr) {
      operands.resize(call.operands.size());
      results.resize(call.results.size());
      return;
    }
    for (const auto* view = run->operands.begin(); const Shape& shape : call.operands) {
      operands.push_back(shape.is_token() ? nullptr : Address(shape, (view++)->data));
    }
    for (const auto* view = run->results.begin(); const Shape& shape : call.results) {
      results.push_back(shape.is_token() ? nullptr : Address(shape, (view++)->data));
    }
    for (const auto [operand, result] : call.aliases) operands.at(operand) = results.at(result);
  }

  void UnpackResults() const {
    const auto* view = run_->results.begin();
    for (size_t r = 0; r < results.size(); ++r) {
      const Shape& shape = call_.results[r];
      auto* elements = static_cast<uint8_t*>(shape.is_token() ? nullptr : (view++)->data);
      const auto* packed = static_cast<const uint8_t*>(results[r]);
      const int bits = BitWidth(shape.type());
      for (int64_t i = 0, count = IsPacked(shape) ? shape.element_count() : 0; i < count; ++i) {
        elements[i] = packed[i * bits / 8] >> i * bits % 8 & ((1 << bits) - 1);
      }
    }
  }

  std::vector<void*> operands;
  std::vector<void*> results;

 private:
  void* Address(const Shape& shape, const void* data) {
    if (!IsPacked(shape)) return const_cast<void*>(data);
    // XLA gives it the room of the unpacked array, and handlers may count on that.
    std::vector<uint8_t>& packed = copies_.emplace_back(shape.element_count());
    const int bits = BitWidth(shape.type());
    for (size_t i = 0; i < packed.size(); ++i) {
      packed[i * bits / 8] |= (static_cast<const uint8_t*>(data)[i] & ((1 << bits) - 1))
                              << i * bits % 8;
    }
    return packed.data();
  }

  const ForeignCall& call_;
  const CustomCall* run_;
  std::vector<std::vector<uint8_t>> copies_;
};

// Owns what an ffi::Arrays points to.
class ArrayList {
 public:
  ArrayList(absl::Span<const Shape> shapes, absl::Span<void* const> addresses)
      : kinds_(shapes.size(), ffi::Arrays::kIsArray) {
    for (const Shape& shape : shapes) {
      arrays_.push_back({.type = static_cast<int32_t>(shape.type()),
                         .data = addresses[arrays_.size()],
                         .rank = shape.rank(),
                         .dims = shape.dims().data()});
    }
    for (ffi::Array& array : arrays_) pointers_.push_back(&array);
  }

  ffi::Arrays view() const {
    return {.count = std::ssize(arrays_), .kinds = kinds_.data(), .items = pointers_.data()};
  }

 private:
  std::vector<int32_t> kinds_;
  std::vector<ffi::Array> arrays_;
  std::vector<ffi::Array*> pointers_;
};

struct TypedCall {
  absl::Status Run(std::initializer_list<ffi::Stage> wanted, const ForeignBuffers& buffers,
                   ffi::Context& context) const {
    const ArrayList operands(call.operands, buffers.operands);
    const ArrayList results(call.results, buffers.results);
    for (const ffi::Stage stage : wanted) {
      if (stages[stage] == nullptr) continue;
      HLOJIT_RETURN_IF_ERROR(ffi::Invoke(stages[stage], {.context = &context,
                                                         .stage = stage,
                                                         .operands = operands.view(),
                                                         .results = results.view(),
                                                         .attributes = *attributes}));
    }
    return absl::OkStatus();
  }

  absl::Status operator()(const CustomCall& run) const {
    const ForeignBuffers buffers(call, &run);
    ffi::Context context = instantiated;
    HLOJIT_RETURN_IF_ERROR(Run({ffi::kPrepare, ffi::kInitialize, ffi::kExecute}, buffers, context));
    buffers.UnpackResults();
    return absl::OkStatus();
  }

  ForeignCall call;
  std::array<ffi::Handler, ffi::kStageCount> stages;
  std::shared_ptr<const ffi::Attributes> attributes;
  ffi::Context instantiated;
};

absl::Status CallUntyped(void* function, const ForeignCall& call, const CustomCall& run) {
  ForeignBuffers buffers(call, &run);
  void* results =
      call.returns_tuple ? static_cast<void*>(buffers.results.data()) : buffers.results[0];
  void** operands = buffers.operands.data();
  std::optional<std::string> failure;  // XLA's XlaCustomCallStatus.
  if (call.api_version == ApiVersion::kStatusReturningUnified) {
    reinterpret_cast<void (*)(void*, void**, const char*, size_t, void*)>(function)(
        results, operands, call.config.data(), call.config.size(), &failure);
  } else if (call.api_version == ApiVersion::kStatusReturning) {
    reinterpret_cast<void (*)(void*, void**, void*)>(function)(results, operands, &failure);
  } else {
    reinterpret_cast<void (*)(void*, void**)>(function)(results, operands);
  }
  if (failure) return absl::InternalError(*failure);
  buffers.UnpackResults();
  return absl::OkStatus();
}

}  // namespace

ForeignTarget TypedTarget(const std::array<ffi::Handler, ffi::kStageCount>& stages) {
  return [stages](const ForeignCall& call) -> absl::StatusOr<CustomCallFunction> {
    if (call.api_version != ApiVersion::kTypedFfi) {
      return InvalidArgument("its handler has the typed interface, but the call is untyped");
    }
    TypedCall typed = {call, stages};
    HLOJIT_ASSIGN_OR_RETURN(typed.attributes, ffi::ReadAttributes(call.config));
    HLOJIT_RETURN_IF_ERROR(
        typed.Run({ffi::kInstantiate}, ForeignBuffers(call, nullptr), typed.instantiated));
    return CustomCallFunction(std::move(typed));
  };
}

ForeignTarget UntypedTarget(void* function) {
  return [function](const ForeignCall& call) -> absl::StatusOr<CustomCallFunction> {
    if (call.api_version == ApiVersion::kTypedFfi) {
      return InvalidArgument("the call has the typed interface, but its function is untyped");
    }
    return CustomCallFunction(
        [function, call](const CustomCall& run) { return CallUntyped(function, call, run); });
  };
}

}  // namespace hlojit::engine
