// Arrays that own their memory, and copies between devices.
#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <lanesort/view.hpp>

namespace lanesort {
namespace detail {

struct Allocation {
  std::shared_ptr<void> owner;
  ArrayRef array;
};

/// An uninitialised row-major array, aligned to 256 bytes.
LANESORT_API Allocation allocate(const Device& device, Element element, const Shape& shape);

LANESORT_API void copy(const ArrayRef& from, const ArrayRef& to);

}  // namespace detail

/// A row-major array that owns its memory. It can be moved and not copied, and may be destroyed while work on it runs.
template <class T>
class Array {
 public:
  using element_type = T;
  using value_type = T;

  /// An empty 1-D array on the CPU.
  Array() = default;
  /// The elements are not initialised. Throws `OutOfMemory`.
  Array(const Device& device, const Shape& shape) : Array(detail::allocate(device, detail::element_of<T>, shape)) {}

  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  Array(Array&& other) noexcept : owner_(std::move(other.owner_)), view_(std::exchange(other.view_, {})) {}
  Array& operator=(Array&& other) noexcept {
    owner_ = std::exchange(other.owner_, {});
    view_ = std::exchange(other.view_, {});
    return *this;
  }
  ~Array() = default;

  [[nodiscard]] View<T> view() { return view_; }
  [[nodiscard]] View<const T> view() const { return view_; }
  operator View<T>() { return view_; }
  operator View<const T>() const { return view_; }

  // As in `View`.
  [[nodiscard]] const Device& device() const { return view_.device(); }
  [[nodiscard]] const Shape& shape() const { return view_.shape(); }
  [[nodiscard]] const Shape& strides() const { return view_.strides(); }
  [[nodiscard]] std::size_t rank() const { return view_.rank(); }
  [[nodiscard]] std::size_t size() const { return view_.size(); }
  [[nodiscard]] View<T> reshape(const Shape& shape) { return view().reshape(shape); }
  [[nodiscard]] View<const T> reshape(const Shape& shape) const { return view().reshape(shape); }
  [[nodiscard]] auto slice(std::integral auto... where) { return view().slice(where...); }
  [[nodiscard]] auto slice(std::integral auto... where) const { return view().slice(where...); }
  [[nodiscard]] View<T> transpose() { return view().transpose(); }
  [[nodiscard]] View<const T> transpose() const { return view().transpose(); }
  [[nodiscard]] View<T> transpose(const Shape& axes) { return view().transpose(axes); }
  [[nodiscard]] View<const T> transpose(const Shape& axes) const { return view().transpose(axes); }

  /// For the library's own use.
  [[nodiscard]] const detail::ArrayRef& erased() const { return view_.erased(); }

 private:
  explicit Array(detail::Allocation allocation)
      : owner_(std::move(allocation.owner)), view_(std::move(allocation.array)) {}

  std::shared_ptr<void> owner_;
  View<T> view_;
};

/// Copies elements in row-major order between any devices and strides. The shapes must agree, or one array must be 1-D
/// and of the other's size. It runs on the devices' own queues; a copy to the host waits for its data.
template <detail::ArrayLike From, detail::Output To>
requires std::is_same_v<detail::ValueOf<From>, detail::ValueOf<To>>
void copy(From&& from, To&& to) { detail::copy(detail::erase(from), detail::erase(to)); }

/// A new array on `device` with the shape and elements of `from`.
template <detail::ArrayLike From>
[[nodiscard]] Array<detail::ValueOf<From>> to_device(const Device& device, From&& from) {
  const detail::ArrayRef source = detail::erase(from);
  Array<detail::ValueOf<From>> result(device, source.shape);
  detail::copy(source, result.erased());
  return result;
}

/// The elements in row-major order. Waits for the device's own queue.
template <detail::ArrayLike From>
[[nodiscard]] std::vector<detail::ValueOf<From>> to_host(From&& from) {
  using T = detail::ValueOf<From>;
  const detail::ArrayRef source = detail::erase(from);
  const auto size = static_cast<std::size_t>(source.size());
  if constexpr (std::is_same_v<T, bool>) {  // `std::vector<bool>` holds bits, and a stored bool may be any byte.
    std::vector<unsigned char> bytes(size);
    detail::copy(source, detail::contiguous_host_array(reinterpret_cast<bool*>(bytes.data()), size));
    return {bytes.begin(), bytes.end()};
  } else {
    std::vector<T> result(size);
    detail::copy(source, detail::erase(result));
    return result;
  }
}

}  // namespace lanesort
