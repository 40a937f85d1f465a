// The places of a mesh are numbered in row-major order, so each axis is a digit of that number. A
// sharding picks some of the digits and puts them in another order, and that numbers the shards.
#include "hlojit/hlo/stablehlo/shardy.h"

#include <algorithm>
#include <vector>

#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/scanner.h"

namespace hlojit::stablehlo {
namespace {

const Attribute* Field(const Attribute* record, absl::string_view key) {
  return Find(OrEmpty(record), key);
}

absl::Span<const Attribute* const> Items(const Attribute* list) {
  return As<List>(list) != nullptr ? absl::MakeConstSpan(*As<List>(list))
                                   : absl::Span<const Attribute* const>();
}

absl::string_view Text(const Attribute* string) {
  return As<absl::string_view>(string) != nullptr ? *As<absl::string_view>(string) : "";
}

// 0 if it is not a count of devices.
int64_t Count(const Attribute* number, int64_t if_missing) {
  if (As<Number>(number) == nullptr) return if_missing;
  const long double value = As<Number>(number)->value;
  return value >= 1 && value <= kMaxDevices ? static_cast<int64_t>(value) : 0;
}

struct Digit {
  absl::string_view axis;
  int64_t stride;
  int64_t size;
};

const Attribute* MeshOf(const Program& program, const Attribute* sharding) {
  const Attribute* mesh = Field(sharding, "mesh");
  if (As<Dictionary>(mesh) != nullptr) return mesh;
  for (const Operation& op : program.module.regions[0].ops) {
    if (op.name == "sdy.mesh" && Text(Find(op.attributes, "sym_name")) == Text(mesh)) {
      return Find(op.attributes, "mesh");
    }
  }
  return nullptr;
}

absl::StatusOr<std::vector<Digit>> DigitsOf(const Attribute* mesh, int64_t partitions) {
  std::vector<Digit> digits;
  int64_t stride = partitions;
  bool fits = true;
  for (const Attribute* axis : Items(Field(mesh, "axes"))) {
    const int64_t size = Count(Field(axis, "size"), 0);
    fits = fits && size > 0 && stride % size == 0;
    if (fits) digits.push_back({Text(Field(axis, "name")), stride /= size, size});
  }
  // A mesh without axes stands for any one device, or for all.
  if (fits && (digits.empty() || stride == 1)) return digits;
  return InvalidArgument("a mesh has to have as many devices as the module has partitions, ",
                         partitions);
}

absl::StatusOr<Digit> DigitFor(const Attribute* axis, absl::Span<const Digit> mesh) {
  const absl::string_view name = Text(Field(axis, "name"));
  const auto* whole = std::ranges::find(mesh, name, &Digit::axis);
  if (whole == mesh.end()) return InvalidArgument("the mesh has no axis ", text::Quoted(name));
  const int64_t size = Count(Field(axis, "size"), whole->size);
  const int64_t span = Count(Field(axis, "pre_size"), 1) * size;
  if (span == 0 || whole->size % span != 0) {
    return InvalidArgument("the axis ", text::Quoted(name), " has no such factor");
  }
  return Digit{name, whole->stride * (whole->size / span), size};
}

// Empty unless each shard is on equally many devices.
DimVector DevicesByShard(absl::Span<const Digit> digits, DimSpan device_at) {
  int64_t copies = std::ssize(device_at);
  for (const Digit& digit : digits) copies = copies % digit.size == 0 ? copies / digit.size : 0;
  if (copies == 0) return {};
  DimVector devices(device_at.size());
  DimVector holders(device_at.size() / copies, 0);
  for (int64_t place = 0; place < std::ssize(device_at); ++place) {
    int64_t shard = 0;
    for (const Digit& digit : digits)
      shard = shard * digit.size + place / digit.stride % digit.size;
    if (holders[shard] == copies) return {};
    devices[shard * copies + holders[shard]++] = device_at[place];
  }
  return devices;
}

}  // namespace

Sharding Replicated(int64_t rank, int64_t partitions) {
  return {.tiles = DimVector(rank, 1), .devices = Sequence(partitions)};
}

absl::StatusOr<Sharding> ReadSharding(const Program& program, const Attribute* sharding,
                                      int64_t partitions, const List* manual_axes) {
  if (partitions > kMaxDevices) {
    return Unimplemented("the module is for more than ", kMaxDevices, " devices");
  }
  const Attribute* mesh = MeshOf(program, sharding);
  if (As<Dictionary>(mesh) == nullptr) return InvalidArgument("a sharding has no mesh");
  HLOJIT_ASSIGN_OR_RETURN(const std::vector<Digit> axes, DigitsOf(mesh, partitions));
  std::vector<Digit> used;
  const auto use = [&](const Attribute* list, int64_t& parts) {
    for (const Attribute* axis : Items(list)) {
      HLOJIT_ASSIGN_OR_RETURN(const Digit digit, DigitFor(axis, axes));
      if (manual_axes != nullptr && std::ranges::count(*manual_axes, digit.axis, Text) == 0) {
        continue;
      }
      used.push_back(digit);
      parts = std::min(parts * digit.size, partitions);
    }
    return absl::OkStatus();
  };
  Sharding result;
  for (const Attribute* dim : Items(Field(sharding, "dims"))) {
    HLOJIT_RETURN_IF_ERROR(use(dim, result.tiles.emplace_back(1)));
  }
  HLOJIT_RETURN_IF_ERROR(use(Field(sharding, "unreduced"), result.addends));

  DimVector device_at = Sequence(partitions);
  if (const Attribute* ids = Field(mesh, "device_ids"); !used.empty() && !Items(ids).empty()) {
    DimVector sorted = device_at = IntegersIn(*ids).value_or(DimVector());
    std::ranges::sort(sorted);
    if (sorted != Sequence(partitions)) {
      return InvalidArgument("a mesh has to list each device once");
    }
  }
  result.devices = DevicesByShard(used, device_at);
  if (result.devices.empty()) return InvalidArgument("a sharding uses an axis of its mesh twice");
  return result;
}

absl::StatusOr<Sharding> ReadSharding(const Program& program, const Attribute* shardings, size_t i,
                                      int64_t partitions, const List* manual_axes) {
  if (i >= Items(shardings).size()) return InvalidArgument("value ", i, " has no sharding");
  return ReadSharding(program, Items(shardings)[i], partitions, manual_axes);
}

absl::StatusOr<Shape> ShardShape(const Shape& whole, const Sharding& sharding) {
  if (sharding.is_replicated()) return whole;
  DimVector dims = whole.dims();
  bool fits = whole.is_array() && dims.size() == sharding.tiles.size();
  for (size_t d = 0; d < dims.size() && fits; ++d) {
    if (dims[d] == kUnknownSize) continue;
    fits = dims[d] % sharding.tiles[d] == 0;
    dims[d] /= sharding.tiles[d];
  }
  if (fits) return whole.WithDims(dims);
  return InvalidArgument(whole.ToString(), " cannot be cut into equal tiles as its sharding says");
}

}  // namespace hlojit::stablehlo
