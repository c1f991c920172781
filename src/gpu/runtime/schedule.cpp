#include "gpu/runtime/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <utility>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "kernel/fit.hpp"

namespace lanesort::gpu {
namespace {

char zeroed_marker;

/// On a device that allows fewer groups than this, a large grid takes several launches, so kernels get the number of
/// their first group as an argument.
constexpr std::uint32_t ample_groups = 0x7fffffff;

/// With bindings, the scratch is cut into windows of this size, and no binding has parts of two.
std::uint64_t window_bytes(const DeviceFacts& facts) {
  return facts.max_buffer_bytes - facts.max_buffer_bytes % scratch_alignment;
}

/// An upper bound on any index into the operand, or into scratch of up to 8 words for each of its elements.
double largest_index(const Operand& operand, const Slices& slices, std::int64_t length) {
  if (!operand) return 0;
  auto span = static_cast<double>(std::abs(operand.stride) * length);
  for (int d = 0; d < slices.rank; ++d)
    span += static_cast<double>(std::abs(operand.slice_strides[d]) * (slices.shape[d] - 1));
  const double elements = static_cast<double>(slices.count()) * static_cast<double>(length);
  return std::max(span * operand.element.bytes, elements * std::max(operand.element.bytes, 8U));
}

}  // namespace

TracedCallable::TracedCallable(const Callable* callable, Element element) {
  if (callable == nullptr) return;
  function = callable->trace(callable->object);
  const auto append = [&](const auto& value) { identity.append(reinterpret_cast<const char*>(&value), sizeof value); };
  append(function.code.size());
  for (const ir::Instruction& i : function.code) {
    append(std::array<std::uint32_t, 4>{static_cast<std::uint32_t>(i.op) << 8 | static_cast<std::uint32_t>(i.type), i.a,
                                        i.b, i.c});
    append(i.immediate);
  }
  append(function.results.size());
  for (const ir::Id result : function.results) append(result);
  append(callable->kind);
  append(callable->key_parts.size());
  for (const DType part : callable->key_parts) append(part);
  append(callable->arguments.size());
  element_words = ceil_div(element.bytes, 4);
  append(element_words);

  if (callable->kind != Callable::Kind::less) return;
  for (const ir::Instruction& i : function.code) {
    if (i.op == ir::Op::parameter && i.immediate < 2 * element_words) words_read.push_back(i.immediate % element_words);
  }
  if (words_read.empty()) words_read.push_back(0);
  std::ranges::sort(words_read);
  words_read.erase(std::unique(words_read.begin(), words_read.end()), words_read.end());
}

bool needs_wide_indices(const Slices& slices, const Operand& operand, const DeviceFacts& facts, std::uint64_t scale) {
  return largest_index(operand, slices, slices.length) * static_cast<double>(scale) >
         static_cast<double>(facts.max_narrow_index);
}

bool needs_wide_indices(const SegmentBounds& segments, const DeviceFacts& facts) {
  const Slices each{.length = segments.count};
  return needs_wide_indices(each, segments.begins, facts) || needs_wide_indices(each, segments.ends, facts);
}

PlannedBounds planned_bounds(const CopyProblem& problem, const DeviceFacts& facts) {
  const Slices& slices = problem.slices;
  return {slices.length,
          needs_wide_indices(slices, problem.from, facts) || needs_wide_indices(slices, problem.to, facts)};
}

void Binder::note(std::string_view bytes) {
  if (tracer_ == nullptr) schedule_.key_.append(bytes);
}

U32 Binder::scalar(std::uint32_t value) {
  if (tracer_ == nullptr) schedule_.scalars_.push_back(value);
  return tracer_ != nullptr ? tracer_->scalar(scalars_++) : U32();
}

std::vector<U32> Binder::scalars(std::span<const std::byte> bytes) {
  std::vector<U32> words;
  for (std::size_t first = 0; first < bytes.size(); first += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[first], std::min<std::size_t>(4, bytes.size() - first));
    const U32 traced = scalar(word);
    if (tracing()) words.push_back(traced);
  }
  return words;
}

Index Binder::index(std::int64_t value) {
  const U32 low = scalar(static_cast<std::uint32_t>(value));
  if (!wide()) return low;
  const U32 high = scalar(static_cast<std::uint32_t>(value >> 32));
  return tracer_ != nullptr ? Index(join(low, high)) : Index();
}

ir::Id Binder::buffer(const Buffer& buffer, ir::Type type) {
  if (tracer_ == nullptr) schedule_.buffers_.push_back(buffer);
  return tracer_ != nullptr ? tracer_->declare_buffer(buffers_++, type) : ir::no_id;
}

const DeviceFacts& Binder::facts() const { return schedule_.facts(); }

bool Binder::wide() const { return schedule_.planned().wide; }

void Schedule::reset(const DeviceFacts& facts, const Tuning& tuning, KernelStore* kernels,
                     const PlannedBounds& planned) {
  facts_ = &facts;
  tuning_ = &tuning;
  kernels_ = kernels;
  planned_ = planned;
  rationale_ = {};
  check_words_.reset();
  steps_.clear();
  new_kernels_.clear();
  buffers_.clear();
  scalars_.clear();
  scratch_in_use_ = scratch_bytes_ = zeroed_bytes_ = argument_bytes_ = 0;
}

Buffer Schedule::scratch(std::uint64_t bytes) {
  if (facts_->max_bindings != 0) {
    const std::uint64_t window_end = round_up(scratch_in_use_, window_bytes(*facts_));
    if (scratch_in_use_ + bytes > window_end) scratch_in_use_ = window_end;
  }
  const Buffer part{in_scratch, scratch_in_use_, round_up<std::uint64_t>(bytes, 4)};
  scratch_in_use_ += round_up(bytes, scratch_alignment);
  scratch_bytes_ = std::max(scratch_bytes_, scratch_in_use_);
  return part;
}

Operand Schedule::scratch_array(const Slices& slices, Element element) {
  Operand array{.memory = in_scratch, .element = element};
  std::int64_t stride = slices.length;
  for (int d = slices.rank - 1; d >= 0; --d) {
    array.slice_strides[d] = stride;
    stride *= slices.shape[d];
  }
  array.offset = static_cast<std::int64_t>(scratch(stride * element.bytes).offset);
  return array;
}

Buffer Schedule::zeroed_words(std::uint64_t words) {
  if (facts_->max_bindings != 0) zeroed_bytes_ = std::max(zeroed_bytes_, binding_alignment);  // See `check_words`.
  const Buffer part{&zeroed_marker, zeroed_bytes_, 4 * words};
  zeroed_bytes_ += round_up<std::uint64_t>(part.bytes, 32);
  return part;
}

const CheckWords& Schedule::check_words() {
  if (check_words_) return *check_words_;
  // `report_to` replaces the counts, so they need a binding of their own. They come before all other zeroed parts.
  const Buffer first{&zeroed_marker, 0, sizeof(BadInputCounts)};
  check_words_ = {zeroed_words(2), facts_->max_bindings != 0 ? first : zeroed_words(BadInputCounts().size())};
  return *check_words_;
}

void Schedule::report_to(const Buffer& counts) {
  const Buffer unread = check_words().counts;
  for (Buffer& buffer : buffers_) {
    if (buffer.memory == unread.memory && buffer.offset == unread.offset) buffer = counts;
  }
}

void Schedule::explain(const Rationale& rationale) {
  if (rationale_.algorithm.empty()) rationale_ = rationale;
  rationale_.uses_file = rationale_.uses_file || rationale.uses_file;
}

bool Schedule::splits_grids() const { return facts_->max_groups[0] < ample_groups; }

U32 Schedule::first_group(Binder& binder) const {
  if (splits_grids()) return binder.scalar(0);
  return binder.tracer_ != nullptr ? U32(0) : U32();
}

Binder Schedule::begin_launch(std::string_view name, const Grid& grid) {
  if (grid.groups > ample_groups) {
    throw Unsupported(fmt::format("{} would take {} groups on {}, and the limit is {}", name, grid.groups, facts_->name,
                                  ample_groups));
  }
  steps_.push_back({name, grid, nullptr, buffers_.size(), scalars_.size()});
  key_.assign(name).push_back('\0');
  Binder noter(*this, nullptr);
  noter.setting(std::array<std::uint32_t, 3>{grid.threads, grid.resident_groups, planned_.wide ? 1U : 0U});
  first_group(noter);
  return noter;
}

/// The zeroed parts have a binding of their own, since their place is not yet known. Most atomics are there, and one
/// atomic operation makes a whole binding atomic.
void Schedule::join_into_bindings() {
  const std::size_t first = steps_.back().first_buffer;
  bindings_.reset(facts_->max_buffer_bytes);
  for (Buffer buffer : std::span(buffers_).subspan(first)) {
    if (buffer.memory == in_scratch) {
      // A buffer that is never used may lie past the end.
      buffer.bytes = std::min(buffer.bytes, scratch_bytes_ - std::min(buffer.offset, scratch_bytes_));
      bindings_.add(buffer, in_scratch, buffer.offset / window_bytes(*facts_));
    } else if (buffer.memory == &zeroed_marker) {
      bindings_.add(buffer, in_scratch, buffer.offset < binding_alignment ? 0 : 1);
    } else {
      bindings_.add(buffer, buffer.memory);
    }
  }
  buffers_.resize(first);
  std::ranges::copy(bindings_.ranges(), std::back_inserter(buffers_));
  bindings_.append_offsets(scalars_);
  Binder noter(*this, nullptr);
  for (const ir::BufferPlace& place : bindings_.places()) noter.setting(place);
}

void Schedule::check_bindings(const Buffer& scratch) const {
  for (const Step& step : steps_) {
    check_ranges(std::span(buffers_).subspan(step.first_buffer, step.buffer_count), step.name, *facts_);
  }
  if (scratch.bytes > 0 && std::ranges::count(buffers_, scratch.memory, &Buffer::memory) > 0) {
    throw InvalidArgument(fmt::format("on {}, scratch may not share a buffer with the call's arrays", facts_->name));
  }
}

bool Schedule::find_program() {
  if (facts_->max_bindings != 0) join_into_bindings();
  Step& step = steps_.back();
  step.buffer_count = buffers_.size() - step.first_buffer;
  step.scalar_count = scalars_.size() - step.first_scalar;
  const std::uint64_t argument_bytes = 8 * step.buffer_count + 4 * step.scalar_count;
  if (facts_->carried_argument_bytes != 0 && argument_bytes > facts_->carried_argument_bytes) {
    argument_bytes_ = std::max(argument_bytes_, argument_bytes);
  }
  if (kernels_ == nullptr) return true;
  if (const std::optional<const Program*> found = kernels_->find(key_)) {
    step.program = *found;
    return true;
  }
  const auto traced = std::ranges::find(new_kernels_, key_, &NewKernel::key);
  step.new_kernel = traced - new_kernels_.begin();  // If it is not there, `add_program` appends it.
  return traced != new_kernels_.end();
}

void Schedule::add_program(ir::Kernel kernel) {
  kernel.resident_groups = steps_.back().grid.resident_groups;
  new_kernels_.push_back({key_, ir::fit_to_device(std::move(kernel), *facts_, bindings_.places())});
}

void Schedule::compile() {
  if (new_kernels_.empty()) return;
  kernels_->add(new_kernels_);
  for (Step& step : steps_) {
    if (const auto place = std::exchange(step.new_kernel, std::nullopt)) step.program = new_kernels_[*place].program;
  }
  new_kernels_.clear();
}

void Schedule::end_launch() {
  if (steps_.back().grid.groups == 0) steps_.pop_back();
}

std::uint64_t Schedule::launch_count() const {
  std::uint64_t count = zeroed_bytes_ > 0 ? 1 : 0;
  for (const Step& step : steps_) count += ceil_div(step.grid.groups, facts_->max_groups[0]);
  return count;
}

std::string Schedule::describe_steps() const {
  std::string text = zeroed_bytes_ > 0 ? fmt::format("  fill of {} bytes\n", zeroed_bytes_) : "";
  for (const Step& step : steps_)
    text += fmt::format("  {}: {} x {} threads\n", step.name, step.grid.groups, step.grid.threads);
  return text;
}

void Schedule::enqueue(CommandSink& backend, QueueHandle queue, const Buffer& scratch) const {
  if (facts_->max_bindings != 0) check_bindings(scratch);
  for (Buffer& buffer : buffers_) {
    if (buffer.memory != in_scratch && buffer.memory != &zeroed_marker) continue;
    buffer.offset += scratch.offset + (buffer.memory == in_scratch ? 0 : scratch_bytes_);
    buffer.memory = scratch.memory;
  }
  if (zeroed_bytes_ > 0) backend.zero(queue, {scratch.memory, scratch.offset + scratch_bytes_, zeroed_bytes_});
  const Buffer argument_room{scratch.memory, scratch.offset + scratch_bytes_ + zeroed_bytes_, argument_bytes_};
  const std::uint32_t limit = facts_->max_groups[0];
  Follows follows = zeroed_bytes_ > 0 ? Follows::anything : Follows::earlier_calls;
  for (const Step& step : steps_) {
    for (std::uint64_t first = 0; first < step.grid.groups; first += limit) {
      if (limit < ample_groups) scalars_[step.first_scalar] = static_cast<std::uint32_t>(first);
      const auto groups = static_cast<std::uint32_t>(std::min<std::uint64_t>(limit, step.grid.groups - first));
      backend.launch(queue, {step.program,
                             {groups, step.grid.outer_groups[0], step.grid.outer_groups[1]},
                             std::span(buffers_).subspan(step.first_buffer, step.buffer_count),
                             std::span(scalars_).subspan(step.first_scalar, step.scalar_count),
                             argument_room,
                             std::exchange(follows, Follows::own_launch)});
    }
  }
  backend.flush(queue);
}

std::vector<Buffer> Schedule::scratch_pieces(std::uint64_t limit) const {
  std::vector<Buffer> ranges = {{in_scratch, scratch_bytes_, zeroed_bytes_ + argument_bytes_}};
  std::ranges::copy_if(buffers_, std::back_inserter(ranges), [](const Buffer& b) { return b.memory == in_scratch; });
  // Joins neighbours for as long as `may_join(the joined range, the next)`.
  const auto join = [&](const auto& may_join) {
    std::vector<Buffer> joined;
    for (const Buffer& next : ranges) {
      const std::uint64_t end = next.offset + next.bytes;
      if (joined.empty() || !may_join(joined.back(), next))
        joined.push_back({nullptr, next.offset - next.offset % scratch_alignment});
      joined.back().bytes = std::max({joined.back().bytes, end - joined.back().offset, std::uint64_t{4}});
    }
    ranges = std::move(joined);
  };
  std::ranges::sort(ranges, {}, &Buffer::offset);
  join([](const Buffer& a, const Buffer& b) { return b.offset < a.offset + round_up(a.bytes, scratch_alignment); });
  join([=](const Buffer& a, const Buffer& b) { return b.offset + b.bytes - a.offset <= limit; });
  return ranges;
}

void Schedule::enqueue_in_pieces(Backend& backend, QueueHandle queue, std::span<const Buffer> pieces) const {
  const auto piece_at = [&](std::uint64_t offset) {
    return *std::prev(std::ranges::upper_bound(pieces, offset, {}, &Buffer::offset));
  };
  for (Buffer& buffer : buffers_) {
    if (buffer.memory != in_scratch) continue;
    const Buffer piece = piece_at(buffer.offset);
    buffer = {piece.memory, buffer.offset - piece.offset, buffer.bytes};
  }
  const Buffer last = piece_at(scratch_bytes_);
  enqueue(backend, queue, {last.memory, -last.offset});  // Only what follows the arrays is still to be placed.
}

}  // namespace lanesort::gpu
