#include "support/sort_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include <lanesort/error.hpp>

#include "api/describe.hpp"
#include "api/prepared.hpp"

namespace lanesort::test {
namespace {

using Places = std::vector<std::byte*>;

std::string describe(const SortCase& c) {
  const SortOptions& o = c.options;
  return fmt::format(
      "{} of {} {}, axis {}, pattern {}, descending {}, nans {}, signed zeros {}, bits [{}, {}), algorithm {}, values "
      "of {} "
      "bytes, {} indices, strides {}, {} segments, count {}, seed {}",
      detail::name_of(c.operation), to_string(c.shape), facts_of(c.key).name, o.axis, static_cast<int>(c.pattern),
      o.descending, static_cast<int>(o.nans), o.signed_zeros, o.bits.begin, o.bits.end, o.algorithm.index(),
      c.value.bytes, facts_of(c.index).name, static_cast<int>(c.strides), c.extent.segments.value_or(Ranges{}).size(),
      c.extent.count.value_or(-1), c.seed);
}

/// `to[i] = from[order[i]]`, which may be one array.
void gather(const Places& from, const std::vector<std::int64_t>& order, const Places& to, std::size_t bytes) {
  Bytes gathered(order.size() * bytes);
  for (std::size_t i = 0; i < order.size(); ++i) std::memcpy(&gathered[i * bytes], from[order[i]], bytes);
  for (std::size_t i = 0; i < order.size(); ++i) std::memcpy(to[i], &gathered[i * bytes], bytes);
}

/// Sorts `order` stably by `keys`, within each range.
void sort_ranges(std::vector<std::int64_t>& order, const Ranges& ranges, const Places& keys, DType type,
                 const SortOptions& options) {
  for (const auto& [begin, end] : ranges) {
    const std::vector<std::int64_t> before(order.begin() + begin, order.begin() + end);
    std::vector<const std::byte*> own;
    for (const std::int64_t position : before) own.push_back(keys[position]);
    std::int64_t next = begin;
    for (const std::int64_t position : stable_order(own, type, options)) order[next++] = before[position];
  }
}

}  // namespace

ExtentOnDevice::ExtentOnDevice(const Device& device, const Extent& extent, Random& random) : extent_(extent) {
  const DType type = one_of(random, {DType::i32, DType::i64});
  if (extent.count) arrays_.push_back(mirror_of(device, type, {*extent.count}, random));
  if (!extent.segments) return;
  std::vector<std::int64_t> begins;
  std::vector<std::int64_t> ends;
  for (const auto& [begin, end] : *extent.segments) {
    begins.push_back(begin);
    ends.push_back(end);
  }
  if (extent.as_offsets && !ends.empty()) begins.push_back(ends.back());
  arrays_.push_back(mirror_of(device, type, begins, random));
  if (!extent.as_offsets) arrays_.push_back(mirror_of(device, type, ends, random));
}

SortOptions ExtentOnDevice::added_to(SortOptions options) const {
  if (extent_.count) options.count = arrays_[0].array();
  if (extent_.segments)
    options.segments = {arrays_[0].array(), extent_.as_offsets ? std::nullopt : std::optional(arrays_[1].array())};
  return options;
}

Ranges ExtentOnDevice::ranges(std::int64_t length) const {
  if (!extent_.segments) return {{0, std::clamp<std::int64_t>(extent_.count.value_or(length), 0, length)}};
  Ranges given = *extent_.segments;
  given.emplace_back(length, length);
  std::sort(given.begin(), given.end());
  Ranges all;
  std::int64_t reached = 0;
  for (const auto& [begin, end] : given) {
    for (; reached < begin; ++reached) all.emplace_back(reached, reached + 1);
    if (begin < end) all.emplace_back(begin, end);
    reached = std::max(reached, end);
  }
  return all;
}

Extent random_segments(std::int64_t length, std::int64_t longest, Random& random) {
  Extent extent{.segments = Ranges{}, .as_offsets = below(random, 2) == 0};
  for (std::int64_t begin = below(random, 3); begin < length - 1;) {
    const std::int64_t scale = one_of<std::int64_t>(random, {1, 2, 4, 9, 9, 40, 300, longest});
    const std::int64_t end = std::min(begin + below(random, std::min(scale, longest) + 1), length - below(random, 2));
    if (extent.as_offsets || below(random, 8) != 0) extent.segments->emplace_back(begin, end);
    begin = end;
  }
  if (!extent.as_offsets) std::shuffle(extent.segments->begin(), extent.segments->end(), random);
  return extent;
}

SortCase random_sort_case(const Shape& shape, Random& random) {
  SortCase c{
      .operation = one_of(random, {Operation::sort, Operation::sort_copy, Operation::argsort, Operation::sort_by_key}),
      .key = any_key_type(random),
      .shape = shape,
      .pattern = any_pattern(random),
      .options = {.descending = below(random, 2) == 0,
                  .nans = one_of(random, {Nans::last, Nans::largest, Nans::by_sign}),
                  .signed_zeros = below(random, 3) == 0},
      .value = one_of<Element>(random, {element_for(DType::u8),
                                        element_for(DType::u16),
                                        element_for(DType::u32),
                                        element_for(DType::u64),
                                        {DType::opaque, 3, 1},
                                        {DType::opaque, 12, 4},
                                        {DType::opaque, 16, 16},
                                        {DType::opaque, 18, 2}}),
      .index = one_of(random, {DType::i32, DType::u32, DType::i64, DType::u64}),
      .seed = random()};
  if (is_unsigned_integer(c.key) && below(random, 3) == 0) {
    const int width = static_cast<int>(8 * facts_of(c.key).bytes);
    c.options.bits.end = static_cast<int>(below(random, width + 1));
    c.options.bits.begin = static_cast<int>(below(random, c.options.bits.end + 1));
  }
  return c;
}

testing::AssertionResult sorts_right(const Device& device, const SortCase& c) {
  Random random(c.seed);
  const bool is_lexsort = c.operation == Operation::lexsort;
  const bool in_place = c.operation == Operation::sort || c.operation == Operation::sort_by_key;
  const Strides written = c.strides == Strides::broadcast ? Strides::scrambled : c.strides;
  const std::int64_t size = detail::ArrayRef{.shape = c.shape}.size();
  const auto key_types = is_lexsort ? c.columns : std::vector{std::pair{c.key, c.options.descending}};

  std::vector<Mirror> mirrors;  // The keys or columns, then the call's other array.
  std::vector<Column> columns;
  for (const auto& [type, descending] : key_types) {
    const Bytes keys = c.keys.empty() ? make_keys(type, size, c.pattern, random) : c.keys;
    mirrors.emplace_back(device, element_for(type), c.shape, in_place ? written : c.strides, random, keys);
    if (is_lexsort) columns.emplace_back(mirrors.back().array(), descending);
  }
  const bool gives_indices = is_lexsort || c.operation == Operation::argsort;
  const Element other = gives_indices                           ? element_for(c.index)
                        : c.operation == Operation::sort_by_key ? c.value
                                                                : element_for(c.key);
  if (c.operation != Operation::sort) mirrors.emplace_back(device, other, c.shape, written, random);
  std::vector<detail::ArrayRef> arrays;
  for (std::size_t i = is_lexsort ? columns.size() : 0; i < mirrors.size(); ++i) arrays.push_back(mirrors[i].array());

  const ExtentOnDevice extent(device, c.extent, random);
  const detail::Call call{.operation = c.operation, .arrays = arrays, .columns = columns};
  const SortOptions options = extent.added_to(c.options);
  try {
    run_call(call, options, c.way);
  } catch (const Error& error) {
    return testing::AssertionFailure() << describe(c) << ": " << error.what();
  }

  std::vector<std::vector<Places>> slices;
  for (Mirror& mirror : mirrors) slices.push_back(mirror.slices(c.options.axis));
  for (std::size_t s = 0; s < slices[0].size(); ++s) {
    const Places& keys = slices[0][s];
    const Places& last = slices.back()[s];
    const Ranges ranges = extent.ranges(static_cast<std::int64_t>(keys.size()));
    std::vector<std::int64_t> order(ranges.empty() ? 0 : ranges.back().second);
    std::iota(order.begin(), order.end(), 0);
    SortOptions own = c.options;
    for (std::size_t k = 0; k < key_types.size(); ++k) {
      own.descending = key_types[k].second;
      sort_ranges(order, ranges, slices[k][s], key_types[k].first, own);
    }
    if (gives_indices) {
      for (std::size_t i = 0; i < order.size(); ++i) std::memcpy(last[i], &order[i], other.bytes);
    } else {
      gather(keys, order, in_place ? keys : last, facts_of(c.key).bytes);
    }
    if (c.operation == Operation::sort_by_key) gather(last, order, last, other.bytes);
  }

  for (std::size_t i = 0; i < mirrors.size(); ++i) {
    if (testing::AssertionResult result = mirrors[i].matches(); !result) {
      return result << ", in array " << i << " of " << describe(c) << "\n" << detail::summarize(call, options).text;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace lanesort::test
