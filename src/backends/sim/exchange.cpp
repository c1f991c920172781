// The subgroup operations: shuffles, ballots, matches and barriers.
#include <algorithm>

#include <fmt/format.h>

#include "backends/sim/execution.hpp"

namespace lanesort::backends::sim {
namespace {

using ir::Op;

/// Calls `visit(first lane, width)` for each subgroup that has reached the step, which it must have done as a whole.
template <class Visit>
void for_each_subgroup(Execution& execution, const Wave& wave, const Step& step, Visit visit) {
  const std::uint32_t width = execution.program.kernel.subgroup_width;
  for (std::uint32_t first = 0; first < wave.lanes; first += width) {
    const Mask subgroup = Mask::range(first, width);
    const Mask present = subgroup & wave.active;
    if (present == subgroup) {
      visit(first, width);
    } else if (present.any()) {
      execution.fail(wave, present.first(), step,
                     fmt::format("divergent subgroup operation: thread {} does not reach it",
                                 wave.first_thread + (subgroup - present).first()));
    }
  }
}

void meet(Execution& execution, Wave& wave, const Step& step) {
  for_each_subgroup(execution, wave, step, [&](std::uint32_t first, std::uint32_t /*width*/) {
    execution.happens_before.subgroup_barrier(wave.group->clock, wave.first_thread + first);
  });
}

template <Op op>
void shuffle(Execution& execution, Wave& wave, const Step& step) {
  const ir::Kernel& kernel = execution.program.kernel;
  const bool is_observed = execution.options.observes_registers && execution.options.observer;
  for_each_subgroup(execution, wave, step, [&](std::uint32_t first, std::uint32_t width) {
    auto* out = wave.row<std::uint32_t>(step.out + first);
    const auto* values = wave.row<std::uint32_t>(step.a + first);
    const auto* others = wave.row<std::uint32_t>(step.b + first);
    for (std::uint32_t lane = 0; lane < width; ++lane) {
      const std::uint32_t b = others[lane];
      const std::uint32_t from = op == Op::shuffle ? b : op == Op::shuffle_xor ? lane ^ b : b <= lane ? lane - b : lane;
      if (from >= width) {
        execution.fail(wave, first + lane, step, fmt::format("shuffle out of range: lane {} of {}", from, width));
      }
      out[lane] = values[from];
      if (!is_observed) continue;
      const std::uint32_t base = wave.first_thread + first;
      execution.options.observer({kernel.name,
                                  wave.group->number,
                                  base + lane,
                                  wave.group->barriers,
                                  op,
                                  {.space = ir::Space::registers},
                                  base + from,
                                  out[lane],
                                  kernel.code[step.id].source,
                                  ir::no_id,
                                  values[lane]});
    }
  });
}

/// Bit i says whether `holds(values[i])`.
template <class Predicate>
std::uint32_t vote(const std::uint32_t* values, std::uint32_t width, Predicate holds) {
  static constexpr auto weights = [] {
    std::array<std::uint32_t, 32> powers{};
    for (std::uint32_t i = 0; i < 32; ++i) powers[i] = 1U << i;
    return powers;
  }();
  const auto count = [&](std::size_t lanes) {
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < lanes; ++i) bits |= weights[i] & (holds(values[i]) ? ~0U : 0U);
    return bits;
  };
  return width >= 32 ? count(32) : width == 16 ? count(16) : count(width);  // Constant counts vectorise.
}

void ballot(Execution& execution, Wave& wave, const Step& step) {
  for_each_subgroup(execution, wave, step, [&](std::uint32_t first, std::uint32_t width) {
    const auto* voters = wave.row<std::uint32_t>(step.a + first + 32 * step.immediate);
    std::fill_n(wave.row<std::uint32_t>(step.out + first), width,
                vote(voters, width, [](std::uint32_t value) { return value != 0; }));
  });
}

void match(Execution& execution, Wave& wave, const Step& step) {
  const auto compared = static_cast<std::uint32_t>((std::uint64_t{1} << *wave.row<std::uint32_t>(step.b)) - 1);
  for_each_subgroup(execution, wave, step, [&](std::uint32_t first, std::uint32_t width) {
    auto* out = wave.row<std::uint32_t>(step.out + first);
    const auto* values = wave.row<std::uint32_t>(step.a + first);
    for (std::uint32_t lane = 0; lane < width; ++lane) {
      const auto is_equal = [compared, own = values[lane]](std::uint32_t value) {
        return ((value ^ own) & compared) == 0;
      };
      out[lane] = vote(values + 32 * step.immediate, width, is_equal);
    }
  });
}

}  // namespace

Handler exchange_handler(Op op) {
  switch (op) {
    case Op::shuffle:
      return shuffle<Op::shuffle>;
    case Op::shuffle_xor:
      return shuffle<Op::shuffle_xor>;
    case Op::shuffle_up:
      return shuffle<Op::shuffle_up>;
    case Op::ballot:
      return ballot;
    case Op::match:
      return match;
    default:
      return meet;
  }
}

}  // namespace lanesort::backends::sim
