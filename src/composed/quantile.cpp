// One kernel turns each quantile into two ranks and a weight, `kth` finds the elements there, and another kernel
// interpolates. The arithmetic follows NumPy's, operation by operation.
#include <fmt/format.h>

#include <bit>
#include <vector>

#include "api/runtime.hpp"
#include "composed/doubles.hpp"
#include "composed/glue.hpp"
#include "core/layout.hpp"

namespace lanesort::composed {
namespace {

constexpr std::uint64_t bits_of(double number) { return std::bit_cast<std::uint64_t>(number); }

constexpr std::uint64_t negative_bit = bits_of(-0.0);
constexpr std::uint64_t not_a_time = negative_bit;
constexpr std::uint64_t no_weight = quiet_nan(DType::f64);  // The slice has no elements.

/// What the kernels are compiled for.
struct Recipe {
  QuantileMethod method;
  DType in;
  DType out;
  DType q_type;
  bool are_times;
  bool has_probe;  // A last pair of ranks finds the element where a NaN would be.
  bool emulates;
};

/// The elements at `lower` and `upper` are `a` and `b`. The quantile is `a + (b - a) * weight`, or if the weight's sign
/// bit is set, `b + (b - a) * weight`.
template <class Word>
struct Located {
  Word lower, upper, weight;
};

template <class Doubles, class Word>
struct Quantiles : Doubles {
  using Doubles::add, Doubles::multiply, Doubles::from_unsigned, Doubles::truncate, Doubles::decode, Doubles::encode;

  static Word round(const Word& number, DType type) { return decode(encode(number, type), type); }

  /// Doubles that are not negative are compared by their bits.
  [[nodiscard]] Located<Word> locate(const Word& count, const Word& q) const {
    const Word last = max(count, std::uint64_t{1}) - 1U;
    const Word position = round(multiply(round(from_unsigned(last), recipe.q_type), q), recipe.q_type);
    const Word whole = truncate(position);
    const auto at_end = whole >= last || q == bits_of(1);
    const Word below = select(at_end, last, whole);
    const Word fraction = select(at_end, bits_of(0), add(position, from_unsigned(whole) | negative_bit));
    const Word above = below + (fraction != 0U);
    const auto with = [&](const Word& lower, const Word& upper, const Word& weight) {
      return Located<Word>{lower, upper, select(count == 0U, no_weight, weight)};
    };
    switch (recipe.method) {
      case QuantileMethod::lower:
        return with(below, below, 0);
      case QuantileMethod::higher:
        return with(above, above, 0);
      case QuantileMethod::nearest: {
        const Word nearest = below + (fraction + (below & 1U) > bits_of(0.5));  // A half goes to the even one.
        return with(nearest, nearest, 0);
      }
      case QuantileMethod::median:
        return with(below, above, fraction);
      case QuantileMethod::midpoint:
        return with(below, min(below + 1U, last), select(fraction == 0U, bits_of(0), bits_of(-0.5)));
      case QuantileMethod::linear:
        break;
    }
    const Word weight = select(fraction < bits_of(0.5), fraction, add(fraction, bits_of(-1)));
    return with(below, min(below + 1U, last), select(last == 0U, bits_of(-0.0), weight));
  }

  [[nodiscard]] auto is_missing(const Word& bits) const {
    if (recipe.are_times) return bits == not_a_time;
    const DTypeFacts& facts = facts_of(recipe.in);
    const std::uint64_t magnitude = ~std::uint64_t{0} >> (65 - 8 * facts.bytes);
    return (bits & magnitude) > (magnitude >> facts.mantissa_bits << facts.mantissa_bits);
  }

  /// An integer's bits, extended to 64.
  [[nodiscard]] Word extended(const Word& bits) const {
    if (recipe.in == DType::boolean) return min(bits, std::uint64_t{1});
    const std::uint64_t sign = is_signed_integer(recipe.in) ? negative_bit >> (64 - 8 * facts_of(recipe.in).bytes) : 0;
    return (bits ^ sign) - sign;
  }

  [[nodiscard]] Word value_of(const Word& bits) const {
    if (is_float(recipe.in)) return decode(bits, recipe.in);
    const Word integer = extended(bits);
    const Word sign = integer & (is_signed_integer(recipe.in) ? negative_bit : 0);
    return round(from_unsigned(select(sign != 0U, 0U - integer, integer)) | sign, recipe.out);
  }

  [[nodiscard]] Word between_times(const Word& a, const Word& b, const Word& weight) const {
    if (recipe.method == QuantileMethod::median) {  // The mean, rounded towards zero.
      const Word down = a + ((b - a) >> 1);
      return down + ((b - a) & down >> 63);
    }
    const Word step = truncate(multiply(from_unsigned(b - a), weight & ~negative_bit));
    return select(weight >= negative_bit, b - step, a + step);
  }

  [[nodiscard]] Word between_numbers(const Word& a, const Word& b, const Word& weight) const {
    const Word low = value_of(a);
    const Word high = value_of(b);
    if (recipe.method == QuantileMethod::median) {
      const Word sum = round(add(low, high), recipe.out == DType::f64 ? DType::f64 : DType::f32);
      return add(select(weight == 0U, low, multiply(sum, bits_of(0.5))), bits_of(0));  // NumPy's sums start from +0.
    }
    // NumPy lets the difference of signed integers wrap. This one is exact.
    const Word difference = is_float(recipe.in) ? round(add(high, low ^ negative_bit), recipe.in)
                                                : round(from_unsigned(extended(b) - extended(a)), recipe.out);
    const Word step = round(multiply(difference, round(weight, recipe.out)), recipe.out);
    return add(select(weight >= negative_bit, high, low), step);
  }

  /// The bits of a result.
  [[nodiscard]] Word result(const Word& a, const Word& b, const Word& weight, const Word& probe) const {
    auto is_undefined = weight == no_weight;
    if (recipe.has_probe) is_undefined = is_undefined || is_missing(probe);
    Word bits = a;
    if (interpolates(recipe.method) && recipe.are_times) {
      bits = between_times(a, b, select(is_undefined, bits_of(0), weight));
    } else if (interpolates(recipe.method)) {
      const Word number = between_numbers(a, b, weight);
      is_undefined = is_undefined || (number & ~negative_bit) > bits_of(std::numeric_limits<double>::infinity());
      bits = encode(number, recipe.out);
    }
    return select(is_undefined, recipe.are_times ? not_a_time : is_float(recipe.out) ? quiet_nan(recipe.out) : 0, bits);
  }

  Recipe recipe;
};

/// Calls `body` with the `Quantiles` for the device that runs the item.
template <class Item, class Body>
void with_quantiles(const Recipe& recipe, const Item& at, const Body& body) {
  using Word = decltype(cast<std::uint64_t>(at.flat()));
  if constexpr (ir::Traced<Word>) {
    if (recipe.emulates) return body(Quantiles<EmulatedDoubles, Word>{{}, recipe});
  }
  body(Quantiles<NativeDoubles<Word>, Word>{{}, recipe});
}

/// A column with each slice's or segment's number of NaNs.
ArrayRef count_missing(Steps& steps, const ArrayRef& data, std::int64_t slices, const QuantileOptions& options) {
  const ArrayRef flags = steps.temporary(element_for(DType::u8), data.shape);
  with_width(data.element.bytes, [&]<class T>(T /*bits*/) {
    const auto mark = [](auto at, auto out, auto keys, auto coding, auto has_nat) {
      const auto bits = cast<T>(keys[at]);
      out[at] = cast<std::uint8_t>(is_nan(bits, coding) | (has_nat & (bits == static_cast<T>(not_a_time))));
    };
    for_each(steps, "mark NaNs", data.shape, mark, as<std::uint8_t>(flags), as<const T>(data),
             Coding<T>(data.element.type), int{options.are_times});
  });
  const ArrayRef counts = steps.temporary(element_for(DType::i64), {slices});
  constexpr std::array<std::byte, 8> zero{};
  steps.execute({.operation = Operation::reduce, .init = zero}, {flags, counts}, {.segments = options.segments});
  return detail::reshape(counts, {slices, 1});
}

/// The begins and the ends, as columns of int64.
std::array<ArrayRef, 2> bounds_of(Steps& steps, const ArrayRef& begins, const std::optional<ArrayRef>& ends) {
  const auto column = [&](const ArrayRef& bounds) {
    return detail::reshape(dense(steps, bounds, element_for(DType::i64)), {bounds.size(), 1});
  };
  const ArrayRef first = column(begins);
  if (ends) return {first, column(*ends)};
  const std::int64_t count = begins.size() - 1;
  return {detail::slice(first, 0, 0, count, 1), detail::slice(first, 0, 1, count + 1, 1)};
}

/// The slices, as the rows of a matrix.
ArrayRef rows_of(Steps& steps, const ArrayRef& x, std::uint32_t axes) {
  std::array<std::int64_t, 2> sizes{1, 1};
  for (std::size_t d = 0; d < x.shape.size(); ++d) sizes[axes >> d & 1] *= x.shape[d];
  return reshaped(steps, with_axes_last(x, axes), sizes);
}

}  // namespace

void quantile(Steps& steps, const ArrayRef& x, std::span<const double> q, const ArrayRef& out,
              const QuantileOptions& options) {
  std::vector<std::uint64_t> words{0, 0};  // Then `q`, and the probe's.
  for (const double each : q) {
    if (!(each >= 0 && each <= 1)) throw InvalidArgument(fmt::format("q has {}, and must be from 0 to 1", each));
    words.push_back(bits_of(each) & ~negative_bit);
  }
  if (out.size() == 0) return;
  const bool may_be_missing = is_float(x.element.type) || options.are_times;
  const bool skips = may_be_missing && options.skip_nan;
  const detail::Runtime* runtime = detail::Access::runtime(x.device);
  const Recipe recipe{.method = options.method,
                      .in = x.element.type,
                      .out = out.element.type,
                      .q_type = options.q_type,
                      .are_times = options.are_times,
                      .has_probe = may_be_missing && !skips,
                      .emulates = runtime != nullptr && !(runtime->facts().doubles && runtime->facts().wide_integers)};
  if (recipe.has_probe) words.push_back(bits_of(options.are_times ? 0 : 1));  // NaT is the least time.

  const std::optional<ArrayRef>& segments = options.segments.begins();
  const ArrayRef data = segments ? x : rows_of(steps, x, options.axes);
  const auto wanted = static_cast<std::int64_t>(q.size());
  const std::int64_t slices = out.size() / wanted;
  const std::int64_t pairs = std::ssize(words) - 2;
  words[1] = data.shape[data.shape.size() - 1];
  const ArrayRef uploaded = steps.upload(words, DType::i64);
  const ArrayRef zero = detail::slice(uploaded, 0, 0, 1, 1);
  const auto [begins, ends] = segments ? bounds_of(steps, *segments, options.segments.ends())
                                       : std::array{zero, detail::slice(uploaded, 0, 1, 2, 1)};
  const ArrayRef missing = skips ? count_missing(steps, data, slices, options) : zero;

  // A method that picks has one rank for both ends of a pair.
  const std::int64_t width = interpolates(options.method) ? 2 : 1;
  const auto of_pairs = [&](const ArrayRef& array, std::int64_t first, std::int64_t count) {
    return detail::slice(array, 1, first, first + width * (count - 1) + 1, width);
  };
  // Slices of one length share their ranks.
  const Shape items{segments || skips ? slices : 1, pairs};
  const ArrayRef ranks = steps.temporary(element_for(DType::i64), {items[0], width * pairs});
  const ArrayRef weights = steps.temporary(element_for(DType::u64), items);
  const auto locate = [recipe](auto at, auto lower, auto upper, auto weight, auto share, auto begin, auto end,
                               auto absent) {
    with_quantiles(recipe, at, [&](const auto& quantiles) {
      const auto count = cast<std::uint64_t>(max(cast<std::int64_t>(end[at] - begin[at] - absent[at]), 0));
      const auto found = quantiles.locate(count, share[at]);
      const auto first = select(recipe.are_times && count != 0U, absent[at], 0U);
      lower[at] = first + found.lower;
      upper[at] = first + found.upper;
      weight[at] = found.weight;
    });
  };
  const auto read = [](const ArrayRef& array, const Shape& shape) {
    return as<const std::uint64_t>(broadcast(array, shape));
  };
  for_each(steps, "locate quantiles", items, locate, as<std::uint64_t>(of_pairs(ranks, 0, pairs)),
           as<std::uint64_t>(of_pairs(ranks, width - 1, pairs)), as<std::uint64_t>(weights),
           read(detail::slice(uploaded, 0, 2, 2 + pairs, 1), items), read(begins, items), read(ends, items),
           read(missing, items));

  ArrayRef found = steps.temporary(x.element, {slices, width * pairs});
  if (segments || data.size() != 0) {
    steps.execute({.operation = Operation::kth_values}, {data, broadcast(ranks, found.shape), found},
                  {.segments = options.segments});
  } else {
    steps.fill(found);
  }

  // The kernel works on 64-bit words, so that one serves all types.
  const auto as_unsigned = [](ArrayRef array) {
    with_width(array.element.bytes, [&]<class T>(T /*bits*/) { array.element = detail::element_of<T>; });
    return array;
  };
  found = dense(steps, as_unsigned(found), element_for(DType::u64));
  const Shape shape{wanted, slices};
  const ArrayRef narrow = as_unsigned(detail::reshape(out, shape));
  const ArrayRef wide = narrow.element.bytes == 8 ? narrow : steps.temporary(element_for(DType::u64), shape);
  const auto interpolate = [recipe](auto at, auto results, auto lower, auto upper, auto weight, auto probe) {
    with_quantiles(recipe, at, [&](const auto& quantiles) {
      results[at] = quantiles.result(lower[at], upper[at], weight[at], probe[at]);
    });
  };
  const auto across = [&](const ArrayRef& array) { return read(detail::transpose(array), shape); };
  for_each(steps, "interpolate", shape, interpolate, as<std::uint64_t>(wide), across(of_pairs(found, 0, wanted)),
           across(of_pairs(found, width - 1, wanted)), across(detail::slice(weights, 1, 0, wanted, 1)),
           across(of_pairs(found, width * (pairs - 1), 1)));
  if (narrow.element.bytes != 8) steps.convert(wide, narrow);
}

}  // namespace lanesort::composed
