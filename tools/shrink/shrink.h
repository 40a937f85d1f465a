#pragma once

#include <functional>

#include "hlojit/hlo/module.h"

namespace hlojit {

// A module with few instructions and small shapes on which `has_fault` still holds, as it must on
// `module`. Only verified modules are tried; their parameters and results vary.
Module Shrink(const Module& module, const std::function<bool(const Module&)>& has_fault);

}  // namespace hlojit
