#include "gpu/device/reduce/reduce_operator.hpp"

#include <fmt/format.h>

#include <array>

#include <lanesort/error.hpp>

#include "gpu/device/scan/scan_convert.hpp"
#include "gpu/runtime/key_codec.hpp"
#include "kernel/kernel.hpp"

namespace lanesort::gpu {
namespace {

using detail::Reduction;

Words product_of(const Words& a, const Words& b, DType type) {
  if (type == DType::f32) return {bit_cast<std::uint32_t>(bit_cast<float>(a[0]) * bit_cast<float>(b[0]))};
  if (a.size() == 1) return {a[0] * b[0]};
  const U64 x = join(a[0], a[1]);
  const U64 y = join(b[0], b[1]);
  if (type == DType::f64) return to_words(bit_cast<std::uint64_t>(bit_cast<double>(x) * bit_cast<double>(y)));
  if (a.size() == 2) return to_words(x * y);
  Words product = filled(a.size(), 0);
  for (std::size_t i = 0; i < a.size(); ++i) {
    U64 carry = 0;
    for (std::size_t j = 0; i + j < a.size(); ++j) {
      const U64 column = U64(a[i]) * U64(b[j]) + U64(product[i + j]) + carry;
      product[i + j] = U32(column);
      carry = column >> 32;
    }
  }
  return product;
}

/// Compares codes, so that a NaN wins, -0.0 is less than +0.0, and no device flushes a subnormal.
Words extreme_of(const Words& a, const Words& b, DType type, bool greatest) {
  const bool negates = is_float(type) && !greatest;  // NaNs come first only in a descending order.
  const auto code = [&](Words value) {
    if (negates) value.back() ^= 1U << 31;
    return encode(value, type, {.descending = greatest || negates, .nans = Nans::largest, .signed_zeros = true}).words;
  };
  return select(unsigned_less(code(b), code(a)), b, a);
}

}  // namespace

void ReduceSpec::require_support(const DeviceFacts& facts) const {
  if (facts.doubles || !computes_in_doubles(in.type, out.type)) return;
  throw Unsupported(fmt::format("a reduction of {} into {} computes in float64, which {} does not have",
                                facts_of(in.type).name, facts_of(out.type).name, facts.name));
}

ReduceOperator ReduceSpec::bind(Binder& binder) const {
  binder.setting(std::array{in.type, out.type});
  return {in.type,
          out.type,
          accumulator_for(out).type,
          binder.setting(reduction),
          binder.setting(words()),
          callable != nullptr ? traced : nullptr,
          bind_callable(binder, callable, traced),
          binder.scalars(init)};
}

Words ReduceOperator::term(const Words& element) const { return convert(convert(element, in, out), out, accumulator); }

Words ReduceOperator::init() const { return convert(init_element, out, accumulator); }

Words ReduceOperator::apply(const Words& left, const Words& right) const {
  if (callable != nullptr) return ir::call(callable->function, concat(concat(left, right), arguments));
  if (reduction == Reduction::sum) return add(left, right, accumulator);
  if (reduction == Reduction::product) return product_of(left, right, accumulator);
  return extreme_of(left, right, accumulator, reduction == Reduction::max);
}

Words ReduceOperator::output(const Words& total) const {
  return convert(callable == nullptr ? with_canonical_nan(total, accumulator) : total, accumulator, out);
}

}  // namespace lanesort::gpu
