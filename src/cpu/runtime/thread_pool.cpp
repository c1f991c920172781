#include "cpu/runtime/thread_pool.hpp"

#include <fmt/format.h>
#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>

#include <lanesort/error.hpp>

#include "cpu/cpu.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/quota.hpp"

namespace lanesort::cpu {
namespace {

struct Job {
  TaskFunction function;
  const void* context;
  std::size_t tasks;
  int threads;
  Cancellation* cancellation = current_cancellation();
  std::atomic<std::size_t> next_task = 0;
  std::atomic_flag failed;
  std::exception_ptr error;

  // The pool's mutex guards the rest.
  int joined = 1;
  int helping = 0;
  Job* next = nullptr;

  [[nodiscard]] bool wants_help() const { return joined < threads && next_task < tasks; }

  void work(int worker) noexcept {
    const CancellationScope scope(cancellation);
    try {
      for (std::size_t task = next_task++; task < tasks; task = next_task++) function(context, task, worker);
    } catch (...) {
      next_task = tasks;
      if (!failed.test_and_set()) error = std::current_exception();
    }
  }
};

// A pool is never destroyed: its threads sleep until the process ends, so sorting works in static destructors too.
class Pool {
 public:
  void run(Job& job) {
    std::unique_lock lock(mutex_);
    grow(job.threads - 1);
    job.next = jobs_;
    jobs_ = &job;
    lock.unlock();
    for (int helper = 1; helper < job.threads; ++helper) posted_.notify_one();

    job.work(0);

    lock.lock();
    Job** link = &jobs_;
    while (*link != &job) link = &(*link)->next;
    *link = job.next;
    const auto all_left = [&] { return job.helping == 0; };
    // Only the caller's thread can poll for a cancellation, so it keeps polling while its helpers finish.
    while (job.cancellation != nullptr && !left_.wait_for(lock, std::chrono::milliseconds(10), all_left)) {
      lock.unlock();
      job.cancellation->check(Cancellation::grain);
      lock.lock();
    }
    left_.wait(lock, all_left);
  }

 private:
  void grow(int wanted) {
    if (threads_ >= wanted) return;
#ifndef _WIN32
    // New threads inherit the mask, which keeps the program's own signals on the program's own threads.
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
#endif
    try {
      for (; threads_ < wanted; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the threads that exist do the work.
    }
#ifndef _WIN32
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
#endif
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      Job* job = jobs_;
      while (job != nullptr && !job->wants_help()) job = job->next;
      if (job == nullptr) {
        posted_.wait(lock);
        continue;
      }
      const int worker = job->joined++;
      ++job->helping;
      lock.unlock();
      job->work(worker);
      lock.lock();
      if (--job->helping == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  Job* jobs_ = nullptr;
  int threads_ = 0;
};

constinit std::atomic<Pool*> current_pool = nullptr;
constinit std::atomic<int> chosen_threads = 0;
constinit std::atomic<int> environment_threads = 0;

// A child of `fork` has none of the threads and may find the mutex locked, so it abandons the pool and starts a new
// one.
void forget_at_fork() {
#ifndef _WIN32
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork(nullptr, nullptr, [] {
      current_pool = nullptr;
      environment_threads = 0;
    });
  });
#endif
}

// Null if there is no memory for one.
Pool* find_pool() {
  Pool* pool = current_pool;
  if (pool != nullptr) return pool;
  forget_at_fork();
  std::unique_ptr<Pool> fresh(new (std::nothrow) Pool);
  return current_pool.compare_exchange_strong(pool, fresh.get()) ? fresh.release() : pool;
}

int usable_processors() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int read_environment() {
  const char* variable = std::getenv("LANESORT_THREADS");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view text = variable == nullptr ? "" : variable;
  int threads = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size() || threads < 0)) {
    throw InvalidArgument(
        fmt::format("LANESORT_THREADS is \"{}\", but must be a number of threads, or 0 for all", text));
  }
  return threads > 0 ? threads : limit_to_quota(usable_processors());
}

}  // namespace

int thread_count(int requested) {
  int threads = requested > 0 ? requested : chosen_threads.load();
  if (threads == 0) threads = environment_threads;
  if (threads == 0) {
    forget_at_fork();
    threads = read_environment();
    environment_threads = threads;
  }
  return std::min(threads, max_threads);
}

void set_threads(int threads) {
  if (threads < 0) throw InvalidArgument(fmt::format("threads is {}, but must be at least 0", threads));
  chosen_threads = threads;
}

void run_tasks(std::size_t tasks, int threads, TaskFunction function, const void* context) {
  Job job{.function = function, .context = context, .tasks = tasks, .threads = threads_for(tasks, 1, threads)};
  if (Pool* pool = find_pool()) {
    pool->run(job);
  } else {
    job.work(0);
  }
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace lanesort::cpu
