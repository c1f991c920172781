// The one private header that the command and the Python binding may include: what they need beyond the public headers.
// Everything is declared over public types, so that the library's inside can change without them.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanesort/detail/call.hpp>

#include "core/dtype.hpp"  // Constant facts about each type: `facts_of`, `element_for`, `is_float` ...
#include "core/paths.hpp"

namespace lanesort {

// These three are defined in core/layout.cpp.

/// "(2, 3)", for messages.
std::string to_string(const Shape& shape);
/// `axis` counted from the first. Throws `InvalidArgument` if the array has no such axis.
int resolve_axis(std::int64_t axis, std::size_t rank);
Shape row_major_strides(const Shape& shape);

namespace detail {

// Calls.

struct Explanation {
  std::string algorithm;  // A word or two, such as "onesweep".
  std::string text;       // What was chosen and why, and the launches, in lines.
  std::uint64_t scratch_bytes = 0;
  std::uint64_t launches = 0;  // Fills and copies count. None on the CPU.
};

/// A call's kernels as source text, and the commands that run them.
struct ExportedPlan {
  struct Array {
    std::string name;
    ArrayRef view;  // Row-major, and with no memory.
    bool is_read = false;
    bool is_written = false;
  };
  struct Binding {
    std::uint32_t number = 0;
    bool is_written = false;
  };
  struct Kernel {
    std::string file_name;  // The kernel's name and the dialect's extension.
    std::string text;
    std::string entry_point;
    std::uint32_t group_size = 0;
    std::uint32_t subgroup_width = 0;
    std::uint32_t local_bytes = 0;
    std::vector<Binding> bindings;  // One for each buffer of a step, unless buffers are addresses.
  };
  struct Range {
    std::string array;  // Or "scratch".
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
  };
  /// A launch, or with no kernel a fill of one range with zeros.
  struct Step {
    std::optional<std::size_t> kernel;
    std::array<std::uint32_t, 3> groups{};
    std::vector<Range> buffers;
    std::vector<std::uint32_t> scalars;
  };

  std::vector<Array> arrays;
  std::uint64_t scratch_bytes = 0;
  std::vector<Kernel> kernels;
  std::vector<Step> steps;
};

// These three read only the arrays' devices, types, shapes and strides, so the memory may be null.

/// What a call would do. It compiles nothing.
Explanation explain(const Call& call, const SortOptions& options);
/// A call on a GPU, in the dialect "cuda", "hip", "opencl", "glsl" or "wgsl", with each array in a buffer of its own.
/// It compiles nothing.
ExportedPlan export_plan(const Call& call, const SortOptions& options, std::string_view dialect);
/// Compiles the kernels of a call on a GPU, and returns the bytes of scratch that it needs.
std::uint64_t gpu_scratch_bytes(const Call& call, const SortOptions& options);

/// Throws what `execute` would for bad arguments, and touches no data.
void validate(const Call& call, const SortOptions& options);
/// Throws `InvalidArgument` unless segments in host memory are valid for a 1-D array of `length`.
void validate_segments(const Segments& segments, std::int64_t length);

/// Runs `work`, and calls `should_stop` on this thread about once in each `interval` while calls on the CPU are at
/// work. Returns false if that stopped it. Arrays that were being sorted in place then keep all their elements, each
/// value with its key, and other outputs are unspecified.
[[nodiscard]] bool run_cancellable(const std::function<void()>& work, bool (*should_stop)() noexcept,
                                   std::chrono::milliseconds interval);

// Arrays.

/// Whether two arrays share a byte. Strides too tangled to settle quickly count as overlapping.
bool share_memory(const ArrayRef& a, const ArrayRef& b);
bool repeats_elements(const ArrayRef& array);
/// Whether two arrays name the same elements in the same order.
bool are_same_view(const ArrayRef& a, const ArrayRef& b);

/// A copy between arrays of one shape on the queue's device, in the queue's order. It allocates nothing.
void enqueue_copy(const ArrayRef& from, const ArrayRef& to, const Queue& queue);
/// Has a later wait or call throw unless each slice along the last axis of `sorter`, on a GPU, is a permutation.
void enqueue_sorter_check(const ArrayRef& sorter, const Queue& queue);

/// Makes a large block of fresh host memory quicker to touch and to reach.
void advise_huge_pages(void* data, std::size_t bytes);

// Devices.

struct GpuInfo {
  bool is_real_gpu = false;  // Not the simulator, and not a driver that runs on the CPU.
  std::uint64_t memory_bytes = 0;
  std::uint64_t max_buffer_bytes = 0;
  std::uint32_t compute_units = 0;
  std::uint32_t subgroup_width = 0;
  std::uint32_t max_group_size = 0;
  std::uint32_t local_bytes = 0;
  bool forward_progress = false;
  bool doubles = false;
  std::string toolchain;  // The versions of its driver and its compiler, in lines.
};

/// Nothing for the CPU.
std::optional<GpuInfo> gpu_info(const Device& device);

/// The totals of docs/simulator.md.
struct SimulatedWork {
  std::uint64_t launches = 0;
  std::uint64_t global_bytes = 0;
  std::uint64_t global_sectors = 0;  // Of 32 bytes.
};

/// The work that a simulator has done since the last call. Nothing for any other device.
std::optional<SimulatedWork> take_simulated_work(const Device& device);

/// Sets the CPU's default number of threads. 0 goes back to `LANESORT_THREADS`, or else the allowed processors.
void set_default_threads(int threads);

/// From now on, a call that waits long for its kernels to compile shows one line on the terminal.
void show_compile_progress();

// Streams of CUDA and HIP devices, shared with another library. None of these waits.

/// Adds a folder to the search for NVRTC, hiprtc and wgpu-native: one that holds them, or an entry of `sys.path` under
/// which wheels have put them. It opens nothing, so it is safe before a fork.
void add_compiler_folder(const std::string& folder);

/// `stream` as a queue of `device`, unchecked. Unlike `cuda::queue`, it takes the special handles (0, 1 and 2) to mean
/// that device's streams, whichever device is current.
Queue stream_queue(const Device& device, void* stream);
/// Work that is put on `later` from now on starts after the work that is on `earlier` now. They are of one device.
void order_streams(const Queue& earlier, const Queue& later);
bool is_stream_idle(const Queue& queue);
/// Whether work that is put on the stream is recorded in a graph, and does not run.
bool is_stream_captured(const Queue& queue);

}  // namespace detail
}  // namespace lanesort

// Calls on more than fits, which src/external defines.
namespace lanesort::detail {

inline constexpr std::uint64_t least_memory = 64 << 10;

/// A size such as "2GiB", "500KB" or "65536", in bytes. Nothing unless it is whole, and from 64KiB to 1EiB.
std::optional<std::uint64_t> parse_memory(std::string_view text);

/// The bytes of an array that is not in ordinary memory. Reads and writes are of whole elements, and throw on failure.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  // The library only reads inputs, and only writes outputs.
  virtual void read(std::int64_t /*position*/, std::span<char> /*to*/) { std::terminate(); }
  virtual void write(std::int64_t /*position*/, std::span<const char> /*from*/) { std::terminate(); }
  /// Whether, like a pipe, it must be read or written once and in order.
  [[nodiscard]] virtual bool is_sequential() const { return false; }
};

/// A host array. With a `storage`, the view's offset and strides are positions in that, and its memory is not used.
struct StoredArray {
  ArrayRef view;
  Storage* storage = nullptr;
  std::shared_ptr<void> owner;  // Of the memory or the storage, unless that is the caller's.
};

/// A row-major copy: in a temporary file if the options limit memory, and otherwise in memory.
StoredArray temporary_copy(const StoredArray& array, const SortOptions& options);

/// A timed call's transfers do not overlap its work. `warm` also runs the first piece once beforehand.
enum class Timing : std::uint8_t { none, cold, warm };

struct ExternalOptions {
  /// For each array of the call, and then for its segments' offsets. Any that is null or left out is in memory.
  std::span<Storage* const> storage;
  Timing timing = Timing::none;
  /// Is told the share of the work that is done, if the call goes in pieces.
  std::function<void(double share, std::string_view doing)> progress;
};

/// Of all pieces, without their transfers.
struct ExternalCost {
  std::string algorithm = "none";  // Of the first piece.
  double seconds = 0;              // Only if timed. It includes the merges.
  std::uint64_t launches = 0;
  std::uint64_t scratch_bytes = 0;  // Of the piece that takes most.
  std::uint64_t pieces = 0;
};

/// What `execute` does with host arrays and the options `device` and `memory`, for arrays that may also be in files.
ExternalCost execute_external(const Call& call, const SortOptions& options, const ExternalOptions& external = {});

}  // namespace lanesort::detail
