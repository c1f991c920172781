#include "support/scan_case.hpp"

#include <fmt/format.h>

#include <cmath>

#include "api/devices.hpp"

namespace lanesort::test {
namespace {

/// Terms of many magnitudes, so that the bits of their sums show the association. Late ones may be infinite or NaN.
Bytes rounding_terms(const ScanCase& c, std::int64_t size, Random& random) {
  const std::uint32_t bytes = facts_of(c.in).bytes;
  const double scale = is_float(c.in) || c.out == DType::f16 ? 0x1p-50 : c.out == DType::f64 ? 0x1p8 : 0x1p-24;
  const std::int64_t odd_from = below(random, 8) == 0 ? size - size / 8 : size;
  Bytes terms(size * bytes);
  for (std::int64_t i = 0; i < size; ++i) {
    const auto whole = static_cast<double>(below(random, 1LL << 53) - (is_unsigned_integer(c.in) ? 0 : 1LL << 52));
    double term = below(random, 16) == 0 ? -0.0 : std::ldexp(whole * scale, -below(random, 8));
    if (i >= odd_from && below(random, 16) == 0) term = one_of<double>(random, {INFINITY, -INFINITY, -NAN});
    write_number({DType::f64, 0, term}, &terms[i * bytes], c.in);
  }
  return terms;
}

Bytes random_terms(const ScanCase& c, std::int64_t size, Random& random) {
  if (is_float(c.out)) return rounding_terms(c, size, random);
  if (is_integer(c.out) && !is_float(c.in)) return make_keys(c.in, size, Pattern::random_bits, random);
  const std::uint32_t bytes = facts_of(c.in).bytes;
  Bytes terms(size * bytes);
  for (std::int64_t i = 0; i < size; ++i) {
    const std::int64_t whole = below(random, 8) - (is_unsigned_integer(c.in) ? 0 : 4);
    const bool zero = c.out == DType::boolean && below(random, size / 3 + 1) != 0;
    write_number({DType::f64, 0, zero ? 0 : static_cast<double>(whole) + 0.5}, &terms[i * bytes], c.in);
  }
  return terms;
}

}  // namespace

testing::AssertionResult scans_right(const Device& device, const ScanCase& c) {
  Random random(c.seed);
  const bool in_place = c.in_place && c.in == c.out;
  const Strides written = writable(c.strides);
  const std::int64_t size = detail::ArrayRef{.shape = c.shape}.size();
  Mirror in(device, element_for(c.in), c.shape, in_place ? written : c.strides, random,
            c.elements.empty() ? random_terms(c, size, random) : c.elements);
  Mirror other(device, element_for(c.out), in_place ? Shape{1} : c.shape, written, random);
  Mirror& out = in_place ? in : other;
  Bytes init(c.exclusive ? facts_of(c.out).bytes : 0);
  if (c.exclusive) write_number({DType::i32, c.out == DType::boolean ? c.seed % 2 : 10}, init.data(), c.out);

  const ExtentOnDevice extent(device, c.extent, random);
  const detail::Call call{.operation = c.exclusive ? Operation::exclusive_scan : Operation::inclusive_scan,
                          .init = init};
  const std::string name =
      fmt::format("{} to {} of {}, axis {}, in place {}, {} segments, count {}, seed {}", facts_of(c.in).name,
                  facts_of(c.out).name, to_string(c.shape), c.axis, in_place,
                  c.extent.segments.value_or(Ranges{}).size(), c.extent.count.value_or(-1), c.seed);
  return agrees_with_reference(call, {&in, &out}, {.axis = c.axis, .threads = c.threads}, extent, c.way)
         << "\nin " << name;
}

bool has_doubles(const Device& device) {
  const Backend* backend = detail::backend_of(device);
  return backend == nullptr || backend->facts().doubles;
}

ScanCase random_scan_case(const Device& device, const Shape& shape, Random& random) {
  const auto any_type = [&] {
    const DType type = any_key_type(random);
    return type == DType::f64 && !has_doubles(device) ? DType::f32 : type;
  };
  const DType single = has_doubles(device) && below(random, 2) == 0 ? DType::f64 : DType::f32;
  const DType out = below(random, 3) == 0 ? single : any_type();
  return {.in = below(random, 2) == 0 ? out : any_type(),
          .out = out,
          .shape = shape,
          .exclusive = below(random, 2) == 0,
          .in_place = below(random, 2) == 0,
          .strides = one_of(random, {Strides::row_major, Strides::row_major, Strides::broadcast}),
          .seed = random()};
}

}  // namespace lanesort::test
