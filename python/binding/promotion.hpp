// The types in which numbers are added, and in which numbers of two types are compared.
#pragma once

#include <optional>

#include "operand.hpp"

namespace lanesort::python {

bool holds_every_value(const Type& type, const Type& of);

/// The narrowest type that holds every value of both, if there is one.
std::optional<Type> common_type(const Type& a, const Type& b);

/// Of sums and products, as the array API standard says, except that PyTorch, which has few operations on unsigned
/// integers, gets signed ones.
Type default_sum_type(const Operand& terms);

}  // namespace lanesort::python
