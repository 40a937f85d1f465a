// An .npz file is a zip archive of .npy files.
#include <zip.h>

#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/tensors/formats.h"

namespace hlojit {
namespace {

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

absl::Status ZipError(zip_error_t* error) {
  return InvalidArgument("bad .npz archive: ", zip_error_strerror(error));
}

// Refers to `bytes`, without copying them.
Source SourceOf(absl::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (source == nullptr) throw std::bad_alloc();
  return source;
}

absl::StatusOr<Archive> Open(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  const absl::Status status = archive != nullptr ? absl::OkStatus() : ZipError(&error);
  zip_error_fini(&error);
  HLOJIT_RETURN_IF_ERROR(status);
  zip_source_keep(source.get());  // The archive has taken over one reference.
  return archive;
}

// Reads to the end, in pieces: the size that an archive declares may be false, and only the end
// brings the checksum.
template <typename Stream>
bool ReadAll(zip_int64_t (*read)(Stream*, void*, zip_uint64_t), Stream* stream,
             std::string& bytes) {
  char piece[1 << 16];
  zip_int64_t size = 0;
  while ((size = read(stream, piece, sizeof(piece))) > 0) bytes.append(piece, size);
  return size == 0;
}

absl::StatusOr<StoredTensor> ReadMember(zip_t* archive, int64_t index, Shard shard,
                                        absl::string_view name) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, index, 0),
                                                                zip_fclose);
  if (file == nullptr) return ZipError(zip_get_error(archive));
  std::string bytes;
  if (!ReadAll(zip_fread, file.get(), bytes)) return ZipError(zip_file_get_error(file.get()));
  if (!IsNpy(bytes) && !absl::EndsWith(name, ".npy")) return Unimplemented("it is no .npy file");
  return ParseNpy(bytes, shard);
}

}  // namespace

bool IsNpz(absl::string_view bytes) {
  return absl::StartsWith(bytes, "PK\x03\x04") || absl::StartsWith(bytes, "PK\x05\x06");
}

absl::StatusOr<std::vector<StoredTensor>> ParseNpz(absl::string_view bytes, Shard shard) {
  HLOJIT_ASSIGN_OR_RETURN(const Archive archive, Open(SourceOf(bytes), ZIP_RDONLY));
  std::vector<StoredTensor> tensors;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* name = zip_get_name(archive.get(), i, 0);
    if (name == nullptr) return ZipError(zip_get_error(archive.get()));
    HLOJIT_ASSIGN_OR_RETURN(
        tensors.emplace_back(),
        AsMember(absl::StripSuffix(name, ".npy"), ReadMember(archive.get(), i, shard, name)));
  }
  return tensors;
}

absl::StatusOr<std::string> SerializeNpz(absl::Span<const Literal> arrays, Names names) {
  // libzip writes nothing for an archive without members; this is the record that ends one.
  if (arrays.empty()) return std::string("PK\x05\x06").append(18, '\0');
  const Source output = SourceOf("");
  HLOJIT_ASSIGN_OR_RETURN(Archive archive, Open(output, ZIP_TRUNCATE));
  std::vector<std::string> members(arrays.size());  // libzip reads them on closing.
  for (size_t i = 0; i < arrays.size(); ++i) {
    members[i] = SerializeNpy(arrays[i]);
    const Source member = SourceOf(members[i]);
    if (zip_file_add(archive.get(), (KeyOf(i, names) + ".npy").c_str(), member.get(), 0) < 0) {
      return ZipError(zip_get_error(archive.get()));
    }
    zip_source_keep(member.get());
    zip_set_file_compression(archive.get(), i, ZIP_CM_STORE, 0);
    // Equal results make equal files. In MS-DOS's encoding, the first day of 1980.
    constexpr zip_uint16_t kDate = 1 << 5 | 1;
    zip_file_set_dostime(archive.get(), i, 0, kDate, 0);
  }
  if (zip_close(archive.get()) != 0) return ZipError(zip_get_error(archive.get()));
  std::ignore = archive.release();  // Closing has freed it.
  std::string bytes;
  if (zip_source_open(output.get()) != 0 || !ReadAll(zip_source_read, output.get(), bytes)) {
    return ZipError(zip_source_error(output.get()));
  }
  return bytes;
}

}  // namespace hlojit
