// Python's arguments as the library's options. A wrong one raises an error that names it.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include <lanesort/options.hpp>

#include "job.hpp"

namespace lanesort::python {

/// A 32- or 64-bit integer.
bool is_index(DType type);

Operand read_keys(nb::handle object, const char* name);
/// Keys, or complex numbers.
Operand read_numbers(nb::handle object, const char* name);
/// Any elements that can move as bytes.
Operand read_movable(nb::handle object, const char* name);

/// Whether `array` was read from a list with no items. NumPy gives that a float type, which the caller did not mean.
bool is_empty_list(nb::handle object, const Operand& array);

/// Whether the array's library rounds a Python number to the array's type to compare the two.
bool narrows_numbers(const Operand& array);

/// Whether times must be shifted, for NaT to go where a NaN with its sign bit set would.
bool is_shifted(const Type& type, Nans nans, bool descending);
/// The same. Shifting copies the times, so under a limit on memory it is done only if they hold a NaT.
bool must_shift(const Operand& keys, const SortOptions& options);

/// A flat sort's result is 1-D, unless `out` has the shape of the input.
Shape sorted_shape(const ArrayRef& keys, int axis, const std::optional<Operand>& out);

/// The same elements with another axis, of length 1, at the end.
ArrayRef with_unit_axis(ArrayRef array);

bool parse_flag(nb::handle value, const char* name);
std::int64_t parse_integer(nb::handle value, const char* name);

/// The position of a string among `words`.
std::size_t parse_word(nb::handle value, const char* name, std::initializer_list<const char*> words);

/// An axis counted from the first, or `all_axes` for None.
int parse_axis(nb::handle axis, const ArrayRef& array);
/// The same, for a call that takes None only with a 1-D array.
int parse_needed_axis(nb::handle axis, const ArrayRef& array);

Nans parse_nans(nb::handle nans);

/// The options that every sort has.
SortOptions parse_order(nb::handle axis, const ArrayRef& keys, bool descending, nb::handle stable, nb::handle nans,
                        nb::handle signed_zeros, nb::handle algorithm);

/// Bytes, or 0 for None. It refuses an `x` or an `out` that could be read only through a copy larger than that.
std::uint64_t parse_memory(nb::handle memory, nb::handle x, nb::handle out);

/// A key type as any library spells it.
DType parse_dtype(nb::handle dtype, const char* name);
/// The same, or a complex type.
Type parse_number_type(nb::handle dtype, const char* name);

/// `index_dtype`, or else the type of `out`, or else the default of the library.
Type index_type(nb::handle index_dtype, const std::optional<Operand>& out, const Operand& like);

std::optional<Operand> parse_out(nb::handle out);
std::array<std::optional<Operand>, 2> parse_two_outs(nb::handle out);

/// The arrays of a `segments` argument, which must outlive the call.
class SegmentArrays {
 public:
  /// Bounds that come from the host are checked against `data`, whichever device does the work.
  void parse(nb::handle segments, const ArrayRef& data, Job& job, SortOptions& options);
  /// The number of segments.
  [[nodiscard]] std::int64_t count() const {
    return std::max<std::int64_t>(bounds_[0].view.size() - (bounds_.size() == 1 ? 1 : 0), 0);
  }

 private:
  std::vector<Operand> bounds_;
};

}  // namespace lanesort::python
