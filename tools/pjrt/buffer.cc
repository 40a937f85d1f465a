#include "hlojit/tools/pjrt/buffer.h"

#include <algorithm>

#include "hlojit/tools/pjrt/client.h"
#include "hlojit/tools/pjrt/functions.h"

namespace hlojit::pjrt {
namespace {

using enum ElementType;

// By BufferType, from 1.
constexpr ElementType kElementTypes[] = {
    kPred, kS8,  kS16,   kS32, kS64,  kU8,     kU16,      kU32,           kU64,        kF16,
    kF32,  kF64, kBF16,  kC64, kC128, kF8E5M2, kF8E4M3FN, kF8E4M3B11FNUZ, kF8E5M2FNUZ, kF8E4M3FNUZ,
    kS4,   kU4,  kToken, kS2,  kU2,   kF8E4M3, kF8E3M4,   kF8E8M0FNU,     kF4E2M1FN};

absl::Status Deleted() { return InvalidArgument("Buffer has been deleted or donated."); }

}  // namespace

BufferType ToBufferType(ElementType type) {
  return static_cast<BufferType>(std::ranges::find(kElementTypes, type) - kElementTypes + 1);
}

absl::StatusOr<ElementType> ToElementType(BufferType type) {
  const auto number = static_cast<int32_t>(type);
  if (number >= 1 && number <= std::ssize(kElementTypes)) return kElementTypes[number - 1];
  return Unimplemented("hlojit lacks the element type with PJRT's number ", number,
                       "\nnote: it has no 1-bit integers and no 6-bit floats");
}

absl::StatusOr<SharedStorage> Storage::Allocate(const Shape& shape) {
  HLOJIT_ASSIGN_OR_RETURN(engine::Block block, engine::Block::Allocate(shape.byte_size()));
  return std::make_shared<Storage>(std::move(block));
}

absl::StatusOr<SharedStorage> Buffer::Contents() {
  const std::scoped_lock lock(mutex_);
  if (contents_.ok() && *contents_ == nullptr) return Deleted();
  return contents_;
}

bool Buffer::is_deleted() {
  const std::scoped_lock lock(mutex_);
  return contents_.ok() && *contents_ == nullptr;
}

// Here and below, storage is let go of outside the lock: giving it back may wait for Python's GIL.
void Buffer::Delete() {
  absl::StatusOr<SharedStorage> dropped = SharedStorage();
  const std::scoped_lock lock(mutex_);
  std::swap(dropped, contents_);
}

void Buffer::Donate() {
  absl::StatusOr<SharedStorage> dropped = SharedStorage();
  const std::scoped_lock lock(mutex_);
  if (loans_ == 0) std::swap(dropped, contents_);
}

absl::Status Buffer::Lend() {
  HLOJIT_ASSIGN_OR_RETURN(const SharedStorage storage, Contents());
  const std::scoped_lock lock(mutex_);
  lent_ = storage;
  ++loans_;
  return absl::OkStatus();
}

absl::StatusOr<void*> Buffer::Address() {
  if (const std::scoped_lock lock(mutex_); loans_ > 0) return lent_->data();
  HLOJIT_ASSIGN_OR_RETURN(const SharedStorage storage, Contents());
  return storage->data();
}

absl::Status Buffer::TakeBack() {
  std::unique_ptr<Buffer> self;
  SharedStorage dropped;
  const std::scoped_lock lock(mutex_);
  if (loans_ == 0) return InvalidArgument("the buffer has no external reference");
  if (--loans_ > 0) return absl::OkStatus();
  dropped = std::move(lent_);
  if (is_destroyed_) self.reset(this);
  return absl::OkStatus();
}

void Buffer::Destroy() {
  std::unique_ptr<Buffer> self;
  const std::scoped_lock lock(mutex_);
  is_destroyed_ = true;
  if (loans_ == 0) self.reset(this);
}

absl::Status BufferDestroy(call::BufferDestroy& a) {
  if (a.object != nullptr) a.object->Destroy();
  return absl::OkStatus();
}

absl::Status BufferDelete(call::BufferDelete& a) {
  a.object->Delete();
  return absl::OkStatus();
}

absl::Status BufferUnsafePointer(call::BufferUnsafePointer& a) {
  HLOJIT_ASSIGN_OR_RETURN(a.result, a.object->Address());
  return absl::OkStatus();
}

absl::Status BufferOpaqueDeviceMemoryDataPointer(call::BufferOpaqueDeviceMemoryDataPointer& a) {
  HLOJIT_ASSIGN_OR_RETURN(a.result, a.object->Address());
  return absl::OkStatus();
}

// clang-format off
absl::Status BufferElementType(call::BufferElementType& a) { return Answer(a, ToBufferType(a.object->shape.type())); }
absl::Status BufferDimensions(call::BufferDimensions& a) { return Answer(a, ListOf(a.object->shape.dims())); }
absl::Status BufferUnpaddedDimensions(call::BufferUnpaddedDimensions& a) { return Answer(a, ListOf(a.object->shape.dims())); }
absl::Status BufferDynamicDimensionIndices(call::BufferDynamicDimensionIndices& a) { return Answer(a, List<size_t>()); }
absl::Status BufferOnDeviceSizeInBytes(call::BufferOnDeviceSizeInBytes& a) { return Answer(a, a.object->shape.byte_size()); }
absl::Status BufferDevice(call::BufferDevice& a) { return Answer(a, a.object->memory->device); }
absl::Status BufferMemory(call::BufferMemory& a) { return Answer(a, a.object->memory); }
absl::Status BufferIsDeleted(call::BufferIsDeleted& a) { return Answer(a, a.object->is_deleted()); }
absl::Status BufferIsOnCpu(call::BufferIsOnCpu& a) { return Answer(a, true); }
absl::Status BufferReadyEvent(call::BufferReadyEvent& a) { return Answer(a, FinishedEvent(a.object->Contents().status())); }
absl::Status BufferIncreaseExternalReferenceCount(call::BufferIncreaseExternalReferenceCount& a) { return a.object->Lend(); }
absl::Status BufferDecreaseExternalReferenceCount(call::BufferDecreaseExternalReferenceCount& a) { return a.object->TakeBack(); }
// clang-format on

}  // namespace hlojit::pjrt
