// Foreign functions for test_foreign_functions.py. They are built on jaxlib's own headers.
#include <cstdint>
#include <memory>
#include <string_view>
#include <thread>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace {

// Lists its options, and then its operand's dimensions and elements as they lie in memory.
ffi::Error Report(ffi::BufferR2<ffi::F32> x, ffi::ResultBuffer<ffi::F32> y, double real,
                  std::string_view text, ffi::Span<const int64_t> list, ffi::Dictionary nested) {
  if (text != "a \"b\"\n") return ffi::Error::InvalidArgument("wrong text");
  float* next = y->typed_data();
  *next++ = static_cast<float>(real);
  *next++ = *nested.get<bool>("flag") ? 1 : 0;
  next = std::copy(list.begin(), list.end(), next);
  next = std::copy(x.dimensions().begin(), x.dimensions().end(), next);
  std::copy_n(x.typed_data(), x.element_count(), next);
  return ffi::Error::Success();
}

// Writes through its operand, from another thread.
ffi::Future CountUp(ffi::AnyBuffer x, ffi::Result<ffi::AnyBuffer>) {
  ffi::Promise promise;
  ffi::Future future(promise);
  std::thread([x, promise]() mutable {
    for (size_t i = 0; i < x.element_count(); ++i) x.typed_data<int32_t>()[i] += i;
    promise.SetAvailable();
  }).detach();
  return future;
}

ffi::Error CopyFirstByte(ffi::AnyBuffer x, ffi::Result<ffi::AnyBuffer> y) {
  *static_cast<uint8_t*>(y->untyped_data()) = *static_cast<uint8_t*>(x.untyped_data());
  return ffi::Error::Success();
}

int live_counters = 0;

struct Counter {
  explicit Counter(int32_t start) : next(start) { ++live_counters; }
  ~Counter() { --live_counters; }
  static inline ffi::TypeId id = {};
  int32_t next;
};

ffi::ErrorOr<std::unique_ptr<Counter>> NewCounter(int32_t start) {
  return std::make_unique<Counter>(start);
}

ffi::Error NextCount(Counter* counter, int32_t, ffi::ResultBufferR0<ffi::S32> count) {
  *count->typed_data() = counter->next++;
  return ffi::Error::Success();
}

}  // namespace

// NOLINTBEGIN(bugprone-*, performance-*): the macro is jaxlib's.
XLA_FFI_DEFINE_HANDLER_SYMBOL(report, Report,
                              ffi::Ffi::Bind()
                                  .Arg<ffi::BufferR2<ffi::F32>>()
                                  .Ret<ffi::Buffer<ffi::F32>>()
                                  .Attr<double>("real")
                                  .Attr<std::string_view>("text")
                                  .Attr<ffi::Span<const int64_t>>("list")
                                  .Attr<ffi::Dictionary>("nested"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(count_up, CountUp,
                              ffi::Ffi::Bind().Arg<ffi::AnyBuffer>().Ret<ffi::AnyBuffer>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(copy_first_byte, CopyFirstByte,
                              ffi::Ffi::Bind().Arg<ffi::AnyBuffer>().Ret<ffi::AnyBuffer>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(new_counter, NewCounter,
                              ffi::Ffi::BindInstantiate().Attr<int32_t>("start"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(next_count, NextCount,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::State<Counter>>()
                                  .Attr<int32_t>("start")
                                  .Ret<ffi::BufferR0<ffi::S32>>());
// NOLINTEND(bugprone-*, performance-*)

extern "C" {

void* CounterId() { return &Counter::id; }
void* CounterInfo() {
  static auto info = ffi::MakeTypeInfo<Counter>();
  return &info;
}
int LiveCounters() { return live_counters; }

void UntypedSubtract(float* difference, const float** operands) {
  *difference = *operands[0] - *operands[1];
}
}
