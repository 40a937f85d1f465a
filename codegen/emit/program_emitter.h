// A Program as LLVM IR.
#pragma once

#include "hlojit/codegen/plan/launch_tables.h"
#include "hlojit/codegen/plan/target.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace hlojit {

inline constexpr char kEntrySymbol[] = "hlojit_entry";
inline constexpr char kDataSymbol[] = "hlojit_data";
inline constexpr char kLaunchSymbol[] = "hlojit_launch";

// Adds the EntryFunction: control flow, copies, straight-line stages and launches. It refers to
// the tables' data and functions by name.
void EmitEntry(llvm::Module& module, const Target& target, const Program& program,
               const LaunchTables& tables);

// Adds the StageFunction of a sweep or a sort.
void EmitStage(llvm::Module& module, const Target& target, const LaunchTables::Function& function);

}  // namespace hlojit
