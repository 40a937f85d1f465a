#pragma once

#include <cstdint>

#include "hlojit/hlo/instruction.h"

namespace hlojit {

// Whether a routine from the runtime computes `instruction`, rather than generated code. True for
// custom-call, fft and topk, and for all but the tiny and the odd dots and convolutions.
bool IsLibraryCall(const Instruction& instruction);

// The dimensions that have to be the last of a convolution's result for it to be a library call:
// the features, or the features and then the positions along which the vectors run. Empty if it is
// better left to generated code.
DimVector LibraryMinorDims(const Instruction& convolution);

// A dot reads an rhs of [panels, depth, kPanelWidth] without packing it, and can take each panel
// from the stage before as soon as it is made. The width is that of the widest tile of f32. With
// more rows than this, one panel is too much work to be a thread's least share.
inline constexpr int64_t kPanelWidth = 64;
inline constexpr int64_t kMaxRowsByPanels = 256;

// How much of the padded and dilated input lies under `outputs` places of a window.
inline int64_t WindowReach(const WindowDim& w, int64_t outputs) {
  return (outputs - 1) * w.stride + (w.size - 1) * w.window_dilation + 1;
}

}  // namespace hlojit
