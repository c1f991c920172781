// A user's kernel with its types erased, and what the library does for it while it is traced.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include <lanesort/detail/control.hpp>
#include <lanesort/detail/object.hpp>
#include <lanesort/options.hpp>

namespace lanesort::detail {

/// A size from an integer of any type, which braces would refuse as narrowing.
class Extent {
 public:
  template <std::integral Size>
  constexpr Extent(Size size) : size_(Shape{size}[0]) {}
  constexpr operator std::int64_t() const { return size_; }

 private:
  std::int64_t size_;
};

}  // namespace lanesort::detail

namespace lanesort {

/// Work-items in 1 to 3 dimensions, in row-major order: `Items{rows, columns}`, or `Items{array.shape()}`.
class Items {
 public:
  template <std::integral... Sizes>
  requires(sizeof...(Sizes) > 0) explicit Items(Sizes... sizes) : shape_(sizes...) {}
  explicit Items(const Shape& shape) : shape_(shape) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }

 private:
  Shape shape_;
};

/// `count` groups of `size` threads each.
struct Groups {
  detail::Extent count = 0;
  detail::Extent size = 0;
};

/// What may come before the items or the groups. The fields mean what they do in `SortOptions`.
struct KernelOptions {
  detail::OptionalCount count = {};  ///< Only that many of the 1-D items, or of the groups, run.
  std::optional<Queue> queue = {};
  detail::OptionalArray scratch = {};
};

}  // namespace lanesort

namespace lanesort::detail {

/// An element of one of a kernel's arrays. Its arguments are numbered first, in order, and then its local arrays.
struct ElementPlace {
  std::uint32_t array = 0;
  ir::Id index = ir::no_id;  // A u32 or a u64 in row-major order. None for the element at the item's coordinates.
  ir::Source source;
};

/// The kernel that is being traced.
class KernelScope {
 public:
  virtual ir::WordIds value(std::uint32_t number) = 0;
  /// Gives the array's number.
  virtual std::uint32_t declare_local(std::int64_t count, std::size_t element_bytes) = 0;

  virtual Val<std::int64_t> size(std::uint32_t array) = 0;
  virtual Val<std::int64_t> extent(std::uint32_t array, int dimension) = 0;
  virtual ir::WordIds load(const ElementPlace& place) = 0;
  virtual void store(const ElementPlace& place, const ir::WordIds& words) = 0;
  /// The word that an atomic operation takes.
  virtual ir::Place word(const ElementPlace& place) = 0;

  // For `parallel_for`.
  virtual Val<std::int64_t> coordinate(int dimension) = 0;
  virtual Val<std::int64_t> flat() = 0;

  // For `launch`.
  virtual Val<std::uint32_t> group_id() = 0;
  virtual Val<std::uint32_t> thread() = 0;
  virtual std::uint32_t group_size() = 0;
  virtual std::uint32_t subgroup_width() = 0;
  virtual void barrier(ir::Source where) = 0;
  /// `op` is one of the three shuffles.
  virtual ir::WordIds shuffle(ir::Op op, ir::WordIds words, Val<std::uint32_t> other, ir::Source where) = 0;
  /// The number of lanes where `condition` holds: of all, or only of those below one's own.
  virtual Val<std::uint32_t> count(Val<bool> condition, bool below, ir::Source where) = 0;

 protected:
  ~KernelScope() = default;
};

/// How `parallel_for` reaches an array on the CPU.
struct HostLayout {
  const ArrayRef* array = nullptr;
  const Shape* items = nullptr;
  std::size_t number = 0;
  bool covers_items = false;            // Whether it may be indexed by an item.
  std::array<std::int64_t, 3> steps{};  // Its stride for each coordinate of an item.
  std::int64_t last_step = 0;           // Its stride for the last coordinate.
  bool evenly_spaced = false;           // Whether it can be viewed as 1-D,
  std::int64_t spacing = 0;             // and its stride if so.
};

/// A call of `parallel_for` or `launch`. It points to the caller's objects.
struct KernelCall {
  Shape extents;                           // Of the items, or the number of groups.
  std::optional<std::int64_t> group_size;  // Only of a `launch`.
  std::span<const ArrayRef> arrays;
  std::span<const std::span<const std::byte>> values;  // The other arguments.
  std::span<HostLayout> layouts;                       // Room for one for each array.
  const void* object = nullptr;                        // The kernel with its arguments, for the two functions.
  void (*trace)(const void* object, KernelScope& scope) = nullptr;
  /// Runs the items from `begin` up to `end` on the CPU. `dense`: every array is contiguous and covers the items.
  void (*run)(const void* object, const Shape& items, const HostLayout* layouts, bool dense, std::int64_t begin,
              std::int64_t end) = nullptr;
};

/// Checks the call, then runs it or enqueues it.
LANESORT_API void run_kernel(const KernelCall& call, const KernelOptions& options);

class PreparedKernel;
LANESORT_API std::shared_ptr<const PreparedKernel> prepare_kernel(const KernelCall& call, const KernelOptions& options);
LANESORT_API void rerun_kernel(const PreparedKernel& prepared, const KernelCall& call, const KernelOptions& options);
LANESORT_API std::uint64_t scratch_bytes_of(const PreparedKernel& prepared);

[[noreturn]] LANESORT_API void refuse_item_index(const ArrayRef& array, std::size_t number, const Shape& items);
[[noreturn]] LANESORT_API void refuse_dimension(int dimension, std::size_t rank);

/// The distance in elements to the element at `position` in row-major order.
LANESORT_API std::int64_t offset_of_position(const ArrayRef& array, std::int64_t position);

template <class T>
concept AtomicInteger = std::is_integral_v<T> && !std::is_const_v<T> && sizeof(T) == 4;

}  // namespace lanesort::detail
