// Pages of memory that may be closed, so that any access to them faults.
#pragma once

#include <cstddef>
#include <span>

namespace lanesort::cpu_test {

std::size_t page_bytes();

/// Closed pages. Throws `std::bad_alloc`.
std::span<std::byte> reserve_pages(std::size_t bytes);
void release_pages(std::span<std::byte> pages);

void open_pages(std::span<std::byte> pages);
void close_pages(std::span<std::byte> pages);

/// From now on, a fault calls `handler`, and the access is tried again if that returns true. Null ends this.
void handle_faults(bool (*handler)(const std::byte* address));

}  // namespace lanesort::cpu_test
