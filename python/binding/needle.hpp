// A Python number as a needle, without the cost of making an array of it.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "operand.hpp"

namespace lanesort::python {

/// The value of a key type that is next to a number, with no other between them.
struct Neighbour {
  alignas(8) std::array<std::byte, 8> bytes{};
  int difference = 0;  // The sign of the number less this value.
};

/// Nothing unless the number is a plain int or float, and the case an easy one. `lanesort._search` does the rest.
std::optional<Neighbour> neighbour_of(nb::handle number, DType type);

}  // namespace lanesort::python
