#include "api/describe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

#include "api/devices.hpp"
#include "core/arithmetic.hpp"
#include "core/per_thread.hpp"

namespace lanesort::detail {
namespace {

struct Parameter {
  std::string_view name;
  Operand Problem::*operand = nullptr;
  bool read = false;
  bool written = false;
};

struct Signature {
  std::string_view name;
  std::size_t arrays;
  std::array<Parameter, 3> parameters;
};

constexpr Parameter in_parameter{"in", &Problem::in, true, false};
constexpr Parameter out_parameter{"out", &Problem::out, false, true};
constexpr Parameter indices_parameter{"indices", &Problem::indices, false, true};

/// In the order of `Operation`.
constexpr std::array<Signature, 9> signatures{{
    {"sort", 1, {{{"keys", &Problem::in, true, true}}}},
    {"sort_copy", 2, {in_parameter, out_parameter}},
    {"argsort", 2, {{{"keys", &Problem::in, true, false}, indices_parameter}}},
    {"sort_by_key", 2, {{{"keys", &Problem::in, true, true}, {"values", &Problem::values, true, true}}}},
    {"top_k", 3, {{in_parameter, {"values", &Problem::out, false, true}, indices_parameter}}},
    {"lexsort", 1, {indices_parameter}},
    {"searchsorted",
     3,
     {{{"sorted", &Problem::in, true, false}, {"needles", &Problem::values, true, false}, indices_parameter}}},
    {"inclusive_scan", 2, {in_parameter, out_parameter}},
    {"exclusive_scan", 2, {in_parameter, out_parameter}},
}};

const Signature& signature_of(Operation operation) { return signatures[static_cast<std::size_t>(operation)]; }

bool is_index(DType type) { return type >= DType::i32 && type <= DType::u64; }

class Describer {
 public:
  Describer(const Call& call, const SortOptions& options, Described& result)
      : call_(call),
        options_(options),
        signature_(signature_of(call.operation)),
        result_(result),
        problem_(result.problem) {}

  void run() {
    if (call_.arrays.size() != signature_.arrays)
      refuse("it takes {} arrays, not {}", signature_.arrays, call_.arrays.size());
    if (is(Operation::lexsort) && call_.columns.empty()) refuse("columns is empty");
    if (options_.threads < 0) refuse("threads is {}, and must not be negative", options_.threads);
    result_.device = first().device;
    problem_.operation = call_.operation;
    problem_.callable = call_.callable;
    problem_.algorithm = options_.algorithm;
    problem_.init = call_.init;
    problem_.side = call_.side;

    check_types();
    describe_order();
    describe_segments();
    describe_count();
    if (is(Operation::searchsorted)) {
      lay_out_search();
    } else {
      lay_out_slices();
    }
    if (is(Operation::sort) || is(Operation::sort_by_key) || in_place()) problem_.out = problem_.in;
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    throw InvalidArgument(fmt::format("{}: {}", signature_.name, fmt::format(format, std::forward<Args>(args)...)));
  }

  [[nodiscard]] bool is(Operation operation) const { return call_.operation == operation; }
  [[nodiscard]] bool is_scan() const { return is(Operation::inclusive_scan) || is(Operation::exclusive_scan); }
  [[nodiscard]] const ArrayRef& first() const {
    return is(Operation::lexsort) ? call_.columns[0].keys() : call_.arrays[0];
  }
  [[nodiscard]] std::string_view first_name() const {
    return is(Operation::lexsort) ? "column 0" : signature_.parameters[0].name;
  }

  [[nodiscard]] bool in_place() const {
    return (is(Operation::sort_copy) || is_scan()) && first().memory != nullptr &&
           same_elements(first(), call_.arrays[1], has_flat_addresses(result_.device));
  }

  void check_device(const ArrayRef& array, std::string_view name) const {
    if (array.device != result_.device) {
      refuse("{} is on {}, but {} is on {}", name, array.device.name(), first_name(), result_.device.name());
    }
  }

  void check_types() const {
    for (std::size_t i = 0; i < call_.arrays.size(); ++i) {
      const ArrayRef& array = call_.arrays[i];
      const Parameter& parameter = signature_.parameters[i];
      const std::string_view type = facts_of(array.element.type).name;
      check_device(array, parameter.name);
      if (parameter.written && !array.writable) refuse("{} is read-only", parameter.name);
      if (parameter.operand == &Problem::indices) {
        if (!is_index(array.element.type)) refuse("indices holds {}, not 32- or 64-bit integers", type);
      } else if (is_scan()) {
        const bool opaque = array.element.type == DType::opaque;
        if (opaque && (call_.callable == nullptr || first().element != call_.arrays[1].element)) {
          refuse("{} holds structs, which take an operator, and the same type in and out", parameter.name);
        }
      } else if (!is(Operation::sort_by_key) && array.element != first().element) {
        refuse("{} holds {}, but {} holds {}", parameter.name, type, first_name(), facts_of(first().element.type).name);
      }
    }
    if (!is_scan() && first().element.type == DType::opaque && call_.callable == nullptr) {
      refuse("{} holds structs, which have no order without by() or less()", first_name());
    }
    if (call_.init.size() != (is(Operation::exclusive_scan) ? call_.arrays[1].element.bytes : 0)) {
      refuse("init has {} bytes, which is not what the call takes", call_.init.size());
    }
    if (call_.callable != nullptr && call_.callable->trace == nullptr && result_.device != Device()) {
      throw Unsupported(
          fmt::format("{}: a callable with concrete parameter types runs only on cpu, and the arrays are on {}; give "
                      "it `auto` parameters",
                      signature_.name, result_.device.name()));
    }
  }

  void describe_order() {
    problem_.order = {options_.descending, options_.stable, options_.nans, options_.signed_zeros};
    if (options_.bits == Bits{}) return;
    DType key = first().element.type;
    if (call_.callable != nullptr)
      key = call_.callable->key_parts.size() == 1 ? call_.callable->key_parts[0] : DType::opaque;
    if (is(Operation::lexsort)) refuse("bits applies to one key, not to columns");
    if (!is_unsigned_integer(key)) refuse("bits applies to unsigned keys, not to {}", facts_of(key).name);
    const int width = static_cast<int>(8 * facts_of(key).bytes);
    const int begin = options_.bits.begin;
    const int end = options_.bits.end == Bits{}.end ? width : options_.bits.end;
    if (begin < 0 || begin > end || end > width)
      refuse("bits [{}, {}) is no range within a key of {} bits", begin, end, width);
    if (end - begin == width) return;
    problem_.order.begin_bit = static_cast<std::uint8_t>(end == 0 ? 1 : begin);
    problem_.order.end_bit = static_cast<std::uint8_t>(std::max(end, 1));
  }

  void require_one_dimension(std::string_view option) const {
    if (first().shape.size() != 1)
      refuse("{} takes a 1-D array, but {} has shape {}", option, first_name(), to_string(first().shape));
  }

  Operand describe_bounds(const ArrayRef& bounds, std::string_view name) const {
    check_device(bounds, name);
    if (bounds.shape.size() != 1) refuse("{} must be 1-D, but has shape {}", name, to_string(bounds.shape));
    if (!is_index(bounds.element.type))
      refuse("{} holds {}, not 32- or 64-bit integers", name, facts_of(bounds.element.type).name);
    return as_operand(bounds);
  }

  void describe_segments() {
    const auto& begins = options_.segments.begins();
    const auto& ends = options_.segments.ends();
    if (!begins) return;
    if (is(Operation::top_k) || is(Operation::searchsorted)) refuse("it takes no segments");
    if (options_.count) refuse("segments and count cannot be given together");
    require_one_dimension("segments");
    SegmentBounds& segments = problem_.segments;
    segments.adjacent = !ends;
    segments.begins = describe_bounds(*begins, ends ? "segment begins" : "segment offsets");
    segments.ends = ends ? describe_bounds(*ends, "segment ends") : segments.begins;
    segments.count = ends ? begins->size() : std::max<std::int64_t>(begins->size() - 1, 0);
    if (!ends) {
      segments.ends.offset += segments.ends.stride * segments.ends.element.bytes;
    } else if (ends->size() != begins->size() || ends->element != begins->element) {
      refuse("there are {} segment begins of {} and {} ends of {}", begins->size(), facts_of(begins->element.type).name,
             ends->size(), facts_of(ends->element.type).name);
    }
  }

  void describe_count() {
    if (!options_.count) return;
    const ArrayRef& count = *options_.count;
    require_one_dimension("count");
    check_device(count, "count");
    if (count.size() != 1 || !is_integer(count.element.type) || count.element.bytes > 8) {
      refuse("count must be one integer of up to 64 bits, not {} of {}", count.size(),
             facts_of(count.element.type).name);
    }
    problem_.count = {count.memory, count.offset, count.element};
  }

  void check_shape(const ArrayRef& array, std::string_view name, const Shape& expected) const {
    if (array.shape != expected) {
      refuse("{} has shape {}, but must have {} to go with {} of shape {}", name, to_string(array.shape),
             to_string(expected), first_name(), to_string(first().shape));
    }
  }

  void check_indices_hold(std::int64_t largest) const {
    const DType type = call_.arrays.back().element.type;
    if (signature_.parameters[signature_.arrays - 1].operand != &Problem::indices || type > DType::u32) return;
    const std::int64_t limit =
        type == DType::i32 ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::uint32_t>::max();
    if (largest > limit)
      refuse("indices of {} hold up to {}, but positions reach {}", facts_of(type).name, limit, largest);
  }

  /// The array in row-major order: a view of it if its strides allow, else a copy in scratch.
  Operand flatten(const ArrayRef& array, bool read, bool written) {
    if (array.shape.size() == 1) return as_operand(array);
    if (const auto flat = try_reshape(array, {array.size()})) return as_operand(*flat);
    const auto offset = static_cast<std::int64_t>(result_.staging_bytes);
    const ArrayRef staged = make_array(array.device, in_scratch, offset, array.element, true, array.shape);
    result_.staging_bytes += round_up<std::uint64_t>(array.size() * array.element.bytes, scratch_alignment);
    if (read) result_.before.push_back(describe_copy(array, staged));
    if (written) result_.after.push_back(describe_copy(staged, array));
    return {in_scratch, offset, array.element};
  }

  void lay_out_slices() {
    const bool flat = options_.axis == all_axes;
    const int axis = flat ? 0 : resolve_axis(options_.axis, first().shape.size());
    const std::int64_t length = flat ? first().size() : first().shape[axis];
    Shape result_shape = flat ? Shape{length} : first().shape;
    if (is(Operation::top_k)) {
      if (call_.k < 0 || call_.k > length)
        refuse("k is {}, and must be from 0 to the axis's length, {}", call_.k, length);
      result_shape[axis] = problem_.k = call_.k;
    }
    for (std::size_t i = is(Operation::lexsort) ? 0 : 1; i < call_.arrays.size(); ++i) {
      const bool like_first = flat && !is(Operation::top_k) && call_.arrays[i].shape == first().shape;
      if (!like_first) check_shape(call_.arrays[i], signature_.parameters[i].name, result_shape);
    }
    for (const Column& column : call_.columns) {
      check_device(column.keys(), "a column");
      check_shape(column.keys(), "a column", first().shape);
      result_.columns.push_back({.descending = column.descending().value_or(options_.descending)});
    }
    problem_.columns = result_.columns;
    check_indices_hold(length - 1);
    result_.empty = call_.arrays.back().size() == 0;
    if (result_.empty) return;
    if (flat || first().shape.size() == 1) {
      lay_out_flat(length);
    } else {
      lay_out_along(axis);
    }
  }

  void lay_out_flat(std::int64_t length) {
    problem_.slices = {.length = length};
    for (std::size_t i = 0; i < call_.columns.size(); ++i)
      result_.columns[i].keys = flatten(call_.columns[i].keys(), true, false);
    if (in_place()) {
      problem_.in = flatten(first(), true, true);
      return;
    }
    for (std::size_t i = 0; i < call_.arrays.size(); ++i) {
      const Parameter& parameter = signature_.parameters[i];
      problem_.*parameter.operand = flatten(call_.arrays[i], parameter.read, parameter.written);
    }
  }

  void lay_out_along(int axis) {
    // Kept between calls, so that running a plan allocates nothing.
    auto& arrays = per_thread<std::vector<const ArrayRef*>>();
    auto& operands = per_thread<std::vector<Operand*>>();
    arrays.clear();
    operands.clear();
    for (std::size_t i = 0; i < call_.columns.size(); ++i) {
      arrays.push_back(&call_.columns[i].keys());
      operands.push_back(&result_.columns[i].keys);
    }
    for (std::size_t i = 0; i < call_.arrays.size(); ++i) {
      arrays.push_back(&call_.arrays[i]);
      operands.push_back(&(problem_.*signature_.parameters[i].operand));
    }
    problem_.slices = slice_along(axis, arrays, operands);
  }

  void lay_out_search() {
    const ArrayRef& needles = call_.arrays[1];
    const ArrayRef& indices = call_.arrays[2];
    const int axis = resolve_axis(-1, first().shape.size());
    if (axis > 0) {
      Shape rows = first().shape;
      if (needles.shape.size() == rows.size()) rows[axis] = needles.shape[axis];
      check_shape(needles, "needles", rows);
    }
    if (indices.shape != needles.shape) {
      refuse("indices has shape {}, but needles has shape {}", to_string(indices.shape), to_string(needles.shape));
    }
    check_indices_hold(first().shape[axis]);
    result_.empty = needles.size() == 0;
    if (result_.empty) return;
    problem_.k = axis > 0 ? needles.shape[axis] : needles.size();
    if (axis > 0) {
      lay_out_along(axis);
    } else {
      lay_out_flat(first().size());
    }
  }

  const Call& call_;
  const SortOptions& options_;
  const Signature& signature_;
  Described& result_;
  Problem& problem_;
};

}  // namespace

void describe(const Call& call, const SortOptions& options, Described& described) {
  Describer(call, options, described).run();
}

std::string_view name_of(Operation operation) { return signature_of(operation).name; }

std::string_view name_of(Operation operation, std::size_t array) {
  return signature_of(operation).parameters[array].name;
}

bool is_output(Operation operation, std::size_t array) { return signature_of(operation).parameters[array].written; }

bool has_flat_addresses(const Device& device) {
  const Backend* backend = backend_of(device);
  return backend == nullptr || backend->facts().flat_addresses;
}

SortOptions as_sort_options(const TopKOptions& o) {
  return {o.axis,      o.descending, o.stable, o.nans,  o.signed_zeros, o.bits,
          o.algorithm, {},           o.count,  o.queue, o.scratch,      o.threads};
}

SortOptions as_sort_options(const SearchOptions& o) {
  return {-1, o.descending, true, o.nans, o.signed_zeros, o.bits, {}, {}, o.count, o.queue, o.scratch, o.threads};
}

SortOptions as_sort_options(const ScanOptions& o) {
  return {.axis = o.axis,
          .segments = o.segments,
          .count = o.count,
          .queue = o.queue,
          .scratch = o.scratch,
          .threads = o.threads};
}

}  // namespace lanesort::detail
