// DLPack, by which arrays pass between libraries without a copy.
#pragma once

#include <utility>

#include "operand.hpp"

namespace lanesort::python {

/// The view and the type of the array in a capsule. The operand keeps the capsule, which is never marked as used, so
/// its producer cleans up.
Operand read_dlpack(nb::object capsule, const char* name);

/// `versioned` asks for DLPack 1, which can say that the array is a copy.
nb::object make_capsule(const OwnArray& array, bool versioned, bool copied);

/// DLPack's type and number for a device.
std::pair<int, int> dlpack_device(const Device& device);

bool is_shared_by_dlpack(const Device& device);

/// Throws `Unsupported` for memory that we cannot reach.
Device device_from_dlpack(int type, int number);

}  // namespace lanesort::python
