// The members' codes go into a table that they index if their range is narrow, and otherwise into a hash table.
#include "composed/host_set.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <optional>

#include "composed/glue.hpp"
#include "core/layout.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/simd/loop_kernels.hpp"

namespace lanesort::composed {
namespace {

constexpr std::size_t set_block = 512;  // Keys whose codes are in the cache at once.
constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

template <class T>
std::span<T> host_items(Steps& steps, std::size_t count) {
  return host_span<T>(steps.temporary(detail::element_of<T>, {count}));
}

/// So few members that comparing each key with all of them is fastest.
template <class Code>
struct ListSet {
  static constexpr std::size_t most = 16 / sizeof(Code) - 1;

  void find(const Code* codes, std::size_t size, std::uint8_t* found) const {
    std::fill_n(found, size, 0);
    for (const Code member : members) {
      for (std::size_t i = 0; i < size; ++i) found[i] |= codes[i] == member;
    }
  }

  std::span<const Code> members;
};

/// A flag for each code in the members' range, and a clear one for all others. A byte holds 1 flag, or 8.
template <class Code, unsigned flags_a_byte>
class RangeSet {
 public:
  RangeSet(Steps& steps, std::span<const Code> members, cpu::CodeRange<Code> range)
      : low_(range.low),
        outside_(std::uint64_t{range.high - range.low} + 1),
        flags_(host_items<std::uint8_t>(steps, outside_ / flags_a_byte + 1).data()) {
    std::uint8_t* const flags = flags_;
    std::fill_n(flags, outside_ / flags_a_byte + 1, 0);
    for (const Code member : members) {
      std::uint8_t& byte = flags[(member - range.low) / flags_a_byte];
      byte = flags_a_byte == 1 ? 1 : byte | 1U << (member - range.low) % flags_a_byte;
    }
  }

  void find(const Code* codes, std::size_t size, std::uint8_t* found) const {
    const RangeSet set = *this;  // A copy, which no store to `found` can alias.
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint64_t flag = std::min<std::uint64_t>(static_cast<Code>(codes[i] - set.low_), set.outside_);
      const std::uint8_t byte = set.flags_[flag / flags_a_byte];
      found[i] = flags_a_byte == 1 ? byte : byte >> flag % flags_a_byte & 1;
    }
  }

 private:
  Code low_;
  std::uint64_t outside_;
  std::uint8_t* flags_;
};

/// A perfect hash table: it is so sparse that some multiplier gives each member a slot of its own.
template <class Code>
class PerfectSet {
 public:
  static constexpr int slot_bits = 13;
  static constexpr std::size_t slot_count = std::size_t{1} << slot_bits;
  static constexpr std::size_t most = 200;  // With this many, about one multiplier in twelve will do.

  /// Nothing if it finds no multiplier.
  static std::optional<PerfectSet> of(Steps& steps, std::span<const Code> members) {
    PerfectSet set;
    set.slots_ = host_items<Code>(steps, slot_count).data();
    const Code first = members[0];  // It marks a free slot, where finding it is right.
    std::fill_n(set.slots_, slot_count, first);
    for (int attempt = 0; attempt < 64; ++attempt, set.multiplier_ *= golden_ratio) {
      const auto place = [&](Code member) {
        const bool has_room = set.slot(member) == first && &set.slot(member) != &set.slot(first);
        if (has_room) set.slot(member) = member;
        return set.slot(member) == member;
      };
      if (std::ranges::all_of(members, place)) return set;
      for (const Code member : members) set.slot(member) = first;
    }
    return std::nullopt;
  }

  void find(const Code* codes, std::size_t size, std::uint8_t* found) const {
    const PerfectSet set = *this;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) found[i] = set.slot(codes[i]) == codes[i];
  }

 private:
  [[nodiscard]] Code& slot(Code code) const { return slots_[code * multiplier_ >> (64 - slot_bits)]; }

  Code* slots_ = nullptr;
  std::uint64_t multiplier_ = golden_ratio;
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
      const std::uint64_t mixed = (codes[i] ^ seed_) * golden_ratio;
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
  std::uint64_t seed_ = std::chrono::steady_clock::now().time_since_epoch().count() * golden_ratio;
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
    if (range.high == nan) {  // A NaN equals nothing, so it is no member.
      codes = {codes.begin(), std::remove(codes.begin(), codes.end(), nan)};
      if (!codes.empty()) range = kernels.range(codes.data(), codes.size());
    }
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
    in_parallel(size, find_some);
  };
  if (codes.size() <= ListSet<Code>::most) return find_all(ListSet<Code>{codes});
  // Flags may take as much memory as the hash table would, or a byte for each key. Bytes must also fit the cache.
  const std::uint64_t width = range.high - range.low;
  const std::uint64_t most_bytes = std::max(16 * codes.size(), size);
  constexpr std::uint64_t cached_bytes = 1 << 20;
  if (width < std::min(most_bytes, cached_bytes)) return find_all(RangeSet<Code, 1>(steps, codes, range));
  if (codes.size() <= PerfectSet<Code>::most && size >= PerfectSet<Code>::slot_count / 4) {
    if (const auto set = PerfectSet<Code>::of(steps, codes)) return find_all(*set);
  }
  if (width / 8 < most_bytes) return find_all(RangeSet<Code, 8>(steps, codes, range));
  find_all(HashSet<Code>(steps, codes));
}

}  // namespace

void look_up_on_host(Steps& steps, const ArrayRef& keys, const ArrayRef& members, const ArrayRef& out, bool invert) {
  if (!steps.runs("look the keys up in a table")) return;
  if (keys.element.bytes <= 4) return look_up_codes<std::uint32_t>(steps, keys, members, out, invert);
  look_up_codes<std::uint64_t>(steps, keys, members, out, invert);
}

}  // namespace lanesort::composed
