#include "backends/webgpu/recorder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "kernel/fit.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::backends::webgpu {
namespace {

constexpr std::uint32_t offset_alignment = 256;  // The strictest that a device may have.
constexpr std::uint32_t argument_buffer_bytes = 8192;
constexpr std::uint32_t byte_copy_threads = 128;
constexpr std::uint64_t byte_copy_limit = std::uint64_t{byte_copy_threads} * 32768;

}  // namespace

Buffer words_around(const Buffer& range) {
  const std::uint64_t lead = range.offset % 4;
  return {range.memory, range.offset - lead, round_up<std::uint64_t>(lead + range.bytes, 4)};
}

WordSplit::WordSplit(const Buffer& range)
    : head{range.memory, range.offset, std::min(range.bytes, (0 - range.offset) % 4)},
      words{range.memory, range.offset + head.bytes, (range.bytes - head.bytes) / 4 * 4},
      tail{range.memory, words.offset + words.bytes, range.bytes - head.bytes - words.bytes} {}

ir::Kernel trace_byte_copy(const DeviceFacts& facts) {
  ir::Tracer tracer("copy_bytes", {byte_copy_threads, 1, 1}, 1);
  const Group g = tracer.group();
  const auto to = tracer.buffer<std::uint8_t>(0).from(tracer.scalar(0));
  const auto from = tracer.buffer<std::uint8_t>(1).from(tracer.scalar(1));
  const U32 i = g.id() * g.size() + g.thread();
  if_(i < tracer.scalar(2), [&] { to[i] = from[i]; });
  return ir::fit_to_device(tracer.finish(), facts, std::array<ir::BufferPlace, 2>{{{0, 0}, {1, 1}}});
}

wgpu::BindGroupEntry Recorder::place_arguments(std::span<const std::uint32_t> scalars, std::uint32_t bytes) {
  const wgpu::Api& api = device_.api();
  if (mapped_in_use_ + bytes > mapped_.size()) {
    const std::uint32_t size = std::max(bytes, argument_buffer_bytes);
    const auto unmap_and_release = [&api](wgpu::Buffer buffer) {
      api.buffer_unmap(buffer);
      api.buffer_release(buffer);
    };
    arguments_ = {device_.make_buffer(size, wgpu::buffer_usage_uniform, true).release(), unmap_and_release};
    mapped_ = {static_cast<std::byte*>(api.buffer_get_mapped_range(arguments_.get(), 0, size)), size};
    mapped_in_use_ = 0;
  }
  const std::size_t offset = std::exchange(mapped_in_use_, mapped_in_use_ + round_up(bytes, offset_alignment));
  const auto given = std::as_bytes(scalars);
  std::ranges::copy(given.first(std::min<std::size_t>(bytes, given.size())), mapped_.subspan(offset).begin());
  return {.buffer = arguments_.get(), .offset = offset, .size = bytes};
}

void Recorder::launch(const Launch& launch, const Buffer& last_buffer) {
  const wgpu::Api& api = device_.api();
  const auto& pipeline = static_cast<const Pipeline&>(*launch.program);
  std::vector entries{place_arguments(launch.scalars, pipeline.argument_bytes)};
  std::vector<Owned<wgpu::Buffer>> stand_ins;
  for (const std::uint32_t number : pipeline.buffers) {
    Buffer range = number < launch.buffers.size() ? launch.buffers[number] : last_buffer;
    // An empty array may have no memory, or lie at its buffer's end. A binding cannot be empty.
    const std::uint64_t size = range.memory != nullptr ? api.buffer_get_size(handle_of(range)) / 4 * 4 : 0;
    range.bytes = std::min(range.bytes, size - std::min(size, range.offset));
    if (range.bytes == 0) range = {stand_ins.emplace_back(device_.make_buffer(4, array_usage)).get(), 0, 4};
    entries.push_back({.binding = number + 1, .buffer = handle_of(range), .offset = range.offset, .size = range.bytes});
  }
  const wgpu::BindGroupDescriptor descriptor{
      .layout = pipeline.layout.get(), .entry_count = entries.size(), .entries = entries.data()};
  const auto group = device_.make(fmt::format("bind the arrays of {}", pipeline.name), api.device_create_bind_group,
                                  api.bind_group_release, &descriptor);

  if (!pass_) {
    const auto end_and_release = [&api](wgpu::ComputePassEncoder pass) {
      api.compute_pass_encoder_end(pass);
      api.compute_pass_encoder_release(pass);
    };
    pass_ = {api.command_encoder_begin_compute_pass(encoder_, nullptr), end_and_release};
  }
  api.compute_pass_encoder_set_pipeline(pass_.get(), pipeline.handle.get());
  api.compute_pass_encoder_set_bind_group(pass_.get(), 0, group.get(), 0, nullptr);
  api.compute_pass_encoder_dispatch_workgroups(pass_.get(), launch.groups[0], launch.groups[1], launch.groups[2]);
}

/// WebGPU would report this only when the encoder is finished, and would lose all of the caller's other commands.
void Recorder::require_usage(const Buffer& range, wgpu::Flags usage, std::string_view message) const {
  if ((device_.api().buffer_get_usage(handle_of(range)) & usage) == 0) throw InvalidArgument(std::string(message));
}

void Recorder::zero(const Buffer& words) {
  require_usage(words, wgpu::buffer_usage_copy_dst, "the buffer of a call's scratch needs the usage CopyDst");
  pass_.reset();
  device_.api().command_encoder_clear_buffer(encoder_, handle_of(words), words.offset, words.bytes);
}

void Recorder::copy_words(const Buffer& to, const Buffer& from) {
  require_usage(from, wgpu::buffer_usage_copy_src, "a buffer that is copied from needs the usage CopySrc");
  require_usage(to, wgpu::buffer_usage_copy_dst, "a buffer that is copied to needs the usage CopyDst");
  pass_.reset();
  device_.api().command_encoder_copy_buffer_to_buffer(encoder_, handle_of(from), from.offset, handle_of(to), to.offset,
                                                      to.bytes);
}

void Recorder::copy_bytes(const Buffer& to, const Buffer& from, const Program& byte_copy) {
  for (std::uint64_t done = 0; done < to.bytes; done += byte_copy_limit) {
    const auto bytes = static_cast<std::uint32_t>(std::min(byte_copy_limit, to.bytes - done));
    std::array<Buffer, 2> ranges{to, from};
    std::array<std::uint32_t, 5> scalars{0, 0, bytes};  // The last two are the buffers' offsets in their bindings.
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const std::uint64_t first = ranges[i].offset + done;
      scalars[i] = first % offset_alignment;
      ranges[i] = words_around({ranges[i].memory, first - scalars[i], scalars[i] + bytes});
    }
    launch({&byte_copy, {ceil_div(bytes, byte_copy_threads), 1, 1}, ranges, scalars});
  }
}

void Recorder::copy(const Buffer& to, const Buffer& from, const Program& byte_copy) {
  if (to.memory == from.memory) {  // WebGPU copies only between different buffers.
    const Buffer words = words_around(from);
    const Owned<wgpu::Buffer> between = device_.make_buffer(words.bytes, array_usage);
    copy_words({between.get(), 0, words.bytes}, words);
    return copy(to, {between.get(), from.offset - words.offset, from.bytes}, byte_copy);
  }
  if (to.offset % 4 != from.offset % 4) return copy_bytes(to, from, byte_copy);
  const WordSplit target(to);
  const WordSplit source(from);
  if (target.words.bytes > 0) copy_words(target.words, source.words);
  copy_bytes(target.head, source.head, byte_copy);
  copy_bytes(target.tail, source.tail, byte_copy);
}

}  // namespace lanesort::backends::webgpu
