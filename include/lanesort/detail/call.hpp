// A public call with its types erased: the one door from the headers into the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <lanesort/detail/ir.hpp>
#include <lanesort/options.hpp>

namespace lanesort {

/// One key of a `lexsort`: `{array}`, in the direction that the options give, or `{array, descending}`.
class Column {
 public:
  template <detail::KeyArray Keys>  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload)
  Column(Keys&& keys, std::optional<bool> descending = std::nullopt) : Column(detail::erase(keys), descending) {}

  // For the library's own use.
  Column(detail::ArrayRef keys, std::optional<bool> descending) : keys_(std::move(keys)), descending_(descending) {}
  [[nodiscard]] const detail::ArrayRef& keys() const { return keys_; }
  [[nodiscard]] std::optional<bool> descending() const { return descending_; }

 private:
  detail::ArrayRef keys_;
  std::optional<bool> descending_;
};

namespace detail {

struct HostLoops;

/// A user's key function, comparator or scan operator, bound to an element type.
///
/// Its traced form works on u32 words. A value of n bytes is (n + 3) / 4 words, least significant first, with zeros in
/// the bytes that are left over. The parameters are the element's words, a second element's for `less` and `combine`,
/// then `arguments`. The results are the words of each part of the key in turn, or one word that is 0 or 1, or the
/// combined element's words. The element of `combine` is the scan's accumulator.
struct Callable {
  enum class Kind : std::uint8_t { key, less, combine };

  Kind kind = Kind::key;
  const void* object = nullptr;                         // The callable with its arguments, for the two fields below.
  ir::Function (*trace)(const void* object) = nullptr;  // Null if its parameters have concrete types.
  const HostLoops* loops = nullptr;          // The CPU's leaf loops, one static table for each callable type.
  std::span<const DType> key_parts;          // Of a key function, the primary part first. Static.
  std::span<const std::uint32_t> arguments;  // The words of each run-time argument in turn.
  std::span<const std::byte> captures;  // The bytes of the callable itself, by which a plan sees that they changed.
};

/// Each has a descriptor in src/ops, which names its arrays.
enum class Operation : std::uint8_t {
  sort,
  sort_copy,
  argsort,
  sort_by_key,
  top_k,
  lexsort,
  searchsorted,
  inclusive_scan,
  exclusive_scan,
  convert,  // Not public: from one number type to another, along an axis of one element.
  take,
  take_along_axis,
  kth,
  kth_values,  // Not public: `kth` with no indices.
  merge,
  merge_by_key,
  copy_if,
  copy_where,  // `copy_if` with a callable in place of the flags.
  unique,
  run_length_encode,
  reduce_by_key,
  reduce,
};

/// The operator of a reduction that has no callable. `min` and `max` give a NaN if there is one.
enum class Reduction : std::uint8_t { sum, product, min, max };

/// All of a call but its options. It points to the caller's objects.
struct Call {
  Operation operation = Operation::sort;
  std::span<const ArrayRef> arrays;  // In the order of the public call.
  const Callable* callable = nullptr;
  std::span<const Column> columns;
  std::int64_t k = 0;
  std::span<const std::byte> init;  // Of an exclusive scan or a reduction, as an element of `out`.
  Side side = Side::left;
  bool sorted = true;  // Of `top_k`.
  Reduction reduction = Reduction::sum;
};

/// `SortOptions` has every field of the other options, but for those in `Call`.
template <class Options>
SortOptions as_sort_options(const Options& o) {
  SortOptions options{.queue = o.queue,
                      .scratch = o.scratch,
                      .threads = o.threads,
                      .device = o.device,
                      .memory = o.memory,
                      .temporary_folder = o.temporary_folder};
  if constexpr (requires { o.axis; }) options.axis = o.axis;
  if constexpr (requires { o.descending; }) options.descending = o.descending;
  if constexpr (requires { o.stable; }) options.stable = o.stable;
  if constexpr (requires { o.nans; }) options.nans = o.nans;
  if constexpr (requires { o.signed_zeros; }) options.signed_zeros = o.signed_zeros;
  if constexpr (requires { o.bits; }) options.bits = o.bits;
  if constexpr (requires { o.algorithm; }) options.algorithm = o.algorithm;
  if constexpr (requires { o.segments; }) options.segments = o.segments;
  if constexpr (requires { o.count; }) options.count = o.count;
  return options;
}

/// Checks the call, then runs it or enqueues it.
LANESORT_API void execute(const Call& call, const SortOptions& options);

}  // namespace detail
}  // namespace lanesort
