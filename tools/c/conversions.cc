#include "hlojit/tools/c/conversions.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <type_traits>

#include "absl/algorithm/container.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit::c {
namespace {

// A new element type needs a name in c_api.h.
enum { HLOJIT_Pred = HLOJIT_PRED, HLOJIT_Token = HLOJIT_TOKEN, HLOJIT_Tuple = 13 };
#define HLOJIT_TYPE(name, text, number, ...) static_assert(HLOJIT_##name == number);
#include "hlojit/hlo/element_types.def"
#undef HLOJIT_TYPE

static_assert(sizeof(std::atomic<int32_t>) == sizeof(int32_t));

// The struct as this release declares it. What an older caller lacks is zero, and what a newer one
// adds has to be.
template <typename Options>
absl::StatusOr<Options> Upgrade(const Options* given) {
  static_assert(std::has_unique_object_representations_v<Options>,
                "a later field in this one's padding would get garbage from old callers");
  Options options = {};
  if (given == nullptr) return options;
  if (given->size < sizeof given->size || given->size % alignof(Options) != 0) {
    return InvalidArgument("the options' size is ", given->size, "; set it to their sizeof");
  }
  const size_t known = std::min(given->size, sizeof options);
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + known, bytes + given->size, [](char byte) { return byte != 0; })) {
    return Unimplemented("an option is set that only a later release of hlojit knows");
  }
  std::memcpy(&options, given, known);
  return options;
}

std::string Text(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

hlojit_shape ToC(const Shape& shape) {
  return {static_cast<int32_t>(shape.type()), static_cast<int32_t>(shape.rank()),
          shape.dims().data()};
}

absl::StatusOr<Shape> FromC(hlojit_shape shape) {
  const auto* type = absl::c_find_if(
      kAllElementTypes, [&](ElementType type) { return static_cast<int32_t>(type) == shape.type; });
  if (type == std::end(kAllElementTypes) || *type == ElementType::kTuple) {
    return InvalidArgument(shape.type, " is no element type");
  }
  if (shape.rank < 0 || shape.rank > kMaxRank) return InvalidArgument("its rank is ", shape.rank);
  if (shape.rank > 0 && shape.dims == nullptr) return InvalidArgument("its dims are null");
  const DimSpan dims(shape.dims, shape.rank);
  int64_t bytes = ByteWidth(*type);
  for (int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(bytes, dim, &bytes)) {
      return InvalidArgument("its dimension ", dim, " is out of range");
    }
  }
  return Shape(*type, dims);
}

absl::StatusOr<CompileSettings> FromC(const hlojit_compile_options* given) {
  HLOJIT_ASSIGN_OR_RETURN(const hlojit_compile_options from, Upgrade(given));
  if (from.flags > (HLOJIT_FAST_MATH | HLOJIT_FLUSH_SUBNORMALS)) {
    return Unimplemented("a flag is set that only a later release of hlojit knows");
  }
  if ((from.donations == nullptr && from.donation_count > 0) ||
      (from.custom_calls == nullptr && from.custom_call_count > 0) ||
      (from.argument_shapes == nullptr && from.argument_shape_count > 0)) {
    return InvalidArgument("a list in the options is null, but its count is not 0");
  }
  CompileSettings settings = {from.name == nullptr ? "<module>" : from.name};
  CompileOptions& to = settings.options;
  to.cpu = Text(from.cpu);
  to.threads = from.threads;
  to.fast_math = (from.flags & HLOJIT_FAST_MATH) != 0;
  to.flush_subnormals = (from.flags & HLOJIT_FLUSH_SUBNORMALS) != 0;
  to.cache_dir = Text(from.cache_dir);
  for (size_t i = 0; i < from.argument_shape_count; ++i) {
    absl::StatusOr<Shape> shape = FromC(from.argument_shapes[i]);
    if (!shape.ok()) return InvalidArgument("argument ", i, ": ", shape.status().message());
    settings.argument_shapes.push_back(*std::move(shape));
  }
  if (from.donations != nullptr) to.donations.emplace();
  for (const hlojit_donation& donation : absl::MakeSpan(from.donations, from.donation_count)) {
    to.donations->push_back({donation.argument, donation.result});
  }
  for (const auto& custom : absl::MakeSpan(from.custom_calls, from.custom_call_count)) {
    if (custom.target == nullptr || custom.function == nullptr) {
      return InvalidArgument("a custom call's target or function is null");
    }
    to.custom_calls[custom.target] = [custom](const CustomCall& call) {
      const hlojit_frame frame = {call};
      const char* failure = custom.function(custom.user_data, &frame);
      return failure == nullptr ? absl::OkStatus() : absl::UnknownError(failure);
    };
  }
  return settings;
}

absl::StatusOr<RunSettings> FromC(const hlojit_run_options* given) {
  HLOJIT_ASSIGN_OR_RETURN(const hlojit_run_options from, Upgrade(given));
  const bool has_pool = from.parallel_for != nullptr;
  if (from.threads < (has_pool ? 1 : 0) || from.threads > INT_MAX) {
    return InvalidArgument("cannot run on ", from.threads, " threads",
                           has_pool ? " of the host's pool" : "");
  }
  RunSettings settings;
  if (has_pool) {
    settings.pool = std::make_unique<CallbackPool>(from.parallel_for, from.pool, from.threads);
  }
  settings.options = {
      .threads = static_cast<int>(from.threads),
      .seed = from.seed,
      .pool = settings.pool.get(),
      .cancel = reinterpret_cast<const std::atomic<int32_t>*>(const_cast<int32_t*>(from.cancel))};
  return settings;
}

}  // namespace hlojit::c
