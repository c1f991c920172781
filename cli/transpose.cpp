#include "transpose.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <lanesort/array.hpp>

#include "core/arithmetic.hpp"

namespace lanesort::cli {
namespace {

using detail::Element;
using Dimension = Transposition::Dimension;
using Box = std::vector<Dimension>;
using Side = std::int64_t Dimension::*;
using Visit = std::function<void(std::int64_t from, std::int64_t to)>;

/// Visits each position of a box, in row-major order.
void walk(std::span<const Dimension> box, const Visit& visit, std::int64_t from = 0, std::int64_t to = 0) {
  if (box.empty()) return visit(from, to);
  for (std::int64_t i = 0; i < box[0].extent; ++i) {
    walk(box.subspan(1), visit, from + i * box[0].from, to + i * box[0].to);
  }
}

std::int64_t volume(const Box& box) {
  std::int64_t product = 1;
  for (const Dimension& dimension : box) product *= dimension.extent;
  return product;
}

std::vector<std::size_t> fastest_first(const Box& box, Side side) {
  std::vector<std::size_t> order(box.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t d) { return box[d].*side; });
  return order;
}

/// A box as one side stores it: a stretch of consecutive elements at each position of `starts`.
struct Stretches {
  Stretches(const Box& box, Side side) {
    for (const std::size_t d : fastest_first(box, side)) {
      if (starts.empty() && box[d].*side == length) {
        length *= box[d].extent;
      } else {
        starts.insert(starts.begin(), box[d]);
      }
    }
  }

  std::int64_t length = 1;
  Box starts;
};

/// The box with no gaps, and the same order of axes on each side.
Box packed(Box box) {
  for (const Side side : {&Dimension::from, &Dimension::to}) {
    std::int64_t stride = 1;
    for (const std::size_t d : fastest_first(box, side)) box[d].*side = std::exchange(stride, stride * box[d].extent);
  }
  return box;
}

/// Each stretch costs a system call, so a tile grows on the side where they are shorter.
Box choose_tile(const Box& whole, std::int64_t most) {
  Box tile = whole;
  for (Dimension& dimension : tile) dimension.extent = 1;
  while (volume(tile) < volume(whole)) {
    const bool reads_are_shorter = Stretches(tile, &Dimension::from).length < Stretches(tile, &Dimension::to).length;
    const std::vector<std::size_t> order = fastest_first(tile, reads_are_shorter ? &Dimension::from : &Dimension::to);
    const std::size_t d = *std::ranges::find_if(order, [&](std::size_t i) { return tile[i].extent < whole[i].extent; });
    const std::int64_t grown = std::min({2 * tile[d].extent, whole[d].extent, most / (volume(tile) / tile[d].extent)});
    if (grown == std::exchange(tile[d].extent, grown)) break;
  }
  return tile;
}

void copy_box(std::span<const Dimension> box, Element element, const void* from, void* to) {
  const std::size_t outer = box.size() - std::min<std::size_t>(box.size(), detail::max_rank);
  detail::ArrayRef source{.memory = const_cast<void*>(from), .element = element};
  detail::ArrayRef target{.memory = to, .element = element, .writable = true};
  for (const Dimension& dimension : box.subspan(outer)) {
    source.shape.push_back(dimension.extent);
    source.strides.push_back(dimension.from);
    target.strides.push_back(dimension.to);
  }
  target.shape = source.shape;
  walk(box.first(outer), [&](std::int64_t from_at, std::int64_t to_at) {
    source.offset = from_at * element.bytes;
    target.offset = to_at * element.bytes;
    detail::copy(source, target);
  });
}

}  // namespace

AxisOrder row_major_order(std::size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder fortran_order(std::size_t rank) {
  const AxisOrder order = row_major_order(rank);
  return {order.rbegin(), order.rend()};
}

Transposition::Transposition(std::span<const std::int64_t> shape, const AxisOrder& from, const AxisOrder& to) {
  const auto strides_of = [&](const AxisOrder& order) {
    std::vector<std::int64_t> strides(shape.size());
    std::int64_t stride = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      strides[*axis] = std::exchange(stride, stride * shape[*axis]);
    }
    return strides;
  };
  const std::vector<std::int64_t> from_strides = strides_of(from);
  const std::vector<std::int64_t> to_strides = strides_of(to);
  for (const int axis : to) {
    if (shape[axis] == 1) continue;
    Dimension next{shape[axis], from_strides[axis], to_strides[axis]};
    if (!dimensions_.empty() && dimensions_.back().from == next.from * next.extent) {
      next.extent *= dimensions_.back().extent;
      dimensions_.pop_back();
    }
    dimensions_.push_back(next);
  }
  if (dimensions_.empty()) dimensions_.push_back({1, 1, 1});
}

void Transposition::apply(Element element, const void* from, void* to) const {
  copy_box(dimensions_, element, from, to);
}

void Transposition::apply(const ArrayFile& from, const ArrayFile& to, std::span<std::byte> memory,
                          const std::function<void(std::int64_t)>& done) const {
  const std::int64_t width = from.element.bytes;
  const Box full = choose_tile(dimensions_, static_cast<std::int64_t>(memory.size()) / 2 / width);
  std::byte* const read = memory.data();
  std::byte* const turned = read + volume(full) * width;

  Box grid;
  for (std::size_t d = 0; d < full.size(); ++d) {
    const auto [extent, from_stride, to_stride] = full[d];
    grid.push_back({ceil_div(dimensions_[d].extent, extent), from_stride * extent, to_stride * extent});
  }
  walk(grid, [&](std::int64_t from_corner, std::int64_t to_corner) {
    Box tile = full;
    for (std::size_t d = 0; d < tile.size(); ++d) {
      const Dimension& whole = dimensions_[d];
      tile[d].extent = std::min(tile[d].extent, whole.extent - to_corner / whole.to % whole.extent);
    }
    std::byte* cursor = read;
    const Stretches reads(tile, &Dimension::from);
    walk(reads.starts, [&](std::int64_t at, std::int64_t /*to*/) {
      from.read(from_corner + at, reads.length, std::exchange(cursor, cursor + reads.length * width));
    });
    copy_box(packed(tile), from.element, read, turned);
    cursor = turned;
    const Stretches writes(tile, &Dimension::to);
    walk(writes.starts, [&](std::int64_t /*from*/, std::int64_t at) {
      to.write(to_corner + at, writes.length, std::exchange(cursor, cursor + writes.length * width));
    });
    done(volume(tile));
  });
}

}  // namespace lanesort::cli
