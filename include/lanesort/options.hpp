// The structs that end each call. They are meant for designated initialisers, and their fields keep their order.
// Every field has an initialiser, so that leaving it out draws no warning.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <lanesort/view.hpp>

namespace lanesort {

/// As an `axis`: treat the array as flat, in row-major order.
inline constexpr int all_axes = (std::numeric_limits<int>::min)();

enum class Nans : std::uint8_t {
  last,     ///< Last in both directions, in input order.
  largest,  ///< Above +inf, so first when descending, in input order.
  by_sign,  ///< By their bits: negative ones below -inf and positive ones above +inf.
};

enum class Side : std::uint8_t { left, right };

/// The bits `[begin, end)` of an unsigned key, counted from the least significant.
struct Bits {
  int begin = 0;
  int end = (std::numeric_limits<int>::max)();  ///< By default, the key's width.

  bool operator==(const Bits&) const = default;
};

// The GPU algorithms. A setting of 0 means tuned. The CPU chooses for itself, whichever is named.
struct Auto {};
struct Bitonic {
  int block_size = 0;        ///< Threads in a group: a power of two.
  int items_per_thread = 0;  ///< A power of two.
};
struct Merge {
  int block_size = 0;        ///< Threads in a group: a power of two.
  int items_per_thread = 0;  ///< A power of two.
};
struct Radix {
  int block_size = 0;
  int items_per_thread = 0;
  int digit_bits = 0;  ///< From 1 to 11.
};
using Algorithm = std::variant<Auto, Bitonic, Merge, Radix>;

/// Ranges of a 1-D array that are sorted or scanned apart. The bounds are 32- or 64-bit integers on the array's device.
class Segments {
 public:
  Segments() = default;

  /// Segment `i` is `[offsets[i], offsets[i + 1])`.
  template <detail::IndexArray Offsets>
  static Segments from_offsets(Offsets&& offsets) {
    return {detail::erase(offsets), std::nullopt};
  }

  /// Segment `i` is `[begins[i], ends[i])`. Segments may come in any order, and must not overlap.
  template <detail::IndexArray Begins, detail::IndexArray Ends>
  static Segments from_bounds(Begins&& begins, Ends&& ends) {
    return {detail::erase(begins), detail::erase(ends)};
  }

  // For the library's own use. With no `ends`, `begins` are offsets.
  Segments(std::optional<detail::ArrayRef> begins, std::optional<detail::ArrayRef> ends)
      : begins_(std::move(begins)), ends_(std::move(ends)) {}
  [[nodiscard]] const std::optional<detail::ArrayRef>& begins() const { return begins_; }
  [[nodiscard]] const std::optional<detail::ArrayRef>& ends() const { return ends_; }

 private:
  std::optional<detail::ArrayRef> begins_;
  std::optional<detail::ArrayRef> ends_;
};

namespace detail {

/// A variable that may stand for a host array of one integer: a `total`, or a `count`.
template <class X>
concept PlainIndex = std::is_integral_v<std::remove_cvref_t<X>> &&(sizeof(X) == 4 || sizeof(X) == 8);

template <PlainIndex X>
ArrayRef erase(X& number) {
  return contiguous_host_array(&number, 1);
}

/// An option that is an array, or nothing.
struct OptionalArray : std::optional<ArrayRef> {
  OptionalArray() = default;
  OptionalArray(ArrayRef array) : std::optional<ArrayRef>(std::move(array)) {}
  template <ArrayLike A>
  OptionalArray(A&& array)  // NOLINT(bugprone-forwarding-reference-overload)
      : OptionalArray(erase(array)) {}
};

/// A `count`, which on the host may also be a plain variable.
struct OptionalCount : OptionalArray {
  using OptionalArray::OptionalArray;
  OptionalCount(OptionalArray array) : OptionalArray(std::move(array)) {}
  template <PlainIndex X>
  OptionalCount(X& number) : OptionalArray(erase(number)) {}
};

/// An option that is a path, or nothing. It takes a string or a `std::filesystem::path`, and keeps a copy.
/// On Windows, a string is UTF-8.
struct OptionalPath : std::optional<std::string> {
  OptionalPath() = default;
  template <std::convertible_to<std::string_view> Text>
  OptionalPath(const Text& path) : std::optional<std::string>(std::in_place, path) {}
  template <class Path>
  requires requires(const Path& path) { path.string(); }
  OptionalPath(const Path& path) {
    if constexpr (requires { path.u8string(); }) {
      const auto text = path.u8string();
      emplace(text.begin(), text.end());
    } else {
      emplace(path.string());
    }
  }
};

}  // namespace detail

struct SortOptions {
  int axis = -1;  ///< Each slice along it is sorted. Negative axes count from the last.
  bool descending = false;
  bool stable = true;  ///< If false, equal keys may come in any order.
  Nans nans = Nans::last;
  bool signed_zeros = false;  ///< If true, -0.0 is below +0.0.
  Bits bits = {};
  Algorithm algorithm = {};
  Segments segments = {};  ///< Indices address the whole array. An element in no segment stays where it is.
  /// One integer on the device, read when the work runs and clamped to the length of the 1-D array. Only that many
  /// leading elements are read or written. With `segments`, it counts those instead, and the rest are taken as empty.
  detail::OptionalCount count = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};  ///< Contiguous bytes, aligned to 256, that may hold anything.
  int threads = 0;                     ///< On the CPU; 0 means the default.
  /// Where the work runs; by default, where the arrays are. Host arrays are offloaded to a GPU, in pieces if they do
  /// not fit, and the call returns when the results are back.
  std::optional<Device> device = {};
  /// For host arrays: the bytes of host memory that the call may take, from 64 KiB up, or 0 for no limit. Pages of
  /// mapped files count. What does not fit is done in pieces, by way of temporary files.
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};  ///< For those files; by default, the system's.
};

/// The fields mean what they do in `SortOptions`.
struct TopKOptions {
  int axis = -1;
  bool descending = true;
  bool stable = true;
  Nans nans = Nans::last;
  bool signed_zeros = false;
  Bits bits = {};
  Algorithm algorithm = {};
  /// Each has a row of results, and `k` may be any number. A short segment's row ends in index -1 and zero bits.
  Segments segments = {};
  bool sorted = true;  ///< If false, the same elements come in input order, which is faster for a large `k`.
  detail::OptionalCount count = {};  ///< If it is below k, only that many results are written.
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// The fields mean what they do in `SortOptions`.
struct KthOptions {
  int axis = -1;
  bool descending = false;
  Nans nans = Nans::last;
  bool signed_zeros = false;
  Bits bits = {};
  Segments segments = {};  ///< Each has a row of results. A rank past its end gives index -1 and zero bits.
  detail::OptionalCount count = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// `descending`, `nans`, `signed_zeros` and `bits` describe the order that both inputs are in.
struct MergeOptions {
  int axis = -1;
  bool descending = false;
  Nans nans = Nans::last;
  bool signed_zeros = false;
  Bits bits = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// `descending`, `nans`, `signed_zeros` and `bits` describe the order that the array is in.
struct SearchOptions {
  Side side = Side::left;  ///< Insert before equal elements, or after them.
  bool descending = false;
  Nans nans = Nans::last;
  bool signed_zeros = false;
  Bits bits = {};
  detail::OptionalCount count = {};  ///< Of the sorted array.
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// The fields mean what they do in `SortOptions`.
struct ScanOptions {
  int axis = -1;
  Segments segments = {};  ///< An element in no segment is a segment of its own.
  detail::OptionalCount count = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// The fields mean what they do in `SortOptions`.
struct ReduceOptions {
  int axis = -1;
  Segments segments = {};  ///< Each has one result.
  detail::OptionalCount count = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// The fields mean what they do in `SortOptions`.
struct CopyIfOptions {
  detail::OptionalCount count = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// For `unique`, `run_length_encode` and `reduce_by_key`. Keys are equal if they tie in a sort with these options.
struct UniqueOptions {
  bool signed_zeros = false;
  Bits bits = {};
  detail::OptionalCount count = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// The fields mean what they do in `SortOptions`.
struct TakeOptions {
  int axis = -1;
  detail::OptionalCount count = {};  ///< Of the indices, and so of the results.
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
  int threads = 0;
  std::optional<Device> device = {};
  std::uint64_t memory = 0;
  detail::OptionalPath temporary_folder = {};
};

/// What may change from one run of a plan to the next.
struct RunOptions {
  Segments segments = {};
  detail::OptionalCount count = {};
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
};

}  // namespace lanesort
