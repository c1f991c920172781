#include "api/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include <lanesort/error.hpp>

#include "api/compile_progress.hpp"
#include "core/arithmetic.hpp"
#include "core/shortage.hpp"
#include "cpu/runtime/thread_pool.hpp"

namespace lanesort::detail {
namespace {

constexpr std::size_t max_pooled_queues = 16;

struct LiveRuntimes {
  std::mutex mutex;
  std::vector<Runtime*> all;
};

LiveRuntimes& live_runtimes() {
  static auto& only = *new LiveRuntimes;  // Never destroyed, since a static object may hold a device.
  return only;
}

}  // namespace

Runtime::Runtime(std::unique_ptr<Backend> backend) : backend_(std::move(backend)), library_copy_(&live_runtimes()) {
  const std::lock_guard lock(live_runtimes().mutex);
  live_runtimes().all.push_back(this);
}

Runtime::~Runtime() {
  {
    const std::lock_guard lock(live_runtimes().mutex);
    std::erase(live_runtimes().all, this);
  }
  if (!is_inherited()) {
    empty_pool();
    return;
  }
  // Destroying these would call the driver.
  for (auto& [key, program] : programs_) std::ignore = program.release();
  reports_.abandon();
  std::ignore = backend_.release();
}

Backend& Runtime::backend() const {
  if (is_inherited()) throw Unsupported(refusal_after_fork(facts().name));
  return *backend_;
}

BadInputReports& Runtime::reports() {
  if (is_inherited()) throw Unsupported(refusal_after_fork(facts().name));
  return reports_;
}

const tuning::LoadedTuning& Runtime::tuning() const {
  if (has_tuning_) return tuning_;
  const std::lock_guard lock(tuning_mutex_);
  if (!has_tuning_) tuning_ = tuning::load_tuning(backend_->facts());
  has_tuning_ = true;
  return tuning_;
}

void Runtime::retune(Tuning rows) {
  tuning_ = {std::move(rows)};
  has_tuning_ = true;
}

std::optional<const Program*> Runtime::find(const std::string& key) {
  const std::shared_lock lock(programs_mutex_);
  const auto found = programs_.find(key);
  if (found == programs_.end()) return std::nullopt;
  return found->second.get();
}

void Runtime::add(std::span<gpu::NewKernel> kernels) {
  // The longest start first, so that the threads finish together.
  std::vector<gpu::NewKernel*> longest_first;
  for (gpu::NewKernel& each : kernels) longest_first.push_back(&each);
  std::ranges::sort(longest_first, std::greater{}, [](const gpu::NewKernel* each) { return each->kernel.code.size(); });

  CompileProgress progress(facts().name, kernels.size());
  const int threads = kernels.size() == 1 ? 1 : cpu::thread_count();
  cpu::parallel_for(kernels.size(), threads, [&](std::size_t task, int /*worker*/) {
    gpu::NewKernel& next = *longest_first[task];
    std::unique_ptr<Program> program = backend().compile(next.kernel);  // Without the lock: it may take seconds.
    progress.finish_one();
    const std::unique_lock lock(programs_mutex_);
    next.program = programs_.try_emplace(next.key, std::move(program)).first->second.get();
  });
}

void Runtime::empty_pool() {
  for (const Scratch& scratch : pool_) backend_->release(scratch.memory);
  for (const Scratch& spare : spares_) backend_->release(spare.memory);
  pool_.clear();
  spares_.clear();
}

void Runtime::empty_all_pools() {
  const std::lock_guard lock(live_runtimes().mutex);
  for (Runtime* runtime : live_runtimes().all) {
    if (runtime->is_inherited()) continue;
    const std::lock_guard pool_lock(runtime->pool_mutex_);
    runtime->empty_pool();
  }
}

void* Runtime::allocate(std::uint64_t bytes) {
  const std::lock_guard lock(pool_mutex_);
  return allocate_locked(bytes);
}

std::shared_ptr<void> Runtime::borrow(QueueHandle queue, std::uint64_t bytes) {
  const std::uint64_t identity = backend().queue_identity(queue);
  const auto give_back = [this](std::list<Scratch>* block) {
    const std::unique_ptr<std::list<Scratch>> owned(block);
    const std::lock_guard lock(pool_mutex_);
    spares_.merge(*block, [](const Scratch& a, const Scratch& b) { return a.bytes < b.bytes; });
  };
  const std::shared_ptr<std::list<Scratch>> block(new std::list<Scratch>, give_back);
  const std::lock_guard lock(pool_mutex_);
  const auto fits = [&](const Scratch& spare) { return spare.queue == identity && spare.bytes >= bytes; };
  if (const auto spare = std::ranges::find_if(spares_, fits); spare != spares_.end()) {
    block->splice(block->end(), spares_, spare);
  } else {
    if (!spares_.empty()) {  // So that there are never more than were once in use together.
      backend_->release(spares_.back().memory);
      spares_.pop_back();
    }
    std::list<Scratch> fresh{{identity, nullptr, bytes}};
    fresh.front().memory = allocate_locked(bytes);
    block->swap(fresh);
  }
  return {block, block->front().memory};
}

void* Runtime::allocate_locked(std::uint64_t bytes) {
  const DeviceFacts& facts = backend().facts();
  if (bytes > facts.max_buffer_bytes) {
    throw OutOfMemory(fmt::format("cannot allocate {} bytes on {}, whose limit for one buffer is {}", bytes, facts.name,
                                  facts.max_buffer_bytes));
  }
  bytes = round_up<std::uint64_t>(bytes, 4);
  try {
    return backend_->allocate(bytes);
  } catch (const OutOfMemory&) {
    if (pool_.empty() && spares_.empty()) throw;
    empty_pool();
    return backend_->allocate(bytes);
  }
}

Buffer Runtime::pooled_scratch(QueueHandle queue, std::uint64_t bytes) {
  const std::uint64_t identity = backend_->queue_identity(queue);
  auto own = std::ranges::find(pool_, identity, &Scratch::queue);
  if (own != pool_.end() && own->bytes >= bytes) {
    std::rotate(own, own + 1, pool_.end());
  } else {
    if (own == pool_.end() && pool_.size() == max_pooled_queues) own = pool_.begin();
    if (own != pool_.end()) {
      backend_->release(own->memory);
      pool_.erase(own);
    }
    // Sizes grow in steps of at most an eighth, so that a slowly growing input seldom allocates.
    const std::uint64_t rounded = round_up(bytes, std::max<std::uint64_t>(std::bit_floor(bytes) / 8, 4));
    const std::uint64_t size = rounded <= backend_->facts().max_buffer_bytes && bytes < (1U << 28) ? rounded : bytes;
    pool_.reserve(max_pooled_queues);
    void* memory = allocate_locked(size);
    pool_.push_back({identity, memory, size});
  }
  return {pool_.back().memory, 0, bytes};
}

void Runtime::submit_in_pieces(const gpu::Schedule& schedule, QueueHandle queue) {
  const auto release = [this](void* memory) { backend_->release(memory); };
  std::vector<Buffer> pieces = schedule.scratch_pieces(backend_->facts().max_buffer_bytes);
  std::vector<std::unique_ptr<void, decltype(release)>> owners;
  owners.reserve(pieces.size());
  for (Buffer& piece : pieces) piece.memory = owners.emplace_back(allocate_locked(piece.bytes), release).get();
  changing_data([&] { schedule.enqueue_in_pieces(*backend_, queue, pieces); });
}

void Runtime::submit(gpu::Schedule& schedule, QueueHandle queue, const std::optional<Buffer>& scratch) {
  schedule.compile();
  reports().raise_if_ended();
  const bool reports_errors = schedule.checks_input() && !backend_->is_recorded(queue);
  const std::optional<Buffer> counts = reports_errors ? reports_.counts() : std::nullopt;
  if (counts) schedule.report_to(*counts);
  enqueue(schedule, queue, scratch);
  if (counts) changing_data([&] { reports_.follow(queue); });
}

void Runtime::submit(gpu::Schedule& schedule, const std::optional<Queue>& queue,
                     const std::optional<ArrayRef>& scratch) {
  std::optional<Buffer> room;
  if (scratch) room = {scratch->memory, static_cast<std::uint64_t>(scratch->offset), schedule.scratch_bytes()};
  submit(schedule, queue ? Access::handle(*queue) : backend().own_queue(), room);
}

void Runtime::enqueue(const gpu::Schedule& schedule, QueueHandle queue, const std::optional<Buffer>& scratch) {
  const auto start = [&](const Buffer& room) { changing_data([&] { schedule.enqueue(*backend_, queue, room); }); };
  if (scratch || schedule.scratch_bytes() == 0) return start(scratch.value_or(Buffer{}));
  const std::lock_guard lock(pool_mutex_);
  if (schedule.scratch_bytes() > backend_->facts().max_buffer_bytes) return submit_in_pieces(schedule, queue);
  start(pooled_scratch(queue, schedule.scratch_bytes()));
}

}  // namespace lanesort::detail
