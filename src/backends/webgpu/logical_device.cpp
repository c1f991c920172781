#include "backends/webgpu/logical_device.hpp"

#include <chrono>
#include <exception>
#include <new>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

namespace lanesort::backends::webgpu {
namespace {

/// For callbacks, which must not throw.
void keep_message(std::string& kept, std::string_view message) noexcept {
  try {
    kept = message;
  } catch (const std::bad_alloc&) {
    kept.clear();
  }
}

/// The first error of some calls.
struct Failure {
  wgpu::Enum type = wgpu::error_type_no_error;
  std::string message;

  void note(wgpu::Enum new_type, wgpu::StringView new_message) noexcept {
    if (type != wgpu::error_type_no_error) return;
    type = new_type;
    keep_message(message, wgpu::text_of(new_message));
  }
};

/// wgpu-native reports an error on the thread that made the call, before the call returns. So on the library's own
/// devices, threads need no error scopes, which they would have to share.
thread_local Failure* current_failure = nullptr;

struct Scope {
  std::atomic<bool> has_ended = false;
  Failure failure;
};

Owned<wgpu::Instance> retained(const wgpu::Api& api, wgpu::Instance instance) {
  api.instance_add_ref(instance);
  return {instance, api.instance_release};
}

}  // namespace

wgpu::CallbackInfo<wgpu::Enum> Completion::callback() const {
  const auto end = [](wgpu::Enum status, wgpu::StringView /*message*/, void* shared, void* /*unused*/) {
    **std::unique_ptr<Status>(static_cast<Status*>(shared)) = status;
  };
  return {.callback = end, .userdata1 = new Status(status_)};
}

LogicalDevice::LogicalDevice(const wgpu::Api& api, wgpu::Instance instance, wgpu::Adapter adapter, std::string name,
                             const std::vector<wgpu::Enum>& features, const wgpu::Limits* limits)
    : api_(api), name_(std::move(name)), instance_(retained(api, instance)) {
  const auto on_loss = [](const wgpu::Device*, wgpu::Enum, wgpu::StringView message, void* state, void*) {
    static_cast<Loss*>(state)->note(wgpu::text_of(message));
  };
  const auto on_error = [](const wgpu::Device*, wgpu::Enum type, wgpu::StringView message, void*, void*) {
    if (current_failure != nullptr) current_failure->note(type, message);
  };
  const auto on_answer = [](wgpu::Enum, wgpu::Device device, wgpu::StringView message, void* made, void* refusal) {
    *static_cast<wgpu::Device*>(made) = device;
    keep_message(*static_cast<std::string*>(refusal), wgpu::text_of(message));
  };
  const wgpu::DeviceDescriptor descriptor{.label = wgpu::string_view("lanesort"),
                                          .required_feature_count = features.size(),
                                          .required_features = features.data(),
                                          .required_limits = limits,
                                          .device_lost_callback_info = {.callback = on_loss, .userdata1 = &loss_},
                                          .uncaptured_error_callback_info = {.callback = on_error}};
  wgpu::Device made = nullptr;
  std::string refusal;
  // wgpu-native answers at once.
  api.adapter_request_device(adapter, &descriptor, {.callback = on_answer, .userdata1 = &made, .userdata2 = &refusal});
  if (made == nullptr) throw DeviceError(fmt::format("WebGPU failed to open {}: {}", name_, refusal));
  device_ = {made, api.device_release};
  queue_ = {api.device_get_queue(made), api.queue_release};
}

LogicalDevice::LogicalDevice(const wgpu::Api& api, wgpu::Instance instance, wgpu::Device device, std::string name)
    : api_(api),
      name_(std::move(name)),
      is_adopted_(true),
      instance_(retained(api, instance)),
      device_(device, api.device_release),
      queue_(api.device_get_queue(device), api.queue_release) {
  api.device_add_ref(device);
}

void LogicalDevice::Loss::note(std::string_view message) noexcept {
  const std::lock_guard lock(mutex);
  if (!happened) keep_message(reason, message);
  happened = true;
}

void LogicalDevice::require_not_lost() const {
  if (!loss_.happened) return;
  const std::lock_guard lock(loss_.mutex);
  throw DeviceError(fmt::format("{} is lost, and so are its arrays: {}", name_, loss_.reason));
}

void LogicalDevice::check(std::string_view action, const std::function<void()>& calls) const {
  require_not_lost();
  Scope scopes[2];
  Failure& failure = scopes[0].failure;
  std::exception_ptr thrown;
  const auto call = [&] {
    try {
      calls();
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  if (!is_adopted_) {
    Failure* const outer = std::exchange(current_failure, &failure);
    call();
    current_failure = outer;
  } else {
    const auto on_end = [](wgpu::Enum status, wgpu::Enum type, wgpu::StringView message, void* state, void*) {
      Scope& scope = *static_cast<Scope*>(state);
      if (status == wgpu::success) scope.failure.note(type, message);
      scope.has_ended = true;
    };
    const std::lock_guard lock(scopes_mutex_);
    api_.device_push_error_scope(handle(), wgpu::error_filter_validation);
    api_.device_push_error_scope(handle(), wgpu::error_filter_out_of_memory);
    call();
    for (Scope& scope : scopes) {
      api_.device_pop_error_scope(handle(), {.callback = on_end, .userdata1 = &scope});
      while (!scope.has_ended) api_.instance_process_events(instance_.get());
    }
    if (failure.type == wgpu::error_type_no_error) failure = std::move(scopes[1].failure);
  }
  if (thrown) std::rethrow_exception(thrown);
  // wgpu-native reports a loss as a validation error.
  if (failure.message.find("device is lost") != std::string::npos) loss_.note(failure.message);
  require_not_lost();
  if (failure.type == wgpu::error_type_no_error) return;
  if (failure.type == wgpu::error_type_out_of_memory) {
    throw OutOfMemory(fmt::format("{} has no memory left to {}", name_, action));
  }
  const char* const kind = failure.type == wgpu::error_type_validation ? "a validation" : "an internal";
  throw DeviceError(fmt::format("{} failed to {}, with {} error: {}", name_, action, kind, failure.message));
}

Owned<wgpu::Buffer> LogicalDevice::make_buffer(std::uint64_t bytes, wgpu::Flags usage, bool mapped) const {
  const wgpu::BufferDescriptor descriptor{.usage = usage, .size = bytes, .mapped_at_creation = mapped ? 1U : 0U};
  return make(fmt::format("allocate {} bytes", bytes), api_.device_create_buffer, api_.buffer_release, &descriptor);
}

void LogicalDevice::poll() const {
  require_not_lost();
  if (api_.device_poll == nullptr) return api_.instance_process_events(instance_.get());
  api_.device_poll(handle(), 0, nullptr);  // The other would also run the callbacks of the instance's other devices.
}

void LogicalDevice::await(const Completion& completion, std::string_view action) const {
  for (bool again = false; !completion.has_ended(); again = true) {
    if (again) std::this_thread::sleep_for(std::chrono::microseconds(20));
    poll();
    if (api_.device_poll != nullptr && !completion.has_ended()) api_.device_poll(handle(), 1, nullptr);
  }
  require_not_lost();
  if (!completion.succeeded()) throw DeviceError(fmt::format("{} failed to {}, and may be lost", name_, action));
}

}  // namespace lanesort::backends::webgpu
