#include "support/select_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <lanesort/error.hpp>

#include "api/prepared.hpp"
#include "core/layout.hpp"

namespace lanesort::test {

testing::AssertionResult selects_right(const Device& device, const SortCase& c, std::int64_t k) {
  Random random(c.seed);
  const int axis = c.options.axis;
  const Element element = element_for(c.key);
  const Strides written = c.strides == Strides::broadcast ? Strides::scrambled : c.strides;
  Shape shape = axis == all_axes ? Shape{k} : c.shape;
  if (axis != all_axes) shape[resolve_axis(axis, shape.size())] = k;
  Mirror in(device, element, c.shape, c.strides, random,
            c.keys.empty() ? make_keys(c.key, detail::ArrayRef{.shape = c.shape}.size(), c.pattern, random) : c.keys);
  Mirror values(device, element, shape, written, random);
  Mirror indices(device, element_for(c.index), shape, written, random);

  const ExtentOnDevice extent(device, c.extent, random);
  const std::array arrays{in.array(), values.array(), indices.array()};
  const detail::Call call{.operation = Operation::top_k, .arrays = arrays, .k = k};
  const SortOptions options = extent.added_to(c.options);
  const std::string name =
      fmt::format("top {} of {} {}, axis {}, pattern {}, count {}, seed {}", k, to_string(c.shape),
                  facts_of(c.key).name, axis, static_cast<int>(c.pattern), c.extent.count.value_or(-1), c.seed);
  try {
    run_call(call, options, c.way);
  } catch (const Error& error) {
    return testing::AssertionFailure() << name << ": " << error.what();
  }

  const auto rows = in.slices(axis);
  const auto value_rows = values.slices(axis);
  const auto index_rows = indices.slices(axis);
  for (std::size_t s = 0; s < rows.size(); ++s) {
    const std::int64_t length = extent.ranges(static_cast<std::int64_t>(rows[s].size()))[0].second;
    const std::vector<const std::byte*> keys(rows[s].begin(), rows[s].begin() + length);
    const std::vector<std::int64_t> order = stable_order(keys, c.key, c.options);
    for (std::int64_t i = 0; i < std::min(k, length); ++i) {
      std::memcpy(value_rows[s][i], keys[order[i]], element.bytes);
      std::memcpy(index_rows[s][i], &order[i], facts_of(c.index).bytes);
    }
  }
  for (const Mirror* mirror : {&indices, &values, &in}) {
    if (testing::AssertionResult result = mirror->matches(); !result) {
      return result << ", in " << name << "\n" << detail::summarize(call, options).text;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult searches_right(const Device& device, const SortCase& c, const Shape& needle_shape, Side side) {
  Random random(c.seed);
  const Element element = element_for(c.key);
  const std::int64_t length = c.shape[c.shape.size() - 1];
  const std::int64_t size = detail::ArrayRef{.shape = c.shape}.size();
  const Bytes unsorted = c.keys.empty() ? make_keys(c.key, size, c.pattern, random) : c.keys;
  Bytes keys;
  for (std::int64_t first = 0; first < size; first += length) {
    std::vector<const std::byte*> row;
    for (std::int64_t i = 0; i < length; ++i) row.push_back(&unsorted[(first + i) * element.bytes]);
    for (const auto i : stable_order(row, c.key, c.options)) keys.insert(keys.end(), row[i], row[i] + element.bytes);
  }
  Bytes wanted = make_keys(c.key, detail::ArrayRef{.shape = needle_shape}.size(), Pattern::extremes, random);
  for (std::size_t at = 0; at < wanted.size() && size > 0; at += 2 * element.bytes) {
    std::memcpy(&wanted[at], &keys[below(random, size) * element.bytes], element.bytes);
  }

  Mirror sorted(device, element, c.shape, c.strides, random, keys);
  Mirror needles(device, element, needle_shape, c.strides, random, wanted);
  Mirror indices(device, element_for(c.index), needle_shape,
                 c.strides == Strides::broadcast ? Strides::scrambled : c.strides, random);
  const ExtentOnDevice extent(device, c.extent, random);
  const std::array arrays{sorted.array(), needles.array(), indices.array()};
  run_call({.operation = Operation::searchsorted, .arrays = arrays, .side = side}, extent.added_to(c.options), c.way);

  const int axis = c.shape.size() == 1 ? all_axes : -1;
  const auto rows = sorted.slices(-1);
  const auto needle_rows = needles.slices(axis);
  const auto index_rows = indices.slices(axis);
  const std::int64_t used = extent.ranges(length)[0].second;
  for (std::size_t s = 0; s < rows.size(); ++s) {
    for (std::size_t i = 0; i < needle_rows[s].size(); ++i) {
      const std::byte* needle = needle_rows[s][i];
      const auto precedes = [&](const std::byte* key) {
        return side == Side::left ? comes_before(key, needle, c.key, c.options)
                                  : !comes_before(needle, key, c.key, c.options);
      };
      const std::int64_t before =
          std::partition_point(rows[s].begin(), rows[s].begin() + used, precedes) - rows[s].begin();
      std::memcpy(index_rows[s][i], &before, facts_of(c.index).bytes);
    }
  }
  return indices.matches() << ", in a search of " << to_string(c.shape) << " " << facts_of(c.key).name << ", seed "
                           << c.seed;
}

}  // namespace lanesort::test
