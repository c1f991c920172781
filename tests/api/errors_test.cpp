// Bad calls get an error that names the cause, and lose nothing.

#include <lanesort/lanesort.hpp>

#include "api/prepared.hpp"
#include "core/layout.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

using Ints = std::vector<std::int32_t>;

template <class Kind = InvalidArgument>
void expect_refusal(const std::function<void()>& call, const std::string& words) {
  try {
    call();
    ADD_FAILURE() << "nothing was thrown; expected: " << words;
  } catch (const Kind& error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error.what());
  }
}

TEST(Errors, Devices) {
  EXPECT_EQ(Device::open("sim"), Device::open("sim:nvidia"));
  expect_refusal([] { Device::open("gpu"); }, "no device named \"gpu\"");
  expect_refusal([] { Device::open("opencl:x"); }, "a number must follow");
  expect_refusal([] { Device::open({"cpu\0\n", 5}); }, R"(no device named "cpu\x00\n"; the kinds are auto, cpu)");
  expect_refusal([] { Device::open("sim:voodoo"); }, "nvidia, amd");
  expect_refusal<Unsupported>([] { Device::open("opencl:99"); }, "");
  for (const Device& device : devices()) EXPECT_EQ(Device::open(device.name()), device);

  Ints host{2, 1};
  const Device sim = Device::open("sim");
  expect_refusal([&] { argsort(to_device(sim, host), host); }, "indices is on cpu, but keys is on sim:nvidia");
  expect_refusal([&] { lanesort::sort(host, {.queue = sim.queue()}); }, "the queue is on sim:nvidia");
  EXPECT_EQ(host, (Ints{2, 1}));
}

TEST(Errors, AxesShapesAndOptions) {
  Ints keys{6, 5, 4, 3, 2, 1};
  Ints other(6);
  const auto matrix = view(keys.data(), {2, 3});
  expect_refusal([&] { sort(matrix, {.axis = 2}); }, "axis 2 is out of range for an array of 2 dimensions");
  expect_refusal([&] { lanesort::sort(keys, {.axis = -2}); }, "axis -2");
  expect_refusal(
      [&] {
        argsort(matrix, view(other.data(), {3, 2}));
      },
      "indices has shape (3, 2), but must have (2, 3)");
  expect_refusal([&] { sort_by_key(keys, Ints(5)); }, "values has shape (5,)");
  expect_refusal([&] { top_k(keys, 7, Ints(7), Ints(7)); }, "k is 7");
  expect_refusal([&] { lexsort({}, other); }, "columns is empty");
  expect_refusal([&] { lanesort::sort(keys, {.bits = {0, 8}}); }, "unsigned keys, not to int32");
  expect_refusal([&] { lanesort::sort(std::vector<std::uint8_t>(3), {.bits = {4, 9}}); }, "bits [4, 9)");
  expect_refusal([&] { lanesort::sort(keys, {.threads = -1}); }, "threads is -1");
  expect_refusal([&] { lanesort::sort(keys, {.count = other}); }, "count must be one integer");
  expect_refusal([&] { sort(view(static_cast<float*>(nullptr), {3})); }, "null pointer");
  expect_refusal([&] { argsort(view(keys.data(), {(1LL << 31) + 1}, {0}), view(other.data(), {(1LL << 31) + 1})); },
                 "positions reach 2147483648");
  EXPECT_EQ(keys, (Ints{6, 5, 4, 3, 2, 1}));
}

TEST(Errors, SegmentsOnTheCpu) {
  Ints keys{6, 5, 4, 3, 2, 1};
  const auto by_offsets = [&](const Ints& offsets) {
    lanesort::sort(keys, {.segments = Segments::from_offsets(offsets)});
  };
  expect_refusal([&] { by_offsets({0, 4, 2}); }, "segment 1 runs backwards, from 4 to 2");
  expect_refusal([&] { by_offsets({0, 7}); }, "from 0 to 7, is out of range for 6 elements");
  expect_refusal([&] { by_offsets({-1, 2}); }, "from -1 to 2");
  expect_refusal([&] { by_offsets({0, -1}); }, "runs backwards, from 0 to -1");
  expect_refusal([&] { by_offsets({-2, -1}); }, "from -2 to -1, is out of range");
  expect_refusal(
      [&] {
        lanesort::sort(keys, {.segments = Segments::from_bounds(Ints{0, 1, 3}, Ints{4, 1, 6})});
      },
      "segment 0, from 0 to 4, overlaps segment 2");
  expect_refusal(
      [&] {
        lanesort::sort(keys, {.segments = Segments::from_bounds(Ints{3, 0}, Ints{6, 4})});
      },
      "segment 1, from 0 to 4, overlaps segment 0");
  expect_refusal(
      [&] {
        sort(view(keys.data(), {2, 3}), {.segments = Segments::from_offsets(Ints{0, 3})});
      },
      "takes a 1-D array");
  EXPECT_EQ(keys, (Ints{6, 5, 4, 3, 2, 1}));
}

TEST(Errors, Overlaps) {
  Ints data{3, 30, 1, 10, 2, 20};
  const View<std::int32_t> all = data;
  expect_refusal([&] { sort_copy(all.slice(0, 4), all.slice(2, 6)); }, "out overlaps in");
  expect_refusal([&] { sort_copy(all.slice(2, 5), all.slice(0, 3)); }, "out overlaps in");
  expect_refusal([&] { argsort(all.slice(0, 3), all.slice(2, 5)); }, "indices overlaps keys");
  expect_refusal([&] { sort_by_key(data, data); }, "keys overlaps values");
  expect_refusal([&] { sort(view(data.data(), {2, 3}, {0, 1})); }, "keys overlaps itself");
  expect_refusal([&] { copy(all.slice(0, 4), all.slice(1, 5)); }, "to overlaps from");

  sort_by_key(all.slice(0, 0, 6, 2), all.slice(0, 1, 6, 2));  // Interleaved arrays share no element.
  EXPECT_EQ(data, (Ints{1, 10, 2, 20, 3, 30}));
  sort_copy(data, data);
  EXPECT_EQ(data, (Ints{1, 2, 3, 10, 20, 30}));
}

TEST(Errors, LongInterleavedViewsDoNotOverlap) {
  const auto every = [](std::int64_t step, std::int64_t first) {
    return detail::make_array({}, nullptr, 4 * first, element_for(DType::f32), true, {1 << 22}, {step});
  };
  EXPECT_FALSE(overlap(every(2, 0), every(4, 1), true));
  EXPECT_TRUE(overlap(every(2, 0), every(4, 2), true));
}

TEST(Errors, TablesTooLargeToIndexAreNeverBuilt) {
  const auto summary = [](const Shape& shape, const SortOptions& options) {
    const std::array keys{detail::make_array(Device::open("sim"), nullptr, 0, element_for(DType::u8), true, shape)};
    return detail::summarize({.arrays = keys}, options);
  };
  EXPECT_EQ(summary({(1 << 21) + 1, 4097}, {.algorithm = Radix{.digit_bits = 11}}).algorithm, "merge");
  const auto count = to_device(Device::open("sim"), Ints{1});
  expect_refusal<Unsupported>(
      [&] {
        summary({(1LL << 32) + 5}, {.algorithm = Merge{1, 1}, .count = count});
      },
      "would number 4294967301");
}

TEST(Errors, APlanServesARunInPlaceOrNot) {
  int compiled = 0;
  const Device device =
      simulator("nvidia", [&](backends::sim::Options& o) { o.edit = [&](ir::Kernel&) { ++compiled; }; });
  std::vector<std::uint8_t> host(20000);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = static_cast<std::uint8_t>(i * 37);
  auto a = to_device(device, host);
  Array<std::uint8_t> b(device, a.shape());
  const Plan plan = plan_sort_copy(a, b);
  Array<std::byte> scratch(device, {plan.scratch_bytes()});
  compiled = 0;
  plan.run(a, b, {.scratch = scratch});
  plan.run(a, a, {.scratch = scratch});
  EXPECT_EQ(compiled, 0);
  std::stable_sort(host.begin(), host.end());
  EXPECT_EQ(to_host(a), host);
  EXPECT_EQ(to_host(b), host);
}

TEST(Errors, Scratch) {
  const Device device = Device::open("sim");
  auto keys = to_device(device, Ints(5000));
  Array<std::byte> scratch(device, {1 << 16});
  expect_refusal([&] { lanesort::sort(keys, {.scratch = scratch.slice(0, 100)}); },
                 "scratch has 100 bytes, and 20224 are needed");
  expect_refusal([&] { lanesort::sort(keys, {.scratch = scratch.slice(4, 1 << 16)}); },
                 "4 bytes past a multiple of 256");
  expect_refusal([&] { lanesort::sort(keys, {.scratch = Bytes(1 << 16)}); }, "scratch is on cpu");
}

TEST(Errors, SettingsThatCannotFit) {
  auto keys = to_device(Device::open("sim:nvidia"), std::vector<std::uint64_t>{3, 1, 2});
  const auto with = [&](const Algorithm& algorithm) {
    return [&, algorithm] { lanesort::sort(keys, {.algorithm = algorithm}); };
  };
  expect_refusal(with(Bitonic{.block_size = 1024, .items_per_thread = 16}),
                 "needs 65536 bytes of local memory for these elements, and sim:nvidia has 49152");
  expect_refusal(with(Merge{.block_size = 512, .items_per_thread = 16}), "needs 65536 bytes");
  expect_refusal(with(Radix{.block_size = 1024, .items_per_thread = 16}), "bytes of local memory");
  expect_refusal(with(Bitonic{.block_size = 100}), "block_size is 100, and must be a power of two");
  expect_refusal(with(Merge{.block_size = 2048}), "block_size is 2048");
  expect_refusal(with(Radix{.digit_bits = 12}), "digit_bits is 12");
  expect_refusal(with(Radix{.items_per_thread = -1}), "items_per_thread is -1");
  EXPECT_EQ(to_host(keys), (std::vector<std::uint64_t>{3, 1, 2}));
}

TEST(Errors, OutOfMemoryLeavesTheDataAndTheDeviceWhole) {
  const Device device = simulator("nvidia", [](backends::sim::Options& o) { o.facts.memory_bytes = 1 << 20; });
  const Ints host(20000, 7);
  auto keys = to_device(device, host);
  {
    const Array<std::byte> hog(device, {950000});
    EXPECT_THROW(sort(keys), OutOfMemory);
    EXPECT_EQ(to_host(keys), host);
  }
  EXPECT_TRUE(sorts_right(device, {.operation = Operation::argsort, .shape = {20000}}));
  EXPECT_THROW(Array<std::byte>(device, {1LL << 50}), OutOfMemory);
}

/// Whatever `choose_sort` lets through must fit when it is traced.
TEST(Errors, TheBudgetCoversEveryKernel) {
  Random random(1);
  int accepted = 0;
  for (int i = 0; i < 400; ++i) {
    const Device device =
        Device::open(one_of(random, {"sim:nvidia", "sim:amd", "sim:intel", "sim:apple", "sim:minimal"}));
    const auto setting = [&](int log_limit) { return below(random, 3) == 0 ? 0 : 1 << below(random, log_limit + 1); };
    const int threads = setting(10);
    const int items = setting(5);
    const Algorithm algorithm = one_of<Algorithm>(random, {Auto{}, Bitonic{threads, items}, Merge{threads, items},
                                                           Radix{threads, items, static_cast<int>(below(random, 12))}});
    const Shape shape{one_of(random, {100, 1000, 4096, 1 << 20}), one_of(random, {1, 16})};
    const Element key = element_for(any_key_type(random));
    const std::array arrays{detail::make_array(device, nullptr, 0, key, true, shape),
                            detail::make_array(device, nullptr, 0, element_for(any_key_type(random)), true, shape)};
    const detail::Call call{.operation = Operation::sort_by_key, .arrays = arrays};
    const SortOptions options{.axis = 0, .algorithm = algorithm};
    try {
      detail::summarize(call, options);
    } catch (const InvalidArgument&) {
      EXPECT_TRUE(algorithm.index() != 0 && (threads != 0 || items != 0 || algorithm.index() == 3));
      continue;
    }
    ++accepted;
    EXPECT_NO_THROW(detail::trace_kernels(call, options)) << detail::summarize(call, options).text;
  }
  EXPECT_GT(accepted, 200);
}

}  // namespace
}  // namespace lanesort::test
