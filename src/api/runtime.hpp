// An open GPU device: its back end, its tuning, the kernels compiled for it and its pool of scratch memory.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/bad_input_reports.hpp"
#include "core/backend.hpp"
#include "core/process.hpp"
#include "gpu/runtime/schedule.hpp"
#include "tuning/tuning.hpp"

namespace lanesort::detail {

class Runtime final : public gpu::KernelStore {
 public:
  explicit Runtime(std::unique_ptr<Backend> backend);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime() override;

  /// Throws `Unsupported` if the device `is_inherited`.
  [[nodiscard]] Backend& backend() const;
  [[nodiscard]] const DeviceFacts& facts() const { return backend_->facts(); }
  /// Whether a parent process opened the device, so that any call to its driver might hang.
  [[nodiscard]] bool is_inherited() const { return opener_.is_inherited() && !backend_->survives_fork(); }

  /// Differs between copies of the library in one process, each of which has devices of its own.
  [[nodiscard]] const void* library_copy() const { return library_copy_; }

  /// Read from the file the first time, which may throw as `load_tuning` does, and the same ever after.
  const tuning::LoadedTuning& tuning() const;
  /// For the tuner, which compares rows on one set of compiled kernels. No call or plan may be in use meanwhile.
  void retune(Tuning rows);

  std::optional<const Program*> find(const std::string& key) override;
  /// Compiles them in parallel.
  void add(std::span<gpu::NewKernel> kernels) override;

  /// If the device is full, frees the pool and tries again. Throws `OutOfMemory`.
  void* allocate(std::uint64_t bytes);

  /// Memory for work on one queue, which goes back to a pool when the result is dropped. The queue orders its reuse,
  /// so unlike freeing it, that waits for nothing. The runtime must outlive it.
  std::shared_ptr<void> borrow(QueueHandle queue, std::uint64_t bytes);

  /// Frees the pooled scratch of every open device, adopted ones included.
  static void empty_all_pools();

  /// Compiles the schedule's new kernels and enqueues it, with the pool's scratch unless it is given some. If
  /// earlier work has found bad input, it throws that report instead.
  void submit(gpu::Schedule& schedule, QueueHandle queue, const std::optional<Buffer>& scratch);
  /// The same with a call's options, which have been checked.
  void submit(gpu::Schedule& schedule, const std::optional<Queue>& queue, const std::optional<ArrayRef>& scratch);

  /// Throws `Unsupported` if the device `is_inherited`.
  [[nodiscard]] BadInputReports& reports();

 private:
  /// One queue's pooled scratch. Queues never share it, so its reuse is ordered by the queue.
  struct Scratch {
    std::uint64_t queue = 0;
    void* memory = nullptr;
    std::uint64_t bytes = 0;
  };

  void enqueue(const gpu::Schedule& schedule, QueueHandle queue, const std::optional<Buffer>& scratch);
  void* allocate_locked(std::uint64_t bytes);
  void empty_pool();
  Buffer pooled_scratch(QueueHandle queue, std::uint64_t bytes);
  /// For scratch past the limit on one buffer: it is allocated as several, and not pooled.
  void submit_in_pieces(const gpu::Schedule& schedule, QueueHandle queue);

  std::unique_ptr<Backend> backend_;
  const void* library_copy_;
  ProcessMark opener_;
  BadInputReports reports_{*backend_};
  mutable std::mutex tuning_mutex_;
  mutable std::atomic<bool> has_tuning_ = false;
  mutable tuning::LoadedTuning tuning_;
  std::shared_mutex programs_mutex_;
  std::unordered_map<std::string, std::unique_ptr<Program>> programs_;
  std::mutex pool_mutex_;      // Held while a call is enqueued, so that the launches of two never interleave.
  std::vector<Scratch> pool_;  // The most recently used comes last.
  std::list<Scratch> spares_;  // What `borrow` has got back, the smallest first.
};

}  // namespace lanesort::detail
