// What a language binding needs to work with another library's allocator and queue.
#pragma once

#include <cstdint>

#include <lanesort/detail/call.hpp>

namespace lanesort::detail {

/// The scratch that a call on a GPU needs. It is as quick as planning the call, and compiles its kernels.
std::uint64_t gpu_scratch_bytes(const Call& call, const SortOptions& options);

/// A copy between arrays of one shape on the queue's device, in the queue's order. It allocates nothing.
void enqueue_copy(const ArrayRef& from, const ArrayRef& to, const Queue& queue);

}  // namespace lanesort::detail
