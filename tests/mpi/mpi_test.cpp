// Every rank runs every test, and works out the whole result for itself. A failure ends the job, since the other ranks
// might wait for ever.
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <functional>
#include <iostream>
#include <numeric>
#include <thread>
#include <typeinfo>

#include <lanesort/array.hpp>

#include "cpu/racing_writer.hpp"
#include "mpi/exchange.hpp"
#include "mpi/sort.hpp"
#include "mpi/splitters.hpp"
#include "support/devices.hpp"
#include "support/mirror.hpp"

namespace lanesort::test {
namespace {

using Counts = std::vector<std::int64_t>;

struct Ranks {
  explicit Ranks(MPI_Comm communicator = MPI_COMM_WORLD) : communicator(communicator) {
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);
  }

  MPI_Comm communicator;
  int rank = 0;
  int size = 0;
};

/// Cuts the world in two at each place up to its middle, so that seven ranks make groups of every size from 1 to 7.
void on_every_size(const std::function<void(const Ranks&)>& body) {
  const Ranks world;
  for (int cut = 0; cut <= world.size / 2; ++cut) {
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm_split(world.communicator, world.rank < cut ? 0 : 1, -world.rank, &group);
    body(Ranks(group));
    MPI_Comm_free(&group);
  }
}

struct Case {
  DType type = DType::u32;
  Pattern pattern = Pattern::random_bits;
  Counts counts;
  std::uint32_t value_bytes = 0;
  SortOptions options;
  std::size_t message_bytes = mpi::most_message_bytes;
  // These may differ between ranks.
  Device device;
  Strides strides = Strides::row_major;
};

/// `random` is in the same state on every rank, before and after.
void check(const Ranks& ranks, const Case& test, Random& random) {
  SCOPED_TRACE(testing::Message() << "rank " << ranks.rank << " of " << testing::PrintToString(test.counts) << ", "
                                  << facts_of(test.type).name << ", pattern " << int(test.pattern) << ", values of "
                                  << test.value_bytes << ", on " << test.device.name());
  const std::int64_t total = std::reduce(test.counts.begin(), test.counts.end());
  const std::int64_t begin = std::reduce(test.counts.begin(), test.counts.begin() + ranks.rank);
  const std::int64_t count = test.counts[ranks.rank];
  const std::array<Element, 2> elements = {element_for(test.type), {DType::opaque, test.value_bytes, 1}};
  const std::array inputs = {make_keys(test.type, total, test.pattern, random),
                             random_bytes(total * test.value_bytes, random)};
  std::vector<const std::byte*> keys;
  for (std::int64_t i = 0; i < total; ++i) keys.push_back(&inputs[0][i * elements[0].bytes]);
  const std::vector<std::int64_t> order = stable_order(keys, test.type, test.options);

  Random own_random(random() + ranks.rank);
  const Shape shape = test.options.axis == all_axes && count % 3 == 0 ? Shape{3, count / 3} : Shape{count};
  std::vector<Mirror> mirrors;
  std::vector<detail::ArrayRef> arrays;
  for (std::size_t i = 0; i < (test.value_bytes == 0 ? 1 : 2); ++i) {
    const std::size_t bytes = elements[i].bytes;
    const Bytes own(inputs[i].data() + begin * bytes, inputs[i].data() + (begin + count) * bytes);
    arrays.push_back(mirrors.emplace_back(test.device, elements[i], shape, test.strides, own_random, own).array());
    if (count == 0) continue;
    const std::vector<std::byte*> places = mirrors.back().slices(all_axes)[0];
    for (std::int64_t j = 0; j < count; ++j) std::memcpy(places[j], &inputs[i][order[begin + j] * bytes], bytes);
  }

  const auto operation = test.value_bytes == 0 ? detail::Operation::sort : detail::Operation::sort_by_key;
  mpi::execute(ranks.communicator, {operation, arrays}, test.options, test.message_bytes);

  for (const Mirror& mirror : mirrors) EXPECT_TRUE(mirror.matches());
}

Case draw(const Ranks& ranks, Random& random) {
  Case test;
  test.type = any_key_type(random);
  test.pattern = any_pattern(random);
  for (int i = 0; i < ranks.size; ++i) test.counts.push_back(below(random, one_of(random, {1, 3, 300, 300})));
  test.value_bytes = one_of(random, {0, 0, 1, 4, 20});
  test.options = {.axis = one_of(random, {-1, 0, all_axes}),
                  .descending = below(random, 2) == 0,
                  .nans = Nans(below(random, 3)),
                  .signed_zeros = below(random, 3) == 0};
  if (is_unsigned_integer(test.type) && below(random, 3) == 0) test.options.bits = {2, one_of(random, {2, 7})};
  test.message_bytes = one_of<std::size_t>(random, {7, 64, mpi::most_message_bytes});
  test.strides = Strides((below(random, 3) + ranks.rank) % 3);
  return test;
}

TEST(Mpi, GivesTheStableSortOfAllRanks) {
  on_every_size([](const Ranks& ranks) {
    Random random(ranks.size);
    for (int i = 0; i < 40; ++i) check(ranks, draw(ranks, random), random);
  });
}

TEST(Mpi, EqualKeysAndEmptyRanks) {
  on_every_size([](const Ranks& ranks) {
    Random random(1);
    Counts one_has_all(ranks.size);
    one_has_all[ranks.size / 2] = 100;
    Counts every_other(ranks.size);
    for (int i = 0; i < ranks.size; i += 2) every_other[i] = 50 + i;
    for (const Counts& counts : {Counts(ranks.size), Counts(ranks.size, 1), one_has_all, every_other}) {
      check(ranks, {DType::i16, Pattern::all_equal, counts, 4}, random);
      check(ranks, {DType::f32, Pattern::extremes, counts}, random);
    }
  });
}

TEST(Mpi, RanksMayBeOnDifferentDevices) {
  on_every_size([](const Ranks& ranks) {
    Random random(ranks.size);
    for (int i = 0; i < 3; ++i) {
      Case test = draw(ranks, random);
      test.device = Device::open(std::array{"sim:nvidia", "cpu", "sim:minimal"}[(ranks.rank + i) % 3]);
      if (i == 0) test.options.queue = test.device.queue();
      check(ranks, test, random);
    }
  });
}

TEST(Mpi, TakesRangesArraysViewsAndScratch) {
  const Ranks world;
  const int last = world.size - 1;
  std::vector<int> keys = {world.rank, world.size + world.rank};
  mpi::sort(world.communicator, keys);
  EXPECT_EQ(keys, (std::vector{2 * world.rank, 2 * world.rank + 1}));

  const Device device = Device::open("sim");
  Array<int> on_device = to_device(device, keys);
  Array<int> values = to_device(device, keys);
  Array<std::byte> scratch(device, {1 << 16});
  mpi::sort_by_key(world.communicator, on_device, values.slice(0, 1, -1, -1), {.descending = true, .scratch = scratch});
  EXPECT_EQ(to_host(on_device), (std::vector{2 * (last - world.rank) + 1, 2 * (last - world.rank)}));
  EXPECT_EQ(to_host(values), to_host(on_device));
}

constexpr std::uint32_t distinct = 4096;

std::uint32_t scattered(std::int64_t position) {
  const std::uint64_t product = static_cast<std::uint64_t>(position) * 0x9E3779B97F4A7C15;
  return (product ^ product >> 29) * 0xD6E8FEB86659FD93 >> 52;
}

/// For long arrays: the keys are a function of the position, below `distinct`, so counting them gives every place.
/// Each value has its position in all of its `Words`.
template <std::size_t Words, class KeyAt>
void check_counted(const Ranks& ranks, std::int64_t count, const KeyAt& key_at) {
  const std::int64_t begin = ranks.rank * count;
  std::vector<std::uint64_t> keys(count);
  std::vector<std::array<std::int64_t, Words>> values(Words == 0 ? 0 : count);
  for (std::int64_t i = 0; i < count; ++i) keys[i] = key_at(begin + i);
  if constexpr (Words == 0) {
    mpi::sort(ranks.communicator, keys, {.threads = 1 + ranks.rank % 2});
  } else {
    for (std::int64_t i = 0; i < count; ++i) values[i].fill(begin + i);
    mpi::sort_by_key(ranks.communicator, keys, values, {.threads = 1 + ranks.rank % 2});
  }

  std::vector<std::int64_t> next(distinct);
  for (std::int64_t i = 0; i < ranks.size * count; ++i) ++next[key_at(i)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), -begin);
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < ranks.size * count; ++i) {
    const std::uint64_t key = key_at(i);
    const std::int64_t place = next[key]++;
    if (place < 0 || place >= count) continue;
    wrong += keys[place] != key ? 1 : 0;
    if constexpr (Words != 0) wrong += values[place].front() != i || values[place].back() != i ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0) << "on rank " << ranks.rank << " of " << ranks.size;
}

TEST(Mpi, MergesAroundTheRecordsThatStay) {
  on_every_size([](const Ranks& ranks) {
    constexpr std::int64_t count = 400000;
    if (ranks.size == 2) check_counted<0>(ranks, count, scattered);
    if (ranks.size == 3) check_counted<1>(ranks, count, [](std::int64_t i) { return scattered(i) % 8 + i / count; });
  });
}

TEST(Mpi, KeysThatChangeStillGiveEachRankItsCount) {
  const mpi::Team team(MPI_COMM_WORLD, "test");
  const cpu_test::Fenced memory(2 * cpu_test::page_bytes());
  const std::span keys = memory.as<std::uint32_t>();
  const std::vector<std::uint64_t> counts(team.size(), keys.size());
  mpi::Splitters splitters(team);
  Random random(team.rank());
  const auto scramble = [&](int /*turn*/) { std::ranges::generate(keys, std::ref(random)); };
  for (int round = 0; round < 4; ++round) {
    scramble(0);
    const cpu_test::RacingWriter writer(memory.bytes(), scramble);
    const std::span cuts =
        splitters.find({DType::u32, {}, 0}, 32, {memory.bytes().data(), nullptr, keys.size()}, counts);
    EXPECT_TRUE(std::ranges::is_sorted(cuts));
    std::vector<std::uint64_t> received(team.size());
    for (int peer = 0; peer < team.size(); ++peer) received[peer] = cuts[peer + 1] - cuts[peer];
    MPI_Allreduce(MPI_IN_PLACE, received.data(), team.size(), MPI_UINT64_T, MPI_SUM, team.communicator());
    EXPECT_EQ(received, counts);
  }
}

// A writer leaves the keys out of order. Each value is its record's position.
TEST(Mpi, RunsThatAreNotSortedLoseNoValue) {
  const mpi::Team team(MPI_COMM_WORLD, "test");
  constexpr std::size_t count = 400000;
  const std::array<cpu_test::Fenced, 4> arrays = {cpu_test::Fenced(4 * count), cpu_test::Fenced(4 * count),
                                                  cpu_test::Fenced(4 * count), cpu_test::Fenced(4 * count)};
  const auto records = [&](std::size_t i) {
    return mpi::HostRecords{arrays[i].bytes().data(), arrays[i + 1].bytes().data(), 4, 4, count};
  };
  Random random(team.rank());
  const std::span values = arrays[1].as<std::uint32_t>();
  std::ranges::generate(arrays[0].as<std::uint32_t>(), random);
  std::iota(values.begin(), values.end(), team.rank() * count);

  // Each rank keeps two fifths, and sends the same share to each of the others.
  const std::size_t sent = count * 3 / 5 / (team.size() - 1);
  std::vector<std::uint64_t> cuts(team.size() + 1);
  for (int peer = 0; peer <= team.size(); ++peer)
    cuts[peer] = peer <= team.rank() ? peer * sent : count - (team.size() - peer) * sent;
  const cpu::RunMerger merger(DType::u32, {}, 4);
  const cpu_test::Fenced scratch(merger.scratch_bytes(team.size(), count, 1));
  mpi::Exchange exchange(team, records(0), records(2), mpi::most_message_bytes);
  exchange.transfer(cuts);
  exchange.merge(merger, 1, scratch.bytes().data());

  std::vector<std::uint8_t> seen(team.size() * count);
  for (const std::uint32_t value : values) ++seen.at(value);
  MPI_Allreduce(MPI_IN_PLACE, seen.data(), static_cast<int>(seen.size()), MPI_UINT8_T, MPI_SUM, team.communicator());
  EXPECT_TRUE(seen == std::vector<std::uint8_t>(seen.size(), 1));
}

TEST(MpiLarge, MoreThan2To31BytesPassBetweenTwoRanks) {
  // All but a thousandth of each rank's keys belong on the other.
  const auto crossing = [](std::int64_t count) {
    return [count](std::int64_t i) { return scattered(i) / 2 + ((i < count) != (i % 1000 == 0) ? distinct / 2 : 0); };
  };
  constexpr std::int64_t bytes = (std::int64_t{1} << 31) / 100 * 101;
  check_counted<0>(Ranks(), bytes / 8, crossing(bytes / 8));
  check_counted<16>(Ranks(), bytes / 128, crossing(bytes / 128));
}

template <class Kind>
testing::AssertionResult throws(const std::function<void()>& call, std::string_view words) {
  try {
    call();
  } catch (const Error& error) {
    const bool right = typeid(error) == typeid(Kind) && std::string_view(error.what()).find(words) != std::string::npos;
    return testing::AssertionResult(right) << typeid(error).name() << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Rank 1 makes the `wrong` call, and the others a right one, whose keys must stay as they are.
template <class Kind>
void expect_refusal(const std::function<void(std::vector<unsigned>&)>& wrong, std::string_view words) {
  std::vector<unsigned> keys = {3, 1, 2, 0};
  EXPECT_TRUE(throws<Kind>([&] { Ranks().rank == 1 ? wrong(keys) : mpi::sort(MPI_COMM_WORLD, keys); }, words)) << words;
  EXPECT_EQ(keys, (std::vector<unsigned>{3, 1, 2, 0}));
}

void expect_refusal(const SortOptions& options, std::string_view words) {
  expect_refusal<InvalidArgument>([&](auto& keys) { mpi::sort(MPI_COMM_WORLD, keys, options); }, words);
}

void expect_refusal(const View<unsigned>& keys, std::string_view words) {
  expect_refusal<InvalidArgument>([&](auto&) { mpi::sort(MPI_COMM_WORLD, keys); }, words);
}

TEST(Mpi, ABadArgumentIsThrownOnAllRanks) {
  std::vector<unsigned> four = {0, 1, 2, 4};
  expect_refusal({.segments = Segments::from_offsets(four)}, "mpi::sort: rank 1: segments cannot be given");
  expect_refusal({.count = view(four.data(), {1})}, "rank 1: count cannot be given");
  expect_refusal(SortOptions{.axis = 1}, "axis");
  expect_refusal({.threads = -1}, "rank 1: sort: threads is -1");
  expect_refusal({.queue = Device::open("sim").queue()}, "the queue is on sim");
  expect_refusal(view(four.data(), {2, 2}), "rank 1: keys has shape (2, 2)");
  expect_refusal(view(four.data(), {4}, {0}), "keys overlaps itself");
  expect_refusal(view<unsigned>(nullptr, {4}), "null pointer");
  expect_refusal<InvalidArgument>(
      [](auto& keys) { mpi::sort(MPI_COMM_WORLD, std::span(keys.data(), keys.size() - 5)); },
      "rank 1: a size or stride is 18446744073709551615");
  expect_refusal<InvalidArgument>([&](auto& keys) { mpi::sort_by_key(MPI_COMM_WORLD, keys, view(four.data(), {3})); },
                                  "rank 1: sort_by_key: values has shape (3");
}

TEST(Mpi, RanksMustAgree) {
  expect_refusal({.descending = true}, "rank 1: it has descending = true, but rank 0 has descending = false");
  expect_refusal({.stable = false}, "it has stable = false");
  expect_refusal({.nans = Nans::by_sign}, "it has nans = by_sign");
  expect_refusal({.signed_zeros = true}, "it has signed_zeros = true");
  expect_refusal({.bits = {4, 8}}, "it has bits [4, 8), but rank 0 has all bits");
  expect_refusal<InvalidArgument>([](auto&) { mpi::sort(MPI_COMM_WORLD, std::vector<float>()); },
                                  "it has keys of float32, but rank 0 has keys of uint32");
  expect_refusal<InvalidArgument>(
      [](auto& keys) { mpi::sort_by_key(MPI_COMM_WORLD, keys, std::vector<std::array<char, 3>>(4)); },
      "it has values of struct of 3 bytes, but rank 0 has no values");
}

TEST(Mpi, ALackOfMemoryIsThrownOnAllRanks) {
  // No key is read before the allocation.
  expect_refusal<OutOfMemory>([](auto& keys) { mpi::sort(MPI_COMM_WORLD, view(keys.data(), {std::int64_t{1} << 55})); },
                              "rank 1: cannot allocate");
}

TEST(Mpi, ADeviceErrorIsThrownOnAllRanks) {
  const Ranks world;
  const Device uncompiling =
      simulator("amd", [](auto& sim) { sim.edit = [](auto&) { throw Unsupported("no compiler"); }; });
  expect_refusal<Unsupported>([&](auto& keys) { mpi::sort(world.communicator, to_device(uncompiling, keys)); },
                              "rank 1: no compiler");

  // Whatever its kind, an error that comes after others have sorted cannot promise untouched data.
  const Device failing =
      simulator("amd", [](auto& sim) { sim.observer = [](auto&) { throw OutOfMemory("a fault"); }; });
  auto keys = to_device(world.rank >= 2 ? failing : Device(), std::vector{2, 1});
  EXPECT_TRUE(throws<DeviceError>([&] { mpi::sort(world.communicator, keys); }, "mpi::sort: rank 2: a fault"));

  Random random(1);
  check(world, {.counts = Counts(world.size, 10)}, random);
}

TEST(Mpi, LeavesTheCallersMessagesAndErrorHandlerAlone) {
  const Ranks world;
  MPI_Comm_set_errhandler(world.communicator, MPI_ERRORS_RETURN);
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world.communicator, &request);

  Random random(1);
  check(world, {.counts = Counts(world.size, 100)}, random);

  MPI_Send(&world.rank, 1, MPI_INT, (world.rank + 1) % world.size, 0, world.communicator);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ((received + 1) % world.size, world.rank);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(world.communicator, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_RETURN);
  MPI_Errhandler_free(&handler);
  MPI_Comm_set_errhandler(world.communicator, MPI_ERRORS_ARE_FATAL);
}

testing::AssertionResult is_refused(MPI_Comm communicator, std::string_view words) {
  return throws<InvalidArgument>([&] { mpi::sort(communicator, std::vector<float>(1)); }, words);
}

/// Joins the even ranks and the odd ones.
MPI_Comm make_inter_communicator() {
  const Ranks world;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Comm_split(world.communicator, world.rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, world.communicator, 1 - world.rank % 2, 0, &bridge);
  MPI_Comm_free(&half);
  return bridge;
}

TEST(Mpi, ThrowsForCommunicatorsAndThreadsThatItCannotUseIfErrorsReturn) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  EXPECT_TRUE(is_refused(MPI_COMM_NULL, "MPI_COMM_NULL"));
  std::thread([] { EXPECT_TRUE(is_refused(MPI_COMM_WORLD, "only the thread that initialised MPI")); }).join();

  MPI_Comm bridge = make_inter_communicator();
  MPI_Comm_set_errhandler(bridge, MPI_ERRORS_RETURN);
  EXPECT_TRUE(is_refused(bridge, "inter-communicator"));
  MPI_Comm_free(&bridge);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

/// Rank 1 makes the `wrong` call while the others wait in a right one. CTest looks for the message.
void expect_the_end(const std::function<void()>& wrong) {
  if (Ranks().rank == 1) {
    wrong();
  } else {
    mpi::sort(MPI_COMM_WORLD, std::vector<float>(1));
  }
  ADD_FAILURE() << "the job went on";
}

TEST(MpiEndsTheJob, Null) {
  expect_the_end([] { is_refused(MPI_COMM_NULL, ""); });
}

TEST(MpiEndsTheJob, Inter) {
  MPI_Comm bridge = make_inter_communicator();
  expect_the_end([&] { is_refused(bridge, ""); });
}

TEST(MpiEndsTheJob, Thread) {
  expect_the_end([] { std::thread([] { is_refused(MPI_COMM_WORLD, ""); }).join(); });
}

TEST(MpiThreadSingle, AllowsOneThread) {
  expect_refusal({.threads = 2}, "rank 1: threads is 2, but MPI_THREAD_SINGLE allows one");
  Random random(1);
  check(Ranks(), {.counts = Counts(Ranks().size, 100)}, random);
}

}  // namespace
}  // namespace lanesort::test

int main(int argc, char** argv) {
  GTEST_FLAG_SET(break_on_failure, true);
  GTEST_FLAG_SET(catch_exceptions, false);
  testing::InitGoogleTest(&argc, argv);
  const auto before = lanesort::test::is_refused(MPI_COMM_WORLD, "MPI is not initialised");
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, argc > 1 ? MPI_THREAD_SINGLE : MPI_THREAD_FUNNELED, &level);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  const auto after = lanesort::test::is_refused(MPI_COMM_WORLD, "MPI has been finalised");
  if (before && after) return status;
  std::cerr << "Before MPI_Init: " << before.message() << "\nAfter MPI_Finalize: " << after.message() << "\n";
  return 1;
}
