// take and take_along_axis on every device, against the reference.
#include <array>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "support/devices.hpp"
#include "support/take_case.hpp"

namespace lanesort::test {
namespace {

class Takes : public DeviceTest {
 protected:
  Random random{std::hash<std::string>()(GetParam()) + testing::GTEST_FLAG(random_seed)};

  /// The message with which taking these from `length` elements is refused.
  template <class Index>
  static std::string refusal(std::size_t length, const std::vector<Index>& indices) try {
    Array<int> out(device(), {indices.size()});
    take(to_device(device(), std::vector<int>(length)), to_device(device(), indices), out);
    device().queue().wait();
    return "";
  } catch (const InvalidArgument& error) {
    return error.what();
  }
};

TEST_P(Takes, AnyElementsShapesAndStrides) {
  for (int i = 0; i < budget(120, 2); ++i) {
    Shape shape;
    const std::int64_t rank = 1 + below(random, 3);
    for (int d = 0; d < rank; ++d) shape.push_back(1 + below(random, rank == 1 ? 3000 : one_of(random, {1, 4, 20})));
    const int axis = below(random, 5) == 0 ? all_axes : static_cast<int>(below(random, rank));
    ASSERT_TRUE(takes_right(device(), random_take_case(shape, axis, random)));
  }
}

TEST_P(Takes, AnIndexOutOfRangeIsRefused) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  for (const std::int64_t bad : {std::int64_t{5}, std::int64_t{-6}, std::int64_t{1} << 32, most, -most - 1}) {
    EXPECT_NE(refusal<std::int64_t>(5, {0, bad, -5}).find("out of range"), std::string::npos) << bad;
  }
  EXPECT_EQ(refusal<std::int64_t>(5, {4, -5}), "");
  EXPECT_NE(refusal<std::int64_t>(0, {0}), "");
  EXPECT_EQ(refusal<std::int64_t>(0, {}), "");
  if (budget(1, 0) == 0) return;
  EXPECT_NE(refusal<std::uint32_t>(5, {~0U}), "");
  EXPECT_NE(refusal<std::uint64_t>(5, {~0ULL}), "");
  EXPECT_NE(refusal<std::int32_t>(5, {std::numeric_limits<std::int32_t>::min()}), "");
}

TEST_P(Takes, APlanTakesFewerIndicesAndACount) {
  const auto in = to_device(device(), std::vector{10, 11, 12, 13});
  const auto indices = to_device(device(), std::vector{3, -4, 99, 99});
  const auto count = to_device(device(), std::vector{2});
  auto out = to_device(device(), std::vector{0, 0, 0, 0});
  const Plan plan = plan_take(in, indices, out, {.count = count});
  plan.run(in, indices, out, {.count = count});
  EXPECT_EQ(to_host(out), (std::vector{13, 10, 0, 0}));
  plan.run(in.slice(0, 0, 2), to_device(device(), std::vector{-1}), out.slice(0, 3, 4), {.count = count});
  EXPECT_EQ(to_host(out), (std::vector{13, 10, 0, 11}));
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Takes, testing::ValuesIn(device_names()), device_label);

TEST(TakeOnTheCpu, SharesALongGatherAmongThreadsAndWritesNothingIfItRefuses) {
  std::vector<std::int64_t> in(300'000);
  std::iota(in.begin(), in.end(), 0);
  std::vector<std::int64_t> indices = in;
  std::ranges::shuffle(indices, Random(1));
  std::vector<std::int64_t> out(in.size());
  take(in, indices, out, {.threads = 3});
  EXPECT_EQ(out, indices);

  const std::vector<std::int64_t> before = out;
  std::ranges::reverse(indices);
  indices.back() = 300'000;
  EXPECT_THROW(take(in, indices, out, {.threads = 3}), InvalidArgument);
  EXPECT_EQ(out, before);
}

TEST(TakeOnTheCpu, RefusesShapesThatDoNotGoTogether) {
  const Array<float> in(Device(), {3, 4});
  Array<float> out(Device(), {3, 2});
  EXPECT_THROW(take(in, Array<int>(Device(), {2}), out, {.axis = 0}), InvalidArgument);
  EXPECT_THROW(take_along_axis(in, Array<int>(Device(), {2}), out), InvalidArgument);
  EXPECT_THROW(take_along_axis(in, Array<int>(Device(), {2, 2}), out), InvalidArgument);
  std::vector<int> same{0, 1};
  EXPECT_THROW(take(same, std::vector{1, 0}, same), InvalidArgument);
}

}  // namespace
}  // namespace lanesort::test
