// The options `device`, `memory` and `temporary_folder`, through the public calls, against the standard library.
#include <gtest/gtest.h>
#ifndef _WIN32
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <span>

#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "api/internal.hpp"
#include "backends/sim/sim.hpp"
#include "backends/surroundings.hpp"

namespace lanesort::external_test {
namespace {

using Keys = std::vector<std::uint32_t>;
using Positions = std::vector<std::int64_t>;

constexpr std::uint64_t little = 64 << 10;

/// With many ties.
Keys random_keys(std::size_t size, std::uint32_t mask = 0x83838383) {
  std::mt19937 random(1);
  Keys keys(size);
  for (std::uint32_t& key : keys) key = static_cast<std::uint32_t>(random()) & mask;
  return keys;
}

Positions stable_order(const Keys& keys) {
  Positions order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return keys[i]; });
  return order;
}

Keys gather(const Keys& keys, const Positions& order) {
  Keys result;
  for (const std::int64_t i : order) result.push_back(keys[i]);
  return result;
}

Device small_gpu(std::uint64_t memory_bytes) {
  backends::sim::Options options = backends::sim::profile("nvidia");
  options.facts.memory_bytes = memory_bytes;
  return detail::adopt(backends::sim::make(options));
}

template <class Failure>
void expect_failure(const std::function<void()>& call, const std::string& cause) {
  try {
    call();
    ADD_FAILURE() << "no error for " << cause;
  } catch (const Failure& error) {
    EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
  }
}

/// Values of 1 KiB make a call that is quick to run take more scratch than a small limit allows.
struct Pairs {
  using Value = std::array<std::uint32_t, 256>;

  Pairs() : values(keys.size()) {
    for (std::uint32_t i = 0; i < keys.size(); ++i) values[i].front() = values[i].back() = i;
  }

  [[nodiscard]] Positions order() const {
    Positions result;
    for (const Value& value : values) result.push_back(value.front() == value.back() ? value.front() : 0);
    return result;
  }

  Keys keys = random_keys(30'000);
  std::vector<Value> values;
};

TEST(DeviceOption, HostArraysAreOffloadedInPieces) {
  const Device gpu = small_gpu(20'000);
  const Keys keys = random_keys(6001);
  const Positions order = stable_order(keys);
  for (const std::uint64_t memory : {std::uint64_t{0}, little}) {
    Positions indices(keys.size());
    argsort(keys, indices, {.device = gpu, .memory = memory});
    EXPECT_EQ(indices, order);
  }
  EXPECT_GT(detail::take_simulated_work(gpu)->launches, 8);

  Keys sums = keys;
  Keys expected(keys.size());
  exclusive_scan(sums, sums, 7U, {.device = gpu});
  std::exclusive_scan(keys.begin(), keys.end(), expected.begin(), 7U);
  EXPECT_EQ(sums, expected);
}

TEST(DeviceOption, TakeGoesInPiecesAndChecksItsIndicesFirst) {
  const Device gpu = small_gpu(20'000);
  const Keys table = random_keys(40 * 300);
  Positions rows{39, -40, 7, 7, 0, 21};
  Keys taken(6 * 300);
  Keys expected;
  for (const std::int64_t row : rows) std::copy_n(&table[(row + 40) % 40 * 300], 300, std::back_inserter(expected));
  const auto take_rows = [&] {
    take(view(table.data(), {40, 300}), view(rows.data(), {2, 3}), view(taken.data(), {2, 3, 300}),
         {.axis = 0, .device = gpu});
  };
  take_rows();
  EXPECT_EQ(taken, expected);
  rows = {0, 1, 2, 3, 4, 40};
  expect_failure<InvalidArgument>(take_rows, "index 40 is out of range");
  EXPECT_EQ(taken, expected);

  const Keys picks = random_keys(5000, 255);
  taken.resize(picks.size());
  take_along_axis(view(table.data(), {256}), picks, taken, {.device = gpu});
  EXPECT_EQ(taken, gather(table, {picks.begin(), picks.end()}));
  expect_failure<OutOfMemory>([&] { take(table, picks, taken, {.device = gpu}); }, "cannot be cut");
}

TEST(DeviceOption, AnEmptyInputHasATotalOfZero) {
  const Keys none;
  Keys keys;
  Positions offsets{7};
  std::int64_t total = 7;
  run_length_encode(none, keys, offsets, total, {.device = small_gpu(20'000)});
  EXPECT_EQ(total, 0);
  EXPECT_EQ(offsets, Positions{0});
}

TEST(DeviceOption, ABadRankIsCalledARank) {
  const Keys keys = random_keys(10);
  const Positions ranks{10};
  Keys values(1);
  Positions indices(1);
  expect_failure<InvalidArgument>([&] { kth(keys, ranks, values, indices, {.device = small_gpu(20'000)}); },
                                  "rank 10 is out of range");
}

TEST(DeviceOption, ACallableOrdersWholeSlicesOnly) {
  const Device gpu = small_gpu(20'000);
  const auto low_byte = by([](auto key) { return key & 255U; });
  Keys keys = random_keys(6000);
  Keys expected = keys;
  expect_failure<OutOfMemory>([&] { sort(keys, low_byte, {.device = gpu}); }, "a call with a callable cannot be cut");
  EXPECT_EQ(keys, expected);

  sort(view(keys.data(), {60, 100}), low_byte, {.device = gpu});
  for (auto row = expected.begin(); row != expected.end(); row += 100) {
    std::ranges::stable_sort(row, row + 100, {}, [](std::uint32_t key) { return key & 255U; });
  }
  EXPECT_EQ(keys, expected);
}

TEST(DeviceOption, TheArraysOwnDeviceMakesAnOrdinaryCall) {
  const Device gpu = small_gpu(20'000);
  Keys keys{3, 2, 1};
  const Keys count{2};
  sort(keys, {.count = count, .device = Device()});
  EXPECT_EQ(keys, (Keys{2, 3, 1}));
  auto resident = to_device(gpu, keys);
  plan_sort(resident, {.device = gpu}).run(resident);
  EXPECT_EQ(to_host(resident), (Keys{1, 2, 3}));
}

TEST(ExternalOptions, WhatCannotGoWithThemIsRefusedByName) {
  const Device gpu = small_gpu(20'000);
  Keys keys{3, 2, 1};
  Keys other{2};
  auto resident = to_device(gpu, keys);
  expect_failure<InvalidArgument>([&] { lanesort::sort(keys, {.memory = little - 1}); }, "the least is 65536");
  expect_failure<InvalidArgument>([&] { sort(resident, {.memory = little}); }, "memory is for host arrays");
  expect_failure<InvalidArgument>([&] { sort(resident, {.device = Device()}); }, "device is for host arrays");
  expect_failure<Unsupported>([&] { sort(keys, {.count = other, .memory = little}); }, "count cannot go with memory");
  expect_failure<Unsupported>([&] { sort(keys, {.scratch = other, .memory = little}); }, "scratch cannot go");
  expect_failure<Unsupported>([&] { sort(keys, {.queue = gpu.queue(), .device = gpu}); }, "queue cannot go");
  expect_failure<Unsupported>([&] { std::ignore = plan_sort(keys, {.device = gpu}); }, "a plan takes neither");
  EXPECT_EQ(keys, (Keys{3, 2, 1}));
}

TEST(MemoryOption, PairsGoByWayOfTheTemporaryFolder) {
  Pairs pairs;
  const Keys keys = pairs.keys;
  const test::TemporaryFolder temporary;
  const std::filesystem::path& folder = temporary.path();
  const auto sort_by_way_of = [&](const std::filesystem::path& path) {
    sort_by_key(pairs.keys, pairs.values, {.memory = 1 << 20, .temporary_folder = path});
  };
  expect_failure<InvalidArgument>([&] { sort_by_way_of(folder / "absent"); }, "absent: No such file");
  EXPECT_EQ(pairs.keys, keys);
  sort_by_way_of(folder);
  EXPECT_EQ(pairs.order(), stable_order(keys));
  EXPECT_EQ(pairs.keys, gather(keys, stable_order(keys)));
}

#ifndef _WIN32
TEST(MemoryOption, AFullDiskLosesNothing) {
  Pairs pairs;
  const Keys keys = pairs.keys;
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{8 << 20, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  expect_failure<Error>([&] { sort_by_key(pairs.keys, pairs.values, {.memory = 1 << 20}); },
                        "cannot write a temporary");
  // Keys that could be flattened where they lie must not be sorted while their values are in a temporary file.
  const auto columns = view(pairs.values.data(), {2, 15'000}).transpose();
  expect_failure<Error>(
      [&] {
        sort_by_key(view(pairs.keys.data(), {15'000, 2}), columns, {.axis = all_axes, .memory = 1 << 20});
      },
      "cannot write a temporary");
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(pairs.keys, keys);
  EXPECT_EQ(gather(keys, pairs.order()), keys);
}
#endif

TEST(MemoryOption, ACancelledSortKeepsItsPairs) {
  static int polls_left = 0;
  bool finished = false;
  int polls = 0;
  for (; !finished; polls = 3 * polls + 1) {
    Pairs pairs;
    const Keys keys = pairs.keys;
    polls_left = polls;
    finished = detail::run_cancellable([&] { sort_by_key(pairs.keys, pairs.values, {.memory = 4 << 20}); },
                                       []() noexcept { return polls_left-- == 0; }, {});
    Positions order = pairs.order();
    ASSERT_EQ(pairs.keys, gather(keys, order));
    std::ranges::sort(order);
    ASSERT_EQ(std::ranges::adjacent_find(order), order.end());
  }
  EXPECT_GT(polls, 4);
}

TEST(ReleaseMemory, GivesBackADevicesPool) {
  const Device gpu = small_gpu(1 << 20);
  auto keys = to_device(gpu, random_keys(10'000));
  sort(keys);
  // Unlike the library's own allocations, the back end's do not empty the pool when they fail.
  Backend& backend = *detail::backend_of(gpu);
  EXPECT_THROW(backend.allocate((1 << 20) - 50'000), OutOfMemory);
  release_memory();
  backend.release(backend.allocate((1 << 20) - 50'000));
}

#ifdef __linux__

/// A file of keys, mapped.
class Mapping {
 public:
  Mapping(const Keys& contents, int flags) : bytes_(contents.size() * sizeof contents[0]), file_(std::tmpfile()) {
    std::fwrite(contents.data(), 1, bytes_, file_);
    std::fflush(file_);
    void* const data = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, flags, fileno(file_), 0);
    keys = {static_cast<std::uint32_t*>(data), contents.size()};
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    munmap(keys.data(), bytes_);
    std::fclose(file_);
  }

  [[nodiscard]] Keys contents() const { return {keys.begin(), keys.end()}; }

  std::span<std::uint32_t> keys;

 private:
  std::size_t bytes_;
  std::FILE* file_;
};

std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST(MemoryOption, NoKindOfMappingLosesWhatWasWrittenToIt) {
  const Keys keys = random_keys(600'000);
  Keys sums(keys.size());
  std::inclusive_scan(keys.begin(), keys.end(), sums.begin());
  for (const int flags : {MAP_SHARED, MAP_PRIVATE, MAP_SHARED | MAP_ANONYMOUS, MAP_PRIVATE | MAP_ANONYMOUS}) {
    const Mapping in(Keys(keys.size()), flags);
    const Mapping out(Keys(keys.size()), flags);
    std::ranges::copy(keys, in.keys.begin());
    mprotect(in.keys.data(), in.keys.size_bytes(), PROT_READ);
    inclusive_scan(in.keys, out.keys, {.memory = 1 << 20});
    EXPECT_TRUE(in.contents() == keys && out.contents() == sums) << flags;
  }
}

TEST(MemoryOption, AMappedFileIsSortedInPlaceUnderAnyStrides) {
  const Keys keys = random_keys(540'000);
  for (const std::int64_t columns : {1, 3, 1000}) {
    const auto rows = static_cast<std::int64_t>(keys.size()) / columns;
    const Mapping file(keys, MAP_SHARED);
    sort(view(file.keys.data(), {rows, columns}).slice(0, rows - 1, -1, -1), {.axis = 0, .memory = 256 << 10});
    Keys expected = keys;
    for (std::int64_t c = 0; c < columns; ++c) {
      Keys column(rows);
      for (std::int64_t r = 0; r < rows; ++r) column[r] = keys[r * columns + c];
      std::sort(column.begin(), column.end());
      for (std::int64_t r = 0; r < rows; ++r) expected[(rows - 1 - r) * columns + c] = column[r];
    }
    EXPECT_TRUE(file.contents() == expected) << columns;
  }
}

TEST(MemoryOption, TheTopOfAMappedFileIsFoundAndItsColumnsAreRefused) {
  const Keys keys = random_keys(540'000);
  const Mapping file(keys, MAP_SHARED);
  Keys values(50);
  Positions indices(50);
  top_k(file.keys, 50, values, indices, {.descending = false, .memory = little});
  Positions order = stable_order(keys);
  EXPECT_EQ(indices, Positions(order.begin(), order.begin() + 50));
  EXPECT_EQ(values, gather(keys, indices));
  expect_failure<OutOfMemory>([&] { lexsort({{file.keys}}, order, {.memory = little}); }, "one slice of a lexsort");
}

TEST(MemoryOption, AMappedFilesPagesDoNotStayResident) {
  const Mapping file(Keys(8 << 20, 1), MAP_SHARED);
  const std::int64_t before = resident_bytes();
  inclusive_scan(file.keys, file.keys, {.memory = 1 << 20});
  EXPECT_LT(resident_bytes() - before, 16 << 20);
  EXPECT_EQ(file.keys.back(), 8U << 20);
}

#endif

}  // namespace
}  // namespace lanesort::external_test
