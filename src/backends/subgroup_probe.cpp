#include "backends/subgroup_probe.hpp"

#include <algorithm>
#include <vector>

#include <lanesort/error.hpp>

#include "core/log.hpp"
#include "kernel/fit.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::backends {
namespace {

/// Each thread writes 1 if every subgroup operation gave it the expected result.
ir::Kernel trace_probe(std::uint32_t threads, std::uint32_t width) {
  ir::Tracer tracer("subgroup_probe", {threads, 1, 1}, width);
  const Group g = tracer.group();
  const Subgroup lanes = g.subgroup();
  const U32 thread = g.thread();
  const U32 lane = lanes.lane();

  const Span<std::uint32_t> posted = g.local(threads);
  posted[thread] = thread;
  lanes.barrier();
  Bool right = posted[thread ^ 1] == (thread ^ 1);
  right = right && lanes.shuffle(thread, width - 1 - lane) == (thread ^ (width - 1));
  right = right && lanes.shuffle_up(thread, 1) == select(lane == 0, thread, thread - 1);
  const Subgroup::Tally all = lanes.tally(true);
  right = right && all.total == width && all.below == lane;
  const Subgroup::Tally same_parity = lanes.match(thread, 1);
  right = right && same_parity.total == width / 2 && same_parity.below == lane / 2;

  // Subgroups must be able to diverge from one another. PoCL 7 runs each subgroup operation as a group barrier.
  Var<std::uint32_t> votes = 0;
  for_(lanes.id(), 3, 1, [&](U32 /*turn*/) { votes += lanes.tally(lane != 0).total; });
  g.barrier();
  right = right && votes == (3 - lanes.id()) * (width - 1);
  tracer.buffer<std::uint32_t>(0)[thread] = cast<std::uint32_t>(right);
  return tracer.finish();
}

}  // namespace

bool subgroups_work(Backend& backend, std::uint32_t width) {
  // Several subgroups, so that a real width above `width` is detected too.
  const std::uint32_t threads = std::min(4 * width, backend.facts().max_group_size / width * width);
  if (threads == 0) return false;
  std::vector<std::uint32_t> verdicts(threads);
  try {
    const ir::Kernel kernel =
        ir::fit_to_device(trace_probe(threads, width), backend.facts(), std::array{ir::BufferPlace{}});
    const std::vector<std::uint32_t> binding_offsets(kernel.scalar_count);
    const std::unique_ptr<Program> program = backend.compile(kernel);
    const auto release = [&](void* memory) { backend.release(memory); };
    const std::unique_ptr<void, decltype(release)> memory(backend.allocate(4 * threads), release);
    const Buffer buffer{memory.get(), 0, 4 * threads};
    backend.zero(backend.own_queue(), buffer);
    backend.launch(backend.own_queue(),
                   {.program = program.get(), .buffers = {&buffer, 1}, .scalars = binding_offsets});
    backend.download(backend.own_queue(), verdicts.data(), buffer);
  } catch (const OutOfMemory&) {
    throw;  // Do not record a lack of memory as a lack of subgroups: the result is kept for good.
  } catch (const Error& error) {
    log_line("{}: the probe for subgroups of {} failed: {}", backend.facts().name, width, error.what());
    return false;
  }
  const bool work = std::ranges::all_of(verdicts, [](std::uint32_t verdict) { return verdict == 1; });
  log_line("{}: subgroups of {} {}", backend.facts().name, width, work ? "work" : "give wrong answers");
  return work;
}

}  // namespace lanesort::backends
