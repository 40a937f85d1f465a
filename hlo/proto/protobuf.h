// The little that C++ needs in order to use protobuf's messages.
//
// They are protobuf-c's plain structs. We use that runtime because it can be linked into a shared
// library and hidden there. The C++ one cannot, as Debian and conda-forge build it, and two
// releases of it crash when they meet in one process.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>

#include "absl/strings/string_view.h"

namespace hlojit::proto {

// Each list of messages specializes it.
template <typename Message>
extern const ProtobufCMessageDescriptor* const kDescriptor;

// A repeated field, which in C is the pair `n_NAME` and `NAME`.
template <typename Count, typename Pointer>
struct Repeated {
  Count& count;
  Pointer& items;

  auto* begin() const { return items; }
  auto* end() const { return items + count; }
};
template <typename Count, typename Pointer>
Repeated(Count&, Pointer&) -> Repeated<Count, Pointer>;
#define HLOJIT_REPEATED(message, name) \
  ::hlojit::proto::Repeated { (message).n_##name, (message).name }

inline absl::string_view View(const ProtobufCBinaryData& bytes) {
  return {reinterpret_cast<const char*>(bytes.data), bytes.len};
}

// A field that is absent reads as a message of defaults, which are all zero.
template <typename Message>
const Message& OrEmpty(const Message* field) {
  static constexpr Message kEmpty{};
  return field != nullptr ? *field : kEmpty;
}

struct FreeUnpacked {
  void operator()(auto* message) const {
    protobuf_c_message_free_unpacked(&message->base, nullptr);
  }
};
template <typename Message>
using Unpacked = std::unique_ptr<Message, FreeUnpacked>;

// Null if the bytes are no such message.
template <typename Message>
Unpacked<Message> Unpack(absl::string_view bytes) {
  return Unpacked<Message>(reinterpret_cast<Message*>(
      protobuf_c_message_unpack(kDescriptor<Message>, nullptr, bytes.size(),
                                reinterpret_cast<const uint8_t*>(bytes.data()))));
}

// Owns a message that is being written, with all that its fields point to.
class Arena {
 public:
  template <typename Message>
  Message& New(Message*& field) {
    field = Allocate<Message>(1);
    protobuf_c_message_init(kDescriptor<Message>, field);
    return *field;
  }

  // The items are zero, or new messages.
  template <typename T>
  void Resize(Repeated<size_t, T*> field, size_t count) {
    field.count = count;
    field.items = Allocate<T>(count);
    if constexpr (std::is_pointer_v<T>) std::ranges::for_each(field, [&](T& item) { New(item); });
  }

  template <typename T>
  void Assign(Repeated<size_t, T*> field, const auto& values) {
    Resize(field, std::size(values));
    std::ranges::copy(values, field.items);
  }

  ProtobufCBinaryData Bytes(size_t size) { return {size, Allocate<uint8_t>(size)}; }

  ProtobufCBinaryData Copy(absl::string_view text) {
    const ProtobufCBinaryData bytes = Bytes(text.size());
    std::ranges::copy(text, bytes.data);
    return bytes;
  }

  ProtobufCBinaryData Pack(const auto& message) {
    const ProtobufCBinaryData bytes = Bytes(protobuf_c_message_get_packed_size(&message.base));
    protobuf_c_message_pack(&message.base, bytes.data);
    return bytes;
  }

 private:
  template <typename T>
  T* Allocate(size_t count) {
    T* items = std::pmr::polymorphic_allocator<T>(&memory_).allocate(count);
    std::uninitialized_value_construct_n(items, count);
    return items;
  }

  std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace hlojit::proto
