// <lanesort/webgpu.hpp>, as a program that is linked to wgpu-native uses it.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <wgpu.h>

#include <numeric>

#include <lanesort/lanesort.hpp>
#include <lanesort/webgpu.hpp>

#include "api/devices.hpp"

namespace lanesort::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

template <class Exception>
auto fails_with(const char* text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

constexpr WGPUBufferUsage every_usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

/// A device with the default limits and no feature. An error that reaches the engine fails the test.
class Engine : public testing::Test {
 protected:
  Engine() {
    WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                              .backends = WGPUInstanceBackend_Primary};
    const WGPUInstanceDescriptor instance{.nextInChain = &extras.chain};
    handles.instance = wgpuCreateInstance(&instance);
    const auto keep = [](auto /*status*/, auto handle, WGPUStringView /*message*/, void* place, void* /*unused*/) {
      *static_cast<decltype(handle)*>(place) = handle;
    };
    wgpuInstanceRequestAdapter(handles.instance, nullptr, {.callback = keep, .userdata1 = &handles.adapter});
    const auto on_error = [](const WGPUDevice*, WGPUErrorType, WGPUStringView message, void*, void*) {
      ADD_FAILURE() << std::string_view(message.data, message.length);
    };
    const WGPUDeviceDescriptor descriptor{.uncapturedErrorCallbackInfo = {.callback = on_error}};
    wgpuAdapterRequestDevice(handles.adapter, &descriptor, {.callback = keep, .userdata1 = &handles.device});
    queue = wgpuDeviceGetQueue(handles.device);
    gpu = webgpu::device(handles);
  }

  ~Engine() override {
    for (WGPUBuffer each : buffers) wgpuBufferRelease(each);
    wgpuQueueRelease(queue);
    wgpuDeviceRelease(handles.device);
    wgpuAdapterRelease(handles.adapter);
    wgpuInstanceRelease(handles.instance);
  }

  WGPUBuffer buffer(std::uint64_t bytes, WGPUBufferUsage usage = every_usage) {
    const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
    return buffers.emplace_back(wgpuDeviceCreateBuffer(handles.device, &descriptor));
  }

  View<std::uint32_t> put(const Numbers& values, WGPUBuffer into, std::size_t byte_offset = 0) const {
    wgpuQueueWriteBuffer(queue, into, byte_offset, values.data(), 4 * values.size());
    return webgpu::view<std::uint32_t>(gpu, into, byte_offset, {values.size()});
  }

  void submit(WGPUCommandEncoder encoder) const {
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, nullptr);
    wgpuQueueSubmit(queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
  }

  static Numbers scattered(std::size_t count) {
    Numbers values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<std::uint32_t>(i * 2654435761U) >> 18;
    return values;
  }

  webgpu::Handles handles;
  WGPUQueue queue = nullptr;
  Device gpu;
  std::vector<WGPUBuffer> buffers;
};

TEST_F(Engine, RunsOfAPlanOnlyRecordAndKeepTheirOwnArguments) {
  constexpr int n = 6000;
  ASSERT_EQ(detail::backend_of(gpu)->facts().local_bytes, 16384);
  Numbers keys = scattered(2 * n);
  Numbers values(2 * n);
  std::iota(values.begin(), values.end(), 0);
  const View<std::uint32_t> gpu_keys = put(keys, buffer(8 * n + 12), 12);
  const View<std::uint32_t> gpu_values = put(values, buffer(8 * n));
  const Plan plan = plan_sort_by_key(gpu_keys.slice(0, n), gpu_values.slice(0, n));
  const auto scratch = webgpu::view<std::byte>(gpu, buffer(plan.scratch_bytes()), 0, {plan.scratch_bytes()});

  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(handles.device, nullptr);
  const Queue recording = webgpu::queue(gpu, encoder);
  plan.run(gpu_keys.slice(0, n), gpu_values.slice(0, n), {.queue = recording, .scratch = scratch});
  plan.run(gpu_keys.slice(n + 7, 2 * n), gpu_values.slice(n + 7, 2 * n), {.queue = recording});
  EXPECT_THAT([&] { recording.wait(); }, fails_with<Unsupported>("submit it"));
  EXPECT_EQ(to_host(gpu_keys), keys);
  submit(encoder);

  for (const auto& [first, count] : {std::pair(0, n), {n + 7, n - 7}}) {
    sort_by_key(std::span(keys).subspan(first, count), std::span(values).subspan(first, count));
  }
  EXPECT_EQ(to_host(gpu_keys), keys);
  EXPECT_EQ(to_host(gpu_values), values);
}

// Another thread's wait may submit half of a call on the own queue, and an encoder may be submitted after that.
TEST_F(Engine, AnEncoderDoesNotShareTheOwnQueuesScratch) {
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(handles.device, nullptr);
  Backend& backend = *detail::backend_of(gpu);
  EXPECT_NE(backend.queue_identity(detail::Access::handle(webgpu::queue(gpu, encoder))),
            backend.queue_identity(backend.own_queue()));
  submit(encoder);
}

TEST_F(Engine, MayGiveItsFunctionsAndUseTheDevicesQueue) {
  handles.find_function = [](const char* name) {
    // Only the standard's functions, as another implementation has.
    for (const std::string_view native : {"GetVersion", "DevicePoll", "Trusted", "EnumerateAdapters"}) {
      if (std::string_view(name).ends_with(native)) return static_cast<void*>(nullptr);
    }
    return dlsym(RTLD_DEFAULT, name);
  };
  Numbers keys = scattered(200);
  Array<std::uint32_t> on_device = to_device(webgpu::device(handles), keys);
  sort(on_device);
  sort(keys);
  EXPECT_EQ(to_host(on_device), keys);

  handles.find_function = [](const char* /*name*/) -> void* { return nullptr; };
  EXPECT_THAT([&] { webgpu::device(handles); }, fails_with<Unsupported>("lacks wgpuCreateInstance"));
}

TEST_F(Engine, BadHandlesAndBuffersAreRefusedAndSpoilNoEncoder) {
  const auto view_of = [&](WGPUBuffer memory, std::size_t offset, std::int64_t count) {
    return [=, this] { webgpu::view<std::uint32_t>(gpu, memory, offset, {count}); };
  };
  EXPECT_THAT([] { webgpu::device({}); }, fails_with<InvalidArgument>("instance is null"));
  EXPECT_THAT([&] { webgpu::queue(gpu, nullptr); }, fails_with<InvalidArgument>("encoder is null"));
  EXPECT_THAT([] { webgpu::view<float>({}, nullptr, 0, {1}); }, fails_with<InvalidArgument>("not from webgpu::device"));
  EXPECT_THAT(view_of(nullptr, 0, 1), fails_with<InvalidArgument>("buffer is null"));
  EXPECT_THAT(view_of(buffer(64), 4, 16), fails_with<InvalidArgument>("a buffer of 64 bytes"));
  EXPECT_THAT(view_of(buffer(64, WGPUBufferUsage_Vertex), 0, 1), fails_with<InvalidArgument>("usage Storage"));
  EXPECT_THAT(view_of(buffer((128 << 20) + 4), 4, 32 << 20), fails_with<Unsupported>("needs 134217732 bytes"));

  const Numbers keys = scattered(200);
  const View<std::uint32_t> on_device = put(keys, buffer(800));
  const auto scratch = webgpu::view<std::byte>(gpu, buffer(1 << 20, WGPUBufferUsage_Storage), 0, {1 << 20});
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(handles.device, nullptr);
  const SortOptions options{.algorithm = Radix{}, .queue = webgpu::queue(gpu, encoder), .scratch = scratch};
  EXPECT_THAT([&] { sort(on_device, options); }, fails_with<InvalidArgument>("usage CopyDst"));

  WGPUBuffer destroyed = buffer(800);
  const View<std::uint32_t> gone = put(keys, destroyed);
  wgpuQueueSubmit(queue, 0, nullptr);
  wgpuBufferDestroy(destroyed);
  EXPECT_THAT([&] { sort(gone, {.queue = options.queue}); }, fails_with<DeviceError>("with a validation error"));
  submit(encoder);
  EXPECT_EQ(to_host(on_device), keys);
}

}  // namespace
}  // namespace lanesort::test
