// An open WebGPU device: its errors, its buffers, and waiting for it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "backends/webgpu/api.hpp"

namespace lanesort::backends::webgpu {

using wgpu::Owned;

/// The outcome of an asynchronous operation, which may outlive whoever started it.
class Completion {
 public:
  /// For the one operation.
  [[nodiscard]] wgpu::CallbackInfo<wgpu::Enum> callback() const;
  [[nodiscard]] bool has_ended() const { return *status_ != 0; }
  [[nodiscard]] bool succeeded() const { return *status_ == wgpu::success; }

 private:
  using Status = std::shared_ptr<std::atomic<wgpu::Enum>>;
  Status status_ = std::make_shared<Status::element_type>(0);
};

/// Any thread may call any method.
class LogicalDevice {
 public:
  /// Makes a device with these features and limits, or with the default limits if that is null.
  LogicalDevice(const wgpu::Api& api, wgpu::Instance instance, wgpu::Adapter adapter, std::string name,
                const std::vector<wgpu::Enum>& features, const wgpu::Limits* limits);
  /// Retains the caller's, whose errors it sees only through error scopes.
  LogicalDevice(const wgpu::Api& api, wgpu::Instance instance, wgpu::Device device, std::string name);

  [[nodiscard]] const wgpu::Api& api() const { return api_; }
  [[nodiscard]] wgpu::Device handle() const { return device_.get(); }
  [[nodiscard]] wgpu::Queue queue() const { return queue_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Runs `calls` to the API, and throws `OutOfMemory` or `DeviceError` if one of them fails or the device is lost.
  /// `action` follows "failed to". Whatever a failed call made must not be used: wgpu-native would abort.
  void check(std::string_view action, const std::function<void()>& calls) const;

  /// `create(device, arguments...)`, checked.
  template <class Handle, class Create, class... Arguments>
  Owned<Handle> make(std::string_view action, Create create, void (*release)(Handle), Arguments... arguments) const {
    Owned<Handle> made(nullptr, release);
    check(action, [&] { made.reset(create(handle(), arguments...)); });
    return made;
  }

  [[nodiscard]] Owned<wgpu::Buffer> make_buffer(std::uint64_t bytes, wgpu::Flags usage, bool mapped = false) const;

  /// Runs the callbacks of what has ended.
  void poll() const;
  /// Throws `DeviceError` if the operation fails.
  void await(const Completion& completion, std::string_view action) const;

 private:
  struct Loss {
    std::mutex mutex;
    std::atomic<bool> happened = false;
    std::string reason;

    void note(std::string_view message) noexcept;
  };

  void require_not_lost() const;

  wgpu::Api api_;
  std::string name_;
  bool is_adopted_ = false;
  mutable Loss loss_;
  mutable std::recursive_mutex scopes_mutex_;
  Owned<wgpu::Instance> instance_;
  Owned<wgpu::Device> device_;
  Owned<wgpu::Queue> queue_;
};

}  // namespace lanesort::backends::webgpu
