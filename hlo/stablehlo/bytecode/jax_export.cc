// A flatbuffer's table begins with the distance back to its vtable, which says where in the table
// each field lies. A field that is a table, a string or a vector holds the distance to it.
#include "hlojit/hlo/stablehlo/bytecode/jax_export.h"

#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "hlojit/hlo/stablehlo/bytecode/reader.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/status.h"

namespace hlojit::stablehlo {
namespace {

enum RootField {
  kArguments = 3,
  kPlatforms = 9,
  kBytecode = 13,
  kConvention = 14,
  kKept = 15,
  kUniqueShapes = 19,
  kArgumentIndices = 22
};
enum ShapeField { kDims = 1, kType = 2 };
constexpr int kOldestConvention = 9, kNewestConvention = 10;

// Places are offsets in the file, and 0 stands for one that is missing. What lies outside the file
// reads as zero, and clears ok().
class Flatbuffer {
 public:
  explicit Flatbuffer(absl::string_view bytes) : bytes_(bytes) {}

  bool ok() const { return ok_; }
  int64_t Root() { return At<uint32_t>(0); }

  template <typename T>
  T At(int64_t place) {
    T value = 0;
    if (Holds(place, sizeof(T))) std::memcpy(&value, bytes_.data() + place, sizeof(T));
    return value;
  }

  int64_t Field(int64_t table, int field) {
    const int64_t vtable = table - At<int32_t>(table);
    const int entry = 4 + 2 * field;
    const int offset = entry < At<uint16_t>(vtable) ? At<uint16_t>(vtable + entry) : 0;
    return offset != 0 ? table + offset : 0;
  }

  template <typename T>
  T Scalar(int64_t place) {
    return place != 0 ? At<T>(place) : 0;
  }

  int64_t Follow(int64_t place) { return place + Scalar<uint32_t>(place); }

  // The places of the items of the vector that `field` leads to.
  std::vector<int64_t> Items(int64_t field, int item_size) {
    const int64_t vector = Follow(field);
    const int64_t count = Scalar<uint32_t>(vector);
    std::vector<int64_t> places;
    if (!Holds(vector + 4, count * item_size)) return places;
    for (int64_t i = 0; i < count; ++i) places.push_back(vector + 4 + i * item_size);
    return places;
  }

  absl::string_view String(int64_t field) {
    const int64_t vector = Follow(field);
    const int64_t size = Scalar<uint32_t>(vector);
    return Holds(vector + 4, size) ? bytes_.substr(vector + 4, size) : "";
  }

 private:
  bool Holds(int64_t place, int64_t size) {
    ok_ = ok_ && place >= 0 && place + size <= std::ssize(bytes_);
    return ok_;
  }

  absl::string_view bytes_;
  bool ok_ = true;
};

absl::StatusOr<Shape> ReadShape(Flatbuffer& file, int64_t table) {
  DimVector dims;
  for (const int64_t item : file.Items(file.Field(table, kDims), 4)) {
    if (!absl::SimpleAtoi(file.String(item), &dims.emplace_back())) dims.back() = kUnknownSize;
  }
  // The gradient of an integer holds no data, and is passed as a pred. A random key is passed as
  // its words, whose number depends on the generator.
  constexpr int kFloat0 = 22, kThreefryKey = 27, kLastKey = 29;
  const int code = file.Scalar<uint8_t>(file.Field(table, kType));
  if (code >= kThreefryKey && code <= kLastKey) {
    dims.push_back(code == kThreefryKey ? 2 : 4);
    return TensorOf(Shape(ElementType::kU32), dims, {});
  }
  const TypeRow* row = FindType(&TypeRow::export_code, code == kFloat0 ? 0 : code);
  // Only an unused argument's type is taken from here, so an unknown one is no reason to refuse.
  return TensorOf(Shape(row != nullptr ? row->type : ElementType::kU8), dims, {});
}

}  // namespace

bool IsJaxExport(absl::string_view bytes) {
  // The root is written last, and so stands first, after nothing but its vtable.
  constexpr int64_t kMaxRootOffset = 256;
  Flatbuffer file(bytes);
  const int64_t root = file.Root();
  return root < kMaxRootOffset && file.Field(root, kBytecode) != 0 &&
         file.Field(root, kConvention) != 0 && file.ok();
}

absl::StatusOr<JaxExport> ReadJaxExport(absl::string_view bytes) {
  Flatbuffer file(bytes);
  const int64_t root = file.Root();
  JaxExport exported = {.bytecode = file.String(file.Field(root, kBytecode))};
  for (const int64_t item : file.Items(file.Field(root, kPlatforms), 4)) {
    exported.platforms.push_back(file.String(item));
  }
  for (const int64_t item : file.Items(file.Field(root, kKept), 2)) {
    exported.kept.push_back(file.At<uint16_t>(item));
  }

  // Newer files list each distinct shape once.
  std::vector<int64_t> shapes = file.Items(file.Field(root, kArguments), 4);
  if (const std::vector<int64_t> unique = file.Items(file.Field(root, kUniqueShapes), 4);
      !unique.empty()) {
    shapes = file.Items(file.Field(root, kArgumentIndices), 4);
    for (int64_t& place : shapes) {
      const uint32_t index = file.At<uint32_t>(place);
      place = index < unique.size() ? unique[index] : -1;
    }
  }
  for (const int64_t place : shapes) {
    HLOJIT_ASSIGN_OR_RETURN(exported.arguments.emplace_back(), ReadShape(file, file.Follow(place)));
  }

  const int convention = file.Scalar<uint16_t>(file.Field(root, kConvention));
  const auto& kept = exported.kept;
  if (!file.ok() || !absl::StartsWith(exported.bytecode, kBytecodeMagic) ||
      std::ranges::adjacent_find(kept, std::greater_equal()) != kept.end() ||
      (!kept.empty() && kept.back() >= shapes.size())) {
    return InvalidArgument("this jax.export file is damaged or cut short");
  }
  if (convention < kOldestConvention || convention > kNewestConvention) {
    return Unimplemented("this jax.export file has calling convention ", convention,
                         "; hlojit knows ", kOldestConvention, " and ", kNewestConvention);
  }
  return exported;
}

}  // namespace hlojit::stablehlo
