// Checks of input in device memory that are no part of other work. Their only effect is the device's next report, so
// they are left out on a queue whose work the caller records.
#pragma once

#include <lanesort/device.hpp>
#include <lanesort/view.hpp>

#include "core/problem.hpp"

namespace lanesort::detail {

/// That each slice along the last axis of `sorter`, which holds integers on the queue's GPU, is a permutation.
void enqueue_sorter_check(const ArrayRef& sorter, const Queue& queue);

/// That the problem's segments lie in its array, and do not overlap.
void enqueue_segments_check(const Problem& problem, const Queue& queue);

}  // namespace lanesort::detail
