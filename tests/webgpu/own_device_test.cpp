// The device that the library opens itself. Every call's own tests run on it too; these are what is particular to it.
#include <gmock/gmock.h>
#include <wgpu.h>

#include <numeric>
#include <thread>

#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "backends/rig.hpp"
#include "backends/webgpu/backend.hpp"
#include "kernel/fit.hpp"
#include "kernel/tracer.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

using backends::webgpu::WebgpuBackend;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(OwnDevice, HasSubgroupsAndTheAdaptersLimitsAndPromisesNoProgress) {
  const Device device = Device::open("webgpu");
  const DeviceFacts& facts = detail::backend_of(device)->facts();
  EXPECT_EQ(device.name(), "webgpu:0");
  EXPECT_FALSE(facts.forward_progress);
  if (!device.description().starts_with("llvmpipe")) GTEST_SKIP() << "the rest is about lavapipe";
  EXPECT_EQ(facts.subgroup_width, 8);
  EXPECT_EQ(facts.local_bytes, 32768);
  EXPECT_TRUE(facts.subgroup_barriers && !facts.is_real_gpu);
}

// The kernels' subgroups are half of lavapipe's, as on a GPU whose compiler picks a wider one.
TEST(OwnDevice, SortsWithinTheDefaultLimitsAndWithNoSubgroupBarriers) {
  std::unique_ptr<Backend> backend = backends::webgpu::open_standard("0");
  auto& facts = const_cast<DeviceFacts&>(backend->facts());
  ASSERT_TRUE(facts.local_bytes == 16384 && facts.max_group_size == 256 && facts.max_bindings == 8);
  ASSERT_FALSE(facts.subgroup_barriers);
  facts.subgroup_width = std::min(facts.subgroup_width, 4U);
  const Device device = detail::adopt(std::move(backend));
  EXPECT_TRUE(sorts_right(device, {Operation::sort, DType::i8, {20001}, Pattern::extremes, {.algorithm = Radix{}}}));
  EXPECT_TRUE(sorts_right(device, {Operation::sort, DType::f32, {200}, Pattern::extremes}));
}

// Only a real GPU gets these loops unrolled, so the compiler is called directly.
TEST(OwnDevice, UnrolledLoopsMayIndexOutOfBoundsWhereTheyDoNotRun) {
  auto& backend = dynamic_cast<WebgpuBackend&>(*detail::backend_of(Device::open("webgpu")));
  ir::Tracer tracer("unrolled", {1, 1, 1}, 1);
  const auto held = registers<std::uint32_t>(3);
  unrolled(4, [&](U32 i) { if_(i < 3, [&] { unrolled(2, [&](U32 j) { held[i] = 10 * i + j; }); }); });
  unrolled(3, [&](U32 i) { tracer.buffer<std::uint32_t>(0)[i] = held[2 - i]; });
  const ir::Kernel kernel = ir::fit_to_device(tracer.finish(), backend.facts(), std::array{ir::BufferPlace{}});
  const auto program = backends::webgpu::Compiler(backend.device(), true).compile(kernel);

  Rig rig(backend);
  const Buffer out = rig.put(std::vector<std::uint32_t>(3));
  const Buffer binding{out.memory, 0, out.offset + out.bytes};
  const auto offset = static_cast<std::uint32_t>(out.offset / 4);
  backend.launch(backend.own_queue(), {program.get(), {1, 1, 1}, {&binding, 1}, {&offset, 1}});
  EXPECT_THAT(rig.get<std::uint32_t>(out), testing::ElementsAre(21, 11, 1));
}

TEST(OwnDevice, CopiesAnyBytesAndNoOthers) {
  const Device device = Device::open("webgpu");
  std::vector<std::uint8_t> source(300);
  std::iota(source.begin(), source.end(), 1);
  std::vector<std::uint8_t> expected(301);
  const Array<std::uint8_t> from = to_device(device, source);
  Array<std::uint8_t> to = to_device(device, expected);
  for (int i = 0; i < 48; ++i) {
    const int at = 250 + i % 4;
    const int first = i / 4 % 4 + 4 * i;
    const int count = std::array{1, 6, 40}[i / 16];
    copy(from.slice(first, first + count), to.slice(at, at + count));
    copy(to.slice(at, at + count), to.slice(i, i + count));
    copy(std::span(source).subspan(first, count), to.slice(at - 100, at - 100 + count));
    for (const int place : {at, i, at - 100}) std::copy_n(&source[first], count, &expected[place]);
    ASSERT_EQ(to_host(to), expected);
    ASSERT_EQ(to_host(to.slice(at, at + count)), std::vector(&source[first], &source[first + count]));
  }

  std::vector<std::uint8_t> several_transfers((17 << 20) + 3);
  for (std::size_t i = 0; i < several_transfers.size(); i += 4093) several_transfers[i] = i % 251;
  EXPECT_TRUE(to_host(to_device(device, several_transfers)) == several_transfers);
}

TEST(OwnDevice, ThreadsShareItAndMayDropArraysInFlight) {
  const Device device = Device::open("webgpu");
  const auto work = [&](std::uint32_t seed) {
    for (std::uint32_t i = 0; i < 20; ++i) {
      std::vector<std::uint32_t> keys(200);
      std::iota(keys.rbegin(), keys.rend(), seed * i);
      Array<std::uint32_t> sorted(device, {keys.size()});
      sort_copy(to_device(device, keys), sorted);
      sort(keys);
      EXPECT_EQ(to_host(sorted), keys);
    }
  };
  std::vector<std::jthread> threads;
  for (std::uint32_t seed = 1; seed <= 3; ++seed) threads.emplace_back(work, seed);
}

TEST(OwnDevice, LoopsThatLavapipeCutsShortAreReported) {
  const Device device = Device::open("webgpu");
  Rig rig(*detail::backend_of(device));
  ir::Tracer tracer("long_loop", {1, 1, 1}, 1);
  Var<std::uint32_t> x = 0;
  for_(tracer.scalar(0), [&](U32 i) { x = 3 * x + i; });
  tracer.buffer<std::uint32_t>(0)[0] = x;
  const ir::Kernel kernel = tracer.finish();

  const Buffer out = rig.put(std::vector<std::uint32_t>(1));
  for (const std::uint32_t iterations : {70000, 60000}) {
    std::uint32_t expected = 0;
    for (std::uint32_t i = 0; i < iterations; ++i) expected = 3 * expected + i;
    try {
      rig.run(kernel, {1, 1, 1}, {out}, {iterations});
      EXPECT_EQ(rig.get<std::uint32_t>(out)[0], expected);
    } catch (const DeviceError& error) {
      EXPECT_GT(iterations, 65535);
      EXPECT_THAT(error.what(), HasSubstr("65535 loop iterations"));
    }
  }
}

TEST(OwnDevice, AValidationErrorIsThrownAndHarmsNothing) {
  const Device device = Device::open("webgpu");
  Backend& backend = *detail::backend_of(device);
  const std::vector<std::uint32_t> words{1, 2, 3};
  const Array<std::uint32_t> array = to_device(device, words);
  backend.zero(backend.own_queue(), {array.erased().memory, 8, 8});
  EXPECT_THAT([&] { device.queue().wait(); }, ThrowsMessage<DeviceError>(HasSubstr("with a validation error")));
  EXPECT_EQ(to_host(array), words);
}

TEST(OwnDevice, OnceItIsLostEveryCallSaysSo) {
  const Device device = detail::adopt(backends::webgpu::open("0"));
  Array<std::uint32_t> keys = to_device(device, std::vector<std::uint32_t>{3, 1, 2});
  wgpuDeviceDestroy(dynamic_cast<WebgpuBackend&>(*detail::backend_of(device)).device().handle());
  const auto says_so = ThrowsMessage<DeviceError>(HasSubstr("webgpu:0 is lost"));
  EXPECT_THAT([&] { sort(keys); }, says_so);
  EXPECT_THAT([&] { return to_host(keys); }, says_so);
  EXPECT_THAT([&] { device.queue().wait(); }, says_so);
  EXPECT_THAT([&] { Array<float>(device, {4}); }, says_so);
}

}  // namespace
}  // namespace lanesort::test
