// Runs a wave's steps, and follows its lanes through branches and loops.
#include <algorithm>

#include <fmt/format.h>

#include "backends/sim/execution.hpp"

namespace lanesort::backends::sim {
namespace {

using ir::Op;

Mask lanes_where(Wave& wave, std::uint32_t condition) {
  const std::uint32_t* row = wave.row<std::uint32_t>(condition);
  return wave.active & Mask::where(wave.lanes, [row](std::size_t lane) { return row[lane] != 0; });
}

/// Starts or steps a `for` loop's counter, and gives the lanes that are to run its body.
template <class W>
Mask step_counter(Wave& wave, const Step& loop, bool is_first) {
  W* counter = wave.row<W>(loop.out);
  const W* begin = wave.row<W>(loop.a);
  const W* end = wave.row<W>(loop.b);
  const W* stride = wave.row<W>(loop.c);
  const std::size_t lanes = wave.lanes;
  if (loop.uniform) {
    const W value = is_first ? begin[0] : counter[0] + stride[0];
    for (std::size_t first = 0; first < lanes; first += lane_block) std::fill_n(counter + first, lane_block, value);
    return value < end[0] ? wave.active : Mask{};
  }
  for (std::size_t lane = 0; lane < lanes; ++lane)
    counter[lane] = is_first ? begin[lane] : counter[lane] + stride[lane];
  return wave.active & Mask::where(wave.lanes, [=](std::size_t lane) { return counter[lane] < end[lane]; });
}

Mask step_counter(Wave& wave, const Step& loop, bool is_first) {
  return loop.wide_a ? step_counter<std::uint64_t>(wave, loop, is_first)
                     : step_counter<std::uint32_t>(wave, loop, is_first);
}

void leave_block(Wave& wave, std::uint32_t end) {
  wave.active = wave.frames.back().entered;
  wave.frames.pop_back();
  wave.next = end + 1;
}

}  // namespace

void Execution::count_iteration(const Wave& wave, const Step& loop) {
  const bool is_unrolled = loop.immediate == 1 && loop.uniform;
  if (is_unrolled || ++idle_iterations <= options.patience) return;
  const bool may_starve = options.seed && !options.facts.forward_progress;
  fail(wave, wave.active.first(), loop,
       fmt::format("deadlock: global memory has not changed in {} loop iterations{}", options.patience,
                   may_starve ? ", on a device where a group that waits may starve the others" : ""));
}

Execution::Pause Execution::interpret(Wave& wave) {
  const Step* const steps = program.steps.data();
  const std::size_t step_count = program.steps.size();
  const bool unfair = options.seed.has_value();
  Mask counted = wave.active;
  std::uint32_t active_count = counted.count();

  while (wave.next < step_count) {
    const std::uint32_t at = wave.next++;
    const Step& step = steps[at];
    work.instructions += active_count;
    if (step.handler != nullptr) {
      step.handler(*this, wave, step);
      // A race-free kernel can observe only the order of atomics, so waves are preempted only there.
      if (unfair && ir::is_atomic(step.op) && random.below(2) == 0) return Pause::preempted;
      continue;
    }

    switch (step.op) {
      case Op::fence:
        wave.active.for_each([&](std::uint32_t lane) {
          happens_before.fence(wave.group->clock, wave.first_thread + lane, static_cast<ir::Scope>(step.immediate));
        });
        break;
      case Op::barrier:
        if (!wave.active.any()) break;
        if (const Mask absent = wave.threads - wave.active; absent.any()) {
          fail(wave, wave.active.first(), step,
               fmt::format("divergent barrier: thread {} does not reach it", wave.first_thread + absent.first()));
        }
        wave.state = Wave::State::at_barrier;
        return Pause::blocked;
      case Op::if_begin: {
        const Mask taken = lanes_where(wave, step.a);
        wave.frames.push_back({wave.active, wave.active - taken});
        wave.active = taken;
        if (!taken.any()) wave.next = step.jump;
        break;
      }
      case Op::else_begin:
        wave.active = wave.frames.back().otherwise;
        if (!wave.active.any()) wave.next = step.jump;
        break;
      case Op::loop_begin:
        wave.frames.push_back({wave.active});
        break;
      case Op::for_begin:
        wave.frames.push_back({wave.active});
        wave.active = step_counter(wave, step, true);
        if (!wave.active.any()) leave_block(wave, step.jump);
        break;
      case Op::break_unless:
        wave.active = lanes_where(wave, step.a);
        if (!wave.active.any()) leave_block(wave, step.jump);
        break;
      default: {
        const Step& begin = steps[step.jump];
        if (begin.op == Op::for_begin) wave.active = step_counter(wave, begin, false);
        if ((begin.op != Op::for_begin && begin.op != Op::loop_begin) || !wave.active.any()) {
          leave_block(wave, at);
          break;
        }
        count_iteration(wave, begin);
        wave.next = step.jump + 1;
        if (begin.op == Op::loop_begin && begin.polls) return Pause::polling;
      }
    }
    if (wave.active != counted) {
      counted = wave.active;
      active_count = counted.count();
    }
  }
  wave.state = Wave::State::finished;
  return Pause::blocked;
}

}  // namespace lanesort::backends::sim
