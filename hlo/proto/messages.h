// The messages of hlo.proto, under short names.
#pragma once

#include "hlo.pb-c.h"
#include "hlojit/hlo/proto/protobuf.h"

namespace hlojit::proto {

#define HLOJIT_MESSAGE(Name, name)                                   \
  using Name = Hlojit__Proto__##Name;                                \
  template <>                                                        \
  inline const ProtobufCMessageDescriptor* const kDescriptor<Name> = \
      &hlojit__proto__##name##__descriptor;
HLOJIT_MESSAGE(Alias, alias)
HLOJIT_MESSAGE(Aliases, aliases)
HLOJIT_MESSAGE(Cholesky, cholesky)
HLOJIT_MESSAGE(Computation, computation)
HLOJIT_MESSAGE(ConvolutionDims, convolution_dims)
HLOJIT_MESSAGE(DeviceGroup, device_group)
HLOJIT_MESSAGE(DevicePair, device_pair)
HLOJIT_MESSAGE(Donor, donor)
HLOJIT_MESSAGE(Donors, donors)
HLOJIT_MESSAGE(DotDims, dot_dims)
HLOJIT_MESSAGE(Envelope, envelope)
HLOJIT_MESSAGE(IndexedWindows, indexed_windows)
HLOJIT_MESSAGE(Instruction, instruction)
HLOJIT_MESSAGE(IotaGroups, iota_groups)
HLOJIT_MESSAGE(Layout, layout)
HLOJIT_MESSAGE(Literal, literal)
HLOJIT_MESSAGE(MeshGroups, mesh_groups)
HLOJIT_MESSAGE(Metadata, metadata)
HLOJIT_MESSAGE(Module, module)
HLOJIT_MESSAGE(PadDim, pad_dim)
HLOJIT_MESSAGE(Padding, padding)
HLOJIT_MESSAGE(ProgramShape, program_shape)
HLOJIT_MESSAGE(Shape, shape)
HLOJIT_MESSAGE(SliceDim, slice_dim)
HLOJIT_MESSAGE(TriangularSolve, triangular_solve)
HLOJIT_MESSAGE(Window, window)
HLOJIT_MESSAGE(WindowDim, window_dim)
#undef HLOJIT_MESSAGE

}  // namespace hlojit::proto
