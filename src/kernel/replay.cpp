#include "kernel/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>
#include <tuple>
#include <vector>

#include <lanesort/error.hpp>

namespace lanesort::ir {
namespace {

using Bodies = std::vector<Replay::Body*>;

/// Thrown at a replay's first difference, after which the replay might never terminate.
struct Difference : std::exception {};

bool matches_with(Replay& replay, const Bodies& bodies, int runs) {
  for (Replay::Body* body : bodies) body->runs = runs;
  const bool same = replay.matches();
  for (Replay::Body* body : bodies) body->runs = 1;
  return same;
}

const Instruction& opener_of(const Kernel& kernel, const Replay::Body& body) {
  return kernel.code[body.begin.code - 1];
}

bool is_loop(Op opener) { return opener == Op::for_begin || opener == Op::loop_begin; }

[[noreturn]] void refuse(const Instruction& opener) {
  const char* call = opener.op == Op::for_begin ? "for_" : opener.op == Op::loop_begin ? "while_" : "if_";
  throw InvalidArgument(fmt::format(
      "{}:{}: a body of this {} changes a plain C++ variable that is declared outside it. Tracing runs each body once, "
      "whatever the condition, so the kernel would be wrong. Make the variable a Var, with at.var(initial) or "
      "g.var(initial), or compute it with select",
      opener.source.file, opener.source.line, call));
}

}  // namespace

Replay::Replay(Tracer& tracer, const std::function<void()>& trace) : tracer_(tracer), trace_(trace) {
  tracer.attach(this);
  try {
    trace();
  } catch (...) {
    tracer.attach(nullptr);
    throw;
  }
  recorded_ = true;
}

Replay::~Replay() { tracer_.attach(nullptr); }

Replay::Position Replay::end_of_kernel() const {
  return {static_cast<Id>(tracer_.kernel().code.size()), static_cast<Id>(tracer_.kernel().memories.size())};
}

bool Replay::matches() try {
  next_ = {};
  trace_();
  return next_ == end_of_kernel();
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception&) {  // The first trace threw nothing, so any error is a difference.
  return false;
}

bool Replay::runs_body(Id opener, int runs_so_far) {
  if (!recorded_) {
    if (runs_so_far == 0) {
      bodies_[opener] = {.begin = end_of_kernel(), .depth = depth_++};
    } else {
      bodies_[opener].end = end_of_kernel();
      --depth_;
    }
    return runs_so_far == 0;
  }
  const Body& body = bodies_.at(opener);
  if (runs_so_far > 0 && next_ != body.end) throw Difference();
  const bool runs = runs_so_far < body.runs;
  next_ = runs ? body.begin : body.end;
  return runs;
}

Id Replay::emit(const Instruction& instruction) {
  const auto meaning = [](const Instruction& i) {
    return std::tie(i.op, i.type, i.a, i.b, i.c, i.d, i.memory, i.immediate);
  };
  const std::vector<Instruction>& code = tracer_.kernel().code;
  if (next_.code == code.size() || meaning(code[next_.code]) != meaning(instruction)) throw Difference();
  return next_.code++;
}

Id Replay::declare(const Memory& memory) {
  // A local memory's place depends on the bodies that ran before it.
  const auto meaning = [](const Memory& m) { return std::tie(m.space, m.type, m.count); };
  const std::vector<Memory>& memories = tracer_.kernel().memories;
  if (next_.memory == memories.size() || meaning(memories[next_.memory]) != meaning(memory)) throw Difference();
  return next_.memory++;
}

void check_bodies(Tracer& tracer, int iterations, const std::function<void()>& trace) {
  Replay replay(tracer, trace);
  const Kernel& kernel = tracer.kernel();
  if (replay.bodies().empty()) return;
  if (!replay.matches()) {
    throw InvalidArgument(
        "the kernel changes a C++ variable outside itself, so each trace of it differs. Keep what changes in an array, "
        "or in a Var from at.var(initial) or g.var(initial)");
  }

  const auto require_same = [&](const Bodies& bodies, int runs) {
    if (bodies.empty() || matches_with(replay, bodies, runs)) return;
    const auto alone = std::ranges::find_if(bodies, [&](Replay::Body* b) { return !matches_with(replay, {b}, runs); });
    refuse(opener_of(kernel, alone != bodies.end() ? **alone : *bodies.front()));
  };

  // Skipping a body also skips those nested in it, so each depth is replayed separately. The innermost go first, so
  // that the error names the body that holds the change.
  std::map<int, Bodies, std::greater<>> by_depth;
  for (auto& [opener, body] : replay.bodies()) by_depth[body.depth].push_back(&body);
  for (const auto& [depth, bodies] : by_depth) {
    require_same(bodies, 0);
    // One body may change a variable that only another reads. Splitting the bodies by each bit of their number covers
    // every pair of one skipped and one run, in 2 log2(n) replays.
    for (std::size_t bit = 1; bodies.size() > 1 && bit <= bodies.size(); bit *= 2) {
      std::array<Bodies, 2> halves;
      for (std::size_t i = 0; i < bodies.size(); ++i) halves[((i + 1) & bit) != 0 ? 1 : 0].push_back(bodies[i]);
      for (const Bodies& half : halves) require_same(half, 0);
    }
    // A loop's body may change a variable that only its next iteration reads.
    Bodies loops = bodies;
    std::erase_if(loops, [&](const Replay::Body* body) { return !is_loop(opener_of(kernel, *body).op); });
    require_same(loops, 2);
    if (iterations > 2) require_same(loops, iterations);
  }
}

}  // namespace lanesort::ir
