// The reference for every call: the contract written plainly, sharing no ordering or scanning code with any device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <lanesort/detail/call.hpp>

#include "api/internal.hpp"

namespace lanesort::cli {

using Bytes = std::vector<std::byte>;
using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// Does what `detail::execute` does, for a valid call with no callable and with all its arrays on the host.
/// Except in the sorts, scans and `searchsorted`, an element may be longer than its type: it is then a record that
/// starts with its key.
void run_reference(const detail::Call& call, const SortOptions& options);

/// Whether key `a` must come before key `b`.
bool comes_before(const std::byte* a, const std::byte* b, DType type, const SortOptions& options);

/// Sorts `positions` stably, by the `keys` that they index.
void sort_positions(std::span<std::int64_t> positions, const Bytes& keys, DType type, const SortOptions& options);

/// The parts of a slice that each have results: the options' segments in their order, or else one range up to `count`.
Ranges segments_of(const SortOptions& options, std::int64_t length);

/// The ranges of a slice that are each sorted or scanned apart, by the options' `segments` or `count`, which are on the
/// host. An element in no segment is a range of its own.
Ranges ranges_of(const SortOptions& options, std::int64_t length);

/// A value of any key type: an integer, extended by its sign, or a float.
struct Number {
  DType type = DType::u128;
  u128 integer = 0;
  double real = 0;
};

Number read_number(const std::byte* place, DType type);
/// Converts as a scan does. The bits past the type's width may be anything.
u128 bits_of(const Number& number, DType type);
void write_number(const Number& number, std::byte* place, DType type);

inline u128 top_bit(DType type) { return u128{1} << (8 * facts_of(type).bytes - 1); }
/// Of a signed integer type, its greatest value.
inline u128 infinity_bits(DType type) { return top_bit(type) - (u128{1} << facts_of(type).mantissa_bits); }

/// The slices of a host array with any strides along an axis, which may be `all_axes`, in row-major order.
class HostSlices {
 public:
  HostSlices(const detail::ArrayRef& array, int axis);

  [[nodiscard]] std::int64_t count() const { return between_.size; }
  [[nodiscard]] std::int64_t length() const { return within_.size; }
  [[nodiscard]] std::byte* at(std::int64_t slice, std::int64_t i) const;

  /// Of an array of integers.
  [[nodiscard]] std::int64_t integer(std::int64_t slice, std::int64_t i) const;
  void set_integer(std::int64_t slice, std::int64_t i, std::int64_t value) const;
  /// A null `element` stands for zero bits.
  void set(std::int64_t slice, std::int64_t i, const std::byte* element) const;

  [[nodiscard]] Bytes read(std::int64_t slice) const { return read(slice, bytes_); }
  /// The first `bytes` of each element.
  [[nodiscard]] Bytes read(std::int64_t slice, std::int64_t bytes) const;
  /// Writes `elements[order[i]]` to each element `i` of the slice that `order` covers.
  void gather(std::int64_t slice, const Bytes& elements, std::span<const std::int64_t> order) const;

 private:
  struct Dimensions {
    Shape shape;
    Shape strides;
    std::int64_t size = 1;

    [[nodiscard]] std::int64_t offset_of(std::int64_t index) const;
  };

  std::byte* first_;
  std::int64_t bytes_;
  DType type_;
  Dimensions between_;
  Dimensions within_;
};

}  // namespace lanesort::cli
