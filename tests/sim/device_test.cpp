// What the simulator computes, counts and refuses.
#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "backends/drivers.hpp"
#include "sim/rig.hpp"

namespace lanesort::test {
namespace {

TEST(Simulator, IsADriverWithFiveProfiles) {
  const auto all = backends::drivers();
  const auto driver = std::ranges::find(all, "sim", &backends::Driver::prefix);
  ASSERT_NE(driver, all.end());
  EXPECT_EQ(driver->list(), (std::vector<std::string>{"nvidia", "amd", "intel", "apple", "minimal", "webgpu"}));
  EXPECT_EQ(driver->open("amd")->facts().name, "sim:amd");
  EXPECT_TRUE(mentions(message_of<InvalidArgument>([] { sim::profile("arm"); }), {"'arm'", "minimal"}));
  EXPECT_FALSE(sim::take_counters(nullptr));
}

TEST(Simulator, NumbersThreadsAndGroupsInThreeDimensions) {
  Rig rig;
  ir::Tracer tracer("ids", {3, 5, 4}, 32);
  const auto id = [](ir::Op op, std::uint64_t dimension) {
    return U32::from_id(ir::emit({.op = op, .type = ir::Type::u32, .immediate = dimension}));
  };
  U32 group = 0;
  for (const int d : {2, 1, 0}) group = group * id(ir::Op::group_count, d) + id(ir::Op::group_id, d);
  const U32 at = group * 60 + tracer.group().thread();
  words(tracer, 0)[at] = at + tracer.scalar(0);
  const auto program = rig.device().compile(tracer.finish());
  const Buffer out[] = {rig.fresh(60 * 24 * 4)};
  rig.device().launch(nullptr, {program.get(), {2, 3, 4}, out, Words{7}});

  Words expected(60 * 24);
  std::iota(expected.begin(), expected.end(), 7);
  EXPECT_EQ(rig.download(out[0]), expected);
}

TEST(Simulator, EachLaneFollowsItsOwnPath) {
  Rig rig;
  const Buffer out = rig.fresh(4 * 100);
  rig.run(2, 50, {out}, [](ir::Tracer& t, const Group& g) {
    const U32 start = g.id() * 50 + g.thread() + 1;
    const U32 three = min(start, 1U) * 3;  // Made before the loop, and needed in every turn.
    const auto tallies = registers<std::uint32_t>(3);
    unrolled(3, [&](U32 i) { tallies[i] = i; });
    Var<std::uint32_t> n = start;
    const auto turn = [&] {
      if_((n & 1) == 0, [&] { n >>= 1; }, [&] { n = n * three + 1; });
      for_(n % 4, 5, start % 2 + 1, [&](U32 i) { tallies[n % 3] += i; });
    };
    while_([&] { return n != 1; }, turn);
    words(t, 0)[start - 1] = tallies[0] + 1000 * tallies[1] + 1000000 * tallies[2];
  });

  Words expected;
  for (std::uint32_t start = 1; start <= 100; ++start) {
    std::uint32_t tallies[] = {0, 1, 2};
    for (std::uint32_t n = start; n != 1;) {
      n = n % 2 == 0 ? n / 2 : 3 * n + 1;
      for (std::uint32_t i = n % 4; i < 5; i += start % 2 + 1) tallies[n % 3] += i;
    }
    expected.push_back(tallies[0] + 1000 * tallies[1] + 1000000 * tallies[2]);
  }
  EXPECT_EQ(rig.download(out), expected);
}

TEST(Simulator, SubgroupOperationsHoldAtEveryWidth) {
  Words in(128);
  std::ranges::generate(in, std::mt19937(1));
  for (std::uint32_t width = 1; width <= 128; width *= 2) {
    sim::Options options = sim::profile("nvidia");
    options.facts.subgroup_width = width;
    Rig rig(options);
    const Buffer out = rig.fresh(128 * 9 * 4);
    rig.run(1, 128, {rig.upload(in), out}, [&](ir::Tracer& t, const Group& g) {
      const Subgroup s = g.subgroup();
      const U32 x = words(t, 0)[g.thread()];
      const Subgroup::Tally odd = s.tally((x & 1) != 0);
      const Subgroup::Tally peers = s.match(x, 2);
      const U32 results[] = {s.shuffle(x, x % width),
                             s.shuffle_xor(x, width - 1),
                             s.shuffle_up(x, 3),
                             odd.below,
                             odd.total,
                             peers.below,
                             peers.total,
                             peers.last,
                             peers.none_above};
      for (int i = 0; i < 9; ++i) words(t, 1)[g.thread() * 9 + i] = results[i];
    });

    Words expected;
    for (std::uint32_t thread = 0; thread < 128; ++thread) {
      const std::uint32_t lane = thread % width;
      const std::uint32_t* x = &in[thread - lane];
      Words row{x[x[lane] % width], x[width - 1 - lane], x[lane < 3 ? lane : lane - 3], 0, 0, 0, 0, 0};
      for (std::uint32_t other = 0; other < width; ++other) {
        if (x[other] % 2 == 1) row[3] += other < lane, ++row[4];
        if (x[other] % 4 == x[lane] % 4) row[5] += other < lane, ++row[6], row[7] = other;
      }
      row.push_back(row[7] == lane);
      expected.insert(expected.end(), row.begin(), row.end());
    }
    EXPECT_EQ(rig.download(out), expected) << "width " << width;
  }
}

TEST(Simulator, AtomicsGiveTheOldValue) {
  for (const bool local : {false, true}) {
    Rig rig;
    const Buffer out = rig.fresh(9 * 4);
    rig.run(1, 1, {rig.fresh(4), out}, [&](ir::Tracer& t, const Group& g) {
      const Atomic a = (local ? g.local(1) : words(t, 0)).atomic(0);
      a.store(10);
      const U32 olds[] = {a.add(5),
                          a.min(12),
                          a.max(~0U),
                          a.bit_and(6),
                          a.bit_or(3),
                          a.exchange(20),
                          a.compare_exchange(19, 1),
                          a.compare_exchange(20, 2),
                          a.load()};
      for (int i = 0; i < 9; ++i) words(t, 1)[i] = olds[i];
    });
    EXPECT_EQ(rig.download(out), (Words{10, 15, 12, ~0U, 6, 7, 20, 20, 2}));
  }
}

TEST(Schedule, IsInOrderOrFollowsItsSeed) {
  const auto tickets = [](std::optional<std::uint64_t> seed) {
    Rig rig("nvidia", seed);
    const Buffer out = rig.fresh(4 * 640);
    rig.run(10, 64, {rig.zeros(1), out}, [](ir::Tracer& t, const Group& g) {
      words(t, 1)[g.id() * 64 + g.thread()] = words(t, 0).atomic(0).add(1);
    });
    return rig.download(out);
  };
  Words in_order(640);
  std::iota(in_order.begin(), in_order.end(), 0);
  EXPECT_EQ(tickets(std::nullopt), in_order);
  EXPECT_EQ(tickets(1), tickets(1));
  EXPECT_EQ((std::set{in_order, tickets(1), tickets(2)}.size()), 3U);
  EXPECT_TRUE(std::ranges::is_permutation(tickets(1), in_order));
}

TEST(Counters, CountBytesAndSectors) {
  Rig rig;
  const Buffer data = rig.zeros(1024);
  for (const auto& [stride, sectors] : {std::pair(0, 1U), {1, 4U}, {2, 8U}, {8, 32U}, {16, 32U}}) {
    rig.run(1, 64, {data, rig.fresh(256)}, [stride = stride](ir::Tracer& t, const Group& g) {
      words(t, 1)[g.thread()] = words(t, 0)[(g.thread() ^ 21) * stride];
    });
    const sim::Counters counters = rig.counters();
    EXPECT_EQ(counters.global_bytes, 512U);
    EXPECT_EQ(counters.global_sectors, 2 * (sectors + 4));
  }
}

TEST(Counters, CountBankConflicts) {
  Rig rig;
  for (const auto& [stride, conflicts] : {std::pair(0, 0U), {1, 0U}, {2, 1U}, {32, 31U}, {33, 0U}}) {
    rig.run(1, 64, {},
            [stride = stride](ir::Tracer&, const Group& g) { g.local(64 * 33).atomic(g.thread() * stride).store(1); });
    EXPECT_EQ(rig.counters().bank_conflicts, 2 * conflicts);
  }
}

TEST(Counters, AreKeptByKernelAndResetWhenTaken) {
  Rig rig;
  const Buffer data = rig.zeros(16);
  rig.device().zero(nullptr, data);
  rig.device().copy(nullptr, rig.fresh(64), data);
  for (const std::uint32_t groups : {5, 3}) {
    rig.run(groups, 2, {data}, [](ir::Tracer& t, const Group& g) { words(t, 0).atomic(g.thread()).add(1); });
  }
  const sim::Counters counters = rig.counters();
  EXPECT_EQ(counters.launches, 4U);
  EXPECT_EQ(counters.global_bytes, 64U + 128 + 16 * 8);
  EXPECT_EQ(counters.instructions, 16U * 2);
  EXPECT_EQ(counters.most_groups, 5U);
  EXPECT_EQ(counters.by_kernel.at("under_test").launches, 2U);
  EXPECT_EQ(counters.by_kernel.at("(copy)").global_sectors, 4U);
  EXPECT_EQ(rig.counters().launches, 0U);
}

TEST(Counters, NameTheLinesThatWaste) {
  Rig rig;
  const std::uint32_t first_line = __LINE__ + 2;
  rig.run(1, 64, {rig.zeros(64), rig.zeros(256)}, [](ir::Tracer& t, const Group& g) {
    words(t, 0)[g.thread()] = 1;
    words(t, 1)[g.thread() * 4] = 1;
    g.local(128)[g.thread() * 2] = 1;
  });
  std::vector<std::array<std::uint64_t, 4>> found;
  for (const auto& [line, waste] : rig.counters().by_line) {
    EXPECT_EQ(line.kernel, "under_test");
    EXPECT_TRUE(line.file.ends_with("device_test.cpp"));
    found.push_back({line.number - first_line, waste.accesses, waste.extra_sectors, waste.bank_conflicts});
  }
  EXPECT_EQ(found, (decltype(found){{0, 2, 0, 0}, {1, 2, 2 * (16 - 4), 0}, {2, 2, 0, 2}}));
}

TEST(Observer, SeesEachAccess) {
  std::vector<std::array<std::uint64_t, 4>> seen;
  sim::Options options = sim::profile("nvidia");
  options.observer = [&](const sim::Event& e) { seen.push_back({e.barriers, e.thread, e.index, e.value}); };
  Rig rig(options);
  rig.run(1, 2, {rig.zeros(1)}, [](ir::Tracer& t, const Group& g) {
    g.local(2)[1 - g.thread()] = 9;
    g.barrier();
    words(t, 0).atomic(0).add(3);
  });
  EXPECT_EQ(seen, (decltype(seen){{0, 0, 1, 9}, {0, 1, 0, 9}, {1, 0, 0, 3}, {1, 1, 0, 6}}));
}

TEST(Observer, SeesShufflesAndRegisterStoresIfAsked) {
  std::vector<std::array<std::uint64_t, 4>> seen;
  sim::Options options = sim::profile("nvidia");
  options.facts.subgroup_width = 2;
  options.observes_registers = true;
  options.observer = [&](const sim::Event& e) {
    if (e.memory.space == ir::Space::registers) seen.push_back({e.thread, e.index, e.value, e.sent});
  };
  Rig rig(options);
  rig.run(1, 2, {rig.zeros(2)}, [](ir::Tracer& t, const Group& g) {
    const auto held = registers<std::uint32_t>(2);
    held[g.thread()] = g.subgroup().shuffle_xor(g.thread() + 7, 1);
    words(t, 0)[g.thread()] = held[g.thread()];
  });
  EXPECT_EQ(seen, (decltype(seen){{0, 1, 8, 7}, {1, 0, 7, 8}, {0, 0, 8, 0}, {1, 1, 7, 0}}));
}

TEST(Edit, CanShowThatABarrierIsNeeded) {
  const Body reverse = [](ir::Tracer& t, const Group& g) {
    const auto tile = g.local(2);
    tile[g.thread()] = 9;
    g.barrier();
    words(t, 0)[g.thread()] = tile[1 - g.thread()];
  };
  sim::Options options = sim::profile("nvidia");
  options.edit = [](ir::Kernel& kernel) {
    *std::ranges::find(kernel.code, ir::Op::barrier, &ir::Instruction::op) = {.type = ir::Type::u32};
  };
  Rig rig(options);
  EXPECT_TRUE(mentions(rig.fault(1, 2, {rig.zeros(2)}, reverse), {"race"}));
}

TEST(Limits, KernelsAndLaunchesBeyondTheFactsAreRefused) {
  sim::Options options = sim::profile("minimal");
  options.facts.max_buffer_bytes = 64;
  Rig rig(options);
  const auto refusal = [&](std::uint32_t groups, std::uint32_t threads, std::uint32_t count, const Body& body) {
    return message_of<Unsupported>([&] { rig.launch(trace(threads, 32, body), groups, {rig.zeros(count)}); });
  };
  const Body nothing = [](ir::Tracer&, const Group&) {};
  const Body narrow = [](ir::Tracer& t, const Group&) { t.buffer<std::int8_t>(0)[0] = 1; };
  const Body wide = [](ir::Tracer& t, const Group&) { words(t, 0)[U64(0)] = 1; };
  const Body doubles = [](ir::Tracer& t, const Group&) { t.buffer<double>(0)[0] = 1; };
  EXPECT_EQ(refusal(2, 128, 16, [](ir::Tracer&, const Group& g) { g.local(4096)[g.thread()] = 1; }), "");
  EXPECT_TRUE(mentions(refusal(1, 129, 1, nothing), {"under_test", "129 threads", "128"}));
  EXPECT_TRUE(mentions(refusal(65536, 1, 1, nothing), {"65536 groups", "65535"}));
  EXPECT_TRUE(mentions(refusal(1, 1, 17, nothing), {"68 bytes", "64"}));
  EXPECT_TRUE(mentions(refusal(1, 1, 1, [](ir::Tracer&, const Group& g) { g.local(4097)[0] = 1; }), {"16388"}));
  EXPECT_TRUE(mentions(refusal(1, 32, 1, [](ir::Tracer&, const Group& g) { g.subgroup().barrier(); }), {"width"}));
  EXPECT_TRUE(mentions(refusal(1, 1, 1, [](ir::Tracer&, const Group&) { registers<int>(~0U)[0] = 1; }), {"registers"}));
  EXPECT_TRUE(mentions(refusal(1, 1, 2, narrow), {"8-bit integers"}));
  EXPECT_TRUE(mentions(refusal(1, 1, 2, wide), {"64-bit integers"}));
  EXPECT_TRUE(mentions(refusal(1, 1, 2, doubles), {"64-bit floats"}));

  options.facts.subgroup_width = 24;
  EXPECT_THROW(sim::make(options), InvalidArgument);
}

TEST(Limits, MemoryRunsOutAndComesBack) {
  sim::Options options = sim::profile("nvidia");
  options.facts.memory_bytes = 1000;
  Rig rig(options);
  const Buffer first = rig.fresh(600);
  EXPECT_TRUE(mentions(message_of<OutOfMemory>([&] { rig.fresh(404); }), {"404", "400"}));
  rig.device().release(first.memory);
  EXPECT_THROW(rig.download(first), DeviceError);
  EXPECT_EQ(rig.download(rig.zeros(250)), Words(250));
}

TEST(Limits, TransfersStayWithinTheirAllocation) {
  Rig rig;
  const Buffer data = rig.zeros(8);
  EXPECT_THROW(rig.download({data.memory, 4, 32}), DeviceError);
  EXPECT_THROW(rig.device().zero(nullptr, {data.memory, 2, 4}), DeviceError);
  EXPECT_THROW(rig.device().copy(nullptr, {data.memory, 0, 8}, {data.memory, 4, 8}), DeviceError);
  EXPECT_THROW(rig.run(1, 1, {}, [](ir::Tracer& t, const Group&) { words(t, 0)[0] = 1; }), DeviceError);
}

TEST(Simulator, ServesSeveralThreadsAtOnce) {
  Rig rig("nvidia", 1);
  const Buffer total = rig.zeros(1);
  const auto work = [&] {
    for (int i = 0; i < 20; ++i) {
      rig.run(2, 50, {total, rig.zeros(1)}, [](ir::Tracer& t, const Group&) { words(t, 0).atomic(0).add(1); });
    }
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(rig.download(total), Words{4000});
}

}  // namespace
}  // namespace lanesort::test
