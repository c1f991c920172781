#include "support/sort_case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

#include "api/describe.hpp"

namespace lanesort::test {

Element SortCase::element() const {
  return callable != nullptr ? Element{DType::opaque, record_bytes, sizeof(std::uint32_t)} : element_for(key);
}

Bytes SortCase::elements(std::int64_t size, Random& random) const {
  return keys.empty() ? make_keys(key, size, pattern, random) : keys;
}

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
  const auto spoil = [&](std::vector<std::int64_t>& bounds, std::int64_t more) {  // Those that must not be read.
    for (std::int64_t i = std::max<std::int64_t>(*extent.count, 0) + more; i < std::ssize(bounds); ++i) bounds[i] = -7;
  };
  if (extent.count) {
    spoil(begins, extent.as_offsets ? 1 : 0);
    spoil(ends, 0);
  }
  arrays_.push_back(mirror_of(device, type, begins, random));
  if (!extent.as_offsets) arrays_.push_back(mirror_of(device, type, ends, random));
}

SortOptions ExtentOnDevice::added_to(SortOptions options, bool on_host) const {
  const auto array = [&](std::size_t i) { return on_host ? arrays_[i].on_host() : arrays_[i].array(); };
  if (extent_.count) options.count = array(0);
  const std::size_t begins = extent_.count ? 1 : 0;
  if (extent_.segments) {
    options.segments = {array(begins), extent_.as_offsets ? std::nullopt : std::optional(array(begins + 1))};
  }
  return options;
}

Ranges ExtentOnDevice::ranges(std::int64_t length) const { return cli::ranges_of(added_to({}, true), length); }

testing::AssertionResult agrees_with_reference(detail::Call call, const std::vector<const Mirror*>& operands,
                                               const SortOptions& options, const ExtentOnDevice& extent, Way way) {
  const std::span<const Column> directions = call.columns;
  std::vector<detail::ArrayRef> arrays;
  std::vector<Column> columns;
  // Points the call at the arrays on one side, and returns the options for that side.
  const auto bind = [&](bool on_host) {
    arrays.clear();
    columns.clear();
    for (const Mirror* mirror : operands) {
      detail::ArrayRef array = on_host ? mirror->on_host() : mirror->array();
      if (on_host && call.callable != nullptr && array.element.type == DType::opaque) array.element.type = DType::u32;
      if (arrays.size() + directions.size() < operands.size()) {
        arrays.push_back(array);
      } else {
        columns.emplace_back(array, directions[columns.size()].descending());
      }
    }
    call.arrays = arrays;
    call.columns = columns;
    SortOptions own = extent.added_to(options, on_host);
    if (!on_host && call.callable != nullptr) own.bits = {};
    return own;
  };
  try {
    run_call(call, bind(false), way);
  } catch (const Error& error) {
    return testing::AssertionFailure() << error.what();
  }
  cli::run_reference(call, bind(true));
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (testing::AssertionResult result = operands[i]->matches(); !result) {
      return result << ", in array " << i << " of\n" << detail::explain(call, bind(false)).text;
    }
  }
  return testing::AssertionSuccess();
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
  const Strides written = writable(c.strides);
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
  Shape other_shape = c.shape;
  for (const std::int64_t extent : c.row) other_shape.push_back(extent);
  if (c.operation != Operation::sort) mirrors.emplace_back(device, other, other_shape, written, random);
  std::vector<const Mirror*> operands = pointers_to(mirrors);
  if (is_lexsort) std::rotate(operands.begin(), operands.end() - 1, operands.end());

  const ExtentOnDevice extent(device, c.extent, random);
  return agrees_with_reference({.operation = c.operation, .columns = columns}, operands, c.options, extent, c.way)
         << "\nin " << describe(c);
}

}  // namespace lanesort::test
