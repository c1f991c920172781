// For a device whose kernels reach memory through bindings, and not through addresses.
//
// A binding is an aligned range of one allocation, and is read-only or writable. Writable ones may not overlap, and an
// allocation may not be bound both ways. So a launch's buffers that lie in one allocation share a binding, and the
// kernel gets each one's offset in it as a scalar. Which buffers share is a compile-time setting.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/backend.hpp"
#include "kernel/passes.hpp"

namespace lanesort::gpu {

inline constexpr std::uint64_t binding_alignment = 256;

/// One launch's bindings. It keeps its storage from launch to launch.
class Bindings {
 public:
  /// Starts afresh. Buffers are joined into ranges of up to `max_bytes`.
  void reset(std::uint64_t max_bytes);

  /// Adds the launch's next buffer. It is joined only with others of the same memory and `region`. `allocation` is its
  /// memory, or else what stands for several memories that will all be placed in one.
  void add(const Buffer& buffer, const void* allocation, std::uint64_t region = 0);

  /// What to bind.
  [[nodiscard]] std::span<const Buffer> ranges() const { return ranges_; }
  /// For `ir::bind_buffers`.
  [[nodiscard]] std::span<const ir::BufferPlace> places() const { return places_; }
  /// Appends the scalars that `ir::bind_buffers` adds.
  void append_offsets(std::vector<std::uint32_t>& scalars) const;

 private:
  struct Origin {
    const void* allocation;
    std::uint64_t region;
  };

  std::uint64_t max_bytes_ = 0;
  std::vector<Buffer> ranges_;  // These two are by binding,
  std::vector<Origin> origins_;
  std::vector<ir::BufferPlace> places_;  // and these by buffer.
  std::vector<std::uint64_t> offsets_;
};

/// Throws `Unsupported` if a range is too large to bind, or overlaps one that it was too large to be joined with.
void check_ranges(std::span<const Buffer> ranges, std::string_view kernel, const DeviceFacts& facts);

}  // namespace lanesort::gpu
