#include "hlojit/tools/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "hlojit/hlo/source.h"
#include "hlojit/hlo/status.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Signals.h"

namespace hlojit {
namespace {

namespace fs = std::filesystem;

absl::Status SystemError(absl::string_view path, absl::string_view action, std::error_code error) {
  return ErrorIn(path, InvalidArgument("cannot ", action, ": ", error.message()));
}

// Writes `file`'s contents at `path`; errors name the file.
absl::Status WriteAt(const fs::path& path, const OutputFile& file) {
  std::FILE* stream = path == "-" ? stdout : std::fopen(path.c_str(), "wb");
  bool ok = stream != nullptr;
  if (ok) {
    ok = std::fwrite(file.contents.data(), 1, file.contents.size(), stream) == file.contents.size();
    ok &= (stream == stdout ? std::fflush(stream) : std::fclose(stream)) == 0;
  }
  if (ok) return absl::OkStatus();
  return SystemError(path == "-" ? "<stdout>" : file.path, "write",
                     std::error_code(errno, std::generic_category()));
}

}  // namespace

absl::Status ErrorIn(absl::string_view place, const absl::Status& error) {
  return Locate(error, SourceFile{std::string(place)}, {});
}

absl::Status ViewFile(const std::string& path, absl::FunctionRef<void(absl::string_view)> use) {
  const auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path, /*IsText=*/false,
                                                         /*RequiresNullTerminator=*/false);
  if (!buffer) return SystemError(path, "read", buffer.getError());
  use({(*buffer)->getBufferStart(), (*buffer)->getBufferSize()});
  return absl::OkStatus();
}

absl::Status WriteFiles(absl::Span<const OutputFile> files) {
  std::vector<std::pair<fs::path, fs::path>> renames;
  std::error_code error;
  const absl::Cleanup remove_temporaries = [&] {
    for (const auto& [temporary, target] : renames) fs::remove(temporary, error);
  };
  for (const OutputFile& file : files) {
    const fs::file_status existing = fs::status(file.path, error);
    if (file.path == "-" || (fs::exists(existing) && !fs::is_regular_file(existing))) {
      HLOJIT_RETURN_IF_ERROR(WriteAt(file.path, file));
      continue;
    }
    // A symbolic link stays one, and a file keeps its permissions.
    const fs::path target = fs::weakly_canonical(file.path, error);
    if (error) return SystemError(file.path, "write", error);
    const fs::path temporary = absl::StrCat(target.string(), ".", getpid(), ".tmp");
    renames.emplace_back(temporary, target);
    llvm::sys::RemoveFileOnSignal(temporary.string());
    HLOJIT_RETURN_IF_ERROR(WriteAt(temporary, file));
    if (fs::exists(existing)) fs::permissions(temporary, existing.permissions(), error);
  }
  for (const auto& [temporary, target] : renames) {
    fs::rename(temporary, target, error);
    if (error) return SystemError(target.string(), "write", error);
  }
  return absl::OkStatus();
}

absl::Status WriteFile(std::string path, std::string contents) {
  const OutputFile file = {std::move(path), std::move(contents)};
  return WriteFiles({&file, 1});
}

bool BeginsWith(const std::string& path, absl::string_view mark) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  std::string start(mark.size(), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == mark;
}

absl::Status CheckReplaceable(const std::string& path, absl::string_view mark,
                              absl::string_view remedy) {
  if (std::error_code ignored; !fs::exists(path, ignored) || BeginsWith(path, mark)) {
    return absl::OkStatus();
  }
  return ErrorIn(path, absl::AlreadyExistsError(
                           absl::StrCat("this file is in the way, and hlojit did not write it\n",
                                        "note: move it, or ", remedy)));
}

absl::Status CreateFolder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? SystemError(path, "create the folder", error) : absl::OkStatus();
}

}  // namespace hlojit
