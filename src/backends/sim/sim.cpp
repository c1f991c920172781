// The simulator as a back end: memory, limits and counters.
#include "backends/sim/sim.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/sim/allocation.hpp"
#include "backends/sim/binding_rules.hpp"
#include "backends/sim/execution.hpp"
#include "backends/sim/program.hpp"
#include "kernel/passes.hpp"

namespace lanesort::backends::sim {
namespace {

constexpr std::uint64_t max_registers = 1U << 16;

std::uint64_t registers_in(const ir::Kernel& kernel) {
  std::uint64_t count = 0;
  for (const ir::Memory& memory : kernel.memories) count += memory.space == ir::Space::registers ? memory.count : 0;
  return count;
}

void add(Work& total, const Work& more) {
  total.launches += more.launches;
  total.global_bytes += more.global_bytes;
  total.global_sectors += more.global_sectors;
  total.bank_conflicts += more.bank_conflicts;
  total.instructions += more.instructions;
  total.most_groups = std::max(total.most_groups, more.most_groups);
}

std::uint64_t sectors_in(const Buffer& range) { return (range.offset + range.bytes + 31) / 32 - range.offset / 32; }

void mark_written(Allocation& memory, const Buffer& range) {
  std::uint64_t begin = range.offset;
  std::uint64_t end = begin + range.bytes;
  while (begin < end && begin % 8 != 0) memory.set_written(begin++, true);
  while (begin < end && end % 8 != 0) memory.set_written(--end, true);
  std::memset(memory.written.data() + begin / 8, 0xFF, (end - begin) / 8);
}

/// The simulator is synchronous, so its work has always ended.
class Status final : public StatusWords {
 public:
  Status(Backend& backend, void* memory) : backend_(backend), memory_(memory) {}

  [[nodiscard]] Buffer buffer() const override { return {memory_, 0, sizeof(BadInputCounts)}; }
  void follow(QueueHandle /*queue*/) override {}
  bool has_ended() override { return true; }
  BadInputCounts read() override {
    BadInputCounts counts{};
    backend_.download(backend_.own_queue(), counts.data(), buffer());
    return counts;
  }

 private:
  Backend& backend_;
  void* memory_;
};

class Simulator final : public Backend {
 public:
  explicit Simulator(Options options) : options_(std::move(options)), random_(options_.seed.value_or(0)) {}

  [[nodiscard]] const DeviceFacts& facts() const override { return options_.facts; }
  [[nodiscard]] GridKind grid_kind(GridKind tuned) const override { return options_.grid.value_or(tuned); }
  [[nodiscard]] bool survives_fork() const override { return true; }
  QueueHandle own_queue() override { return this; }
  void wait(QueueHandle /*queue*/) override {}

  void* allocate(std::uint64_t bytes) override {
    const std::lock_guard lock(mutex_);
    const std::uint64_t free_bytes = facts().memory_bytes - bytes_in_use_;
    if (bytes > free_bytes) {
      throw OutOfMemory(fmt::format("{} cannot allocate {} bytes: {} of its {} are free", facts().name, bytes,
                                    free_bytes, facts().memory_bytes));
    }
    try {
      auto memory = std::make_unique<Allocation>(bytes);
      void* handle = memory.get();
      allocations_.emplace(handle, std::move(memory));
      bytes_in_use_ += bytes;
      return handle;
    } catch (const std::bad_alloc&) {
      throw OutOfMemory(fmt::format("{} cannot allocate {} bytes: the host has no room for them", facts().name, bytes));
    }
  }

  void release(void* memory) noexcept override {
    const std::lock_guard lock(mutex_);
    if (const auto entry = allocations_.extract(memory)) bytes_in_use_ -= entry.mapped()->bytes.size();
  }

  void upload(QueueHandle /*queue*/, const Buffer& to, const void* from) override {
    const std::lock_guard lock(mutex_);
    Allocation& memory = find(to, "an upload");
    std::memcpy(memory.bytes.data() + to.offset, from, to.bytes);
    mark_written(memory, to);
  }

  void download(QueueHandle /*queue*/, void* to, const Buffer& from) override {
    const std::lock_guard lock(mutex_);
    std::memcpy(to, find(from, "a download").bytes.data() + from.offset, from.bytes);
  }

  void copy(QueueHandle /*queue*/, const Buffer& to, const Buffer& from) override {
    const std::lock_guard lock(mutex_);
    Allocation& target = find(to, "a copy");
    const Allocation& source = find(from, "a copy");
    if (to.bytes != from.bytes) fail(fmt::format("a copy is from {} bytes to {}", from.bytes, to.bytes));
    if (&target == &source && to.offset < from.offset + from.bytes && from.offset < to.offset + to.bytes) {
      fail("a copy overlaps itself");
    }
    std::memcpy(target.bytes.data() + to.offset, source.bytes.data() + from.offset, to.bytes);
    const std::uint64_t whole = (to.offset | from.offset) % 8 == 0 ? to.bytes / 8 : 0;
    std::memcpy(target.written.data() + to.offset / 8, source.written.data() + from.offset / 8, whole);
    for (std::uint64_t i = whole * 8; i < to.bytes; ++i) {
      target.set_written(to.offset + i, source.is_written(from.offset + i));
    }
    count("(copy)", {.launches = 1, .global_bytes = 2 * to.bytes, .global_sectors = sectors_in(to) + sectors_in(from)});
  }

  void zero(QueueHandle /*queue*/, const Buffer& words) override {
    const std::lock_guard lock(mutex_);
    Allocation& memory = find(words, "a fill");
    if ((words.offset | words.bytes) % 4 != 0) {
      fail(fmt::format("a fill of {} bytes at offset {} is misaligned", words.bytes, words.offset));
    }
    std::memset(memory.bytes.data() + words.offset, 0, words.bytes);
    mark_written(memory, words);
    count("(zero)", {.launches = 1, .global_bytes = words.bytes, .global_sectors = sectors_in(words)});
  }

  std::unique_ptr<Program> compile(const ir::Kernel& original) override {
    ir::Kernel kernel = original;
    if (options_.edit) {
      const std::lock_guard lock(mutex_);  // A call's kernels are compiled in parallel.
      options_.edit(kernel);
    }
    ir::verify(kernel);
    require_within(kernel, "registers a thread", registers_in(kernel), max_registers);
    require_within(kernel, "threads a group", kernel.group_size(), facts().max_group_size);
    require_within(kernel, "bytes of local memory", std::uint64_t{kernel.local_words} * 4, facts().local_bytes);
    if (kernel.subgroup_width != 1 && kernel.subgroup_width != facts().subgroup_width) {
      throw Unsupported(fmt::format("kernel '{}' needs a subgroup width of {}, and {} has {}", kernel.name,
                                    kernel.subgroup_width, facts().name, facts().subgroup_width));
    }
    for (const ir::Instruction& instruction : kernel.code) require_type(kernel, instruction.type);
    if (facts().max_bindings != 0) check_kernel_with_bindings(kernel, facts());
    return decode(std::move(kernel), facts().subgroup_width);
  }

  void launch(QueueHandle /*queue*/, const Launch& launch) override {
    const auto* program = dynamic_cast<const Decoded*>(launch.program);
    if (program == nullptr) fail("a launch has a program that the simulator did not compile");
    const ir::Kernel& kernel = program->kernel;
    if (launch.buffers.size() < kernel.buffer_count || launch.scalars.size() < kernel.scalar_count) {
      fail(fmt::format("kernel '{}' takes {} buffers and {} scalars, and got {} and {}", kernel.name,
                       kernel.buffer_count, kernel.scalar_count, launch.buffers.size(), launch.scalars.size()));
    }
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
      if (launch.groups[dimension] == 0) fail(fmt::format("kernel '{}' is launched with no groups", kernel.name));
      require_within(kernel, "groups along one dimension", launch.groups[dimension], facts().max_groups[dimension]);
    }
    const std::lock_guard lock(mutex_);
    for (const Buffer& buffer : launch.buffers) {
      require_within(kernel, "bytes in one buffer", buffer.bytes, facts().max_buffer_bytes);
      if (buffer.bytes > 0) find(buffer, kernel.name);
    }
    if (facts().max_bindings != 0) check_bound_ranges(kernel, launch.buffers, facts());
    Execution execution(*program, launch, options_, random_);
    count(kernel.name, execution.run());
    count_lines(*program, execution.waste);
  }

  std::unique_ptr<StatusWords> make_status_words() override {
    auto memory = std::make_unique<Allocation>(sizeof(BadInputCounts));
    auto words = std::make_unique<Status>(*this, memory.get());
    std::ranges::fill(memory->bytes, 0);
    mark_written(*memory, words->buffer());
    const std::lock_guard lock(mutex_);
    allocations_.emplace(words->buffer().memory,
                         std::move(memory));  // Kept until the simulator is destroyed, and not counted as allocated.
    return words;
  }

  Counters take_counters() {
    const std::lock_guard lock(mutex_);
    return std::exchange(counters_, {});
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw DeviceError(fmt::format("{}: {}", facts().name, cause));
  }

  Allocation& find(const Buffer& range, std::string_view user) const {
    const auto entry = allocations_.find(range.memory);
    if (entry == allocations_.end()) fail(fmt::format("{} uses memory that is not allocated on this device", user));
    const std::uint64_t size = entry->second->bytes.size();
    if (range.offset > size || range.bytes > size - range.offset) {
      fail(fmt::format("{} is out of bounds: {} bytes at offset {} of {}", user, range.bytes, range.offset, size));
    }
    return *entry->second;
  }

  void require_within(const ir::Kernel& kernel, const char* what, std::uint64_t value, std::uint64_t limit) const {
    if (value <= limit) return;
    throw Unsupported(
        fmt::format("kernel '{}' needs {} {}, and {} allows {}", kernel.name, value, what, facts().name, limit));
  }

  void require_type(const ir::Kernel& kernel, ir::Type type) const {
    const int bits = ir::bit_width(type);
    const bool present = type == ir::Type::f64 ? facts().doubles
                         : bits == 64          ? facts().wide_integers
                                               : (bits != 8 && bits != 16) || facts().narrow_integers;
    if (present) return;
    throw Unsupported(fmt::format("kernel '{}' uses {}-bit {}, which {} lacks", kernel.name, bits,
                                  ir::is_float(type) ? "floats" : "integers", facts().name));
  }

  void count(const std::string& name, const Work& work) {
    add(counters_, work);
    add(counters_.by_kernel[name], work);
  }

  void count_lines(const Decoded& program, const std::vector<Waste>& by_step) {
    for (std::size_t step = 0; step < by_step.size(); ++step) {
      const ir::Source& source = program.kernel.code[program.steps[step].id].source;
      if (by_step[step].accesses == 0 || source.file == nullptr) continue;
      Waste& total = counters_.by_line[{program.kernel.name, source.file, source.line}];
      total.accesses += by_step[step].accesses;
      total.extra_sectors += by_step[step].extra_sectors;
      total.bank_conflicts += by_step[step].bank_conflicts;
    }
  }

  const Options options_;
  std::mutex mutex_;
  Random random_;
  std::unordered_map<void*, std::unique_ptr<Allocation>> allocations_;
  std::uint64_t bytes_in_use_ = 0;
  Counters counters_;
};

}  // namespace

std::unique_ptr<Backend> make(const Options& options) {
  const DeviceFacts& facts = options.facts;
  if (!std::has_single_bit(facts.subgroup_width) || facts.subgroup_width > max_lanes) {
    throw InvalidArgument(fmt::format("the simulator's subgroup width is {}, and must be a power of two up to {}",
                                      facts.subgroup_width, max_lanes));
  }
  if (facts.max_group_size > UINT16_MAX) {
    throw InvalidArgument(
        fmt::format("the simulator's group size is {}, and can be up to {}", facts.max_group_size, UINT16_MAX));
  }
  return std::make_unique<Simulator>(options);
}

std::optional<Counters> take_counters(Backend* backend) {
  auto* simulator = dynamic_cast<Simulator*>(backend);
  if (simulator == nullptr) return std::nullopt;
  return simulator->take_counters();
}

}  // namespace lanesort::backends::sim
