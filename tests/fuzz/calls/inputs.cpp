#include <algorithm>
#include <cstring>

#include "fuzz/calls/draw.hpp"
#include "support/scan_case.hpp"

namespace lanesort::fuzz {
namespace {

Bytes draw_values(DType type, std::int64_t count, Random& random) {
  const std::uint32_t bytes = facts_of(type).bytes;
  const std::int64_t kind = below(random, 6);
  Bytes keys = make_keys(type, count, kind < 2 ? any_pattern(random) : Pattern::random_bits, random);
  if (kind < 2) return keys;
  const std::int64_t spread = 1 + draw_size(one_in(random, 2) ? 300 : 1LL << 40, random);
  const std::int64_t centre = one_of<std::int64_t>(random, {0, 1, -spread / 2, -spread});
  const double scale = is_float(type) ? one_of(random, {1.0, 0.001, 1e-42, 1e-310}) : 1;
  const u128 base = u128{random()} << 64 | (one_in(random, 2) ? random() : ~std::uint64_t{0} - spread / 2);
  for (std::int64_t i = 0; i < count; ++i) {
    std::byte* const key = &keys[i * bytes];
    u128 bits = 0;
    std::memcpy(&bits, key, bytes);
    if (kind == 2) bits = base + below(random, spread);  // A narrow range anywhere, perhaps across a carry.
    if (kind == 3) bits >>= below(random, 8 * bytes);    // Every magnitude.
    std::memcpy(key, &bits, bytes);
    if (kind > 3) write_number({DType::f64, 0, scale * static_cast<double>(centre + below(random, spread))}, key, type);
  }
  return keys;
}

using Keys = std::vector<const std::byte*>;

void repeat_some(Keys& keys, Random& random) {
  const std::int64_t count = std::ssize(keys);
  const Keys few(
      keys.begin(),
      keys.begin() + 1 + draw_size(one_in(random, 2) ? std::min<std::int64_t>(count - 1, 5) : count - 1, random));
  const std::int64_t kind = below(random, 3);
  const std::int64_t run = 1 + draw_size(100, random);
  for (std::int64_t i = 0; i < count; ++i) {
    if (kind == 0) keys[i] = few[i / run % few.size()];
    if (kind == 1 || (kind == 2 && !one_in(random, run))) keys[i] = few[below(random, std::ssize(few))];
  }
}

void order_runs(Keys& keys, std::int64_t run, DType type, const SortOptions& order, Random& random) {
  const std::int64_t reversed_one_in = one_of(random, {1, 2, 1 << 30, 1 << 30});
  for (auto first = keys.begin(); first != keys.end();) {
    const Keys before(first, first + std::min(run, keys.end() - first));
    std::vector<std::int64_t> positions = stable_order(before, type, order);
    if (one_in(random, reversed_one_in)) std::reverse(positions.begin(), positions.end());
    for (const std::int64_t position : positions) *first++ = before[position];
  }
}

}  // namespace

Bytes draw_keys(DType type, const Setting& setting, const SortOptions& order, Random& random) {
  const std::int64_t count = setting.size();
  if (count == 0) return {};
  const std::uint32_t bytes = facts_of(type).bytes;
  const Bytes values = draw_values(type, count, random);
  Keys keys;
  for (std::int64_t i = 0; i < count; ++i) keys.push_back(&values[i * bytes]);
  if (one_in(random, 3)) repeat_some(keys, random);
  if (one_in(random, 2)) {
    order_runs(keys, one_of(random, {count, count, setting.length(), 1 + draw_size(count, random)}), type, order,
               random);
  }

  constexpr std::int64_t kinds_of_stray = 16;
  const Bytes strays = make_keys(type, kinds_of_stray, Pattern::extremes, random);
  const bool swaps = one_in(random, 2);
  for (auto left = one_of<std::int64_t>(random, {0, 0, 0, 1, 1, 3, count / 100, count / 20}); left > 0; --left) {
    const std::int64_t from_an_end = draw_size(count - 1, random);
    const std::byte*& key = keys[one_in(random, 2) ? from_an_end : count - 1 - from_an_end];
    if (swaps) {
      std::swap(key, keys[below(random, count)]);
    } else {
      key = &strays[below(random, kinds_of_stray) * bytes];
    }
  }

  Bytes joined(values.size());
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(&joined[i * bytes], keys[i], bytes);
  return joined;
}

SortCase draw_sort_case(const Setting& setting, Random& random) {
  SortCase c = random_sort_case(setting.shape, random);
  if (one_in(random, 3)) {  // Where the CPU has most of its special ways.
    c.key = one_of(random, {DType::i32, DType::u64, DType::f16, DType::f32, DType::f64, DType::f64});
    c.options.bits = {};
  }
  setting.apply_to(c);
  c.keys = draw_keys(c.key, setting, c.options, random);
  return c;
}

}  // namespace lanesort::fuzz
