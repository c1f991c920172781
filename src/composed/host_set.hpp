// Set membership on the CPU, where a table is much faster than a search.
#pragma once

#include "composed/composed.hpp"

namespace lanesort::composed {

/// `isin` for contiguous numbers on the host. There is at least one of each.
void look_up_on_host(Steps& steps, const ArrayRef& keys, const ArrayRef& members, const ArrayRef& out, bool invert);

}  // namespace lanesort::composed
