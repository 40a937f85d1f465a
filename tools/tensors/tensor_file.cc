#include "hlojit/tools/tensors/tensor_file.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/tensors/formats.h"

namespace hlojit {
namespace {

absl::StatusOr<std::vector<StoredTensor>> Parse(absl::string_view bytes, Shard shard) {
  if (bytes.empty()) return InvalidArgument("the file is empty");
  if (IsNpz(bytes)) return ParseNpz(bytes, shard);
  if (IsSafetensors(bytes)) return ParseSafetensors(bytes, shard);
  if (!IsNpy(bytes)) return InvalidArgument("not a .npy, .npz or .safetensors file");
  HLOJIT_ASSIGN_OR_RETURN(StoredTensor tensor, ParseNpy(bytes, shard));
  return std::vector{std::move(tensor)};
}

absl::StatusOr<std::string> Serialize(absl::string_view path, absl::Span<const Literal> arrays,
                                      Names names) {
  if (absl::EndsWithIgnoreCase(path, ".npz")) return SerializeNpz(arrays, names);
  if (absl::EndsWithIgnoreCase(path, ".safetensors")) return SerializeSafetensors(arrays, names);
  if (arrays.size() == 1) return SerializeNpy(arrays[0]);
  return InvalidArgument("a .npy file holds one array, but there are ", arrays.size(),
                         "; use .npz or .safetensors");
}

}  // namespace

absl::StatusOr<std::vector<StoredTensor>> ReadTensorFile(const std::string& path, Shard shard) {
  absl::StatusOr<std::vector<StoredTensor>> tensors;
  HLOJIT_RETURN_IF_ERROR(
      ViewFile(path, [&](absl::string_view bytes) { tensors = Parse(bytes, shard); }));
  if (!tensors.ok()) return ErrorIn(path, tensors.status());
  return tensors;
}

bool HasTensorExtension(absl::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".npy") || absl::EndsWithIgnoreCase(path, ".npz") ||
         absl::EndsWithIgnoreCase(path, ".safetensors");
}

absl::Status WriteTensorFile(const std::string& path, absl::Span<const Literal> arrays,
                             Names names) {
  absl::StatusOr<std::string> bytes = Serialize(path, arrays, names);
  if (!bytes.ok()) return ErrorIn(path, bytes.status());
  return WriteFile(path, *std::move(bytes));
}

absl::Status WriteNpyFolder(const std::string& folder, absl::Span<const Literal> arrays,
                            Names names) {
  HLOJIT_RETURN_IF_ERROR(CreateFolder(folder));
  std::vector<OutputFile> files;
  for (const Literal& array : arrays) {
    const std::string name =
        absl::StrReplaceAll(KeyOf(files.size(), names), {{"%", "%25"}, {"/", "%2F"}});
    files.push_back({absl::StrCat(folder, "/", name, ".npy"), SerializeNpy(array)});
  }
  return WriteFiles(files);
}

}  // namespace hlojit
