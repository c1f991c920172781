// What tracing records, and what the verifier refuses.
#include <algorithm>

#include "sim/rig.hpp"

namespace lanesort::test {
namespace {

using ir::Instruction;
using ir::Kernel;
using ir::Op;
using ir::Type;
using Ops = std::vector<Op>;

Ops ops_of(const Body& body, std::uint32_t threads = 32, std::uint32_t width = 32) {
  const Kernel kernel = trace(threads, width, body);
  ir::verify(kernel);
  Ops ops;
  for (const Instruction& i : kernel.code) ops.push_back(i.op);
  return ops;
}

/// All of a kernel's code and memories but the source lines.
std::vector<std::vector<std::uint64_t>> listing(const Kernel& kernel) {
  std::vector<std::vector<std::uint64_t>> lines;
  for (const Instruction& i : kernel.code) {
    lines.push_back({std::uint64_t(i.op), std::uint64_t(i.type), i.a, i.b, i.c, i.d, i.memory, i.immediate});
  }
  for (const ir::Memory& m : kernel.memories) {
    lines.push_back({std::uint64_t(m.space), std::uint64_t(m.type), m.place, m.count});
  }
  return lines;
}

TEST(Tracing, ALoadKeepsTheValueItHadAtThatPoint) {
  Rig rig;
  const Buffer data = rig.upload(Words{1, 2, 0, 0});
  rig.run(1, 1, {data}, [](ir::Tracer& t, const Group&) {
    const auto x = words(t, 0);
    auto first = x[0];
    x[0] = x[1];
    x[1] = first;
    first = 9;  // Changes the copy alone.
    Var<std::uint32_t> count = 5;
    const U32 before = count;
    count += first;
    x[2] = before;
    x[3] = count;
  });
  EXPECT_EQ(rig.download(data), (Words{2, 1, 5, 14}));
}

TEST(Tracing, IntegersPromoteAsInCpp) {
  const auto formula = [](auto small, auto word, auto out) {
    out[0] = small + small;
    out[1] = small < word;
    out[2] = ~small >> 1;
    out[3] = small * word;
    out[4] = lanesort::abs(small) + lanesort::min(small, 3);
  };
  std::vector<std::int64_t> expected(5);
  formula(std::int8_t{-128}, 3L, expected.data());
  Rig rig;
  const Buffer out = rig.fresh(40);
  rig.run(1, 1, {rig.upload(std::vector<std::int8_t>{-128}), out}, [&](ir::Tracer& t, const Group&) {
    formula(Val<std::int8_t>(t.buffer<std::int8_t>(0)[0]), Val<long>(3), t.buffer<std::int64_t>(1));
  });
  EXPECT_EQ(rig.download<std::int64_t>(out), expected);
}

TEST(Tracing, DropsWhatIsUnusedButNotAnAtomic) {
  const Body body = [](ir::Tracer& t, const Group& g) {
    [[maybe_unused]] const U32 unused = words(t, 1)[g.thread()] * 3;
    words(t, 0).atomic(0).add(1);
  };
  EXPECT_EQ(ops_of(body), (Ops{Op::constant, Op::constant, Op::atomic_add}));
  EXPECT_EQ(trace(32, 32, body).memories.size(), 1U);
}

TEST(Tracing, SubgroupOperationsVanishAtWidthOne) {
  const Body body = [](ir::Tracer& t, const Group& g) {
    g.subgroup().barrier();
    words(t, 0)[g.thread()] = g.subgroup().shuffle_up(g.thread(), 1);
  };
  EXPECT_EQ(ops_of(body, 32, 1), (Ops{Op::thread_id, Op::store}));
  EXPECT_EQ(trace(48, 32, body).subgroup_width, 1U);
  EXPECT_EQ(trace(64, 32, body).subgroup_width, 32U);
}

TEST(Tracing, PhasesOverlayLocalMemory) {
  const Kernel kernel = trace(1, 1, [](ir::Tracer&, const Group& g) {
    g.local(10)[0] = 1;
    g.phase([&] { g.local(100)[0] = 1; });
    g.phase([&] { g.local(30)[0] = 1; });
  });
  EXPECT_EQ(kernel.local_words, 110U);
  EXPECT_EQ(kernel.memories[2].place, 10U);
}

TEST(Tracing, NeedsATracer) { EXPECT_THROW(U32(1), InvalidArgument); }

TEST(Folding, RemovesIdentities) {
  const Body body = [](ir::Tracer& t, const Group& g) {
    const U32 same = ((0U + g.thread() * 1U) / 1U << 0 & ~0U) | t.scalar(0) * 0U;
    words(t, 0)[same] = select(Bool(true), same - 0U, t.scalar(1));
  };
  EXPECT_EQ(ops_of(body), (Ops{Op::thread_id, Op::store}));
}

TEST(Folding, WrapsConstants) {
  const Kernel kernel =
      trace(1, 1, [](ir::Tracer& t, const Group&) { words(t, 0)[0] = (U32(0xFFFFFFFF) * 2U + 7U) << 29 >> 28; });
  ASSERT_EQ(kernel.code.size(), 3U);
  EXPECT_EQ(kernel.code[kernel.code.back().c].immediate, 10U);
}

TEST(Folding, LeavesFloatsAndSignsRight) {
  Rig rig;
  const Buffer data = rig.upload(Words{0x80000000, 0, 0});
  rig.run(1, 1, {data}, [](ir::Tracer& t, const Group&) {
    t.buffer<float>(0)[0] += 0.F;
    words(t, 0)[1] = Val<std::int32_t>(-8) >> 1;
    words(t, 0)[2] = Val<std::int8_t>(-1);
  });
  EXPECT_EQ(rig.download(data), (Words{0, 0xFFFFFFFC, 0xFFFFFFFF}));
}

// GCC and Clang evaluate a call's arguments in opposite orders.
TEST(CanonicalOrder, IgnoresTheOrderOfEvaluation) {
  const auto traced = [](bool reversed) {
    return trace(32, 32, [&](ir::Tracer& t, const Group& g) {
      const auto both = [&](const std::function<U32()>& left, const std::function<U32()>& right) {
        const U32 first = reversed ? right() : left();
        const U32 second = reversed ? left() : right();
        return reversed ? second - first : first - second;
      };
      Var<std::uint32_t> sum = both([&] { return t.scalar(0) * 3; }, [&] { return words(t, 1)[g.thread() + 1]; });
      for_(4, [&](U32 i) {
        const auto nested = [&] { return both([&] { return sum + 2; }, [&] { return words(t, 2)[i]; }); };
        sum = both(nested, [&] { return g.subgroup().shuffle(words(t, 3)[i], 1); });
      });
      words(t, 0)[g.thread()] = sum;
    });
  };
  EXPECT_EQ(listing(traced(false)), listing(traced(true)));

  Kernel again = traced(true);
  ir::canonicalize(again);
  EXPECT_EQ(listing(again), listing(traced(true)));
}

TEST(Verifier, NamesTheKernelTheRuleAndTheLine) {
  const Kernel kernel = trace(32, 32, [](ir::Tracer& t, const Group& g) {
    U32 escaped;
    if_(g.thread() == 0, [&] { escaped = g.thread() + 1; });
    words(t, 0)[0] = escaped;
  });
  const std::string line = "trace_test.cpp:" + std::to_string(__LINE__ - 2);
  EXPECT_TRUE(mentions(message_of<InvalidArgument>([&] { ir::verify(kernel); }), {"'under_test'", "block", line}));
}

Kernel sound_kernel() {
  return trace(64, 32, [](ir::Tracer& t, const Group& g) {
    const auto tile = g.local(64);
    Var<std::uint32_t> x = t.scalar(0);
    for_(4, [&](U32 i) { x = x << i; });
    while_([&] { return x < 9; }, [&] { x += g.subgroup().match(x, 4).total; });
    if_(
        x == 1, [&] { tile.atomic(g.thread()).add(x); }, [&] { t.buffer<float>(0)[0] = bit_cast<float>(x); });
    g.barrier();
  });
}

Instruction& first(Kernel& kernel, Op op) { return *std::ranges::find(kernel.code, op, &Instruction::op); }
ir::Memory& first(Kernel& kernel, ir::Space space) {
  return *std::ranges::find(kernel.memories, space, &ir::Memory::space);
}

TEST(Verifier, RefusesEachBrokenRule) {
  const std::pair<const char*, void (*)(Kernel&)> faults[] = {
      {"identifier", [](Kernel& k) { k.name = "a(); b"; }},
      {"empty", [](Kernel& k) { k.group_shape[1] = 0; }},
      {"power of two", [](Kernel& k) { k.subgroup_width = 24; }},
      {"divide", [](Kernel& k) { k.subgroup_width = 128; }},
      {"width above 1", [](Kernel& k) { k.subgroup_width = 1; }},
      {"a buffer is not among", [](Kernel& k) { k.buffer_count = 0; }},
      {"a scalar is not among", [](Kernel& k) { k.scalar_count = 0; }},
      {"arena", [](Kernel& k) { k.local_words = 63; }},
      {"only u32", [](Kernel& k) { first(k, ir::Space::local).type = Type::u64; }},
      {"booleans", [](Kernel& k) { first(k, ir::Space::global).type = Type::boolean; }},
      {"an atomic needs", [](Kernel& k) { first(k, ir::Space::local).space = ir::Space::registers; }},
      {"must fit", [](Kernel& k) { first(k, Op::constant).immediate = std::uint64_t{1} << 32; }},
      {"dimension", [](Kernel& k) { first(k, Op::thread_id).immediate = 3; }},
      {"no value", [](Kernel& k) { first(k, Op::add).b = ir::no_id; }},
      {"before its instruction", [](Kernel& k) { first(k, Op::add).b = k.code.size(); }},
      {"32 or 64 bits", [](Kernel& k) { first(k, Op::add).type = Type::u16; }},
      {"operand has the wrong type", [](Kernel& k) { first(k, Op::shl).type = Type::u64; }},
      {"result has the wrong type", [](Kernel& k) { first(k, Op::less).type = Type::u32; }},
      {"keep the width", [](Kernel& k) { first(k, Op::bit_cast).type = Type::f64; }},
      {"names no memory", [](Kernel& k) { first(k, Op::load).memory = 9; }},
      {"a vector is only", [](Kernel& k) { first(k, Op::add).type = Type::u32x4; }},
      {"a vector needs a global memory", [](Kernel& k) { first(k, Op::atomic_add).op = Op::load_vector; }},
      {"scope", [](Kernel& k) { first(k, Op::atomic_add).immediate = 2; }},
      {"constant number of bits", [](Kernel& k) { first(k, Op::match).b = first(k, Op::match).a; }},
      {"past the last lane", [](Kernel& k) { first(k, Op::match).immediate = 1; }},
      {"step", [](Kernel& k) { first(k, Op::for_begin).c = first(k, Op::for_begin).a; }},
      {"directly in a loop", [](Kernel& k) { first(k, Op::if_begin).op = Op::break_unless; }},
      {"no way out", [](Kernel& k) { first(k, Op::break_unless) = {.op = Op::barrier}; }},
      {"no if", [](Kernel& k) { k.code.push_back({.op = Op::else_begin}); }},
      {"no block", [](Kernel& k) { k.code.push_back({.op = Op::end}); }},
      {"no end", [](Kernel& k) { k.code.push_back({.op = Op::loop_begin}); }},
  };
  EXPECT_NO_THROW(ir::verify(sound_kernel()));
  for (const auto& [rule, plant] : faults) {
    Kernel kernel = sound_kernel();
    plant(kernel);
    EXPECT_TRUE(mentions(message_of<InvalidArgument>([&] { ir::verify(kernel); }), {rule}));
  }
}

}  // namespace
}  // namespace lanesort::test
