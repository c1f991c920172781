// Short sorts with a callable, on either side of each limit of their fast path.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include <lanesort/sort.hpp>

namespace lanesort::cpu_test {
namespace {

template <class Key, std::size_t Words>
struct Keyed {
  Key key;
  std::array<std::size_t, Words> payload;

  bool operator==(const Keyed&) const = default;
};

template <class Item, class Order>
void expect_stable_sorts(const Order& order, std::size_t length, bool descending) {
  using Key = decltype(Item::key);
  constexpr std::array<Key, 4> keys = {std::numeric_limits<Key>::max(), std::numeric_limits<Key>::lowest(), 1, 2};
  std::mt19937 random(length);
  std::vector<Item> items(length);
  for (std::size_t i = 0; i < length; ++i) items[i] = {keys[random() % keys.size()], {i}};
  std::vector<Item> expected = items;
  std::ranges::stable_sort(
      expected, [&](Key a, Key b) { return descending ? b < a : a < b; }, &Item::key);
  std::vector<std::uint64_t> positions;
  for (const Item& item : expected) positions.push_back(item.payload[0]);

  const SortOptions options = {.descending = descending};
  std::vector<Item> copied(length);
  std::vector<std::uint64_t> indices(length);
  std::vector<std::uint64_t> values(length);
  std::iota(values.begin(), values.end(), 0);
  std::vector<Item> in_place = items;
  lanesort::sort(in_place, order, options);
  sort_copy(items, copied, order, options);
  argsort(items, indices, order, options);
  sort_by_key(items, values, order, options);
  EXPECT_TRUE(in_place == expected && copied == expected && items == expected) << length << " of " << sizeof(Item);
  EXPECT_TRUE(indices == positions && values == positions) << length << " of " << sizeof(Item);
}

template <class Item>
void expect_stable_at_each_length() {
  for (const std::size_t length : {0, 1, 2, 3, 7, 8, 9, 64, 65, 113, 114, 256, 257}) {
    for (const bool descending : {false, true}) {
      expect_stable_sorts<Item>(by([](const Item& item) { return item.key; }), length, descending);
      expect_stable_sorts<Item>(less([](const Item& a, const Item& b) { return a.key < b.key; }), length, descending);
    }
  }
}

TEST(SmallCallable, SortsStably) {
  expect_stable_at_each_length<Keyed<float, 1>>();
  expect_stable_at_each_length<Keyed<std::uint64_t, 8>>();
}

TEST(SmallCallable, AKeyFunctionThatThrowsChangesNothing) {
  std::vector<int> keys = {3, 1, 2};
  const auto refuse_two = [](int key) { return key == 2 ? throw std::range_error("two") : key; };
  EXPECT_THROW(lanesort::sort(keys, by(refuse_two)), std::range_error);
  EXPECT_EQ(keys, (std::vector{3, 1, 2}));
}

}  // namespace
}  // namespace lanesort::cpu_test
