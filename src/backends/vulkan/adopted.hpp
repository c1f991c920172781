// The back end on a Vulkan device that belongs to the caller. A queue handle is one of the caller's command buffers.
#pragma once

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/vulkan/recorder.hpp"

namespace lanesort::backends::vulkan {

class AdoptedBackend final : public Backend {
 public:
  AdoptedBackend(VkDevice device, DeviceReport report)
      : report_(std::move(report)), device_(device), recorder_(device_, report_) {
    report_.facts.name = "vulkan";
    report_.facts.carried_argument_bytes = report_.push_bytes;
    if (!report_.width_is_promised) report_.facts.subgroup_width = 1;  // No probe can run here.
  }

  [[nodiscard]] const LogicalDevice& device() const { return device_; }

  [[nodiscard]] const DeviceFacts& facts() const override { return report_.facts; }
  QueueHandle own_queue() override { return nullptr; }

  void* allocate(std::uint64_t bytes) override {
    throw Unsupported(fmt::format(
        "{} bytes are needed, and lanesort allocates no memory on an adopted Vulkan device: pass arrays and scratch "
        "from vulkan::view",
        bytes));
  }
  void release(void* /*memory*/) noexcept override {}

  void upload(QueueHandle /*queue*/, const Buffer& /*to*/, const void* /*from*/) override { refuse("copy to"); }
  void download(QueueHandle /*queue*/, void* /*to*/, const Buffer& /*from*/) override { refuse("copy from"); }
  void wait(QueueHandle /*queue*/) override { refuse("wait for"); }

  void copy(QueueHandle queue, const Buffer& to, const Buffer& from) override {
    recorder_.copy(commands_of(queue), to, from);
  }
  void zero(QueueHandle queue, const Buffer& words) override { recorder_.zero(commands_of(queue), words); }
  void launch(QueueHandle queue, const Launch& launch) override { recorder_.launch(commands_of(queue), launch); }
  bool is_recorded(QueueHandle /*queue*/) override { return true; }
  std::unique_ptr<Program> compile(const ir::Kernel& kernel) override { return recorder_.compile(kernel); }

 private:
  [[noreturn]] static void refuse(std::string_view action) {
    throw Unsupported(
        fmt::format("lanesort cannot {} an adopted Vulkan device, since it submits nothing there", action));
  }

  static VkCommandBuffer commands_of(QueueHandle queue) {
    if (queue != nullptr) return static_cast<VkCommandBuffer>(queue);
    throw InvalidArgument("an adopted Vulkan device has no queue of its own: pass a queue from vulkan::queue");
  }

  DeviceReport report_;
  LogicalDevice device_;
  Recorder recorder_;
};

}  // namespace lanesort::backends::vulkan
