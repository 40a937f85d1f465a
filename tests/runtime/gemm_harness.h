// Runs the plan of one dot or convolution, for the tests and the benchmark.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/buffer.h"
#include "hlojit/runtime/plans/routine_plan.h"

namespace hlojit {

struct ProductCase {
  const char* name;
  const char* lhs;
  const char* rhs;
  const char* product;  // Of x and y.
};

#define DOT(result, lhs, rhs) \
  result " dot(x, y), lhs_contracting_dims={" lhs "}, rhs_contracting_dims={" rhs "}"
#define BATCH(lhs, rhs) ", lhs_batch_dims={" lhs "}, rhs_batch_dims={" rhs "}"
#define CONV(result, window, labels) \
  result " convolution(x, y), window={" window "}, dim_labels=" labels
#define NHWC "b01f_01io->b01f"

inline Module ParseProduct(const ProductCase& product) {
  return ParseModule(absl::StrCat("ENTRY main {\n x = ", product.lhs, " parameter(0)\n y = ",
                                  product.rhs, " parameter(1)\n ROOT z = ", product.product, "\n}"))
      .value();
}

// The units that this processor has, narrowest first.
inline std::vector<VectorUnit> HostUnits() {
  std::vector<VectorUnit> units = {VectorUnit::kBaseline};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) units.push_back(VectorUnit::kAvx2);
  if (__builtin_cpu_supports("avx512bw")) units.push_back(VectorUnit::kAvx512);
  if (__builtin_cpu_supports("avx512bf16")) units.push_back(VectorUnit::kAvx512Bf16);
#endif
  return units;
}

// Aligned bytes amid others that must not change, and that are NaN in every float type.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(int64_t size, const void* contents = nullptr)
      : size_(size), bytes_(AllocateBuffer(size + 2 * kGuardBytes).value()) {
    std::memset(bytes_.get(), 0xFF, size + 2 * kGuardBytes);
    if (contents != nullptr) std::memcpy(data(), contents, size);
  }

  std::byte* data() const { return static_cast<std::byte*>(bytes_.get()) + kGuardBytes; }
  bool IsIntact() const {
    for (int64_t i = 0; i < kGuardBytes; ++i) {
      if ((data()[-1 - i] & data()[size_ + i]) != std::byte{0xFF}) return false;
    }
    return true;
  }

 private:
  static constexpr int64_t kGuardBytes = 256;
  int64_t size_;
  Buffer bytes_;
};

// A plan with all of its memory.
class LoadedPlan {
 public:
  LoadedPlan(const RoutinePlan& plan, const Literal& x, const Literal& y, const Shape& result)
      : result_(result) {
    buffers_.emplace_back(x.shape().byte_size(), x.data());
    buffers_.emplace_back(y.shape().byte_size(), y.data());
    buffers_.emplace_back(result.byte_size());
    for (int64_t bytes : plan.temporary_bytes) buffers_.emplace_back(bytes);
    for (const RoutineCall& call : plan.calls) {
      Call& loaded = calls_.emplace_back(Call{call.function});
      loaded.environment.params =
          buffers_.emplace_back(call.params.size(), call.params.data()).data();
      loaded.environment.workspace = buffers_.emplace_back(call.workspace_bytes).data();
      for (const RoutineBuffer& buffer : call.buffers) loaded.buffers.push_back(Find(buffer));
    }
  }

  void Run(size_t call, int64_t begin, int64_t end) {
    calls_[call].function(calls_[call].buffers.data(), begin, end, &calls_[call].environment);
  }

  std::byte* Find(const RoutineBuffer& buffer) {
    const int first = buffer.kind == RoutineBuffer::Kind::kOperand  ? 0
                      : buffer.kind == RoutineBuffer::Kind::kResult ? kResult
                                                                    : kResult + 1;
    return buffers_[first + buffer.index].data();
  }

  Literal Result() {
    Literal result(result_);
    std::memcpy(result.mutable_data(), buffers_[kResult].data(), result_.byte_size());
    return result;
  }

  bool GuardsAreIntact() const {
    for (const GuardedBuffer& buffer : buffers_) {
      if (!buffer.IsIntact()) return false;
    }
    return true;
  }

 private:
  static constexpr int kResult = 2;
  struct Call {
    StageFunction function;
    std::vector<void*> buffers;
    StageEnvironment environment;
  };

  Shape result_;
  std::vector<GuardedBuffer> buffers_;  // Operands, result, temporaries, then the calls' own.
  std::vector<Call> calls_;
};

// The routine with the tiles of AVX-512, in instructions that any processor has.
void RunEmulatedAvx512(void* const* buffers, int64_t begin, int64_t end,
                       const StageEnvironment* environment);

}  // namespace hlojit
