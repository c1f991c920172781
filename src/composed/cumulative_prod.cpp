// A scan multiplies blocks of terms before it joins them to what comes earlier. With plain floats, such a block could
// overflow although every running product is finite: the products of 0, 1, 2 ... 200 would end in 0 * inf. So floats
// are scanned as a mantissa and an integer exponent. Scaling by powers of two is exact, and changes no other result.
#include <algorithm>
#include <cmath>

#include <lanesort/detail/forms.hpp>

#include "composed/doubles.hpp"
#include "composed/glue.hpp"
#include "core/layout.hpp"

namespace lanesort::composed {
namespace {

/// `parts * 2^exponent`, where the parts are a real number or the two of a complex one.
template <class F, std::size_t count>
struct Scaled {
  using Bits = ir::BitsOf<F>;
  using Integer = std::make_signed_t<Bits>;
  static constexpr int fraction_bits = std::numeric_limits<F>::digits - 1;
  static constexpr Integer bias = std::numeric_limits<F>::max_exponent - 1;

  std::array<F, count> parts;
  Integer exponent;

  static auto part(const auto& number, std::size_t i) { return get(number, &Scaled::parts, std::min(i, count - 1)); }
  static auto power_of_two(const auto& k) { return bit_cast<F>(cast<Bits>(k + bias) << fraction_bits); }

  /// Brings the larger part near 1. The exponent of a zero, an infinity or a NaN means nothing.
  static auto normalized(const auto& real, const auto& imaginary, const auto& exponent) {
    constexpr Integer limit = std::numeric_limits<Integer>::max() / 4;
    const auto larger = max(bit_cast<Bits>(abs(real)), bit_cast<Bits>(abs(imaginary)));
    const auto shift = min(cast<Integer>(larger >> fraction_bits) - bias, bias - 1);
    const auto scale = power_of_two(-shift);
    const auto sum = with(Scaled{}, &Scaled::exponent, min(max(exponent + shift, -limit), limit));
    return with(with(sum, &Scaled::parts, count - 1, imaginary * scale), &Scaled::parts, 0, real * scale);
  }

  static auto product(const auto& a, const auto& b) {
    const auto exponent = get(a, &Scaled::exponent) + get(b, &Scaled::exponent);
    const auto real = part(a, 0) * part(b, 0);
    if constexpr (count == 1) {
      return normalized(real, real, exponent);
    } else {
      return normalized(real - part(a, 1) * part(b, 1), part(a, 0) * part(b, 1) + part(a, 1) * part(b, 0), exponent);
    }
  }

  /// Only the second multiplication rounds.
  static auto plain_part(const auto& number, std::size_t i) {
    const auto exponent = min(max(get(number, &Scaled::exponent), 2 - 2 * bias), 2 * bias);
    const auto result = part(number, i) * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
    const auto bits = bit_cast<Bits>(result);
    const auto is_number = bit_cast<Bits>(abs(result)) <= std::bit_cast<Bits>(std::numeric_limits<F>::infinity());
    return bit_cast<F>(select(is_number, bits, static_cast<Bits>(quiet_nan(detail::dtype_of<F>()))));
  }
};

template <class T, class Operator>
void scan_as(Steps& steps, const ArrayRef& in, const ArrayRef& out, const SortOptions& options, Operator multiply) {
  const auto scan = [&](const detail::Call& call) {
    steps.execute(call, {as<T>(in).erased(), as<T>(out).erased()}, options);
  };
  detail::with_operator<T, T>({.operation = Operation::inclusive_scan}, scan, multiply);
}

/// The CPU's fast path: a plain scan, which has the same bits if no block of terms leaves the range of `F`. Each
/// block's product is a ratio of two results, so that holds if all are within the square root of the range. Returns
/// whether it did.
template <class F>
bool try_plain_products(Steps& steps, const ArrayRef& terms, const ArrayRef& out, const SortOptions& options) {
  constexpr auto limit = static_cast<F>(sizeof(F) == 4 ? 0x1p60 : 0x1p500);
  scan_as<F>(steps, terms, out, options, [](F a, F b) { return a * b; });
  if (!steps.runs("check the products' range")) return true;
  return std::ranges::all_of(host_span<F>(out),
                             [](F each) { return std::abs(each) >= 1 / limit && std::abs(each) <= limit; });
}

/// `terms` and `out` are row-major, and hold `count` of `F` in each element.
template <class F, std::size_t count>
void multiply_floats(Steps& steps, const ArrayRef& terms, const ArrayRef& out, const SortOptions& options) {
  using Number = Scaled<F, count>;
  if constexpr (count == 1) {
    if (steps.on_host() && !detail::share_memory(terms, out) && try_plain_products<F>(steps, terms, out, options))
      return;
  }
  const Shape flat{terms.size()};
  const auto parts_of = [&](ArrayRef array) {
    array.shape = {flat[0] * count};
    array.strides = {1};
    return array;
  };
  const ArrayRef scaled = steps.temporary(detail::element_of<Number>, terms.shape);
  const ArrayRef numbers = detail::reshape(scaled, flat);
  const auto split = [](auto at, auto to, auto from) {
    to[at] = Number::normalized(+from[at.flat() * count], +from[at.flat() * count + count - 1], 0);
  };
  for_each(steps, "split exponents", flat, split, as<Number>(numbers), as<const F>(parts_of(terms)));
  scan_as<Number>(steps, scaled, scaled, options, [](auto a, auto b) { return Number::product(a, b); });
  const auto join = [](auto at, auto to, auto from) {
    const auto number = from[at];
    for (std::size_t i = 0; i < count; ++i) to[at.flat() * count + i] = Number::plain_part(number, i);
  };
  for_each(steps, "apply exponents", flat, join, as<F>(parts_of(out)), as<const Number>(numbers));
}

void multiply_along(Steps& steps, const ArrayRef& x, const ArrayRef& out, const SortOptions& options) {
  const Element element = out.element;
  ArrayRef terms = dense(steps, x, element);
  if (element.type == DType::boolean) terms = dense(steps, terms, element_for(DType::u8));
  if (!is_float(element.type) && !is_complex(out)) {
    return with_width(element.bytes, [&]<class T>(T /*bits*/) {
      scan_as<T>(steps, terms, out, options, [](auto a, auto b) { return cast<T>(a * 1U * b); });
    });
  }
  const Element wide = accumulator_for(element);
  terms = dense(steps, terms, wide);
  const bool is_direct = wide == element && is_row_major(out);
  const ArrayRef products = is_direct ? out : steps.temporary(wide, out.shape);
  if (is_complex(out)) {
    (element.bytes == 8 ? multiply_floats<float, 2> : multiply_floats<double, 2>)(steps, terms, products, options);
  } else {
    (wide.bytes == 4 ? multiply_floats<float, 1> : multiply_floats<double, 1>)(steps, terms, products, options);
  }
  if (!is_direct) steps.convert(products, out);
}

}  // namespace

void cumulative_prod(Steps& steps, const ArrayRef& x, const ArrayRef& out, int axis, const Segments& segments) {
  const std::int64_t first = out.shape[axis] - x.shape[axis];
  multiply_along(steps, x, detail::slice(out, axis, first, out.shape[axis], 1), {.axis = axis, .segments = segments});
  if (first == 0) return;
  const ArrayRef ones = detail::slice(out, axis, 0, 1, 1);
  constexpr std::array<std::uint64_t, 1> one{1};
  steps.convert(broadcast(steps.upload(one, DType::u64), ones.shape), ones);
}

}  // namespace lanesort::composed
