#include "hlojit/tools/inspect/dump.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/names.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/inspect/page.h"

namespace hlojit {
namespace {

// Starts each module that is dumped, so that a later dump can tell those from the user's files.
constexpr absl::string_view kMark = "// hlojit dump: ";
// The page is for reading; the files have everything.
constexpr PrintOptions kForPage = {.annotations = false, .max_constant_elements = 16};

struct Form {
  absl::string_view key;  // As CompileOptions::dump names it.
  absl::string_view title;
  absl::string_view file;
};
constexpr Form kForms[] = {{"buffers", "Buffer plan", "buffers.txt"},
                           {"llvm", "LLVM IR", "module.ll"},
                           {"asm", "Assembly", "module.s"}};

// Another module runs other passes, and its files would mix with the new ones.
void RemoveEarlierDump(const std::string& folder, const std::string& input_path) {
  std::error_code ignored;  // What cannot be removed does no harm, or fails when it is written.
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (!entry.is_regular_file(ignored) || equivalent(entry, input_path, ignored)) continue;
    std::string first_line(kMark.size() + name.size() + 1, '\0');
    std::ifstream(entry.path()).read(first_line.data(), std::ssize(first_line));
    if (first_line != absl::StrCat(kMark, name, "\n")) continue;
    remove(entry, ignored);
    for (const Form& form : kForms) {
      std::filesystem::remove(absl::StrCat(folder, "/", form.file), ignored);
    }
  }
}

class Dump {
 public:
  explicit Dump(std::string folder) : folder_(std::move(folder)) {}

  // Writes at once, so that the file is there even if the next pass never returns.
  absl::Status AddModule(absl::string_view name, const Module& module, bool changed,
                         double seconds) {
    const std::string file = absl::StrFormat("%03d-%s.hlo", steps_.size(), text::CleanName(name));
    steps_.push_back({changed ? PageStep::kModule : PageStep::kUnchanged, std::string(name),
                      changed ? ToString(module, kForPage) : "", seconds});
    return changed ? Write(file, absl::StrCat(kMark, file, "\n", ToString(module)))
                   : absl::OkStatus();
  }

  void AddForm(absl::string_view key, const std::string& text) { forms_[std::string(key)] += text; }

  absl::Status Finish(absl::string_view title, const absl::Status& outcome) {
    for (const Form& form : kForms) {
      const auto found = forms_.find(std::string(form.key));
      if (found == forms_.end()) continue;
      steps_.push_back({PageStep::kListing, std::string(form.title), found->second});
      HLOJIT_RETURN_IF_ERROR(Write(form.file, found->second));
    }
    if (!outcome.ok()) {
      steps_.push_back({PageStep::kListing, "Error", std::string(outcome.message())});
    }
    return Write("index.html", RenderPage(title, steps_));
  }

 private:
  absl::Status Write(absl::string_view file, std::string contents) const {
    return WriteFile(absl::StrCat(folder_, "/", file), std::move(contents));
  }

  std::string folder_;
  std::vector<PageStep> steps_;
  std::map<std::string, std::string> forms_;
};

}  // namespace

absl::Status WithDump(const std::string& folder, const Module& input, CompileOptions options,
                      absl::FunctionRef<absl::Status(const CompileOptions&)> work) {
  if (folder.empty()) return work(options);
  const std::string title = input.source().name;
  HLOJIT_RETURN_IF_ERROR(CreateFolder(folder));
  RemoveEarlierDump(folder, title);
  Dump dump(folder);
  HLOJIT_RETURN_IF_ERROR(dump.AddModule("input", input, /*changed=*/true, 0));
  options.pipeline.after_pass = [&, others = options.pipeline.after_pass](
                                    absl::string_view pass, const Module& module, bool changed,
                                    double seconds) {
    HLOJIT_RETURN_IF_ERROR(dump.AddModule(pass, module, changed, seconds));
    return others ? others(pass, module, changed, seconds) : absl::OkStatus();
  };
  options.dump = [&, others = options.dump](absl::string_view form, const std::string& text) {
    dump.AddForm(form, text);
    if (others) others(form, text);
  };
  absl::Status outcome = work(options);
  outcome.Update(dump.Finish(title, outcome));
  return outcome;
}

}  // namespace hlojit
