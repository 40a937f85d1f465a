// The figures that a diagnosis gives for each result and for each instruction.
#pragma once

#include "hlojit/lab/diagnose.h"
#include "hlojit/tools/lab/diagnosis/ranking.h"

namespace hlojit {

// `diagnosis.result_errors` has its size already.
void AddFigures(const Module& module, const Evidence& evidence, const Ranking& ranking,
                Diagnosis& diagnosis);

}  // namespace hlojit
