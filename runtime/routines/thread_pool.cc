#include "hlojit/runtime/routines/thread_pool.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <new>
#include <thread>

#include "hlojit/runtime/routines/cpu_limits.h"
#include "hlojit/runtime/routines/float_mode.h"

namespace hlojit {
namespace {

// Waking a sleeper takes tens of microseconds, so a thread stays awake across the serial parts of
// a program. For most of that time an idle worker offers its core to any thread that has work. The
// caller does not: on a busy machine, it would lose a whole time slice.
constexpr std::chrono::microseconds kWaitBeforeYield{30};
constexpr std::chrono::microseconds kWaitBeforeSleep{500};
constexpr int kPollsPerClockReading = 32;

// Processors fetch cache lines in pairs.
constexpr int kFalseSharingBytes = 128;

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

// Returns false if it is time to sleep instead.
bool SpinUntil(auto is_ready, bool may_yield) {
  if (is_ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int i = 0; i < kPollsPerClockReading; ++i) {
      if (is_ready()) return true;
      Pause();
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kWaitBeforeSleep) return false;
    if (may_yield && waited > kWaitBeforeYield) sched_yield();
  }
}

// Not std::atomic::wait, which spins by its own rules and counts waiters in a process-wide table.
void SleepWhile(std::atomic<uint32_t>& word, uint32_t value) {
  while (word == value) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}
void Wake(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

// If this code is in a shared library, `dlclose` must not unmap it from under the workers.
void StayLoaded() {
  Dl_info library = {};
  if (dladdr(reinterpret_cast<void*>(&StayLoaded), &library) == 0) return;
  if (dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

}  // namespace

struct ForkJoinPool::Job {
  void (*task)(void* state, int i);
  void* state;
  int count;
  std::atomic<int>* next;  // The first of the tasks beyond one for each thread; null if none.
  FloatMode float_mode;

  void RunShare(int thread) const noexcept {
    task(state, thread);
    if (next == nullptr) return;
    for (int i = (*next)++; i < count; i = (*next)++) task(state, i);
  }
};

// A thread and its mailbox. All that a hand-over touches lies in one cache line.
class alignas(kFalseSharingBytes) ForkJoinPool::Worker {
 public:
  explicit Worker(int number) : thread_([this, number] { Serve(number); }) {}
  ~Worker() {
    Signal(kRetired);
    thread_.join();
  }

  void Post(const Job& job) {
    job_ = job;
    Signal(kPosted);
  }

  // Takes the job back, unless the worker has begun it.
  bool Retract() { return state_ == kPosted && Change(kPosted, kIdle); }

  void Await() {
    if (SpinUntil([this] { return state_ == kIdle; }, /*may_yield=*/false)) return;
    if (Change(kRunning, kAwaited)) SleepWhile(state_, kAwaited);
  }

 private:
  enum State : uint32_t {
    kIdle,
    kPosted,
    kRunning,
    kAwaited,  // Running, and the caller is asleep.
    kRetired,
  };

  bool Change(uint32_t from, State to) { return state_.compare_exchange_strong(from, to); }

  // The caller stores state_ and then loads asleep_, and the worker does the reverse, so at least
  // one of them sees the other's store.
  void Signal(State state) {
    state_ = state;
    if (asleep_ != 0 && asleep_.exchange(0) != 0) Wake(asleep_);
  }
  void SleepUntilSignalled() {
    asleep_ = 1;
    if (state_ == kIdle) SleepWhile(asleep_, 1);
    asleep_ = 0;
  }

  void Serve(int number) {
    pthread_setname_np(pthread_self(), "hlojit-worker");
    while (true) {
      if (!SpinUntil([this] { return state_ != kIdle; }, /*may_yield=*/true)) SleepUntilSignalled();
      if (state_ == kRetired) return;
      if (!Change(kPosted, kRunning)) continue;
      if (GetFloatMode() != job_.float_mode) SetFloatMode(job_.float_mode);
      job_.RunShare(number);
      if (state_.exchange(kIdle) == kAwaited) Wake(state_);
    }
  }

  std::atomic<uint32_t> state_ = kIdle;
  std::atomic<uint32_t> asleep_ = 0;
  Job job_ = {};
  std::thread thread_;  // Last, since it runs as soon as it is constructed.
};

ForkJoinPool::ForkJoinPool(int thread_count) : thread_count_(std::max(thread_count, 1)) {}

ForkJoinPool::~ForkJoinPool() = default;

int ForkJoinPool::StartWorkers(int wanted) {
  try {
    workers_.reserve(wanted);
    while (workers_.size() < wanted) {
      workers_.push_back(std::make_unique<Worker>(workers_.size() + 1));
    }
    return wanted;
  } catch (const std::exception&) {
    thread_count_ = static_cast<int>(workers_.size()) + 1;
    return static_cast<int>(workers_.size());
  }
}

void ForkJoinPool::Run(int count, void (*task)(void* state, int i), void* state) {
  const int wanted = std::min(count, thread_count()) - 1;
  if (wanted <= 0 || in_use_.exchange(true, std::memory_order_acquire)) {
    for (int i = 0; i < count; ++i) task(state, i);
    return;
  }
  const int helpers = StartWorkers(wanted);
  std::atomic<int> next = helpers + 1;
  const Job job = {task, state, count, count > helpers + 1 ? &next : nullptr, GetFloatMode()};
  for (int w = 0; w < helpers; ++w) workers_[w]->Post(job);
  job.RunShare(0);
  // A worker that is still waking, or has lost its core, must not hold up the call. The last ones
  // were woken last.
  for (int w = helpers - 1; w >= 0; --w) {
    if (workers_[w]->Retract()) job.RunShare(w + 1);
  }
  for (int w = 0; w < helpers; ++w) workers_[w]->Await();
  in_use_.store(false, std::memory_order_release);
}

void ForkJoinPool::Reserve(int count) {
  int current = thread_count();
  while (current < count && !thread_count_.compare_exchange_weak(current, count)) {
  }
  if (in_use_.exchange(true, std::memory_order_acquire)) return;
  StartWorkers(std::max(count, 1) - 1);
  in_use_.store(false, std::memory_order_release);
}

ForkJoinPool& DefaultThreadPool() {
  // Never destroyed, since other threads may still be using it at exit.
  static ForkJoinPool* const pool = [] {
    StayLoaded();
    // A child has none of the threads, and may have caught the pool in use: it begins anew.
    pthread_atfork(nullptr, nullptr, [] {
      ForkJoinPool& inherited = DefaultThreadPool();
      new (&inherited) ForkJoinPool(inherited.thread_count());
    });
    return new ForkJoinPool(DefaultThreadCount());
  }();
  return *pool;
}

int DefaultThreadCount() {
  static const int count =
      std::min(AffinityCpuCount(), CgroupCpuLimit("/proc/self/cgroup", "/sys/fs/cgroup"));
  return count;
}

}  // namespace hlojit
