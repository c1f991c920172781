// The part of `Schedule` that deals with `RecordedKernel`s.
#include <algorithm>

#include "gpu/runtime/schedule.hpp"
#include "kernel/disk_cache.hpp"
#include "kernel/replay.hpp"

namespace lanesort::gpu {
namespace {

constexpr int thorough_loop_turns = 257;

/// Replaces the arguments from `first` on by the `used` ones among them.
template <class T>
void keep_used(std::vector<T>& arguments, std::size_t first, const std::vector<std::uint32_t>& used) {
  const std::size_t end = arguments.size();
  for (const std::uint32_t number : used) arguments.push_back(T(arguments[first + number]));
  arguments.erase(arguments.begin() + first, arguments.begin() + end);
}

std::string digest_of(const ir::Kernel& kernel, const Grid& grid) {
  std::string bytes;
  const auto append = [&](const auto& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); };
  append(grid.outer_threads);
  append(std::array<std::uint64_t, 3>{kernel.memories.size(), kernel.local_words, kernel.subgroup_width});
  for (const ir::Memory& m : kernel.memories)
    append(std::array{static_cast<std::uint32_t>(m.space), static_cast<std::uint32_t>(m.type), m.place, m.count});
  for (const ir::Instruction& i : kernel.code) {  // Source lines too, so that reports name the right kernel's.
    const std::uint32_t kind = static_cast<std::uint32_t>(i.op) << 8 | static_cast<std::uint32_t>(i.type);
    append(std::array{kind, i.a, i.b, i.c, i.d, i.memory, i.source.line});
    append(std::array<std::uint64_t, 2>{i.immediate, reinterpret_cast<std::uintptr_t>(i.source.file)});
  }
  return DiskCache::Key({}, bytes).digest;
}

ir::Tracer tracer_for(std::string_view name, const Grid& grid, const DeviceFacts& facts) {
  return {std::string(name), {grid.threads, grid.outer_threads[0], grid.outer_threads[1]}, facts.subgroup_width};
}

}  // namespace

void Schedule::trace(ir::Tracer& tracer, const KernelBody& body) {
  Binder binder(*this, &tracer);
  const Group group = tracer.group(first_group(binder));
  phase([&] { body(group, binder); });
}

RecordedKernel Schedule::record(std::string_view name, const Grid& grid, const KernelBody& body) {
  ir::Tracer tracer = tracer_for(name, grid, *facts_);
  trace(tracer, body);
  RecordedKernel recorded{tracer.finish()};
  if (splits_grids()) recorded.used.scalars.push_back(0);  // `enqueue` writes the first group there.
  recorded.used = ir::drop_unused_arguments(recorded.kernel, recorded.used);
  recorded.digest = digest_of(recorded.kernel, grid);
  return recorded;
}

void Schedule::check_bodies(std::string_view name, const Grid& grid, bool thorough, const KernelBody& body) {
  ir::Tracer checker = tracer_for(name, grid, *facts_);
  const std::uint64_t scratch_bytes = scratch_bytes_;
  ir::check_bodies(checker, thorough ? thorough_loop_turns : 2, [&] { trace(checker, body); });
  scratch_bytes_ = scratch_bytes;
}

bool Schedule::end_recorded_launch(const RecordedKernel& recorded) {
  keep_used(scalars_, steps_.back().first_scalar, recorded.used.scalars);
  keep_used(buffers_, steps_.back().first_buffer, recorded.used.buffers);
  key_ += recorded.digest;
  const bool is_new = !find_program();
  if (is_new) add_program(recorded.kernel);
  end_launch();
  return is_new;
}

}  // namespace lanesort::gpu
