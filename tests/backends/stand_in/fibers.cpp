#include "fibers.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "pages.hpp"

namespace stand_in {
namespace {

constexpr std::size_t stack_bytes = 256 << 10;

enum class State { ready, at_exchange, at_barrier, finished };

// Changing contexts makes a system call, so that only starts a fiber, and jumps do the switching.
struct Fiber {
  void* place[5];
  Pages stack{stack_bytes};
  bool started = false;
  State state = State::ready;
  Triple thread{};
};

struct Scheduler {
  void* place[5];
  std::deque<Fiber> fibers;
  Fiber* running = nullptr;
  Machine machine{};
  const KernelInfo* kernel = nullptr;
  void** arguments = nullptr;
  std::array<unsigned, 64> posted{};
  std::array<unsigned, 64> visible{};
};

Scheduler& scheduler = *new Scheduler;

[[gnu::noinline]] void jump(void** place) { __builtin_longjmp(place, 1); }

[[gnu::noinline]] void pause(State state) {
  scheduler.running->state = state;
  if (__builtin_setjmp(scheduler.running->place) == 0) jump(scheduler.place);
}

void run_threads_forever() {
  for (;;) {
    scheduler.kernel->run(&scheduler.machine, scheduler.arguments);
    pause(State::finished);
  }
}

void start(Fiber& fiber) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = stack_bytes};
  context.uc_link = nullptr;
  makecontext(&context, run_threads_forever, 0);
  fiber.started = true;
  setcontext(&context);
}

[[gnu::noinline]] void resume(Fiber& fiber) {
  scheduler.running = &fiber;
  scheduler.machine.thread = fiber.thread;
  if (__builtin_setjmp(scheduler.place) != 0) return;
  if (!fiber.started) start(fiber);
  jump(fiber.place);
}

void barrier() { pause(State::at_barrier); }

const unsigned* exchange(unsigned value) {
  scheduler.posted[scheduler.machine.lane] = value;
  pause(State::at_exchange);
  return scheduler.visible.data();
}

/// Runs the threads from `first` up to their next barrier or their end, and says whether they kept together. The last
/// lane goes first, so that code which counts on lanes running in step fails.
bool run_subgroup(unsigned first, unsigned lanes) {
  for (;;) {
    for (unsigned lane = lanes; lane-- > 0;) {
      scheduler.machine.lane = lane;
      resume(scheduler.fibers[first + lane]);
    }
    const State state = scheduler.fibers[first].state;
    for (unsigned lane = 1; lane < lanes; ++lane) {
      if (scheduler.fibers[first + lane].state != state) return false;
    }
    if (state != State::at_exchange) return true;
    if (lanes != scheduler.machine.width) return false;
    scheduler.visible = scheduler.posted;
  }
}

bool run_group(unsigned threads) {
  const unsigned width = scheduler.machine.width;
  do {
    for (unsigned first = 0; first < threads; first += width) {
      if (!run_subgroup(first, std::min(width, threads - first))) return false;
      if (scheduler.fibers[first].state != scheduler.fibers[0].state) return false;
    }
  } while (scheduler.fibers[0].state == State::at_barrier);
  return true;
}

}  // namespace

std::string run_grid(const KernelInfo& kernel, const Grid& grid, void** arguments) {
  const Triple shape = grid.shape;
  const unsigned threads = shape.x * shape.y * shape.z;
  while (scheduler.fibers.size() < threads) scheduler.fibers.emplace_back();
  for (unsigned t = 0; t < threads; ++t) {
    scheduler.fibers[t].thread = {t % shape.x, t / shape.x % shape.y, t / shape.x / shape.y};
  }
  const Pages arena((grid.local_bytes + 15) / 16 * 16);
  scheduler.kernel = &kernel;
  scheduler.arguments = arguments;
  scheduler.machine = {.groups = grid.groups,
                       .width = grid.width,
                       .arena = reinterpret_cast<unsigned*>(arena.data()),
                       .barrier = barrier,
                       .exchange = exchange};

  Triple& group = scheduler.machine.group;
  for (group.z = 0; group.z < grid.groups.z; ++group.z) {
    for (group.y = 0; group.y < grid.groups.y; ++group.y) {
      for (group.x = 0; group.x < grid.groups.x; ++group.x) {
        arena.scribble();
        if (run_group(threads)) continue;
        for (Fiber& fiber : scheduler.fibers) fiber.started = false;
        return std::string("the threads of ") + kernel.name + " parted ways at a barrier or a subgroup operation";
      }
    }
  }
  return {};
}

}  // namespace stand_in
