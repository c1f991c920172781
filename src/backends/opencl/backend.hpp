// The OpenCL back end. A memory handle is a `cl_mem`, and a queue handle a `cl_command_queue`.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "backends/opencl/api.hpp"
#include "backends/opencl/devices.hpp"
#include "core/backend.hpp"

namespace lanesort::backends::opencl {

/// One reference to an OpenCL object.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

class OpenclBackend final : public Backend {
 public:
  /// Takes a reference of its own to `context`. A `subgroup_width` of 0 means the best that works; any other is used,
  /// or refused with `Unsupported`.
  OpenclBackend(std::string name, Context context, DeviceId device, std::uint32_t subgroup_width);

  [[nodiscard]] Context context() const { return context_.get(); }
  [[nodiscard]] DeviceId device() const { return device_; }

  [[nodiscard]] const DeviceFacts& facts() const override { return report_.facts; }
  [[nodiscard]] std::string toolchain() const override { return report_.toolchain; }
  QueueHandle own_queue() override { return queue_.get(); }
  [[nodiscard]] GridKind grid_kind(GridKind tuned) const override {
    return report_.takes_boxes ? tuned : GridKind::flat;
  }
  QueueHandle transfer_queue() override { return transfer_queue_.get(); }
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
  std::uint32_t choose_subgroup_width(std::uint32_t wanted);
  std::unique_ptr<Program> build(ProgramId program, const ir::Kernel& kernel) const;
  void check_group_size(KernelId built, const ir::Kernel& kernel) const;
  std::string binary_of(ProgramId program) const;

  DeviceId device_;
  DeviceReport report_;
  Owned<Context> context_;
  Owned<CommandQueue> queue_;
  Owned<CommandQueue> transfer_queue_;
  Owned<CommandQueue> allocation_queue_;  // Holds no other work, so that allocating waits for none.
};

// As in `Driver`.
std::vector<std::string> list();
std::unique_ptr<Backend> open(std::string_view which);

/// A back end of its own on a device that `list` gave, whose subgroups have this width. Throws `Unsupported` if they
/// cannot.
std::unique_ptr<Backend> open_with_subgroup_width(std::string_view which, std::uint32_t width);

}  // namespace lanesort::backends::opencl
