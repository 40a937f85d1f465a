#include "hlojit/codegen/link/cache.h"

#include "hlojit/codegen/link/digest.h"
#include "hlojit/codegen/link/image.h"
#include "hlojit/codegen/plan/donations.h"
#include "hlojit/codegen/saved.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/verifier.h"
#include "hlojit/runtime/plans/custom_calls.h"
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

absl::StatusOr<CacheEntry> CacheEntry::For(const Module& module, const Target& target,
                                           const CompileOptions& options) {
  CacheEntry entry;
  const PipelineOptions& pipeline = options.pipeline;
  const bool runs_hosts_code =
      !pipeline.extra_passes.empty() || pipeline.after_pass || options.dump;
  if (options.cache_dir.empty() || runs_hosts_code) return entry;
  HLOJIT_RETURN_IF_ERROR(Verify(module));
  HLOJIT_RETURN_IF_ERROR(CheckCustomCallTargets(module, options.custom_calls));
  const absl::StatusOr<std::string> proto = SerializeModuleProto(module);
  if (!proto.ok()) return entry;

  Digest key;
  key.Add(BuildName()).Add(*proto).Add(target.cpu).Add(target.features);
  key.Add(absl::StrCat(options.fast_math, options.flush_subnormals, options.pausable_loops));
  key.Add(absl::StrCat(module.config().replica_count, " x ", module.config().num_partitions));
  for (const std::string& pass : pipeline.disabled_passes) key.Add("without").Add(pass);
  for (const std::string& setting : pipeline.pass_options) key.Add("with").Add(setting);
  HLOJIT_ASSIGN_OR_RETURN(const auto donations, ChooseDonations(module, options.donations));
  for (const auto [argument, result] : donations) key.Add(absl::StrCat(argument, " to ", result));
  entry.path_ = absl::StrCat(options.cache_dir, "/", key.Finish());
  return entry;
}

std::optional<Executable> CacheEntry::Load(const CompileOptions& options) const {
  if (path_.empty()) return std::nullopt;
  const auto file = llvm::MemoryBuffer::getFile(path_);
  if (!file) return std::nullopt;
  absl::StatusOr<Executable> loaded =
      LoadExecutable({(*file)->getBufferStart(), (*file)->getBufferSize()}, options);
  return loaded.ok() ? std::optional(*std::move(loaded)) : std::nullopt;
}

absl::Status CacheEntry::Store(const Executable& executable) const {
  if (path_.empty()) return absl::OkStatus();
  HLOJIT_ASSIGN_OR_RETURN(const std::string bytes, SaveExecutable(executable));
  const std::error_code error = WriteWhole(path_, bytes);
  if (!error) return absl::OkStatus();
  return InvalidArgument("cannot write to the cache, at ", path_, ": ", error.message());
}

}  // namespace hlojit
