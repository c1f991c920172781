// Every call on more elements than 31 and 32 bits can count. Inputs are functions of the position, so that whole
// results can be checked with no second copy.
#include <array>
#include <numeric>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"
#include "system/system.hpp"

namespace lanesort::test {
namespace {

using Byte = std::uint8_t;
using Size = std::int64_t;

std::uint64_t hash(Size i) {
  const std::uint64_t product = static_cast<std::uint64_t>(i) * 0x9E3779B97F4A7C15;
  return (product ^ product >> 29) * 0xD6E8FEB86659FD93;
}
constexpr auto key_at = [](Size i) { return static_cast<Byte>(hash(i) >> 56); };
constexpr auto value_at = [](Size i) { return static_cast<Byte>(hash(i) >> 48); };

template <class T>
T* data_of(const Array<T>& host) {
  return static_cast<T*>(host.erased().memory);
}

/// Calls `body(position, place)` for each position in `[begin, end)`, with its place in the stable sort of `key`.
template <class Key, class Body>
void for_each_place(Size begin, Size end, const Key& key, const Body& body) {
  std::array<Size, 256> next{};
  for (Size i = begin; i < end; ++i) ++next[key(i)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), begin);
  for (Size i = begin; i < end; ++i) body(i, next[key(i)]++);
}

struct Scale {
  std::string device;
  int bits;  // Arrays are a little longer than 2^bits.
};

void PrintTo(const Scale& scale, std::ostream* out) {
  *out << scale.device << " past 2^" << scale.bits;
}  // NOLINT(*-naming)

class Large : public testing::TestWithParam<Scale> {
 protected:
  const Size edge = Size{1} << GetParam().bits;
  const Size n = edge + 1537;
  const Device device = open();

  /// Whether there is room for arrays of `bytes` an element together, and on a GPU for a copy and `scratch` more.
  [[nodiscard]] bool fits(Size bytes, Size scratch, Size widest = 1) const {
    const Size host = static_cast<Size>(cli::os::physical_memory()) / 8 * 7;
    if (device == Device()) return n * (bytes + scratch) <= host;
    const DeviceFacts& facts = detail::backend_of(device)->facts();
    const auto needed = static_cast<std::uint64_t>(n * (bytes + scratch));
    return needed <= facts.memory_bytes / 8 * 7 && static_cast<std::uint64_t>(n * widest) <= facts.max_buffer_bytes &&
           n * (widest + (facts.is_real_gpu ? 0 : bytes + scratch)) <= host;
  }

  template <class T, class Element>
  Array<T> make(const Element& element) const {
    Array<T> host({}, {n});
    T* const data = data_of(host);
    for (Size i = 0; i < n; ++i) data[i] = static_cast<T>(element(i));
    if (device == Device()) return host;
    return to_device(device, host);
  }

  template <class T>
  static Array<T> fetch(Array<T> array) {
    if (array.device() == Device()) return array;
    return to_device({}, array);
  }

  /// How many of `sorted` are not `element` of the position that the stable sort of `key` puts there.
  template <class T, class Key, class Element>
  Size misplaced(Array<T> sorted, const Key& key, const Element& element, std::vector<Size> cuts = {}) const {
    const Array<T> host = fetch(std::move(sorted));
    const T* const data = data_of(host);
    cuts.push_back(n);
    Size wrong = 0;
    for (Size begin = 0; const Size end : cuts) {
      for_each_place(std::exchange(begin, end), end, key,
                     [&](Size i, Size place) { wrong += data[place] != static_cast<T>(element(i)); });
    }
    return wrong;
  }

  /// How many elements differ from `expected`, which is called on each position in turn.
  template <class T, class Expected>
  Size differing(Array<T> array, Expected expected) const {
    const Array<T> host = fetch(std::move(array));
    const T* const data = data_of(host);
    Size wrong = 0;
    for (Size i = 0; i < n; ++i) wrong += data[i] != static_cast<T>(expected(i));
    return wrong;
  }

  template <class Index>
  void check_argsort(bool by_columns) const {
    const Array<Byte> keys = make<Byte>(key_at);
    Array<Index> indices(device, {n});
    if (by_columns) {
      const Array<Byte> primary = make<Byte>([](Size i) { return key_at(i) >> 7; });
      lexsort({{keys}, {primary}}, indices);
    } else {
      argsort(keys, indices);
    }
    EXPECT_EQ(misplaced(std::move(indices), key_at, std::identity()), 0);
  }

 private:
  /// A simulator's limits are where a real device's would be, if 32 bits were 13.
  static Device open() {
    const Scale& scale = GetParam();
    if (!scale.device.starts_with("sim:")) return Device::open(scale.device);
    return simulator(scale.device.substr(4), [](backends::sim::Options& o) {
      o.facts.max_narrow_index = (1 << 13) - 1;
      o.facts.max_groups = {3, 3, 3};
    });
  }
};

TEST_P(Large, Sort) {
  if (!fits(2, 1)) GTEST_SKIP() << "too little memory";
  Array<Byte> keys = make<Byte>(key_at);
  Array<Byte> falling(device, {n});
  sort_copy(keys, falling, {.descending = true});
  EXPECT_EQ(misplaced(
                std::move(falling), [](Size i) { return 255 - key_at(i); }, key_at),
            0);
  sort(keys);
  EXPECT_EQ(misplaced(std::move(keys), key_at, key_at), 0);
}

TEST_P(Large, SortWithOneKeyMoreOftenThanACounterHolds) {
  if (!fits(1, 1)) GTEST_SKIP() << "too little memory";
  const auto key = [this](Size i) { return (i & (edge / 64 - 1)) == 1 ? key_at(i) : Byte{7}; };
  Array<Byte> keys = make<Byte>(key);
  sort(keys, {.threads = 1});
  EXPECT_EQ(misplaced(std::move(keys), key, key), 0);
}

TEST_P(Large, SortOfWholeLanes) {
  if (!fits(4, device == Device() ? 0 : 5, 4)) GTEST_SKIP() << "too little memory";

  const auto key = [](Size position) { return static_cast<std::uint32_t>(position / 2); };
  const Size step = 1'000'000'007;  // A prime, so that its multiples are a permutation of the positions.
  Array<std::uint32_t> keys = make<std::uint32_t>([&](Size i) { return key(i * step % n); });
  sort(keys);
  EXPECT_EQ(differing(std::move(keys), key), 0);
}

TEST_P(Large, SortByKey) {
  if (!fits(2, 2)) GTEST_SKIP() << "too little memory";
  Array<Byte> keys = make<Byte>(key_at);
  Array<Byte> values = make<Byte>(value_at);
  sort_by_key(keys, values);
  EXPECT_EQ(misplaced(std::move(keys), key_at, key_at), 0);
  EXPECT_EQ(misplaced(std::move(values), key_at, value_at), 0);
}

// On the CPU, keys of so few values go straight to their places, and leave their scratch untouched.
TEST_P(Large, Argsort) {
  const Size bytes = GetParam().bits == 31 ? 4 : 8;
  if (!fits(1 + bytes, device == Device() ? 0 : 3 + bytes, bytes)) GTEST_SKIP() << "too little memory";
  bytes == 4 ? check_argsort<std::uint32_t>(false) : check_argsort<std::int64_t>(false);
}

TEST_P(Large, Lexsort) {
  const Size bytes = GetParam().bits == 31 ? 4 : 8;
  if (!fits(2 + bytes, device == Device() ? 2 : 12 + 2 * bytes, bytes)) GTEST_SKIP() << "too little memory";
  bytes == 4 ? check_argsort<std::uint32_t>(true) : check_argsort<std::int64_t>(true);
}

TEST_P(Large, AKeyFunction) {
  if (!fits(1, 3)) GTEST_SKIP() << "too little memory";
  Array<Byte> keys = make<Byte>(key_at);
  sort(keys, by([](auto key) { return cast<Byte>(key >> 4); }));
  EXPECT_EQ(misplaced(
                std::move(keys), [](Size i) { return key_at(i) >> 4; }, key_at),
            0);
}

TEST_P(Large, AComparator) {
  if (!fits(1, 1)) GTEST_SKIP() << "too little memory";
  // Four long rises, which a merge sort gets through in seconds.
  const auto key = [shift = GetParam().bits - 6](Size i) {
    return static_cast<Byte>((i + 77) >> shift << 4 | value_at(i) >> 4);
  };
  Array<Byte> keys = make<Byte>(key);
  sort(keys, less([](auto a, auto b) { return a >> 4 < b >> 4; }));
  EXPECT_EQ(misplaced(
                std::move(keys), [&](Size i) { return key(i) >> 4; }, key),
            0);
}

TEST_P(Large, SegmentsOnBothSidesOfTheEdge) {
  if (!fits(1, 2)) GTEST_SKIP() << "too little memory";
  const std::vector<Size> offsets = {0, 5, edge - 100, edge + 100, edge + 103, n};
  Array<Byte> keys = make<Byte>(key_at);
  const Array<Size> on_device = to_device(device, offsets);
  sort(keys, {.segments = Segments::from_offsets(on_device)});
  EXPECT_EQ(misplaced(std::move(keys), key_at, key_at, offsets), 0);
}

TEST_P(Large, ACountPastTheEdge) {
  if (!fits(1, 1)) GTEST_SKIP() << "too little memory";
  Array<Byte> keys = make<Byte>(key_at);
  const Array<Size> count = to_device(device, std::vector{edge + 2});
  sort(keys, {.count = count});
  std::vector<Size> cuts(n - edge - 2);
  std::iota(cuts.begin(), cuts.end(), edge + 2);
  EXPECT_EQ(misplaced(std::move(keys), key_at, key_at, cuts), 0);
}

TEST_P(Large, RowsThatEndPastTheEdge) {
  if (!fits(1, 1)) GTEST_SKIP() << "too little memory";
  const Size length = std::min<Size>(edge / 16, 1 << 16) + 1;
  Array<Byte> keys = make<Byte>(key_at);
  sort(keys.slice(n % length, n).reshape({n / length, length}));
  std::vector<Size> cuts;
  for (Size cut = 0; cut < n; cut += cut < n % length ? 1 : length) cuts.push_back(cut);
  EXPECT_EQ(misplaced(std::move(keys), key_at, key_at, cuts), 0);
}

TEST_P(Large, ColumnsWhoseElementsLieFarApart) {
  if (!fits(1, 0)) GTEST_SKIP() << "too little memory";
  constexpr Size rows = 33;
  constexpr Size columns = 100;
  const Size pitch = edge / (rows - 1) + 1;
  Array<Byte> keys = make<Byte>(key_at);
  detail::ArrayRef matrix = keys.erased();
  matrix.shape = {rows, columns};
  matrix.strides = {pitch, 1};
  sort(View<Byte>(matrix), {.axis = 0});
  const auto expected = [&](Size i) {
    if (i % pitch >= columns || i / pitch >= rows) return key_at(i);
    std::array<Byte, rows> column{};
    for (Size row = 0; row < rows; ++row) column[row] = key_at(row * pitch + i % pitch);
    std::ranges::sort(column);
    return column[i / pitch];
  };
  EXPECT_EQ(differing(std::move(keys), expected), 0);
}

TEST_P(Large, TopK) {
  if (!fits(1, 1)) GTEST_SKIP() << "too little memory";
  const std::vector<Size> best = {edge + 9, 3, edge - 1, edge, n - 1};
  const Array<Byte> keys = make<Byte>([&](Size i) {
    return i == best[0] ? 255 : i == 3 || i == edge - 1 || i == edge || i == n - 1 ? 200 : key_at(i) / 2;
  });
  Array<Byte> values(device, {5});
  Array<Size> indices(device, {5});
  top_k(keys, 5, values, indices);
  EXPECT_EQ(to_host(values), (std::vector<Byte>{255, 200, 200, 200, 200}));
  EXPECT_EQ(to_host(indices), best);
}

TEST_P(Large, Searchsorted) {
  if (!fits(1, 0)) GTEST_SKIP() << "too little memory";
  const Array<Byte> sorted = make<Byte>([this](Size i) { return i < edge - 1 ? 1 : i < edge + 5 ? 3 : 5; });
  const Array<Byte> needles = to_device(device, std::vector<Byte>{0, 1, 3, 4, 5});
  Array<Size> found(device, {5});
  searchsorted(sorted, needles, found, {.side = Side::right});
  EXPECT_EQ(to_host(found), (std::vector<Size>{0, edge - 1, edge + 5, edge + 5, n}));
}

TEST_P(Large, Scans) {
  if (!fits(2, 0)) GTEST_SKIP() << "too little memory";
  Array<Byte> terms = make<Byte>(key_at);
  Array<Byte> sums(device, {n});
  exclusive_scan(terms, sums, 9);
  EXPECT_EQ(differing(std::move(sums), [sum = Size{9}](Size i) mutable { return std::exchange(sum, sum + key_at(i)); }),
            0);
  inclusive_scan(terms, terms, [](auto a, auto b) { return select(b > 250, b, a); });
  const auto last_high = [last = key_at(0)](Size i) mutable { return last = key_at(i) > 250 ? key_at(i) : last; };
  EXPECT_EQ(differing(std::move(terms), last_high), 0);
}

TEST_P(Large, ASumOfInt64WithAOneAtEachEnd) {
  if (!fits(8, 0, 8)) GTEST_SKIP() << "too little memory";
  Array<Size> terms = make<Size>([this](Size i) { return i == 0 || i == edge; });
  inclusive_scan(terms.slice(0, edge + 1), terms.slice(0, edge + 1));
  EXPECT_EQ(differing(std::move(terms), [this](Size i) { return i < edge ? 1 : i == edge ? 2 : 0; }), 0);
}

TEST_P(Large, AUsersKernelAndACopy) {
  if (!fits(2, 0)) GTEST_SKIP() << "too little memory";
  Array<Byte> out(device, {n});
  parallel_for(
      Items{n}, [](auto at, auto to) { to[at] = cast<Byte>(at.flat() % 251); }, out);
  Array<Byte> reversed(device, {n});
  copy(out.slice(0, n - 1, -1, -1), reversed);
  out = {};
  EXPECT_EQ(differing(std::move(reversed), [this](Size i) { return (n - 1 - i) % 251; }), 0);
}

TEST_P(Large, APlannedKernelWithACountPastTheEdge) {
  if (!fits(1, 0)) GTEST_SKIP() << "too little memory";
  Array<Byte> out = make<Byte>(key_at);
  const Array<Size> count = to_device(device, std::vector{edge + 2});
  const auto number = [](auto at, auto to) { to[at] = cast<Byte>(at.flat() % 251); };
  plan_parallel_for({.count = count}, Items{n}, number, out).run({.count = count}, Items{n}, out);
  EXPECT_EQ(differing(std::move(out), [this](Size i) { return i < edge + 2 ? i % 251 : key_at(i); }), 0);
}

TEST_P(Large, SortByKeyWithRows) {
  if (!fits(1, 1)) GTEST_SKIP() << "too little memory";
  const Size width = edge >> 9;
  const Size rows = n / width;
  std::vector<Byte> keys(rows);
  std::vector<Size> order(rows);
  for (Size i = 0; i < rows; ++i) keys[i] = key_at(i);
  for_each_place(0, rows, key_at, [&](Size i, Size place) { order[place] = i; });
  const Size first = n % width;
  Array<Byte> values = make<Byte>(value_at);
  sort_by_key(to_device(device, keys), values.slice(first, n).reshape({rows, width}));
  const auto moved = [&, shift = GetParam().bits - 9](Size i) {
    return value_at(i < first ? i : first + order[(i - first) >> shift] * width + ((i - first) & (width - 1)));
  };
  EXPECT_EQ(differing(std::move(values), moved), 0);
}

TEST_P(Large, Take) {
  if (!fits(2, 0)) GTEST_SKIP() << "too little memory";
  const Array<Byte> in = make<Byte>(key_at);
  Array<Byte> few(device, {3});
  take(in, to_device(device, std::vector<Size>{edge + 1, -1, 1 - n}), few);
  EXPECT_EQ(to_host(few), (std::vector{key_at(edge + 1), key_at(n - 1), key_at(1)}));

  const Size half = n / 2;  // The halves after the first element change places.
  Array<Byte> out(device, {n});
  copy(in.slice(0, 1), out.slice(0, 1));
  take(in.slice(1, n).reshape({2, half}), to_device(device, std::vector{1, 0}), out.slice(1, n).reshape({2, half}),
       {.axis = 0});
  EXPECT_EQ(differing(std::move(out), [&](Size i) { return key_at(i == 0 ? 0 : i <= half ? i + half : i - half); }), 0);
}

TEST_P(Large, Kth) {
  if (!fits(1, device == Device() ? 0 : 18)) GTEST_SKIP() << "too little memory";
  const std::vector<Size> ranks{n / 2, edge, n - 1};
  std::vector<Size> positions(3);
  for_each_place(0, n, key_at, [&](Size i, Size place) {
    for (int r = 0; r < 3; ++r) {
      if (place == ranks[r]) positions[r] = i;
    }
  });
  Array<Byte> values(device, {3});
  Array<Size> indices(device, {3});
  kth(make<Byte>(key_at), to_device(device, ranks), values, indices);
  EXPECT_EQ(to_host(indices), positions);
  EXPECT_EQ(to_host(values), (std::vector{key_at(positions[0]), key_at(positions[1]), key_at(positions[2])}));
}

TEST_P(Large, UnsortedTopKOfSegments) {
  if (!fits(1, device == Device() ? 0 : 18)) GTEST_SKIP() << "too little memory";
  const std::vector<Size> best{3, edge - 1, edge + 9, edge + 200, edge + 201, n - 1};
  const Array<Byte> keys = make<Byte>([&](Size i) {
    const bool is_best = (i < 4 || i > edge - 2) && std::ranges::count(best, i) != 0;
    return is_best ? 200 + i % 7 : key_at(i) / 2;
  });
  const Array<Size> offsets = to_device(device, std::vector<Size>{0, edge + 100, n});
  Array<Size> indices(device, {2, 3});
  top_k(keys, 3, Array<Byte>(device, {2, 3}), indices, {.segments = Segments::from_offsets(offsets), .sorted = false});
  EXPECT_EQ(to_host(indices), best);
}

/// Two sorted parts, of which the first ends past the edge.
auto two_rises(int bits) {
  const Size cut = (Size{1} << bits) + 5;
  return std::pair(cut, [=](Size i) { return static_cast<Byte>(i < cut ? i >> (bits - 7) : (i - cut) / 10); });
}

TEST_P(Large, Merge) {
  if (!fits(2, 0)) GTEST_SKIP() << "too little memory";
  const auto [cut, key] = two_rises(GetParam().bits);
  const Array<Byte> both = make<Byte>(key);
  Array<Byte> out(device, {n});
  merge(both.slice(0, cut), both.slice(cut, n), out);
  EXPECT_EQ(misplaced(std::move(out), key, key), 0);
}

TEST_P(Large, MergeByKey) {
  if (!fits(4, 0)) GTEST_SKIP() << "too little memory";
  const auto [cut, key] = two_rises(GetParam().bits);
  const Array<Byte> keys = make<Byte>(key);
  const Array<Byte> values = make<Byte>(value_at);
  Array<Byte> out_keys(device, {n});
  Array<Byte> out_values(device, {n});
  merge_by_key(keys.slice(0, cut), values.slice(0, cut), keys.slice(cut, n), values.slice(cut, n), out_keys,
               out_values);
  EXPECT_EQ(misplaced(std::move(out_keys), key, key), 0);
  EXPECT_EQ(misplaced(std::move(out_values), key, value_at), 0);
}

// Each drops only a few elements, so that its results too pass the edge.
TEST_P(Large, CopyIfAndUnique) {
  if (!fits(2, 0)) GTEST_SKIP() << "too little memory";
  const int shift = GetParam().bits - 6;
  const auto dropped_to = [&](Size i) { return (i + (Size{1} << shift) - 1) >> shift; };  // 1, 2^shift + 1 and so on.
  const Size kept = n - dropped_to(n - 1);
  const auto result = [](Size place) { return 1 + place % 251; };
  for (const bool by_flags : {true, false}) {
    const Array<Byte> in = make<Byte>(
        [&](Size i) { return by_flags && dropped_to(i) != dropped_to(i - 1) ? 0 : result(i - dropped_to(i)); });
    Array<Byte> out(device, {n});
    copy(std::vector<Byte>(n - kept), out.slice(kept, n));
    Array<Size> total(device, {1});
    by_flags ? copy_if(in, in, out, total) : unique(in, out, total);
    EXPECT_EQ(to_host(total)[0], kept);
    EXPECT_EQ(differing(std::move(out), [&](Size i) { return i < kept ? result(i) : 0; }), 0);
  }
}

/// Five runs, of which the second has more than `edge` elements.
std::vector<Size> run_offsets(Size edge, Size n) { return {0, 5, edge + 7, edge + 100, edge + 103, n}; }

auto keys_in(const std::vector<Size>& offsets) {
  return [=](Size i) {
    return i >= offsets[1] && i < offsets[2] ? 2 : std::ranges::upper_bound(offsets, i) - offsets.begin();
  };
}

/// Of `value_at` between each two offsets.
template <class T>
std::vector<T> sums_between(const std::vector<Size>& offsets) {
  std::vector<T> sums;
  for (std::size_t run = 1; run < offsets.size(); ++run) {
    Size sum = 0;
    for (Size i = offsets[run - 1]; i < offsets[run]; ++i) sum += value_at(i);
    sums.push_back(static_cast<T>(sum));
  }
  return sums;
}

TEST_P(Large, RunLengthEncode) {
  const Size bytes = GetParam().bits == 31 ? 4 : 8;
  if (!fits(2 + bytes, 0, bytes)) GTEST_SKIP() << "too little memory";
  const std::vector<Size> expected = run_offsets(edge, n);
  const auto check = [&]<class Index>(Array<Index> offsets) {
    Array<Byte> keys(device, {n});
    Array<Size> total(device, {1});
    run_length_encode(make<Byte>(keys_in(expected)), keys, offsets, total);
    EXPECT_EQ(to_host(total)[0], 5);
    EXPECT_EQ(to_host(keys.slice(0, 5)), (std::vector<Byte>{1, 2, 3, 4, 5}));
    EXPECT_EQ(to_host(offsets.slice(0, 6)), std::vector<Index>(expected.begin(), expected.end()));
  };
  bytes == 4 ? check(Array<std::uint32_t>(device, {n + 1})) : check(Array<Size>(device, {n + 1}));
}

TEST_P(Large, ReduceByKey) {
  if (!fits(4, 0)) GTEST_SKIP() << "too little memory";
  const std::vector<Size> offsets = run_offsets(edge, n);
  Array<Byte> keys(device, {n});
  Array<Byte> sums(device, {n});
  Array<Size> total(device, {1});
  reduce_by_key(make<Byte>(keys_in(offsets)), make<Byte>(value_at), keys, sums, total);
  EXPECT_EQ(to_host(total)[0], 5);
  EXPECT_EQ(to_host(keys.slice(0, 5)), (std::vector<Byte>{1, 2, 3, 4, 5}));
  EXPECT_EQ(to_host(sums.slice(0, 5)), sums_between<Byte>(offsets));
}

TEST_P(Large, ReduceWholeAndInCountedSegments) {
  if (!fits(1, 1)) GTEST_SKIP() << "too little memory";
  const Array<Byte> terms = make<Byte>(value_at);
  std::vector<Size> expected = sums_between<Size>(run_offsets(edge, n));
  Array<Size> sums(device, {5});
  reduce(terms, sums.slice(0, 1), 9);
  EXPECT_EQ(to_host(sums.slice(0, 1))[0], std::accumulate(expected.begin(), expected.end(), Size{9}));
  const Array<Size> offsets = to_device(device, run_offsets(edge, n));
  const Array<int> count = to_device(device, std::vector{4});
  reduce(terms, sums, 0, {.segments = Segments::from_offsets(offsets), .count = count});
  expected.back() = 0;
  EXPECT_EQ(to_host(sums), expected);
}

std::vector<Scale> real_scales() {
  std::vector<Scale> scales;
  for (const std::string& device :
       std::getenv("LANESORT_TEST_DEVICES") != nullptr ? device_names() : std::vector<std::string>{"cpu"}) {
    if (!device.starts_with("sim")) scales.insert(scales.end(), {{device, 31}, {device, 32}});
  }
  return scales;
}

std::string label(const testing::TestParamInfo<Scale>& info) {
  return device_label({info.param.device, 0}) + "_" + std::to_string(info.param.bits);
}

TEST(Indices, ThatAreTooNarrowAreRefused) {
  const Byte key = 0;
  Byte best = 0;
  std::int32_t index = 0;
  std::uint32_t unsigned_index = 0;
  EXPECT_THROW(top_k(view(&key, {(1LL << 31) + 1}, {0}), 1, view(&best, {1}), view(&index, {1})), InvalidArgument);
  EXPECT_THROW(searchsorted(view(&key, {1LL << 32}, {0}), view(&key, {1}), view(&unsigned_index, {1})),
               InvalidArgument);
}

TEST(Buffers, ScratchMayBeLargerThanTheLargest) {
  constexpr Size length = 20000;
  for (const char* profile : {"nvidia", "minimal"}) {
    const Device device =
        simulator(profile, [](backends::sim::Options& o) { o.facts.max_buffer_bytes = 4 * length + 4096; });
    for (const Operation operation : {Operation::sort_by_key, Operation::argsort}) {
      for (const Algorithm& algorithm : {Algorithm{Merge{}}, Algorithm{Radix{}}}) {
        EXPECT_TRUE(
            sorts_right(device, {operation, DType::f32, {length}, Pattern::extremes, {.algorithm = algorithm}}));
      }
    }
    EXPECT_THROW(Array<float>(device, {2 * length}), OutOfMemory);
  }
}

INSTANTIATE_TEST_SUITE_P(Real, Large, testing::ValuesIn(real_scales()), label);
INSTANTIATE_TEST_SUITE_P(Lowered, Large,
                         testing::Values(Scale{"sim:nvidia", 13}, Scale{"sim:minimal", 13}, Scale{"cpu", 17}), label);

}  // namespace
}  // namespace lanesort::test
