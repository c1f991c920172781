// What a back end must offer: memory, copies, a compiler and launches. It holds no algorithm.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/bad_input.hpp"

namespace lanesort {

namespace ir {
struct Kernel;
}

/// What tuning rows are written for. `cpu` is a GPU driver that runs on the CPU. `pascal` includes NVIDIA's older
/// generations, `rdna2` includes RDNA 1, and `xe` is every Intel GPU.
// clang-format off
enum class Architecture : std::uint8_t {
  any, cpu, apple, xe,
  pascal, volta, turing, ampere, ada, hopper, blackwell,
  gcn, cdna, rdna2, rdna3, rdna4,
};
// clang-format on

constexpr bool is_nvidia(Architecture a) { return Architecture::pascal <= a && a <= Architecture::blackwell; }
constexpr bool is_amd(Architecture a) { return Architecture::gcn <= a && a <= Architecture::rdna4; }
constexpr bool is_intel(Architecture a) { return a == Architecture::xe; }

/// How `parallel_for` assigns items to groups: in row-major order, or as boxes in a grid of as many dimensions.
enum class GridKind : std::uint8_t { flat, boxes };

/// All that planning may know about a device.
struct DeviceFacts {
  std::string name;         // As `Device::open` takes it.
  std::string description;  // The product's name.
  Architecture architecture = Architecture::any;
  bool is_real_gpu = false;
  bool is_discrete = false;       // A real GPU with memory of its own.
  bool flat_addresses = false;    // A memory handle is an address, so buffers with different handles may overlap.
  bool forward_progress = false;  // A group that has started keeps running while others wait for it.
  bool narrow_integers = true;    // 8- and 16-bit values and accesses. Without them, or without 64-bit integers,
  bool wide_integers = true;      // kernels are lowered before they reach the back end.
  bool doubles = true;
  std::uint32_t compute_units = 1;
  std::uint32_t subgroup_width = 1;  // Pinned or confirmed; 1 if there are no usable subgroups.
  std::uint32_t max_group_size = 128;
  std::uint32_t local_bytes = 16384;
  std::array<std::uint32_t, 3> max_groups{65535, 65535, 65535};
  std::uint64_t memory_bytes = 0;
  std::uint64_t max_buffer_bytes = 0;
  std::uint64_t max_narrow_index = 0xffffffff;  // Past this, kernels index in 64 bits. Only tests lower it.
  /// A launch whose arguments take more (8 bytes a buffer, 4 a scalar) needs `Launch::argument_room`. 0 means no limit.
  std::uint32_t carried_argument_bytes = 0;
  /// If not 0, a kernel reaches memory through at most this many bindings, and its barriers must be provably uniform.
  /// It is fully lowered, and a launch's buffers are the ranges to bind: see gpu/runtime/bindings.hpp.
  std::uint32_t max_bindings = 0;
  bool subgroup_barriers = true;  // Without them, which takes bindings, the whole group's barrier stands in.
};

/// A range of device memory. The offset is aligned for every type that the kernel gives the buffer.
struct Buffer {
  void* memory = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

/// A back end's own name for an in-order queue: a stream, a command queue, a command buffer.
using QueueHandle = void*;

/// A compiled kernel.
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;
};

/// What was enqueued just before a launch.
enum class Follows : std::uint8_t {
  anything,
  earlier_calls,  // It is its call's first command.
  own_launch,     // Another launch of the same call.
};

struct Launch {
  const Program* program = nullptr;
  std::array<std::uint32_t, 3> groups{1, 1, 1};  // Each from 1 to the device's limit.
  std::span<const Buffer> buffers;
  std::span<const std::uint32_t> scalars;
  Buffer argument_room;  // Scratch that the back end may pass the arguments through.
  Follows follows = Follows::anything;
};

/// `BadInputCounts` that kernels on any queue raise, and that the host reads. They start as zeros. One thread at a time
/// calls the methods, none of which waits for the device's work.
class StatusWords {
 public:
  StatusWords() = default;
  StatusWords(const StatusWords&) = delete;
  StatusWords& operator=(const StatusWords&) = delete;
  virtual ~StatusWords() = default;

  [[nodiscard]] virtual Buffer buffer() const = 0;
  /// Starts tracking the work that is on the queue now, as an event does. The queue may be destroyed afterwards.
  virtual void follow(QueueHandle queue) = 0;
  /// Whether all tracked work has ended.
  virtual bool has_ended() = 0;
  /// The counts, which include those of all tracked work that has ended.
  virtual BadInputCounts read() = 0;
};

/// What a schedule is enqueued on. Its methods return at once: they never allocate device memory, compile or wait.
class CommandSink {
 public:
  virtual void zero(QueueHandle queue, const Buffer& words) = 0;
  virtual void launch(QueueHandle queue, const Launch& launch) = 0;
  /// Ends a call. Until then, or a wait, a back end may hold fills and launches back to start them together.
  virtual void flush(QueueHandle /*queue*/) {}

 protected:
  ~CommandSink() = default;
};

/// One open device. Any method may be called from several threads at once, and reports failure as an `ls::Error`.
/// Nothing is called with a size of zero. Programs and memory are released before the back end is destroyed.
class Backend : public CommandSink {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual const DeviceFacts& facts() const = 0;
  /// The versions of the driver and of the compiler, in lines, for a bug report.
  [[nodiscard]] virtual std::string toolchain() const { return {}; }
  virtual QueueHandle own_queue() = 0;
  /// For uploads and downloads that overlap the work on the own queue, if the back end has a second one. Only the
  /// host's waits order the two.
  virtual QueueHandle transfer_queue() { return own_queue(); }

  /// Equal only for handles that mean one queue, since scratch is reused in a queue's order.
  virtual std::uint64_t queue_identity(QueueHandle queue) { return reinterpret_cast<std::uintptr_t>(queue); }

  /// Lets a back end override the tuned grid, where it knows more about its driver than the tuning table does.
  [[nodiscard]] virtual GridKind grid_kind(GridKind tuned) const { return tuned; }

  /// Whether a child of `fork` may go on using the device. No driver allows that.
  [[nodiscard]] virtual bool survives_fork() const { return false; }

  /// `bytes` is a multiple of 4, and the memory is aligned to 256 bytes. Throws `OutOfMemory`.
  virtual void* allocate(std::uint64_t bytes) = 0;
  /// Work that uses the memory may still be in flight, on any queue, and must finish unharmed.
  virtual void release(void* memory) noexcept = 0;

  /// In queue order; returns once `from` may be reused, and later work on any queue will see the data.
  virtual void upload(QueueHandle queue, const Buffer& to, const void* from) = 0;
  /// In queue order; returns once `to` holds the data.
  virtual void download(QueueHandle queue, void* to, const Buffer& from) = 0;

  /// It enqueues and returns, as a launch does.
  virtual void copy(QueueHandle queue, const Buffer& to, const Buffer& from) = 0;

  /// Whether work on the queue is only recorded, for the caller to run, so that the library sees no end of it.
  virtual bool is_recorded(QueueHandle /*queue*/) { return false; }
  /// Null if all work is recorded. They are destroyed before the back end.
  virtual std::unique_ptr<StatusWords> make_status_words() { return nullptr; }

  /// The kernel is verified, and within the device's facts.
  virtual std::unique_ptr<Program> compile(const ir::Kernel& kernel) = 0;
  virtual void wait(QueueHandle queue) = 0;
};

}  // namespace lanesort
