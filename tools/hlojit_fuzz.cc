#include <cstdint>
#include <cstdio>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/fuzz/fuzz.h"
#include "hlojit/tools/fuzz/generator.h"

ABSL_FLAG(uint64_t, seed, 0, "The first module's seed; the others follow it");
ABSL_FLAG(uint32_t, count, 1000, "How many modules to try");
ABSL_FLAG(uint32_t, max_failures, 1, "Stop after this many");
ABSL_FLAG(bool, passes_only, false, "Check each pass with the evaluator, and compile nothing");
ABSL_FLAG(bool, print, false, "Print the module of --seed, and check nothing");
ABSL_FLAG(std::string, output_dir, "", "Also save each failure as DIR/SEED.hlo");

namespace hlojit::fuzz {
namespace {

void Report(uint64_t seed, const std::string& text) {
  absl::PrintF("%s\n", text);
  std::fflush(stdout);
  const std::string folder = absl::GetFlag(FLAGS_output_dir);
  if (folder.empty()) return;
  absl::Status saved = CreateFolder(folder);
  if (saved.ok()) saved = WriteFile(absl::StrCat(folder, "/", seed, ".hlo"), text);
  if (!saved.ok()) absl::FPrintF(stderr, "%s\n", saved.message());
}

int Main() {
  const FuzzOptions options = {.first_seed = absl::GetFlag(FLAGS_seed),
                               .count = absl::GetFlag(FLAGS_count),
                               .passes_only = absl::GetFlag(FLAGS_passes_only),
                               .max_failures = absl::GetFlag(FLAGS_max_failures)};
  if (absl::GetFlag(FLAGS_print)) {
    absl::PrintF("%s", ToString(Generate(options.first_seed).module));
    return 0;
  }
  const int64_t passed = Fuzz(options, Report);
  absl::PrintF("%d of %d modules passed, from seed %d\n", passed, options.count,
               options.first_seed);
  return passed == options.count ? 0 : 1;
}

}  // namespace
}  // namespace hlojit::fuzz

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "compares the JIT with the evaluator on random modules\n\n"
      "Examples:\n"
      "  hlojit_fuzz --count 20000 --output_dir failures\n"
      "  hlojit_fuzz --seed 42 --print");
  if (absl::ParseCommandLine(argc, argv).size() == 1) return hlojit::fuzz::Main();
  absl::FPrintF(stderr, "hlojit_fuzz: error: it takes only flags; see --help\n");
  return 2;
}
