// merge and merge_by_key on every device, against std::stable_sort of both inputs.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "support/devices.hpp"
#include "support/select_case.hpp"

namespace lanesort::test {
namespace {

SortCase random_merge_case(const Shape& shape, Random& random) {
  SortCase c = random_sort_case(shape, random);
  c.operation = one_of(random, {Operation::sort, Operation::sort_by_key});
  c.options.threads = 1 + static_cast<int>(below(random, 3));
  c.way = one_of(random, {Way::direct, Way::plan, Way::longer_plan});
  return c;
}

/// On a device this small, short inputs take the tiles that long ones do on others.
Device small_simulator(std::string_view profile, const std::function<void(backends::sim::Options&)>& change = {}) {
  return simulator(profile, [&](backends::sim::Options& o) {
    o.facts.compute_units = 1;
    if (change) change(o);
  });
}

class Merges : public DeviceTest {
 protected:
  /// Each device draws its own cases, so together they cover more.
  Random random{std::hash<std::string>()(GetParam() + testing::UnitTest::GetInstance()->current_test_info()->name()) +
                testing::GTEST_FLAG(random_seed)};

  [[nodiscard]] static int cases(int on_simulators) {
    return GetParam() == "cpu" ? 12 * on_simulators : budget(on_simulators, 2);
  }
};

using Ints = std::vector<std::int32_t>;

TEST_P(Merges, TiesTakeTheFirstInputFirst) {
  const auto on_device = [](const Ints& numbers) { return to_device(device(), numbers); };
  Array<std::int32_t> keys(device(), {6});
  Array<std::int32_t> values(device(), {6});
  merge_by_key(on_device({1, 3, 3}), on_device({0, 1, 2}), on_device({1, 2, 3}), on_device({3, 4, 5}), keys, values);
  EXPECT_EQ(to_host(keys), (Ints{1, 1, 2, 3, 3, 3}));
  EXPECT_EQ(to_host(values), (Ints{0, 3, 4, 1, 2, 5}));
  merge(on_device({}), on_device({6, 5, 4, 3, 2, 1}), keys, {.descending = true});
  EXPECT_EQ(to_host(keys), (Ints{6, 5, 4, 3, 2, 1}));
}

TEST_P(Merges, AnyKeysOrderAndLengths) {
  for (int i = 0; i < cases(8); ++i) {
    const std::int64_t longest = GetParam() == "cpu" && i % 4 == 0 ? 140000 : 12000;
    const auto length = [&] { return below(random, one_of<std::int64_t>(random, {1, 3, 300, longest, longest})); };
    SortCase c = random_merge_case({length()}, random);
    c.strides = one_of(random, {Strides::row_major, Strides::scrambled});
    ASSERT_TRUE(merges_right(device(), c, length(), i % 4 != 3));
  }
}

TEST_P(Merges, AnyAxisOfAnyView) {
  for (int i = 0; i < cases(4); ++i) {
    Shape shape{1 + below(random, 5), 1 + below(random, 3), 2};
    const int axis = static_cast<int>(below(random, 3));
    shape[axis] = below(random, one_of(random, {4, 100, 3000}));
    SortCase c = random_merge_case(shape, random);
    c.options.axis = axis;
    if (GetParam() == "cpu" && i % 4 == 0) c.way = Way::offloaded;
    c.strides = one_of(random, {Strides::row_major, Strides::scrambled});
    ASSERT_TRUE(merges_right(device(), c, below(random, 2 * shape[axis] + 2)));
  }
}

template <std::size_t words>
struct Event {
  std::int16_t day;
  std::int16_t hour;
  std::array<std::int32_t, words> id;

  bool operator==(const Event&) const = default;
};

/// Merges events under a key of two parts, a comparator, and a comparator that lies.
template <std::size_t words>
void check_users_orders(const Device& device, std::size_t length, bool descending, Random& random) {
  using E = Event<words>;
  std::vector<E> all(2 * length + 100);
  for (int i = 0; E & event : all)
    event = {static_cast<std::int16_t>(below(random, 40) - 9), static_cast<std::int16_t>(below(random, 24)), {i++}};
  const auto before = [&](const E& a, const E& b) {
    return descending ? std::tie(b.day, b.hour) < std::tie(a.day, a.hour)
                      : std::tie(a.day, a.hour) < std::tie(b.day, b.hour);
  };
  const std::vector<E> by_id = all;
  const auto middle = all.begin() + length;
  std::stable_sort(all.begin(), middle, before);
  std::stable_sort(middle, all.end(), before);
  const auto a = to_device(device, std::vector(all.begin(), middle));
  const auto b = to_device(device, std::vector(middle, all.end()));
  const auto merged = [&](const auto& order) {
    Array<E> out(device, {all.size()});
    merge(a, b, out, order, {.descending = descending});
    return to_host(out);
  };
  for (const E& event : merged(less([](auto x, auto y) { return (get(x, &E::day) + get(y, &E::hour)) % 3 == 0; })))
    ASSERT_EQ(event, by_id.at(event.id[0]));
  std::stable_sort(all.begin(), all.end(), before);
  EXPECT_EQ(merged(by([](auto e) { return std::tuple(get(e, &E::day), get(e, &E::hour)); })), all);
  EXPECT_EQ(merged(by([](auto e) { return get(e, &E::day) * 24 + get(e, &E::hour); })), all);
  EXPECT_EQ(merged(less([](auto x, auto y) {
              return get(x, &E::day) * 24 + get(x, &E::hour) < get(y, &E::day) * 24 + get(y, &E::hour);
            })),
            all);
}

TEST_P(Merges, UsersOrders) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels would take too long to compile";
  check_users_orders<1>(device(), GetParam() == "cpu" ? 40000 : 500, true, random);
  check_users_orders<20>(device(), 700, false, random);
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Merges, testing::ValuesIn(device_names()), device_label);

TEST(MergesOnSimulators, TilesUnderUnfairSchedulesOddWidthsAndWideIndices) {
  Random random(1);
  for (const std::uint32_t width : {1, 4, 32, 128}) {
    const Device device = small_simulator(width == 32 ? "nvidia" : "amd", [&](backends::sim::Options& o) {
      o.facts.subgroup_width = width;
      o.facts.max_groups[0] = 4;
      if (width == 1) o.facts.architecture = Architecture::cpu;
      if (width == 4) o.facts.max_narrow_index = 100;
      if (width == 128) o.facts.local_bytes = 16384;
      o.seed = width;
    });
    for (int i = 0; i < 8; ++i) {
      SortCase c = random_merge_case(i % 2 == 0 ? Shape{below(random, 9000)} : Shape{5, i == 1 ? 3000 : 300}, random);
      c.strides = one_of(random, {Strides::row_major, Strides::scrambled});
      ASSERT_TRUE(merges_right(device, c, i == 0 ? 0 : below(random, i % 2 == 0 ? 9000 : 2000), i != 4)) << width;
    }
    if (width <= 32) check_users_orders<1>(device, 5000, width == 4, random);
  }
}

}  // namespace
}  // namespace lanesort::test
