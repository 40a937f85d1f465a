// Tensors to and from files of any format. Errors name the file.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/tools/tensors/stored_tensor.h"

namespace hlojit {

// The file's contents tell its format. The one tensor of a .npy file has no name.
absl::StatusOr<std::vector<StoredTensor>> ReadTensorFile(const std::string& path, Shard shard = {});

// The extension chooses the format: .npz, .safetensors or, for one array, .npy.
bool HasTensorExtension(absl::string_view path);
absl::Status WriteTensorFile(const std::string& path, absl::Span<const Literal> arrays,
                             Names names = {});

// Writes 0.npy, 1.npy, ..., or NAME.npy with %2F for a slash, creating the folder if need be.
absl::Status WriteNpyFolder(const std::string& folder, absl::Span<const Literal> arrays,
                            Names names = {});

}  // namespace hlojit
