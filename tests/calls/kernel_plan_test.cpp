// What lets users' kernels fit a frame: plans, a count on the device, and the functions.
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include <lanesort/kernel.hpp>

#include "api/devices.hpp"
#include "support/devices.hpp"
#include "support/keys.hpp"

namespace lanesort::test {
namespace {

class FrameKernels : public DeviceTest {
 protected:
  /// `function` of each element, on the device.
  template <class Out, class In, class Function>
  static std::vector<Out> mapped(const Device& on, const std::vector<In>& in, Function function) {
    Array<Out> out(on, {in.size()});
    parallel_for(
        Items{in.size()}, [=](auto at, auto to, auto from) { to[at] = function(from[at]); }, out, to_device(on, in));
    return to_host(out);
  }

  /// Against long double, and against the CPU's bits.
  template <class T>
  static void check_exp_and_log() {
    using Limits = std::numeric_limits<T>;
    using Word = ir::BitsOf<T>;
    Random random(sizeof(T));
    std::vector<T> xs{0,
                      -T(0),
                      1,
                      -1,
                      Limits::infinity(),
                      -Limits::infinity(),
                      Limits::quiet_NaN(),
                      Limits::max(),
                      Limits::lowest(),
                      Limits::min(),
                      Limits::denorm_min(),
                      std::log(Limits::max()),
                      std::log(Limits::min())};
    for (int i = 0; i < 3000; ++i) {
      const T share = static_cast<T>(random() >> 11) * T(0x1p-52) - 1;
      xs.insert(xs.end(),
                {std::bit_cast<T>(static_cast<Word>(random())), share * std::log(Limits::max()), 1 + share / 2, share});
    }
    const auto check = [&](auto function, long double (*exact)(long double)) {
      const std::vector<T> found = mapped<T>(device(), xs, function);
      const std::vector<T> on_cpu = mapped<T>(Device(), xs, function);
      for (std::size_t i = 0; i < xs.size(); ++i) {
        const auto expected = static_cast<T>(exact(xs[i]));
        if (std::isnan(expected)) {
          ASSERT_TRUE(std::isnan(found[i])) << xs[i];
          continue;
        }
        const Word a = std::bit_cast<Word>(on_cpu[i]);
        const Word b = std::bit_cast<Word>(expected);
        ASSERT_LE(std::max(a, b) - std::min(a, b), 1U) << xs[i];
        // A device may flush a subnormal result.
        if (std::fpclassify(on_cpu[i]) == FP_SUBNORMAL && found[i] == 0) continue;
        ASSERT_EQ(std::bit_cast<Word>(found[i]), a) << xs[i];
      }
    };
    check([](auto x) { return lanesort::exp(x); }, [](long double x) { return std::exp(x); });
    check([](auto x) { return lanesort::log(x); }, [](long double x) { return std::log(x); });
  }
};

TEST_P(FrameKernels, ExpAndLogAreAccurateAndTheSameEverywhere) {
  check_exp_and_log<float>();
  if (device() == Device() || detail::backend_of(device())->facts().doubles) check_exp_and_log<double>();
}

TEST_P(FrameKernels, BitsAreCountedAsInTheStandardLibrary) {
  std::vector<std::uint64_t> xs{0};
  for (int bit = 0; bit < 64; ++bit) xs.insert(xs.end(), {1ULL << bit, 0xdeadbeefcafef00d >> bit});
  const auto pack = [](auto x, auto count, auto zeros) {
    return count(x) + 100 * zeros(x) + 10000 * zeros(cast<std::uint32_t>(x)) + 1000000 * zeros(cast<std::uint8_t>(x)) +
           10000000 * count(cast<std::uint16_t>(x));
  };
  std::vector<int> expected;
  for (const std::uint64_t x : xs)
    expected.push_back(pack(
        x, [](auto y) { return std::popcount(y); }, [](auto y) { return std::countl_zero(y); }));
  const auto function = [=](auto x) {
    return pack(
        x, [](auto y) { return lanesort::popcount(y); }, [](auto y) { return lanesort::countl_zero(y); });
  };
  EXPECT_EQ(mapped<int>(device(), xs, function), expected);
}

TEST_P(FrameKernels, APlanRunsOnOtherArraysValuesAndCountsWithNoTrace) {
  int traces = 0;
  const auto scale = [&traces](auto at, auto out, auto in, auto spare, auto factor) {
    if constexpr (ir::Traced<decltype(factor)>) ++traces;
    out[at] = in[at] * factor + cast<int>(spare.size());
  };
  std::vector<int> numbers(2000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Array<int> all = to_device(device(), numbers);
  const View<const int> in = all.slice(0, 0, 2000, 2);
  Array<int> out(device(), {1000});
  Array<int> count(device(), {1});
  const KernelPlan<Items, View<int>, View<const int>, View<const int>, int> plan =
      plan_parallel_for({.count = count}, Items{1000}, scale, out, in, all, 0);
  Array<std::byte> scratch(device(), {plan.scratch_bytes()});
  traces = 0;

  for (const auto& [items, live, spare] :
       {std::array{1000, 1000, 7}, {1000, 300, 0}, {1, 5, 1}, {700, -1, 3}, {0, 9, 2}}) {
    copy(std::vector<int>(1000, -1), out);
    copy(std::array{live}, count);
    plan.run({.count = count, .scratch = scratch}, Items{items}, out.slice(0, items), in.slice(0, items),
             all.slice(0, spare), live);
    std::vector<int> expected(1000, -1);
    for (int i = 0; i < std::min(items, live); ++i) expected[i] = 2 * i * live + spare;
    EXPECT_EQ(to_host(out), expected) << items << " " << live;
  }
  EXPECT_EQ(traces, 0);

  EXPECT_THROW(plan.run(Items{1000}, out, in, all, 1), InvalidArgument);
  EXPECT_THROW(plan.run({.count = count}, Items{1001}, out, in, all, 1), InvalidArgument);
  EXPECT_THROW(plan.run({.count = count}, Items{1000}, out, all.slice(0, 1000), all, 1), InvalidArgument);
  EXPECT_THROW(plan.run({.count = count}, Items{1000}, out, in.slice(0, 999), all, 1), InvalidArgument);
  EXPECT_THROW(parallel_for({.count = count}, Items{10, 100}, scale, out, in, all, 1), InvalidArgument);
}

TEST_P(FrameKernels, APlanOfGroupsRunsAsManyAsItsCountSays) {
  if (device() == Device()) GTEST_SKIP() << "cpu has no groups";
  const auto reverse = [](auto g, auto data) {
    auto tile = g.template local<int>(g.size());
    const auto i = g.id() * g.size() + g.thread();
    tile[g.thread()] = data[i];
    g.barrier();
    data[i] = tile[g.size() - 1 - g.thread()];
  };
  std::vector<int> expected(5 * 64UL);
  std::iota(expected.begin(), expected.end(), 0);
  Array<int> data = to_device(device(), expected);
  const Array<int> count = to_device(device(), std::array{3});
  const auto plan = plan_launch({.count = count}, Groups{5, 64}, reverse, data);
  for (const int groups : {5, 2}) {
    plan.run({.count = count}, Groups{groups, 64}, data);
    for (auto at = expected.begin(); at < expected.begin() + 64L * std::min(groups, 3); at += 64)
      std::reverse(at, at + 64);
    EXPECT_EQ(to_host(data), expected);
  }
  EXPECT_THROW(plan.run({.count = count}, Groups{5, 32}, data), InvalidArgument);
}

INSTANTIATE_TEST_SUITE_P(Devices, FrameKernels, testing::ValuesIn(device_names()), device_label);

}  // namespace
}  // namespace lanesort::test
