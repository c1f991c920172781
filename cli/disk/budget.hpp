// How `--memory` is shared out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <lanesort/array.hpp>

#include "core/dtype.hpp"

namespace lanesort::cli {

/// What drivers may take of the memory, by being loaded.
inline constexpr std::uint64_t driver_bytes = 256 << 20;

struct Budget {
  /// Arrays may take `bytes`, and with the CPU's scratch this much more. Much of that scratch is the same for any
  /// length, so without this a small budget would hold nothing.
  static constexpr std::uint64_t extra_bytes = 16 << 20;

  Budget(std::uint64_t memory, const Device& device, bool drivers_loaded);

  [[nodiscard]] bool holds(std::uint64_t array_bytes, std::uint64_t scratch_bytes) const {
    return array_bytes <= bytes && array_bytes + scratch_bytes <= bytes + extra_bytes;
  }

  std::uint64_t bytes;
  int threads;  // Each has scratch of its own.
};

/// One block that every step uses in turn, so that no allocator keeps what an earlier step gave back.
class Arena {
 public:
  explicit Arena(const Budget& budget);

  /// Gives up all that was taken.
  void clear() { used_ = 0; }
  /// A row-major array, aligned as scratch must be.
  detail::ArrayRef take(Element element, const Shape& shape);
  /// All that is left, as bytes. It stays free.
  [[nodiscard]] detail::ArrayRef rest() const;
  /// As much as arrays may take, whatever has been taken.
  [[nodiscard]] std::span<std::byte> buffer() const;

 private:
  std::uint64_t array_bytes_;
  detail::Allocation block_;
  std::int64_t used_ = 0;
};

inline std::byte* data_of(const detail::ArrayRef& array) {
  return static_cast<std::byte*>(array.memory) + array.offset;
}

}  // namespace lanesort::cli
