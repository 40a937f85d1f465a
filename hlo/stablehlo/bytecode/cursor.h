#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "absl/strings/string_view.h"
#include "hlojit/hlo/status.h"

namespace hlojit::stablehlo {

// Reads the numbers of MLIR's bytecode from a part of a file. All cursors of one file share its
// first error, after which they give zeros.
class Cursor {
 public:
  Cursor(absl::string_view file, absl::Status& error)
      : file_(file.data()), rest_(file), error_(&error) {}

  bool ok() const { return error_->ok(); }
  bool AtEnd() const { return rest_.empty() || !ok(); }
  absl::string_view rest() const { return rest_; }
  uint64_t offset() const { return rest_.data() - file_; }

  void Check(const absl::Status& status) { error_->Update(status); }
  template <typename... Pieces>
  void Fail(const Pieces&... pieces) {
    if (ok()) {
      *error_ = InvalidArgument("the bytecode is damaged at byte ", offset(), ": ", pieces...);
    }
  }

  absl::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) Fail("its data ends ", count - rest_.size(), " bytes early");
    const absl::string_view taken = rest_.substr(0, ok() ? count : 0);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // A cursor for the next `count` bytes, which this one skips.
  Cursor Part(uint64_t count) {
    Cursor part = *this;
    part.rest_ = Bytes(count);
    return part;
  }

  uint8_t Byte() { return Fixed(1); }

  // The first byte's trailing zeros count the bytes that follow.
  uint64_t Unsigned() {
    const uint8_t first = Byte();
    if (first == 0) return Fixed(8);
    const int more = std::countr_zero(first);
    return (more == 0 ? first : Fixed(more) << 8 | first) >> (more + 1);
  }

  int64_t Signed() {
    const uint64_t zigzag = Unsigned();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  struct Flagged {
    uint64_t value;
    bool flag;
  };
  Flagged UnsignedWithFlag() {
    const uint64_t both = Unsigned();
    return {both >> 1, (both & 1) != 0};
  }

  // Calls `item` that many times. Each has to take a byte at least, so the work is bounded.
  template <typename F>
  void Repeat(uint64_t count, const F& item) {
    for (uint64_t i = 0; i < count && ok(); ++i) item();
  }
  template <typename F>
  void List(const F& item) {
    Repeat(Unsigned(), item);
  }

  // Whether `index` is one of `count`; it is an error if not.
  bool InRange(uint64_t index, size_t count, absl::string_view what) {
    if (index >= count) Fail("there is no ", what, " ", index);
    return ok();
  }

 private:
  uint64_t Fixed(int size) {
    uint64_t value = 0;
    const absl::string_view bytes = Bytes(size);
    std::ranges::copy(bytes, reinterpret_cast<char*>(&value));
    return value;
  }

  const char* file_;
  absl::string_view rest_;
  absl::Status* error_;
};

}  // namespace hlojit::stablehlo
