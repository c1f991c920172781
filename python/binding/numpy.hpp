// NumPy's arrays, through its C interface. NumPy is imported when the first array arrives.
#pragma once

#include "operand.hpp"

namespace lanesort::python::numpy {

/// An `ndarray`, and not of a subclass.
bool is_plain_array(nb::handle object);

/// A `numpy.float64`, and not of a subclass.
bool is_plain_float64(nb::handle object);

/// A `numpy.bool`.
bool is_bool(nb::handle object);

/// `object` is an `ndarray`.
Operand read(nb::handle object);

Operand allocate(const Type& type, const Shape& shape);

/// Puts what was written to the operand's native copy, if it has one, into its array.
void write_back(const Operand& operand);

/// Whether two types are the same but for their byte order.
bool same_type(const Type& a, const Type& b);

/// An array that shows host memory, and keeps `owner` alive.
nb::object share(const ArrayRef& view, const Type& type, nb::handle owner);

}  // namespace lanesort::python::numpy
