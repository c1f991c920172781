// Bindings and provably uniform barriers: what the simulator refuses, and what the passes and the schedule make of it.
#include <numeric>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "core/dtype.hpp"
#include "kernel/fit.hpp"
#include "sim/rig.hpp"

namespace lanesort::test {
namespace {

using Places = std::vector<ir::BufferPlace>;

ir::Kernel bound(std::uint32_t threads, const Places& places, const Body& body) {
  return ir::bind_buffers(trace(threads, 1, body), places);
}

void copy_a_word(ir::Tracer& t, const Group& /*g*/) { words(t, 1)[0] = words(t, 0)[0]; }

TEST(Bindings, AreReadOnlyUnlessTheirAllocationIsWritten) {
  using enum ir::Access;
  EXPECT_EQ(bound(1, {{0, 0}, {1, 1}, {2, 1}}, copy_a_word).bindings, (std::vector{read, write, none}));
  EXPECT_EQ(bound(1, {{0, 0}, {1, 0}}, copy_a_word).bindings, (std::vector{write, write}));
  EXPECT_EQ(bound(1, {{0, 0}, {0, 0}}, copy_a_word).bindings, (std::vector{write}));
}

TEST(Bindings, TheSimulatorRefusesWhatWebgpuDoes) {
  Rig rig("webgpu");
  const Buffer all = rig.zeros(256);
  const auto part = [&](std::uint64_t offset, std::uint64_t bytes) { return Buffer{all.memory, offset, bytes}; };
  const auto fault = [&](const Places& places, const std::vector<Buffer>& ranges) {
    return message_of<DeviceError>([&] { rig.launch(bound(1, places, copy_a_word), 1, ranges, {0, 0}); });
  };
  EXPECT_EQ(fault({{0, 0}, {1, 0}}, {part(0, 256), part(256, 4)}), "");
  EXPECT_TRUE(mentions(fault({{0, 0}, {1, 0}}, {part(0, 260), part(256, 4)}), {"overlaps writable binding 0"}));
  EXPECT_TRUE(mentions(fault({{0, 0}, {1, 1}}, {part(0, 4), part(256, 4)}), {"only one of them is writable"}));
  EXPECT_TRUE(mentions(fault({{0, 0}, {1, 0}}, {part(0, 4), part(128, 4)}), {"misaligned", "128"}));

  const auto refusal = [&](const ir::Kernel& kernel) {
    return message_of<Unsupported>([&] { rig.device().compile(kernel); });
  };
  EXPECT_TRUE(mentions(refusal(trace(1, 1, copy_a_word)), {"addresses"}));
  Places nine(9);
  for (std::uint32_t i = 0; i < nine.size(); ++i) nine[i] = {i, i};
  const auto fill_nine = [](ir::Tracer& t, const Group& /*g*/) {
    for (std::uint32_t i = 0; i < 9; ++i) words(t, i)[0] = 1;
  };
  EXPECT_TRUE(mentions(refusal(bound(1, nine, fill_nine)), {"9 bindings"}));

  const auto barrier_if_set = [](ir::Tracer& t, const Group& g) {
    if_(words(t, 0)[0] != 0, [&] { g.barrier(); });
    words(t, 1)[g.thread()] = 1;
  };
  EXPECT_EQ(refusal(bound(4, {{0, 0}, {1, 1}}, barrier_if_set)), "");
  EXPECT_TRUE(mentions(refusal(bound(4, {{0, 0}, {0, 0}}, barrier_if_set)), {"not provably uniform", "bindings_test"}));
}

constexpr std::uint32_t lanes_in_test = 4;
constexpr std::uint32_t threads_in_test = 16;

/// Requires the same words as on a device that takes the kernel as it is, with room for one more word and with none.
void expect_same_with_uniform_barriers(const Body& body) {
  const ir::Kernel kernel = trace(threads_in_test, lanes_in_test, body);
  const auto run = [&](const char* profile, std::uint32_t local_words) {
    sim::Options options = sim::profile(profile);
    options.seed = local_words;
    options.facts.subgroup_width = lanes_in_test;
    options.facts.local_bytes = 4 * local_words;
    Rig rig(options);
    Words start(threads_in_test + 1);
    std::iota(start.rbegin(), start.rend(), 3);
    const Buffer data = rig.upload(start);
    rig.launch(ir::fit_to_device(kernel, options.facts, Places(1)), 1, {data}, {0});
    return rig.download(data);
  };
  const Words expected = run("nvidia", kernel.local_words);
  EXPECT_EQ(run("webgpu", kernel.local_words + 1), expected);
  EXPECT_EQ(run("webgpu", kernel.local_words), expected);
}

/// Gives each thread the value of the one at `thread ^ mask`, and changes it so that every use shows.
void swap_values(const Group& g, const Span<std::uint32_t>& posted, Var<std::uint32_t>& x, std::uint32_t mask) {
  const auto meet = [&] { mask < lanes_in_test ? g.subgroup().barrier() : g.barrier(); };
  posted[g.thread()] = x;
  const U32 own = x;
  meet();
  x = 3 * posted[g.thread() ^ mask] + own;
  meet();
}

TEST(UniformBarriers, ConditionsFromWritableMemoryAreProved) {
  expect_same_with_uniform_barriers([](ir::Tracer& t, const Group& g) {
    const auto data = words(t, 0);
    const auto posted = g.local(g.size());
    const U32 three = data[threads_in_test];
    Var<std::uint32_t> x = data[g.thread()];
    if_(
        three == 3, [&] { swap_values(g, posted, x, 5); }, [&] { swap_values(g, posted, x, 6); });
    // The bounds differ between threads, and the number of iterations does not.
    for_(g.thread(), three * g.size(), g.size(), [&](U32 i) {
      x += i;
      swap_values(g, posted, x, 9);
    });
    Var<std::uint32_t> left = three;
    while_([&] { return left != 0; },
           [&] {
             swap_values(g, posted, x, 15);
             x += posted[0];  // A borrowed word must have come back.
             g.barrier();
             left -= 1;
           });
    posted[g.thread()] = x;
    if_(three != 0, [&] { g.barrier(); });
    data[g.thread()] = posted[g.thread() ^ 1];
  });
}

TEST(UniformBarriers, SubgroupsThatDivergeMeetAtGroupBarriers) {
  expect_same_with_uniform_barriers([](ir::Tracer& t, const Group& g) {
    const auto data = words(t, 0);
    const auto posted = g.local(g.size());
    const U32 id = g.subgroup().id();
    Var<std::uint32_t> x = data[g.thread()];
    if_(
        id != 1,
        [&] {
          const U32 kept = 100 / (id - 1);  // It would divide by zero outside its branch.
          unrolled(2, [&](U32 i) {
            if_(i != id, [&] { swap_values(g, posted, x, 1); });
            x += kept + g.subgroup().shuffle_xor(x, 2);
          });
          for_(id, 7, 2, [&](U32 i) {
            swap_values(g, posted, x, 3);
            for_(g.subgroup().lane(), [&](U32 j) { x += i * j; });
          });
        },
        [&] { swap_values(g, posted, x, 2); });
    Var<std::uint32_t> left = id;
    while_([&] { return left != 0; },
           [&] {
             swap_values(g, posted, x, 1);
             left -= 1;
           });
    data[g.thread()] = x;
  });
}

Words falling(std::size_t count) {
  Words values(count);
  std::iota(values.rbegin(), values.rend(), 0);
  return values;
}

Words rising(std::size_t count) {
  Words values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// It counts the kernels that it compiles.
Device with_small_bindings(std::uint64_t bytes, int& compiled) {
  sim::Options options = sim::profile("webgpu");
  options.facts.max_buffer_bytes = bytes;
  options.edit = [&compiled](ir::Kernel& /*kernel*/) { ++compiled; };
  return detail::adopt(sim::make(options));
}

TEST(UniformBarriers, TheLibrarysKernelsNeedNoSubgroupBarriers) {
  constexpr int n = 9000;
  sim::Options options = sim::profile("webgpu");
  options.seed = 1;
  options.facts.subgroup_width = 32;
  options.facts.architecture = Architecture::hopper;
  const Device device = detail::adopt(sim::make(options));
  Array<std::uint32_t> keys = to_device(device, falling(n));
  Array<std::uint32_t> values = to_device(device, falling(n));
  sort_by_key(keys, values, {.algorithm = Radix{}});
  EXPECT_EQ(to_host(values), rising(n));
  sort(keys, {.descending = true, .algorithm = Radix{}});
  EXPECT_EQ(to_host(keys), falling(n));
  sort(keys.slice(n - 4000, n));
  EXPECT_EQ(to_host(keys.slice(n - 4000, n)), rising(4000));
}

TEST(Bindings, ArraysMayShareABufferInAnyWay) {
  constexpr int n = 5000;
  const Device device = Device::open("sim:webgpu");
  Words both = falling(2 * n + 1);
  Array<std::uint32_t> buffer = to_device(device, both);
  const auto sort_parts = [](const View<std::uint32_t>& all) {
    sort_by_key(all.slice(0, 0, 2 * n, 2), all.slice(0, 1, 2 * n, 2));
    sort_copy(all.slice(0, n), all.slice(n + 1, 2 * n + 1), {.descending = true});
  };
  sort_parts(buffer);
  sort_parts(view(both.data(), {both.size()}));
  EXPECT_EQ(to_host(buffer), both);
}

TEST(Bindings, APlanWithNoMemoryHasTheKernelsOfItsRuns) {
  constexpr int n = 5000;
  int compiled = 0;
  const Device device = with_small_bindings(1 << 20, compiled);
  const View<std::uint32_t> absent(detail::make_array(device, nullptr, 0, element_for(DType::u32), true, {n}));
  const Plan pairs = plan_sort_by_key(absent, absent, {.algorithm = Radix{}});
  const Plan sums = plan_inclusive_scan(absent, absent);
  const int planned = compiled;

  Array<std::uint32_t> keys = to_device(device, falling(n));
  Array<std::uint32_t> values = to_device(device, falling(n));
  pairs.run(keys, values);
  EXPECT_EQ(to_host(values), rising(n));
  sums.run(keys, values);
  sums.run(keys, keys);
  EXPECT_EQ(to_host(keys), to_host(values));
  EXPECT_EQ(to_host(keys).back(), n * (n - 1) / 2);
  EXPECT_EQ(compiled, planned);
}

TEST(Bindings, ScratchMayBeLargerThanOne) {
  constexpr int n = 20000;
  int compiled = 0;
  const Device device = with_small_bindings(100'000, compiled);
  Array<std::uint32_t> keys = to_device(device, falling(n));
  Array<std::uint32_t> values = to_device(device, falling(n));
  ASSERT_GT(plan_sort_by_key(keys, values, {.algorithm = Radix{}}).scratch_bytes(), 160'000);
  sort_by_key(keys, values, {.algorithm = Radix{}});
  EXPECT_EQ(to_host(keys), rising(n));
  EXPECT_EQ(to_host(values), rising(n));

  Words on_host = falling(3 * n);
  sort(on_host, {.device = device});
  EXPECT_EQ(on_host, rising(3 * n));
}

TEST(Bindings, WhatCannotBeBoundIsRefusedAndLosesNothing) {
  int compiled = 0;
  const Device device = with_small_bindings(1 << 20, compiled);
  Array<std::uint32_t> buffer = to_device(device, falling(1 << 18));
  const auto sort_in_own_buffer = [&] { sort(buffer.slice(0, 10000), {.scratch = buffer.slice(1 << 16, 1 << 18)}); };
  EXPECT_TRUE(mentions(message_of<InvalidArgument>(sort_in_own_buffer), {"scratch may not share a buffer"}));

  const_cast<DeviceFacts&>(detail::backend_of(device)->facts()).max_buffer_bytes = 1 << 16;
  const auto sort_far_apart = [&] { sort(buffer.slice(0, 0, 1 << 18, 1 << 10)); };
  EXPECT_TRUE(mentions(message_of<Unsupported>(sort_far_apart), {"needs 1044484 bytes", "at most 65536"}));
  EXPECT_EQ(to_host(buffer), falling(1 << 18));

  std::vector<Array<std::uint32_t>> a;
  while (a.size() < 9) a.push_back(to_device(device, rising(4)));
  const auto add_eight = [&] {
    parallel_for(
        Items{{4}}, [](auto at, auto out, auto... in) { out[at] = (in[at] + ...); }, a[0], a[1], a[2], a[3], a[4], a[5],
        a[6], a[7], a[8]);
  };
  EXPECT_TRUE(mentions(message_of<Unsupported>(add_eight), {"9 separate buffers", "allows a kernel 8"}));
}

}  // namespace
}  // namespace lanesort::test
