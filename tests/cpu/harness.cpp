#include "cpu/harness.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "cpu/cpu.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/sampling.hpp"
#include "ops/sort.hpp"

namespace lanesort::cpu_test {
namespace {

using Bytes = std::vector<std::byte>;

u128 low_bits(unsigned count) { return count >= 128 ? ~u128{0} : (u128{1} << count) - 1; }

// A key as the contract sees it: NaNs are in a group before or after the numbers.
struct Meaning {
  int group = 0;
  double number = 0;
  u128 integer = 0;
};

Meaning float_meaning(u128 bits, DType type, const KeyOrder& order) {
  double number = std::bit_cast<double>(static_cast<std::uint64_t>(bits));
  if (type == DType::f32) number = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == DType::f16) number = static_cast<float>(std::bit_cast<f16>(static_cast<std::uint16_t>(bits)));
  if (type == DType::bf16) number = static_cast<float>(std::bit_cast<bf16>(static_cast<std::uint16_t>(bits)));
  const bool negative = bits >> (8 * facts_of(type).bytes - 1) != 0;
  if (!std::isnan(number)) return {0, number, number == 0 && order.signed_zeros && !negative ? 1U : 0U};
  if (order.nans == Nans::by_sign) return {negative ? -1 : 1, 0, negative ? ~bits : bits};
  return {order.nans == Nans::last && order.descending ? -1 : 1};
}

Meaning meaning_of(u128 bits, DType type, const KeyOrder& order) {
  if (is_float(type)) return float_meaning(bits, type, order);
  if (type == DType::boolean) return {0, 0, bits != 0 ? 1U : 0U};
  if (order.end_bit != 0) return {0, 0, bits & low_bits(order.end_bit) & ~low_bits(order.begin_bit)};
  const bool negative = is_signed_integer(type) && bits >> (8 * facts_of(type).bytes - 1) != 0;
  return {negative ? -1 : 0, 0, bits};
}

// Positions `[begin, end)` of `keys`, in their stable order.
std::vector<std::size_t> reference_order(const u128* keys, std::size_t begin, std::size_t end, const Case& test) {
  std::vector<Meaning> meanings;
  for (std::size_t i = begin; i < end; ++i) meanings.push_back(meaning_of(keys[i], test.type, test.order));
  std::vector<std::size_t> order(end - begin);
  std::iota(order.begin(), order.end(), begin);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t i, std::size_t j) {
    const Meaning& a = meanings[(test.order.descending ? j : i) - begin];
    const Meaning& b = meanings[(test.order.descending ? i : j) - begin];
    if (a.group != b.group) return a.group < b.group;
    return a.number != b.number ? a.number < b.number : a.integer < b.integer;
  });
  return order;
}

u128 make_key(const Case& test, std::size_t i, std::mt19937_64& random) {
  const unsigned width = 8 * facts_of(test.type).bytes;
  const u128 noise = (u128{random()} << 64 | random()) & low_bits(width);
  const u128 sign = u128{1} << (width - 1);
  const u128 infinity = (sign - 1) & ~low_bits(facts_of(test.type).mantissa_bits);
  const u128 scrambler = u128{0x9E3779B97F4A7C15} << 64 | 0xD1B54A32D192ED03;
  switch (test.pattern) {
    case Pattern::late_tie:
      if (i - test.size / 2 < 3) return test.size % 3 == 0 ? sign : test.size % 3 == 1 ? noise | infinity : 0;
      if (random() % 1000 == 0 && test.size % 2 == 0) return i % 2 == 0 ? 0 : infinity | infinity >> 1;
      [[fallthrough]];
    case Pattern::numbers:
      return (noise & sign) | sign >> 2 | (noise & low_bits(width - 5));
    case Pattern::rare_tie:
      if (random() % 3000 == 0) return (noise & sign) | (i % 2 == 0 ? 0 : infinity | infinity >> 1);
      return (noise & sign) | sign >> 2 | (noise & low_bits(width - 5));
    case Pattern::specials:
      return (noise & sign) | std::array<u128, 6>{0, 1, infinity, infinity | noise, sign - 1, noise}[random() % 6];
    case Pattern::few_distinct:
      return random() % 5 * scrambler;
    case Pattern::few_specials:
      return (noise & sign) | (i % 3 != 0 ? 1 : std::array<u128, 3>{0, infinity, sign - 1}[test.size % 3]);
    case Pattern::three_and_strays:
      return random() % 2000 == 0 || i + 1 == test.size ? noise : random() % 3 * scrambler;
    case Pattern::all_equal:
      return scrambler;
    case Pattern::mostly_equal:
      return random() % 40 != 0 ? scrambler : i % 2 == 0 ? noise : scrambler ^ (noise & 7);
    case Pattern::one_outlier:
      return i == test.size / 3 ? sign - 1 : random() % 300;
    case Pattern::long_tails:
      return random() % 200 == 0 ? noise : (sign >> 1) + random() % 300;
    case Pattern::common_keys: {
      if (test.size % 7 == 0 && i == test.size / 3) return test.size % 2 == 0 ? sign : ~u128{0};
      // The places that the sort samples have no rare key, so it meets as many as it has room for, and more.
      const auto in_sample = [&](std::size_t samples) {
        const std::size_t stride = std::max<std::size_t>(test.size / samples, 1);
        return i == cpu::sample_position(i / stride, stride);
      };
      const bool sampled = in_sample(256) || in_sample(std::clamp<std::size_t>(test.size / 16, 1, 4096));
      if (!sampled && random() % 1000 < std::array<std::size_t, 5>{0, 1, 100, 499, 600}[test.size % 5])
        return (noise & ~sign) >> 2 | sign >> 3 | (noise & sign);
      constexpr std::array<std::size_t, 9> distinct = {1, 2, 3, 17, 100, 254, 255, 256, 300};
      const std::size_t which = (i / 100 % 4 == 0 ? i / 100 : random()) % distinct[test.size % distinct.size()];
      return which == 1 ? sign - 1 : which * scrambler;
    }
    case Pattern::both_zeros: {
      if (random() % 100 < std::array<std::size_t, 5>{40, 100, 1, 4, 90}[i / 700 % 5]) return noise & sign;
      const u128 nan = std::array<u128, 3>{infinity, infinity | infinity >> 1, infinity | noise}[test.size % 3];
      if (random() % 50 == 0 && test.size % 6 != 0) return nan;
      const std::size_t negatives = std::array<std::size_t, 5>{0, 5, 500, 950, 1000}[test.size % 5];
      return (random() % 1000 < negatives ? sign : 0) | (1 + random() % 9);
    }
    case Pattern::skewed:
      return noise >> random() % width;
    case Pattern::clusters:
      return sign >> 1 | (random() % 16 == 0 ? noise >> (2 + random() % (width - 2)) : noise & 1);
    case Pattern::organ_pipe:
      return std::min(i, test.size - i);
    case Pattern::sawtooth:
      return i % 64;
    default:
      return noise;
  }
}

std::vector<u128> make_keys(const Case& test) {
  std::mt19937_64 random(test.size * pattern_count + static_cast<std::size_t>(test.pattern));
  std::vector<u128> keys(test.size * test.slices);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    keys[i] = make_key(test, i % test.size, random) & low_bits(8 * facts_of(test.type).bytes);
  }
  std::vector<u128> head;
  for (const std::size_t i : reference_order(keys.data(), 0, test.sorted_head, test)) head.push_back(keys[i]);
  std::ranges::copy(head, keys.begin());
  if (test.pattern != Pattern::sorted && test.pattern != Pattern::reversed && test.pattern != Pattern::nearly_sorted) {
    return keys;
  }
  std::vector<u128> sorted;
  for (const std::size_t i : reference_order(keys.data(), 0, keys.size(), test)) sorted.push_back(keys[i]);
  if (test.pattern == Pattern::reversed) std::reverse(sorted.begin(), sorted.end());
  if (test.pattern == Pattern::nearly_sorted) std::swap(sorted.back(), sorted[sorted.size() * 15 / 16]);
  return sorted;
}

/// An array whose elements are surrounded by bytes that must not change.
class Buffer {
 public:
  Buffer(const Case& test, Layout layout, Element element) {
    const auto size = static_cast<std::int64_t>(test.size);
    const auto slices = static_cast<std::int64_t>(test.slices);
    shape_.element = element;
    shape_.slice_strides[0] = layout == Layout::padded_rows ? size + 3 : size;
    std::int64_t first = 0;
    if (layout == Layout::columns) {
      shape_.stride = slices + 1;
      shape_.slice_strides[0] = 1;
    } else if (layout == Layout::backwards) {
      shape_.stride = -1;
      shape_.slice_strides[0] = -size;
      first = size * slices - 1;
    }
    shape_.offset = (1 + first) * element.bytes;
    const std::int64_t last = std::abs((size - 1) * shape_.stride + (slices - 1) * shape_.slice_strides[0]);
    bytes_.assign(static_cast<std::size_t>(last + 3) * element.bytes, std::byte{0xAB});
  }

  void set(std::size_t slice, std::size_t i, const void* value) {
    const auto at =
        static_cast<std::int64_t>(slice) * shape_.slice_strides[0] + static_cast<std::int64_t>(i) * shape_.stride;
    std::memcpy(bytes_.data() + shape_.offset + at * shape_.element.bytes, value, shape_.element.bytes);
  }

  Operand operand() {
    Operand result = shape_;
    result.memory = bytes_.data();
    return result;
  }

  bool operator==(const Buffer& other) const {
    return std::memcmp(bytes_.data(), other.bytes_.data(), bytes_.size()) == 0;
  }

 private:
  Operand shape_;
  Bytes bytes_;
};

struct Arrays {
  Buffer keys;
  Buffer other;  // The copy, the values or the indices.
};

std::vector<std::size_t> slice_order(const u128* keys, const Case& test) {
  if (!test.segments) return reference_order(keys, 0, test.size, test);
  std::vector<std::size_t> order(test.size);
  std::iota(order.begin(), order.end(), 0);
  for (const auto& [begin, end] : *test.segments) {
    std::ranges::copy(reference_order(keys, begin, end, test), order.begin() + begin);
  }
  return order;
}

// The arrays before the call and after it.
std::pair<Arrays, Arrays> make_arrays(const Case& test) {
  const auto value_bytes = static_cast<std::uint32_t>(test.value_bytes);
  Element other = element_for(test.type);
  if (test.operation == Operation::argsort) other = element_for(value_bytes == 4 ? DType::u32 : DType::i64);
  if (test.operation == Operation::sort_by_key) other = {DType::opaque, value_bytes, 1};
  Arrays before = {{test, test.in, element_for(test.type)}, {test, test.out, other}};
  Arrays after = before;

  const std::vector<u128> all_keys = make_keys(test);
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> words((all_keys.size() * value_bytes + 7) / 8);
  std::ranges::generate(words, std::ref(random));
  for (std::size_t slice = 0; slice < test.slices; ++slice) {
    const u128* keys = all_keys.data() + slice * test.size;
    const auto* values = reinterpret_cast<const std::byte*>(words.data()) + slice * test.size * value_bytes;
    const std::vector<std::size_t> order = slice_order(keys, test);
    for (std::size_t i = 0; i < test.size; ++i) {
      const bool in_place = test.operation == Operation::sort || test.operation == Operation::sort_by_key;
      before.keys.set(slice, i, &keys[i]);
      after.keys.set(slice, i, &keys[in_place ? order[i] : i]);
      if (test.operation == Operation::sort_copy) after.other.set(slice, i, &keys[order[i]]);
      if (test.operation == Operation::argsort) after.other.set(slice, i, &order[i]);
      if (test.operation == Operation::sort_by_key) {
        before.other.set(slice, i, values + i * value_bytes);
        after.other.set(slice, i, values + order[i] * value_bytes);
      }
    }
  }
  return {std::move(before), std::move(after)};
}

SortProblem make_problem(const Case& test, Arrays& arrays, std::vector<std::int64_t>& bounds) {
  SortProblem problem = {{.order = test.order}, arrays.keys.operand()};
  problem.slices = {
      static_cast<std::int64_t>(test.size), test.slices > 1 ? 1 : 0, {static_cast<std::int64_t>(test.slices)}};
  if (test.operation != Operation::argsort) problem.out = problem.in;
  if (test.operation == Operation::sort_copy) problem.out = arrays.other.operand();
  if (test.operation == Operation::argsort) problem.indices = arrays.other.operand();
  if (test.operation == Operation::sort_by_key) problem.values = arrays.other.operand();
  if (test.segments) {
    for (const auto& [begin, end] : *test.segments) bounds.insert(bounds.end(), {begin, end});
    problem.segments = {.begins = {bounds.data(), 0, element_for(DType::i64), 2},
                        .ends = {bounds.data(), 8, element_for(DType::i64), 2},
                        .count = static_cast<std::int64_t>(test.segments->size()),
                        .adjacent = test.adjacent};
  }
  return problem;
}

void flush_subnormals(bool on) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0x8040U) | (on ? 0x8040U : 0U));
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, %0" : : "r"(std::uint64_t{on} << 24));
#endif
}

// Returns whether the call kept within its scratch.
bool run_in_own_scratch(const SortProblem& problem, int threads) {
  const std::size_t size = cpu::outline(problem, {threads}).scratch_bytes;
  Bytes memory(size + 512, std::byte{0xCD});
  std::byte* const scratch = memory.data() + (-reinterpret_cast<std::uintptr_t>(memory.data()) & 255);
  cpu::run(problem, {threads, std::span(scratch, size)});
  return std::count(scratch + size, scratch + size + 256, std::byte{0xCD}) == 256;
}

}  // namespace

std::vector<std::int64_t> instruction_sets() {
  std::vector<std::int64_t> targets;
  std::vector<const void*> tables;
  hwy::SetSupportedTargetsForTest(0);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const void* table = &cpu::lane_kernels<std::int32_t>();
    if (std::ranges::count(tables, table) == 0) targets.push_back(target);
    tables.push_back(table);
  }
  hwy::SetSupportedTargetsForTest(0);
  return targets;
}

std::string check(const Case& test) {
  static const std::vector<std::int64_t> targets = instruction_sets();
  const auto [before, after] = make_arrays(test);
  std::string faults;
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    Arrays arrays = before;
    std::vector<std::int64_t> bounds;
    const char* const name = cpu::lane_kernels<std::int32_t>().instruction_set;
    flush_subnormals(test.flushes_subnormals);
    if (!run_in_own_scratch(make_problem(test, arrays, bounds), test.threads))
      faults += fmt::format("{}: scratch overrun. ", name);
    flush_subnormals(false);
    if (arrays.keys != after.keys || arrays.other != after.other) faults += fmt::format("{}: wrong result. ", name);
  }
  hwy::SetSupportedTargetsForTest(0);
  if (faults.empty()) return faults;
  const KeyOrder& order = test.order;
  return faults +
         fmt::format(
             "Operation {}, {} x {} {}, pattern {}, {}-byte values, {} threads, layouts {} and {}, descending {}, "
             "nans {}, signed zeros {}, bits {} to {}, sorted head {}",
             static_cast<int>(test.operation), test.slices, test.size, facts_of(test.type).name,
             static_cast<int>(test.pattern), test.value_bytes, test.threads, static_cast<int>(test.in),
             static_cast<int>(test.out), order.descending, static_cast<int>(order.nans), order.signed_zeros,
             order.begin_bit, order.end_bit, test.sorted_head);
}

}  // namespace lanesort::cpu_test
