// The rows that the tuner writes for a device, and the calls that judge each.
#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/dtype.hpp"
#include "tuning/tables.hpp"
#include "tuning/tuner/probes.hpp"

namespace lanesort::tuning {
namespace {

/// A call that is timed, and the calls that it stands for.
struct Subject {
  std::string name;
  Probe probe;
  Conditions when;
};

enum class Form : std::uint8_t { arrays, slices, columns, segments };

Subject sort_of(const char* name, DType key, Interval key_bytes, bool has_values) {
  return {name,
          {.type = key, .has_values = has_values},
          {.key_bytes = key_bytes, .value_bytes = has_values ? Interval{1, 4} : exactly(0)}};
}

class StepList {
 public:
  explicit StepList(const DeviceFacts& facts) : facts_(facts) {}

  /// The best digit depends on the length, as its counters are shared among more keys or fewer.
  void add_radix_passes(const Subject& sort, Form form) {
    if (form == Form::arrays) {
      add(radix_passes, sort, form, over(1 << 20), long_lengths(sort));
      add(radix_passes, sort, form, over(1 << 17, 1 << 20), {1 << 18, 1 << 20});
      add(radix_passes, sort, form, over(1 << 12, 1 << 17), {1 << 15, 1 << 17});
      add(radix_passes, sort, form, up_to(1 << 12), {1 << 9, 1 << 11});
    } else {
      add(radix_passes, sort, form, over(1 << 8, 1 << 12), {1 << 9, 1 << 11});
      add(radix_passes, sort, form, over(1 << 12), {1 << 13, 1 << 15});
      add(radix_passes, sort, form, up_to(1 << 8), {1 << 6, 1 << 8});
    }
  }

  void add_tiles(const Subject& sort, Form form) {
    for (const std::int64_t longest : {1024, 256, 4096, 64}) {
      add(tiles, sort, form, longest == 64 ? up_to(64) : over(longest / 4, longest), {longest / 2, longest});
    }
  }

  void add_radix_tiles(const Subject& sort) { add(radix_tiles, sort, Form::slices, {}, {1 << 11, 1 << 12}); }

  /// In a whole array only segments use this table. Their bins take a launch each, which a short array may not repay.
  void add_segments(const Subject& sort) {
    for (const Interval band : {over(1 << 21), over(1 << 18, 1 << 21)}) {
      if (add(radix_tiles, sort, Form::segments, band, {2 * (band.min - 1)})) {
        std::vector<Probe>& probes = steps_.back().probes;
        probes.push_back(probes[0]);
        probes[0].segment_length = 20;
        probes[1].segment_length = 3000;
      }
    }
  }

  /// The best number of ways is the one that leaves no pass half idle, so it changes every few powers of two.
  void add_rank_sorts(const Subject& sort) {
    for (const std::int64_t longest : {1 << 14, 1 << 16, 1 << 12, 1 << 18, 1 << 10}) {
      add(rank_sorts, sort, Form::arrays, over(longest / 4, longest), {longest / 2, longest});
    }
  }

  /// Merge sort is asked for, since a comparator needs it even where Auto would not choose it.
  void add_merge_tile(Subject sort) {
    sort.probe.call = Probe::Call::merge_sort;
    add(tiles, sort, Form::arrays, over(4096), {1 << 14, 1 << 17});
  }

  /// A radix sort's passes go by the bits that are compared, and not by the key's size.
  void add_crossover(Subject sort, Form form) {
    const std::int64_t bits = 8 * std::exchange(sort.when.key_bytes, {}).max;
    sort.when.key_bits = over(bits / 2, bits);
    add(crossovers, sort, form, {}, {1 << 12});
  }

  void add_hybrid_msd(const Subject& sort) {
    add(hybrid_msd, sort, Form::arrays, over(1 << 22), long_lengths(sort));
    add(hybrid_msd, sort, Form::arrays, over(1 << 18, 1 << 22), {1 << 20, 1 << 22});
    add(hybrid_msd, sort, Form::arrays, up_to(1 << 18), {1 << 16, 1 << 18});
  }

  /// A step has no candidates where the device does not use its table.
  void add_scans(Subject scan) {
    scan.when.side_by_side = up_to(7);
    for (const Table* table : {&scan_tiles, &scan_runs}) {
      add(*table, scan, Form::arrays, over(1 << 20), long_lengths(scan));
      add(*table, scan, Form::arrays, up_to(1 << 20), {1 << 15, 1 << 19});
      add(*table, scan, Form::slices, {}, {1 << 10, 1 << 15});
    }
    scan.when.side_by_side = at_least(8);
    add(scan_runs, scan, Form::columns, {}, {1 << 9, 1 << 13});
  }

  /// For the k in `band`, timed at `k`. A step has no candidates where the device does not use its table.
  void add_selects(DType type, Interval band, std::int64_t k) {
    const std::int64_t bits = 8 * facts_of(type).bytes;
    const Subject top_k{fmt::format("{}-bit top {}", bits, k),
                        {.call = Probe::Call::top_k, .type = type, .k = k},
                        {.key_bits = over(bits / 2, bits), .k = band}};
    if (4 * k <= 1 << 10) add(filter_selects, top_k, Form::slices, up_to(1 << 12), {1 << 10, 1 << 12});
    add(filter_selects, top_k, Form::slices, over(1 << 12), {1 << 15, 1 << 17});
    add(filter_selects, top_k, Form::arrays, {}, {1 << 17, 1 << 22});
    add(radix_selects, top_k, Form::slices, {}, {1 << 15, 1 << 17});
    add(radix_selects, top_k, Form::arrays, {}, {1 << 17, 1 << 22});
  }

  void add_grid(std::string name, Probe::Call call) {
    const Probe copy{.call = call, .shape = facts_.is_real_gpu ? Shape{251, 253, 249} : Shape{61, 125, 249}};
    steps_.push_back(
        {std::move(name), &grids, {.needs_coordinates = exactly(query_of(copy).needs_coordinates)}, {copy}});
  }

  /// Moves the steps whose names start so to the front, in this order.
  void put_first(std::initializer_list<std::string_view> names) {
    auto rest = steps_.begin();
    for (const std::string_view name : names) {
      const auto is_named = [&](const Step& step) { return step.name.starts_with(name); };
      rest = std::stable_partition(rest, steps_.end(), is_named);
    }
    std::for_each(steps_.begin(), rest, [](Step& step) { step.is_headline = true; });
  }

  std::vector<Step> take() { return std::move(steps_); }

 private:
  static Interval over(std::int64_t length, std::int64_t max = Interval{}.max) { return {length + 1, max}; }

  [[nodiscard]] std::vector<std::int64_t> long_lengths(Subject subject) const {
    subject.probe.shape = {1};
    const std::int64_t longest = longest_probe(subject.probe, facts_);
    return {longest / 4, longest};
  }

  /// The step is left out if the device has too little memory to time a length of its band. It then returns false.
  bool add(const Table& table, Subject subject, Form form, Interval band, const std::vector<std::int64_t>& lengths) {
    const bool is_whole = form == Form::arrays || form == Form::segments;
    subject.probe.shape = is_whole ? Shape{1} : Shape{1, 1};
    subject.probe.axis = form == Form::columns ? 0 : -1;
    const std::array form_names{"arrays", "slices", "columns", "segments in arrays"};
    Step step{fmt::format("{} for {}, {}", table.name, subject.name, form_names[static_cast<int>(form)]), &table,
              subject.when};
    if (band.min > 0) step.name += fmt::format(" over {}", band.min - 1);
    if (band.max != Interval{}.max) step.name += fmt::format(" up to {}", band.max);
    for (const std::int64_t length : lengths) {
      if (!band.holds(length) || length > longest_probe(subject.probe, facts_)) continue;
      step.probes.push_back(with_length(subject.probe, length, facts_));
    }
    if (step.probes.empty()) return false;

    step.when.length = band;
    step.when.slices = is_whole ? up_to(1) : at_least(2);
    // A few slices do not fill the device, and so want other tiles than the many that are timed.
    if ((&table == &tiles || &table == &radix_tiles) && form == Form::slices) {
      step.when.slices.min = std::min<std::int64_t>(facts_.is_real_gpu ? 256 : 16, step.probes.back().shape[0]);
    }
    steps_.push_back(std::move(step));
    return true;
  }

  const DeviceFacts& facts_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> steps_for(const DeviceFacts& facts) {
  const Subject keys16 = sort_of("16-bit keys", DType::u16, {2, 2}, false);
  const Subject keys32 = sort_of("32-bit keys", DType::u32, {3, 4}, false);
  const Subject keys64 = sort_of("64-bit keys", DType::u64, {5, 8}, false);
  const Subject pairs32 = sort_of("32-bit pairs", DType::u32, {3, 4}, true);
  const Subject pairs64 = sort_of("64-bit keys with values", DType::u64, {5, 8}, true);

  StepList steps(facts);
  // Every table has its turn with the commonest elements before any has a second.
  steps.add_radix_passes(keys32, Form::arrays);
  for (const Subject& sort : {pairs32, keys32}) steps.add_rank_sorts(sort);
  steps.add_tiles(keys32, Form::arrays);
  steps.add_crossover(keys32, Form::arrays);
  steps.add_scans({"32-bit sums", {Probe::Call::scan, DType::f32}, {.element_words = up_to(1)}});
  steps.add_selects(DType::f32, up_to(256), 64);
  steps.add_grid("grids for kernels that use coordinates", Probe::Call::copy_by_coordinates);
  steps.add_grid("grids for kernels that use none", Probe::Call::copy_by_position);
  steps.add_radix_passes(keys32, Form::slices);
  steps.add_tiles(keys32, Form::slices);
  steps.add_crossover(keys32, Form::slices);
  steps.add_radix_tiles(pairs32);
  steps.add_segments(pairs32);

  for (const Form form : {Form::arrays, Form::slices}) {
    for (const Subject& sort : {pairs32, keys64, pairs64, keys16}) steps.add_radix_passes(sort, form);
  }
  for (const Subject& sort : {keys64, pairs64, keys16}) steps.add_rank_sorts(sort);
  for (const Subject& sort : {keys64, pairs64}) steps.add_hybrid_msd(sort);
  steps.add_scans({"64-bit sums", {Probe::Call::scan, DType::i64}, {.element_words = exactly(2)}});
  steps.add_selects(DType::f16, up_to(256), 64);
  steps.add_selects(DType::f32, {257, 4096}, 2048);
  steps.add_selects(DType::f32, {4097, 1 << 15}, 6000);
  for (const Subject& sort : {keys32, keys64, pairs64, keys16}) {
    steps.add_radix_tiles(sort);
    steps.add_segments(sort);
  }
  for (const Subject& sort : {keys32, pairs32, keys64}) steps.add_merge_tile(sort);
  for (const Subject& sort : {pairs32, keys64, pairs64, keys16}) {
    for (const Form form : {Form::arrays, Form::slices}) {
      steps.add_tiles(sort, form);
      steps.add_crossover(sort, form);
    }
  }
  steps.put_first({
      "radix_passes for 32-bit keys, arrays over 1048576",
      "rank_sorts for 32-bit pairs",
      "radix_passes for 32-bit pairs, arrays over 1048576",
      "radix_passes for 64-bit keys, arrays over 1048576",
      "tiles for 32-bit keys, slices over 64 ",
      "tiles for 32-bit keys, slices over 1024 ",
      "radix_tiles for 32-bit pairs, slices",
      "radix_tiles for 32-bit pairs, segments in arrays over 2097152",
      "filter_selects for 32-bit top 64",
      "filter_selects for 32-bit top 2048, arrays",
      "scan_tiles for 32-bit sums, arrays over",
  });
  return steps.take();
}

}  // namespace lanesort::tuning
