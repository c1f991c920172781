#include "api/describe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

#include "api/devices.hpp"
#include "core/arithmetic.hpp"
#include "core/per_thread.hpp"

namespace lanesort::detail {
namespace {

using ops::Parameter;
using Holds = Parameter::Holds;

bool is_index(DType type) { return type >= DType::i32 && type <= DType::u64; }

class Describer : ops::Arguments {
 public:
  Describer(const ops::Op& op, const Call& call, const SortOptions& options, Described& result)
      : Arguments{op, call, options}, result_(result), checked_(result.checked), problem_(checked_.problem) {}

  void run() {
    if (call.arrays.size() != op.parameters.size())
      refuse("it takes {} arrays, not {}", op.parameters.size(), call.arrays.size());
    if (op.takes.columns && call.columns.empty()) refuse("columns is empty");
    if (options.threads < 0) refuse("threads is {}, and must not be negative", options.threads);
    result_.op = &op;
    result_.device = first().device;
    problem_.callable = call.callable;
    problem_.algorithm = options.algorithm;
    checked_.init = call.init;
    checked_.side = call.side;
    checked_.sorted = call.sorted;
    checked_.reduction = call.reduction;

    for (std::size_t i = 0; i < call.arrays.size(); ++i) check_array(call.arrays[i], op.parameter(i));
    check_values();
    describe_order();
    describe_segments();
    describe_count();
    describe_columns();
    lay_out(op.shape_rule(*this));
    if (const Backend* backend = backend_of(result_.device); backend != nullptr && backend->facts().max_bindings != 0) {
      name_absent_memory();
    }
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    Arguments::refuse(fmt::format(format, std::forward<Args>(args)...));
  }

  void check_device(const ArrayRef& array, std::string_view name) const {
    if (array.device != result_.device) {
      refuse("{}", devices_differ(name, array.device, first_name(), result_.device));
    }
  }

  void check_array(const ArrayRef& array, const Parameter& parameter) const {
    check_device(array, parameter.name);
    if (parameter.is_written() && !array.writable) refuse("{} is read-only", parameter.name);
    const std::string_view type = facts_of(array.element.type).name;
    const bool structs = array.element.type == DType::opaque;
    switch (parameter.holds) {
      case Holds::keys:
        if (structs && call.callable == nullptr)
          refuse("{} holds structs, which have no order without by() or less()", parameter.name);
        return;
      case Holds::terms:
        for (std::size_t i = 0; structs && i < call.arrays.size(); ++i) {
          if (op.parameter(i).holds == Holds::terms &&
              (call.callable == nullptr || call.arrays[i].element != array.element))
            refuse("{} holds structs, which take an operator, and the same type in and out", parameter.name);
        }
        return;
      case Holds::like_first:
      case Holds::like_second: {
        const std::size_t like = parameter.holds == Holds::like_first ? 0 : 1;
        if (array.element != call.arrays[like].element) {
          refuse("{} holds {}, but {} holds {}", parameter.name, type, op.parameter(like).name,
                 facts_of(call.arrays[like].element.type).name);
        }
        return;
      }
      case Holds::numbers:
        if (structs) refuse("{} holds structs, not numbers", parameter.name);
        return;
      case Holds::total:
        if (array.size() != 1)
          refuse("{} must be one integer, but has shape {}", parameter.name, to_string(array.shape));
        [[fallthrough]];
      case Holds::indices:
      case Holds::positions:
        if (!is_index(array.element.type)) refuse("{} holds {}, not 32- or 64-bit integers", parameter.name, type);
        return;
      case Holds::anything:
      case Holds::rows:
        return;
    }
  }

  void check_values() const {
    if (call.init.size() != (op.takes.init ? call.arrays.back().element.bytes : 0)) {
      refuse("init has {} bytes, which is not what the call takes", call.init.size());
    }
    if (call.callable != nullptr && call.callable->trace == nullptr && result_.device != Device()) {
      throw Unsupported(
          fmt::format("{}: this order or callable runs only on cpu, and the arrays are on {}; a GPU needs a callable "
                      "with `auto` parameters, and a View or an Array, not a bare range",
                      op.name, result_.device.name()));
    }
  }

  void describe_order() {
    problem_.order = {options.descending, options.stable, options.nans, options.signed_zeros};
    if (options.bits == Bits{}) return;
    DType key = first().element.type;
    if (call.callable != nullptr && op.called_on == 0)
      key = call.callable->key_parts.size() == 1 ? call.callable->key_parts[0] : DType::opaque;
    if (op.takes.columns) refuse("bits applies to one key, not to columns");
    if (!is_unsigned_integer(key)) refuse("bits applies to unsigned keys, not to {}", facts_of(key).name);
    const int width = static_cast<int>(8 * facts_of(key).bytes);
    const int begin = options.bits.begin;
    const int end = options.bits.end == Bits{}.end ? width : options.bits.end;
    if (begin < 0 || begin > end || end > width)
      refuse("bits [{}, {}) is no range within a key of {} bits", begin, end, width);
    if (end - begin == width) return;
    problem_.order.begin_bit = static_cast<std::uint8_t>(end == 0 ? 1 : begin);
    problem_.order.end_bit = static_cast<std::uint8_t>(std::max(end, 1));
  }

  void require_one_dimension(std::string_view option) const {
    const ArrayRef& primary = op.takes.columns ? first() : call.arrays[op.primary];
    if (primary.shape.size() == 1) return;
    refuse("{} takes a 1-D array, but {} has shape {}", option,
           op.takes.columns ? first_name() : op.parameter(op.primary).name, to_string(primary.shape));
  }

  Operand describe_bounds(const ArrayRef& bounds, std::string_view name) const {
    check_device(bounds, name);
    if (bounds.shape.size() != 1) refuse("{} must be 1-D, but has shape {}", name, to_string(bounds.shape));
    if (!is_index(bounds.element.type))
      refuse("{} holds {}, not 32- or 64-bit integers", name, facts_of(bounds.element.type).name);
    return as_operand(bounds);
  }

  void describe_segments() {
    const auto& begins = options.segments.begins();
    const auto& ends = options.segments.ends();
    if (!begins) return;
    if (!op.takes.segments) refuse("it takes no segments");
    require_one_dimension("segments");
    SegmentBounds& segments = problem_.segments;
    segments.adjacent = !ends;
    segments.begins = describe_bounds(*begins, ends ? "segment begins" : "segment offsets");
    segments.ends = ends ? describe_bounds(*ends, "segment ends") : segments.begins;
    segments.count = segment_count(options.segments);
    if (!ends) {
      segments.ends.offset += segments.ends.stride * segments.ends.element.bytes;
    } else if (ends->size() != begins->size() || ends->element != begins->element) {
      refuse("there are {} segment begins of {} and {} ends of {}", begins->size(), facts_of(begins->element.type).name,
             ends->size(), facts_of(ends->element.type).name);
    }
  }

  void describe_count() {
    if (!options.count) return;
    require_one_dimension("count");
    const Operand operand = detail::describe_count(op.name, *options.count, result_.device);
    SegmentBounds& segments = problem_.segments;
    if (!segments) problem_.count = operand;
    if (segments.count == 0) return;
    result_.counted = {.from = segments, .count = operand};
    const Element bound = segments.begins.element;
    const std::int64_t to_ends = segments.adjacent ? 1 : segments.count;
    segments.begins = segments.ends = as_operand(reserve(bound, {to_ends + segments.count}));
    segments.ends.offset += to_ends * bound.bytes;
    result_.counted.to = segments;
  }

  void describe_columns() {
    for (const Column& column : call.columns) {
      const ArrayRef& keys = column.keys();
      check_array(keys, {"a column", Parameter::Access::read, Holds::keys});
      if (keys.shape != first().shape) {
        refuse("a column has shape {}, but must have {} to go with column 0", to_string(keys.shape),
               to_string(first().shape));
      }
      result_.columns.push_back({.descending = column.descending().value_or(options.descending)});
    }
    checked_.columns = result_.columns;
  }

  void check_width(const ArrayRef& array, std::string_view name, std::int64_t largest) const {
    const DType type = array.element.type;
    if (type > DType::u32) return;
    const std::int64_t limit =
        type == DType::i32 ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::uint32_t>::max();
    if (largest > limit)
      refuse("{} of {} hold up to {}, but positions reach {}", name, facts_of(type).name, limit, largest);
  }

  /// A row-major array in scratch.
  ArrayRef reserve(Element element, const Shape& shape) {
    const auto offset = static_cast<std::int64_t>(result_.staging_bytes);
    ArrayRef array = make_array(result_.device, in_scratch, offset, element, true, shape);
    result_.staging_bytes += round_up<std::uint64_t>(array.size() * element.bytes, scratch_alignment);
    return array;
  }

  ArrayRef stage(const ArrayRef& array, bool read, bool written) {
    ArrayRef staged = reserve(array.element, array.shape);
    if (read) result_.before.push_back(describe_copy(array, staged));
    if (written) result_.after.push_back(describe_copy(staged, array));
    return staged;
  }

  /// The array in row-major order: a view of it if its strides allow, else a copy in scratch.
  Operand flatten(const ArrayRef& array, bool read, bool written) {
    if (array.shape.size() == 1) return as_operand(array);
    if (const auto flat = try_reshape(array, {array.size()})) return as_operand(*flat);
    const ArrayRef staged = stage(array, read, written);
    return {staged.memory, staged.offset, staged.element};
  }

  void lay_out(ops::Layout layout) {
    result_.empty = true;
    for (std::size_t i = 0; i < call.arrays.size(); ++i) {
      const Parameter& parameter = op.parameter(i);
      if (parameter.holds == Holds::positions) check_width(call.arrays[i], parameter.name, layout.last_position);
      if (parameter.holds == Holds::total) check_width(call.arrays[i], parameter.name, layout.last_position + 1);
      if (parameter.is_written() && call.arrays[i].size() != 0) result_.empty = false;
    }
    if (problem_.segments) problem_.slices = {.length = first().size()};  // They are checked even if there is no work.
    if (result_.empty) return;
    result_.per_segment = layout.per_segment;
    if (layout.loose_rows) (*layout.views)[1] = *try_fuse_rows(stage(call.arrays[1], true, true), *layout.loose_rows);
    result_.in_place = op.in_place_if_same && first().memory != nullptr &&
                       same_elements(first(), call.arrays[1], has_flat_addresses(result_.device));
    if (layout.axis == all_axes || layout.array(call, op.primary).shape.size() == 1) {
      lay_out_flat(layout);
    } else {
      lay_out_along(layout);
    }
    if (result_.in_place) checked_.operands[1] = checked_.operands[0];
  }

  /// A plan may be made with no memory. Kernels with bindings depend on which arrays share a buffer, so each such
  /// array gets a handle of its own: its address in the call.
  void name_absent_memory() {
    const auto name = [](Operand& operand, const ArrayRef& array) {
      if (operand && operand.memory == nullptr && array.size() != 0) operand.memory = const_cast<ArrayRef*>(&array);
    };
    for (std::size_t i = 0; i < call.arrays.size(); ++i) name(checked_.operands[i], call.arrays[i]);
    for (std::size_t i = 0; i < call.columns.size(); ++i) name(result_.columns[i].keys, call.columns[i].keys());
    if (options.count) {
      name(problem_.count, *options.count);
      name(result_.counted.count, *options.count);
    }
    if (const auto& begins = options.segments.begins()) {
      for (SegmentBounds* segments : {&problem_.segments, &result_.counted.from}) {
        name(segments->begins, *begins);
        name(segments->ends, options.segments.ends() ? *options.segments.ends() : *begins);
      }
    }
  }

  void lay_out_flat(const ops::Layout& layout) {
    for (std::size_t i = 0; i < call.columns.size(); ++i)
      result_.columns[i].keys = flatten(call.columns[i].keys(), true, false);
    for (std::size_t i = 0; i < call.arrays.size(); ++i) {
      const Parameter& parameter = op.parameter(i);
      const ArrayRef& array = layout.array(call, i);
      if (layout.per_segment && i != op.primary) {
        checked_.lengths[i] = array.shape[1];
        checked_.operands[i] = {array.memory, array.offset, array.element, array.strides[1], {array.strides[0]}};
        continue;
      }
      checked_.lengths[i] = array.size();
      if (result_.in_place && i == 1) continue;
      // A `write_prefix` output is staged both ways, so that its tail survives the copy back.
      checked_.operands[i] = flatten(array, parameter.access != Parameter::Access::write,
                                     parameter.is_written() || (result_.in_place && i == 0));
    }
    problem_.slices = {.length = checked_.lengths[op.primary]};
  }

  void lay_out_along(const ops::Layout& layout) {
    // Kept between calls, so that running a plan allocates nothing.
    auto& arrays = per_thread<std::vector<const ArrayRef*>>();
    auto& operands = per_thread<std::vector<Operand*>>();
    arrays.clear();
    operands.clear();
    for (std::size_t i = 0; i < call.columns.size(); ++i) {
      arrays.push_back(&call.columns[i].keys());
      operands.push_back(&result_.columns[i].keys);
    }
    for (std::size_t n = 0; n < call.arrays.size(); ++n) {
      const std::size_t i = (op.primary + n) % call.arrays.size();  // The first array sets the order of the slices.
      arrays.push_back(&layout.array(call, i));
      operands.push_back(&checked_.operands[i]);
      checked_.lengths[i] = arrays.back()->shape[layout.axis];
    }
    problem_.slices = slice_along(layout.axis, arrays, operands);
  }

  Described& result_;
  ops::CheckedCall& checked_;
  Problem& problem_;
};

struct SpareVectors {
  std::vector<KeyColumn> columns;
  std::vector<CopyProblem> before;
  std::vector<CopyProblem> after;
};

void swap_vectors(Described& described) {
  auto& spare = per_thread<SpareVectors>();
  described.columns.swap(spare.columns);
  described.before.swap(spare.before);
  described.after.swap(spare.after);
}

}  // namespace

Described::Described() { swap_vectors(*this); }

Described::~Described() {
  columns.clear();
  before.clear();
  after.clear();
  swap_vectors(*this);
}

Slices Described::slices_of(std::size_t parameter) const {
  const std::int64_t length = checked.lengths[parameter];
  if (per_segment && parameter != op->primary) return {length, 1, {checked.problem.segments.count}};
  return with_length(checked.problem.slices, length);
}

void describe(const Call& call, const SortOptions& options, Described& described) {
  Describer(ops::op_of(call.operation), call, options, described).run();
}

Operand describe_count(std::string_view call, const ArrayRef& count, const Device& device) {
  if (count.device != device) {
    throw InvalidArgument(fmt::format("{}: {}", call, devices_differ("count", count.device, "each array", device)));
  }
  if (count.size() != 1 || !is_integer(count.element.type) || count.element.bytes > 8) {
    throw InvalidArgument(fmt::format("{}: count must be one integer of up to 64 bits, not {} of {}", call,
                                      count.size(), facts_of(count.element.type).name));
  }
  return {count.memory, count.offset, count.element};
}

bool has_flat_addresses(const Device& device) {
  const Backend* backend = backend_of(device);
  return backend == nullptr || backend->facts().flat_addresses;
}

}  // namespace lanesort::detail
