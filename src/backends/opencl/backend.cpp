#include "backends/opencl/backend.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/cached_compile.hpp"
#include "backends/subgroup_probe.hpp"
#include "kernel/disk_cache.hpp"
#include "kernel/printer.hpp"

namespace lanesort::backends::opencl {
namespace {

struct OpenclProgram final : Program {
  OpenclProgram(Owned<KernelId> built, const ir::Kernel& source)
      : kernel(std::move(built)), group_shape(source.group_shape), launching("launch " + source.name) {}

  Owned<KernelId> kernel;  // It keeps its program alive.
  std::array<std::uint32_t, 3> group_shape;
  std::string launching;
  mutable std::mutex arguments_mutex;  // A kernel object holds one set of arguments.
};

CommandQueue queue_of(QueueHandle queue) { return static_cast<CommandQueue>(queue); }
Memory memory_of(const Buffer& buffer) { return static_cast<Memory>(buffer.memory); }

Owned<Context> retain(Context context) {
  check(api().retain_context(context), "retain the context");
  return {context, api().release_context};
}

Owned<CommandQueue> create_queue(Context context, DeviceId device) {
  Status status = cl::success;
  Owned<CommandQueue> queue(api().create_command_queue(context, device, 0, &status), api().release_command_queue);
  check(status, "create a command queue");
  return queue;
}

/// The words are in device memory. A marker event after each followed call shows whether it has ended.
class OpenclStatusWords final : public StatusWords {
 public:
  /// `idle_queue` holds no work that a copy would have to wait for.
  OpenclStatusWords(Backend& backend, CommandQueue idle_queue)
      : backend_(backend),
        idle_queue_(idle_queue),
        memory_(static_cast<Memory>(backend.allocate(sizeof(BadInputCounts))), api().release_mem_object) {
    const BadInputCounts zeros{};
    backend.upload(idle_queue, buffer(), zeros.data());
    backend.wait(idle_queue);
  }

  [[nodiscard]] Buffer buffer() const override { return {memory_.get(), 0, sizeof(BadInputCounts)}; }

  void follow(QueueHandle queue) override {
    Event event = nullptr;
    check(api().enqueue_marker_with_wait_list(queue_of(queue), 0, nullptr, &event), "mark the end of its work");
    Owned<Event> marker(event, api().release_event);
    markers_.push_back(std::move(marker));
    backend_.flush(queue);
  }

  bool has_ended() override {
    // A command that failed has a negative status.
    while (!markers_.empty() && info<Status>(api().get_event_info, markers_.front().get(),
                                             cl::event_command_execution_status) <= cl::complete) {
      markers_.pop_front();
    }
    return markers_.empty();
  }

  BadInputCounts read() override {
    BadInputCounts counts{};
    backend_.download(idle_queue_, counts.data(), buffer());
    return counts;
  }

 private:
  Backend& backend_;
  CommandQueue idle_queue_;
  Owned<Memory> memory_;
  std::deque<Owned<Event>> markers_;
};

}  // namespace

OpenclBackend::OpenclBackend(std::string name, Context context, DeviceId device, std::uint32_t subgroup_width)
    : device_(device),
      report_(report_on(device)),
      context_(retain(context)),
      queue_(create_queue(context, device)),
      transfer_queue_(create_queue(context, device)),
      allocation_queue_(create_queue(context, device)) {
  report_.facts.name = std::move(name);
  report_.facts.subgroup_width = choose_subgroup_width(subgroup_width);
}

std::uint32_t OpenclBackend::choose_subgroup_width(std::uint32_t wanted) {
  const std::vector<std::uint32_t>& offered = report_.subgroup_widths;
  if (wanted == 0) return !offered.empty() && subgroups_work(*this, offered.front()) ? offered.front() : 1;
  if (wanted == 1 || (std::ranges::count(offered, wanted) != 0 && subgroups_work(*this, wanted))) return wanted;
  throw Unsupported(fmt::format("{} has no working subgroups of {} lanes", facts().description, wanted));
}

void* OpenclBackend::allocate(std::uint64_t bytes) {
  if (bytes > facts().max_buffer_bytes) {
    throw OutOfMemory(fmt::format("cannot allocate {} bytes on {}: its largest buffer has {}", bytes, facts().name,
                                  facts().max_buffer_bytes));
  }
  Status status = cl::success;
  Memory memory = api().create_buffer(context(), cl::mem_read_write, bytes, nullptr, &status);
  Owned<Memory> owner(memory, api().release_mem_object);
  const bool no_room = status == cl::out_of_resources;  // From a queue, that may mean an earlier kernel's fault.
  // Drivers allocate lazily, and would fail in the middle of a sort, so make the buffer resident now.
  if (status == cl::success) {
    status = api().enqueue_migrate_mem_objects(allocation_queue_.get(), 1, &memory,
                                               cl::migrate_mem_object_content_undefined, 0, nullptr, nullptr);
  }
  if (status == cl::success) status = api().finish(allocation_queue_.get());
  if (no_room || status == cl::mem_object_allocation_failure || status == cl::out_of_host_memory) {
    throw OutOfMemory(
        fmt::format("cannot allocate {} bytes on {}, which has {} in all", bytes, facts().name, facts().memory_bytes));
  }
  check(status, "allocate memory");
  return owner.release();
}

// OpenCL frees a buffer only after the commands that use it.
void OpenclBackend::release(void* memory) noexcept { api().release_mem_object(static_cast<Memory>(memory)); }

void OpenclBackend::upload(QueueHandle queue, const Buffer& to, const void* from) {
  check(api().enqueue_write_buffer(queue_of(queue), memory_of(to), 1, to.offset, to.bytes, from, 0, nullptr, nullptr),
        "copy to the device");
  wait(queue);  // A blocking write only says that `from` may be reused, and another queue could overtake it.
}

void OpenclBackend::download(QueueHandle queue, void* to, const Buffer& from) {
  check(
      api().enqueue_read_buffer(queue_of(queue), memory_of(from), 1, from.offset, from.bytes, to, 0, nullptr, nullptr),
      "copy to the host");
}

void OpenclBackend::copy(QueueHandle queue, const Buffer& to, const Buffer& from) {
  check(api().enqueue_copy_buffer(queue_of(queue), memory_of(from), memory_of(to), from.offset, to.offset, from.bytes,
                                  0, nullptr, nullptr),
        "copy on the device");
  flush(queue);
}

void OpenclBackend::zero(QueueHandle queue, const Buffer& words) {
  const std::uint32_t pattern = 0;
  Event unused = nullptr;  // Apple's driver mishandles a fill that returns no event.
  check(api().enqueue_fill_buffer(queue_of(queue), memory_of(words), &pattern, sizeof pattern, words.offset,
                                  words.bytes, 0, nullptr, &unused),
        "fill memory");
  api().release_event(unused);
}

void OpenclBackend::launch(QueueHandle queue, const Launch& launch) {
  const auto& program = static_cast<const OpenclProgram&>(*launch.program);
  std::array<std::size_t, 3> group{};
  std::array<std::size_t, 3> grid{};
  for (std::size_t d = 0; d < 3; ++d) {
    group[d] = program.group_shape[d];
    grid[d] = group[d] * launch.groups[d];
  }

  const std::lock_guard lock(program.arguments_mutex);
  Uint position = 0;
  const auto pass = [&](std::size_t bytes, const void* value) {
    check(api().set_kernel_arg(program.kernel.get(), position++, bytes, value), program.launching);
  };
  for (const Buffer& buffer : launch.buffers) {
    pass(sizeof(void*), &buffer.memory);
    pass(sizeof buffer.offset, &buffer.offset);
  }
  for (const std::uint32_t& scalar : launch.scalars) pass(sizeof scalar, &scalar);
  check(api().enqueue_nd_range_kernel(queue_of(queue), program.kernel.get(), 3, nullptr, grid.data(), group.data(), 0,
                                      nullptr, nullptr),
        program.launching);
}

// A driver may not start queued work until the queue is flushed.
void OpenclBackend::flush(QueueHandle queue) { check(api().flush(queue_of(queue)), "start its work"); }

void OpenclBackend::wait(QueueHandle queue) { check(api().finish(queue_of(queue)), "finish its work"); }

std::unique_ptr<Program> OpenclBackend::build(ProgramId program, const ir::Kernel& kernel) const {
  Status status = api().build_program(program, 1, &device_, report_.build_options.c_str(), nullptr, nullptr);
  if (status != cl::success) {
    std::size_t bytes = 0;
    api().get_program_build_info(program, device_, cl::program_build_log, 0, nullptr, &bytes);
    std::vector<char> log(bytes + 1);
    api().get_program_build_info(program, device_, cl::program_build_log, bytes, log.data(), nullptr);
    throw DeviceError(
        fmt::format("{} failed to compile {} (error {}): {}", facts().name, kernel.name, status, log.data()));
  }
  Owned<KernelId> built(api().create_kernel(program, ir::entry_point(kernel).c_str(), &status), api().release_kernel);
  check(status, "create a kernel");
  check_group_size(built.get(), kernel);
  return std::make_unique<OpenclProgram>(std::move(built), kernel);
}

/// A kernel's own limit may be below the device's. Its launch would fail in the middle of a call, with data half moved.
void OpenclBackend::check_group_size(KernelId built, const ir::Kernel& kernel) const {
  if (is_nvidia(facts().architecture)) return;  // Its compiler fits the registers to the group that a kernel requires.
  std::size_t limit = 0;
  check(api().get_kernel_work_group_info(built, device_, cl::kernel_work_group_size, sizeof limit, &limit, nullptr),
        "describe a kernel");
  if (kernel.group_size() > limit) {
    throw Unsupported(fmt::format("{} has groups of {} threads, and {} allows that kernel {}", kernel.name,
                                  kernel.group_size(), facts().name, limit));
  }
}

std::string OpenclBackend::binary_of(ProgramId program) const {
  // A program has a binary for each device of its context, and an adopted context may have several.
  const auto devices = info_list<DeviceId>(api().get_program_info, program, cl::program_devices);
  const auto ours = static_cast<std::size_t>(std::ranges::find(devices, device_) - devices.begin());
  std::vector<std::size_t> sizes(devices.size());
  if (ours == devices.size() ||
      api().get_program_info(program, cl::program_binary_sizes, sizes.size() * sizeof sizes[0], sizes.data(),
                             nullptr) != cl::success) {
    return {};
  }
  std::vector<std::string> binaries;
  std::vector<char*> places;
  for (const std::size_t size : sizes) binaries.emplace_back(size, '\0');
  for (std::string& binary : binaries) places.push_back(binary.data());
  const Status status =
      api().get_program_info(program, cl::program_binaries, places.size() * sizeof(char*), places.data(), nullptr);
  return status == cl::success ? std::move(binaries[ours]) : std::string();
}

std::unique_ptr<StatusWords> OpenclBackend::make_status_words() {
  return std::make_unique<OpenclStatusWords>(*this, allocation_queue_.get());
}

std::unique_ptr<Program> OpenclBackend::compile(const ir::Kernel& kernel) {
  const std::size_t argument_bytes = 16 * kernel.buffer_count + 4 * kernel.scalar_count;  // A buffer has an offset too.
  if (argument_bytes > report_.max_argument_bytes) {
    throw Unsupported(fmt::format("{} has {} bytes of arguments, and {} allows {}", kernel.name, argument_bytes,
                                  facts().name, report_.max_argument_bytes));
  }
  const std::string source = ir::print(kernel, ir::opencl_dialect());
  const auto from_source = [&] {
    const char* text = source.c_str();
    Status status = cl::success;
    const Owned<ProgramId> program(api().create_program_with_source(context(), 1, &text, nullptr, &status),
                                   api().release_program);
    check(status, "create a program");
    // To give a binary, PoCL compiles the kernel a second time.
    return Compiled{build(program.get(), kernel), DiskCache::standard().is_on() ? binary_of(program.get()) : ""};
  };
  const auto from_binary = [&](const std::string& binary) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    Status status = cl::success;
    const Owned<ProgramId> program(
        api().create_program_with_binary(context(), 1, &device_, &size, &bytes, nullptr, &status),
        api().release_program);
    check(status, "load a program");
    return build(program.get(), kernel);
  };
  return load_or_compile({facts().name, kernel.name, report_.toolchain, source, from_source, from_binary});
}

std::vector<std::string> list() {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < usable_devices().size(); ++i) names.push_back(std::to_string(i));
  return names;
}

std::unique_ptr<Backend> open(std::string_view which) { return open_with_subgroup_width(which, 0); }

std::unique_ptr<Backend> open_with_subgroup_width(std::string_view which, std::uint32_t width) {
  DeviceId device = usable_devices().at(std::stoul(std::string(which)));
  const std::intptr_t properties[] = {
      cl::context_platform,
      reinterpret_cast<std::intptr_t>(info<Platform>(api().get_device_info, device, cl::device_platform)), 0};
  Status status = cl::success;
  const Owned<Context> context(api().create_context(properties, 1, &device, nullptr, nullptr, &status),
                               api().release_context);
  check(status, "create a context");
  return std::make_unique<OpenclBackend>(fmt::format("opencl:{}", which), context.get(), device, width);
}

}  // namespace lanesort::backends::opencl
