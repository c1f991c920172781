// The library's own Vulkan queue. Commands gather in a batch, and a timeline semaphore counts the batches that are
// done.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/vulkan/api.hpp"

namespace lanesort::backends::vulkan {

/// Any thread may call any method.
class Timeline {
 public:
  Timeline(const LogicalDevice& device, std::uint32_t queue_family);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  /// Gives `record` the open batch's command buffer, and keeps `used` until that batch is done.
  template <class Record>
  void record(Record record, std::shared_ptr<void> used = {}) {
    const std::lock_guard lock(mutex_);
    Batch& batch = open_batch();
    if (used) batch.kept.push_back(std::move(used));
    record(batch.commands);
  }

  /// Drops `object` once all that has been recorded so far is done.
  void retire(std::shared_ptr<void> object);

  /// Starts the open batch, if there is one. Returns the number of batches that have been started.
  std::uint64_t submit();

  /// Returns when all that has been recorded so far is done.
  void finish();

 private:
  struct Batch {
    VkCommandBuffer commands = nullptr;
    std::uint64_t number = 0;  // From 1.
    std::vector<std::shared_ptr<void>> kept;
  };

  [[nodiscard]] bool has_open_batch() const { return !batches_.empty() && batches_.back().number > submitted_; }
  Batch& open_batch();
  void collect();

  const LogicalDevice& device_;
  VkQueue queue_ = nullptr;
  Owned<VkCommandPool> pool_;
  Owned<VkSemaphore> done_;
  std::mutex mutex_;
  std::uint64_t submitted_ = 0;
  std::deque<Batch> batches_;  // Those that are not known to be done, oldest first.
  std::vector<VkCommandBuffer> idle_;
};

}  // namespace lanesort::backends::vulkan
