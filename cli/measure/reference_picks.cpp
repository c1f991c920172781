// The references that pick elements by their positions: top_k, kth, merge and take.
#include <algorithm>
#include <numeric>

#include "parallel.hpp"
#include "reference_calls.hpp"

namespace lanesort::cli {

using detail::ArrayRef;
using detail::Call;
using detail::Operation;

void select_rows(const Call& call, const SortOptions& options) {
  const bool is_top_k = call.operation == Operation::top_k;
  const bool segmented = options.segments.begins().has_value();
  const DType type = call.arrays[0].element.type;
  const int axis = segmented ? 1 : options.axis;
  const HostSlices in(call.arrays[0], options.axis);
  const HostSlices values(call.arrays[is_top_k ? 1 : 2], axis);
  const HostSlices indices(call.arrays.back(), axis);
  const bool shares_ranks = call.arrays[1].shape.size() == 1;
  const HostSlices ranks(call.arrays[1], shares_ranks ? 0 : axis);
  const Ranges segments = segments_of(options, in.length());

  for (std::int64_t slice = 0, row = 0; slice < in.count(); ++slice) {
    const Bytes keys = in.read(slice, facts_of(type).bytes);
    for (const auto& [begin, end] : segments) {
      const std::int64_t length = end - begin;
      std::vector<std::int64_t> order(length);
      std::iota(order.begin(), order.end(), begin);
      sort_positions(order, keys, type, options);
      if (!call.sorted) std::sort(order.begin(), order.begin() + std::min(call.k, length));

      const std::int64_t results = is_top_k && !segmented ? std::min(call.k, length) : values.length();
      for (std::int64_t i = 0; i < results; ++i) {
        std::int64_t rank = is_top_k ? i : ranks.integer(shares_ranks ? 0 : row, i);
        if (rank < 0) rank += length;
        const std::int64_t position = rank >= 0 && rank < length ? order[rank] : -1;
        values.set(row, i, position < 0 ? nullptr : in.at(slice, position));
        if (call.operation != Operation::kth_values) indices.set_integer(row, i, position);
      }
      ++row;
    }
  }
}

void merge_slices(const Call& call, const SortOptions& options) {
  const std::size_t parts = call.arrays.size() / 3;  // Keys, and perhaps values.
  const DType type = call.arrays[0].element.type;
  const auto slices_of = [&](std::size_t array) { return HostSlices(call.arrays[array], options.axis); };
  for (std::int64_t slice = 0; slice < slices_of(0).count(); ++slice) {
    const auto joined = [&](std::size_t part, std::int64_t bytes) {
      Bytes both = slices_of(part).read(slice, bytes);
      const Bytes second = slices_of(parts + part).read(slice, bytes);
      both.insert(both.end(), second.begin(), second.end());
      return both;
    };
    std::vector<std::int64_t> order(slices_of(2 * parts).length());
    std::iota(order.begin(), order.end(), 0);
    sort_positions(order, joined(0, facts_of(type).bytes), type, options);
    for (std::size_t part = 0; part < parts; ++part) {
      slices_of(2 * parts + part).gather(slice, joined(part, call.arrays[part].element.bytes), order);
    }
  }
}

namespace {

/// `array` with its extents of 1 stretched to those of `shape`, except along the axis.
ArrayRef stretched(ArrayRef array, const Shape& shape, int axis) {
  for (int d = 0; d < static_cast<int>(shape.size()); ++d) {
    if (d == axis || array.shape[d] == shape[d]) continue;
    array.shape[d] = shape[d];
    array.strides[d] = 0;
  }
  return array;
}

std::int64_t from_the_start(std::int64_t index, std::int64_t length) { return index < 0 ? index + length : index; }

void take_by_own_indices(const Call& call, const SortOptions& options, int axis) {
  const Shape& shape = call.arrays[2].shape;
  const HostSlices in(stretched(call.arrays[0], shape, axis), axis);
  const HostSlices indices(stretched(call.arrays[1], shape, axis), axis);
  const HostSlices out(call.arrays[2], axis);
  const std::int64_t used = segments_of(options, out.length())[0].second;
  for (std::int64_t slice = 0; slice < out.count(); ++slice) {
    for_each_index(used, [&](std::int64_t i) {
      out.set(slice, i, in.at(slice, from_the_start(indices.integer(slice, i), in.length())));
    });
  }
}

}  // namespace

void take_elements(const Call& call, const SortOptions& options) {
  const Shape& shape = call.arrays[0].shape;
  const bool flat = options.axis == all_axes;
  const int axis = flat ? all_axes : resolve_axis(options.axis, shape.size());
  if (call.operation == Operation::take_along_axis && !flat) return take_by_own_indices(call, options, axis);

  std::int64_t inner = 1;  // The elements of the dimensions after the axis.
  for (std::size_t d = flat ? shape.size() : axis + 1; d < shape.size(); ++d) inner *= shape[d];
  const HostSlices in(call.arrays[0], axis);
  const HostSlices indices(call.arrays[1], all_axes);
  const HostSlices out(call.arrays[2], all_axes);
  for_each_index(segments_of(options, out.length())[0].second, [&](std::int64_t i) {
    const std::int64_t index = indices.integer(0, i / inner % indices.length());
    const std::int64_t slice = i / inner / indices.length() * inner + i % inner;
    out.set(0, i, in.at(slice, from_the_start(index, in.length())));
  });
}

}  // namespace lanesort::cli
