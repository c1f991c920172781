#include "cpu/runtime/cancellation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include <lanesort/array.hpp>
#include <lanesort/scan.hpp>
#include <lanesort/sort.hpp>

namespace lanesort::cpu {
namespace {

constexpr std::size_t length = 2 * cancellation_piece + 64;
constexpr std::uint32_t unwritten = 0xFFFFFFFF;

/// Polls at every chance, and cancels at poll number `last`, or never if that is 0.
class CancelAt final : public Cancellation {
 public:
  explicit CancelAt(int last) : Cancellation({}), last_(last) {}
  int polls = 0;

 private:
  bool poll() noexcept override { return ++polls == last_; }
  int last_;
};

enum class Keys : std::uint8_t { numbers, with_zeros, below_500, common, clusters, falling, appended };

template <class Key>
std::vector<Key> make_keys(Keys kind) {
  std::mt19937 random(1);
  std::vector<Key> keys(length);
  for (std::size_t i = 0; i < length; ++i) {
    const double any = static_cast<std::int32_t>(random() | 1);
    const double zero = i % 2 == 0 ? 0.0 : -0.0;
    const auto small = static_cast<double>(random() % 500);
    const std::array choices = {any,
                                i % 99 == 0 ? zero : any,
                                small,
                                i % 7 == 0 ? any : static_cast<double>(i % 3 + 1),
                                i % 50 == 0 ? any : static_cast<double>(i % 3 << 28) + small,
                                static_cast<double>(length - i),
                                i < length - length / 17 ? static_cast<double>(i) : small * 1000};
    keys[i] = static_cast<Key>(choices[static_cast<std::size_t>(kind)]);
  }
  return keys;
}

/// Some of the polls, and more of the early ones, which come in different passes.
std::vector<int> some_polls(int polls) {
  std::vector<int> chosen;
  for (int last = 1; last <= polls; last = last < 2 ? 2 : last < 8 ? last + 2 : 3 * last) chosen.push_back(last);
  return chosen;
}

/// How a sort sees an array of `length` elements.
struct Layout {
  Shape shape = {length};
  Shape strides = {1};
  SortOptions options;

  template <class T>
  View<T> of(std::vector<T>& array) const {
    return view(array.data(), shape, strides);
  }
};

template <class Key>
void expect_pairs_survive(Keys kind, const Layout& keys_layout, const Layout& values_layout) {
  const std::vector<Key> input = make_keys<Key>(kind);
  std::vector<Key> keys;
  std::vector<std::uint32_t> values(length);
  const auto sort_pairs = [&] {
    keys = input;
    std::iota(values.begin(), values.end(), 0);
    sort_by_key(keys_layout.of(keys), values_layout.of(values), keys_layout.options);
  };
  // The key that goes with each value, whichever way the arrays lie.
  const auto key_of_each_value = [&] {
    std::vector<Key> dense_keys(length);
    std::vector<std::uint32_t> dense_values(length);
    copy(keys_layout.of(keys), dense_keys);
    copy(values_layout.of(values), dense_values);
    std::vector<Key> result(length, Key{7777});
    for (std::size_t i = 0; i < length; ++i) result.at(dense_values[i]) = dense_keys[i];
    return result;
  };
  sort_pairs();
  const std::vector<std::uint32_t> sorted_values = values;
  const std::vector<Key> pairs = key_of_each_value();

  CancelAt never(0);
  ASSERT_TRUE(never.run(sort_pairs));
  EXPECT_TRUE(values == sorted_values);
  for (const int last : some_polls(never.polls)) {
    const bool finished = CancelAt(last).run(sort_pairs);
    EXPECT_TRUE(key_of_each_value() == pairs) << "keys " << int(kind) << ", poll " << last;
    EXPECT_TRUE(!finished || (keys_layout.options.threads > 1 && values == sorted_values));
    if (last == 1 && keys_layout.options.threads == 1) {
      EXPECT_FALSE(values == sorted_values);
    }
  }
}

TEST(Cancellation, SortByKeyKeepsEveryPair) {
  for (const int threads : {1, 3}) {
    const Layout whole = {.options = {.threads = threads}};
    expect_pairs_survive<float>(Keys::numbers, whole, whole);
    expect_pairs_survive<std::int64_t>(Keys::clusters, whole, whole);
    expect_pairs_survive<std::int32_t>(Keys::common, whole, whole);
  }
  const Layout whole = {.options = {.threads = 1}};
  expect_pairs_survive<std::int32_t>(Keys::below_500, whole, whole);
  expect_pairs_survive<std::int32_t>(Keys::falling, whole, whole);
  expect_pairs_survive<std::int32_t>(Keys::appended, whole, whole);
}

TEST(Cancellation, PairsStayTogetherIfOnlyOneArrayIsStaged) {
  constexpr std::size_t half = length / 2;
  for (const int axis : {1, all_axes}) {
    const Layout rows = {{2, half}, {half, 1}, {.axis = axis, .threads = 1}};
    const Layout columns = {{2, half}, {1, 2}, rows.options};
    expect_pairs_survive<float>(Keys::numbers, columns, rows);
    expect_pairs_survive<float>(Keys::numbers, rows, columns);
  }
}

template <class Key>
void expect_keys_survive(Keys kind, const Layout& layout) {
  const std::vector<Key> input = make_keys<Key>(kind);
  std::vector<Key> keys;
  const auto sort_keys = [&] {
    keys = input;
    sort(layout.of(keys), layout.options);
  };
  // In this order, only keys with the same bits tie, so the result does not depend on where they started.
  const auto contents = [&] {
    SortOptions options = layout.options;
    options.nans = Nans::by_sign;
    options.signed_zeros = true;
    sort(layout.of(keys), options);
    const std::span bytes = std::as_bytes(std::span(keys));
    return std::vector(bytes.begin(), bytes.end());
  };
  sort_keys();
  const std::vector<Key> sorted = keys;
  const std::vector<std::byte> expected = contents();

  CancelAt never(0);
  ASSERT_TRUE(never.run(sort_keys));
  EXPECT_TRUE(keys == sorted);
  for (const int last : {2, never.polls * 2 / 3}) {
    const bool finished = CancelAt(last).run(sort_keys);
    if (last == 2 && layout.options.threads == 1) {
      EXPECT_FALSE(finished || keys == sorted);
    }
    EXPECT_TRUE(contents() == expected) << "keys " << int(kind) << ", poll " << last;
  }
  EXPECT_GE(never.polls, 3);
}

TEST(Cancellation, SortInPlaceKeepsEveryKey) {
  for (const int threads : {1, 3}) {
    expect_keys_survive<float>(Keys::with_zeros, {.options = {.threads = threads}});
    expect_keys_survive<std::int64_t>(Keys::numbers, {.options = {.descending = true, .threads = threads}});
  }
  expect_keys_survive<double>(Keys::appended, {.options = {.threads = 1}});
  expect_keys_survive<float>(Keys::numbers, {{length / 64, 64}, {64, 1}, {.threads = 1}});
  expect_keys_survive<float>(Keys::numbers, {{length / 3, 3}, {3, 1}, {.axis = 0, .threads = 1}});
  for (const std::size_t step : {32, 2000}) {
    std::vector<std::uint64_t> offsets;
    for (std::size_t at = 0; at < length; at += step) offsets.push_back(at);
    expect_keys_survive<float>(Keys::numbers, {.options = {.segments = Segments::from_offsets(offsets), .threads = 1}});
  }
}

/// `call` writes `out`. It must give its usual result if it is not cancelled, and leave much unwritten if that is
/// early.
void expect_to_stop(std::size_t size, const std::function<void(std::vector<std::uint32_t>& out)>& call) {
  std::vector<std::uint32_t> expected(size);
  call(expected);
  std::vector<std::uint32_t> out;
  const auto run = [&] {
    out.assign(size, unwritten);
    call(out);
  };
  CancelAt never(0);
  ASSERT_TRUE(never.run(run));
  EXPECT_TRUE(out == expected);
  ASSERT_GE(never.polls, 1);
  for (const int last : some_polls(never.polls)) {
    EXPECT_FALSE(CancelAt(last).run(run));
    if (last <= (never.polls + 1) / 4 || last == 1) {
      EXPECT_GE(std::ranges::count(out, unwritten), size / 4) << "poll " << last << " of " << never.polls;
    }
  }
}

TEST(Cancellation, StopsCallsThatWriteElsewhere) {
  const SortOptions alone = {.threads = 1};
  for (const Keys kind : {Keys::numbers, Keys::common, Keys::falling, Keys::appended}) {
    SCOPED_TRACE(int(kind));
    const std::vector keys = make_keys<std::int32_t>(kind);
    expect_to_stop(length, [&](auto& out) { argsort(keys, out, alone); });
  }
  const std::vector wide = make_keys<double>(Keys::below_500);
  const std::vector keys = make_keys<std::int32_t>(Keys::numbers);
  const View<const std::uint32_t> bits = view(reinterpret_cast<const std::uint32_t*>(keys.data()), {length});
  expect_to_stop(length, [&](auto& out) { lexsort({keys, wide}, out, alone); });
  expect_to_stop(length / 16,
                 [&](auto& out) { searchsorted(bits, bits.slice(0, 0, length / 16), out, {.threads = 1}); });
  for (const std::size_t k : {std::size_t{8}, length / 8}) {
    std::vector<std::int32_t> values(k);
    expect_to_stop(k, [&](auto& out) { top_k(keys, k, values, out, {.threads = 1}); });
  }

  const Shape matrix = {length / 64, 64};
  expect_to_stop(length, [&](auto& out) { inclusive_scan(bits, out, {.threads = 1}); });
  for (const int axis : {0, 1}) {
    expect_to_stop(length, [&](auto& out) {
      inclusive_scan(bits.reshape(matrix), view(out.data(), matrix), {.axis = axis, .threads = 1});
    });
  }

  std::vector<std::uint32_t> out(length, unwritten);
  EXPECT_FALSE(CancelAt(2).run([&] { sort_copy(bits, out, alone); }));
  EXPECT_EQ(out.back(), unwritten);
}

TEST(Cancellation, SortsColumnsInPieces) {
  constexpr std::size_t rows = 64;
  constexpr std::size_t columns = 20 * cancellation_piece / rows + 3;
  std::vector<std::uint32_t> keys(2 * rows + columns);
  std::ranges::generate(keys, std::mt19937(1));
  std::vector<std::uint32_t> expected(rows * columns);
  std::vector<std::uint32_t> out(rows * columns, unwritten);
  const auto sort_into = [&](std::vector<std::uint32_t>& to) {
    sort_copy(view(keys.data(), {rows, columns}, {2, 1}), view(to.data(), {rows, columns}), {.axis = 0, .threads = 1});
  };
  sort_into(expected);
  CancelAt never(0);
  EXPECT_TRUE(never.run([&] { sort_into(out); }));
  EXPECT_TRUE(out == expected);

  out.assign(out.size(), unwritten);
  EXPECT_FALSE(CancelAt(never.polls).run([&] { sort_into(out); }));
  EXPECT_EQ(out.front(), expected.front());
  EXPECT_EQ(out.back(), unwritten);

  // The first poll comes while the output's pages are touched.
  out.assign(out.size(), unwritten);
  EXPECT_FALSE(CancelAt(1).run([&] { sort_into(out); }));
  EXPECT_EQ(std::ranges::count(out, unwritten), out.size());
}

TEST(Cancellation, LeavesAloneWhatIsShortOrCannotStop) {
  std::vector<std::int64_t> sums(length, 1);
  std::vector<std::int32_t> keys = make_keys<std::int32_t>(Keys::numbers);
  std::vector<std::uint32_t> order(1000);
  CancelAt first(1);
  EXPECT_TRUE(first.run([&] {
    argsort(std::span(keys).first(order.size()), order);
    inclusive_scan(sums, sums, {.threads = 3});
    sort(keys, by([](std::int32_t key) { return key; }), {.threads = 3});
  }));
  EXPECT_EQ(sums.back(), length);
  EXPECT_TRUE(std::ranges::is_sorted(keys));
}

TEST(Cancellation, ReachesAHelperWhileTheCallerWaitsForIt) {
  std::atomic<int> arrived = 0;
  const auto task = [&](std::size_t /*task*/, int worker) {
    ++arrived;
    while (worker == 0 ? arrived < 2 : !is_cancelled()) std::this_thread::yield();
  };
  CancelAt third(3);
  EXPECT_FALSE(third.run([&] { parallel_for(2, 2, task); }));
  EXPECT_EQ(third.polls, 3);
  EXPECT_FALSE(is_cancelled());
}

}  // namespace
}  // namespace lanesort::cpu
