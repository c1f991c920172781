// Views, copies and the element types, against plain enumeration.
#include <cmath>
#include <cstring>
#include <set>

#include <lanesort/lanesort.hpp>

#include "core/layout.hpp"
#include "support/devices.hpp"
#include "support/mirror.hpp"

namespace lanesort::test {
namespace {

/// The offset in bytes of each element, in row-major order.
std::vector<std::int64_t> offsets_of(const ArrayRef& array) {
  std::vector<std::int64_t> offsets{array.offset};
  for (std::size_t d = 0; d < array.shape.size(); ++d) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < array.shape[d]; ++i)
        longer.push_back(offset + i * array.strides[d] * array.element.bytes);
    }
    offsets = longer;
  }
  return offsets;
}

ArrayRef random_view(Random& random) {
  ArrayRef array{.offset = below(random, 40), .element = {DType::opaque, one_of(random, {1U, 2U, 4U}), 1}};
  for (std::int64_t left = below(random, 4); left > 0; --left) {
    array.shape.push_back(1 + below(random, 4));
    array.strides.push_back(below(random, 25) - 12);
  }
  return array;
}

TEST(Views, OverlapIsExact) {
  Random random(1);
  for (int i = 0; i < 5000; ++i) {
    const ArrayRef a = random_view(random);
    const ArrayRef b = random_view(random);
    const auto in_a = offsets_of(a);
    bool shared = false;
    for (const std::int64_t y : offsets_of(b)) {
      for (const std::int64_t x : in_a) shared = shared || (x < y + b.element.bytes && y < x + a.element.bytes);
    }
    ASSERT_EQ(overlap(a, b, true), shared);
    ASSERT_EQ(overlaps_itself(a), std::set(in_a.begin(), in_a.end()).size() < in_a.size());
  }
}

TEST(Views, ReshapeKeepsRowMajorOrderOrRefuses) {
  Random random(2);
  int reshaped = 0;
  for (int i = 0; i < 5000; ++i) {
    const ArrayRef array = random_view(random);
    Shape shape;
    for (std::int64_t left = array.size(); left > 1 || below(random, 3) == 0;) {
      const std::int64_t size = shape.size() >= 5 ? left : 1 + below(random, left);
      if (left % size != 0) continue;
      shape.push_back(size);
      left /= size;
      if (shape.size() > 5) break;
    }
    if (const auto result = try_reshape(array, shape)) {
      ASSERT_EQ(offsets_of(*result), offsets_of(array));
      ++reshaped;
    }
    ASSERT_TRUE(try_reshape(array, array.shape));
  }
  EXPECT_GT(reshaped, 2000);
}

TEST(Views, SlicesAndTransposes) {
  std::vector<int> data{0, 1, 2, 3, 4, 5};
  const View<int> matrix = view(data.data(), {2U, 3L});
  EXPECT_EQ(to_host(matrix.transpose()), (std::vector{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(to_host(matrix.slice(1, 2, -1, -2)), (std::vector{2, 0, 5, 3}));
  EXPECT_EQ(to_host(matrix.slice(1, 2)), (std::vector{3, 4, 5}));
  EXPECT_EQ(matrix.reshape({-1, 2}).shape(), (Shape{3, 2}));
  EXPECT_EQ(matrix.slice(1, 3, 3).size(), 0);
  EXPECT_THROW((void)matrix.transpose().reshape({6}), InvalidArgument);
  EXPECT_THROW((void)matrix.reshape({4, -1}), InvalidArgument);
  EXPECT_THROW((void)matrix.slice(1, 0, 4), InvalidArgument);
  EXPECT_THROW((void)matrix.transpose({0, 0}), InvalidArgument);
  EXPECT_THROW(view(data.data(), {1LL << 40, 1LL << 40}), InvalidArgument);
  EXPECT_THROW(view(data.data(), {1, 1, 1, 1, 1, 1, 1, 1, 1}), InvalidArgument);
}

TEST(Views, CopiesBetweenAnyDevicesAndStrides) {
  Random random(3);
  for (int i = 0; i < 150; ++i) {
    const auto any_device = [&] {
      return Device::open(one_of(random, {"cpu", "sim:nvidia", "sim:nvidia", "sim:minimal"}));
    };
    const Element element = one_of<Element>(
        random, {{DType::opaque, 3, 1}, element_for(DType::u16), element_for(DType::f64), {DType::opaque, 24, 4}});
    const Shape shape{1 + below(random, 70), 1 + below(random, 3), 1 + below(random, 40)};
    const Device source = any_device();
    Mirror from(source, element, shape, one_of(random, {Strides::row_major, Strides::broadcast}), random);
    const Device target = any_device();
    Mirror to(target, element, shape, one_of(random, {Strides::row_major, Strides::scrambled}), random);
    detail::copy(from.array(), to.array());
    const auto read = from.slices(all_axes)[0];
    const auto written = to.slices(all_axes)[0];
    for (std::size_t j = 0; j < read.size(); ++j) std::memcpy(written[j], read[j], element.bytes);
    ASSERT_TRUE(to.matches());
  }
}

TEST(Views, HalfFloatsConvertExactlyAndRoundToEven) {
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const double value = std::ldexp((bits & 0x3ff) + (bits >= 0x400 ? 0x400 : 0), std::max(bits >> 10, 1) - 25);
    ASSERT_EQ(static_cast<float>(std::bit_cast<f16>(bits)), value);
    ASSERT_EQ(f16(static_cast<float>(-value)).bits, bits | 0x8000);
    const auto halfway = static_cast<float>(value + std::ldexp(1, std::max(bits >> 10, 1) - 26));
    ASSERT_EQ(f16(halfway).bits, bits + bits % 2);
  }
  EXPECT_EQ(bf16(std::bit_cast<float>(0x3f808000U)).bits, 0x3f80);
  EXPECT_EQ(bf16(std::bit_cast<float>(0x3f818000U)).bits, 0x3f82);
  EXPECT_TRUE(std::isnan(static_cast<float>(bf16(std::bit_cast<float>(0x7f800001U)))));
}

}  // namespace
}  // namespace lanesort::test
