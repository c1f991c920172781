// Where an array's elements lie in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <lanesort/view.hpp>

#include "core/for_mpi.hpp"
#include "core/problem.hpp"

namespace lanesort {

using detail::ArrayRef;

/// "(2, 3)", for messages.
LANESORT_FOR_MPI std::string to_string(const Shape& shape);

/// `axis` counted from the first. Throws `InvalidArgument` if the array has no such axis.
int resolve_axis(std::int64_t axis, std::size_t rank);

Shape row_major_strides(const Shape& shape);
LANESORT_FOR_MPI bool is_row_major(const ArrayRef& array);

/// Nothing if that would take a copy. The sizes must agree.
std::optional<ArrayRef> try_reshape(const ArrayRef& array, const Shape& shape);

/// Whether two arrays on one device name the same elements in the same order. `flat`: handles are addresses.
LANESORT_FOR_MPI bool same_elements(const ArrayRef& a, const ArrayRef& b, bool flat);
/// These two are exact, except that they give up on a long search, and then report an overlap.
bool overlap(const ArrayRef& a, const ArrayRef& b, bool flat);
bool overlaps_itself(const ArrayRef& array);

/// Cuts arrays, whose shapes agree apart from `axis`, into slices along it, and fills in an operand for each.
Slices slice_along(int axis, std::span<const ArrayRef* const> arrays, std::span<Operand* const> operands);

/// `array` with its first `rank` dimensions alone, and a row of the others as each element. Nothing if that would take
/// a copy.
std::optional<ArrayRef> try_fuse_rows(const ArrayRef& array, std::size_t rank);

std::int64_t segment_count(const Segments& segments);

/// A 1-D array, or a single element.
Operand as_operand(const ArrayRef& array);

/// A copy between arrays of one shape, with at least one element.
LANESORT_FOR_MPI CopyProblem describe_copy(const ArrayRef& from, const ArrayRef& to);

}  // namespace lanesort
