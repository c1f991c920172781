// Sets a launch up, and schedules its groups and waves.
#include "backends/sim/execution.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "kernel/passes.hpp"

namespace lanesort::backends::sim {
namespace {

constexpr std::uint32_t most_resident_groups = 8;
constexpr std::uint32_t polls_before_split = 256;

std::uint32_t extend(const ir::Instruction& constant) {
  if (constant.type == ir::Type::i8) return static_cast<std::int8_t>(constant.immediate);
  if (constant.type == ir::Type::i16) return static_cast<std::int16_t>(constant.immediate);
  return static_cast<std::uint32_t>(constant.immediate);
}

void keep_only(Wave& wave, Mask lanes) {
  wave.threads = lanes;
  wave.active = wave.active & lanes;
  for (Wave::Frame& frame : wave.frames) frame = {frame.entered & lanes, frame.otherwise & lanes};
}

}  // namespace

Execution::Execution(const Decoded& decoded, const Launch& arguments, const Options& settings, Random& generator)
    : program(decoded), launch(arguments), options(settings), random(generator) {
  waste.resize(program.steps.size());
  wanted_words.resize(program.kernel.local_words);
  bind_buffers();
}

void Execution::fail(const Wave& wave, std::uint32_t lane, const Step& step, std::string_view fault) const {
  throw DeviceError(fmt::format("{}: kernel '{}', group {}, thread {}, {}: {}", options.facts.name, program.kernel.name,
                                wave.group->number, wave.first_thread + lane, ir::locate(program.kernel, step.id),
                                fault));
}

void Execution::bind_buffers() {
  struct Range {
    std::uintptr_t allocation;
    std::uint64_t begin, end, element_bytes;
    ir::Id memory;
  };
  std::vector<Range> ranges;
  const std::vector<ir::Memory>& memories = program.kernel.memories;
  bindings.resize(memories.size());
  for (ir::Id id = 0; id < memories.size(); ++id) {
    if (memories[id].space != ir::Space::global) continue;
    const Buffer& buffer = launch.buffers[memories[id].place];
    const std::uint64_t size = ir::bit_width(memories[id].type) / 8;
    // A misaligned buffer gets no elements, so that its first access is what reports it.
    const std::uint64_t count = buffer.offset % size == 0 ? buffer.bytes / size : 0;
    bindings[id] = {static_cast<Allocation*>(buffer.memory), buffer.offset, count};
    if (count == 0) continue;
    ranges.push_back(
        {reinterpret_cast<std::uintptr_t>(buffer.memory), buffer.offset, buffer.offset + count * size, size, id});
  }

  // Overlapping buffers share one shadow memory, with a cell for each element of the narrowest type among them.
  std::ranges::sort(ranges, {}, [](const Range& range) { return std::pair(range.allocation, range.begin); });
  for (auto first = ranges.begin(), last = first; first != ranges.end(); first = last) {
    std::uint64_t end = first->end;
    std::uint64_t cell_bytes = first->element_bytes;
    bool stored_to = false;
    for (; last != ranges.end() && last->allocation == first->allocation && last->begin < end; ++last) {
      end = std::max(end, last->end);
      cell_bytes = std::min(cell_bytes, last->element_bytes);
      stored_to |= program.stored_to[last->memory];
    }
    if (!stored_to) continue;
    Shadow& shadow = shadows_.emplace_back((end - first->begin) / cell_bytes);
    for (auto range = first; range != last; ++range) {
      Binding& binding = bindings[range->memory];
      binding.shadow = &shadow;
      binding.first_cell = (range->begin - first->begin) / cell_bytes;
      binding.cells_per_element = range->element_bytes / cell_bytes;
    }
  }
}

std::unique_ptr<GroupState> Execution::make_group() const {
  const ir::Kernel& kernel = program.kernel;
  auto group = std::make_unique<GroupState>(kernel.local_words);
  group->clock.subgroup_shift = std::countr_zero(kernel.subgroup_width);
  group->clock.subgroup_barriers.resize(kernel.group_size() / kernel.subgroup_width);
  if (program.has_fences) group->clock.threads.resize(kernel.group_size());

  Wave wave{.group = group.get(), .lanes = program.lanes};
  wave.rows.resize(program.row_words);
  wave.wide_rows.resize(program.wide_row_words);
  for (const auto& [row, i] : program.presets) {
    if (ir::bit_width(i.type) == 64) {
      std::fill_n(wave.row<std::uint64_t>(row), wave.lanes, i.immediate);
    } else {
      const std::uint32_t value = i.op == ir::Op::parameter ? launch.scalars[i.immediate] : extend(i);
      std::fill_n(wave.row<std::uint32_t>(row), wave.lanes, value);
    }
  }
  for (; wave.first_thread < kernel.group_size(); wave.first_thread += wave.lanes) group->waves.push_back(wave);
  return group;
}

void Execution::start(GroupState& group, std::uint64_t number) {
  const auto [x, y, z] = launch.groups;
  group.number = number;
  group.id = {static_cast<std::uint32_t>(number % x), static_cast<std::uint32_t>(number / x % y),
              static_cast<std::uint32_t>(number / x / y)};
  group.barriers = 0;
  std::ranges::fill(group.writers, ir::no_id);
  happens_before.start(group.clock, static_cast<std::uint32_t>(number));

  const std::uint32_t size = program.kernel.group_size();
  group.waves.resize((size + program.lanes - 1) / program.lanes);  // Drops those that were split off.
  for (Wave& wave : group.waves) {
    wave.state = Wave::State::ready;
    wave.next = wave.polls = 0;
    wave.active = wave.threads = Mask::below(std::min(wave.lanes, size - wave.first_thread));
    wave.written.assign(program.register_elements, {});
  }
  group.ready.resize(group.waves.size());
  std::iota(group.ready.begin(), group.ready.end(), 0);
  idle_iterations = 0;
}

Work Execution::run() {
  const std::uint64_t groups = std::uint64_t{launch.groups[0]} * launch.groups[1] * launch.groups[2];
  work = {.launches = 1, .most_groups = groups};
  if (options.seed) {
    run_unfairly(groups);
  } else {
    run_in_order(groups);
  }
  return work;
}

void Execution::run_in_order(std::uint64_t groups) {
  const std::unique_ptr<GroupState> group = make_group();
  for (std::uint64_t number = 0; number < groups; ++number) {
    start(*group, number);
    while (!group->ready.empty()) {
      if (advance(*group, 0) != Pause::polling) continue;
      std::rotate(group->ready.begin(), group->ready.begin() + 1, group->ready.end());
    }
  }
}

void Execution::run_unfairly(std::uint64_t groups) {
  std::uint64_t started = 0;
  const auto admit = [&](GroupState& group) {
    start(group, started++);
    group.pace = 4U << random.below(6);
    group.greedy = !options.facts.forward_progress && random.below(2) == 0;
  };
  std::vector<std::unique_ptr<GroupState>> resident;
  const std::uint64_t room = std::min<std::uint64_t>(groups, 3 + random.below(most_resident_groups - 2));
  while (started < room) admit(*resident.emplace_back(make_group()));

  while (!resident.empty()) {
    const std::uint32_t chosen = random.below(resident.size());
    GroupState& group = *resident[chosen];
    bool starves_others = false;
    for (std::uint32_t left = 1 + random.below(group.pace); !group.ready.empty() && (starves_others || left-- > 0);) {
      if (advance(group, random.below(group.ready.size())) != Pause::polling) continue;
      starves_others = group.greedy;
      left /= 2;
    }
    if (!group.ready.empty()) continue;
    if (started < groups) {
      admit(group);
    } else {
      resident.erase(resident.begin() + chosen);
      idle_iterations = 0;
    }
  }
}

Execution::Pause Execution::advance(GroupState& group, std::size_t which) {
  const std::uint32_t index = group.ready[which];
  const Pause pause = interpret(group.waves[index]);
  if (pause == Pause::polling && ++group.waves[index].polls % polls_before_split == 0) split(group, index);
  if (pause == Pause::blocked) {
    group.ready.erase(group.ready.begin() + static_cast<std::ptrdiff_t>(which));
    if (group.ready.empty()) pass_barrier(group);
  }
  return pause;
}

void Execution::pass_barrier(GroupState& group) {
  const auto waiting = std::ranges::find(group.waves, Wave::State::at_barrier, &Wave::state);
  if (waiting == group.waves.end()) return;
  const Step& barrier = program.steps[waiting->next - 1];
  for (const Wave& wave : group.waves) {
    if (wave.state == Wave::State::at_barrier && wave.next == waiting->next) continue;
    const std::string instead = wave.state == Wave::State::finished
                                    ? "has finished"
                                    : "waits " + ir::locate(program.kernel, program.steps[wave.next - 1].id);
    fail(*waiting, waiting->threads.first(), barrier,
         fmt::format("divergent barrier: thread {} {}", wave.first_thread + wave.threads.first(), instead));
  }
  for (Wave& wave : group.waves) wave.state = Wave::State::ready;
  group.ready.resize(group.waves.size());
  std::iota(group.ready.begin(), group.ready.end(), 0);
  happens_before.barrier(group.clock, barrier.immediate == 1);
  ++group.barriers;
}

/// A wave that spins may be waiting for another subgroup of the same wave, which cannot run until the loop ends. This
/// moves the subgroups that have left the loop into a new wave.
void Execution::split(GroupState& group, std::uint32_t index) const {
  const std::uint32_t width = program.kernel.subgroup_width;
  Mask polling;
  group.waves[index].active.for_each(
      [&](std::uint32_t lane) { polling = polling | Mask::range(lane / width * width, width); });
  if (polling == group.waves[index].threads) return;

  Wave rest = group.waves[index];
  keep_only(group.waves[index], polling);
  keep_only(rest, rest.threads - polling);
  rest.next = program.steps[rest.next - 1].jump + 1;
  rest.active = rest.frames.back().entered;
  rest.frames.pop_back();
  group.ready.push_back(static_cast<std::uint32_t>(group.waves.size()));
  group.waves.push_back(std::move(rest));
}

}  // namespace lanesort::backends::sim
