// Each check is proved by a kernel with that very bug, beside a twin without it.
#include <numeric>

#include "sim/rig.hpp"

namespace lanesort::test {
namespace {

using Twins = std::function<void(ir::Tracer& t, const Group& g, bool bug)>;

struct Setting {
  std::uint32_t groups = 1;
  std::uint32_t threads = 64;
  const char* profile = "nvidia";
};

std::string line(int number) { return "checks_test.cpp:" + std::to_string(number); }

/// Buffer 0 is 256 zeros and buffer 1 is 256 unwritten words. The sound twin runs second, on the device that failed.
void expect_caught(const std::vector<std::string>& report, const Setting& setting, const Twins& kernel) {
  for (const std::optional<std::uint64_t> seed : {std::optional<std::uint64_t>(), {1}, {2}}) {
    Rig rig(setting.profile, seed);
    const auto fault = [&](bool bug) {
      return rig.fault(setting.groups, setting.threads, {rig.zeros(256), rig.fresh(1024)},
                       [&](ir::Tracer& t, const Group& g) { kernel(t, g, bug); });
    };
    const std::string message = fault(true);
    EXPECT_TRUE(mentions(message, report));
    EXPECT_TRUE(mentions(message, {"'under_test'", "checks_test.cpp:"}));
    EXPECT_EQ(fault(false), "");
  }
}

TEST(Bounds, Global) {
  expect_caught({"out of bounds: element 256 of buffer 0", "thread 63", line(__LINE__ + 1)}, {},
                [](ir::Tracer& t, const Group& g, bool bug) { words(t, 0)[g.thread() + (bug ? 193 : 192)] = 1; });
}

TEST(Bounds, AreThoseOfTheBufferAndNotTheAllocation) {
  Rig rig;
  const Buffer all = rig.zeros(64);
  const Body fill = [](ir::Tracer& t, const Group& g) { words(t, 0)[g.thread()] = 1; };
  EXPECT_TRUE(mentions(rig.fault(1, 9, {{all.memory, 16, 32}}, fill), {"out of bounds", "which has 8"}));
  EXPECT_EQ(rig.fault(1, 8, {{all.memory, 16, 32}}, fill), "");
  EXPECT_TRUE(mentions(rig.fault(1, 1, {Buffer{}}, fill), {"out of bounds", "which has 0"}));
}

TEST(Bounds, TheSumOfTwoIndicesDoesNotWrap) {
  expect_caught({"out of bounds"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    words(t, 0).from(U32(bug ? ~0U : 0U))[g.thread() + 1] = 1;
  });
  expect_caught({"out of bounds"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    words(t, 0).from(U64(bug ? UINT64_MAX : 0))[g.thread() + 1] = 1;
  });
}

TEST(Bounds, LocalMemoryEndsBeforeItsNeighbour) {
  expect_caught({"out of bounds: element 63 of a local memory"}, {}, [](ir::Tracer&, const Group& g, bool bug) {
    const auto first = g.local(bug ? 63 : 64);
    const auto second = g.local(64);
    first[g.thread()] = 1;
    second[g.thread()] = 1;
  });
}

TEST(Bounds, Registers) {
  expect_caught({"out of bounds: element 4 of a register array"}, {}, [](ir::Tracer&, const Group&, bool bug) {
    const auto keys = registers<std::uint32_t>(4);
    unrolled(bug ? 5 : 4, [&](U32 i) { keys[i] = i; });
  });
  expect_caught({"out of bounds", "thread 4"}, {.threads = 8}, [](ir::Tracer&, const Group& g, bool bug) {
    registers<std::uint64_t>(4)[g.thread() % (bug ? 5 : 4)] = 1;
  });
}

TEST(Alignment, FollowsTheElementType) {
  Rig rig;
  const Buffer all = rig.zeros(64);
  const Body fill = [](ir::Tracer& t, const Group& g) { t.buffer<std::uint64_t>(0)[g.thread()] = 1; };
  EXPECT_TRUE(mentions(rig.fault(1, 4, {{all.memory, 4, 64}}, fill), {"misaligned", line(__LINE__ - 1)}));
  EXPECT_EQ(rig.fault(1, 4, {{all.memory, 8, 64}}, fill), "");
}

VectorRef vector_at(ir::Tracer& t, std::uint32_t buffer, U32 byte, ir::Source where = ir::Source::here()) {
  return VectorRef({t.declare_buffer(buffer, ir::Type::u8), ir::no_id, byte.id(), where});
}

TEST(Vectors, AreAlignedAndWithinBoundsToTheirLastByte) {
  expect_caught({"misaligned vector", "4 modulo 16"}, {.threads = 8}, [](ir::Tracer& t, const Group& g, bool bug) {
    vector_at(t, 0, g.thread() * 16 + (bug ? 4 : 0)).store({1, 2, 3, 4});
  });
  Rig rig;
  const Buffer all = rig.zeros(64);
  const Body fill = [](ir::Tracer& t, const Group& g) { vector_at(t, 0, g.thread() * 16).store({1, 2, 3, 4}); };
  EXPECT_TRUE(mentions(rig.fault(1, 4, {{all.memory, 16, 63}}, fill), {"out of bounds: element 63"}));
  EXPECT_EQ(rig.fault(1, 4, {{all.memory, 16, 64}}, fill), "");
}

TEST(Vectors, EveryByteIsCheckedForRacesAndForAValue) {
  expect_caught({"race", "element 15"}, {.threads = 2}, [](ir::Tracer& t, const Group& g, bool bug) {
    if_(g.thread() == 0, [&] { vector_at(t, 0, 0).store({1, 2, 3, 4}); });
    if_(g.thread() == 1, [&] { t.buffer<std::uint8_t>(0)[bug ? 15 : 16] = std::uint8_t{1}; });
  });
  expect_caught({"unwritten", "element 12"}, {.threads = 1}, [](ir::Tracer& t, const Group&, bool bug) {
    for (std::uint32_t w = 0; w < (bug ? 3U : 4U); ++w) words(t, 1)[w] = w;
    words(t, 0)[0] = vector_at(t, 1, 0).load()[0];
  });
}

TEST(Vectors, CountTheirBytesAndSectorsOnce) {
  Rig rig;
  const Buffer all = rig.zeros(256);
  for (const std::uint32_t step : {16, 32}) {
    rig.counters();
    rig.run(1, 32, {all}, [&](ir::Tracer& t, const Group& g) {
      vector_at(t, 0, g.thread() * step).store({1, 2, 3, 4});
    });
    const sim::Counters counted = rig.counters();
    EXPECT_EQ(counted.global_bytes, 512U);
    EXPECT_EQ(counted.global_sectors, step);
  }
}

TEST(LocalRace, ReadAfterWriteNamesBothLines) {
  expect_caught({"race", line(__LINE__ + 2), line(__LINE__ + 4)}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    const auto tile = g.local(64);
    tile[g.thread()] = g.thread();
    if (!bug) g.barrier();
    words(t, 0)[g.thread()] = tile[g.thread() ^ 1];
  });
}

TEST(LocalRace, WriteAfterRead) {
  for (const bool subgroups_meet : {false, true}) {
    expect_caught({"race"}, {}, [&](ir::Tracer& t, const Group& g, bool bug) {
      const auto tile = g.local(64);
      tile[g.thread()] = 1;
      g.barrier();
      words(t, 0)[g.thread()] = tile[63];
      if (subgroups_meet) g.subgroup().barrier();
      if (!bug) g.barrier();
      tile[g.thread()] = 2;
    });
  }
}

TEST(LocalRace, TwoWritesOfOneValue) {
  expect_caught({"race", "written"}, {}, [](ir::Tracer&, const Group& g, bool bug) {
    if_(g.thread() < (bug ? 2 : 1), [&] { g.local(1)[0] = 7; });
  });
}

TEST(LocalRace, ASubgroupBarrierOrdersOnlyItsSubgroup) {
  for (const auto& [profile, width] : {std::pair("intel", 16U), {"nvidia", 32U}, {"amd", 64U}}) {
    expect_caught({"race"}, {1, 128, profile}, [width = width](ir::Tracer& t, const Group& g, bool bug) {
      const auto tile = g.local(128);
      tile[g.thread()] = 0;
      g.barrier();
      tile[g.thread()] = 1;
      g.subgroup().barrier();
      words(t, 0)[g.thread()] = tile[g.thread() ^ (bug ? width : width - 1)];
    });
  }
}

TEST(LocalRace, AShuffleOrdersNothing) {
  expect_caught({"race"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    const auto tile = g.local(64);
    tile[g.thread()] = 1;
    words(t, 1)[g.thread()] = g.subgroup().shuffle_xor(g.thread(), 1);
    if (!bug) g.subgroup().barrier();
    words(t, 0)[g.thread()] = tile[g.thread() ^ 1];
  });
}

TEST(LocalRace, AtomicsRaceWithPlainAccessesAlone) {
  for (const int missing : {0, 1, 2}) {
    expect_caught({"race"}, {.threads = 32}, [&](ir::Tracer& t, const Group& g, bool bug) {
      const auto barrier = [&](int number) { return bug && number == missing ? void() : g.barrier(); };
      const auto counts = g.local(32);
      counts[g.thread()] = 0;
      barrier(0);
      counts.atomic(g.thread() / 4).add(1);
      barrier(1);
      words(t, 0)[g.thread()] = counts[g.thread()] + counts.atomic(0).load();
      barrier(2);
      counts[g.thread()] = 0;
    });
  }
}

TEST(LocalRace, PhasesThatOverlay) {
  expect_caught({"race"}, {}, [](ir::Tracer&, const Group& g, bool bug) {
    g.phase([&] { g.local(64)[g.thread()] = 1; });
    if (!bug) g.barrier();
    g.phase([&] { g.local(64)[63 - g.thread()] = 2; });
  });
}

TEST(GlobalRace, BetweenGroups) {
  expect_caught({"race", "buffer 0"}, {.groups = 2}, [](ir::Tracer& t, const Group& g, bool bug) {
    words(t, 0)[g.id() * (bug ? 63 : 64) + g.thread()] = 1;
  });
}

TEST(GlobalRace, APlainBarrierDoesNotOrderIt) {
  expect_caught({"race"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    words(t, 0)[g.thread()] = 1;
    bug ? g.barrier() : g.global_barrier();
    words(t, 1)[g.thread()] = words(t, 0)[63 - g.thread()];
  });
}

TEST(GlobalRace, ThroughBuffersThatOverlap) {
  Rig rig;
  const Buffer all = rig.zeros(65);
  const Body copy = [](ir::Tracer& t, const Group& g) { words(t, 1)[g.thread()] = words(t, 0)[g.thread()]; };
  EXPECT_TRUE(mentions(rig.fault(1, 64, {all, {all.memory, 4, 256}}, copy), {"race"}));
  EXPECT_EQ(rig.fault(1, 64, {all, all}, copy), "");
}

TEST(GlobalRace, IsExactToTheByte) {
  expect_caught({"race"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    t.buffer<std::uint8_t>(0)[g.thread() * 4 + (bug ? 1 : 2)] = 1;
    t.buffer<std::uint16_t>(0)[(g.thread() ^ 1) * 2] = 2;
  });
}

/// Each group leaves 64 words for those after it, and signals only the next.
void relay(ir::Tracer& t, const Group& g, int missing) {
  const auto flags = words(t, 0);
  const auto data = words(t, 1);
  const auto ticket = g.local(1);
  if_(g.thread() == 0, [&] { ticket[0] = flags.atomic(0).add(1); });
  g.barrier();
  const U32 turn = ticket[0];
  if_(g.thread() == 0 && turn > 0, [&] {
    while_([&] { return flags.atomic(turn).load() == 0; }, [] {});
    if (missing != 1) g.device_fence();
  });
  missing == 2 ? g.barrier() : g.global_barrier();
  Var<std::uint32_t> sum = 1;
  for_(turn, [&](U32 earlier) { sum += data[earlier * 64 + 63 - g.thread()]; });
  data[turn * 64 + g.thread()] = sum;
  missing == 3 ? g.barrier() : g.global_barrier();
  if_(g.thread() == 5, [&] {
    if (missing != 4) g.device_fence();
    flags.atomic(turn + 1).store(1);
  });
}

TEST(GlobalRace, EachFenceAndBarrierOfARelayIsNeeded) {
  for (const int missing : {1, 2, 3, 4}) {
    SCOPED_TRACE(missing);
    expect_caught({"race"}, {.groups = 4},
                  [&](ir::Tracer& t, const Group& g, bool bug) { relay(t, g, bug ? missing : 0); });
  }
}

TEST(GlobalRace, AFenceReleasesOnlyWhatCameBeforeIt) {
  expect_caught({"race"}, {40, 1}, [](ir::Tracer& t, const Group& g, bool bug) {
    if (bug) g.device_fence();
    words(t, 1)[g.id()] = 1;
    if (!bug) g.device_fence();
    if_(words(t, 0).atomic(0).add(1) == 39, [&] {
      g.device_fence();
      for_(40, [&](U32 i) { words(t, 0)[i + 1] = words(t, 1)[i]; });
    });
  });
}

TEST(GlobalRace, AFenceOfGroupScopeDoesNotReachOtherGroups) {
  for (const int weak : {0, 1}) {
    expect_caught({"race"}, {2, 2}, [&](ir::Tracer& t, const Group& g, bool bug) {
      const auto fence = [&](int number) { ir::marker(ir::Op::fence, {}, number == weak ? 0 : 1); };
      const U32 pair = bug ? g.thread() : g.id();
      const U32 side = bug ? g.id() : g.thread();
      words(t, 1)[pair * 2 + side] = 1;
      fence(0);
      if_(words(t, 0).atomic(pair).add(1) == 1, [&] {
        fence(1);
        words(t, 1)[pair * 2 + 1 - side] = 2;
      });
    });
  }
}

TEST(Divergence, SomeLanesSkipABarrier) {
  expect_caught({"divergent barrier", "thread 63", line(__LINE__ + 1)}, {},
                [](ir::Tracer&, const Group& g, bool bug) { if_(g.thread() < (bug ? 63 : 64), [&] { g.barrier(); }); });
}

TEST(Divergence, ASubgroupSkipsABarrier) {
  expect_caught({"divergent barrier", "has finished"}, {}, [](ir::Tracer&, const Group& g, bool bug) {
    for_(bug ? g.thread() / 32 : U32(2), [&](U32) { g.barrier(); });
  });
}

TEST(Divergence, SubgroupsWaitAtDifferentBarriers) {
  expect_caught({"divergent", line(__LINE__ + 1), line(__LINE__ + 2)}, {}, [](ir::Tracer&, const Group& g, bool bug) {
    const auto one = [&] { g.barrier(); };
    const auto other = [&] { g.barrier(); };
    if_((bug ? g.thread() : g.id()) < 32, one, other);
  });
}

TEST(Divergence, SomeLanesSkipASubgroupOperation) {
  const std::function<U32(Subgroup)> operations[] = {
      [](Subgroup s) { return s.shuffle(1, 0); },     [](Subgroup s) { return s.shuffle_xor(1, 1); },
      [](Subgroup s) { return s.shuffle_up(1, 1); },  [](Subgroup s) { return s.tally(true).total; },
      [](Subgroup s) { return s.match(1, 4).total; }, [](Subgroup s) { return s.barrier(), U32(0); }};
  for (const auto& operation : operations) {
    expect_caught({"divergent subgroup"}, {.profile = "intel"}, [&](ir::Tracer& t, const Group& g, bool bug) {
      if_(g.thread() < (bug ? 17 : 16), [&] { words(t, 0)[g.thread()] = operation(g.subgroup()); });
    });
  }
}

TEST(Unwritten, Global) {
  expect_caught({"unwritten", "element 63 of buffer 1"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    if_(g.thread() < (bug ? 63 : 64), [&] { words(t, 1)[g.thread()] = 1; });
    words(t, 0)[g.thread()] = words(t, 1)[g.thread()];
  });
}

TEST(Unwritten, OneByteOfAWord) {
  expect_caught({"unwritten"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    for_(bug ? 3 : 4, [&](U32 i) { t.buffer<std::uint8_t>(1)[g.thread() * 4 + i] = 1; });
    words(t, 0)[g.thread()] = words(t, 1)[g.thread()];
  });
}

TEST(Unwritten, ACounterThatWasNeverCleared) {
  for (const char* profile : {"nvidia", "minimal"}) {
    expect_caught({"unwritten"}, {.profile = profile},
                  [](ir::Tracer& t, const Group&, bool bug) { words(t, bug ? 1 : 0).atomic(0).add(1); });
    expect_caught({"unwritten"}, {.profile = profile},
                  [](ir::Tracer& t, const Group&, bool bug) { words(t, bug ? 1 : 0).atomic(0).bit_or(1); });
  }
}

TEST(Unwritten, LocalMemoryKeepsNothingFromAnEarlierGroup) {
  expect_caught({"unwritten", "group 19"}, {20, 8}, [](ir::Tracer& t, const Group& g, bool bug) {
    const auto tile = g.local(8);
    if_(g.id() < (bug ? 19 : 20), [&] { tile[g.thread()] = 1; });
    words(t, 0)[g.id() * 8 + g.thread()] = tile[g.thread()];
  });
}

TEST(Unwritten, LocalMemoryThatAnotherPhaseOverlaid) {
  expect_caught({"unwritten", "overlays"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    g.phase([&] { g.local(64)[g.thread()] = 1; });
    const auto tile = g.local(64);
    if (!bug) tile[g.thread()] = 1;
    words(t, 0)[g.thread()] = tile[g.thread()];
  });
}

TEST(Unwritten, Registers) {
  expect_caught({"unwritten", "register", "thread 40"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    const auto keys = registers<std::uint32_t>(2);
    if_(g.thread() != (bug ? 40 : 64), [&] { keys[1] = 1; });
    words(t, 0)[g.thread()] = keys[1];
  });
}

TEST(Unwritten, CopiesCarryTheStateOfEachByte) {
  for (const std::uint32_t offset : {0, 3}) {
    Rig rig;
    const Buffer from = rig.fresh(32);
    const Buffer to = rig.zeros(16);
    rig.device().zero(nullptr, {from.memory, 0, 20});
    rig.device().copy(nullptr, {to.memory, offset, 32}, from);
    EXPECT_NE(rig.download(from).back(), 0U);
    const Body read = [](ir::Tracer& t, const Group& g) {
      words(t, 1)[g.thread()] = t.buffer<std::uint8_t>(0)[g.thread()];
    };
    EXPECT_TRUE(mentions(rig.fault(1, 21 + offset, {to, rig.fresh(256)}, read), {"unwritten"}));
    EXPECT_EQ(rig.fault(1, 20 + offset, {to, rig.fresh(256)}, read), "");
  }
}

TEST(Arithmetic, ShiftsOutOfRange) {
  expect_caught({"shift out of range: a 32-bit value by 32"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    if_(g.thread() < (bug ? 33 : 32), [&] { words(t, 0)[g.thread()] = 1U << g.thread(); });
  });
  expect_caught({"a 64-bit value by 64"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    words(t, 0)[g.thread()] = U64(g.thread()) >> (bug ? 64 : 63);
  });
}

TEST(Arithmetic, DivisionByZero) {
  expect_caught({"division by zero"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    if_(g.thread() >= (bug ? 0 : 1), [&] { words(t, 0)[g.thread()] = 7U / g.thread(); });
  });
  expect_caught({"division by zero"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    words(t, 0)[g.thread()] = 7U % (g.id() + (bug ? 0 : 1));
  });
}

TEST(Arithmetic, AShuffleFromBeyondTheSubgroup) {
  expect_caught({"shuffle out of range"}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    words(t, 0)[g.thread()] = g.subgroup().shuffle(g.thread(), bug ? 32 : 31);
  });
}

TEST(Deadlock, AFlagThatNobodySets) {
  expect_caught({"deadlock", line(__LINE__ + 2)}, {}, [](ir::Tracer& t, const Group& g, bool bug) {
    if_(g.thread() == 63, [&] { words(t, 0).atomic(bug ? 1 : 0).store(1); });
    while_([&] { return words(t, 0).atomic(0).load() == 0; }, [] {});
  });
}

TEST(Deadlock, ALoopThatNeverEnds) {
  expect_caught({"deadlock"}, {},
                [](ir::Tracer&, const Group& g, bool bug) { for_(0, 4, g.thread() + (bug ? 0 : 1), [](U32) {}); });
}

TEST(Deadlock, ALaneMayWaitForAnotherSubgroupButNotForItsOwn) {
  expect_caught({"deadlock"}, {.profile = "intel"}, [](ir::Tracer& t, const Group& g, bool bug) {
    const auto flag = words(t, 0).atomic(0);
    if_(g.thread() == 0, [&] { while_([&] { return flag.load() == 0; }, [] {}); });
    if_(g.thread() == (bug ? 15 : 16), [&] { flag.store(1); });
    g.subgroup().barrier();
    g.barrier();
  });
}

TEST(Deadlock, ThreadsWithoutSubgroupsMayWaitForOneAnother) {
  Rig rig("minimal");
  const Buffer chain = rig.zeros(9);
  rig.run(1, 8, {chain}, [](ir::Tracer& t, const Group& g) {
    const auto before = words(t, 0).atomic(g.thread());
    while_([&] { return before.load() != g.thread(); }, [] {});
    words(t, 0).atomic(g.thread() + 1).store(g.thread() + 1);
    g.barrier();
  });
  EXPECT_EQ(rig.download(chain), (Words{0, 1, 2, 3, 4, 5, 6, 7, 8}));
}

/// Tile i publishes i + 1 once it has seen the tile before. With a bound, it gives up, and counts that in buffer 1.
void look_back(ir::Tracer& t, std::optional<std::uint32_t> bound) {
  const auto status = words(t, 0);
  const U32 tile = status.atomic(0).add(1);
  Var<std::uint32_t> spins = 0;
  const auto must_wait = [&] { return status.atomic(tile).load() == 0 && (bound ? spins < *bound : Bool(true)); };
  if_(tile > 0, [&] { while_(must_wait, [&] { spins += 1; }); });
  if (bound) if_(spins == *bound, [&] { words(t, 1).atomic(0).add(1); });
  status.atomic(tile + 1).store(tile + 1);
}

TEST(Deadlock, LookBackNeedsForwardProgressOrABound) {
  Words expected(101);
  std::iota(expected.begin(), expected.end(), 0);
  expected[0] = 100;
  for (const std::string profile : {"nvidia", "apple", "minimal"}) {
    Rig rig(profile, 1);
    const std::string fault =
        rig.fault(100, 1, {rig.zeros(101)}, [](ir::Tracer& t, const Group&) { look_back(t, std::nullopt); });
    EXPECT_TRUE(profile == "nvidia" ? fault.empty() : bool(mentions(fault, {"deadlock", "starve"}))) << fault;

    const Buffer status = rig.zeros(101);
    const Buffer gave_up = rig.zeros(1);
    rig.run(100, 1, {status, gave_up}, [](ir::Tracer& t, const Group&) { look_back(t, 4); });
    EXPECT_EQ(rig.download(status), expected);
    EXPECT_GT(rig.download(gave_up)[0], 0U);
  }
}

}  // namespace
}  // namespace lanesort::test
