// A .safetensors file is the length of a JSON header, the header, and the tensors' data.
#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/formats.h"
#include "llvm/Support/JSON.h"

namespace hlojit {
namespace {

using enum ElementType;

constexpr int kLengthSize = 8;

struct Dtype {
  absl::string_view name;
  ElementType type;
};
constexpr Dtype kDtypes[] = {
    {"BOOL", kPred},
    {"I8", kS8},
    {"I16", kS16},
    {"I32", kS32},
    {"I64", kS64},
    {"U8", kU8},
    {"U16", kU16},
    {"U32", kU32},
    {"U64", kU64},
    {"F16", kF16},
    {"BF16", kBF16},
    {"F32", kF32},
    {"F64", kF64},
    {"C64", kC64},
    {"F8_E5M2", kF8E5M2},
    {"F8_E4M3", kF8E4M3FN},
    {"F8_E8M0", kF8E8M0FNU},
    {"F8_E4M3FNUZ", kF8E4M3FNUZ},
    {"F8_E5M2FNUZ", kF8E5M2FNUZ},
};

struct Entry {
  std::string name;
  std::string dtype;
  std::vector<int64_t> dims;
  std::vector<int64_t> offsets;  // Where its data begins and ends.
};

// llvm::json recurses, so a header of nothing but brackets would overflow the stack.
bool IsShallow(absl::string_view json) {
  constexpr int kMaxDepth = 16;  // The format needs 3.
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size() && depth <= kMaxDepth; ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '[' || c == '{')) ++depth;
    if (!in_string && (c == ']' || c == '}')) --depth;
  }
  return depth <= kMaxDepth;
}

// In the order of their data.
absl::StatusOr<std::vector<Entry>> ParseHeader(absl::string_view text) {
  if (!IsShallow(text)) return InvalidArgument("the .safetensors header is nested too deeply");
  llvm::Expected<llvm::json::Value> header = llvm::json::parse({text.data(), text.size()});
  if (!header) {
    return InvalidArgument("the .safetensors header is not JSON: ",
                           llvm::toString(header.takeError()));
  }
  std::vector<Entry> entries;
  for (const auto& [name, value] : *header->getAsObject()) {
    if (name == "__metadata__") continue;
    Entry& entry = entries.emplace_back(Entry{name.str()});
    llvm::json::Path::Root root;
    llvm::json::ObjectMapper fields(value, root);
    if (!fields || !fields.map("dtype", entry.dtype) || !fields.map("shape", entry.dims) ||
        !fields.map("data_offsets", entry.offsets) || entry.offsets.size() != 2) {
      return InvalidArgument(Quoted(entry.name),
                             ": the header needs a dtype, a shape and two data_offsets");
    }
  }
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::tie(e.offsets, e.name); });
  return entries;
}

// Tensors lie end to end, so this one has to begin at `begin`.
absl::StatusOr<StoredTensor> ReadEntry(const Entry& entry, absl::string_view data, int64_t begin,
                                       Shard shard) {
  const Dtype* dtype = std::ranges::find(kDtypes, entry.dtype, &Dtype::name);
  if (dtype == std::end(kDtypes)) {
    return Unimplemented("the dtype ", Quoted(entry.dtype), " is not supported");
  }
  const int64_t end = entry.offsets[1];
  if (entry.offsets[0] != begin) {
    return InvalidArgument("its data begins at byte ", entry.offsets[0], " instead of ", begin,
                           "; tensors may neither overlap nor leave gaps");
  }
  if (end < begin || end > data.size()) {
    return InvalidArgument("the header gives the bytes from ", begin, " to ", end,
                           ", but the data has ", data.size());
  }
  return TensorFromBytes(dtype->type, entry.dims, data.substr(begin, end - begin), shard);
}

}  // namespace

bool IsSafetensors(absl::string_view bytes) {
  // The format has no magic number, but no header is 4 GiB long.
  return bytes.size() > kLengthSize && bytes[kLengthSize] == '{' &&
         ReadLittleEndian(bytes, kLengthSize) <= UINT32_MAX;
}

absl::StatusOr<std::vector<StoredTensor>> ParseSafetensors(absl::string_view bytes, Shard shard) {
  if (!IsSafetensors(bytes)) return InvalidArgument("not in the .safetensors format");
  const uint64_t length = ReadLittleEndian(bytes, kLengthSize);
  bytes.remove_prefix(kLengthSize);
  if (length > bytes.size()) return InvalidArgument("the file ends within its .safetensors header");
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Entry> entries, ParseHeader(bytes.substr(0, length)));
  const absl::string_view data = bytes.substr(length);
  std::vector<StoredTensor> tensors;
  int64_t end = 0;
  for (const Entry& entry : entries) {
    absl::StatusOr<StoredTensor> tensor =
        ReadEntry(entry, data, std::exchange(end, entry.offsets[1]), shard);
    HLOJIT_ASSIGN_OR_RETURN(tensors.emplace_back(), AsMember(entry.name, std::move(tensor)));
  }
  if (end != data.size()) {
    return InvalidArgument("the header accounts for ", end, " bytes, but the data has ",
                           data.size());
  }
  return tensors;
}

absl::StatusOr<std::string> SerializeSafetensors(absl::Span<const Literal> arrays, Names names) {
  std::vector<std::string> entries;
  int64_t end = 0;
  for (const Literal& array : arrays) {
    const Shape& shape = array.shape();
    const Dtype* dtype = std::ranges::find(kDtypes, shape.type(), &Dtype::type);
    if (dtype == std::end(kDtypes)) {
      return InvalidArgument("cannot store ", shape.ToString(), " as .safetensors; use .npz");
    }
    const int64_t begin = std::exchange(end, end + shape.byte_size());
    std::string key;
    llvm::raw_string_ostream(key) << llvm::json::Value(KeyOf(entries.size(), names));
    entries.push_back(absl::StrCat(key, R"(:{"dtype":")", dtype->name, R"(","shape":[)",
                                   absl::StrJoin(shape.dims(), ","), R"(],"data_offsets":[)", begin,
                                   ",", end, "]}"));
  }
  std::string header = absl::StrCat("{", absl::StrJoin(entries, ","), "}");
  header.append(-header.size() % kLengthSize, ' ');
  std::string bytes = LittleEndian(header.size(), kLengthSize) + header;
  bytes.reserve(bytes.size() + end);
  for (const Literal& array : arrays) absl::StrAppend(&bytes, BytesOf(array));
  return bytes;
}

}  // namespace hlojit
