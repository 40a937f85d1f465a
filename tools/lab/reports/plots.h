// The page's pictures, as SVG elements. The instructions go across, in the order of the program.
#pragma once

#include <string>

#include "hlojit/lab/diagnose.h"

namespace hlojit {

std::string PlotErrors(const Diagnosis& diagnosis);
std::string PlotRanges(const Diagnosis& diagnosis);

}  // namespace hlojit
