#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

namespace hlojit {

// A cryptographic hash of a sequence of strings.
class Digest {
 public:
  static constexpr size_t kLength = 32;

  Digest& Add(absl::string_view bytes) {
    const uint64_t size = bytes.size();
    hash_.update(llvm::StringRef(reinterpret_cast<const char*>(&size), sizeof size));
    hash_.update(llvm::StringRef(bytes.data(), size));
    return *this;
  }

  // kLength hexadecimal digits.
  std::string Finish() { return llvm::toHex(hash_.final<kLength / 2>(), /*LowerCase=*/true); }

 private:
  llvm::BLAKE3 hash_;
};

}  // namespace hlojit
