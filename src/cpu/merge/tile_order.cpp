#include "cpu/merge/tile_order.hpp"

#include <algorithm>
#include <numeric>

#include <lanesort/detail/host_loops.hpp>

#include "core/arithmetic.hpp"
#include "cpu/runtime/scratch.hpp"
#include "cpu/simd/loop_kernels.hpp"

namespace lanesort::cpu {
namespace {

/// A merge of positions with no branch on the data. It works from both ends at once: two independent dependency chains,
/// which the processor overlaps. `overtakes(b, a)` says whether an element of the second run precedes one of the first.
template <class Overtakes>
void merge_positions(std::size_t a_size, std::size_t size, std::uint32_t* order, Overtakes overtakes) {
  struct Left {
    std::size_t a, a_end, b, b_end;
  };
  Left left = {0, a_size, a_size, size};
  std::uint32_t* back = order + size;
  while (const std::size_t steps = std::min(left.a_end - left.a, left.b_end - left.b)) {
    auto [a, a_end, b, b_end] = left;
    for (std::size_t step = 0; step < steps; ++step) {
      const std::size_t takes_b = overtakes(b, a) ? 1 : 0;
      order[step] = static_cast<std::uint32_t>(a ^ ((a ^ b) & (0 - takes_b)));
      b += takes_b;
      a += 1 - takes_b;
      const std::size_t ends_with_a = overtakes(b_end - 1, a_end - 1) ? 1 : 0;
      *--back = static_cast<std::uint32_t>((b_end ^ ((a_end ^ b_end) & (0 - ends_with_a))) - 1);
      a_end -= ends_with_a;
      b_end -= 1 - ends_with_a;
    }
    if (a > a_end || b > b_end) break;  // Both ends took one element, so the runs are not sorted.
    left = {a, a_end, b, b_end};
    order += steps;
  }
  std::uint32_t* const middle = order + (left.a_end - left.a);
  std::iota(order, middle, static_cast<std::uint32_t>(left.a));
  std::iota(middle, middle + (left.b_end - left.b), static_cast<std::uint32_t>(left.b));
}

/// Calls `body(codes)` with the codes of contiguous keys, in `scratch`.
template <class Body>
void with_codes(const KeyFormat& format, const std::byte* keys, std::size_t size, std::byte* scratch,
                const Body& body) {
  const auto encode = [&]<class Code>(const CodeKernels<Code>& kernels) {
    auto* const codes = reinterpret_cast<Code*>(scratch);
    kernels.to_codes(keys, size, format, codes);
    body(codes);
  };
  if (format.bytes <= 4) return encode(code_kernels<std::uint32_t>());
  if (format.bytes == 8) return encode(code_kernels<std::uint64_t>());
  encode(code_kernels<u128>());
}

/// Of the table that a key function fills.
std::size_t table_rows(std::size_t size) { return round_up<std::size_t>(size, 16); }

}  // namespace

TileOrder::TileOrder(const Problem& problem, Element element)
    : callable_(problem.callable), order_(problem.order), bytes_(element.bytes) {
  if (callable_ != nullptr) parts_ = callable_->key_parts;
  if (callable_ == nullptr) format_.emplace(element.type, order_);
  if (parts_.size() == 1) format_.emplace(parts_[0], order_);
}

// A table of keys, a column of codes, and the codes of all parts.
std::size_t TileOrder::scratch_bytes(std::size_t size) const {
  return (2 * parts_.size() + 1) * table_rows(size) * sizeof(u128);
}

void TileOrder::find(const std::byte* elements, std::size_t a_size, std::size_t size, std::uint32_t* order,
                     std::byte* scratch) const {
  if (callable_ != nullptr && callable_->kind == Callable::Kind::less) {
    return merge_positions(a_size, size, order, [&](std::size_t b, std::size_t a) {
      if (order_.descending) std::swap(a, b);
      return callable_->loops->bare.less(callable_->object, elements + b * bytes_, elements + a * bytes_);
    });
  }
  const std::byte* keys = elements;
  if (callable_ != nullptr) {
    auto* const table = carve<std::byte>(scratch, parts_.size() * table_rows(size) * sizeof(u128));
    callable_->loops->extract(callable_->object, elements, size, table, table_rows(size), 0);
    keys = table;
  }
  if (!format_) return find_by_parts(keys, a_size, size, order, scratch);
  with_codes(*format_, keys, size, scratch, [&](const auto* codes) {
    merge_positions(a_size, size, order, [codes](std::size_t b, std::size_t a) { return codes[b] < codes[a]; });
  });
}

void TileOrder::find_by_parts(const std::byte* table, std::size_t a_size, std::size_t size, std::uint32_t* order,
                              std::byte* scratch) const {
  const std::size_t parts = parts_.size();
  auto* const codes = carve<u128>(scratch, size * parts);  // Element by element.
  for (std::size_t part = 0; part < parts; ++part) {
    with_codes(KeyFormat(parts_[part], order_), table, size, scratch, [&](const auto* column) {
      for (std::size_t i = 0; i < size; ++i) codes[i * parts + part] = column[i];
    });
    table += table_rows(size) * facts_of(parts_[part]).bytes;
  }
  merge_positions(a_size, size, order, [&](std::size_t b, std::size_t a) {
    return std::ranges::lexicographical_compare(std::span(codes + b * parts, parts),
                                                std::span(codes + a * parts, parts));
  });
}

}  // namespace lanesort::cpu
