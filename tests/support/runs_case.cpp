#include "support/runs_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lanesort::test {
namespace {

using detail::Reduction;

/// Floats round, so that their bits show the association. Products stay near 1, and so clear of subnormals.
Bytes terms_for(const BuiltinOperator& op, std::int64_t size, Random& random) {
  const auto [in, out, reduction] = op;
  const std::uint32_t bytes = facts_of(in).bytes;
  const bool multiplies = reduction == Reduction::product;
  if (!is_float(in) && is_integer(out)) {
    Bytes elements = make_keys(in, size, Pattern::random_bits, random);
    for (std::int64_t i = 0; multiplies && i < size; ++i) elements[i * bytes] |= std::byte{1};
    return elements;
  }
  const bool has_specials = below(random, 4) == 0;
  const bool mostly_zero = !multiplies && below(random, 6) == 0;
  Bytes elements(size * bytes);
  for (std::int64_t i = 0; i < size; ++i) {
    const double unit = 1 + static_cast<double>(below(random, 1LL << 52)) * 0x1p-52;
    double value = multiplies ? 1 + (unit - 1) / 64 : std::ldexp(unit, static_cast<int>(below(random, 6)));
    if (!is_unsigned_integer(in) && below(random, 2) == 0) value = -value;
    if (mostly_zero && below(random, 200) != 0) value *= 0;
    if (has_specials && below(random, 300) == 0) value = one_of<double>(random, {INFINITY, -INFINITY, -NAN, 0});
    write_number({DType::f64, 0, value}, &elements[i * bytes], in);
  }
  return elements;
}

std::string name_with(const SortCase& c, const BuiltinOperator& op) {
  return fmt::format("\nin {}, with reduction {} of {} into {}", describe(c), static_cast<int>(op.reduction),
                     facts_of(op.in).name, facts_of(op.out).name);
}

}  // namespace

BuiltinOperator random_operator(const Device& device, Random& random) {
  const ScanCase types = random_scan_case(device, {}, random);
  return {types.in, types.out,
          one_of(random, {Reduction::sum, Reduction::sum, Reduction::product, Reduction::min, Reduction::max})};
}

Bytes keys_in_runs(DType type, std::int64_t length, Random& random) {
  const std::uint32_t bytes = facts_of(type).bytes;
  constexpr std::int64_t choices = 64;
  Bytes pool = make_keys(type, choices, Pattern::random_bits, random);
  for (std::size_t i = 0; const double special : {0.0, -0.0, double{NAN}, double{-NAN}, double{INFINITY}}) {
    write_number({DType::f64, 0, special}, &pool[i++ * bytes], type);
  }
  std::memset(&pool[std::size_t{5} * bytes], 0, bytes);
  pool[std::size_t{5} * bytes] = std::byte{2};  // As a float, a subnormal.
  const std::int64_t distinct = one_of<std::int64_t>(random, {2, 6, choices, choices});
  const std::int64_t longest = one_of<std::int64_t>(random, {1, 3, 12, 100, 3000, length + 1});
  Bytes keys;
  while (std::ssize(keys) < length * bytes) {
    const std::byte* const key = &pool[below(random, distinct) * bytes];
    for (std::int64_t i = below(random, below(random, 4) == 0 ? 3 : longest); i >= 0; --i) {
      keys.insert(keys.end(), key, key + bytes);
    }
  }
  keys.resize(length * bytes);
  return keys;
}

SortCase random_runs_case(Operation operation, const Shape& shape, Random& random) {
  const bool by_flags = operation == Operation::copy_if;
  const DType usual = by_flags ? DType::boolean : DType::i32;
  SortCase c{.operation = operation,
             .key = below(random, 3) == 0 ? usual : any_key_type(random),
             .shape = shape,
             .options = {.threads = 2 + static_cast<int>(below(random, 3))},  // A short array gets only one.
             .value = element_for(any_key_type(random)),
             .index = one_of(random, {DType::i32, DType::i64, DType::u32, DType::u64}),
             .strides = below(random, 4) == 0 ? Strides::scrambled : Strides::row_major,
             .seed = random(),
             .way = one_of(random, {Way::direct, Way::plan, Way::longer_plan})};
  const std::int64_t size = detail::ArrayRef{.shape = shape}.size();
  if (shape.size() == 1 && below(random, 4) == 0) c.extent.count = below(random, size + 3) - 1;
  if (operation == Operation::reduce) return c;

  const int bytes = static_cast<int>(facts_of(c.key).bytes);
  c.keys = keys_in_runs(c.key, size, random);
  if (by_flags) {
    if (below(random, 3) == 0) {
      c.value = one_of<Element>(random, {{DType::opaque, 3, 1},
                                         {DType::opaque, 4, 1},
                                         {DType::opaque, 8, 4},
                                         {DType::opaque, 12, 4},
                                         {DType::opaque, 18, 2},
                                         {DType::opaque, 200, 8}});
    }
    const std::int64_t one_in = one_of(random, {1, 1, 2, 40});
    for (std::int64_t i = 0; i < size; ++i) {
      if (below(random, one_in) != 0) std::memset(&c.keys[i * bytes], 0, bytes);
    }
    return c;
  }
  c.options.signed_zeros = is_float(c.key) && below(random, 2) == 0;
  if (is_unsigned_integer(c.key) && below(random, 2) == 0) {
    const auto begin = static_cast<int>(below(random, 8L * bytes));
    c.options.bits = {begin, std::min(begin + 1 + one_of(random, {1, 40}), 8 * bytes)};
  }
  return c;
}

testing::AssertionResult compacts_right(const Device& device, const SortCase& c, const BuiltinOperator& op) {
  Random random(c.seed);
  const std::int64_t size = detail::ArrayRef{.shape = c.shape}.size();
  std::vector<Mirror> mirrors;
  const auto add_input = [&](Element element, const Bytes& elements) {
    mirrors.emplace_back(device, element, c.shape, c.strides, random, elements);
  };
  const auto add_output = [&](Element element, std::int64_t length) {
    mirrors.emplace_back(device, element, Shape{length}, writable(c.strides), random);
  };
  const auto room = [&] { return size + below(random, 3); };

  if (c.operation == Operation::copy_if) add_input(c.value, {});
  add_input(c.element(), c.elements(size, random));
  if (c.operation == Operation::reduce_by_key) add_input(element_for(op.in), terms_for(op, size, random));
  add_output(mirrors[0].array().element, room());
  if (c.operation == Operation::run_length_encode) add_output(element_for(c.index), room() + 1);
  if (c.operation == Operation::reduce_by_key) add_output(element_for(op.out), room());
  add_output(element_for(one_of(random, {DType::i32, DType::i64, DType::u32, DType::u64})), 1);

  const ExtentOnDevice extent(device, c.extent, random);
  return agrees_with_reference({.operation = c.operation, .callable = c.callable, .reduction = op.reduction},
                               pointers_to(mirrors), c.options, extent, c.way)
         << name_with(c, op);
}

testing::AssertionResult reduces_right(const Device& device, const SortCase& c, const BuiltinOperator& op) {
  Random random(c.seed);
  const bool keeps_axis = below(random, 2) == 0;
  Shape results;
  for (int d = 0; d < static_cast<int>(c.shape.size()); ++d) {
    const bool is_axis = c.options.axis == all_axes || d == resolve_axis(c.options.axis, c.shape.size());
    if (!is_axis || (keeps_axis && c.options.axis != all_axes)) results.push_back(is_axis ? 1 : c.shape[d]);
  }
  if (c.extent.segments) results = {c.extent.segments->size()};
  const std::int64_t size = detail::ArrayRef{.shape = c.shape}.size();
  const Mirror in(device, element_for(op.in), c.shape, c.strides, random,
                  c.keys.empty() ? terms_for(op, size, random) : c.keys);
  const Mirror out(device, element_for(op.out), results, writable(c.strides), random);
  Bytes init(facts_of(op.out).bytes);
  write_number({DType::f64, 0, one_of(random, {0.0, -0.0, 1.0, 3.0})}, init.data(), op.out);

  const ExtentOnDevice extent(device, c.extent, random);
  return agrees_with_reference({.operation = Operation::reduce, .init = init, .reduction = op.reduction}, {&in, &out},
                               {.axis = c.options.axis, .threads = c.options.threads}, extent, c.way)
         << name_with(c, op);
}

}  // namespace lanesort::test
