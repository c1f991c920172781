// Each allocation and each call to a driver fails in turn, on a device that is opened afresh each time.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <optional>
#include <thread>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "backends/surroundings.hpp"
#include "backends/vulkan/driver.hpp"
#include "core/shortage.hpp"
#include "cpu/cpu.hpp"
#include "cpu/runtime/scratch.hpp"
#include "faults/injection.hpp"

namespace lanesort::test {
namespace {

using Words = std::vector<std::uint32_t>;
using Part = View<std::uint32_t>;

/// Three equal parts of one array. Each holds words in no order, but for `sorted`. The keys start with `bounds`.
struct Operands {
  Part keys, sorted, out;
  const std::vector<Column>& columns;

  /// They serve as indices, ranks and offsets.
  static constexpr std::array<std::uint32_t, 4> bounds{0, 3, 40, 90};
  [[nodiscard]] Part indices() const { return keys.slice(0, bounds.size()); }
  [[nodiscard]] Segments segments() const { return Segments::from_offsets(indices()); }
  [[nodiscard]] Part total() const { return out.slice(out.size() - 1, out.size()); }
};

/// One of two parts that leave room for a total, and for one more element each.
Part half(const Part& part, std::int64_t number, std::int64_t more = 0) {
  const std::int64_t size = part.size() / 2 - 2;
  return part.slice(number * (size + 1), number * (size + 1) + size + more);
}

struct Workload {
  const char* name;
  void (*run)(const Operands&);
};

// Tiny tiles take short arrays through several launches.
const Merge tiny_merge{.block_size = 32, .items_per_thread = 2};
const Radix tiny_radix{.block_size = 32, .items_per_thread = 2};

const Workload merge_sort{"sort", [](const Operands& x) { sort(x.keys, {.algorithm = tiny_merge}); }};
const Workload user_kernel{"parallel_for", [](const Operands& x) {
                             parallel_for(
                                 Items{x.keys.size()}, [](auto at, auto out, auto in) { out[at] = in[at] + 1U; }, x.out,
                                 x.keys);
                           }};
const Workload other_calls[] = {
    {"sort_by_key", [](const Operands& x) { sort_by_key(x.keys, x.out, {.algorithm = tiny_radix}); }},
    {"argsort", [](const Operands& x) { argsort(x.keys, x.out); }},
    {"staged sort",
     [](const Operands& x) {
       sort(x.keys.reshape({4, -1}).transpose(), {.axis = all_axes});
     }},
    {"top_k", [](const Operands& x) { top_k(x.keys, 9, x.sorted.slice(0, 9), x.out.slice(0, 9)); }},
    {"lexsort", [](const Operands& x) { lexsort(x.columns, x.out); }},
    {"searchsorted", [](const Operands& x) { searchsorted(x.sorted, x.keys, x.out); }},
    {"scan", [](const Operands& x) { inclusive_scan(x.keys, x.keys); }},
    {"plan", [](const Operands& x) { plan_sort_copy(x.keys, x.out).run(x.keys, x.out); }},
    {"copy", [](const Operands& x) { copy(x.keys, x.out); }},
    user_kernel,
    {"take", [](const Operands& x) { take(x.sorted, x.indices(), x.out.slice(0, 4)); }},
    {"kth", [](const Operands& x) { kth(x.keys, x.indices(), x.sorted.slice(0, 4), x.out.slice(0, 4)); }},
    {"top_k of segments",
     [](const Operands& x) {
       top_k(x.keys, 5, x.sorted.slice(0, 15).reshape({3, 5}), x.out.slice(0, 15).reshape({3, 5}),
             {.segments = x.segments(), .sorted = false});
     }},
    {"merge", [](const Operands& x) { merge(half(x.sorted, 1), half(x.sorted, 0), x.out.slice(0, x.out.size() - 4)); }},
    {"merge_by_key",
     [](const Operands& x) {
       const Part a = half(half(x.sorted, 0), 0);
       const Part b = half(half(x.sorted, 0), 1);
       merge_by_key(a, b, b, a, x.out.slice(0, 2 * a.size()), x.keys.slice(0, 2 * a.size()));
     }},
    {"copy_if", [](const Operands& x) { copy_if(half(x.sorted, 0), half(x.keys, 0), half(x.out, 0), x.total()); }},
    {"staged unique",
     [](const Operands& x) {
       unique(half(x.keys, 0).reshape({2, -1}).transpose(), half(x.out, 0), x.total());
     }},
    {"run_length_encode",
     [](const Operands& x) {
       run_length_encode(half(x.sorted, 0), half(x.out, 0), half(x.out, 1, 1), x.total(), {.bits = {16, 32}});
     }},
    {"reduce_by_key",
     [](const Operands& x) {
       reduce_by_key(half(x.sorted, 0), half(x.keys, 0), half(x.out, 0), half(x.out, 1), x.total(), {.bits = {16, 32}});
     }},
    {"reduce", [](const Operands& x) { reduce(x.keys, x.total(), 1U); }},
    {"reduce of counted segments",
     [](const Operands& x) {
       reduce(x.sorted, x.out.slice(0, 3), 1U, {.segments = x.segments(), .count = x.keys.slice(1, 2)});
     }},
    {"sort_by_key of rows",
     [](const Operands& x) {
       sort_by_key(x.keys.slice(0, x.keys.size() / 5), x.out.reshape({-1, 5}));
     }},
    {"planned kernel with a count",
     [](const Operands& x) {
       const KernelOptions options{.count = x.keys.slice(3, 4)};
       const Items items{x.out.size()};
       plan_parallel_for(
           options, items, [](auto at, auto out) { out[at] = 7U; }, x.out)
           .run(options, items, x.out);
     }},
};

enum class Outcome : std::uint8_t { done, out_of_memory, device_error };

/// One run of a workload with one fault.
struct Attempt {
  const Opener& open;
  const Workload& workload;
  const Words& input;
  const Words& expected;
  Injection plan;
  bool from_the_start = false;  // The fault may also strike the opening of the device and the copies.
  std::string cache;            // The kernel cache until the fault has struck, if it is not the usual one.

  Outcome outcome = Outcome::done;
  const char* problem = nullptr;
  std::string message;

  /// On a thread of its own, so that what a thread keeps between calls is made and freed each time.
  void run() {
    std::thread([this] {
      injection().counts_memory = true;
      try {
        run_and_recover();
      } catch (const std::exception& error) {
        problem = "the wrong error, or a device that no longer works";
        message = error.what();
      }
    }).join();
  }

  void run_and_recover() {
    std::optional<Device> device;
    std::optional<Array<std::uint32_t>> array;
    std::vector<Column> columns;
    Words found(input.size());
    const auto part = [&](std::size_t number) {
      return array->slice(number * input.size() / 3, (number + 1) * input.size() / 3);
    };
    const auto load = [&] {
      if (!device) device = open ? open_device() : Device();
      if (!array) array.emplace(*device, Shape{input.size()});
      copy(input, *array);
    };
    const auto call = [&] { workload.run({part(0), part(1), part(2), columns}); };
    const auto holds = [&](const Words& words) {
      copy(*array, found);
      return found == words;
    };

    Injection& state = injection();
    plan.counts_memory = true;
    bool in_call = false;
    try {
      std::optional<Variable> other_cache;
      if (!cache.empty()) other_cache.emplace("LANESORT_CACHE_DIR", cache.c_str());
      const Disarming disarming;
      if (!from_the_start) {
        load();
        columns = {{part(1)}, {part(0)}};
      }
      state = plan;
      if (from_the_start) load();
      state.writes = 0;
      in_call = true;
      call();
      in_call = false;
      if (!from_the_start) state.fault = Fault::none;
      device->queue().wait();
      if (!holds(expected)) problem = "a wrong result and no error";
    } catch (const OutOfMemory&) {
      outcome = Outcome::out_of_memory;
    } catch (const DeviceError&) {
      outcome = Outcome::device_error;
    }
    plan.struck = state.struck;

    if (outcome == Outcome::out_of_memory && plan.fault == Fault::failure) problem = "OutOfMemory with no shortage";
    const bool short_of_room = plan.fault == Fault::shortage && (state.struck_role & allocates) != 0;
    if (outcome == Outcome::device_error && (short_of_room || !open)) problem = "DeviceError for a shortage";
    if (in_call && (outcome == Outcome::out_of_memory || state.writes == 0) && !holds(input)) problem = "touched data";
    load();
    columns = {{part(1)}, {part(0)}};
    call();
    if (!holds(expected)) problem = "a wrong result afterwards";
  }

  /// As `Device::open` does.
  [[nodiscard]] Device open_device() const {
    try {
      return detail::adopt(open());
    } catch (const std::bad_alloc&) {
      throw_host_shortage();
    }
  }

  struct Disarming {
    ~Disarming() { injection().fault = Fault::none; }
  };
};

class Faults : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    cpu::set_threads(on_cpu() ? 0 : 1);  // Faults strike one thread, so it must compile all the kernels.
    if (!hookers().contains(GetParam())) GTEST_SKIP() << "the build has no such back end";
    try {
      open_ = hookers()[GetParam()](hooks_);
    } catch (const Unsupported& error) {
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] const Opener& opener() const { return open_; }
  [[nodiscard]] static bool on_cpu() { return GetParam() == "cpu"; }
  [[nodiscard]] static bool has_driver() { return !on_cpu() && GetParam() != "sim"; }

  /// Tracing a kernel allocates thousands of times, and a driver takes long to open a device.
  [[nodiscard]] static bool tries_all() { return std::getenv("LANESORT_TEST_ALL_FAULTS") != nullptr; }

  struct Reach {
    bool from_the_start = false;
    bool compilers_only = false;
    bool sparse = false;  // Later turns are tried further and further apart.
  };

  /// Gives the number of attempts that ended in an error.
  int sweep(const Workload& workload, Fault fault, Reach reach) {
    // On the CPU, enough for scratch that is mapped and for a second thread.
    Words input(3 * (on_cpu() ? 70000 : 100));
    for (std::size_t i = 0; i < input.size(); ++i) input[i] = i * 3 / input.size() == 1 ? i << 13 : i * 2654435761U;
    std::ranges::copy(Operands::bounds, input.begin());
    Words expected = input;
    const Part all = view(expected.data(), {expected.size()});
    const auto part = [&](std::size_t number) {
      return all.slice(number * all.size() / 3, (number + 1) * all.size() / 3);
    };
    workload.run({part(0), part(1), part(2), {{part(1)}, {part(0)}}});

    int errors = 0;
    std::int64_t usual_growth = 0;
    // Two runs with no fault come first: one fills the caches, and one shows what a thread's start leaves uncounted.
    for (std::int64_t turn = -2;; turn += reach.sparse && turn > 0 && !tries_all() ? 1 + turn / 2 : 1) {
      const TemporaryFolder empty;
      Attempt attempt{open_,
                      workload,
                      input,
                      expected,
                      {turn < 0 ? Fault::none : fault, reach.compilers_only ? compiles : 0U, turn},
                      reach.from_the_start,
                      reach.compilers_only && turn >= 0 ? empty.path() : ""};
      if (on_cpu()) drop_idle_scratch();
      const std::int64_t before = live_host_allocations;
      attempt.run();
      const std::int64_t growth = live_host_allocations - before;
      if (turn == -1) usual_growth = growth;
      if (live_driver_objects.exchange(0) != 0) attempt.problem = "a driver's object leaked";
      // glslang keeps memory for each thread that compiles, as one does if a binary fails to load.
      // The stand-in keeps each stream's record, so a run that fails before it makes one grows less than usual.
      if (turn >= 0 && growth > usual_growth && GetParam() != "vulkan") attempt.problem = "host memory leaked";
      if (attempt.problem != nullptr) {
        ADD_FAILURE() << attempt.problem << ": " << workload.name << ", fault " << static_cast<int>(fault)
                      << " at turn " << turn << " in " << attempt.plan.struck << " " << attempt.message;
        return errors;
      }
      if (turn >= 0 && attempt.plan.struck == nullptr) return errors;
      errors += attempt.outcome != Outcome::done ? 1 : 0;
    }
  }

  /// The search for a block that none can be frees them all.
  static void drop_idle_scratch() { EXPECT_THROW(cpu::Scratch(SIZE_MAX), OutOfMemory); }

 private:
  static inline const TemporaryFolder cache_;
  const Variable use_cache_{"LANESORT_CACHE_DIR", cache_.path().c_str()};
  const Variable two_threads_{"LANESORT_THREADS", "2"};
  Hooks hooks_;
  Opener open_;
};

TEST_P(Faults, OfTheDriverFromOpeningToTheLastCopy) {
  if (on_cpu()) GTEST_SKIP() << "it has no driver";
  for (const Fault fault : {Fault::shortage, Fault::failure}) {
    EXPECT_GT(sweep(merge_sort, fault, {.from_the_start = true}), 5);
  }
}

TEST_P(Faults, OfTheCompiler) {
  if (on_cpu()) GTEST_SKIP() << "it has no compiler";
  for (const Fault fault : {Fault::shortage, Fault::failure}) {
    EXPECT_GT(sweep(user_kernel, fault, {.compilers_only = true}), 0);
  }
}

TEST_P(Faults, OfTheHostsMemoryFromOpeningToTheLastCopy) {
  for (const Fault fault : {Fault::one_allocation, Fault::every_allocation}) {
    EXPECT_GT(sweep(merge_sort, fault, {.from_the_start = true, .sparse = !on_cpu()}), 2);
  }
}

TEST_P(Faults, InEveryCall) {
  if (has_driver() && GetParam() != "cuda" && !tries_all())
    GTEST_SKIP() << "LANESORT_TEST_ALL_FAULTS=1 runs it here too";
  for (const Workload& workload : other_calls) {
    if (!on_cpu()) {
      EXPECT_GT(sweep(workload, Fault::shortage, {}), 0) << workload.name;
    }
    if (!has_driver()) sweep(workload, Fault::every_allocation, {.sparse = !on_cpu()});
  }
}

TEST_P(Faults, OfEveryAllocationInAnArgsortOfAMillion) {
  if (!on_cpu() && !tries_all()) GTEST_SKIP() << "LANESORT_TEST_ALL_FAULTS=1 runs it on every back end";
  constexpr std::uint32_t length = 1000000;
  Words input(3 * length);
  for (std::uint32_t i = 0; i < length; ++i) input[i] = i * 7 % length;
  Words expected = input;
  for (std::uint32_t i = 0; i < length; ++i) expected[2 * length + input[i]] = i;
  const Workload workload{"argsort", [](const Operands& x) { argsort(x.keys, x.out); }};
  Attempt attempt{opener(), workload, input, expected, {Fault::every_allocation}};
  drop_idle_scratch();
  attempt.run();
  EXPECT_EQ(attempt.outcome, Outcome::out_of_memory);
  EXPECT_STREQ(attempt.problem, nullptr) << attempt.message;
}

INSTANTIATE_TEST_SUITE_P(, Faults, testing::Values("cpu", "sim", "cuda", "hip", "opencl", "vulkan"),
                         [](const auto& info) { return info.param; });

TEST(Callables, KeepTheirOwnBadAlloc) {
  Words keys{3, 1, 2};
  EXPECT_THROW(sort(keys, less([](std::uint32_t, std::uint32_t) -> bool { throw std::bad_alloc(); })), std::bad_alloc);
}

class VulkanFaults : public testing::Test {
 protected:
  void SetUp() override {
    if (!hookers().contains("vulkan")) GTEST_SKIP() << "the build has no such back end";
    try {
      hookers()["vulkan"](hooks);
    } catch (const Unsupported& error) {
      GTEST_SKIP() << error.what();
    }
    backend = backends::vulkan::open_minimal("0");
  }

  Hooks hooks;
  std::unique_ptr<Backend> backend;
};

TEST_F(VulkanFaults, MemoryThatIsReleasedInFlightCountsTowardsTheLimitOnAllocations) {
  const std::int64_t before = live_driver_objects;
  const Buffer word{backend->allocate(4), 0, 4};
  backend->zero(backend->own_queue(), word);
  std::int64_t most = 0;
  for (int i = 0; i < 4200; ++i) {
    backend->release(backend->allocate(4));
    most = std::max(most, (live_driver_objects - before) / 2);  // Each has a buffer too.
  }
  EXPECT_GT(most, 4000);
  EXPECT_LE(most, 4096);
  backend->release(word.memory);
}

// A batch holds the commands of every thread that has recorded since the last one started.
TEST_F(VulkanFaults, AThreadIsToldIfAnotherLosesItsWork) {
  const Buffer word{backend->allocate(4), 0, 4};
  backend->zero(backend->own_queue(), word);
  std::thread([&] {
    injection().fault = Fault::shortage;
    EXPECT_THROW(backend->flush(backend->own_queue()), DeviceError);
  }).join();
  EXPECT_THROW(backend->flush(backend->own_queue()), DeviceError);
  EXPECT_NO_THROW(backend->wait(backend->own_queue()));
  backend->release(word.memory);
}

}  // namespace
}  // namespace lanesort::test
