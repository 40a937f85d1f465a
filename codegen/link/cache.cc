#include "hlojit/codegen/link/cache.h"

#include "hlojit/codegen/link/digest.h"
#include "hlojit/codegen/link/saved_format.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/status.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

namespace hlojit {
namespace {

namespace fs = llvm::sys::fs;

// llvm::writeToOutput would install signal handlers in the host.
std::error_code WriteWhole(const std::string& path, const std::string& bytes) {
  std::error_code error = fs::create_directories(llvm::sys::path::parent_path(path));
  llvm::SmallString<256> temporary;
  int descriptor = -1;
  if (!error) error = fs::createUniqueFile(path + ".%%%%%%%%.tmp", descriptor, temporary);
  if (error) return error;
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << bytes;
  stream.close();
  error = stream.error();
  stream.clear_error();  // Or its destructor aborts.
  if (!error) error = fs::rename(temporary, path);
  if (error) std::ignore = fs::remove(temporary);
  return error;
}

}  // namespace

CacheEntry::CacheEntry(const Module& module, const CompileOptions& options, const Target& target,
                       absl::Span<const Donation> donations) {
  const PipelineOptions& pipeline = options.pipeline;
  const bool runs_hosts_code =
      !pipeline.extra_passes.empty() || pipeline.after_pass || options.dump;
  if (options.cache_dir.empty() || runs_hosts_code) return;
  const absl::StatusOr<std::string> proto = SerializeModuleProto(module);
  if (!proto.ok()) return;

  Digest key;
  key.Add(BuildName()).Add(*proto).Add(target.cpu).Add(target.features);
  key.Add(absl::StrCat(options.fast_math, options.flush_subnormals, options.pausable_loops));
  key.Add(absl::StrCat(module.config().replica_count, " x ", module.config().num_partitions));
  for (const std::string& pass : pipeline.disabled_passes) key.Add("without").Add(pass);
  for (const std::string& setting : pipeline.pass_options) key.Add("with").Add(setting);
  for (const auto [argument, result] : donations) key.Add(absl::StrCat(argument, " to ", result));
  path_ = absl::StrCat(options.cache_dir, "/", key.Finish());
}

std::optional<Executable> CacheEntry::Load(const CompileOptions& options) const {
  if (path_.empty()) return std::nullopt;
  const auto file = llvm::MemoryBuffer::getFile(path_);
  if (!file) return std::nullopt;
  CompiledProgram program;
  ProgramImage image;
  const absl::string_view bytes((*file)->getBufferStart(), (*file)->getBufferSize());
  if (!ReadSaved(bytes, program, image).value_or(false)) return std::nullopt;
  absl::StatusOr<Executable> loaded = Link(std::move(image), std::move(program), options);
  return loaded.ok() ? std::optional(*std::move(loaded)) : std::nullopt;
}

absl::Status CacheEntry::Store(const Executable& executable) const {
  if (path_.empty()) return absl::OkStatus();
  const std::error_code error = WriteWhole(path_, WriteSaved(executable.program()));
  if (!error) return absl::OkStatus();
  return InvalidArgument("cannot write to the cache, at ", path_, ": ", error.message());
}

}  // namespace hlojit
