// Views of arrays on any device, and the one type-erased form in which the library takes them.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <type_traits>
#include <utility>

#include <lanesort/device.hpp>
#include <lanesort/types.hpp>

namespace lanesort {
namespace detail {

inline constexpr int max_rank = 8;

[[noreturn]] LANESORT_API void refuse_rank(std::size_t rank);
[[noreturn]] LANESORT_API void refuse_extent(std::uint64_t extent);

}  // namespace detail

/// Up to 8 sizes or strides, from integers of any type: `{rows, 3}`, or a range of them.
class Shape {
 public:
  constexpr Shape() = default;

  template <std::integral... Sizes>
  requires(sizeof...(Sizes) > 0) constexpr Shape(Sizes... sizes) {
    if constexpr (sizeof...(Sizes) > detail::max_rank) detail::refuse_rank(sizeof...(Sizes));
    (push_back(sizes), ...);
  }

  template <class Range>
  requires std::integral<std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>>
  constexpr Shape(const Range& sizes) {
    if (std::size(sizes) > detail::max_rank) detail::refuse_rank(std::size(sizes));
    for (const auto size : sizes) push_back(size);
  }

  template <std::integral Size>
  constexpr void push_back(Size size) {
    if (rank_ == detail::max_rank) detail::refuse_rank(rank_ + 1);
    if constexpr (std::is_unsigned_v<Size> && sizeof(Size) >= 8) {
      if (size > Size{(std::numeric_limits<std::int64_t>::max)()}) detail::refuse_extent(size);
    }
    sizes_[rank_++] = static_cast<std::int64_t>(size);
  }

  /// The number of dimensions.
  [[nodiscard]] constexpr std::size_t size() const { return rank_; }
  [[nodiscard]] constexpr const std::int64_t* begin() const { return sizes_.data(); }
  [[nodiscard]] constexpr const std::int64_t* end() const { return sizes_.data() + rank_; }
  constexpr std::int64_t operator[](std::size_t dimension) const { return sizes_[dimension]; }
  constexpr std::int64_t& operator[](std::size_t dimension) { return sizes_[dimension]; }

  constexpr bool operator==(const Shape&) const = default;

 private:
  std::array<std::int64_t, detail::max_rank> sizes_{};
  std::size_t rank_ = 0;
};

namespace detail {

/// An array of any type on any device.
struct ArrayRef {
  Device device;
  void* memory = nullptr;   // The back end's handle: an address on the CPU and with CUDA, a buffer with OpenCL.
  std::int64_t offset = 0;  // Bytes from there to the element whose indices are all zero.
  Element element;
  bool writable = false;
  Shape shape;
  Shape strides;  // In elements.

  [[nodiscard]] std::int64_t size() const {
    std::int64_t product = 1;
    for (const std::int64_t extent : shape) product *= extent;
    return product;
  }
};

/// These check that no size is negative, and that the array's span in bytes is at most 2^58.
LANESORT_API ArrayRef make_array(Device device, void* memory, std::int64_t offset, Element element, bool writable,
                                 const Shape& shape);
LANESORT_API ArrayRef make_array(Device device, void* memory, std::int64_t offset, Element element, bool writable,
                                 const Shape& shape, const Shape& strides);

LANESORT_API ArrayRef reshape(const ArrayRef& array, const Shape& shape);
LANESORT_API ArrayRef slice(const ArrayRef& array, int axis, std::int64_t begin, std::int64_t end, std::int64_t step);
LANESORT_API ArrayRef transpose(const ArrayRef& array);
LANESORT_API ArrayRef transpose(const ArrayRef& array, const Shape& axes);

template <class T>
ArrayRef contiguous_host_array(T* data, std::size_t size) {
  return {.memory = const_cast<std::remove_cv_t<T>*>(data),
          .element = element_of<T>,
          .writable = !std::is_const_v<T>,
          .shape = {size},
          .strides = {1}};
}

template <class Range>
concept ContiguousRange = requires(Range& range) {
  requires std::is_pointer_v<decltype(std::data(range))>;
  std::size(range);
};

template <class Range>
using RangeElement = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

}  // namespace detail

/// Elements of type `T` that someone else owns. `View<const T>` is read-only.
template <class T>
class View {
  static_assert(detail::moves_as_bytes<T>,
                "a View or an Array moves its elements as bytes, so they must be trivially copyable; keep others in a "
                "std::vector");

 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  /// An empty 1-D view on the CPU.
  View() : View(detail::contiguous_host_array<T>(nullptr, 0)) {}
  /// For the library's own use.
  explicit View(detail::ArrayRef array) : array_(std::move(array)) { array_.writable = !std::is_const_v<T>; }

  /// A contiguous range is a 1-D view on the CPU.
  template <detail::ContiguousRange Range>
  requires std::is_convertible_v < detail::RangeElement<Range>(*)
  [], T (*)[] > View(Range& range) : View(detail::contiguous_host_array<T>(std::data(range), std::size(range))) {}

  template <class Mutable>
  requires std::is_same_v<const Mutable, T> &&(!std::is_const_v<Mutable>)View(const View<Mutable>& other)
      : View(other.erased()) {}

  [[nodiscard]] const Device& device() const { return array_.device; }
  [[nodiscard]] const Shape& shape() const { return array_.shape; }
  /// In elements, of any sign.
  [[nodiscard]] const Shape& strides() const { return array_.strides; }
  [[nodiscard]] std::size_t rank() const { return array_.shape.size(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(array_.size()); }

  /// The same elements in row-major order under another shape, of which one size may be -1.
  /// Throws `InvalidArgument` if that would take a copy.
  [[nodiscard]] View reshape(const Shape& shape) const { return View(detail::reshape(array_, shape)); }

  /// Positions `begin`, `begin + step` and so on along `axis`, up to and without `end`. All must lie in the array;
  /// `slice(0, n - 1, -1, -1)` reverses `n` rows.
  [[nodiscard]] View slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) const {
    return View(detail::slice(array_, axis, begin, end, step));
  }
  /// Positions `begin` up to and without `end` along the first axis.
  [[nodiscard]] View slice(std::int64_t begin, std::int64_t end) const { return slice(0, begin, end); }

  /// The axes in reverse order.
  [[nodiscard]] View transpose() const { return View(detail::transpose(array_)); }
  /// Axis `i` of the result is axis `axes[i]` of this view.
  [[nodiscard]] View transpose(const Shape& axes) const { return View(detail::transpose(array_, axes)); }

  /// For the library's own use.
  [[nodiscard]] const detail::ArrayRef& erased() const { return array_; }

 private:
  detail::ArrayRef array_;
};

/// Host memory in row-major order.
template <class T>
View<T> view(T* pointer, const Shape& shape) {
  return View<T>(
      detail::make_array({}, const_cast<std::remove_cv_t<T>*>(pointer), 0, detail::element_of<T>, true, shape));
}

/// Host memory with any strides, in elements. `pointer` is the element whose indices are all zero.
template <class T>
View<T> view(T* pointer, const Shape& shape, const Shape& strides) {
  return View<T>(detail::make_array({}, const_cast<std::remove_cv_t<T>*>(pointer), 0, detail::element_of<T>, true,
                                    shape, strides));
}

namespace detail {

template <class A>
concept Viewable = requires(A& array) {
  { array.erased() } -> std::convertible_to<const ArrayRef&>;
};

/// What every call takes: an `Array`, a `View` or a contiguous range.
template <class A>
concept ArrayLike = Viewable<A> || ContiguousRange<A>;

template <class A>
struct ElementType {
  using type = RangeElement<A>;
};
template <Viewable A>
struct ElementType<A> {
  using type = typename decltype(std::declval<A&>().transpose())::element_type;
};

/// With its `const`.
template <class A>
using ElementOf = typename ElementType<std::remove_reference_t<A>>::type;
template <class A>
using ValueOf = std::remove_cv_t<ElementOf<A>>;

template <class A>
concept Output = ArrayLike<A> && !std::is_const_v<ElementOf<A>>;

template <class A>
concept IndexArray = ArrayLike<A> && dtype_of<ValueOf<A>>()
>= DType::i32&& dtype_of<ValueOf<A>>() <= DType::u64;

template <class A>
concept IndexOutput = Output<A> && IndexArray<A>;

template <class A>
concept KeyArray = ArrayLike<A> && dtype_of<ValueOf<A>>()
!= DType::opaque;

template <ArrayLike A>
ArrayRef erase(A& array) {
  static_assert(moves_as_bytes<ValueOf<A>>,
                "only sort, sort_copy, argsort and sort_by_key take elements that are not trivially copyable; use "
                "argsort, and work with the positions");
  if constexpr (Viewable<A>) {
    ArrayRef erased = array.erased();
    erased.writable = !std::is_const_v<ElementOf<A>>;
    return erased;
  } else {
    return contiguous_host_array(std::data(array), std::size(array));
  }
}

}  // namespace detail
}  // namespace lanesort
