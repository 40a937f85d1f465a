// What the command line says. Each command reads the fields whose flags it has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hlojit/lab/simulate.h"

namespace hlojit::cli {

struct Options {
  std::string module;
  bool fill_constants = false;
  std::vector<std::string> shapes;

  // Compiling.
  std::string cpu;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> pass_options;
  std::vector<std::string> plugins;
  bool fast_math = false;
  bool flush_subnormals = false;
  int threads = 0;
  std::string dump_dir;
  std::string cache_dir;

  SimulateOptions simulate;

  // Running.
  std::vector<std::string> inputs;
  uint64_t seed = 0;
  std::string backend = "jit";
  int devices = 0;
  bool mpi = false;
  bool check = false;
  std::optional<double> rtol;
  std::optional<double> atol;

  // Writing. With neither, the output goes to the terminal.
  std::string output;
  std::string output_dir;
  bool named_results = false;

  // bench.
  double seconds = 1;
  bool json = false;
  bool profile = false;

  // opt.
  std::vector<std::string> passes;
  bool list_passes = false;

  // compile.
  std::string emit;
  std::string name;

  // precision.
  std::string html;
  std::string search;
  std::optional<double> tolerance;
  bool exhaustive = false;
  std::vector<std::string> validation_inputs;

  std::string script;  // shrink.
};

}  // namespace hlojit::cli
