// `searchsorted`, and the parts of it that `lanesort/_search.py` calls.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "module.hpp"
#include "needle.hpp"
#include "numpy.hpp"
#include "perform.hpp"

namespace lanesort::python {
namespace {

using nb::handle;

Side parse_side(handle side) { return static_cast<Side>(parse_word(side, "side", {"left", "right"})); }

/// Of times on the host, with at most one axis.
bool is_nat(const ArrayRef& times, std::int64_t i) {
  const auto* const first = reinterpret_cast<const std::int64_t*>(static_cast<std::byte*>(times.memory) + times.offset);
  return first[times.shape.size() == 0 ? 0 : i * times.strides[0]] == std::numeric_limits<std::int64_t>::min();
}

/// Cuts the NaTs off the end of ascending times, which saves shifting them all. False if a needle is NaT.
bool try_drop_nats(Operand& sorted, const Operand& needles) {
  if (!sorted.on_host() || !needles.on_host() || sorted.view.shape.size() != 1 || needles.view.shape.size() > 1)
    return false;
  for (std::int64_t i = 0; i < needles.view.size(); ++i) {
    if (is_nat(needles.view, i)) return false;
  }
  std::int64_t present = 0;
  for (std::int64_t end = sorted.view.size(); present < end;) {
    const std::int64_t middle = present + (end - present) / 2;
    if (is_nat(sorted.view, middle)) {
      end = middle;
    } else {
      present = middle + 1;
    }
  }
  sorted.view.shape[0] = present;
  return true;
}

/// Returns None, for Python to handle, if the types differ. The result is of the library of `like`, which is on the
/// device of `x1`.
nb::object searchsorted(handle x1, handle x2, handle like, handle side, handle descending, handle nans,
                        handle signed_zeros, handle out, handle device, handle index_dtype) {
  Operand sorted = read_keys(x1, "x1");
  const std::optional<Operand> other = like.is(x1) ? std::nullopt : std::optional(read(like, "x1"));
  const Operand& model = other ? *other : sorted;
  detail::Call call{.operation = Operation::searchsorted, .side = parse_side(side)};
  SortOptions options;
  options.descending = parse_flag(descending, "descending");
  options.nans = parse_nans(nans);
  options.signed_zeros = parse_flag(signed_zeros, "signed_zeros");

  const Element element = sorted.type.element;
  auto scalar = sorted.type.is_time ? std::nullopt : scalar_needle(x2, element.type, call.side, options);
  const Operand needles =
      scalar ? Operand{.view = {.memory = &scalar->bits, .element = element}, .type = sorted.type} : read(x2, "x2");
  if (!numpy::same_type(sorted.type, needles.type)) return nb::none();
  if (scalar && scalar->side != call.side && !narrows_numbers(model)) call.side = scalar->side;

  const bool shifted = must_shift(sorted, options) && (options.descending || !try_drop_nats(sorted, needles));
  const std::optional<Operand> given = parse_out(out);
  const Type type = index_type(index_dtype, given, model);
  if (needles.view.shape.size() != 0 || sorted.view.shape.size() < 2) {
    return perform(call, options, {{sorted, "x1", shifted}, {needles, "x2", shifted, true}},
                   {{model, type, needles.view.shape, given}}, device);
  }

  // One needle is looked for in every row.
  const Shape rows(std::span(sorted.view.shape.begin(), sorted.view.shape.end() - 1));
  Job job(sorted, device, needles.on_host() && model.on_host() && on_host(given));
  const Output found = job.output(model, type, rows, given);
  const ArrayRef places = with_unit_axis(found.view);
  const std::array arrays{job.input(sorted, "x1", shifted),
                          composed::broadcast(job.side_input(needles, "x2", shifted), places.shape), places};
  call.arrays = arrays;
  job.run(call, options);
  return job.finish(found);
}

nb::object neighbours(handle numbers, handle dtype, handle side, handle descending, handle nans) {
  const SortOptions order{.descending = parse_flag(descending, "descending"), .nans = parse_nans(nans)};
  return array_needles(read(numbers, "x2"), parse_dtype(dtype, "x1"), parse_side(side), order);
}

/// `sorter` holds integers on a GPU, and has at least one axis.
nb::object check_sorter(handle sorter) {
  const Operand positions = read(sorter, "sorter");
  Job(positions, nb::none()).check_sorter();
  return nb::none();
}

}  // namespace

void define_search(nb::module_& module) {
  define(module, "searchsorted", searchsorted);
  define(module, "neighbours", neighbours);
  define(module, "check_sorter", check_sorter);
}

}  // namespace lanesort::python
