// The distinct elements are the runs of the sorted array.
#include "composed/glue.hpp"
#include "composed/host_inverse.hpp"

namespace lanesort::composed {
namespace {

/// A mark for each pair of 1-D keys, which is zero if they are equal: a bool, or for complex keys a uint16 whose upper
/// byte is for the real parts.
void mark_unequal(Steps& steps, const ArrayRef& a, const ArrayRef& b, const ArrayRef& marks) {
  if (is_complex(a)) {
    for (const int part : {0, 1}) {
      ArrayRef bytes = marks;
      bytes.offset += 1 - part;
      bytes.strides = {2};
      mark_unequal(steps, part_of(a, part), part_of(b, part), bytes);
    }
    return;
  }
  const auto mark = [](auto at, auto out, auto first, auto second, auto coding) {
    out[at] = cast<std::uint8_t>(are_equal(first[at], second[at], coding) == 0);
  };
  with_width(a.element.bytes, [&]<class T>(T /*bits*/) {
    for_each(steps, "compare keys", a.shape, mark, as<std::uint8_t>(marks), as<const T>(a), as<const T>(b),
             Coding<T>(a.element.type));
  });
}

/// A bool for each of one or more sorted keys: whether it starts a run.
ArrayRef mark_heads(Steps& steps, const ArrayRef& keys) {
  const std::int64_t size = keys.size();
  const ArrayRef marks = steps.temporary(element_for(is_complex(keys) ? DType::u16 : DType::boolean), keys.shape);
  constexpr std::array first{std::byte{1}};
  steps.fill(detail::slice(marks, 0, 0, 1, 1), first);
  mark_unequal(steps, detail::slice(keys, 0, 0, size - 1, 1), detail::slice(keys, 0, 1, size, 1),
               detail::slice(marks, 0, 1, size, 1));
  return steps.converted(marks, element_for(DType::boolean));
}

/// The run of each key, counted from 1.
ArrayRef number_runs(Steps& steps, const ArrayRef& heads) {
  ArrayRef numbers = steps.temporary(index_element(heads.size()), heads.shape);
  steps.execute({.operation = Operation::inclusive_scan}, {heads, numbers});
  return numbers;
}

/// How many values an integer type has, if they are so few beside `size` keys that a search for each beats a pass over
/// the keys. Otherwise 0.
std::int64_t few_values(DType type, std::int64_t size) {
  constexpr std::int64_t keys_a_search = 64;
  if (type != DType::boolean && !(is_integer(type) && facts_of(type).bytes <= 2)) return 0;
  const std::int64_t values = type == DType::boolean ? 2 : std::int64_t{1} << (8 * facts_of(type).bytes);
  return size >= keys_a_search * values ? values : 0;
}

/// Finds where each value of the type would begin. Without their repeats, those places are the runs' offsets.
void search_for_runs(Steps& steps, const ArrayRef& sorted, const ArrayRef& offsets, const ArrayRef& total) {
  const std::int64_t values = offsets.size() - 1;
  const ArrayRef numbers = steps.temporary(element_for(DType::i64), {values});
  const auto count_from = [](auto at, auto to, auto least) { to[at] = least + at.flat(); };
  for_each(steps, "count", {values}, count_from, as<std::int64_t>(numbers),
           is_signed_integer(sorted.element.type) ? -values / 2 : 0);
  const ArrayRef places = steps.temporary(offsets.element, offsets.shape);
  steps.execute({.operation = Operation::searchsorted},
                {sorted, steps.converted(numbers, sorted.element), detail::slice(places, 0, 0, values, 1)});
  const std::array size{static_cast<std::uint64_t>(sorted.size())};
  steps.convert(steps.upload(size, DType::i64), detail::slice(places, 0, values, values + 1, 1));
  steps.execute({.operation = Operation::unique}, {places, offsets, total});
  for_each(
      steps, "leave the end out", {1}, [](auto at, auto count) { count[at] = count[at] - 1; }, as<std::int64_t>(total));
}

template <class Array>
using ItemOf = typename Array::value_type;

}  // namespace

Distinct::Distinct(Steps& steps, const ArrayRef& x, bool with_positions) : steps_(steps) {
  const std::int64_t size = x.size();
  const Element index = index_element(size);
  sorted_ = steps.temporary(x.element, {size});
  const std::int64_t values = few_values(x.element.type, size);
  offsets_ = steps.temporary(index, {(values != 0 ? values : size) + 1});
  total_ = steps.temporary(element_for(DType::i64), {1});
  if (with_positions || is_complex(x)) positions_ = steps.temporary(index, {size});
  if (size == 0) {
    size_ = 0;
    return;
  }
  const SortOptions flat{.axis = all_axes};
  if (is_complex(x)) {
    // As in NumPy, a NaN in either part puts a number last. Only a NaN differs from itself.
    const ArrayRef keys = reshaped(steps, x, {size});
    const ArrayRef nans = steps.temporary(element_for(DType::u16), {size});
    mark_unequal(steps, keys, keys, nans);
    const std::array columns{Column(part_of(keys, 1), false), Column(part_of(keys, 0), false), Column(nans, false)};
    steps.execute({.operation = Operation::lexsort, .columns = columns}, {positions_}, flat);
    steps.execute({.operation = Operation::take}, {x, positions_, sorted_}, flat);
    const ArrayRef numbers = number_runs(steps, mark_heads(steps, sorted_));
    steps.execute({.operation = Operation::run_length_encode},
                  {numbers, steps.temporary(index, {size}), offsets_, total_});
    return;
  }
  if (with_positions) {
    steps.execute({.operation = Operation::top_k, .k = size}, {x, sorted_, positions_}, flat);
  } else {
    steps.execute({.operation = Operation::sort_copy}, {x, sorted_}, flat);
  }
  if (values != 0) {
    search_for_runs(steps, sorted_, offsets_, total_);
    return;
  }
  keys_ = steps.temporary(x.element, {size});
  steps.execute({.operation = Operation::run_length_encode}, {sorted_, *keys_, offsets_, total_});
}

std::int64_t Distinct::size() {
  if (!size_) size_ = steps_.read(total_, offsets_.size() - 1);
  return *size_;
}

ArrayRef Distinct::begins(std::int64_t count) const {
  if (size_ == count) return detail::slice(offsets_, 0, 0, count, 1);
  const auto pad = [](auto at, auto padded, auto offsets, auto total) {
    padded[at] = offsets[select(at.flat() < total[0], at.flat(), 0)];
  };
  ArrayRef padded = steps_.temporary(offsets_.element, {count});
  with_index_width(padded, [&]<class Index>(Index /*index*/) {
    for_each(steps_, "pad offsets", padded.shape, pad, as<Index>(padded), as<const Index>(offsets_),
             as<const std::int64_t>(total_));
  });
  return padded;
}

void Distinct::values(const ArrayRef& out, std::span<const std::byte> padding) const {
  if (size_ == 0) return steps_.fill(out, padding);
  if (size_ == out.size() && keys_) return steps_.copy(detail::slice(*keys_, 0, 0, out.size(), 1), out);
  SortOptions options;
  if (!padding.empty()) {
    steps_.fill(out, padding);
    options.count = detail::OptionalArray(total_);
  }
  steps_.execute({.operation = Operation::take}, {sorted_, begins(out.size()), out}, options);
}

void Distinct::indices(const ArrayRef& out) const {
  if (size_ == 0) return steps_.fill(out);
  require_room(out, sorted_.size() - 1);
  const ArrayRef taken = out.element == positions_.element ? out : steps_.temporary(positions_.element, out.shape);
  steps_.execute({.operation = Operation::take}, {positions_, begins(out.size()), taken});
  steps_.convert(taken, out);
}

void Distinct::counts(const ArrayRef& out) const {
  if (size_ == 0) return steps_.fill(out);
  require_room(out, sorted_.size());
  const auto subtract = [](auto at, auto lengths, auto offsets, auto total) {
    const auto runs = +total[0];
    lengths[at] = cast<ItemOf<decltype(lengths)>>(offsets[min(at.flat() + 1, runs)] - offsets[min(at.flat(), runs)]);
  };
  with_index_width(out, [&]<class Out>(Out /*index*/) {
    with_index_width(offsets_, [&]<class Index>(Index /*index*/) {
      for_each(steps_, "subtract offsets", out.shape, subtract, as<Out>(out), as<const Index>(offsets_),
               as<const std::int64_t>(total_));
    });
  });
}

void Distinct::inverse(const ArrayRef& out) const {
  if (sorted_.size() == 0) return;
  require_room(out, sorted_.size() - 1);
  // Scattering is the slow step, so it moves the narrowest numbers.
  const bool is_direct = out.element.bytes == offsets_.element.bytes;
  const ArrayRef flat = detail::reshape(out, sorted_.shape);
  const ArrayRef groups = is_direct ? flat : steps_.temporary(offsets_.element, flat.shape);
  if (!steps_.on_host()) {
    const ArrayRef numbers = number_runs(steps_, mark_heads(steps_, sorted_));
    const auto scatter = [](auto at, auto to, auto positions, auto runs) { to[positions[at]] = runs[at] - 1; };
    with_index_width(groups, [&]<class Index>(Index /*index*/) {
      for_each(steps_, "scatter", flat.shape, scatter, as<Index>(groups), as<const Index>(positions_),
               as<const Index>(numbers));
    });
  } else if (steps_.runs("scatter")) {
    scatter_runs_on_host(detail::slice(offsets_, 0, 0, steps_.read(total_, 0) + 1, 1), positions_, groups);
  }
  if (!is_direct) steps_.convert(groups, flat);
}

}  // namespace lanesort::composed
