// The fast path for PyTorch's plain tensors: ordinary ones that nothing traces or differentiates. It runs no Python
// code, which would take longer than a short call's work. `Torch` in `lanesort/_libraries.py` handles all others.
#pragma once

#include <optional>

#include "operand.hpp"

namespace lanesort::python::torch {

/// False for every object until the first tensor has gone the slow way.
bool is_plain(nb::handle object);

/// Nothing unless it is a plain tensor of real numbers on the host.
std::optional<Operand> read(nb::handle object, const char* name);

/// Whether the operand is a tensor.
bool owns(const Operand& operand);

/// As `allocate_like`. Nothing unless `like` is a tensor on the host.
std::optional<Operand> allocate(const Operand& like, const Type& type, const Shape& shape);

}  // namespace lanesort::python::torch
