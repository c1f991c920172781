#include "support/take_case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/describe.hpp"

namespace lanesort::test {
namespace {

std::int64_t axis_length(const TakeCase& c) {
  return c.axis == all_axes ? detail::ArrayRef{.shape = c.in}.size() : c.in[resolve_axis(c.axis, c.in.size())];
}

}  // namespace

TakeCase random_take_case(const Shape& in, int axis, Random& random) {
  TakeCase c{
      .operation = one_of(random, {Operation::take, Operation::take_along_axis}),
      .in = in,
      .axis = axis,
      .element = one_of(random, {element_for(DType::u8), element_for(DType::f16), element_for(DType::f32),
                                 element_for(DType::i64), Element{DType::opaque, 3, 1}, Element{DType::opaque, 40, 8}}),
      .seed = random(),
      .way = one_of(random, {Way::direct, Way::plan})};
  const std::int64_t length = axis_length(c);
  const std::int64_t picks = length == 0 ? 0 : below(random, 2 * length + 3);
  const int own = axis == all_axes ? -1 : resolve_axis(axis, in.size());
  c.indices = {picks};
  if (c.operation == Operation::take && length != 0 && in.size() < detail::max_rank) {
    c.indices = one_of(random, {c.indices, c.indices, Shape{}, Shape{picks / 3, 3}, Shape{2, picks / 2}});
  }
  if (axis == all_axes) {
    c.out = c.indices;
  } else if (c.operation == Operation::take) {
    for (int d = 0; d < static_cast<int>(in.size()); ++d) {
      for (const std::int64_t extent : d == own ? c.indices : Shape{in[d]}) c.out.push_back(extent);
    }
  } else {
    c.out = c.indices = in;
    c.out[own] = c.indices[own] = picks;
    for (int d = 0; d < static_cast<int>(in.size()); ++d) {
      if (d != own && below(random, 3) == 0) (below(random, 2) == 0 ? c.in : c.indices)[d] = 1;
    }
  }
  return c;
}

testing::AssertionResult takes_right(const Device& device, const TakeCase& c) {
  Random random(c.seed);
  const DType index_type = one_of(random, {DType::i32, DType::u32, DType::i64, DType::u64});
  const std::int64_t length = axis_length(c);
  std::vector<std::int64_t> picks(detail::ArrayRef{.shape = c.indices}.size());
  for (std::int64_t& pick : picks) {
    pick = below(random, length);
    if (is_signed_integer(index_type) && below(random, 2) == 0) pick -= length;
  }
  if (c.extent.count) {  // Indices past the count must not be read.
    std::fill(picks.begin() + std::clamp<std::int64_t>(*c.extent.count, 0, std::ssize(picks)), picks.end(), length);
  }

  const auto strides = [&] {
    return one_of(random, {Strides::row_major, Strides::row_major, Strides::column_major, Strides::scrambled});
  };
  const Mirror in(device, c.element, c.in, below(random, 8) == 0 ? Strides::broadcast : strides(), random);
  const Mirror indices(device, element_for(index_type), c.indices, strides(), random, bytes_of(index_type, picks));
  const Mirror out(device, c.element, c.out, strides(), random);
  const ExtentOnDevice extent(device, c.extent, random);
  return agrees_with_reference({.operation = c.operation}, {&in, &indices, &out},
                               {.axis = c.axis, .threads = c.threads}, extent, c.way)
         << fmt::format("\nin {} from {} by {} along {}, count {}", detail::name_of(c.operation), to_string(c.in),
                        to_string(c.indices), c.axis, c.extent.count.value_or(-1));
}

}  // namespace lanesort::test
