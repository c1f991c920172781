// Running sums and products.
#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "module.hpp"
#include "perform.hpp"
#include "promotion.hpp"

namespace lanesort::python {
namespace {

using nb::handle;

/// The arguments that sums and products share.
struct Scan {
  Scan(handle x, handle axis_number, handle dtype, handle include_initial, handle segments, handle out)
      : terms(read_numbers(x, "x")) {
    if (terms.type.is_time) return;
    if (terms.view.shape.size() == 0) terms.view = with_unit_axis(terms.view);
    options.axis = parse_needed_axis(axis_number, terms.view);
    initial = parse_flag(include_initial, "include_initial");
    if (initial && !segments.is_none()) throw InvalidArgument("include_initial and segments cannot be given together");
    given = parse_out(out);
    if (given && !given->type.is_complex()) require_keys(*given, "out");
    if (given && detail::repeats_elements(given->view)) throw InvalidArgument("out overlaps itself");
    type = !dtype.is_none()           ? parse_number_type(dtype, "dtype")
           : !given                   ? default_sum_type(terms)
           : given->type.is_complex() ? Type::complex(given->type.element.bytes)
                                      : Type::of(given->type.element.type);
    if (terms.type.is_complex() && !type.is_complex()) {
      refuse_type(
          fmt::format("x holds {}, and {} would drop its imaginary parts; pass x.real", terms.type.name, type.name));
    }
    shape = terms.view.shape;
    shape[options.axis] += initial ? 1 : 0;
    is_plain = !given || !dtype.is_none() || holds_every_value(type, terms.type);
  }

  Operand terms;
  SortOptions options;
  bool initial = false;
  std::optional<Operand> given;
  Type type;  // Of the result.
  Shape shape;
  bool is_plain = false;  // If not, Python handles it: it has times, or the type of `out` may not hold the terms.
};

void add_terms(Job& job, const ArrayRef& in, const ArrayRef& out, SortOptions& options) {
  const auto add = [&](const std::array<ArrayRef, 2>& arrays) {
    job.run({.operation = Operation::inclusive_scan, .arrays = arrays}, options);
  };
  if (out.element.type != DType::opaque) return add({in, out});
  const composed::RealSums parts = composed::real_sums(in, out, options.segments);
  for (const auto& each : parts.scans) add(each);
  if (parts.zeros) job.zero(*parts.zeros);
}

/// Returns None unless the arguments are plain.
nb::object cumulative_sum(handle x, handle axis, handle dtype, handle include_initial, handle segments, handle out,
                          handle device, handle memory) {
  const std::uint64_t limit = parse_memory(memory, x, out);
  Scan scan(x, axis, dtype, include_initial, segments, out);
  if (!scan.is_plain) return nb::none();
  SortOptions& options = scan.options;
  options.memory = limit;

  Job job(scan.terms, device, on_host(scan.given));
  const ArrayRef in = job.input(scan.terms, "x");
  SegmentArrays bounds;
  bounds.parse(segments, in, job, options);
  const Output sums = job.output(scan.terms, scan.type, scan.shape, scan.given);
  add_terms(job, in, scan.initial ? detail::slice(sums.view, options.axis, 1, scan.shape[options.axis], 1) : sums.view,
            options);
  if (scan.initial) job.zero(detail::slice(sums.view, options.axis, 0, 1, 1));
  return job.finish(sums);
}

/// Returns None unless the arguments are plain.
nb::object cumulative_prod(handle x, handle axis, handle dtype, handle include_initial, handle segments, handle out,
                           handle device) {
  Scan scan(x, axis, dtype, include_initial, segments, out);
  if (!scan.is_plain) return nb::none();
  Job job(scan.terms, device, Job::whole);
  const ArrayRef in = job.input(scan.terms, "x");
  SegmentArrays bounds;
  bounds.parse(segments, in, job, scan.options);
  const Output products = job.output(scan.terms, scan.type, scan.shape, scan.given);
  if (scan.given && detail::share_memory(in, products.view) && !detail::are_same_view(in, products.view)) {
    throw InvalidArgument("out overlaps x, and is not x itself");
  }
  job.compose("cumulative_prod", in.size(), [&](composed::Steps& steps) {
    composed::cumulative_prod(steps, in, products.view, scan.options.axis, scan.options.segments);
  });
  return job.finish(products);
}

}  // namespace

void define_scans(nb::module_& module) {
  define(module, "cumulative_sum", cumulative_sum);
  define(module, "cumulative_prod", cumulative_prod);
}

}  // namespace lanesort::python
