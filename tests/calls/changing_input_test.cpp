// Input that changes during a call gives any result, but the call ends and stays in bounds. The simulator fails one
// that does not, and its observer plays the other writer.
#include <cstring>

#include <lanesort/lanesort.hpp>

#include "api/runtime.hpp"
#include "backends/sim/allocation.hpp"
#include "kernel/kernel.hpp"
#include "support/devices.hpp"
#include "support/keys.hpp"
#include "tuning/tables.hpp"

namespace lanesort::test {
namespace {

/// Changed keys may get the same position. The simulator would report that as a race, unless the stores are atomic.
void make_global_stores_atomic(ir::Kernel& kernel) {
  for (ir::Instruction& instruction : kernel.code) {
    if (instruction.op != ir::Op::store) continue;
    const ir::Memory& memory = kernel.memories[instruction.memory];
    if (memory.space == ir::Space::global && memory.type == ir::Type::u32) instruction.op = ir::Op::atomic_store;
  }
}

/// A simulator that keeps overwriting one array, with zeros, random bytes and ones in turn.
class RewritingDevice {
 public:
  RewritingDevice(std::string_view profile, std::uint32_t subgroup_width)
      : device_(simulator(profile, [&](backends::sim::Options& o) {
          o.facts.subgroup_width = subgroup_width;
          o.facts.wide_integers = false;  // So that 64-bit keys are stored as words, which can be atomic.
          o.patience = 1 << 12;
          o.edit = make_global_stores_atomic;
          o.observer = [this](const backends::sim::Event& event) { observe(event); };
        })) {}

  [[nodiscard]] const Device& device() const { return device_; }

  /// The simulator refuses to read what was never written, so outputs and scratch start as this.
  template <class T>
  [[nodiscard]] Array<T> filled(std::int64_t length, T value = 0) const {
    return to_device(device_, std::vector<T>(length, value));
  }

  /// Runs `call` while `input` changes after every `period` accesses, and gives the work that it did.
  backends::sim::Counters run(const detail::ArrayRef& input, std::int64_t period, const std::function<void()>& call) {
    take_counters(device_);
    input_ = static_cast<backends::sim::Allocation*>(input.memory);
    period_ = period;
    accesses_ = 0;
    EXPECT_NO_THROW(call());
    EXPECT_GT(accesses_, 2 * period);
    input_ = nullptr;
    return take_counters(device_);
  }

 private:
  void observe(const backends::sim::Event& /*event*/) {
    if (input_ == nullptr || accesses_++ % period_ != 0) return;
    const std::int64_t turn = accesses_ / period_ % 3;
    std::vector<std::uint8_t>& bytes = input_->bytes;
    if (turn != 0) {
      std::memset(bytes.data(), turn == 1 ? 0xff : 0, bytes.size());
      return;
    }
    for (std::size_t i = 0; i + 8 <= bytes.size(); i += 8) {
      const std::uint64_t word = random_();
      std::memcpy(&bytes[i], &word, 8);
    }
  }

  Random random_{1};
  backends::sim::Allocation* input_ = nullptr;
  std::int64_t period_ = 1;
  std::int64_t accesses_ = 0;
  Device device_;
};

constexpr std::int64_t ample_scratch = 1 << 20;

TEST(ChangingInput, RadixSortsStayInBounds) {
  struct Path {
    std::string_view profile;
    std::uint32_t subgroup_width;
    std::string kernel;
  };
  for (const Path& path :
       {Path{"nvidia", 32, "onesweep_pass"}, Path{"apple", 32, "onesweep_pass"}, Path{"apple", 2, "radix_downsweep"}}) {
    SCOPED_TRACE(path.profile);
    RewritingDevice rig(path.profile, path.subgroup_width);
    auto keys = rig.filled<std::uint32_t>(1500);
    auto values = rig.filled<std::uint32_t>(1500);
    auto scratch = rig.filled<std::uint8_t>(ample_scratch);
    const SortOptions options{.algorithm = Radix{64, 4}, .scratch = scratch};
    for (const std::int64_t period : {1000, 7000, 11'000})
      EXPECT_TRUE(
          rig.run(keys.erased(), period, [&] { sort_by_key(keys, values, options); }).by_kernel.contains(path.kernel));
  }
}

TEST(ChangingInput, TheHybridSortStaysInBounds) {
  RewritingDevice rig("nvidia", 32);
  detail::Access::runtime(rig.device())->retune({{{tuning::hybrid_msd, {}, {256}}, {tuning::tiles, {}, {64, 8}}}});
  auto keys = rig.filled<std::uint64_t>(5000);
  auto scratch = rig.filled<std::uint8_t>(ample_scratch);
  const SortOptions options{.algorithm = Radix{}, .scratch = scratch};
  EXPECT_TRUE(rig.run(keys.erased(), 50'000, [&] { sort(keys, options); }).by_kernel.contains("finish_buckets"));
}

TEST(ChangingInput, TopKStaysInBounds) {
  struct Path {
    std::int64_t length;
    std::int64_t k;
    bool sorted;
    std::string kernel;
  };
  for (const Path& path : {Path{60'000, 64, true, "filter_round"}, Path{20'000, 9000, false, "gather_top_k"}}) {
    for (const std::uint8_t garbage : {0, 0x7f}) {
      SCOPED_TRACE(path.kernel);
      RewritingDevice rig("nvidia", 32);
      auto keys = rig.filled<std::uint32_t>(path.length);
      auto values = rig.filled<std::uint32_t>(path.k);
      auto indices = rig.filled<std::int32_t>(path.k);
      auto scratch = rig.filled(ample_scratch, garbage);
      TopKOptions options{.scratch = scratch};
      options.sorted = path.sorted;
      const auto call = [&] { top_k(keys, path.k, values, indices, options); };
      EXPECT_TRUE(rig.run(keys.erased(), 10'000, call).by_kernel.contains(path.kernel));
    }
  }
}

TEST(ChangingInput, KthAndMergeStayInBounds) {
  constexpr std::int64_t length = 40'000;
  RewritingDevice rig("nvidia", 32);
  auto keys = rig.filled<std::uint32_t>(length);
  auto scratch = rig.filled<std::uint8_t>(ample_scratch, 0x7f);

  const auto ranks = to_device(rig.device(), std::vector<std::int32_t>{5, length / 2, -1});
  auto values = rig.filled<std::uint32_t>(3);
  auto indices = rig.filled<std::int32_t>(3);
  const auto select = [&] { kth(keys, ranks, values, indices, {.scratch = scratch}); };
  EXPECT_TRUE(rig.run(keys.erased(), 10'000, select).by_kernel.contains("kth_in_group"));

  const auto other = rig.filled<std::uint32_t>(5000, 1 << 30);
  auto merged = rig.filled<std::uint32_t>(length + 5000);
  const auto merge_both = [&] { merge(keys, other, merged, {.scratch = scratch}); };
  EXPECT_TRUE(rig.run(keys.erased(), 10'000, merge_both).by_kernel.contains("merge_tiles"));
}

}  // namespace
}  // namespace lanesort::test
