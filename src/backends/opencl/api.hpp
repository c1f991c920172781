// The part of OpenCL 1.2 that the back end uses, declared here so that building needs no SDK.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The names are the specification's, so that these types are those of <CL/cl.h>.
struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;

namespace lanesort::backends::opencl {

using Platform = _cl_platform_id*;
using DeviceId = _cl_device_id*;
using Context = _cl_context*;
using CommandQueue = _cl_command_queue*;
using Memory = _cl_mem*;
using ProgramId = _cl_program*;
using KernelId = _cl_kernel*;
using Event = _cl_event*;
using Status = std::int32_t;
using Uint = std::uint32_t;
using Flags = std::uint64_t;

/// Each is the specification's CL_ constant of the same name.
namespace cl {
inline constexpr Status success = 0, mem_object_allocation_failure = -4, out_of_resources = -5, out_of_host_memory = -6;
inline constexpr Flags device_type_cpu = 2, device_type_gpu = 4, device_type_all = 0xFFFFFFFF;
inline constexpr Flags fp_correctly_rounded_divide_sqrt = 128, queue_out_of_order_exec_mode_enable = 1;
inline constexpr Flags mem_read_write = 1, mem_write_only = 2, mem_read_only = 4;
inline constexpr Flags migrate_mem_object_content_undefined = 2;
inline constexpr Uint platform_version = 0x0901, platform_name = 0x0902;
inline constexpr Uint device_type = 0x1000, device_vendor_id = 0x1001, device_max_compute_units = 0x1002,
                      device_max_work_group_size = 0x1004, device_max_work_item_sizes = 0x1005,
                      device_max_mem_alloc_size = 0x1010, device_max_parameter_size = 0x1017,
                      device_single_fp_config = 0x101B, device_global_mem_size = 0x101F, device_local_mem_size = 0x1023,
                      device_endian_little = 0x1026, device_available = 0x1027, device_compiler_available = 0x1028,
                      device_name = 0x102B, device_vendor = 0x102C, driver_version = 0x102D, device_profile = 0x102E,
                      device_version = 0x102F, device_extensions = 0x1030, device_platform = 0x1031,
                      device_host_unified_memory = 0x1035, device_opencl_c_version = 0x103D,
                      device_warp_size_nv = 0x4003, device_wavefront_width_amd = 0x4043,
                      device_sub_group_sizes_intel = 0x4108;
inline constexpr Uint context_devices = 0x1081, context_platform = 0x1084;
inline constexpr Uint queue_context = 0x1090, queue_device = 0x1091, queue_properties = 0x1093;
inline constexpr Uint mem_object_buffer = 0x10F0;
inline constexpr Uint mem_type = 0x1100, mem_flags = 0x1101, mem_size = 0x1102, mem_context = 0x1106,
                      mem_associated_memobject = 0x1107, mem_offset = 0x1108;
inline constexpr Uint program_devices = 0x1163, program_binary_sizes = 0x1165, program_binaries = 0x1166,
                      program_build_log = 0x1183;
inline constexpr Uint kernel_work_group_size = 0x11B0;
inline constexpr Uint event_command_execution_status = 0x11D3;
inline constexpr Status complete = 0;
}  // namespace cl

template <class Object>
using InfoFunction = Status (*)(Object, Uint, std::size_t, void*, std::size_t*);

struct Api {
  using Size = std::size_t;

  Status (*get_platform_ids)(Uint, Platform*, Uint*);
  Status (*get_device_ids)(Platform, Flags, Uint, DeviceId*, Uint*);
  InfoFunction<Platform> get_platform_info;
  InfoFunction<DeviceId> get_device_info;
  InfoFunction<Context> get_context_info;
  InfoFunction<CommandQueue> get_command_queue_info;
  InfoFunction<Memory> get_mem_object_info;
  InfoFunction<ProgramId> get_program_info;

  Context (*create_context)(const std::intptr_t*, Uint, const DeviceId*,
                            void (*)(const char*, const void*, Size, void*), void*, Status*);
  Status (*retain_context)(Context);
  Status (*release_context)(Context);
  CommandQueue (*create_command_queue)(Context, DeviceId, Flags, Status*);
  Status (*release_command_queue)(CommandQueue);
  Status (*flush)(CommandQueue);
  Status (*finish)(CommandQueue);

  Memory (*create_buffer)(Context, Flags, Size, void*, Status*);
  Status (*release_mem_object)(Memory);
  Status (*enqueue_migrate_mem_objects)(CommandQueue, Uint, const Memory*, Flags, Uint, const Event*, Event*);
  Status (*enqueue_write_buffer)(CommandQueue, Memory, Uint, Size, Size, const void*, Uint, const Event*, Event*);
  Status (*enqueue_read_buffer)(CommandQueue, Memory, Uint, Size, Size, void*, Uint, const Event*, Event*);
  Status (*enqueue_copy_buffer)(CommandQueue, Memory, Memory, Size, Size, Size, Uint, const Event*, Event*);
  Status (*enqueue_fill_buffer)(CommandQueue, Memory, const void*, Size, Size, Size, Uint, const Event*, Event*);
  Status (*enqueue_marker_with_wait_list)(CommandQueue, Uint, const Event*, Event*);
  InfoFunction<Event> get_event_info;
  Status (*release_event)(Event);

  ProgramId (*create_program_with_source)(Context, Uint, const char**, const Size*, Status*);
  ProgramId (*create_program_with_binary)(Context, Uint, const DeviceId*, const Size*, const unsigned char**, Status*,
                                          Status*);
  Status (*build_program)(ProgramId, Uint, const DeviceId*, const char*, void (*)(ProgramId, void*), void*);
  Status (*get_program_build_info)(ProgramId, DeviceId, Uint, Size, void*, Size*);
  Status (*release_program)(ProgramId);
  KernelId (*create_kernel)(ProgramId, const char*, Status*);
  Status (*get_kernel_work_group_info)(KernelId, DeviceId, Uint, Size, void*, Size*);
  Status (*release_kernel)(KernelId);
  Status (*set_kernel_arg)(KernelId, Uint, Size, const void*);
  Status (*enqueue_nd_range_kernel)(CommandQueue, KernelId, Uint, const Size*, const Size*, const Size*, Uint,
                                    const Event*, Event*);
};

/// Opens the loader on first use. Throws `Unsupported` if there is none.
const Api& api();

/// Throws `DeviceError` for a failure. `action` follows "OpenCL failed to".
void check(Status status, std::string_view action);

// NOLINTBEGIN(bugprone-sizeof-expression): many properties are handles.

template <class T, class Object>
T info(InfoFunction<Object> get, Object object, Uint property) {
  T value{};
  check(get(object, property, sizeof(T), &value, nullptr), "describe an object");
  return value;
}

template <class T, class Object>
std::vector<T> info_list(InfoFunction<Object> get, Object object, Uint property) {
  std::size_t bytes = 0;
  check(get(object, property, 0, nullptr, &bytes), "describe an object");
  std::vector<T> values(bytes / sizeof(T));
  if (bytes != 0) check(get(object, property, bytes, values.data(), nullptr), "describe an object");
  return values;
}

// NOLINTEND(bugprone-sizeof-expression)

template <class Object>
std::string info_text(InfoFunction<Object> get, Object object, Uint property) {
  std::vector<char> text = info_list<char>(get, object, property);
  text.push_back('\0');
  return text.data();
}

}  // namespace lanesort::backends::opencl
