#include "hlojit/runtime/devices/collective_handshake.h"

#include <algorithm>
#include <utility>

#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

// A note's first byte.
constexpr char kExchangeNote = 'x';
constexpr char kOutcomeNote = 'o';

std::string NoteOf(const Exchange& exchange) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  // Not absl::Hash, which differs between processes.
  uint64_t digest = exchange.block_bytes;
  digest = digest * kOddMultiplier + static_cast<int>(exchange.pattern);
  for (const int member : exchange.group) digest = digest * kOddMultiplier + member;
  return std::string{kExchangeNote}.append(reinterpret_cast<const char*>(&digest), sizeof digest);
}

std::string NoteOf(const absl::Status& outcome) {
  return absl::StrCat(std::string{kOutcomeNote, static_cast<char>(outcome.code())},
                      outcome.message());
}

absl::Status OnDevice(int device, const absl::Status& status) {
  return {status.code(), absl::StrCat("device ", device, " failed: ", status.message())};
}

}  // namespace

absl::Status CollectiveHandshake::Run(const Exchange& exchange) {
  HLOJIT_RETURN_IF_ERROR(failure_);
  const absl::Span<const int> group = exchange.group;
  const auto is_device = [&](int number) { return number >= 0 && number < device_count(); };
  if (std::ranges::count(group, device_) != 1 || !std::ranges::all_of(group, is_device)) {
    return failure_ = InvalidArgument(
               "a group has to list this device once, and only devices below ", device_count());
  }
  const auto member = std::ranges::find(group, device_) - group.begin();
  return failure_ = Transfer(exchange, static_cast<int>(member));
}

absl::Status CollectiveHandshake::AgreeOnExchange(const Exchange& exchange) {
  const std::string note = NoteOf(exchange);
  for (const int peer : exchange.group) {
    if (peer != device_) HLOJIT_RETURN_IF_ERROR(Post(peer, note));
  }
  for (const int peer : exchange.group) {
    if (peer == device_ || Read(peer) == note) continue;
    const std::optional<absl::Status>& outcome = outcomes_[peer];
    failure_is_from_peer_ = outcome && !outcome->ok();
    if (failure_is_from_peer_) return *outcome;
    return absl::FailedPreconditionError(absl::StrCat(
        "device ", device_, " waits in a collective for device ", peer, ", which ",
        outcome ? "has finished" : "is in another one",
        "\nnote: the devices of a group have to take the same branches and trips around its "
        "collectives"));
  }
  return absl::OkStatus();
}

std::string CollectiveHandshake::Read(int peer) {
  const absl::StatusOr<std::string> note = Await(peer);
  if (!note.ok()) {
    outcomes_[peer] = OnDevice(peer, note.status());
    return "";
  }
  if (note->front() == kOutcomeNote) {
    outcomes_[peer] = absl::Status(static_cast<absl::StatusCode>((*note)[1]), note->substr(2));
  }
  return *note;
}

absl::Status CollectiveHandshake::Finish(absl::Status status) {
  if (all_know_failure_) return failure_;
  failure_.Update(std::move(status));
  const std::string note = NoteOf(failure_is_from_peer_ ? failure_ : OnDevice(device_, failure_));
  for (int peer = 0; peer < device_count(); ++peer) {
    if (peer != device_) failure_.Update(Post(peer, note));
  }
  for (int peer = 0; peer < device_count(); ++peer) {
    if (peer == device_) continue;
    std::optional<absl::Status>& outcome = outcomes_[peer];
    while (!outcome) Read(peer);  // Skips the exchanges that this device never reached.
    failure_.Update(*std::exchange(outcome, std::nullopt));
  }
  all_know_failure_ = !failure_.ok();
  return failure_;
}

absl::Status RunAsDevice(Communicator& communicator,
                         absl::FunctionRef<absl::Status(Communicator&)> work) {
  return communicator.Finish(ExceptionsToStatus([&] { return work(communicator); }));
}

}  // namespace hlojit
