// Converts between a public `Device` and its back end.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <lanesort/device.hpp>

#include "core/backend.hpp"
#include "core/for_mpi.hpp"

namespace lanesort::detail {

Device device_of(std::unique_ptr<Backend> backend);

/// Reads the tuning file now, so that `Device::open` reports a bad one. Listing does not read it: there the error would
/// drop every device, and silently send `auto` to the CPU.
Device with_tuning(Device device);

/// A device of its own for a back end that `Device::open` does not know: an adopted context, a tuned simulator.
Device adopt(std::unique_ptr<Backend> backend);

/// As `Device::open`, but the tuning file is not read until a call needs it.
Device open_untuned(std::string_view name);

/// The message for two things, such as "keys" and "the queue", whose devices must be the same and are not.
std::string devices_differ(std::string_view one, const Device& its, std::string_view other, const Device& others);

/// Null for the CPU.
LANESORT_FOR_MPI Backend* backend_of(const Device& device);

}  // namespace lanesort::detail
