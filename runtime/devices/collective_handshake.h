// What the communicators share: how devices learn that they may exchange, or that one has failed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/runtime/communicator.h"

namespace hlojit {

// Before data moves, each member of the group sends each other one a short note that names the
// exchange, and reads the next note from each. A device that finishes sends its outcome to all
// instead. So either every member enters the transfer or none does, and nobody waits for a device
// that will never come. Devices outside the group take no part.
class CollectiveHandshake : public Communicator {
 public:
  int device() const final { return device_; }
  int device_count() const final { return static_cast<int>(outcomes_.size()); }
  absl::Status Run(const Exchange& exchange) final;
  absl::Status Finish(absl::Status status) final;

 protected:
  CollectiveHandshake(int device, int device_count) : device_(device), outcomes_(device_count) {}

  // Returns once every member has called it with such an exchange.
  absl::Status AgreeOnExchange(const Exchange& exchange);

 private:
  // Notes from one device to another arrive in order. Posting does not wait for the reader.
  virtual absl::Status Post(int peer, const std::string& note) = 0;
  virtual absl::StatusOr<std::string> Await(int peer) = 0;

  // Calls AgreeOnExchange, and then moves the data. This device is the group's member number
  // `member`.
  virtual absl::Status Transfer(const Exchange& exchange, int member) = 0;

  // The next note, which is also kept in outcomes_ if it is the peer's last.
  std::string Read(int peer);

  int device_;
  std::vector<std::optional<absl::Status>> outcomes_;  // Of the devices that are in Finish.
  absl::Status failure_;
  bool failure_is_from_peer_ = false;
  bool all_know_failure_ = false;
};

// communicator.Finish(work(communicator)), with an exception as an error.
absl::Status RunAsDevice(Communicator& communicator,
                         absl::FunctionRef<absl::Status(Communicator&)> work);

}  // namespace hlojit
