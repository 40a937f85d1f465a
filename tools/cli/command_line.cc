// The flags and their help. This is the only file that includes CLI11, which is slow to compile.
#include "hlojit/tools/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/suggest.h"
#include "hlojit/tools/cli/commands.h"
#include "hlojit/tools/cli/shapes.h"
#include "hlojit/tools/tensors/tensor_file.h"
#include "hlojit/version.h"

namespace hlojit::cli {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kHelpColumn = 28;

CLI::Validator Requires(bool (*holds)(const std::string&), const std::string& wanted) {
  return {[=](const std::string& text) {
            return holds(text) ? "" : absl::StrCat("expected ", wanted, ", found '", text, "'");
          },
          ""};
}

bool IsNonNegative(const std::string& text) {
  double value = 0;
  return absl::SimpleAtod(text, &value) && std::isfinite(value) && value >= 0;
}

// A flag that may be repeated, and takes one value each time so that MODULE can follow it.
CLI::Option* AddList(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                     const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false);
}

CLI::Option* AddModule(CLI::App& app, Options& options) {
  app.add_flag("--fill-constants", options.fill_constants,
               "Make up the constants that were printed as {...}, from --seed");
  AddList(app, "--shape", options.shapes,
          "8x4 or NAME=8x4, for each parameter with a ? in its type.\nDefault: the shapes of the "
          "inputs")
      ->check(Requires(IsShapeFlag, "sizes such as 8x4, or NAME=8x4"))
      ->option_text("SHAPE");
  return app
      .add_option(
          "MODULE", options.module,
          "StableHLO, a jax.export file, HLO text, an HLO proto (.pb),\nor - for standard input")
      ->type_name("")
      ->required();
}

void AddOutput(CLI::App& app, Options& options) {
  app.add_option("-o,--output", options.output, "Write to FILE. In a .pb, a module is a proto")
      ->option_text("FILE");
}

void AddSeedFlag(CLI::App& app, Options& options) {
  // CLI11 would wrap a negative seed, and read one with a leading zero as octal.
  const auto set_seed = [&options](const CLI::results_t& text) {
    return absl::SimpleAtoi(text[0], &options.seed);
  };
  app.add_option("--seed", set_seed, "For random inputs, filled constants and rng. Default: 0")
      ->option_text("N");
}

void AddInputFlags(CLI::App& app, Options& options) {
  AddList(app, "--input", options.inputs,
          "A .npy, .npz or .safetensors file, NAME=FILE, or NAME=VALUE for\n"
          "a scalar. Repeat for each parameter. Default: random inputs")
      ->option_text("INPUT");
  AddSeedFlag(app, options);
}

CLI::Option* AddCheckFlags(CLI::App& app, Options& options, const std::string& help) {
  CLI::Option* check = app.add_flag("--check", options.check, help);
  const CLI::Validator tolerance = Requires(IsNonNegative, "a number of at least 0");
  app.add_option("--rtol", options.rtol, "Relative tolerance of --check. Default: by type")
      ->check(tolerance)
      ->needs(check)
      ->option_text("X");
  app.add_option("--atol", options.atol, "Absolute tolerance of --check. Default: by type")
      ->check(tolerance)
      ->needs(check)
      ->option_text("X");
  return check;
}

// For the commands that run the module only to check it.
void AddPassCheckFlags(CLI::App& app, Options& options) {
  CLI::Option* check =
      AddCheckFlags(app, options, "Evaluate the module before and after each pass, and compare");
  AddInputFlags(app, options);
  app.get_option("--input")->needs(check);
}

void AddDumpFlag(CLI::App& app, Options& options) {
  app.add_option("--dump-dir", options.dump_dir, "Write each step of compiling, and DIR/index.html")
      ->option_text("DIR");
}

void AddCacheFlag(CLI::App& app, Options& options) {
  app.add_option("--cache-dir", options.cache_dir, "Keep machine code in DIR, and reuse it")
      ->option_text("DIR");
}

void AddPassFlags(CLI::App& app, Options& options) {
  AddList(app, "--load", options.plugins, "Add the passes of a plugin; may be repeated")
      ->option_text("PLUGIN");
  AddList(app, "--pass-option", options.pass_options, "PASS:KEY=VALUE; may be repeated")
      ->option_text("SETTING");
}

void AddCompileFlags(CLI::App& app, Options& options) {
  AddPassFlags(app, options);
  app.add_option("--threads", options.threads, "Changes no result. Default: all usable processors")
      ->check(CLI::Range(0, kMaxThreads))
      ->option_text("N");
  app.add_option("--cpu", options.cpu, "LLVM's name for a processor. Default: this one")
      ->option_text("NAME");
  AddList(app, "--disable-pass", options.disabled_passes, "Leave out a pass; may be repeated")
      ->delimiter(',')
      ->option_text("NAME");
  app.add_flag("--fast-math", options.fast_math, "Allow FMA, reciprocals and dropped roundings");
  app.add_flag("--flush-subnormals", options.flush_subnormals,
               "Treat subnormal numbers as zero, as XLA does");
}

// After AddCompileFlags, where a command has those.
void AddSimulateFlags(CLI::App& app, Options& options) {
  SimulateOptions& simulate = options.simulate;
  CLI::Option* format = app.add_option("--simulate", simulate.format,
                                       "Round every float to a type such as f8e4m3fn, or to eXmY;\n"
                                       "or the operands of dots to mxfp8 or mxfp4")
                            ->option_text("FORMAT");
  if (CLI::Option* fast_math = app.get_option_no_throw("--fast-math")) format->excludes(fast_math);
  app.add_option("--accumulate", simulate.accumulate, "Round the running totals of sums and dots")
      ->option_text("FORMAT");
  static const std::map<std::string, Rounding> kRoundings = {{"nearest", Rounding::kNearest},
                                                             {"toward-zero", Rounding::kTowardZero},
                                                             {"stochastic", Rounding::kStochastic}};
  app.add_option_function<std::string>(
         "--rounding", [&](const std::string& name) { simulate.rounding = kRoundings.at(name); },
         "When simulating: nearest (the default), toward-zero or stochastic")
      ->check(CLI::IsMember(kRoundings))
      ->option_text("MODE");
  app.add_flag("--saturate", simulate.saturate, "When simulating: overflow to the largest value");
  AddList(app, "--only", simulate.only, "When simulating: the opcodes or instructions to change")
      ->delimiter(',')
      ->option_text("A,B");
}

void DefineRun(CLI::App& app, Options& options) {
  AddModule(app, options);
  AddInputFlags(app, options);
  app.add_option("-o,--output", options.output, "Write the results to a .npz, .safetensors or .npy")
      ->check(Requires([](const std::string& path) { return HasTensorExtension(path); },
                       "a name that ends in .npz, .safetensors or .npy"))
      ->option_text("FILE");
  app.add_option("--output-dir", options.output_dir, "Write the results to DIR/0.npy, DIR/1.npy...")
      ->check(Requires([](const std::string& path) { return !path.empty(); }, "a folder"))
      ->option_text("DIR");
  app.add_flag("--named-results", options.named_results,
               "Give the results their names instead of numbers. As an --input,\nsuch a file "
               "continues the arguments");
  app.add_option("--backend", options.backend, "jit (the default) or interpreter")
      ->check(CLI::IsMember({"jit", "interpreter"}))
      ->option_text("NAME");
  CLI::Option* devices = app.add_option("--devices", options.devices,
                                        "Run a partitioned module on N threads. Each input and\n"
                                        "result has a leading axis of N")
                             ->check(CLI::Range(1, kMaxDevices))
                             ->option_text("N");
  app.add_flag("--mpi", options.mpi, "The devices are the ranks that mpirun has started")
      ->needs(devices);
  AddCheckFlags(app, options, "Also run the reference evaluator, and compare");
  AddCompileFlags(app, options);
  AddCacheFlag(app, options);
  AddSimulateFlags(app, options);
  AddDumpFlag(app, options);
  app.footer(R"(Examples:
  hlojit run softmax.hlo --input x.npy
  hlojit run step.hlo --input weights.safetensors --input lr=0.01 --output new.npz
  hlojit run step.jaxexport --input state.npz --input batch.npz --named-results -o state.npz
  hlojit run model.hlo --simulate f8e4m3fn --saturate --only dot
  hlojit run model.pb --check --seed 7
  mpirun -n 4 hlojit run step.hlo --devices 4 --mpi --input shards.npz)");
}

void DefineBench(CLI::App& app, Options& options) {
  AddModule(app, options);
  AddInputFlags(app, options);
  app.add_option("--seconds", options.seconds, "How long to keep calling. Default: 1")
      ->check(Requires(IsNonNegative, "a number of at least 0"))
      ->option_text("S");
  app.add_flag("--json", options.json, "Print one JSON object");
  app.add_flag("--profile", options.profile, "Also time each kernel and each stage of compiling");
  AddCompileFlags(app, options);
  AddCacheFlag(app, options);
  AddSimulateFlags(app, options);
  AddDumpFlag(app, options);
  app.footer(R"(Examples:
  hlojit bench softmax.hlo --profile
  hlojit bench model.hlo --input args.npz --threads 1 --json)");
}

void DefineOpt(CLI::App& app, Options& options) {
  AddModule(app, options)->required(false);
  app.add_flag("--list-passes", options.list_passes, "Describe each pass; needs no MODULE");
  app.parse_complete_callback([&options] {
    if (options.module.empty() && !options.list_passes) throw CLI::RequiredError("MODULE");
  });
  AddList(app, "--passes", options.passes, "The passes to run, in order. Default: none")
      ->delimiter(',')
      ->option_text("A,B");
  AddPassFlags(app, options);
  AddSimulateFlags(app, options);
  AddPassCheckFlags(app, options);
  AddDumpFlag(app, options);
  AddOutput(app, options);
  app.footer(R"(Examples:
  hlojit opt model.hlo --passes sum-widening,bf16-normalization
  hlojit opt model.hlo --load ./my_pass.so --passes my-pass --check
  hlojit opt model.mlir --shape x=8x4 -o model.hlo
  hlojit opt model.hlo -o model.pb)");
}

void DefineCompile(CLI::App& app, Options& options) {
  AddModule(app, options);
  app.add_option(
         "--emit", options.emit,
         "hlo (after every pass), graph, plan, buffers, llvm, asm, or\nobject, which also writes "
         "a C header beside the file")
      ->check(CLI::IsMember({"hlo", "graph", "plan", "buffers", "llvm", "asm", "object"}))
      ->required()
      ->option_text("FORM");
  app.add_option("--name", options.name, "The prefix of the object's C names. Default: the file's")
      ->option_text("NAME");
  AddOutput(app, options);
  AddCompileFlags(app, options);
  AddPassCheckFlags(app, options);
  AddDumpFlag(app, options);
  app.footer(R"(Examples:
  hlojit compile softmax.hlo --emit hlo
  hlojit compile softmax.hlo --emit plan
  hlojit compile softmax.hlo --emit graph | dot -Tsvg -o softmax.svg
  hlojit compile softmax.hlo --emit asm --cpu skylake-avx512 -o softmax.s
  hlojit compile softmax.hlo --emit object --cpu x86-64-v3 -o softmax.o)");
}

void DefineShrink(CLI::App& app, Options& options) {
  AddModule(app, options);
  CLI::Option* passes =
      AddList(app, "--passes", options.passes, "Check these passes. Default: check the JIT")
          ->delimiter(',')
          ->option_text("A,B");
  app.add_option("--script", options.script,
                 "Check with a shell command, which gets a candidate's path\n"
                 "and exits with other than 0 while the fault remains")
      ->excludes(passes)
      ->option_text("CMD");
  AddSeedFlag(app, options);
  AddOutput(app, options);
  AddCompileFlags(app, options);
  app.footer(R"(Examples:
  hlojit shrink model.hlo -o small.hlo
  hlojit shrink model.hlo --load ./my_pass.so --passes my-pass
  hlojit shrink model.hlo --script ./still_fails.sh)");
}

void DefinePrecision(CLI::App& app, Options& options) {
  AddModule(app, options);
  AddInputFlags(app, options);
  app.add_flag("--json", options.json, "Print one JSON object, with every instruction");
  app.add_option("--html", options.html, "Also write a page with each source line's share")
      ->option_text("FILE");
  app.add_flag("--exhaustive", options.exhaustive, "Measure every element, and take no samples");
  CLI::Option* search =
      app.add_option("--search", options.search, "Instead, find what can run in a narrow type")
          ->option_text("TYPE");
  app.add_option("--tolerance", options.tolerance,
                 "The relative error that results may have. Default: half of\n"
                 "their bits, or 0.01 for --search")
      ->check(Requires(IsNonNegative, "a number of at least 0"))
      ->option_text("X");
  AddList(app, "--validate", options.validation_inputs,
          "As --input, for a second set that is not searched on")
      ->needs(search)
      ->option_text("INPUT");
  app.add_option("-o,--output", options.output, "Write the mixed module, or else the report")
      ->option_text("FILE");
  AddCompileFlags(app, options);
  AddSimulateFlags(app, options);
  search->excludes("--html", "--exhaustive", "--simulate", "--accumulate", "--rounding",
                   "--saturate", "--only");
  app.footer(R"(Examples:
  hlojit precision model.hlo --input args.npz --html model.html
  hlojit precision model.hlo --input args.npz --simulate f16
  hlojit precision model.hlo --input args.npz --search bf16 --tolerance 1e-2 -o mixed.hlo)");
}

struct Command {
  const char* name;
  const char* summary;
  void (*define)(CLI::App&, Options&);
  absl::Status (*run)(const Options&);
};
constexpr Command kCommands[] = {
    {"run", "Compile a module, run it, and print or save its results", DefineRun, RunCommand},
    {"bench", "Time the compilation and the calls of a module", DefineBench, BenchCommand},
    {"opt", "Check a module, run the passes named, and print or convert it", DefineOpt, OptCommand},
    {"compile", "Compile a module to an object file, or show a step on the way", DefineCompile,
     CompileCommand},
    {"shrink", "Reduce a module on which a check fails to a few instructions", DefineShrink,
     ShrinkCommand},
    {"precision", "Find where a module loses accuracy, or how narrow it can be", DefinePrecision,
     PrecisionCommand},
};

// CLI11 lists every word that it has no place for, last first; the first is the cause.
std::string DescribeExtra(const CLI::App& app, const std::string& word) {
  if (word.starts_with('-')) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : app.get_options()) flags.push_back(option->get_name());
    const std::vector<absl::string_view> known(flags.begin(), flags.end());
    return absl::StrCat("unknown flag '", word, "'", DidYouMean(word, known));
  }
  if (app.get_parent() != nullptr) return absl::StrCat("unexpected argument '", word, "'");
  std::vector<absl::string_view> known;
  for (const Command& command : kCommands) known.emplace_back(command.name);
  return absl::StrCat("unknown command '", word, "'", DidYouMean(word, known));
}

std::string DescribeWrongUsage(const CLI::App* top, const CLI::Error& error) {
  const std::vector<CLI::App*> chosen = top->get_subcommands();
  const CLI::App& app = chosen.empty() ? *top : *chosen[0];
  const std::vector<std::string> extras = app.remaining();
  return absl::StrCat(
      "hlojit: error: ", extras.empty() ? error.what() : DescribeExtra(app, extras[0]),
      "\nnote: see 'hlojit ", chosen.empty() ? "" : app.get_name() + " ", "--help'\n");
}

}  // namespace

std::variant<Invocation, ExitStatus> ParseCommandLine(int argc, const char* const* argv) {
  Invocation invocation;
  CLI::App app("hlojit compiles StableHLO and HLO modules to native code for the CPU.", "hlojit");
  app.get_formatter()->column_width(kHelpColumn);
#if CLI11_VERSION_MAJOR * 100 + CLI11_VERSION_MINOR >= 206
  app.get_formatter()->enable_footer_formatting(false);  // It would reflow the examples.
#endif
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", "hlojit " HLOJIT_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message(DescribeWrongUsage);
  for (const Command& command : kCommands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary)->group("Commands");
    subcommand->callback([&] { invocation.command = command.run; });
    command.define(*subcommand, invocation.options);
  }
  app.footer(R"(Example:
  hlojit run examples/softmax.hlo

'hlojit COMMAND --help' lists a command's flags.
Exit status: 0; 1 for bad input or a failed check; 2 for wrong usage.)");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kWrongUsage;
  }
  if (invocation.command != nullptr) return invocation;
  std::cerr << app.help();
  return kWrongUsage;
}

}  // namespace hlojit::cli
