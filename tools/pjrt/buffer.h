#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/status/statusor.h"
#include "hlojit/hlo/shape.h"
#include "hlojit/pjrt/abi.h"
#include "hlojit/tools/engine/blocks.h"

namespace hlojit::pjrt {

BufferType ToBufferType(ElementType type);
absl::StatusOr<ElementType> ToElementType(BufferType type);

// An array's elements, dense and row-major. Whoever reads them holds a reference meanwhile, so
// deleting a buffer never frees memory that is in use. Only a sole holder may write.
class Storage {
 public:
  static absl::StatusOr<std::shared_ptr<Storage>> Allocate(const Shape& shape);

  explicit Storage(engine::Block block) : data_(block.data()), block_(std::move(block)) {}
  // The host's memory, which is never written to.
  Storage(void* data, std::function<void()> give_back)
      : data_(data), give_back_(std::move(give_back)) {}
  ~Storage() {
    if (give_back_) give_back_();
  }

  std::byte* data() const { return static_cast<std::byte*>(data_); }
  bool is_borrowed() const { return block_.data() == nullptr; }

 private:
  void* data_;
  engine::Block block_;
  std::function<void()> give_back_;
};
using SharedStorage = std::shared_ptr<Storage>;

// Threads may use one at the same time.
struct Buffer {
 public:
  // An error in the place of the contents is that of a run which did not finish.
  Buffer(Shape shape, Memory* memory, absl::StatusOr<SharedStorage> contents)
      : shape(std::move(shape)), memory(memory), contents_(std::move(contents)) {}

  absl::StatusOr<SharedStorage> Contents();
  bool is_deleted();
  void Delete();
  // Deletes it, unless it is lent.
  void Donate();

  // The host may hold the address of the elements, as NumPy and DLPack do. Then both they and this
  // object last until it gives that back, even if it deletes and destroys the buffer first.
  absl::Status Lend();
  absl::StatusOr<void*> Address();
  absl::Status TakeBack();
  void Destroy();

  const Shape shape;
  Memory* const memory;

 private:
  std::mutex mutex_;
  absl::StatusOr<SharedStorage> contents_;  // Null once it is deleted.
  SharedStorage lent_;
  int loans_ = 0;
  bool is_destroyed_ = false;
};

}  // namespace hlojit::pjrt
