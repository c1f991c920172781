#include "gpu/runtime/bindings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"

namespace lanesort::gpu {
namespace {

std::uint64_t end_of(const Buffer& range) { return range.offset + range.bytes; }

Buffer joined(const Buffer& a, const Buffer& b) {
  const std::uint64_t begin = std::min(a.offset, b.offset);
  return {a.memory, begin, std::max(end_of(a), end_of(b)) - begin};
}

}  // namespace

void Bindings::reset(std::uint64_t max_bytes) {
  max_bytes_ = max_bytes;
  ranges_.clear();
  origins_.clear();
  places_.clear();
  offsets_.clear();
}

void Bindings::add(const Buffer& buffer, const void* allocation, std::uint64_t region) {
  const std::uint64_t lead = buffer.offset % binding_alignment;
  const Buffer range{buffer.memory, buffer.offset - lead, round_up<std::uint64_t>(lead + buffer.bytes, 4)};
  const auto can_share = [&](std::size_t binding) {
    return ranges_[binding].memory == buffer.memory && origins_[binding].region == region &&
           joined(ranges_[binding], range).bytes <= max_bytes_;
  };
  std::uint32_t binding = 0;
  while (binding < ranges_.size() && !can_share(binding)) ++binding;
  if (binding == ranges_.size()) {
    ranges_.push_back(range);
    origins_.push_back({allocation, region});
  }
  ranges_[binding] = joined(ranges_[binding], range);
  const auto first_of_allocation = std::ranges::find(origins_, allocation, &Origin::allocation) - origins_.begin();
  places_.push_back({binding, static_cast<std::uint32_t>(first_of_allocation)});
  offsets_.push_back(buffer.offset);
}

void Bindings::append_offsets(std::vector<std::uint32_t>& scalars) const {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    scalars.push_back(static_cast<std::uint32_t>((offsets_[i] - ranges_[places_[i].binding].offset) / 4));
  }
}

void check_ranges(std::span<const Buffer> ranges, std::string_view kernel, const DeviceFacts& facts) {
  for (const Buffer& range : ranges) {
    const auto overlapped = std::ranges::find_if(ranges, [&](const Buffer& other) {
      return &other != &range && other.memory == range.memory &&
             std::max(other.offset, range.offset) < std::min(end_of(other), end_of(range));
    });
    if (overlapped == ranges.end() && range.bytes <= facts.max_buffer_bytes) continue;
    const std::uint64_t bytes = joined(range, overlapped == ranges.end() ? range : *overlapped).bytes;
    throw Unsupported(fmt::format(
        "{} needs {} bytes of one buffer at once, from a multiple of {}, and {} binds at most {}. An array on the host "
        "is sent in pieces",
        kernel, bytes, binding_alignment, facts.name, facts.max_buffer_bytes));
  }
}

}  // namespace lanesort::gpu
