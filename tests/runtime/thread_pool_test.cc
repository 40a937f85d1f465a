#include "hlojit/runtime/routines/thread_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <climits>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "hlojit/runtime/routines/cpu_limits.h"

namespace hlojit {
namespace {

using ::testing::Each;

template <typename Task>
void ForEach(ThreadPool& pool, int count, Task task) {
  pool.Run(count, [](void* state, int i) { (*static_cast<Task*>(state))(i); }, &task);
}

// Each task waits for all to begin, which puts each on a thread of its own.
template <typename Task>
void OnEachThread(ThreadPool& pool, Task task) {
  std::atomic<int> absent = pool.thread_count();
  ForEach(pool, pool.thread_count(), [&](int i) {
    --absent;
    while (absent > 0) std::this_thread::yield();
    task(i);
  });
}

std::vector<std::thread::id> ThreadOfEachTask(ThreadPool& pool) {
  std::vector<std::thread::id> ids(pool.thread_count());
  OnEachThread(pool, [&](int i) { ids[i] = std::this_thread::get_id(); });
  return ids;
}

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  constexpr int kRounds = 300;
  for (const int threads : {1, 2, 7}) {
    ForkJoinPool pool(threads);
    for (const int count : {0, 1, 2, 3, 7, 8, 100}) {
      std::vector<int> runs(count);
      for (int round = 0; round < kRounds; ++round) ForEach(pool, count, [&](int i) { ++runs[i]; });
      EXPECT_THAT(runs, Each(kRounds)) << count << " tasks on " << threads << " threads";
    }
  }
}

TEST(ThreadPoolTest, GrowsAndKeepsEachTaskOnItsThreadAcrossSleeps) {
  ForkJoinPool pool(2);
  pool.Reserve(7);
  pool.Reserve(3);
  const std::vector<std::thread::id> first = ThreadOfEachTask(pool);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 7);
  EXPECT_EQ(first[0], std::this_thread::get_id());
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(ThreadOfEachTask(pool), first);
}

TEST(ThreadPoolTest, WaitsForATaskThatOutlastsTheSpinning) {
  ForkJoinPool pool(3);
  std::vector<int> done(3);
  OnEachThread(pool, [&](int i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10 * i));
    done[i] = 1;
  });
  EXPECT_THAT(done, Each(1));
}

TEST(ThreadPoolTest, TakesNestedAndConcurrentCalls) {
  ForkJoinPool pool(3);
  std::atomic<int> runs = 0;
  const auto call = [&] {
    for (int round = 0; round < 200; ++round) {
      ForEach(pool, 3, [&](int) { ForEach(pool, 5, [&](int) { ++runs; }); });
    }
  };
  std::thread other(call);
  call();
  other.join();
  EXPECT_EQ(runs, 2 * 200 * 3 * 5);
}

TEST(ThreadPoolTest, WorkersFollowTheCallersRoundingMode) {
  ForkJoinPool pool(3);
  pool.Reserve(3);
  for (const int mode : {FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    std::vector<float> sums(3);
    const volatile float tiny = 0x1p-30f;
    OnEachThread(pool, [&](int i) { sums[i] = 1 + tiny; });
    EXPECT_THAT(sums, Each(mode == FE_UPWARD ? 0x1.000002p0f : 1));
  }
}

TEST(ThreadPoolTest, AForkedChildGetsWorkersOfItsOwn) {
  DefaultThreadPool().Reserve(3);
  const auto child = [] {
    alarm(60);  // Without workers, it would wait for ever.
    _exit(ThreadOfEachTask(DefaultThreadPool()).size() >= 3 ? 0 : 1);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

TEST(CpuLimitsTest, FindsTheTightestQuota) {
  const struct {
    std::map<std::string, std::string> files;
    int limit;
  } kCases[] = {
      {{}, INT_MAX},
      {{{"self", "0::/\n"}, {"cpu.max", "max 100000\n"}}, INT_MAX},
      {{{"self", "0::/\n"}, {"cpu.max", "150000 100000\n"}}, 2},
      {{{"self", "0::/a/b\n"}, {"a/cpu.max", "300 100\n"}, {"a/b/cpu.max", "800 100\n"}}, 3},
      {{{"self", "5:cpuset:/x\n4:cpu,cpuacct:/a\n"},
        {"cpu/cpu.cfs_quota_us", "-1\n"},
        {"cpu/cpu.cfs_period_us", "100\n"},
        {"cpu/x/cpu.cfs_quota_us", "100\n"},
        {"cpu/x/cpu.cfs_period_us", "100\n"},
        {"cpu/a/cpu.cfs_quota_us", "400\n"},
        {"cpu/a/cpu.cfs_period_us", "100\n"}},
       4},
  };
  const std::filesystem::path root = testing::TempDir() + "cgroup" + std::to_string(getpid());
  for (const auto& [files, limit] : kCases) {
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((root / name).parent_path());
      std::ofstream(root / name) << text;
    }
    EXPECT_EQ(CgroupCpuLimit(root / "self", root), limit) << testing::PrintToString(files);
    std::filesystem::remove_all(root);
  }
}

}  // namespace
}  // namespace hlojit
