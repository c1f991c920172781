// The sorts.
//
// Order:     ascending, or reversed by `{.descending = true}`. NaNs go last either way, and -0.0 equals +0.0.
//            An `order`, from `by(...)` or `less(...)` or a bare comparator, takes the place of the keys' own.
// Stability: equal keys keep their input order in both directions. Elements move as raw bits.
// Scratch:   `options.scratch` if it is given (see `Plan::scratch_bytes`), else the device's pool.
// Timing:    on a GPU a call may return before its work ends. Keep viewed memory alive until the queue's `wait()`.
// Errors:    `InvalidArgument`, `Unsupported` and `OutOfMemory` leave all data as it was. A fault on the device is
//            thrown by a later call or `wait()`.
#pragma once

#include <cstdint>
#include <vector>

#include <lanesort/callable.hpp>
#include <lanesort/detail/objects.hpp>

namespace lanesort {

/// Sorts `keys` in place.
template <detail::Output Keys>
void sort(Keys&& keys, const SortOptions& options = {}) {
  detail::sort_any<detail::Operation::sort>(options, detail::OwnOrder<>(), keys);
}
template <detail::Output Keys, detail::UserOrder Order>
void sort(Keys&& keys, const Order& order, const SortOptions& options = {}) {
  detail::sort_any<detail::Operation::sort>(options, order, keys);
}

/// Only says what to write instead.
template <class Range, class... Rest>
requires(!detail::Output<Range>) void sort(Range&& /*range*/, const Rest&... /*rest*/) {
  static_assert(!detail::ArrayLike<Range>, "sort changes its array, and this one is const; use sort_copy or argsort");
  static_assert(detail::ArrayLike<Range>,
                "sort takes one contiguous range, a View or an Array; for two iterators write std::span(first, last), "
                "and copy any other container to a std::vector");
}

/// Writes the sorted elements of `in` to `out`, which may be `in` itself.
template <detail::ArrayLike In, detail::OutputLike<In> Out>
void sort_copy(In&& in, Out&& out, const SortOptions& options = {}) {
  detail::sort_any<detail::Operation::sort_copy>(options, detail::OwnOrder<>(), in, out);
}
template <detail::ArrayLike In, detail::OutputLike<In> Out, detail::UserOrder Order>
void sort_copy(In&& in, Out&& out, const Order& order, const SortOptions& options = {}) {
  detail::sort_any<detail::Operation::sort_copy>(options, order, in, out);
}

/// Writes the positions along the axis that would sort `keys`. `indices` is signed or unsigned, of 32 or 64 bits.
template <detail::ArrayLike Keys, detail::IndexOutput Indices>
void argsort(Keys&& keys, Indices&& indices, const SortOptions& options = {}) {
  detail::argsort_any(keys, detail::OwnOrder<>(), indices, options);
}
template <detail::ArrayLike Keys, detail::IndexOutput Indices, detail::UserOrder Order>
void argsort(Keys&& keys, Indices&& indices, const Order& order, const SortOptions& options = {}) {
  detail::argsort_any(keys, order, indices, options);
}

/// Sorts `keys` in place and moves each value, of any trivially copyable type, along with its key. If `values` has
/// further dimensions after those of `keys`, its rows move whole.
template <detail::Output Keys, detail::Output Values>
void sort_by_key(Keys&& keys, Values&& values, const SortOptions& options = {}) {
  detail::sort_any<detail::Operation::sort_by_key>(options, detail::OwnOrder<>(), keys, values);
}
template <detail::Output Keys, detail::Output Values, detail::UserOrder Order>
void sort_by_key(Keys&& keys, Values&& values, const Order& order, const SortOptions& options = {}) {
  detail::sort_any<detail::Operation::sort_by_key>(options, order, keys, values);
}

/// The first `k` elements of each slice's stable sort, largest first by default, and their positions. `k` is from 0 to
/// the length of the axis, and the outputs have that length along it. With segments, they have a row for each.
template <detail::ArrayLike In, detail::OutputLike<In> Values, detail::IndexOutput Indices>
void top_k(In&& in, std::int64_t k, Values&& values, Indices&& indices, const TopKOptions& options = {}) {
  detail::form_keyed({.operation = detail::Operation::top_k, .k = k, .sorted = options.sorted},
                     detail::Execute{detail::as_sort_options(options)}, in, values, indices);
}
template <detail::ArrayLike In, detail::OutputLike<In> Values, detail::IndexOutput Indices, detail::UserOrder Order>
void top_k(In&& in, std::int64_t k, Values&& values, Indices&& indices, const Order& order,
           const TopKOptions& options = {}) {
  detail::form_ordered({.operation = detail::Operation::top_k, .k = k, .sorted = options.sorted},
                       detail::Execute{detail::as_sort_options(options)}, order, in, values, indices);
}

/// The elements that a stable sort would put at `ranks`, and their positions, without sorting. The outputs have the
/// shape of `in` with one result for each rank along the axis, or a row for each segment. `ranks` is 1-D, or has the
/// outputs' shape. A negative rank counts from the end, and one that is out of range is an error, as an index of `take`
/// is.
template <detail::ArrayLike In, detail::IndexArray Ranks, detail::OutputLike<In> Values, detail::IndexOutput Indices>
void kth(In&& in, Ranks&& ranks, Values&& values, Indices&& indices, const KthOptions& options = {}) {
  detail::form_keyed({detail::Operation::kth}, detail::Execute{detail::as_sort_options(options)}, in, ranks, values,
                     indices);
}
template <detail::ArrayLike In, detail::IndexArray Ranks, detail::OutputLike<In> Values, detail::IndexOutput Indices,
          detail::UserOrder Order>
void kth(In&& in, Ranks&& ranks, Values&& values, Indices&& indices, const Order& order,
         const KthOptions& options = {}) {
  detail::form_ordered({detail::Operation::kth}, detail::Execute{detail::as_sort_options(options)}, order, in, ranks,
                       values, indices);
}

/// The positions that sort by several columns of one shape. The last column is the primary one.
template <detail::IndexOutput Indices>
void lexsort(const std::vector<Column>& columns, Indices&& indices, const SortOptions& options = {}) {
  detail::form({.operation = detail::Operation::lexsort, .columns = columns}, detail::Execute{options}, indices);
}

/// Where each needle would go in `sorted`, from 0 to its length. `indices` has the shape of `needles`, which is any
/// for a 1-D `sorted`. Otherwise each row of `needles` is looked for in the same row of `sorted`.
template <detail::ArrayLike Sorted, detail::InputLike<Sorted> Needles, detail::IndexOutput Indices>
void searchsorted(Sorted&& sorted, Needles&& needles, Indices&& indices, const SearchOptions& options = {}) {
  detail::form_keyed({.operation = detail::Operation::searchsorted, .side = options.side},
                     detail::Execute{detail::as_sort_options(options)}, sorted, needles, indices);
}
template <detail::ArrayLike Sorted, detail::InputLike<Sorted> Needles, detail::IndexOutput Indices,
          detail::UserOrder Order>
void searchsorted(Sorted&& sorted, Needles&& needles, Indices&& indices, const Order& order,
                  const SearchOptions& options = {}) {
  detail::form_ordered({.operation = detail::Operation::searchsorted, .side = options.side},
                       detail::Execute{detail::as_sort_options(options)}, order, sorted, needles, indices);
}

}  // namespace lanesort
