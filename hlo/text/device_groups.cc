#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/text/attr_syntax.h"

namespace hlojit::text {
namespace {

bool CheckDeviceCount(Scanner& in, absl::string_view start, DimSpan sizes) {
  int64_t count = 1;
  for (int64_t size : sizes) {
    if (size < 1 || size > kMaxDevices / count) {
      in.Fail(in.Since(start), "replica groups hold 1 to ", kMaxDevices, " devices");
      break;
    }
    count *= size;
  }
  return in.ok();
}

// The offsets of an array's elements, in row-major order of their indices.
DimVector Offsets(DimSpan sizes, DimSpan strides) {
  DimVector offsets = {0};
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == 1) continue;
    for (int64_t outer : std::exchange(offsets, {})) {
      for (int64_t i = 0; i < sizes[d]; ++i) offsets.push_back(outer + i * strides[d]);
    }
  }
  return offsets;
}

// `[4,2]T(1,0)`: the numbers from 0, reshaped and then transposed.
DimVector ReadIota(Scanner& in) {
  const absl::string_view start = in.rest();
  const DimVector sizes = in.Integers('[', ']');
  DimVector order = Sequence(std::ssize(sizes));
  if (!in.AfterSpace() && in.Accept('T')) order = in.Integers('(', ')');
  if (sizes.size() > kMaxRank || !std::ranges::is_permutation(order, Sequence(std::ssize(sizes)))) {
    in.Fail(in.Since(start), "T(...) has to list each dimension once");
  }
  if (!CheckDeviceCount(in, start, sizes)) return {};
  return Offsets(Pick(sizes, order), Pick(RowMajorStrides(sizes), order));
}

std::vector<DimVector> ReadIotaGroups(Scanner& in) {
  const absl::string_view start = in.rest();
  const DimVector shape = in.Integers('[', ']');
  in.Expect("<=");
  const DimVector devices = ReadIota(in);
  if (!CheckDeviceCount(in, start, shape)) return {};
  if (shape.size() != 2 || Product(shape) != devices.size()) {
    in.Fail(in.Since(start), "expected [groups,size] with groups * size = ", devices.size());
    return {};
  }
  std::vector<DimVector> groups;
  for (const int64_t* first = devices.begin(); first != devices.end(); first += shape[1]) {
    groups.emplace_back(first, first + shape[1]);
  }
  return groups;
}

struct Mesh {
  std::vector<std::string> names;
  DimVector sizes;
  DimVector devices;  // In row-major order.
};

// `['a'=2,'b'=2]`, and then perhaps `, device_ids=(...)`.
Mesh ReadMesh(Scanner& in) {
  const absl::string_view start = in.rest();
  Mesh mesh;
  in.List('[', ']', [&] {
    mesh.names.push_back(in.String());
    in.Expect('=');
    mesh.sizes.push_back(in.Integer());
  });
  if (!CheckDeviceCount(in, start, mesh.sizes)) return {};
  mesh.devices = Sequence(Product(mesh.sizes));
  if (!in.Accept(',')) return mesh;
  in.Expect("device_ids");
  in.Expect('=');
  if (in.PeekSecond() == '[') {
    in.Expect('(');
    mesh.devices = ReadIota(in);
    in.Expect(')');
  } else {
    mesh.devices = in.Integers('(', ')');
  }
  if (mesh.devices.size() != Product(mesh.sizes)) {
    in.Fail(in.Since(start), "device_ids has to list ", Product(mesh.sizes), " devices");
  }
  return mesh;
}

// `{'b'}`: the positions in the mesh of the first group. `'b':(2)4` is the part of an axis, of size
// 4, that remains after a leading factor of 2.
DimVector ReadFirstGroup(Scanner& in, const Mesh& mesh) {
  const absl::string_view start = in.rest();
  const DimVector axis_strides = RowMajorStrides(mesh.sizes);
  DimVector sizes, strides;
  in.List('{', '}', [&] {
    const std::string name = in.String();
    const size_t axis = std::ranges::find(mesh.names, name) - mesh.names.begin();
    if (axis == mesh.names.size()) {
      return in.Fail(in.Since(start), "the mesh has no axis ", Quoted(name));
    }
    DimVector factors = {mesh.sizes[axis]};
    if (in.Accept(':')) {
      factors = in.Integers('(', ')');
      factors.push_back(in.Integer());
    }
    if (!CheckDeviceCount(in, start, factors)) return;
    sizes.push_back(factors.back());
    strides.push_back(axis_strides[axis] * mesh.sizes[axis] / Product(factors));
  });
  return CheckDeviceCount(in, start, sizes) ? Offsets(sizes, strides) : DimVector();
}

std::vector<DimVector> ReadMeshGroups(Scanner& in) {
  const absl::string_view start = in.rest();
  const Mesh mesh = ReadMesh(in);
  const DimVector offsets = ReadFirstGroup(in, mesh);
  std::vector<DimVector> groups;
  std::vector<bool> taken(mesh.devices.size());
  for (size_t first = 0; first < taken.size() && in.ok(); ++first) {
    if (taken[first]) continue;
    DimVector& group = groups.emplace_back();
    for (int64_t offset : offsets) {
      if (first + offset >= taken.size() || taken[first + offset]) {
        in.Fail(in.Since(start), "these axes overlap, or do not divide the mesh");
        break;
      }
      taken[first + offset] = true;
      group.push_back(mesh.devices[first + offset]);
    }
  }
  return groups;
}

}  // namespace

std::vector<DimVector> ReadDeviceGroups(Scanner& in) {
  if (in.Peek() == '[') return ReadIotaGroups(in);
  if (in.AcceptWord("mesh")) return ReadMeshGroups(in);
  std::vector<DimVector> groups;
  in.List('{', '}', [&] { groups.push_back(in.Integers()); });
  return groups;
}

}  // namespace hlojit::text
