// Radix select: an MSD radix sort of composites that follows only the buckets of a few wanted ranks. select.hpp defines
// composites. Each pass makes a histogram of the next digit in each bucket, and narrows the bucket to one digit.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "gpu/runtime/access.hpp"
#include "gpu/runtime/key_codec.hpp"

namespace lanesort::gpu {

/// The composites that share their top digits with a wanted one.
struct Bucket {
  static constexpr std::uint32_t header = 3;  // Words before the prefix.

  U32 open_bits;  // How many low bits of the composite's words are not yet known.
  U32 before;     // Composites below the bucket.
  U32 size;
  Words prefix;

  static Bucket from_words(const Words& w) { return {w[0], w[1], w[2], {w.begin() + header, w.end()}}; }
  [[nodiscard]] Words words() const { return concat({open_bits, before, size}, prefix); }

  /// The bits of each word that are not yet known.
  [[nodiscard]] Words open_mask() const;
  /// `open` is the `open_mask`.
  [[nodiscard]] Bool holds(const Words& composite, const Words& open) const;
};

/// The digits of a radix select, as a launch argument.
struct SelectDigits {
  std::uint32_t digit_bits = 0;
  std::uint32_t position_bits = 0;

  /// The most passes before a bucket has no more than `size` composites, which is at least 1.
  [[nodiscard]] std::uint32_t most_passes(std::uint32_t code_bits, std::uint32_t size) const;

  struct Traced {
    std::uint32_t digit_bits;
    U32 position_bits;
  };
  [[nodiscard]] Traced bind(Binder& binder) const { return {binder.setting(digit_bits), binder.scalar(position_bits)}; }
};

/// Calls its argument on each composite of a group, in some thread.
using Composites = std::function<void(const std::function<void(const Words& composite)>&)>;

/// The composites of `size` keys from position `first` on. The codec must outlive the result.
Composites composites_of(const Group& g, const KeyCodec& codec, const Cursor& keys, U32 first, U32 size);

/// What the groups that share a slice hand on from one launch to the next, as a launch argument.
struct SelectPass {
  std::uint32_t pass = 0;
  std::uint32_t passes = 0;
  Buffer buckets;
  Buffer histograms;

  static SelectPass reserve(Schedule& schedule, const SelectDigits& digits, std::uint32_t code_words,
                            std::uint32_t ranks, std::uint64_t slices, std::uint32_t passes);

  struct Traced {
    U32 pass;
    U32 passes;
    WordSpan buckets;
    WordSpan histograms;
  };
  [[nodiscard]] Traced bind(Binder& binder) const {
    return {binder.scalar(pass), binder.scalar(passes), binder.words(buckets), binder.words(histograms)};
  }
};

/// A group's part in the selection from one slice. The buckets are kept in local memory, and all have as many open
/// bits. Every thread makes each call.
class RadixSelect {
 public:
  /// Says whether the `buckets()` are narrow enough. It must hold once each has one composite.
  using IsDone = std::function<Bool()>;

  /// `ranks` are below `length`, which is that of the whole slice.
  RadixSelect(const Group& g, const SelectDigits::Traced& digits, std::uint32_t code_bits, Words ranks, U32 length,
              Composites composites);

  /// One for each rank.
  [[nodiscard]] std::vector<Bucket> buckets() const;

  /// Sets the buckets to the whole slice. It ends with a barrier.
  void start() const;
  /// Sets them to what the `last` launch of `shared_pass` left. It ends with a barrier.
  void resume(const SelectPass::Traced& last, U32 slice) const;

  /// Makes passes within the group, which must see every composite that is in a bucket.
  void narrow_until(const IsDone& is_done) const;

  /// One launch of groups that share a slice, of which one `leads`. Each narrows the buckets by the previous launch's
  /// histograms, and then counts the next digit or calls `finish`. Later launches only pass the buckets on.
  void shared_pass(const SelectPass::Traced& pass, U32 slice, Bool leads, const IsDone& is_done,
                   const std::function<void()>& finish) const;

 private:
  [[nodiscard]] std::uint32_t radix() const { return 1U << digits_.digit_bits; }
  [[nodiscard]] std::uint32_t rank_count() const { return static_cast<std::uint32_t>(ranks_.size()); }
  [[nodiscard]] std::uint32_t stored_words() const { return rank_count() * (Bucket::header + words_); }
  [[nodiscard]] U32 digit_shift(const Bucket& bucket) const;
  [[nodiscard]] U32 histogram_of(const std::vector<Bucket>& buckets, std::uint32_t which) const;
  void set_whole_slice() const;
  void load_buckets(const WordSpan& stored) const;
  void for_each_counter(const std::vector<Bucket>& buckets, const std::function<void(U32 counter)>& body) const;
  void count() const;
  void add_counts_to(const WordSpan& histograms) const;
  void narrow(const std::vector<Bucket>& now) const;
  void for_each_digit_up_to(U32 rank, const Bucket& bucket, const WordSpan& counts,
                            const std::function<void(U32 digit, U32 before, U32 count)>& body) const;

  const Group& g_;
  SelectDigits::Traced digits_;
  std::uint32_t code_bits_;
  std::uint32_t words_;  // Of a composite.
  Words ranks_;
  U32 length_;
  Composites composites_;
  Table buckets_;
  WordSpan counts_;  // A histogram for each rank. Of equal buckets, only the first uses its own.
};

}  // namespace lanesort::gpu
