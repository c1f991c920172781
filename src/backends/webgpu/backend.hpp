// The WebGPU back end, on a device of its own or on the caller's.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "backends/webgpu/adapters.hpp"
#include "backends/webgpu/recorder.hpp"

namespace lanesort::backends::webgpu {

// As in `Driver`.
std::vector<std::string> list();
std::unique_ptr<Backend> open(std::string_view which);

/// A back end of its own on a device that `list` gave, as a browser might offer it: with WebGPU's default limits, and
/// with no subgroup barriers.
std::unique_ptr<Backend> open_standard(std::string_view which);

/// A copy of some words that is on its way to the host.
struct Readback {
  Owned<wgpu::Buffer> staging;
  Completion mapping;
};

/// A queue handle is `own_queue()`, whose work is submitted, or one of the caller's command encoders.
class WebgpuBackend final : public Backend {
 public:
  WebgpuBackend(std::unique_ptr<LogicalDevice> device, wgpu::Adapter adapter);

  [[nodiscard]] const LogicalDevice& device() const { return *device_; }

  [[nodiscard]] const DeviceFacts& facts() const override { return report_.facts; }
  [[nodiscard]] std::string toolchain() const override { return report_.toolchain; }
  QueueHandle own_queue() override { return this; }
  /// All encoders end on the device's one queue with a call's commands together, so they can share scratch. The own
  /// queue cannot join them: another thread's wait may submit half of a call, and then that thread's encoder.
  std::uint64_t queue_identity(QueueHandle queue) override { return is_recorded(queue) ? 1 : 0; }
  bool is_recorded(QueueHandle queue) override { return queue != own_queue(); }

  void* allocate(std::uint64_t bytes) override;
  void release(void* memory) noexcept override;
  void upload(QueueHandle queue, const Buffer& to, const void* from) override;
  void download(QueueHandle queue, void* to, const Buffer& from) override;
  void copy(QueueHandle queue, const Buffer& to, const Buffer& from) override;
  void zero(QueueHandle queue, const Buffer& words) override;
  void launch(QueueHandle queue, const Launch& launch) override;
  void flush(QueueHandle queue) override;
  std::unique_ptr<StatusWords> make_status_words() override;
  std::unique_ptr<Program> compile(const ir::Kernel& kernel) override;
  void wait(QueueHandle queue) override;

 private:
  class Status;

  void record(QueueHandle queue, const std::function<void(Recorder&)>& commands);
  void submit_locked();
  /// In queue order.
  void write_words(const Buffer& to, const void* from);
  Readback start_reading(const Buffer& words);
  /// Waits, and gives bytes that last as long as `readback`.
  [[nodiscard]] const std::byte* finish_reading(const Readback& readback) const;
  void finish();
  void check_loops();

  std::unique_ptr<LogicalDevice> device_;
  DeviceReport report_;
  Compiler compiler_;
  std::unique_ptr<Program> byte_copy_;
  Owned<wgpu::Buffer> loop_check_;  // Null unless the driver caps loops.

  std::mutex mutex_;
  Owned<wgpu::CommandEncoder> own_encoder_;
  std::map<QueueHandle, Recorder> recorders_;  // Of calls that have not ended.
  std::optional<Completion> status_mapping_;   // The latest of the status words.
};

}  // namespace lanesort::backends::webgpu
