// The entry points of CUDA, HIP and OpenCL, and a simulator whose methods fail as theirs do.
#include <lanesort/error.hpp>

#include "backends/cuda/backend.hpp"
#include "backends/opencl/backend.hpp"
#include "backends/sim/sim.hpp"
#include "faults/injection.hpp"

namespace lanesort::test {
namespace {

namespace cuda = backends::cuda;
namespace opencl = backends::opencl;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a pointer to a member.
#define HOOK(member, role) hooks.replace<&std::remove_cvref_t<decltype(table)>::member>(table, #member, (role), codes)

void hook_compiler(Hooks& hooks, const cuda::Compiler::Calls& table) {
  const Codes codes{cuda::compiler_out_of_memory, 11};
  HOOK(create_program, compiles | creates);
  HOOK(destroy_program, destroys);
  HOOK(compile_program, compiles);
  HOOK(get_log_size, compiles);
  HOOK(get_log, compiles);
  HOOK(get_binary_size, compiles);
  HOOK(get_binary, compiles);
}

template <cuda::Vendor vendor>
Opener hook_cuda(Hooks& hooks) {
  const cuda::Api& table = cuda::api(vendor);
  hook_compiler(hooks, cuda::CudaBackend(table, 0).compiler().calls());
  const Codes codes{cuda::error_out_of_memory, 999};
  HOOK(driver_get_version, 0);
  HOOK(device_get, 0);
  HOOK(device_get_name, 0);
  HOOK(device_get_attribute, 0);
  HOOK(device_total_mem, 0);
  HOOK(device_get_properties, 0);
  HOOK(primary_context_retain, allocates);
  HOOK(context_get_current, 0);
  HOOK(context_set_current, 0);
  HOOK(context_synchronize, never_fails);
  HOOK(mem_alloc, allocates | creates);
  HOOK(mem_free, destroys);
  HOOK(memcpy_htod_async, 0);
  HOOK(memcpy_dtoh_async, 0);
  HOOK(memcpy_dtod_async, writes);
  HOOK(memset_d32_async, 0);
  HOOK(stream_create, allocates | creates);
  HOOK(stream_destroy, destroys);
  HOOK(stream_synchronize, fails_late);
  HOOK(stream_get_id, 0);
  HOOK(stream_is_capturing, 0);
  HOOK(thread_exchange_capture_mode, 0);
  HOOK(module_load_data, allocates | compiles | creates);
  HOOK(module_unload, destroys);
  HOOK(module_get_function, allocates);  // The driver loads a kernel only when it is asked for.
  HOOK(function_set_attribute, 0);
  HOOK(launch_kernel, writes);
  HOOK(launch_kernel_ex, writes);
  return [&table] { return std::make_unique<cuda::CudaBackend>(table, 0); };
}

Opener hook_opencl(Hooks& hooks) {
  opencl::list();
  const opencl::Api& table = opencl::api();
  const Codes codes{opencl::cl::out_of_host_memory, -2};
  HOOK(get_platform_info, 0);
  HOOK(get_device_info, 0);
  HOOK(get_program_info, compiles);
  HOOK(create_context, creates);
  HOOK(retain_context, creates);
  HOOK(release_context, destroys);
  HOOK(create_command_queue, creates);
  HOOK(release_command_queue, destroys);
  HOOK(flush, fails_late);
  HOOK(finish, fails_late);
  HOOK(create_buffer, allocates | creates);
  HOOK(release_mem_object, destroys);
  HOOK(enqueue_migrate_mem_objects, allocates);
  HOOK(enqueue_write_buffer, 0);
  HOOK(enqueue_read_buffer, 0);
  HOOK(enqueue_copy_buffer, writes);
  HOOK(enqueue_fill_buffer, creates);
  HOOK(release_event, destroys);
  HOOK(create_program_with_source, compiles | creates);
  HOOK(create_program_with_binary, creates);
  HOOK(build_program, compiles);
  HOOK(get_program_build_info, never_fails);
  HOOK(release_program, destroys);
  HOOK(create_kernel, compiles | creates);
  HOOK(get_kernel_work_group_info, compiles);
  HOOK(release_kernel, destroys);
  HOOK(set_kernel_arg, 0);
  HOOK(enqueue_nd_range_kernel, writes);
  return [] { return opencl::open("0"); };
}

class FallibleSimulator final : public Backend {
 public:
  [[nodiscard]] const DeviceFacts& facts() const override { return real_->facts(); }
  QueueHandle own_queue() override { return real_->own_queue(); }
  void* allocate(std::uint64_t bytes) override {
    void* memory = unless_struck("allocate", allocates).allocate(bytes);
    passed(creates);
    return memory;
  }
  void release(void* memory) noexcept override {
    passed(destroys);
    real_->release(memory);
  }
  void upload(QueueHandle queue, const Buffer& to, const void* from) override {
    unless_struck("upload").upload(queue, to, from);
  }
  void download(QueueHandle queue, void* to, const Buffer& from) override {
    unless_struck("download").download(queue, to, from);
  }
  void copy(QueueHandle queue, const Buffer& to, const Buffer& from) override {
    unless_struck("copy", writes).copy(queue, to, from);
  }
  void zero(QueueHandle queue, const Buffer& words) override { unless_struck("zero").zero(queue, words); }
  void launch(QueueHandle queue, const Launch& launch) override {
    unless_struck("launch", writes).launch(queue, launch);
  }
  std::unique_ptr<Program> compile(const ir::Kernel& kernel) override {
    return unless_struck("compile", allocates | compiles).compile(kernel);
  }
  void wait(QueueHandle queue) override { unless_struck("wait").wait(queue); }

 private:
  Backend& unless_struck(const char* name, unsigned role = 0) {
    if (strikes(name, role)) {
      if (injection().fault == Fault::shortage) throw OutOfMemory(name);
      throw DeviceError(name);
    }
    passed(role);
    return *real_;
  }

  std::unique_ptr<Backend> real_ = backends::sim::make(backends::sim::profile("nvidia"));
};

[[gnu::constructor]] void enlist() {
  hookers()["cpu"] = [](Hooks& /*hooks*/) { return Opener(); };
  hookers()["sim"] = [](Hooks& /*hooks*/) -> Opener { return [] { return std::make_unique<FallibleSimulator>(); }; };
  hookers()["cuda"] = hook_cuda<cuda::Vendor::cuda>;
  hookers()["hip"] = hook_cuda<cuda::Vendor::hip>;
  hookers()["opencl"] = hook_opencl;
}

}  // namespace
}  // namespace lanesort::test
