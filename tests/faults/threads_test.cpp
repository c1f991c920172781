// Eight threads on one device, from its opening on. `./dev sanitize --threads` runs this under ThreadSanitizer.
#include <gtest/gtest.h>

#include <latch>
#include <mutex>
#include <optional>
#include <thread>

#include <lanesort/cuda.hpp>
#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

namespace lanesort::test {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr std::uint32_t thread_count = 8;

class EightThreads : public testing::TestWithParam<std::string> {
 protected:
  void work(std::uint32_t number) {
    start_.arrive_and_wait();
    const Device device = Device::open(GetParam());
    const std::size_t longest = device == Device() ? 300000 : 300;  // On the CPU, enough to share among threads.
    const SortOptions options{.algorithm = Merge{.block_size = 32, .items_per_thread = 2}, .threads = 3};
    std::call_once(planned_, [&] { plan_ = plan_sort(Array<std::uint32_t>(device, {longest}), options); });

    for (std::size_t turn = 0; turn < 3; ++turn) {
      Words input(longest / (3 - turn) - number);  // The lengths grow, and so does the pool's scratch.
      Words order(input.size());
      Words sums(input.size());
      for (std::size_t i = 0; i < input.size(); ++i) {
        input[i] = (i * 1000003 + number) % input.size();  // A permutation, since that factor is prime.
        order[input[i]] = i;
        sums[i] = i * (i + 1) / 2 + (i + 1) * number;
      }

      auto keys = to_device(device, input);
      Array<std::uint32_t> indices(device, {input.size()});
      Array<std::byte> scratch(device, {plan_->scratch_bytes()});
      argsort(keys, indices, options);
      EXPECT_TRUE(to_host(indices) == order);
      // Half of the threads have scratch of their own, and on CUDA half have a stream of their own.
      const Queue queue = GetParam() == "cuda" && number >= thread_count / 2
                              ? cuda::queue(reinterpret_cast<CUstream_st*>(2))
                              : device.queue();
      plan_->run(keys, number % 2 == 0 ? RunOptions{.queue = queue} : RunOptions{.queue = queue, .scratch = scratch});
      queue.wait();
      parallel_for(
          Items{input.size()}, [](auto at, auto x, auto step) { x[at] = x[at] + step; }, keys, number);
      inclusive_scan(keys, keys, {.threads = 3});
      EXPECT_TRUE(to_host(keys) == sums);
    }
  }

 private:
  std::latch start_{thread_count};
  std::once_flag planned_;
  std::optional<Plan> plan_;
};

TEST_P(EightThreads, ShareADeviceItsKernelsItsPoolAndAPlan) {
  std::vector<std::jthread> threads;
  for (std::uint32_t number = 0; number < thread_count; ++number) threads.emplace_back([=, this] { work(number); });
}

INSTANTIATE_TEST_SUITE_P(, EightThreads, testing::Values("cpu", "sim", "cuda", "hip"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace lanesort::test
