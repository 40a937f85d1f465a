#include <algorithm>
#include <array>
#include <climits>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/devices/collective_handshake.h"
#include "hlojit/runtime/mpi/communicator.h"

namespace hlojit {
namespace {

enum Tag : uint8_t { kNoteTag, kGroupTag, kDataTag };

absl::Status Check(int code) {
  if (code == MPI_SUCCESS) return absl::OkStatus();
  std::array<char, MPI_MAX_ERROR_STRING> text = {};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return absl::UnavailableError(absl::StrCat("MPI: ", text.data()));
}

// MPI counts in ints, so a long block travels as one element of a type of its own.
absl::StatusOr<MPI_Datatype> NewBlockType(int64_t bytes) {
  constexpr int kPageBytes = 1 << 20;
  MPI_Datatype page = MPI_DATATYPE_NULL;
  HLOJIT_RETURN_IF_ERROR(Check(MPI_Type_contiguous(kPageBytes, MPI_BYTE, &page)));
  const std::array counts = {static_cast<int>(bytes / kPageBytes),
                             static_cast<int>(bytes % kPageBytes)};
  const std::array<MPI_Aint, 2> offsets = {0, bytes - counts[1]};
  const std::array<MPI_Datatype, 2> types = {page, MPI_BYTE};
  MPI_Datatype block = MPI_DATATYPE_NULL;
  const int code = MPI_Type_create_struct(2, counts.data(), offsets.data(), types.data(), &block);
  MPI_Type_free(&page);
  HLOJIT_RETURN_IF_ERROR(Check(code));
  HLOJIT_RETURN_IF_ERROR(Check(MPI_Type_commit(&block)));
  return block;
}

// A block is `count` elements of `type`.
int Move(const Exchange& exchange, int member, MPI_Comm group, int count, MPI_Datatype type) {
  const void* send = exchange.send;
  void* receive = exchange.receive;
  const int size = static_cast<int>(exchange.group.size());
  switch (exchange.pattern) {
    using enum Exchange::Pattern;
    case kAllGather:
      return MPI_Allgather(send, count, type, receive, count, type, group);
    case kAllToAll:
      return MPI_Alltoall(send, count, type, receive, count, type, group);
    case kBroadcast:
      if (member == 0) {
        std::copy_n(static_cast<const char*>(send), exchange.block_bytes,
                    static_cast<char*>(receive));
      }
      return MPI_Bcast(receive, count, type, 0, group);
    case kGather:
      return MPI_Gather(send, count, type, receive, count, type, 0, group);
    case kRotate:
      return MPI_Sendrecv(send, count, type, (member + 1) % size, kDataTag, receive, count, type,
                          (member + size - 1) % size, kDataTag, group, MPI_STATUS_IGNORE);
  }
  HLOJIT_UNREACHABLE();
}

class MpiCommunicator final : public CollectiveHandshake {
 public:
  // Owns `all`.
  MpiCommunicator(MPI_Comm all, int rank, int size) : CollectiveHandshake(rank, size), all_(all) {}
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  ~MpiCommunicator() override {
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): Post began these.
    for (Posted& posted : posted_) MPI_Wait(&posted.request, MPI_STATUS_IGNORE);
    for (auto& [members, group] : groups_) MPI_Comm_free(&group);
    MPI_Comm_free(&all_);
  }

 private:
  struct Posted {
    std::string note;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  absl::Status Post(int peer, const std::string& note) override {
    for (int is_sent = 0; !posted_.empty(); posted_.pop_front()) {
      HLOJIT_RETURN_IF_ERROR(Check(MPI_Test(&posted_[0].request, &is_sent, MPI_STATUS_IGNORE)));
      if (is_sent == 0) break;
    }
    Posted& posted = posted_.emplace_back(Posted{note});
    return Check(MPI_Isend(posted.note.data(), static_cast<int>(note.size()), MPI_CHAR, peer,
                           kNoteTag, all_, &posted.request));
  }

  absl::StatusOr<std::string> Await(int peer) override {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    HLOJIT_RETURN_IF_ERROR(Check(MPI_Mprobe(peer, kNoteTag, all_, &message, &status)));
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string note(length, '\0');
    HLOJIT_RETURN_IF_ERROR(Check(MPI_Mrecv(note.data(), length, MPI_CHAR, &message, &status)));
    return note;
  }

  absl::Status Transfer(const Exchange& exchange, int member) override {
    HLOJIT_RETURN_IF_ERROR(AgreeOnExchange(exchange));
    HLOJIT_ASSIGN_OR_RETURN(MPI_Comm group, GroupOf(exchange.group));
    // Some of MPI's algorithms count all the members' blocks together.
    if (exchange.block_bytes <= INT_MAX / std::ssize(exchange.group)) {
      return Check(Move(exchange, member, group, static_cast<int>(exchange.block_bytes), MPI_BYTE));
    }
    HLOJIT_ASSIGN_OR_RETURN(MPI_Datatype block, NewBlockType(exchange.block_bytes));
    const int code = Move(exchange, member, group, 1, block);
    MPI_Type_free(&block);
    return Check(code);
  }

  // Made on first use, by the members alone.
  absl::StatusOr<MPI_Comm> GroupOf(absl::Span<const int> devices) {
    const std::vector<int> members(devices.begin(), devices.end());
    if (const auto found = groups_.find(members); found != groups_.end()) return found->second;
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Group chosen = MPI_GROUP_NULL;
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm_group(all_, &everyone);
    MPI_Group_incl(everyone, static_cast<int>(members.size()), members.data(), &chosen);
    const int code = MPI_Comm_create_group(all_, chosen, kGroupTag, &group);
    MPI_Group_free(&chosen);
    MPI_Group_free(&everyone);
    HLOJIT_RETURN_IF_ERROR(Check(code));
    MPI_Comm_set_errhandler(group, MPI_ERRORS_RETURN);
    return groups_[members] = group;
  }

  MPI_Comm all_;
  std::map<std::vector<int>, MPI_Comm> groups_;  // Ordered, so that all ranks free them alike.
  std::deque<Posted> posted_;                    // Notes that MPI may still be reading.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Communicator>> MakeMpiCommunicator(MPI_Comm ranks) {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  if (is_initialized == 0) return absl::FailedPreconditionError("MPI_Init has not been called");
  if (ranks == MPI_COMM_NULL) return InvalidArgument("the communicator is MPI_COMM_NULL");
  MPI_Comm all = MPI_COMM_NULL;
  HLOJIT_RETURN_IF_ERROR(Check(MPI_Comm_dup(ranks, &all)));
  MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &size);
  return std::make_unique<MpiCommunicator>(all, rank, size);
}

}  // namespace hlojit
