// A Vulkan device that the library has opened, with one queue and memory of its own.
#include <algorithm>
#include <cstring>
#include <new>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/loop_check.hpp"
#include "backends/subgroup_probe.hpp"
#include "backends/vulkan/driver.hpp"
#include "backends/vulkan/recorder.hpp"
#include "backends/vulkan/timeline.hpp"
#include "core/shortage.hpp"

namespace lanesort::backends::vulkan {
namespace {

constexpr std::uint64_t staging_bytes = 16 << 20;
constexpr std::uint32_t own_allocations = 4;  // For staging, arguments, the loop check and the status words.

using OwnedDevice = std::unique_ptr<std::remove_pointer_t<VkDevice>, void (*)(VkDevice)>;

OwnedDevice create_device(VkPhysicalDevice physical, const Features& features, std::uint32_t queue_family) {
  FeatureChain chain(physical, features);
  chain.version12.timelineSemaphore = VK_TRUE;  // Every Vulkan 1.2 device has it.
  const float priority = 0.5F;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &chain.head,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<std::uint32_t>(chain.extensions.size()),
                                .ppEnabledExtensionNames = chain.extensions.data()};
  VkDevice device = nullptr;
  check(loader().create_device(physical, &info, nullptr, &device), "create a device");
  return {device, [](VkDevice made) { loader().destroy_device(made, nullptr); }};
}

/// A buffer with memory of its own.
struct Block {
  std::shared_ptr<void> counted;  // Counts the allocation. Declared first, so that it outlives the memory.
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  void* mapped = nullptr;

  [[nodiscard]] Buffer first(std::uint64_t bytes) const { return {buffer.get(), 0, bytes}; }
};

enum class Place : std::uint8_t { device, host };

/// The words are in host-mapped memory, since a copy would wait behind the work on the only queue.
class MappedStatusWords final : public StatusWords {
 public:
  MappedStatusWords(const Block& block, const Recorder& recorder, Timeline& timeline)
      : block_(block), recorder_(recorder), timeline_(timeline) {
    std::memset(block.mapped, 0, sizeof(BadInputCounts));
  }

  [[nodiscard]] Buffer buffer() const override { return block_.first(sizeof(BadInputCounts)); }
  void follow(QueueHandle /*queue*/) override {
    timeline_.record([&](VkCommandBuffer commands) { recorder_.publish(commands); });
    last_batch_ = timeline_.submit();
  }
  bool has_ended() override { return timeline_.has_done(last_batch_); }
  BadInputCounts read() override {
    BadInputCounts counts{};
    std::memcpy(counts.data(), block_.mapped, sizeof counts);
    return counts;
  }

 private:
  const Block& block_;
  const Recorder& recorder_;
  Timeline& timeline_;
  std::uint64_t last_batch_ = 0;
};

class OwnBackend final : public Backend {
 public:
  OwnBackend(VkPhysicalDevice physical, const Features& features, DeviceReport report)
      : report_(std::move(report)),
        queue_family_(compute_families(physical).front()),
        owner_(create_device(physical, features, queue_family_)),
        device_(owner_.get()),
        recorder_(device_, report_),
        timeline_(device_, queue_family_) {
    loader().get_memory_properties(physical, &memory_types_);
    argument_room_ = make_block(max_spilled_bytes, Place::device);
    loop_check_ = make_block(sizeof(LoopCheck), Place::host);
    new (loop_check_.mapped) LoopCheck;
    std::uint32_t& width = report_.facts.subgroup_width;
    if (width > 1 && !subgroups_work(*this, width)) width = 1;
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return report_.facts; }
  [[nodiscard]] std::string toolchain() const override { return report_.toolchain; }
  QueueHandle own_queue() override { return &timeline_; }

  void* allocate(std::uint64_t bytes) override {
    if (bytes > facts().max_buffer_bytes) {
      throw OutOfMemory(fmt::format("cannot allocate {} bytes on {}: its largest buffer has {}", bytes, facts().name,
                                    facts().max_buffer_bytes));
    }
    try {
      return allocate_now(bytes);
    } catch (const OutOfMemory&) {
      timeline_.finish();  // That frees what was released while work was in flight.
      return allocate_now(bytes);
    }
  }

  void release(void* memory) noexcept override {
    std::unique_lock lock(blocks_mutex_);
    auto entry = blocks_.extract(memory);
    lock.unlock();
    timeline_.retire(std::move(entry.mapped()));
  }

  void upload(QueueHandle /*queue*/, const Buffer& to, const void* from) override {
    through_staging(to, [&](const Buffer& part, std::uint64_t done) {
      std::memcpy(staging_.mapped, static_cast<const std::byte*>(from) + done, part.bytes);
      timeline_.record([&](VkCommandBuffer commands) { recorder_.copy(commands, part, staging_.first(part.bytes)); });
      timeline_.finish();
    });
  }

  void download(QueueHandle queue, void* to, const Buffer& from) override {
    through_staging(from, [&](const Buffer& part, std::uint64_t done) {
      timeline_.record([&](VkCommandBuffer commands) {
        recorder_.copy(commands, staging_.first(part.bytes), part);
        recorder_.publish(commands);
      });
      wait(queue);
      std::memcpy(static_cast<std::byte*>(to) + done, staging_.mapped, part.bytes);
    });
  }

  void copy(QueueHandle /*queue*/, const Buffer& to, const Buffer& from) override {
    timeline_.record([&](VkCommandBuffer commands) { recorder_.copy(commands, to, from); });
    timeline_.submit();
  }

  void zero(QueueHandle /*queue*/, const Buffer& words) override {
    timeline_.record([&](VkCommandBuffer commands) { recorder_.zero(commands, words); });
  }

  void launch(QueueHandle /*queue*/, const Launch& launch) override {
    Launch with_room = launch;
    with_room.argument_room = argument_room_.first(max_spilled_bytes);
    with_room.follows = Follows::anything;  // On this queue, no caller puts barriers between calls.
    timeline_.record(
        [&](VkCommandBuffer commands) {
          recorder_.launch(commands, with_room, loop_check_.first(sizeof(LoopCheck)));
          if (report_.caps_loops) recorder_.publish(commands);
        },
        static_cast<const Pipeline&>(*launch.program).handle);
  }

  void flush(QueueHandle /*queue*/) override { timeline_.submit(); }

  std::unique_ptr<StatusWords> make_status_words() override {
    status_ = make_block(sizeof(BadInputCounts), Place::host);
    return std::make_unique<MappedStatusWords>(status_, recorder_, timeline_);
  }

  std::unique_ptr<Program> compile(const ir::Kernel& kernel) override {
    if (!report_.caps_loops) return recorder_.compile(kernel);
    ir::Kernel checked = kernel;
    add_loop_check(checked);
    return recorder_.compile(checked);
  }

  void wait(QueueHandle /*queue*/) override {
    timeline_.finish();
    auto& failed = static_cast<LoopCheck*>(loop_check_.mapped)->failed;
    if (failed == 0) return;
    failed = 0;
    throw_loop_failure(facts().name);
  }

 private:
  /// The first memory type for the buffer that has the preferred flags, or else the required ones, and whose heap is
  /// large enough.
  [[nodiscard]] std::uint32_t memory_type(const VkMemoryRequirements& buffer, Place place) const {
    constexpr VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags needed = place == Place::host ? mappable : 0;
    const VkMemoryPropertyFlags wanted =
        needed | (place == Place::host ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    for (const VkMemoryPropertyFlags flags : {wanted, needed}) {
      for (std::uint32_t i = 0; i < memory_types_.memoryTypeCount; ++i) {
        const VkMemoryType& type = memory_types_.memoryTypes[i];
        if ((buffer.memoryTypeBits >> i & 1) != 0 && (type.propertyFlags & flags) == flags &&
            memory_types_.memoryHeaps[type.heapIndex].size >= buffer.size) {
          return i;
        }
      }
    }
    throw OutOfMemory(fmt::format("{} has no heap for a buffer of {} bytes", facts().name, buffer.size));
  }

  [[nodiscard]] Block make_block(std::uint64_t bytes, Place place) const {
    const std::string action = fmt::format("allocate {} bytes on {}", bytes, facts().name);
    Block block;
    block.buffer =
        device_.make(device_.create_buffer, device_.destroy_buffer,
                     {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = buffer_usage}, action);
    VkMemoryRequirements needs{};
    device_.get_buffer_memory_requirements(device_.handle, block.buffer.get(), &needs);
    const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    block.memory = device_.make(
        device_.allocate_memory, device_.free_memory,
        {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressable, needs.size, memory_type(needs, place)}, action);
    check(device_.bind_buffer_memory(device_.handle, block.buffer.get(), block.memory.get(), 0), action);
    if (place == Place::host) {
      check(device_.map_memory(device_.handle, block.memory.get(), 0, VK_WHOLE_SIZE, 0, &block.mapped), action);
    }
    return block;
  }

  void* allocate_now(std::uint64_t bytes) {
    const std::lock_guard lock(blocks_mutex_);
    if (block_count_.use_count() - 1 + own_allocations >= report_.max_allocations) {
      throw OutOfMemory(fmt::format("cannot allocate on {}, which allows {} allocations at once", facts().name,
                                    report_.max_allocations));
    }
    auto block = std::make_shared<Block>(make_block(bytes, Place::device));
    block->counted = block_count_;
    void* const handle = block->buffer.get();
    blocks_.emplace(handle, Timeline::Kept{std::move(block)});
    return handle;
  }

  /// Gives `move` each part of `whole` that fits the staging buffer, and the number of bytes before it.
  template <class Move>
  void through_staging(const Buffer& whole, Move move) {
    const std::lock_guard lock(staging_mutex_);
    if (staging_.mapped == nullptr) staging_ = make_block(staging_bytes, Place::host);
    if (std::exchange(staging_in_use_, true)) timeline_.finish();  // A copy that failed may still be in flight.
    for (std::uint64_t done = 0; done < whole.bytes; done += staging_bytes) {
      const Buffer part{whole.memory, whole.offset + done, std::min(staging_bytes, whole.bytes - done)};
      changing_data([&] { move(part, done); });
    }
    staging_in_use_ = false;
  }

  DeviceReport report_;
  std::uint32_t queue_family_;
  OwnedDevice owner_;
  LogicalDevice device_;
  Recorder recorder_;
  VkPhysicalDeviceMemoryProperties memory_types_{};
  Block argument_room_;  // One serves every launch, since they run in order.
  Block loop_check_;
  Block status_;
  std::mutex staging_mutex_;
  Block staging_;
  bool staging_in_use_ = false;
  std::mutex blocks_mutex_;
  std::unordered_map<void*, Timeline::Kept> blocks_;
  std::shared_ptr<void> block_count_ = std::make_shared<char>();  // Its use count is the number of live blocks, plus 1.
  Timeline timeline_;  // Last, so that it waits for the device before anything is destroyed.
};

std::unique_ptr<Backend> open_listed(std::string_view which, bool minimal) {
  VkPhysicalDevice physical = usable_devices().at(std::stoul(std::string(which)));
  const Features features = minimal ? Features{.buffer_addresses = true} : features_offered(physical);
  DeviceReport report = report_on(physical, features);
  report.facts.name = fmt::format("vulkan:{}", which);
  return std::make_unique<OwnBackend>(physical, features, minimal ? with_minimum_limits(report) : report);
}

}  // namespace

std::vector<std::string> list() {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < usable_devices().size(); ++i) names.push_back(std::to_string(i));
  return names;
}

std::unique_ptr<Backend> open(std::string_view which) { return open_listed(which, false); }

std::unique_ptr<Backend> open_minimal(std::string_view which) { return open_listed(which, true); }

}  // namespace lanesort::backends::vulkan
