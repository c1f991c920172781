#include "core/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include <lanesort/error.hpp>

namespace lanesort {

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape.begin(), shape.end(), ", "), shape.size() == 1 ? "," : "");
}

int resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto dimensions = static_cast<std::int64_t>(rank);
  if (axis < -dimensions || axis >= dimensions) {
    throw InvalidArgument(
        fmt::format("axis {} is out of range for an array of {} dimension{}", axis, rank, rank == 1 ? "" : "s"));
  }
  return static_cast<int>(axis < 0 ? axis + dimensions : axis);
}

Shape row_major_strides(const Shape& shape) {
  Shape strides = shape;
  std::int64_t stride = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    strides[d] = stride;
    stride *= std::max<std::int64_t>(shape[d], 1);
  }
  return strides;
}

bool is_row_major(const ArrayRef& array) {
  const Shape expected = row_major_strides(array.shape);
  for (std::size_t d = 0; d < expected.size(); ++d) {
    if (array.shape[d] > 1 && array.strides[d] != expected[d]) return false;
  }
  return true;
}

std::optional<ArrayRef> try_reshape(const ArrayRef& array, const Shape& shape) {
  ArrayRef result = array;
  result.shape = shape;
  result.strides = row_major_strides(shape);
  if (array.size() <= 1) return result;

  // Works from the last dimension. `run` counts evenly spaced elements that no new dimension has taken yet. When it is
  // too short, the next old dimension is merged into it, which needs their strides to line up.
  std::size_t old = array.shape.size();
  std::int64_t run = 1;
  std::int64_t stride = 1;
  for (std::size_t d = shape.size(); d-- > 0;) {
    while (run % shape[d] != 0) {
      if (array.shape[--old] == 1) continue;
      if (run == 1) stride = array.strides[old];
      if (array.strides[old] != stride * run) return std::nullopt;
      run *= array.shape[old];
    }
    result.strides[d] = stride;
    run /= shape[d];
    if (run > 1) stride *= shape[d];
  }
  return result;
}

std::optional<ArrayRef> try_fuse_rows(const ArrayRef& array, std::size_t rank) {
  ArrayRef row = array;
  row.shape = std::span(array.shape.begin() + rank, array.shape.end());
  row.strides = std::span(array.strides.begin() + rank, array.strides.end());
  const std::int64_t size = row.size();
  if (size != 0 && !is_row_major(row)) return std::nullopt;
  ArrayRef fused = array;
  fused.shape = std::span(array.shape.begin(), rank);
  fused.strides = std::span(array.strides.begin(), rank);
  if (size == 1) return fused;
  fused.element = {DType::opaque, static_cast<std::uint32_t>(size * array.element.bytes), array.element.alignment};
  if (size == 0) fused.strides = row_major_strides(fused.shape);
  for (std::size_t d = 0; d < rank && size != 0; ++d) {
    if (fused.shape[d] > 1 && fused.strides[d] % size != 0) return std::nullopt;
    fused.strides[d] /= size;
  }
  return fused;
}

std::int64_t segment_count(const Segments& segments) {
  const std::int64_t begins = segments.begins()->size();
  return segments.ends() ? begins : std::max<std::int64_t>(begins - 1, 0);
}

Operand as_operand(const ArrayRef& array) {
  return {array.memory, array.offset, array.element, array.strides.size() == 0 ? 1 : array.strides[0]};
}

Slices slice_along(int axis, std::span<const ArrayRef* const> arrays, std::span<Operand* const> operands) {
  const ArrayRef& first = *arrays.front();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    *operands[i] = {arrays[i]->memory, arrays[i]->offset, arrays[i]->element, arrays[i]->strides[axis]};
  }

  std::array<int, detail::max_rank> outer{};
  int outer_count = 0;
  for (int d = 0; d < static_cast<int>(first.shape.size()); ++d) {
    if (d == axis || first.shape[d] == 1) continue;
    int place = outer_count++;
    for (; place > 0 && std::abs(first.strides[outer[place - 1]]) < std::abs(first.strides[d]); --place) {
      outer[place] = outer[place - 1];
    }
    outer[place] = d;
  }

  Slices slices{.length = first.shape[axis]};
  for (const int d : std::span(outer).first(outer_count)) {
    bool continues = slices.rank > 0;
    for (std::size_t i = 0; continues && i < arrays.size(); ++i) {
      continues = operands[i]->slice_strides[slices.rank - 1] == arrays[i]->strides[d] * first.shape[d];
    }
    if (!continues) slices.shape[slices.rank++] = 1;
    slices.shape[slices.rank - 1] *= first.shape[d];
    for (std::size_t i = 0; i < arrays.size(); ++i) operands[i]->slice_strides[slices.rank - 1] = arrays[i]->strides[d];
  }
  return slices;
}

CopyProblem describe_copy(const ArrayRef& from, const ArrayRef& to) {
  const Shape flat{from.size()};
  const auto flat_from = try_reshape(from, flat);
  const auto flat_to = try_reshape(to, flat);
  if (flat_from && flat_to) return {{.length = flat[0]}, as_operand(*flat_from), as_operand(*flat_to)};

  int axis = -1;  // The axis with the output's smallest stride.
  for (int d = 0; d < static_cast<int>(to.shape.size()); ++d) {
    if (to.shape[d] > 1 && (axis < 0 || std::abs(to.strides[d]) < std::abs(to.strides[axis]))) axis = d;
  }
  CopyProblem problem;
  problem.slices = slice_along(axis, std::array{&from, &to}, std::array{&problem.from, &problem.to});
  return problem;
}

}  // namespace lanesort
