// Devices as threads of one process, which copy straight from each other's buffers.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/devices/collective_handshake.h"

namespace hlojit {
namespace {

class alignas(64) Mailbox {
 public:
  void Put(int sender, const std::string& note) {
    {
      const std::scoped_lock lock(mutex_);
      notes_.emplace_back(sender, note);
    }
    ++arrivals_;
    arrivals_.notify_one();
  }

  std::string Take(int sender) {
    for (uint32_t seen = arrivals_;; seen = arrivals_) {
      if (std::optional<std::string> note = TryTake(sender)) return *std::move(note);
      // Waking from sleep takes far longer than a small exchange does.
      for (int i = 0; i < kYieldsBeforeSleep && arrivals_ == seen; ++i) std::this_thread::yield();
      arrivals_.wait(seen);
    }
  }

  const void* offer = nullptr;  // What the owner sends in the exchange that it is in.

 private:
  static constexpr int kYieldsBeforeSleep = 200;
  using Letter = std::pair<int, std::string>;

  std::optional<std::string> TryTake(int sender) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(notes_, sender, &Letter::first);
    if (found == notes_.end()) return std::nullopt;
    std::string note = std::move(found->second);
    notes_.erase(found);
    return note;
  }

  std::mutex mutex_;
  std::vector<Letter> notes_;
  std::atomic<uint32_t> arrivals_ = 0;
};

class ThreadCommunicator final : public CollectiveHandshake {
 public:
  ThreadCommunicator(int device, std::vector<Mailbox>& mailboxes)
      : CollectiveHandshake(device, static_cast<int>(mailboxes.size())), mailboxes_(mailboxes) {}

 private:
  absl::Status Post(int peer, const std::string& note) override {
    mailboxes_[peer].Put(device(), note);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Await(int peer) override { return mailboxes_[device()].Take(peer); }

  absl::Status Transfer(const Exchange& exchange, int member) override {
    mailboxes_[device()].offer = exchange.send;
    HLOJIT_RETURN_IF_ERROR(AgreeOnExchange(exchange));
    Pull(exchange, member);
    return AgreeOnExchange(exchange);  // Until then, the others may still be reading the offer.
  }

  void Pull(const Exchange& exchange, int member) const {
    const int size = static_cast<int>(exchange.group.size());
    const int64_t bytes = exchange.block_bytes;
    const auto copy = [&](int from_member, int from_block, int to_block) {
      const void* offer = mailboxes_[exchange.group[from_member]].offer;
      std::copy_n(static_cast<const std::byte*>(offer) + from_block * bytes, bytes,
                  static_cast<std::byte*>(exchange.receive) + to_block * bytes);
    };
    switch (exchange.pattern) {
      using enum Exchange::Pattern;
      case kGather:
        if (member != 0) return;
        [[fallthrough]];
      case kAllGather:
      case kAllToAll:
        for (int m = 0; m < size; ++m) copy(m, exchange.pattern == kAllToAll ? member : 0, m);
        return;
      case kBroadcast:
        return copy(0, 0, 0);
      case kRotate:
        return copy((member + size - 1) % size, 0, 0);
    }
  }

  std::vector<Mailbox>& mailboxes_;
};

}  // namespace

absl::Status RunOnThreads(int device_count, absl::FunctionRef<absl::Status(Communicator&)> work) {
  if (device_count < 1) return InvalidArgument("cannot run on ", device_count, " devices");
  std::vector<Mailbox> mailboxes(device_count);
  const auto run = [&](int device) {
    ThreadCommunicator communicator(device, mailboxes);
    return RunAsDevice(communicator, work);
  };
  // No device begins until all exist, since it would wait for a missing one forever.
  std::promise<bool> all_exist;
  const std::shared_future<bool> may_begin = all_exist.get_future();
  std::vector<std::jthread> threads;
  try {
    for (int device = 1; device < device_count; ++device) {
      threads.emplace_back([run, may_begin, device] {
        if (may_begin.get()) run(device).IgnoreError();
      });
    }
  } catch (const std::exception& error) {
    all_exist.set_value(false);
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start threads for ", device_count, " devices: ", error.what()));
  }
  all_exist.set_value(true);
  return run(0);
}

}  // namespace hlojit
