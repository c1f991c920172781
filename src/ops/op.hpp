// The descriptor of a call: its parameters, its shape rule, how it is split into pieces, and its CPU and GPU entries.
// All that checks, plans, runs or offloads a call goes by its descriptor. docs/adding-a-call.md has an example.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/layout.hpp"
#include "core/short_list.hpp"
#include "ops/entry.hpp"

namespace lanesort::ops {

using detail::Call;

inline constexpr std::size_t max_parameters = 6;

/// One array of a call.
struct Parameter {
  enum class Access : std::uint8_t {
    read,
    write,
    update,        // Read, and written in place.
    write_prefix,  // Only as many leading elements are written as the call's `total` says.
  };
  enum class Holds : std::uint8_t {
    keys,        // Numbers, or structs if the call has a key function or comparator.
    terms,       // Numbers of any type, or structs of one type if the call has an operator.
    like_first,  // The first parameter's type.
    like_second,
    anything,
    numbers,
    rows,       // Anything, with any further dimensions after those of the first parameter.
    indices,    // 32- or 64-bit integers.
    positions,  // Indices that the call finds along the axis, so they must be wide enough for the last one.
    total,      // One such integer, which the device writes: the length of the `write_prefix` outputs.
  };

  std::string_view name;
  Access access = Access::read;
  Holds holds = Holds::anything;

  [[nodiscard]] bool is_read() const { return access == Access::read || access == Access::update; }
  [[nodiscard]] bool is_written() const { return access != Access::read; }
};

/// What a call takes besides its arrays and the options that all calls have.
struct Takes {
  bool segments = false;
  bool columns = false;
  bool k = false;
  bool init = false;  // An element of the last parameter.
};

/// How one slice is split when it is too long for a device. Separate slices and segments are always independent.
enum class Split : std::uint8_t {
  never,
  merge_runs,   // Each piece gives a sorted run, and the runs are merged.
  add_carries,  // Each piece is an aligned block of the scan's tree, and the totals before it are added.
  share_first,  // The first array goes whole with every piece of the others.
};

/// What a shape rule finds.
struct Layout {
  /// The arrays' shapes agree apart from this axis. With `all_axes`, each array is taken flat, whatever its shape.
  int axis = all_axes;
  std::int64_t last_position = 0;  // The largest value in `positions`. A `total` may be one more.
  /// Views that stand for the call's arrays, if those had to be broadcast to agree.
  std::optional<std::array<ArrayRef, max_parameters>> views;
  /// The call has segments, and each array but the primary one is 2-D, with a row for each.
  bool per_segment = false;
  /// If the second array's rows are not contiguous, the number of dimensions before them. It is then staged.
  std::optional<std::size_t> loose_rows;
  std::optional<detail::Operation> operation;  // The call that takes those views, if it is another.

  [[nodiscard]] const ArrayRef& array(const Call& call, std::size_t i) const {
    return views ? (*views)[i] : call.arrays[i];
  }
};

struct Op;

/// The arguments of a call, for a shape rule to check. Their number and types are right.
struct Arguments {
  const Op& op;
  const Call& call;
  const SortOptions& options;

  const ArrayRef& operator[](std::size_t parameter) const { return call.arrays[parameter]; }
  /// The first column, if the call has columns, or else its first array.
  [[nodiscard]] const ArrayRef& first() const;
  [[nodiscard]] std::string_view first_name() const;

  /// Slices of the first array, along the axis that the options name.
  [[nodiscard]] Layout slices_of_first() const;
  /// The same slices, or the segments, for a call that gives some results for each.
  [[nodiscard]] Layout results_of_first() const;
  /// The shape of `each` such results.
  [[nodiscard]] Shape results_shape(const Layout& layout, std::int64_t each) const;
  void require_shape(std::size_t parameter, const Shape& shape) const;
  /// Throws `InvalidArgument`, with the call's name in front.
  [[noreturn]] void refuse(std::string_view why) const;
};

/// The shape rule of most calls: every array has the shape of the first. With `all_axes`, it may also be 1-D.
Layout same_shapes(const Arguments& arguments);

/// The shape rule of calls with a `total`: the inputs have one shape and are taken flat, and each output is 1-D, with
/// room for all of their elements. `positions` have room for one more.
Layout compacted_shapes(const Arguments& arguments);

/// A view of `array` with the extents of `shape`, but for its own along `axis`. `source(d)` is the dimension of `array`
/// that dimension `d` runs along, or -1 if the array is repeated there.
template <class Source>
ArrayRef broadcast(const ArrayRef& array, const Shape& shape, int axis, Source source) {
  ArrayRef view = array;
  view.shape = view.strides = shape;
  for (int d = 0; d < static_cast<int>(shape.size()); ++d) {
    const int from = source(d);
    if (d == axis) view.shape[d] = from < 0 ? 1 : array.shape[from];
    view.strides[d] = from < 0 || array.shape[from] != view.shape[d] ? 0 : array.strides[from];
  }
  return view;
}

/// A call that has passed its checks, as slices: one operand for each parameter of its descriptor, in that order.
struct CheckedCall {
  Problem problem;  // Its slices are those of the primary parameter.
  std::array<Operand, max_parameters> operands;
  std::array<std::int64_t, max_parameters> lengths{};  // Of each operand's slices.
  std::span<const KeyColumn> columns;
  std::span<const std::byte> init;
  Side side = Side::left;
  bool sorted = true;
  detail::Reduction reduction = detail::Reduction::sum;

  const Operand& operator[](std::size_t parameter) const { return operands[parameter]; }
};

struct Entries {
  cpu::Outline (*outline_on_cpu)(const CheckedCall& call, const cpu::Resources& resources);
  void (*run_on_cpu)(const CheckedCall& call, const cpu::Resources& resources);
  void (*plan_on_gpu)(gpu::Schedule& schedule, const CheckedCall& call);
};

struct Op {
  std::string_view name;
  ShortList<Parameter, max_parameters> parameters;
  std::size_t primary = 0;    // The parameter that `count` and `segments` apply to.
  std::size_t called_on = 0;  // The parameter whose elements a callable takes.
  Takes takes;
  bool in_place_if_same = false;  // The second array may be the first itself.
  bool runs_on_nothing = false;   // It has results even if the primary array, or its `count`, is empty.
  Layout (*shape_rule)(const Arguments& arguments) = same_shapes;
  Split split = Split::never;
  Entries entries;

  [[nodiscard]] const Parameter& parameter(std::size_t i) const { return parameters.begin()[i]; }
};

const Op& op_of(detail::Operation operation);

/// The entries of a call, from the function that makes its problem. They are the overloads of `outline`, `run` and
/// `plan` for that problem's type, which are found in the namespaces of their other arguments.
template <auto problem_of>
inline constexpr Entries entries_for{
    [](const CheckedCall& call, const cpu::Resources& resources) { return outline(problem_of(call), resources); },
    [](const CheckedCall& call, const cpu::Resources& resources) { run(problem_of(call), resources); },
    [](gpu::Schedule& schedule, const CheckedCall& call) { plan(schedule, problem_of(call)); },
};

}  // namespace lanesort::ops
