#include "hlojit/tools/inspect/dump.h"

#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/names.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/inspect/page.h"

namespace hlojit {
namespace {

constexpr absl::string_view kPageFile = "index.html";
constexpr absl::string_view kRemedy = "give --dump-dir another folder";
// The page is for reading; the files have everything.
constexpr PrintOptions kForPage = {.annotations = false, .max_constant_elements = 16};

struct Form {
  absl::string_view key;  // As CompileOptions::dump names it.
  absl::string_view title;
  absl::string_view file;
};
constexpr Form kForms[] = {{"plan", "Plan", "plan.txt"},
                           {"buffers", "Buffer plan", "buffers.txt"},
                           {"llvm", "LLVM IR", "module.ll"},
                           {"asm", "Assembly", "module.s"}};

// The comment that starts each file, so that a later dump can tell its own from the user's. It
// holds the file's name, so a copy under another name is the user's.
std::string MarkOf(absl::string_view file) {
  const std::string mark = absl::StrCat("hlojit dump: ", file);
  if (file == kPageFile) return absl::StrCat("<!-- ", mark, " -->\n");
  const bool is_llvm = absl::EndsWith(file, ".ll");
  return absl::StrCat(is_llvm ? "; " : absl::EndsWith(file, ".s") ? "# " : "// ", mark, "\n");
}

// Another module runs other passes, and its files would mix with the new ones.
absl::Status RemoveEarlierDump(const std::string& folder, const std::string& input_path) {
  std::vector<absl::string_view> fixed_names = {kPageFile};
  for (const Form& form : kForms) fixed_names.push_back(form.file);
  for (const absl::string_view file : fixed_names) {
    HLOJIT_RETURN_IF_ERROR(
        CheckReplaceable(absl::StrCat(folder, "/", file), MarkOf(file), kRemedy));
  }
  std::error_code ignored;  // What cannot be removed does no harm, or fails when it is written.
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const bool is_ours = BeginsWith(entry.path(), MarkOf(entry.path().filename().string()));
    if (is_ours && !equivalent(entry, input_path, ignored)) remove(entry, ignored);
  }
  return absl::OkStatus();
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
    return changed ? Write(file, ToString(module)) : absl::OkStatus();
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
    return Write(kPageFile, RenderPage(title, steps_));
  }

 private:
  // The earlier dump is gone by now, so a file that is still there is the user's or the input.
  absl::Status Write(absl::string_view file, absl::string_view body) const {
    const std::string path = absl::StrCat(folder_, "/", file);
    std::string contents = absl::StrCat(MarkOf(file), body);
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
      return WriteFile(path, std::move(contents));
    }
    if (BeginsWith(path, contents)) return absl::OkStatus();
    return ErrorIn(path, absl::AlreadyExistsError(absl::StrCat(
                             "this file is in the way of the dump\nnote: move it, or ", kRemedy)));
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
  HLOJIT_RETURN_IF_ERROR(RemoveEarlierDump(folder, title));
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
