// Puts fills, copies and dispatches in a command encoder.
#pragma once

#include <cstddef>

#include "backends/webgpu/pipeline.hpp"

namespace lanesort::backends::webgpu {

inline constexpr wgpu::Flags array_usage =
    wgpu::buffer_usage_storage | wgpu::buffer_usage_copy_src | wgpu::buffer_usage_copy_dst;

inline wgpu::Buffer handle_of(const Buffer& range) { return static_cast<wgpu::Buffer>(range.memory); }

/// The whole words that hold the range.
Buffer words_around(const Buffer& range);

/// A range's whole words, and the bytes before and after them. Any may be empty.
struct WordSplit {
  explicit WordSplit(const Buffer& range);
  Buffer head, words, tail;
};

/// The kernel that copies what WebGPU's own copy cannot: it takes only whole words.
ir::Kernel trace_byte_copy(const DeviceFacts& facts);

/// Consecutive dispatches share one compute pass, and one buffer of arguments. The encoder is free for others to use,
/// and ready to finish, once the recorder is destroyed.
class Recorder {
 public:
  Recorder(const LogicalDevice& device, wgpu::CommandEncoder encoder) : device_(device), encoder_(encoder) {}

  /// `last_buffer` is the kernel's last, if `launch` lacks one.
  void launch(const Launch& launch, const Buffer& last_buffer = {});
  void zero(const Buffer& words);
  /// Whole words, between different buffers.
  void copy_words(const Buffer& to, const Buffer& from);
  /// Any ranges that do not overlap. `byte_copy` is from `trace_byte_copy`.
  void copy(const Buffer& to, const Buffer& from, const Program& byte_copy);

 private:
  wgpu::BindGroupEntry place_arguments(std::span<const std::uint32_t> scalars, std::uint32_t bytes);
  void copy_bytes(const Buffer& to, const Buffer& from, const Program& byte_copy);
  void require_usage(const Buffer& range, wgpu::Flags usage, std::string_view message) const;

  const LogicalDevice& device_;
  wgpu::CommandEncoder encoder_;
  Owned<wgpu::ComputePassEncoder> pass_;  // Ended as it is released.
  Owned<wgpu::Buffer> arguments_;         // Unmapped as it is released.
  std::span<std::byte> mapped_;
  std::size_t mapped_in_use_ = 0;
};

}  // namespace lanesort::backends::webgpu
