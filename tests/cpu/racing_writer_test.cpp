// Every array and the scratch lie between pages that fault, so an access out of bounds ends the program.
#include "cpu/racing_writer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include <lanesort/sort.hpp>

#include "api/prepared.hpp"
#include "core/dtype.hpp"

namespace lanesort::cpu_test {
namespace {

using detail::ArrayRef;
using detail::Operation;
using Bytes = std::vector<std::byte>;

constexpr std::size_t length = std::size_t{1} << 17;

// Each leads the sort down another path, or fills bins that the others leave empty.
enum class Keys : std::uint8_t { any_bits, below_500, few_and_strays, two_clusters, appended, lowest, highest };
constexpr std::size_t key_kinds = 7;

Bytes make_keys(Keys kind, std::size_t key_bytes) {
  std::mt19937_64 random(1);
  Bytes keys(length * key_bytes);
  for (std::size_t i = 0; i < length; ++i) {
    const u128 noise = u128{random()} << 64 | random();
    const u128 middle = u128{1} << (8 * key_bytes - 2);
    const std::array<u128, key_kinds> choices = {noise,
                                                 random() % 500,
                                                 i % 9 == 0 ? noise : middle + random() % 3,
                                                 i % 50 == 0 ? noise : (i % 4 == 0 ? 0 : middle) + random() % 99,
                                                 i < length - length / 40 ? i : random() % length,
                                                 i % 2,
                                                 ~u128{i % 2}};
    std::memcpy(&keys[i * key_bytes], &choices[static_cast<std::size_t>(kind)], key_bytes);
  }
  return keys;
}

ArrayRef array_in(const Fenced& memory, DType type) {
  return detail::make_array({}, memory.bytes().data(), 0, element_for(type), true,
                            {memory.bytes().size() / facts_of(type).bytes});
}

void fill(const Fenced& memory, const Bytes& with) { std::memcpy(memory.bytes().data(), with.data(), with.size()); }

// Any position that is read from these bytes is far out of bounds.
void spoil(const Fenced& memory) { std::memset(memory.bytes().data(), 0x7B, memory.bytes().size()); }

template <class T>
bool are_distinct_positions(std::span<T> positions) {
  std::vector<char> seen(length);
  return std::ranges::all_of(positions, [&](T at) { return at < length && std::exchange(seen[at], 1) == 0; });
}

/// A call with scratch of exactly the size that it asks for.
class FencedCall {
 public:
  FencedCall(const detail::Call& call, SortOptions options)
      : call_(call), options_(std::move(options)), scratch_(detail::summarize(call, options_).scratch_bytes) {
    options_.scratch = array_in(scratch_, DType::u8);
  }

  /// Returns how many turns the writer had.
  int race(const Fenced& array, const std::function<void(int)>& write) const {
    spoil(scratch_);
    const RacingWriter writer(array.bytes(), write);
    detail::execute(call_, options_);
    return writer.turns();
  }

 private:
  detail::Call call_;
  SortOptions options_;
  Fenced scratch_;
};

/// From each kind of keys, changes them to another kind at each of the first turns, and then at every turn.
void change_keys(const detail::Call& call, const Fenced& keys, const std::function<void()>& before,
                 const std::function<bool()>& holds) {
  const std::size_t key_bytes = keys.bytes().size() / length;
  std::array<Bytes, key_kinds> kinds;
  for (std::size_t kind = 0; kind < key_kinds; ++kind) kinds[kind] = make_keys(Keys(kind), key_bytes);
  const std::array<FencedCall, 2> calls = {FencedCall(call, {.threads = 1}), FencedCall(call, {.threads = 3})};

  std::size_t round = 0;
  const auto race = [&](std::size_t first, const std::function<void(int)>& write) {
    fill(keys, kinds[first]);
    before();
    const int turns = calls[++round % 4 == 0 ? 1 : 0].race(keys, write);
    EXPECT_TRUE(turns > 0 && holds()) << "round " << round << ", keys of " << key_bytes << " bytes";
    return turns;
  };
  for (std::size_t first = 0; first < 5; ++first) {
    for (int at = 1, turns = 1; at <= std::min(turns, 12); ++at) {
      turns = race(first, [&](int turn) {
        if (turn == at) fill(keys, kinds[(first + 1 + at % (key_kinds - 1)) % key_kinds]);
      });
    }
    race(first, [&](int turn) { fill(keys, kinds[(first + turn) % key_kinds]); });
  }
}

TEST(RacingWriter, ArgsortStillGivesEachPositionOnce) {
  for (const DType type : {DType::u8, DType::i32, DType::f64}) {
    const Fenced keys(length * facts_of(type).bytes);
    const Fenced indices(length * 8);
    const std::array arrays{array_in(keys, type), array_in(indices, DType::i64)};
    change_keys(
        {.operation = Operation::argsort, .arrays = arrays}, keys, [&] { spoil(indices); },
        [&] { return are_distinct_positions(indices.as<std::uint64_t>()); });
  }
}

TEST(RacingWriter, SortByKeyKeepsEveryValue) {
  for (const DType type : {DType::f32, DType::u64, DType::u128}) {
    const Fenced keys(length * facts_of(type).bytes);
    const Fenced values(length * 4);
    const std::span positions = values.as<std::uint32_t>();
    const std::array arrays{array_in(keys, type), array_in(values, DType::u32)};
    change_keys(
        {.operation = Operation::sort_by_key, .arrays = arrays}, keys,
        [&] { std::iota(positions.begin(), positions.end(), 0); }, [&] { return are_distinct_positions(positions); });
  }
}

TEST(RacingWriter, KeysAloneStayInBounds) {
  for (const DType type : {DType::boolean, DType::i8, DType::f16, DType::f32, DType::i64}) {
    const Fenced keys(length * facts_of(type).bytes);
    const std::array arrays{array_in(keys, type)};
    change_keys(
        {.operation = Operation::sort, .arrays = arrays}, keys, [] {}, [] { return true; });
  }
}

TEST(RacingWriter, TopKStillGivesDistinctPositions) {
  for (const std::int64_t k : {32, 8192}) {
    const Fenced keys(length * 4);
    const Fenced values(k * 4);
    const Fenced indices(k * 8);
    const std::array arrays{array_in(keys, DType::u32), array_in(values, DType::u32), array_in(indices, DType::i64)};
    change_keys(
        {.operation = Operation::top_k, .arrays = arrays, .k = k}, keys, [&] { spoil(indices); },
        [&] { return are_distinct_positions(indices.as<std::uint64_t>()); });
  }
}

TEST(RacingWriter, KthAndMergeStayInBounds) {
  const Fenced keys(length * 4);
  const Fenced ranks(2 * 8);
  const Fenced values(2 * 4);
  const Fenced indices(2 * 8);
  std::ranges::copy(std::array{length / 2, length - 1}, ranks.as<std::uint64_t>().begin());
  const std::array selected{array_in(keys, DType::u32), array_in(ranks, DType::i64), array_in(values, DType::u32),
                            array_in(indices, DType::i64)};
  change_keys(
      {.operation = Operation::kth, .arrays = selected}, keys, [&] { spoil(indices); },
      [&] { return std::ranges::max(indices.as<std::uint64_t>()) < length; });

  const Fenced out(2 * length * 4);
  const Fenced out_values(2 * length * 4);
  const ArrayRef& in = selected[0];
  const std::array alone{in, in, array_in(out, DType::u32)};
  const std::array pairs{in, in, in, in, alone[2], array_in(out_values, DType::u32)};
  change_keys(
      {.operation = Operation::merge, .arrays = alone}, keys, [] {}, [] { return true; });
  change_keys(
      {.operation = Operation::merge_by_key, .arrays = pairs}, keys, [] {}, [] { return true; });
}

TEST(RacingWriter, LexsortStillGivesEachPositionOnce) {
  const Fenced keys(length * 8);
  const Fenced indices(length * 4);
  const std::vector<Column> columns(2, Column(array_in(keys, DType::u64), false));
  const std::array arrays{array_in(indices, DType::i32)};
  change_keys(
      {.operation = Operation::lexsort, .arrays = arrays, .columns = columns}, keys, [&] { spoil(indices); },
      [&] { return are_distinct_positions(indices.as<std::uint32_t>()); });
}

TEST(RacingWriter, SearchsortedStillGivesPlacesInTheArray) {
  const Fenced sorted(length * 4);
  const Fenced needles(4096);
  const Fenced places(4096);
  std::ranges::generate(needles.as<std::uint32_t>(), std::mt19937(1));
  const std::array arrays{array_in(sorted, DType::u32), array_in(needles, DType::u32), array_in(places, DType::u32)};
  const std::span keys = sorted.as<std::uint32_t>();
  const auto rise = [&](std::uint32_t step) {
    for (std::uint32_t i = 0; i < length; ++i) keys[i] = i * step;
  };
  rise(1U << 15);
  EXPECT_GT(FencedCall({.operation = Operation::searchsorted, .arrays = arrays}, {}).race(sorted, rise), 0);
  EXPECT_LE(std::ranges::max(places.as<std::uint32_t>()), length);
}

// Both calls read positions back from their output.
TEST(RacingWriter, AnOutputMayChangeToo) {
  const Fenced keys(length * 8);
  const Fenced values(length * 4);
  const Fenced indices(length * 8);
  const Fenced first_indices(length * 4);
  const std::array ordered{array_in(keys, DType::u64), array_in(indices, DType::i64)};
  const std::array selected{ordered[0], array_in(values, DType::u64), array_in(first_indices, DType::i64)};
  const FencedCall argsort({.operation = Operation::argsort, .arrays = ordered}, {.threads = 1});
  const FencedCall top_k({.operation = Operation::top_k, .arrays = selected, .k = length / 2}, {.threads = 1});
  for (const Keys kind : {Keys::any_bits, Keys::two_clusters}) {
    fill(keys, make_keys(kind, 8));
    EXPECT_GT(argsort.race(indices, [&](int /*turn*/) { spoil(indices); }), 0);
    EXPECT_GT(top_k.race(first_indices, [&](int /*turn*/) { spoil(first_indices); }), 0);
  }
}

TEST(RacingWriter, SegmentsMayChangeAfterTheirCheck) {
  const std::size_t count = page_bytes() / 2;
  const Fenced bounds(count * 8);
  const Fenced keys(length * 8);
  const Fenced indices(length * 8);
  const std::span offsets = bounds.as<std::uint64_t>();
  const std::vector<Column> columns(2, Column(array_in(keys, DType::u64), false));
  const std::array arrays{array_in(keys, DType::u64), array_in(indices, DType::i64)};
  const Bytes any_bits = make_keys(Keys::any_bits, 8);

  using Run = std::function<void(const SortOptions&)>;
  const auto in_fences = [](const detail::Call& call) -> Run {
    return [call](SortOptions options) {
      const Fenced scratch(detail::summarize(call, options).scratch_bytes);
      spoil(scratch);
      options.scratch = array_in(scratch, DType::u8);
      detail::execute(call, options);
    };
  };
  const std::array<Run, 5> runs = {
      in_fences({.operation = Operation::inclusive_scan, .arrays = arrays}),
      in_fences({.operation = Operation::sort, .arrays = std::span(arrays).first(1)}),
      in_fences({.operation = Operation::argsort, .arrays = arrays}),
      in_fences({.operation = Operation::lexsort, .arrays = std::span(arrays).last(1), .columns = columns}),
      [&](const SortOptions& options) {
        const auto is_less = [](std::uint64_t a, std::uint64_t b) { return a < b; };
        sort_by_key(keys.as<std::uint64_t>(), indices.as<std::uint64_t>(), less(is_less), options);
      }};

  std::mt19937_64 random(1);
  for (std::size_t number = 0; number < 6 * runs.size(); ++number) {
    // The check takes two turns, and is past the last offset at the third.
    const auto write = [&](int turn) {
      if (turn < 3) return;
      for (std::uint64_t& offset : offsets) offset = number % 3 == 0 ? random() : random() % (number % 3 * length);
    };
    for (std::size_t i = 0; i < count; ++i) offsets[i] = i * (length / count);
    fill(keys, any_bits);
    const RacingWriter writer(bounds.bytes(), write, 3);
    runs[number / 6]({.segments = Segments::from_offsets(offsets), .threads = number % 2 == 0 ? 1 : 3});
    EXPECT_EQ(writer.turns(), 3);
  }
}

// Were each partition to set apart only the newest strays, there would be as many passes as keys.
TEST(RacingWriter, CannotKeepAQuicksortGoing) {
  const Fenced memory(length * 4);
  const std::span keys = memory.as<std::int32_t>();
  const auto add_strays = [&](int turn) {
    keys[length / 2 + 2 * turn] = 1000;
    keys[length / 2 + 2 * turn + 1] = -1000;
  };
  add_strays(0);
  constexpr int most_turns = 1000;
  const RacingWriter writer(memory.bytes(), add_strays, most_turns);
  sort(keys, {.threads = 1});
  EXPECT_LT(writer.turns(), most_turns);
}

}  // namespace
}  // namespace lanesort::cpu_test
