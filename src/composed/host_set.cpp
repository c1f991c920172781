// The members' codes go into a bitmap if their range is narrow, and otherwise into a hash table.
#include "composed/host_set.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

#include "composed/glue.hpp"
#include "core/layout.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/simd/loop_kernels.hpp"

namespace lanesort::composed {
namespace {

constexpr std::size_t set_block = 512;  // Keys whose codes are in the cache at once.
constexpr std::size_t set_grain = std::size_t{1} << 16;

template <class T>
std::span<T> host_items(Steps& steps, std::size_t count) {
  return {reinterpret_cast<T*>(as_operand(steps.temporary(detail::element_of<T>, {count})).host()), count};
}

/// So few members that comparing each key with all of them is fastest.
template <class Code>
struct ListSet {
  static constexpr std::size_t most = 32 / sizeof(Code);

  void find(const Code* codes, std::size_t size, std::uint8_t* found) const {
    std::fill_n(found, size, 0);
    for (const Code member : members) {
      for (std::size_t i = 0; i < size; ++i) found[i] |= codes[i] == member;
    }
  }

  std::span<const Code> members;
};

/// A bit for each code in the members' range, and a clear one for all others.
template <class Code>
class BitmapSet {
 public:
  BitmapSet(Steps& steps, std::span<const Code> members, cpu::CodeRange<Code> range)
      : low_(range.low),
        outside_(std::uint64_t{range.high - range.low} + 1),
        words_(host_items<std::uint64_t>(steps, outside_ / 64 + 1)) {
    std::ranges::fill(words_, 0);
    for (const Code member : members) words_[(member - low_) / 64] |= std::uint64_t{1} << (member - low_) % 64;
  }

  void find(const Code* codes, std::size_t size, std::uint8_t* found) const {
    const BitmapSet set = *this;  // A copy, which no store to `found` can alias.
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint64_t bit = std::min<std::uint64_t>(static_cast<Code>(codes[i] - set.low_), set.outside_);
      found[i] = set.words_[bit / 64] >> bit % 64 & 1;
    }
  }

 private:
  Code low_;
  std::uint64_t outside_;
  std::span<std::uint64_t> words_;
};

/// Open addressing over buckets of a few slots, each compared without a branch. A full bucket overflows into the next.
/// Few members get a sparse table, in which nearly every bucket has room.
template <class Code>
class HashSet {
 public:
  HashSet(Steps& steps, std::span<const Code> members) : empty_(members[0]) {
    const std::size_t count =
        std::bit_ceil(std::max(members.size() * 3 / 4, std::min<std::size_t>(4 * members.size(), 4096)));
    shift_ = 64 - std::countr_zero(count);
    buckets_ = host_items<Bucket>(steps, count);
    std::ranges::fill(buckets_, Bucket{empty_, empty_, empty_, empty_});
    const auto insert = [&](std::size_t begin, std::size_t end) {
      for_each_home(members.data() + begin, end - begin, [&](std::size_t /*i*/, Code code, std::size_t home) {
        for (; !holds(buckets_[home], code); home = (home + 1) & (count - 1)) {
          Bucket& slots = buckets_[home];
          if (slots[3] != empty_) continue;
          slots[(slots[0] != empty_) + (slots[1] != empty_) + (slots[2] != empty_)] = code;
          return;
        }
      });
    };
    for (std::size_t begin = 0; begin < members.size(); begin += set_block) {
      cpu::throw_if_cancelled(set_block);
      insert(begin, std::min(begin + set_block, members.size()));
    }
  }

  void find(const Code* codes, std::size_t size, std::uint8_t* found) const {
    const HashSet set = *this;
    set.for_each_home(codes, size, [&](std::size_t i, Code code, std::size_t home) {
      bool is_here = holds(set.buckets_[home], code);
      while (!is_here & (set.buckets_[home][3] != set.empty_)) {
        home = (home + 1) & (set.buckets_.size() - 1);
        is_here = holds(set.buckets_[home], code);
      }
      found[i] = is_here;
    });
  }

 private:
  using Bucket = std::array<Code, 4>;

  static bool holds(const Bucket& slots, Code code) {
    return (slots[0] == code) | (slots[1] == code) | (slots[2] == code) | (slots[3] == code);
  }

  /// Calls `body(i, code, first bucket)` for up to a block of codes, and fetches the buckets ahead.
  template <class Body>
  void for_each_home(const Code* codes, std::size_t size, const Body& body) const {
    constexpr std::size_t ahead = 32;
    std::array<std::size_t, set_block + ahead> homes;
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint64_t mixed = (codes[i] ^ seed_) * 0x9e3779b97f4a7c15;
      homes[i] = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> shift_;
    }
    std::fill_n(homes.begin() + size, ahead, 0);
    for (std::size_t i = 0; i < ahead; ++i) __builtin_prefetch(&buckets_[homes[i]]);
    for (std::size_t i = 0; i < size; ++i) {
      __builtin_prefetch(&buckets_[homes[i + ahead]]);
      body(i, codes[i], homes[i]);
    }
  }

  Code empty_;  // Marks a free slot. It is a member, so a search for it rightly succeeds at the first free slot.
  // No input is slow every time.
  std::uint64_t seed_ = std::chrono::steady_clock::now().time_since_epoch().count() * 0x9e3779b97f4a7c15;
  int shift_ = 0;
  std::span<Bucket> buckets_;
};

template <class Code>
void look_up_codes(Steps& steps, const ArrayRef& keys, const ArrayRef& members, const ArrayRef& out, bool invert) {
  const DType type = keys.element.type;
  const cpu::KeyFormat format(type, {});
  const cpu::CodeKernels<Code>& kernels = cpu::code_kernels<Code>();
  std::span<Code> codes = host_items<Code>(steps, members.size());
  kernels.to_codes(as_operand(members).host(), codes.size(), format, codes.data());
  cpu::CodeRange<Code> range = kernels.range(codes.data(), codes.size());
  if (is_float(type)) {
    constexpr std::uint64_t nan_bits = ~std::uint64_t{0};
    Code nan = 0;
    kernels.to_codes(reinterpret_cast<const std::byte*>(&nan_bits), 1, format, &nan);
    if (range.high == nan) codes = codes.first(std::ranges::remove(codes, nan).begin() - codes.begin());
    if (range.high == nan && !codes.empty()) range = kernels.range(codes.data(), codes.size());
  }

  const auto size = static_cast<std::size_t>(keys.size());
  const std::byte* const first_key = as_operand(keys).host();
  auto* const found = reinterpret_cast<std::uint8_t*>(as_operand(out).host());
  const auto find_all = [&](const auto& set) {
    const auto find_some = [&](std::size_t begin, std::size_t end) {
      alignas(64) std::array<Code, set_block> some;
      for (; begin < end; begin += set_block) {
        const std::size_t count = std::min(set_block, end - begin);
        std::uint8_t* const flags = found + begin;
        kernels.to_codes(first_key + begin * format.bytes, count, format, some.data());
        set.find(some.data(), count, flags);
        for (std::size_t i = 0; invert && i < count; ++i) flags[i] ^= 1;
      }
    };
    const int threads = size < 2 * set_grain ? 1 : cpu::threads_for(size, set_grain, cpu::thread_count());
    if (!cpu::parallel_until_cancelled(size, threads, find_some)) throw cpu::Cancelled();
  };
  if (codes.size() <= ListSet<Code>::most) return find_all(ListSet<Code>{codes});
  // A bitmap is taken while it is no larger than the hash table would be, or than a byte for each key.
  const std::uint64_t most_bits = std::max(128 * codes.size(), 8 * size);
  if (range.high - range.low >= most_bits) return find_all(HashSet<Code>(steps, codes));
  find_all(BitmapSet<Code>(steps, codes, range));
}

}  // namespace

void look_up_on_host(Steps& steps, const ArrayRef& keys, const ArrayRef& members, const ArrayRef& out, bool invert) {
  if (!steps.runs("look the keys up in a table")) return;
  if (keys.element.bytes <= 4) return look_up_codes<std::uint32_t>(steps, keys, members, out, invert);
  look_up_codes<std::uint64_t>(steps, keys, members, out, invert);
}

}  // namespace lanesort::composed
