// The bytes are kMagic, a Digest of the rest, the name of the build, the CompileInputs, and then
// the fields that `Fields` lists. The first four stay as they are from one release to the next.
#include "hlojit/codegen/link/saved_format.h"

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "absl/strings/match.h"
#include "hlojit/codegen/link/digest.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

constexpr absl::string_view kMagic = "\x7Fhlojit executable 2\n";
constexpr absl::string_view kFirstMagic = "\x7Fhlojit executable\n";

template <typename T, typename Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;
template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// `f` is a Writer or a Reader.
void Fields(Is<Origin> auto& x, auto& f) {
  f(x.name, x.range.line, x.range.column, x.range.length, x.metadata.op_type, x.metadata.op_name,
    x.metadata.source_file, x.metadata.source_line);
}
void Fields(Is<KernelDescription> auto& x, auto& f) { f(x.name, x.bytes, x.flops, x.origins); }
void Fields(Is<Donation> auto& x, auto& f) { f(x.argument, x.result); }
void Fields(Is<HostCallSite> auto& x, auto& f) {
  f(x.target, x.config, x.operands, x.results, x.aliases);
}
void Fields(Is<WorkspaceTier> auto& x, auto& f) { f(x.threads, x.bytes); }
void Fields(Is<CompiledProgram> auto& x, auto& f) {
  f(x.argument_shapes, x.argument_names, x.result_shapes, x.donations, x.host_call_sites,
    x.has_dynamic_results, x.device_count, x.arena_bytes, x.workspace, x.uses_threads, x.has_loops,
    x.can_pause, x.flushes_subnormals, x.kernels);
}
void Fields(Is<ProgramImage> auto& x, auto& f) {
  f(x.target.triple, x.target.cpu, x.target.needs, x.objects, x.routines, x.data);
}

class Writer {
 public:
  explicit Writer(std::string& bytes) : bytes_(bytes) {}
  void operator()(const auto&... values) { (Write(values), ...); }

 private:
  void Append(const void* data, size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(data), size);
  }

  template <typename T>
  void Write(const T& value) {
    if constexpr (Scalar<T>) {
      Append(&value, sizeof value);
    } else {
      Fields(value, *this);
    }
  }
  template <typename T>
  void Write(const std::vector<T>& values) {
    Write(values.size());
    for (const T& value : values) Write(value);
  }
  void Write(const std::string& text) {
    Write(text.size());
    Append(text.data(), text.size());
  }
  void Write(const std::shared_ptr<const Origin>& origin) { Write(*origin); }
  void Write(const Shape& leaf) {
    (*this)(leaf.type(), leaf.rank());
    for (int64_t d = 0; d < leaf.rank(); ++d) (*this)(leaf.dim(d), leaf.is_dynamic(d));
  }
  void Write(const Literal& u8_array) {
    Write(u8_array.shape().byte_size());
    Append(u8_array.data(), u8_array.shape().byte_size());
  }

  std::string& bytes_;
};

// Past the end it reads zeros. No count exceeds the bytes that are left.
class Reader {
 public:
  explicit Reader(absl::string_view bytes) : rest_(bytes) {}
  void operator()(auto&... values) { (Read(values), ...); }
  bool is_short() const { return is_short_; }
  bool ended_exactly() const { return !is_short_ && rest_.empty(); }

 private:
  void Take(void* data, size_t size) {
    is_short_ |= size > rest_.size();
    if (is_short_ || size == 0) return;
    std::memcpy(data, rest_.data(), size);
    rest_.remove_prefix(size);
  }
  template <Scalar T>
  T Next() {
    std::array<char, sizeof(T)> bytes = {};
    Take(bytes.data(), bytes.size());
    // Not every byte is a bool.
    return std::bit_cast<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>(bytes);
  }
  size_t Count(size_t limit = SIZE_MAX) {
    const auto count = Next<size_t>();
    is_short_ |= count > rest_.size() || count > limit;
    return is_short_ ? 0 : count;
  }

  template <typename T>
  void Read(T& value) {
    if constexpr (Scalar<T>) {
      value = Next<T>();
    } else {
      Fields(value, *this);
    }
  }
  template <typename T>
  void Read(std::vector<T>& values) {
    for (size_t n = Count(); n > 0 && !is_short_; --n) Read(values.emplace_back());
  }
  void Read(std::string& text) {
    text.resize(Count());
    Take(text.data(), text.size());
  }
  void Read(std::shared_ptr<const Origin>& origin) {
    Origin value;
    Read(value);
    origin = std::make_shared<Origin>(std::move(value));
  }
  void Read(Shape& leaf) {
    const auto type = Next<ElementType>();
    DimVector dims(Count(kMaxRank));
    bool is_dynamic[kMaxRank];
    for (size_t d = 0; d < dims.size(); ++d) (*this)(dims[d], is_dynamic[d]);
    leaf = Shape(type, dims);
    for (size_t d = 0; d < dims.size(); ++d) leaf.set_dynamic(d, is_dynamic[d]);
  }
  void Read(Literal& u8_array) {
    const auto size = static_cast<int64_t>(Count());
    u8_array = Literal(Shape(ElementType::kU8, {size}));
    Take(u8_array.mutable_data(), size);
  }

  absl::string_view rest_;
  bool is_short_ = false;
};

absl::Status Damaged(absl::string_view how) {
  return absl::DataLossError(absl::StrCat("the saved executable is damaged: ", how));
}

}  // namespace

std::string WriteSaved(const CompiledProgram& program) {
  constexpr size_t kBody = kMagic.size() + Digest::kLength;
  std::string bytes(kMagic);
  bytes.resize(kBody);
  Writer write(bytes);
  write(BuildName(), program.image->inputs.Serialize(), program, *program.image);
  Digest().Add(absl::string_view(bytes).substr(kBody)).Finish().copy(&bytes[kMagic.size()], kBody);
  return bytes;
}

absl::StatusOr<bool> ReadSaved(absl::string_view bytes, CompiledProgram& program,
                               ProgramImage& image) {
  if (absl::StartsWith(bytes, kFirstMagic)) {
    return absl::FailedPreconditionError(
        "this executable was saved by hlojit 0.1.0, and holds only that build's machine code\n"
        "note: compile its module again");
  }
  if (!absl::StartsWith(bytes, kMagic)) {
    return absl::DataLossError("this is not a saved hlojit executable");
  }
  const absl::string_view checksum = bytes.substr(kMagic.size(), Digest::kLength);
  const absl::string_view body = bytes.substr(kMagic.size() + checksum.size());
  if (checksum != Digest().Add(body).Finish()) return Damaged("its checksum does not match");

  Reader read(body);
  std::string build, inputs;
  read(build, inputs);
  image.inputs = CompileInputs(std::move(inputs));
  if (build != BuildName() && !read.is_short()) return false;
  read(program, image);
  if (!read.ended_exactly()) return Damaged("its parts do not add up to its size");
  return true;
}

}  // namespace hlojit
