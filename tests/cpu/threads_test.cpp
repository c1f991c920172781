#include <gtest/gtest.h>
#ifndef _WIN32
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include <lanesort/error.hpp>
#include <lanesort/sort.hpp>

#include "cpu/cpu.hpp"
#include "cpu/runtime/scratch.hpp"
#include "cpu/runtime/thread_pool.hpp"

namespace lanesort::cpu {
namespace {

bool each_task_runs_once(std::size_t tasks, int threads) {
  std::vector<std::atomic<int>> runs(tasks);
  std::vector<std::atomic<int>> busy(threads);
  parallel_for(tasks, threads, [&](std::size_t task, int worker) {
    runs[task] += ++busy.at(worker);
    --busy[worker];
  });
  return std::ranges::all_of(runs, [](const std::atomic<int>& count) { return count == 1; });
}

// Each of two tasks waits for the other, so a second thread must come.
bool a_second_thread_helps() {
  std::atomic<int> arrived = 0;
  std::atomic<int> met = 0;
  parallel_for(2, 2, [&](std::size_t /*task*/, int /*worker*/) {
    ++arrived;
    for (int i = 0; i < 20000 && arrived < 2; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    met += arrived == 2 ? 1 : 0;
  });
  return met == 2;
}

TEST(ThreadPool, ServesSeveralCallersAndNestedCalls) {
  std::atomic<int> right = 0;
  std::vector<std::thread> callers;
  for (int threads = 1; threads <= 4; ++threads) {
    callers.emplace_back([&right, threads] {
      parallel_for(50, 2,
                   [&](std::size_t task, int /*worker*/) { right += each_task_runs_once(task * 9, threads) ? 1 : 0; });
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(right, 200);
}

TEST(ThreadPool, PassesOnAnExceptionAndWorksAfterIt) {
  const auto fail = [](std::size_t task, int /*worker*/) {
    if (task % 7 == 6) throw std::range_error("task");
  };
  EXPECT_THROW(parallel_for(100, 4, fail), std::range_error);
  EXPECT_TRUE(a_second_thread_helps());
}

#ifndef _WIN32
// A child of `fork` reports through its exit status.
template <class Body>
bool holds_in_child(const Body& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(ThreadPool, WorksInAChildOfFork) {
  ASSERT_TRUE(a_second_thread_helps());
  EXPECT_TRUE(holds_in_child([] { return a_second_thread_helps() && each_task_runs_once(1000, 4); }));
}

TEST(ThreadPool, SortsInAChildOfFork) {
  const auto sorts = [] {
    std::vector<int> expected(1000000);
    std::iota(expected.begin(), expected.end(), 0);
    std::vector<int> keys(expected.rbegin(), expected.rend());
    lanesort::sort(keys, {.threads = 4});
    return keys == expected;
  };
  ASSERT_TRUE(sorts());
  EXPECT_TRUE(holds_in_child(sorts));
}

TEST(ThreadCount, ComesFromTheCallThenTheSetterThenTheVariable) {
  EXPECT_TRUE(holds_in_child([] {
    setenv("LANESORT_THREADS", "5", 1);
    const int from_variable = thread_count();
    set_threads(3);
    const bool overridden = thread_count() == 3 && thread_count(9) == 9;
    set_threads(0);
    return from_variable == 5 && overridden && thread_count() == 5;
  }));
  EXPECT_THROW(set_threads(-1), InvalidArgument);
}

TEST(ThreadCount, RefusesAVariableThatIsNoNumber) {
  EXPECT_TRUE(holds_in_child([] {
    setenv("LANESORT_THREADS", "2x", 1);
    try {
      return thread_count() < 0;
    } catch (const InvalidArgument& error) {
      return std::string_view(error.what()).starts_with("LANESORT_THREADS is \"2x\"");
    }
  }));
}
#endif

#ifdef __linux__
TEST(ThreadCount, FollowsTheAffinityMask) {
  EXPECT_TRUE(holds_in_child([] {
    unsetenv("LANESORT_THREADS");
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    return sched_setaffinity(0, sizeof(mask), &mask) == 0 && thread_count() == 1;
  }));
}
#endif

TEST(Scratch, IsReusedButNeverShared) {
  constexpr std::size_t size = std::size_t{3} << 20;
  const std::byte* const first = Scratch(size).data();
  const Scratch again(size);
  const Scratch beside(size);
  EXPECT_EQ(again.data(), first);
  EXPECT_GE(std::abs(beside.data() - again.data()), size);
}

TEST(Scratch, ReportsAShortageAndThenRecovers) {
  EXPECT_THROW(Scratch(std::size_t{1} << 60), OutOfMemory);
  std::array<std::byte, 64> callers{};
  EXPECT_THROW(Scratch(65, callers), InvalidArgument);
  EXPECT_EQ(Scratch(64, callers).data(), callers.data());
  EXPECT_NE(Scratch(100000).data(), nullptr);
}

}  // namespace
}  // namespace lanesort::cpu
