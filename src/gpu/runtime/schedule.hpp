// A call's launches and the layout of its scratch. Algorithms add to one; nothing runs until all of it is known.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "core/backend.hpp"
#include "core/problem.hpp"
#include "gpu/runtime/bindings.hpp"
#include "gpu/runtime/index.hpp"
#include "kernel/tracer.hpp"
#include "kernel/used_arguments.hpp"
#include "tuning/choose.hpp"

namespace lanesort::gpu {

/// A kernel that a schedule had to trace.
struct NewKernel {
  std::string key;
  ir::Kernel kernel;
  const Program* program = nullptr;  // Set by the store.
};

/// Where a schedule finds its kernels, and leaves those that it had to trace.
class KernelStore {
 public:
  virtual ~KernelStore() = default;
  virtual std::optional<const Program*> find(const std::string& key) = 0;
  virtual void add(std::span<NewKernel> kernels) = 0;
};

/// A user's callable as IR. Empty if there is none.
struct TracedCallable {
  TracedCallable() = default;
  TracedCallable(const Callable* callable, Element element);

  ir::Function function;
  std::string identity;  // Its code as bytes, for kernels' keys.
  std::uint32_t element_words = 0;
  std::vector<std::uint32_t> words_read;  // By a comparator, of either element. At least one.
};

/// The bounds that a call is planned for. A plan may later run on a shorter array, and must then need the same kernels
/// and no more scratch. So every choice goes by this length, and only grids and arguments by the actual one.
struct PlannedBounds {
  std::int64_t length = 0;
  bool wide = false;  // Indices take 64 bits.
  const TracedCallable* callable = nullptr;
};

/// Whether indices into the operand, or into scratch that is `scale` times as large, take 64 bits.
bool needs_wide_indices(const Slices& slices, const Operand& operand, const DeviceFacts& facts,
                        std::uint64_t scale = 1);
bool needs_wide_indices(const SegmentBounds& segments, const DeviceFacts& facts);
PlannedBounds planned_bounds(const CopyProblem& problem, const DeviceFacts& facts);

struct Grid {
  std::uint64_t groups = 1;  // Any number: what is past the device's limit takes further launches.
  std::uint32_t threads = 1;
  std::uint32_t resident_groups = 0;  // The occupancy to ask the compiler for. See `ir::Kernel`.
  // The same along dimensions 1 and 2, which only a recorded kernel has. These must be within the device's limits.
  std::array<std::uint32_t, 2> outer_groups{1, 1};
  std::array<std::uint32_t, 2> outer_threads{1, 1};
};

/// What a call's checks of its input write. See verdict.hpp.
struct CheckWords {
  Buffer verdict;
  Buffer counts;  // `BadInputCounts`.
};

/// A kernel that is no plain function, so that its IR is its cache key.
struct RecordedKernel {
  ir::Kernel kernel;
  std::string digest;
  ir::UsedArguments used;  // The others are bound, and not passed.
};

class Schedule;

/// A buffer that a kernel may be compiled without.
using OptionalWords = std::optional<WordSpan>;

/// Turns a launch's host arguments into the kernel's. A host type `X` has a `bind`, which gives an `X::Traced`.
///
/// Every launch binds each argument once, to record its values and compile-time settings. The traced values are then
/// empty: `bind` may pass them on, but not compute with them. A kernel that is new is bound again while it is traced.
class Binder {
 public:
  /// A compile-time setting: part of the kernel's key.
  template <class T>
  requires std::has_unique_object_representations_v<T> T setting(const T& value) {
    note({reinterpret_cast<const char*>(&value), sizeof value});
    return value;
  }
  /// The same for a setting of any length.
  void note(std::string_view bytes);

  U32 scalar(std::uint32_t value);
  /// A scalar for each word, the last padded with zeros. It gives none unless it is `tracing`.
  std::vector<U32> scalars(std::span<const std::byte> bytes);
  /// Negative numbers wrap, as the arithmetic on indices does.
  Index index(std::int64_t value);
  /// Gives the id of the kernel's memory.
  ir::Id buffer(const Buffer& buffer, ir::Type type);
  WordSpan words(const Buffer& words) { return WordSpan(buffer(words, ir::Type::u32)); }
  OptionalWords words(const std::optional<Buffer>& buffer) {
    return setting(buffer.has_value()) ? OptionalWords(words(*buffer)) : std::nullopt;
  }

  [[nodiscard]] bool tracing() const { return tracer_ != nullptr; }
  [[nodiscard]] const DeviceFacts& facts() const;
  [[nodiscard]] bool wide() const;

 private:
  friend class Schedule;
  Binder(Schedule& schedule, ir::Tracer* tracer) : schedule_(schedule), tracer_(tracer) {}

  Schedule& schedule_;
  ir::Tracer* tracer_;
  std::uint32_t buffers_ = 0;
  std::uint32_t scalars_ = 0;
};

/// A launch argument that the kernel gets as a plain `T`, and is compiled for.
template <class T>
struct Fixed {
  T value;
};
template <class T>
Fixed(T) -> Fixed<T>;

// What a kernel gets for each kind of launch argument.
template <std::same_as<std::uint32_t> T>
U32 bind_argument(Binder& binder, T value) {
  return binder.scalar(value);
}
template <std::same_as<std::int64_t> T>
Index bind_argument(Binder& binder, T value) {
  return binder.index(value);
}
inline WordSpan bind_argument(Binder& binder, const Buffer& words) { return binder.words(words); }
inline OptionalWords bind_argument(Binder& binder, const std::optional<Buffer>& words) { return binder.words(words); }
template <class T>
T bind_argument(Binder& binder, const Fixed<T>& fixed) {
  return binder.setting(fixed.value);
}
template <class T>
auto bind_argument(Binder& binder, const T& argument) -> decltype(argument.bind(binder)) {
  return argument.bind(binder);
}

class Schedule {
 public:
  /// Starts afresh. With no `kernels`, nothing is traced and the schedule can only be described.
  void reset(const DeviceFacts& facts, const Tuning& tuning, KernelStore* kernels, const PlannedBounds& planned);

  [[nodiscard]] const DeviceFacts& facts() const { return *facts_; }
  [[nodiscard]] const Tuning& tuning() const { return *tuning_; }
  [[nodiscard]] const PlannedBounds& planned() const { return planned_; }
  /// Runs `body` with another planned length, for work on scratch arrays of a fixed size.
  template <class Body>
  void with_planned_length(std::int64_t length, Body body) {
    std::swap(planned_.length, length);
    body();
    planned_.length = length;
  }

  /// An uninitialised part of the scratch.
  Buffer scratch(std::uint64_t bytes);
  Buffer scratch_words(std::uint64_t words) { return scratch(4 * words); }
  /// Scratch for an array with each slice contiguous.
  Operand scratch_array(const Slices& slices, Element element);
  /// Runs `body` and takes back the scratch that it asked for, which later launches may then reuse.
  template <class Body>
  void phase(Body body) {
    const std::uint64_t mark = scratch_in_use_;
    body();
    scratch_in_use_ = mark;
  }
  /// A part that is zero when the call's work starts. One fill serves all such parts.
  Buffer zeroed_words(std::uint64_t words);

  /// All of a call's checks share these. They lie in zeroed scratch, so the host sees no counts until `report_to`.
  const CheckWords& check_words();
  [[nodiscard]] bool checks_input() const { return check_words_.has_value(); }
  /// Makes the launches added so far count refusals in `counts`, which the host reads.
  void report_to(const Buffer& counts);

  /// Adds a launch of `kernel(group, arguments...)`. The kernel is a plain function with no captures, so `name`, which
  /// must be unique, and its arguments' settings make a complete cache key. An empty grid is compiled and not run.
  template <class... Parameters, class... Arguments>
  void launch(std::string_view name, const Grid& grid, void (*kernel)(const Group&, Parameters...),
              const Arguments&... arguments) {
    Binder noter = begin_launch(name, grid);
    (static_cast<void>(bind_argument(noter, arguments)), ...);
    if (!find_program()) {
      ir::Tracer tracer(std::string(name), {grid.threads, 1, 1}, facts_->subgroup_width);
      Binder declarer(*this, &tracer);
      const Group group = tracer.group(first_group(declarer));
      const std::tuple bound{bind_argument(declarer, arguments)...};  // Braces keep the order.
      std::apply([&](const auto&... traced) { kernel(group, traced...); }, bound);
      add_program(tracer.finish());
    }
    end_launch();
  }

  /// It binds its own arguments.
  using KernelBody = std::function<void(const Group&, Binder&)>;

  RecordedKernel record(std::string_view name, const Grid& grid, const KernelBody& body);
  /// Runs `ir::check_bodies`. A `thorough` check suits a kernel that must be compiled anyway, which takes far longer.
  void check_bodies(std::string_view name, const Grid& grid, bool thorough, const KernelBody& body);
  /// Adds a launch. `bind(binder)` binds arguments with the settings that the kernel was recorded for, in the same
  /// order. Returns whether the kernel is new to the store.
  template <class Bind>
  bool launch_recorded(std::string_view name, const Grid& grid, const RecordedKernel& recorded, const Bind& bind) {
    Binder noter = begin_launch(name, grid);
    bind(noter);
    return end_recorded_launch(recorded);
  }

  /// Hands the store all kernels that were traced since `reset` at once, so that it can compile them in parallel. It
  /// must come before `enqueue`.
  void compile();

  /// Keeps the first reason given: the outermost algorithm records its own before calling others.
  void explain(const Rationale& rationale);
  [[nodiscard]] const Rationale& rationale() const { return rationale_; }

  [[nodiscard]] std::uint64_t scratch_bytes() const { return scratch_bytes_ + zeroed_bytes_ + argument_bytes_; }
  [[nodiscard]] std::uint64_t launch_count() const;
  /// A line for each launch.
  [[nodiscard]] std::string describe_steps() const;

  void enqueue(CommandSink& backend, QueueHandle queue, const Buffer& scratch) const;

  /// Cuts the scratch between its arrays into as few ranges of at most `limit` bytes as it can. They have no memory.
  [[nodiscard]] std::vector<Buffer> scratch_pieces(std::uint64_t limit) const;
  /// As `enqueue`, once each of those pieces has been given memory of its own.
  void enqueue_in_pieces(Backend& backend, QueueHandle queue, std::span<const Buffer> pieces) const;

 private:
  friend class Binder;

  struct Step {
    std::string_view name;
    Grid grid;
    const Program* program = nullptr;
    std::size_t first_buffer = 0;
    std::size_t first_scalar = 0;
    std::size_t buffer_count = 0;
    std::size_t scalar_count = 0;
    std::optional<std::size_t> new_kernel;  // Its place in `new_kernels_`, until `compile` gives it a program.
  };

  Binder begin_launch(std::string_view name, const Grid& grid);
  /// Whether a grid may take several launches, each of which is told its first group.
  [[nodiscard]] bool splits_grids() const;
  U32 first_group(Binder& binder) const;
  void trace(ir::Tracer& tracer, const KernelBody& body);
  bool end_recorded_launch(const RecordedKernel& recorded);
  void join_into_bindings();
  void check_bindings(const Buffer& scratch) const;
  bool find_program();
  void add_program(ir::Kernel kernel);
  void end_launch();

  const DeviceFacts* facts_ = nullptr;
  const Tuning* tuning_ = nullptr;
  KernelStore* kernels_ = nullptr;
  PlannedBounds planned_;
  Rationale rationale_;
  std::vector<Step> steps_;
  std::vector<NewKernel> new_kernels_;
  std::string key_;
  Bindings bindings_;  // Of the latest launch, if the device has them.
  std::optional<CheckWords> check_words_;
  std::uint64_t scratch_in_use_ = 0;
  std::uint64_t scratch_bytes_ = 0;
  std::uint64_t zeroed_bytes_ = 0;    // The zeroed parts follow the others in the scratch,
  std::uint64_t argument_bytes_ = 0;  // and arguments that are too large to pass directly come last.
  // `enqueue` fills in the scratch's place and each launch's first group. With bindings, the buffers are their ranges.
  mutable std::vector<Buffer> buffers_;
  mutable std::vector<std::uint32_t> scalars_;
};

}  // namespace lanesort::gpu
