// What the end of the process means for the devices that `Device::open` keeps, which are never closed.
#pragma once

#include "core/backend.hpp"

namespace lanesort::detail {

/// For a back end that has just been opened, and that lasts as long as the process. Not from two threads at once.
void prepare_for_exit(Backend& backend);

/// Whether the process is so far into `exit` that a driver may have shut down, and must not be called.
bool drivers_may_be_gone();

}  // namespace lanesort::detail
