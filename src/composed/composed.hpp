// Calls that are composed of the public ones, for the command and the Python binding.
//
// They take arrays of any strides on the device of their `Steps`, and write outputs that the caller has allocated and
// that overlap nothing. Only `Steps::read` waits for the device. Keys are numbers of up to 64 bits. Where a call says
// that it takes complex numbers, those are `opaque` elements of 8 or 16 bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/internal.hpp"

namespace lanesort::composed {

using detail::ArrayRef;
using detail::Operation;
using detail::Reduction;

/// Runs the steps of a composed call on one queue, and owns their temporary arrays.
class Steps {
 public:
  /// Gives bytes on the device, aligned to 256, that stay valid for the work that is queued while the `Steps` exist.
  using Lender = std::function<ArrayRef(std::uint64_t bytes)>;

  /// With a lender, all temporary arrays and all scratch come from that.
  explicit Steps(Queue queue, Lender lend = {}) : queue_(std::move(queue)), lend_(std::move(lend)) {}
  /// Runs nothing, so the arrays' memory may be null. It adds each step to `explanation`.
  Steps(const Device& device, detail::Explanation& explanation) : queue_(device.queue()), explanation_(&explanation) {}
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  ~Steps() = default;

  [[nodiscard]] const Queue& queue() const { return queue_; }
  [[nodiscard]] bool on_host() const { return queue_.device() == Device(); }

  /// Row-major, and not initialised.
  ArrayRef temporary(Element element, const Shape& shape);
  /// A temporary with these 64-bit words. It does not wait, because they travel as kernels' arguments.
  ArrayRef upload(std::span<const std::uint64_t> words, DType type);

  void execute(detail::Call call, std::initializer_list<ArrayRef> arrays, SortOptions options = {});
  void copy(const ArrayRef& from, const ArrayRef& to);
  /// Between arrays of one shape. It takes complex numbers, but makes no real number of one.
  void convert(const ArrayRef& from, const ArrayRef& to);
  /// The array itself if it holds `element`, and otherwise a converted copy.
  ArrayRef converted(const ArrayRef& array, Element element);
  /// Sets each element to the bytes of `element`, or to zero bytes if there are none.
  void fill(const ArrayRef& out, std::span<const std::byte> element = {});
  /// Whether to run a step that is none of the above. If not, its name is added to the explanation.
  bool runs(std::string_view step);

  /// Waits for one 64-bit integer. An explanation takes it to be `most`.
  std::int64_t read(const ArrayRef& total, std::int64_t most);

 private:
  Queue queue_;
  Lender lend_;
  detail::Explanation* explanation_ = nullptr;
  std::vector<std::shared_ptr<void>> owners_;
  std::size_t small_used_ = 0;
  alignas(64) std::array<std::byte, 2048> small_;  // Short calls on the host allocate nothing.
};

/// The explanation of the composed call `name`, in lines that start as those of `detail::explain` do.
std::string text_of(const detail::Explanation& explanation, std::string_view name, const Device& device);

/// A view in which dimensions of one element, and missing leading ones, are repeated to give `shape`.
ArrayRef broadcast(ArrayRef array, const Shape& shape);

// Groups of equal keys. Each NaN stands alone, and a group is represented by its first element.

/// The distinct elements of an array that is taken flat, in ascending order. It takes complex numbers.
///
/// `values`, `indices` and `counts` fill 1-D outputs of any length. Past the last group they pad as JAX does: with
/// `padding` or else the least value, with the first group's index, and with zero.
class Distinct {
 public:
  /// `indices` and `inverse` need `with_positions`.
  Distinct(Steps& steps, const ArrayRef& x, bool with_positions);

  /// How many there are. It waits for the device.
  std::int64_t size();

  /// `padding` is the bytes of one element.
  void values(const ArrayRef& out, std::span<const std::byte> padding = {}) const;
  /// Where each first occurs.
  void indices(const ArrayRef& out) const;
  void counts(const ArrayRef& out) const;
  /// The number of each element's group. `out` is row-major, and as large as `x`.
  void inverse(const ArrayRef& out) const;

 private:
  /// Where each of `count` runs begins. Past the last, it is where the first does.
  [[nodiscard]] ArrayRef begins(std::int64_t count) const;

  Steps& steps_;
  ArrayRef sorted_, positions_;
  ArrayRef offsets_, total_;      // Of the runs of `sorted_`.
  std::optional<ArrayRef> keys_;  // Each run's first, if finding the runs gave those too.
  std::optional<std::int64_t> size_;
};

/// Whether each element of `x1` equals one of `x2`, or with `invert` none. The two have one type, which may be complex.
/// `out` holds bools, is row-major, and is as large as `x1`.
void isin(Steps& steps, const ArrayRef& x1, const ArrayRef& x2, const ArrayRef& out, bool invert);

/// Temporaries with room for a group for each key, of which the first `total` are written.
struct Reduced {
  ArrayRef keys, results, total;
};

/// For keys in any order, taken flat. Each group's values are converted to `result`, and reduced in their input order.
/// A sum takes complex values.
Reduced reduce_by_key(Steps& steps, const ArrayRef& keys, const ArrayRef& values, Element result, Reduction reduction);

// Selection.

/// Moves the elements that a stable sort would put at `ranks` there, and each other element to the same side of them as
/// that sort would. Each part keeps its input order. There is at least one rank. They rise, and lie on the axis.
/// With `as_positions`, `out` gets the elements' positions along the axis. With `all_axes`, it is 1-D.
void partition(Steps& steps, const ArrayRef& x, int axis, std::span<const std::int64_t> ranks, const ArrayRef& out,
               bool as_positions);

enum class QuantileMethod : std::uint8_t {
  linear,  // These five are NumPy's.
  lower,
  higher,
  nearest,
  midpoint,
  median,  // The mean of the middle two, which `numpy.median` rounds differently from `linear`. `q` is 0.5.
};

constexpr bool interpolates(QuantileMethod method) {
  return method == QuantileMethod::linear || method >= QuantileMethod::midpoint;
}

/// The type of NumPy's result when `q` is a Python number.
constexpr DType quantile_type(DType x, QuantileMethod method) {
  return is_float(x) || !interpolates(method) ? x : DType::f64;
}

struct QuantileOptions {
  std::uint32_t axes = ~0U;  // A bit for each axis that is reduced.
  QuantileMethod method = QuantileMethod::linear;
  bool skip_nan = false;
  bool are_times = false;     // They and the results are int64, and the least is NaT, which is treated as a NaN.
  DType q_type = DType::f64;  // Positions are computed in this float type, as NumPy does.
  Segments segments;          // Of a 1-D array.
};

/// NumPy's quantiles, bit for bit, also on devices that have no doubles.
///
/// `out` is row-major, with each slice's or segment's result for the first of `q`, then for the second, and so on. It
/// has the type of `x` if the method picks elements, and otherwise the float type to compute in. A slice that has a NaN
/// or no elements gives the quiet NaN, or zero if `out` holds integers. Throws `InvalidArgument` unless each of `q` is
/// from 0 to 1.
void quantile(Steps& steps, const ArrayRef& x, std::span<const double> q, const ArrayRef& out,
              const QuantileOptions& options = {});

// Others.

/// Merges along the last axis. `indices` gets each element's position in `a` followed by `b`.
void merge_with_indices(Steps& steps, const ArrayRef& a, const ArrayRef& b, const ArrayRef& out,
                        const ArrayRef& indices, bool descending);

/// Running sums into a complex array, as scans of real numbers along the same axis. The caller runs them, so they may
/// be offloaded.
struct RealSums {
  std::vector<std::array<ArrayRef, 2>> scans;  // The terms and the sums.
  std::optional<ArrayRef> zeros;               // The imaginary parts, to be cleared if the terms are real.
};
RealSums real_sums(const ArrayRef& x, const ArrayRef& out, const Segments& segments);

/// Running products in the type of `out`, which may be complex, and may be `x`. If it is one longer along the axis, it
/// starts with 1. Floats carry a wide exponent, so only a result can overflow or underflow, and no partial product.
void cumulative_prod(Steps& steps, const ArrayRef& x, const ArrayRef& out, int axis, const Segments& segments = {});

}  // namespace lanesort::composed
