// A stable MSD distribution sort. Each pass takes a histogram of fine bins, groups neighbouring bins into buckets of
// about equal size, and scatters the records into those, until each bucket is a leaf. The records go back and forth
// between the output and one spare copy.

#include "cpu/sort/records.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/runtime/scratch.hpp"
#include "cpu/runtime/thread_pool.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "cpu/sort/binning.hpp"
#include "cpu/sort/code_range.hpp"
#include "cpu/sort/common_keys.hpp"
#include "cpu/sort/leaf_sort.hpp"
#include "cpu/sort/presorted.hpp"
#include "cpu/sort/scatter.hpp"
#include "cpu/sort/unsorted_tail.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t records_grain = std::size_t{1} << 15;

// Small buckets sort faster, but many buckets slow the scatter. A bucket of this size is one bitonic sort.
constexpr std::size_t least_bucket_size = 1000;

// Separate keys and values fill two cache lines for each bucket, so they get only this many buckets, up to a size.
constexpr std::size_t few_buckets = 256;

// Fewer records are sorted without a check for presortedness.
constexpr std::size_t least_checked_records = 256;

// From this depth on, bins cover the keys' exact range, not a sample's. Each pass then resolves at least 7 bits.
constexpr int sampled_depth = 3;

// Reached only if another thread keeps changing the keys.
constexpr int most_depth = 32;

// The histogram stays small compared with the keys.
int most_bin_bits(std::size_t size) { return std::clamp(significant_bits(size) - 8, 11, 14); }

/// One thread's memory during a distribution pass.
struct Workspace {
  static std::size_t bytes(int bin_bits) { return sizeof(Workspace) + (sizeof(std::size_t) + 2) * (1U << bin_bits); }

  alignas(64) std::array<u128, chunk_size> codes;
  std::array<std::uint64_t, chunk_size> positions;
  Scatter scatter;

  // A count for each bin follows, and then each bin's bucket.
  std::size_t* counts() { return reinterpret_cast<std::size_t*>(this + 1); }
  std::uint16_t* buckets(std::size_t bin_count) { return reinterpret_cast<std::uint16_t*>(counts() + bin_count); }
};

constexpr bool can_zip(std::size_t key_bytes, std::size_t value_bytes) {
  return key_bytes == value_bytes && (key_bytes == 4 || key_bytes == 8);
}

// A zipped leaf is unzipped in the workspace, which must stay small beside the records.
std::size_t zipped_leaf_size(std::size_t size) { return size < (std::size_t{1} << 22) ? leaf_size / 2 : leaf_size; }

std::size_t workspace_bytes(const KeyFormat& format, std::size_t size) {
  const std::size_t zipped = can_zip(format.bytes, format.bytes) ? zipped_leaf_size(size) : 0;
  return padded(std::max({leaf_scratch(format, leaf_size), 2 * zipped * format.bytes + leaf_scratch(format, zipped),
                          Workspace::bytes(most_bin_bits(size))}));
}

// Gathers an array by `order`. One that is sorted in place is first copied to `spare`.
void permute(const std::byte* from, const std::uint32_t* order, std::byte* to, std::byte* spare, std::size_t size,
             std::size_t bytes) {
  if (from == to) {
    std::copy_n(from, size * bytes, spare);
    from = spare;
  }
  gather(from, order, to, size, bytes);
}

void sort_leaf(const KeyFormat& format, const Records& records, Rows rows, std::byte* spare_keys,
               std::byte* spare_values, std::byte* scratch, const Lookahead* lookahead = nullptr) {
  const std::size_t total = rows.total();
  std::uint32_t* const order = order_leaf(format, records.keys, rows, scratch, lookahead);
  if (records.sorted_keys != nullptr)
    permute(records.keys, order, records.sorted_keys, spare_keys, total, format.bytes);
  if (records.value_bytes == 0) return;
  if (records.values != nullptr) {
    return permute(records.values, order, records.sorted_values, spare_values, total, records.value_bytes);
  }
  for (std::size_t start = rows.size; rows.ends == nullptr && start < total; start += rows.size) {
    for (std::size_t i = start; i < start + rows.size; ++i) order[i] -= static_cast<std::uint32_t>(start);
  }
  loop_kernels().widths.write_indices(order, total, records.first_position, records.value_bytes, records.sorted_values);
}

template <class Code>
class Distribution {
 public:
  Distribution(const KeyFormat& format, const Records& records, std::size_t size, int threads, std::byte* scratch)
      : format_(format),
        all_(records),
        size_(size),
        threads_(threads),
        spare_keys_(carve<std::byte>(scratch, size * format.bytes)),
        spare_values_(carve<std::byte>(scratch, size * records.value_bytes)),
        workspaces_(scratch),
        workspace_bytes_(workspace_bytes(format, size)) {}

  void sort() { sort_part({all_.keys, all_.values, 0, size_, 0}, {0, threads_}); }

 private:
  /// Records `[begin, begin + size)` of the whole arrays that start at `keys` and `values`.
  struct Part {
    const std::byte* keys;
    const std::byte* values;
    std::size_t begin;
    std::size_t size;
    int depth;
    bool narrow = false;  // `values` has 32-bit positions, in place of the wider indices that they become.
    bool zipped = false;  // `keys` holds each key followed by its value.
  };

  /// The threads that work on a part, which own the workspaces from `first` on.
  struct Team {
    int first;
    int threads;
  };

  struct Buckets {
    std::array<std::size_t, max_buckets + 1> starts;
    std::size_t count = 0;
    bool uniform = false;  // The keys within each bucket tie, except in an end bucket with outliers.
    bool low_outliers = false;
    bool high_outliers = false;

    [[nodiscard]] std::size_t size(std::size_t i) const { return starts[i + 1] - starts[i]; }
    [[nodiscard]] Part of(Part whole, std::size_t first, std::size_t end) const {
      whole.begin = starts[first];
      whole.size = starts[end] - starts[first];
      return whole;
    }
    [[nodiscard]] bool are_leaves(std::size_t most) const {
      for (std::size_t i = 0; i < count; ++i) {
        if (size(i) > most) return false;
      }
      return !uniform;
    }
  };

  [[nodiscard]] std::byte* memory_of(Team team, std::size_t member) const {
    return workspaces_ + (static_cast<std::size_t>(team.first) + member) * workspace_bytes_;
  }
  [[nodiscard]] Workspace& workspace_of(Team team, std::size_t member) const {
    return *reinterpret_cast<Workspace*>(memory_of(team, member));
  }

  template <class Byte>
  Byte* key_at(Byte* keys, std::size_t i) const {
    return keys == nullptr ? nullptr : keys + i * format_.bytes;
  }
  template <class Byte>
  Byte* value_at(Byte* values, std::size_t i) const {
    return values == nullptr ? nullptr : values + i * all_.value_bytes;
  }

  void sort_part(const Part& part, Team team) {
    if (part.depth == most_depth || is_cancelled(part.size)) return leave_unsorted(part, team);
    if (part.size <= leaf_size) return finish_leaf(part, team);
    team.threads = threads_for(part.size, records_grain, team.threads);
    const Records records = records_of(part);
    const auto [whole, head] = presortedness_of(format_, records.keys, part.size);
    if (const auto guard = protect_records(); finish_presorted(whole, records, format_.bytes, part.size, team.threads))
      return;
    if (part.depth == 0 && try_merge_tail(format_, all_, head, size_, threads_, spare_keys_)) return;
    if (part.depth == 0 && try_sort_common_keys(format_, all_, size_, threads_, spare_keys_)) return;

    Buckets buckets;
    const std::optional<Part> distributed = distribute(part, team, buckets);
    if (!distributed) return leave_unsorted(part, team);
    const Part& moved = *distributed;
    if (buckets.uniform) return finish_uniform(moved, buckets, team);

    const auto bucket = [&](std::size_t i) { return buckets.of(moved, i, i + 1); };
    // A bucket that would keep one thread busy for too long gets the whole team.
    const std::size_t share = std::max(2 * records_grain, part.size / (2 * static_cast<std::size_t>(team.threads)));
    for (std::size_t i = 0; i < buckets.count; ++i) {
      if (bucket(i).size > share) sort_part(bucket(i), team);
    }
    parallel_for(buckets.count, team.threads, [&](std::size_t i, int worker) {
      if (bucket(i).size <= share) sort_part(bucket(i), {team.first + worker, 1});
    });
  }

  /// Keeps a copy back to the output from being cancelled. In a sort in place, the spare copy is the records' only one.
  [[nodiscard]] Uncancellable protect_records() const { return Uncancellable(all_.in_place()); }

  /// Writes the part to the output in its present order.
  void write_out(const Part& part, Team team) const {
    const auto guard = protect_records();
    const Records records = records_of(part);
    if (part.zipped) {
      loop_kernels().widths.unzip(part.keys + 2 * part.begin * format_.bytes, format_.bytes, part.size,
                                  records.sorted_keys, records.sorted_values);
    } else {
      copy_in_order(records, format_.bytes, part.size, team.threads);
    }
  }

  /// For a part whose keys have changed, or whose sort is cancelled. Only the latter can be zipped or narrow.
  void leave_unsorted(const Part& part, Team team) const {
    if (all_.in_place() || !is_cancelled()) write_out(part, team);
  }

  void finish_uniform(const Part& part, const Buckets& buckets, Team team) {
    const std::size_t first = buckets.low_outliers ? 1 : 0;
    const std::size_t end = buckets.count - (buckets.high_outliers ? 1 : 0);
    write_out(buckets.of(part, first, end), team);
    for (const Part& outliers : {buckets.of(part, 0, first), buckets.of(part, end, buckets.count)}) {
      if (outliers.size == 0) continue;
      if (all_.sorted_keys == nullptr) fetch_keys(outliers, outliers.values, {team.first, 1});
      sort_part(outliers, team);
    }
  }

  [[nodiscard]] Records records_of(const Part& part) const {
    Records records = all_;
    records.keys = part.keys;
    records.values = part.values;
    return records.from(part.begin, format_.bytes);
  }

  void finish_leaf(const Part& part, Team team) const {
    Records records = records_of(part);
    std::byte* scratch = memory_of(team, 0);
    const std::size_t value_bytes = part.narrow ? sizeof(std::uint32_t) : all_.value_bytes;
    // Prefetches the next leaf, which most likely follows this one.
    const std::size_t step = format_.bytes + (part.zipped ? value_bytes : 0);
    const std::size_t end = part.begin + part.size;
    Lookahead lookahead = {{{},
                            {part.keys + end * step, std::min(part.size, size_ - end) * step},
                            {records.sorted_values, part.size * all_.value_bytes}}};
    if (part.zipped) {
      std::byte* const keys = carve<std::byte>(scratch, part.size * format_.bytes);
      std::byte* const values = carve<std::byte>(scratch, part.size * value_bytes);
      loop_kernels().widths.unzip(part.keys + part.begin * step, format_.bytes, part.size, keys, values);
      records.keys = keys;
      records.values = values;
      if (records.sorted_keys != nullptr) lookahead[0] = {records.sorted_keys, part.size * format_.bytes};
    } else {
      if (part.narrow) records.values = part.values + part.begin * value_bytes;
      if (records.values != nullptr) lookahead[0] = {records.values, part.size * value_bytes};
    }

    if (part.narrow) {
      std::uint32_t* const order = order_leaf(format_, records.keys, {1, part.size}, scratch, &lookahead);
      gather(records.values, order, reinterpret_cast<std::byte*>(order), part.size, value_bytes);
      loop_kernels().widths.write_indices(order, part.size, all_.first_position, all_.value_bytes,
                                          records.sorted_values);
    } else if (!finish_presorted(presortedness_of(format_, records.keys, part.size).whole, records, format_.bytes,
                                 part.size, 1)) {
      sort_leaf(format_, records, {1, part.size}, key_at(spare_keys_, part.begin), value_at(spare_values_, part.begin),
                scratch, &lookahead);
    }
  }

  Code* codes_in(Workspace& workspace) const { return reinterpret_cast<Code*>(workspace.codes.data()); }

  [[nodiscard]] Binning<Code> choose_binning(const Part& part, Team team) const {
    const int bin_bits = most_bin_bits(part.size);
    if (format_.code_bits <= bin_bits) return {0, 0, (1U << format_.code_bits) - 1};
    if (part.depth < sampled_depth)
      return binning_from_sample<Code>(format_, key_at(part.keys, part.begin), part.size, bin_bits);
    return binning_over(code_range<Code>(format_, key_at(part.keys, part.begin), part.size, team.threads), bin_bits);
  }

  /// Gives each thread a share of the part, and calls `body(workspace, begin, size)` with the bins of each chunk.
  /// False if it was cancelled.
  template <class Body>
  [[nodiscard]] bool for_each_chunk(const Part& part, Team team, const Binning<Code>& binning, const Body& body) const {
    const auto members = static_cast<std::size_t>(team.threads);
    parallel_for(members, team.threads, [&](std::size_t member, int /*worker*/) {
      Workspace& workspace = workspace_of(team, member);
      const auto share = [&](std::size_t i) { return part.begin + part_begin(part.size, members, i); };
      until_cancelled(share(member), share(member + 1), [&](std::size_t begin, std::size_t end) {
        for (; begin < end; begin += chunk_size) {
          const std::size_t size = std::min(chunk_size, end - begin);
          kernels_.to_codes(key_at(part.keys, begin), size, format_, codes_in(workspace));
          kernels_.bins(codes_in(workspace), size, binning, workspace.scatter.bins.data());
          body(workspace, begin, size);
        }
      });
    });
    return !is_cancelled(0);
  }

  /// Groups neighbouring bins into buckets of about `bucket_size`, and sets each thread's offset in each.
  void form_buckets(const Part& part, Team team, const Binning<Code>& binning, std::size_t bucket_size,
                    Buckets& buckets) const {
    const auto members = static_cast<std::size_t>(team.threads);
    const std::size_t bins = binning.last + 1;
    const auto total = [&](std::size_t bin) {
      std::size_t sum = 0;
      for (std::size_t member = 0; member < members; ++member) sum += workspace_of(team, member).counts()[bin];
      return sum;
    };
    // With few enough values, each gets a bucket, and only the outliers are left to sort.
    const std::size_t low_outliers = binning.low == 0 ? 0 : total(0);
    const std::size_t high_outliers = format_.code_bits <= significant_bits(binning.last) ? 0 : total(binning.last);
    buckets.low_outliers = low_outliers != 0;
    buckets.high_outliers = high_outliers != 0;

    // Calls `take(bin, bucket)` for each bin that is used, and returns the number of buckets.
    const auto pack = [&](std::size_t most, const auto& take) {
      std::size_t count = 0;
      for (std::size_t bin = 0, filled = 0; bin < bins; ++bin) {
        const std::size_t size = total(bin);
        if (size == 0) continue;
        const bool opens = count == 0 || filled + size > most;
        count += opens ? 1 : 0;
        filled = (opens ? 0 : filled) + size;
        take(bin, count - 1);
      }
      return count;
    };
    const auto suits = [&](std::size_t most) { return pack(most, [](std::size_t, std::size_t) {}) <= max_buckets; };
    buckets.uniform =
        binning.shift == 0 && binning.gap_size == 0 && low_outliers + high_outliers <= part.size / 8 && suits(0);
    // `bucket_size` allows for the worst packing. A better one may make every bucket a leaf.
    if (bucket_size > leaf_size && part.size <= max_buckets * leaf_size && suits(leaf_size)) bucket_size = leaf_size;

    std::uint16_t* const bucket_of = workspace_of(team, 0).buckets(bins);
    std::fill_n(bucket_of, bins, 0);  // A key that changes may move to a bin that was empty.
    std::size_t opened = 0;
    buckets.count = pack(buckets.uniform ? 0 : bucket_size, [&](std::size_t bin, std::size_t bucket) {
      bucket_of[bin] = static_cast<std::uint16_t>(bucket);
      for (std::size_t member = 0; member < members; ++member) {
        Workspace& workspace = workspace_of(team, member);
        std::size_t& size = workspace.scatter.next[bucket];
        size = (bucket == opened ? 0 : size) + workspace.counts()[bin];
      }
      opened = bucket + 1;
    });

    std::size_t start = part.begin;
    for (std::size_t bucket = 0; bucket < buckets.count; ++bucket) {
      buckets.starts[bucket] = start;
      for (std::size_t member = 0; member < members; ++member) {
        Scatter& scatter = workspace_of(team, member).scatter;
        start += std::exchange(scatter.next[bucket], start);
        scatter.ends[bucket] = start;
      }
    }
    buckets.starts[buckets.count] = start;
    for (std::size_t member = 0; member < members; ++member) workspace_of(team, member).scatter.limit = start;
  }

  /// Whether each thread wrote as many records to each bucket as it had counted.
  [[nodiscard]] bool counts_held(Team team, const Buckets& buckets) const {
    for (int member = 0; member < team.threads; ++member) {
      const Scatter& scatter = workspace_of(team, member).scatter;
      if (!std::equal(scatter.next.data(), scatter.next.data() + buckets.count, scatter.ends.data())) return false;
    }
    return true;
  }

  /// One pass: histogram, offsets and scatter. Returns where the records are then, or nothing if it was cancelled or if
  /// keys changed their buckets after the histogram. In those cases the part is as it was.
  std::optional<Part> distribute(const Part& part, Team team, Buckets& buckets) const {
    // Positions that are scattered only once fit 32 bits.
    static_assert(max_buckets * leaf_size <= std::uint64_t{1} << 32);
    const bool may_narrow = part.values == nullptr && all_.sorted_keys == nullptr;
    // Zipped records take the spare keys and the spare values as one array, so only the whole array can be zipped.
    const bool may_zip =
        part.depth == 0 && can_zip(format_.bytes, may_narrow ? sizeof(std::uint32_t) : all_.value_bytes);
    // Any two neighbouring buckets hold more than this together, which bounds their number.
    const std::size_t bucket_size = std::max({least_bucket_size, part.size / (max_buckets / 2 - 1) + 1,
                                              may_zip ? 0 : std::min(part.size / few_buckets, leaf_size / 2)});
    const Binning<Code> binning = choose_binning(part, team);
    for (int member = 0; member < team.threads; ++member) {
      std::fill_n(workspace_of(team, member).counts(), binning.last + 1, 0);
    }
    const auto count = [&](Workspace& workspace, std::size_t begin, std::size_t size) {
      workspace.scatter.count({key_at(part.keys, begin), nullptr, format_.bytes}, size, workspace.counts());
    };
    if (!for_each_chunk(part, team, binning, count)) return std::nullopt;
    form_buckets(part, team, binning, bucket_size, buckets);

    const auto target = [&](const std::byte* now, std::byte* spare, std::byte* sorted) {
      return now == spare || (buckets.uniform && now != sorted) ? sorted : spare;
    };
    std::byte* const keys = target(part.keys, spare_keys_, all_.sorted_keys);
    std::byte* const values = all_.value_bytes == 0 ? nullptr : target(part.values, spare_values_, all_.sorted_values);
    const std::uint16_t* const bucket_of = workspace_of(team, 0).buckets(binning.last + 1);
    const bool narrow = may_narrow && buckets.are_leaves(leaf_size);
    const bool zipped = may_zip && buckets.are_leaves(zipped_leaf_size(size_));
    const std::size_t value_bytes = narrow ? sizeof(std::uint32_t) : all_.value_bytes;
    const std::size_t key_step = format_.bytes + (zipped ? value_bytes : 0);
    if (keys != nullptr) fault_in(keys + part.begin * key_step, part.size * key_step, team.threads);
    if (values != nullptr && !zipped)
      fault_in(values + part.begin * value_bytes, part.size * value_bytes, team.threads);
    if (is_cancelled(0)) return std::nullopt;
    const auto scatter = [&](Workspace& workspace, std::size_t begin, std::size_t size) {
      const std::byte* from = value_at(part.values, begin);
      if (from == nullptr && value_bytes != 0) {
        auto* const positions = reinterpret_cast<std::byte*>(workspace.positions.data());
        loop_kernels().widths.write_indices(nullptr, size, (narrow ? 0 : all_.first_position) + begin, value_bytes,
                                            positions);
        from = positions;
      }
      (workspace.scatter.*(zipped ? &Scatter::scatter_zipped : &Scatter::scatter))(
          {key_at(part.keys, begin), keys, format_.bytes}, {from, values, value_bytes}, size, bucket_of);
    };
    if (!for_each_chunk(part, team, binning, scatter) || !counts_held(team, buckets)) return std::nullopt;
    if (keys == nullptr && !buckets.uniform) fetch_keys(part, values, team);
    return Part{keys == nullptr ? spare_keys_ : keys, values, part.begin, part.size, part.depth + 1, narrow, zipped};
  }

  // An argsort has no output to scatter keys to, so they are gathered again from the input by their positions.
  void fetch_keys(const Part& part, const std::byte* positions, Team team) const {
    const std::byte* const origin = all_.keys - all_.first_position * format_.bytes;
    parallel_until_cancelled(part.size, team.threads, [&](std::size_t begin, std::size_t end) {
      gather_clamped(origin, all_.first_position + size_ - 1, value_at(positions, part.begin + begin), all_.value_bytes,
                     key_at(spare_keys_, part.begin + begin), end - begin, format_.bytes);
    });
  }

  const CodeKernels<Code>& kernels_ = code_kernels<Code>();
  const KeyFormat& format_;
  const Records& all_;
  std::size_t size_;
  int threads_;
  std::byte* spare_keys_;
  std::byte* spare_values_;
  std::byte* workspaces_;
  std::size_t workspace_bytes_;
};

}  // namespace

std::size_t records_scratch(const KeyFormat& format, std::size_t value_bytes, std::size_t size, int threads) {
  const std::size_t spare = padded(size * format.bytes) + padded(size * value_bytes);
  if (size <= leaf_size) return spare + leaf_scratch(format, size);
  threads = threads_for(size, records_grain, threads);
  return spare + static_cast<std::size_t>(threads) * workspace_bytes(format, size);
}

void sort_records(const KeyFormat& format, const Records& records, std::size_t size, int threads, std::byte* scratch) {
  if (size <= leaf_size) {
    if (size >= least_checked_records) {
      const auto [whole, head] = presortedness_of(format, records.keys, size);
      if (finish_presorted(whole, records, format.bytes, size, 1)) return;
      if (try_merge_tail(format, records, head, size, 1, scratch)) return;
    }
    return sort_record_rows(format, records, {1, size}, scratch);
  }
  threads = threads_for(size, records_grain, threads);
  if (format.bytes <= 4) return Distribution<std::uint32_t>(format, records, size, threads, scratch).sort();
  if (format.bytes == 8) return Distribution<std::uint64_t>(format, records, size, threads, scratch).sort();
  Distribution<u128>(format, records, size, threads, scratch).sort();
}

void sort_record_rows(const KeyFormat& format, const Records& records, Rows rows, std::byte* scratch) {
  std::byte* const spare_keys = carve<std::byte>(scratch, rows.total() * format.bytes);
  std::byte* const spare_values = carve<std::byte>(scratch, rows.total() * records.value_bytes);
  sort_leaf(format, records, rows, spare_keys, spare_values, scratch);
}

}  // namespace lanesort::cpu
