// `kth` finds the pivots. Each element is then labelled with its part, and a stable sort by label moves it there.
#include <bit>

#include "composed/glue.hpp"
#include "composed/host_split.hpp"
#include "core/layout.hpp"

namespace lanesort::composed {
namespace {

/// The part before pivot `j` is `2 * j`, and that pivot alone is `2 * j + 1`. Ties are ordered by position.
ArrayRef label_parts(Steps& steps, const ArrayRef& rows, const ArrayRef& pivots, const ArrayRef& positions) {
  const auto levels = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(pivots.shape[1])));
  const auto label = [levels](auto at, auto labels, auto keys, auto values, auto places, auto coding) {
    const auto code = code_of(keys[at], coding);
    const auto count = values.shape(1);
    const auto pivot = [&](const auto& j) { return at[0] * count + min(j, count - 1); };
    auto before = count * 0;  // A binary search for how many pivots come before the element.
    for (int level = levels - 1; level >= 0; --level) {
      const auto more = before + (std::int64_t{1} << level);
      const auto other = code_of(values[pivot(more - 1)], coding);
      const auto is_before = (other < code) | ((other == code) & (places[pivot(more - 1)] < at[1]));
      before = select((more <= count) & is_before, more, before);
    }
    labels[at] = cast<std::uint32_t>(2 * before + (places[pivot(before)] == at[1]));
  };
  ArrayRef labels = steps.temporary(element_for(DType::u32), rows.shape);
  with_width(rows.element.bytes, [&]<class T>(T /*bits*/) {
    for_each(steps, "label parts", rows.shape, label, as<std::uint32_t>(labels), as<const T>(rows), as<const T>(pivots),
             as<const std::int64_t>(positions), Coding<T>(rows.element.type));
  });
  return labels;
}

}  // namespace

void partition(Steps& steps, const ArrayRef& x, int axis, std::span<const std::int64_t> ranks, const ArrayRef& out,
               bool as_positions) {
  if (x.size() == 0) return;
  if (axis == all_axes) return partition(steps, reshaped(steps, x, {x.size()}), 0, ranks, out, as_positions);
  if (ranks.size() >> 31 != 0) throw InvalidArgument("partition: there are 2^31 ranks or more; sort instead");
  const std::int64_t length = x.shape[axis];
  if (as_positions) require_room(out, length - 1);
  const ArrayRef to = with_axes_last(out, 1U << axis);
  ArrayRef rows = reshaped(steps, with_axes_last(x, 1U << axis), {x.size() / length, length});
  if (steps.on_host() && rows.strides[1] != 1) rows = dense(steps, rows, rows.element);  // Both passes need that.

  const bool is_short = steps.on_host() && length <= longest_short_row;
  ArrayRef pivots;
  ArrayRef positions;
  if (!is_short) {
    pivots = steps.temporary(x.element, {rows.shape[0], ranks.size()});
    positions = steps.temporary(element_for(DType::i64), pivots.shape);
    const std::span words(reinterpret_cast<const std::uint64_t*>(ranks.data()), ranks.size());
    steps.execute({.operation = Operation::kth}, {rows, steps.upload(words, DType::i64), pivots, positions});
  }
  if (is_short || (steps.on_host() && ranks.size() <= most_host_pivots)) {
    const bool is_direct = is_row_major(to);
    const ArrayRef parts = is_direct ? to : steps.temporary(to.element, to.shape);
    split_on_host(steps, {rows, ranks, pivots, positions, parts, as_positions});
    if (!is_direct) steps.copy(parts, to);
    return;
  }
  const ArrayRef labels = detail::reshape(label_parts(steps, rows, pivots, positions), to.shape);
  const SortOptions by_label{.bits = {0, static_cast<int>(std::bit_width(2 * ranks.size()))}};
  if (as_positions) return steps.execute({.operation = Operation::argsort}, {labels, to}, by_label);
  steps.copy(x, out);
  steps.execute({.operation = Operation::sort_by_key}, {labels, to}, by_label);
}

}  // namespace lanesort::composed
