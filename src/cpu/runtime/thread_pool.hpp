#pragma once

#include <algorithm>
#include <cstddef>

#include "core/for_mpi.hpp"

namespace lanesort::cpu {

/// No call uses more threads than this.
inline constexpr int max_threads = 256;

/// How many threads a call may use: `requested` if positive, else what `set_threads` last gave, else LANESORT_THREADS,
/// else the number of processors that the affinity mask and the CPU quota allow. The last two are read once in each
/// process.
/// Throws `InvalidArgument` if LANESORT_THREADS is needed and is not a whole number.
LANESORT_FOR_MPI int thread_count(int requested = 0);

/// The most threads, from 1 to `threads`, that each get at least `grain` of the `work`.
inline int threads_for(std::size_t work, std::size_t grain, int threads) {
  return static_cast<int>(std::clamp<std::size_t>(work / grain, 1, static_cast<std::size_t>(threads)));
}

/// Where part number `part` begins when `size` items are shared evenly among `parts`.
inline std::size_t part_begin(std::size_t size, std::size_t parts, std::size_t part) {
  return size / parts * part + std::min(part, size % parts);
}

using TaskFunction = void (*)(const void* context, std::size_t task, int worker);

/// `parallel_for` with its body's type erased.
void run_tasks(std::size_t tasks, int threads, TaskFunction function, const void* context);

/// Calls `body(task, worker)` for each task below `tasks`, starting them in order, and returns when all are done.
///
/// The caller is worker 0, and pool threads join as workers below `threads`; no two run at once with the same number.
/// Tasks must not wait for each other, since the caller may have to run them all. The first exception cancels the tasks
/// that have not started, and is rethrown. Calls may nest, and may come from several threads or from a child of `fork`.
template <class Body>
void parallel_for(std::size_t tasks, int threads, const Body& body) {
  if (threads <= 1 || tasks <= 1) {
    for (std::size_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  const TaskFunction call = [](const void* context, std::size_t task, int worker) {
    (*static_cast<const Body*>(context))(task, worker);
  };
  run_tasks(tasks, threads, call, &body);
}

/// Calls `body(begin, end)` on one even share of `[0, size)` for each thread.
template <class Body>
void parallel_ranges(std::size_t size, int threads, const Body& body) {
  if (threads <= 1) return body(std::size_t{0}, size);
  const auto parts = static_cast<std::size_t>(threads);
  parallel_for(parts, threads, [&](std::size_t part, int /*worker*/) {
    body(part_begin(size, parts, part), part_begin(size, parts, part + 1));
  });
}

}  // namespace lanesort::cpu
