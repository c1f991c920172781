// Every operation of the IR, and every method of a back end, on each device that a driver offers.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include <lanesort/error.hpp>

#include "backends/drivers.hpp"
#include "backends/opencl/backend.hpp"
#include "backends/rig.hpp"
#include "backends/webgpu/backend.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::test {
namespace {

using std::uint32_t;
using std::uint64_t;
using Words = std::vector<uint32_t>;

struct Target {
  std::string name;
  std::function<std::unique_ptr<Backend>()> open;
};

/// Every device, and OpenCL's first at each of its other subgroup widths. The simulator, which defines what the IR
/// means, comes along to show that the expectations are its own.
std::vector<Target> targets() {
  std::vector<Target> found;
  for (const backends::Driver& driver : backends::drivers()) {
    try {
      for (const std::string& which : driver.list()) {
        found.push_back({std::string(driver.prefix) + "_" + which, [&driver, which] { return driver.open(which); }});
      }
      if (driver.prefix == "webgpu")
        found.push_back({"webgpu_standard", [] { return backends::webgpu::open_standard("0"); }});
      if (driver.prefix != "opencl") continue;
      // The others are tried only if the device's choice passed its probe.
      if (backends::opencl::open("0")->facts().subgroup_width == 1) continue;
      const auto widths = backends::opencl::report_on(backends::opencl::usable_devices().front()).subgroup_widths;
      for (std::size_t i = 1; i < widths.size(); ++i) {
        found.push_back({"opencl_width_" + std::to_string(widths[i]),
                         [width = widths[i]] { return backends::opencl::open_with_subgroup_width("0", width); }});
      }
    } catch (const Unsupported&) {  // This driver is not installed.
    }
  }
  return found;
}

class Conformance : public testing::TestWithParam<Target> {
 protected:
  static Backend& open() {
    static auto& opened = *new std::map<std::string, std::unique_ptr<Backend>>;
    std::unique_ptr<Backend>& backend = opened[GetParam().name];
    if (!backend) backend = GetParam().open();
    return *backend;
  }

  Backend& backend = open();
  const DeviceFacts& facts = backend.facts();
  Rig rig{backend};
};

Words random_words(std::size_t count) {
  std::mt19937 random(7);
  Words words(count);
  std::ranges::generate(words, [&] { return static_cast<uint32_t>(random()); });
  return words;
}

template <class T>
void trace_integer_operations(Val<T> a, Val<T> b, std::vector<U64>& out) {
  const Val<T> divisor = select(b == 0, T{1}, b);
  const U32 shift = cast<uint32_t>(b) % uint32_t{8 * sizeof(T)};
  for (const Val<T> result : {a + b, a - b, a * b, a / divisor, a % divisor, a & b, a | b, a ^ b, a << shift,
                              a >> shift, min(a, b), max(a, b), a + std::numeric_limits<T>::min()}) {
    out.push_back(cast<uint64_t>(result));
  }
  // A compiler that takes signed overflow for impossible makes the first of these always true.
  for (const Bool result : {a < a + 1, a < b, a <= b, a == b || !(a != 0), a != b && cast<bool>(b)}) {
    out.push_back(cast<uint64_t>(result));
  }
}

template <class T>
void expect_integer_operations(T a, T b, std::vector<uint64_t>& out) {
  __extension__ using Wide = __int128;
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const Wide divisor = b == 0 ? 1 : b;
  const uint64_t shift = y % (8 * sizeof(T));
  for (const T result :
       {T(x + y), T(x - y), T(x * y), T(a / divisor), T(a % divisor), T(x & y), T(x | y), T(x ^ y), T(x << shift),
        T(a >> shift), std::min(a, b), std::max(a, b), T(x + static_cast<uint64_t>(std::numeric_limits<T>::min()))}) {
    out.push_back(static_cast<uint64_t>(result));
  }
  for (const bool result : {a < T(x + 1), a < b, a <= b, a == b || a == 0, a != b && b != 0}) out.push_back(result);
}

TEST_P(Conformance, IntegersWrapAtEveryWidth) {
  const std::vector<uint64_t> edges{0,          1,          7,     0x80,       0x8fff,           0x7fffffff,
                                    0x80000000, 0xffffffff, ~0ULL, 1ULL << 63, (1ULL << 63) - 1, 0x9e3779b97f4a7c15};
  const auto count = static_cast<uint32_t>(edges.size());

  ir::Tracer tracer("integers", {count, 1, 1}, 1);
  const Group g = tracer.group();
  const U64 a = tracer.buffer<uint64_t>(0)[g.id()];
  const U64 b = tracer.buffer<uint64_t>(0)[g.thread()];
  std::vector<U64> results{
      cast<uint64_t>(cast<std::int8_t>(a)),        cast<uint64_t>(cast<std::uint16_t>(a)),
      cast<uint64_t>(popcount(cast<uint32_t>(a))), cast<uint64_t>(leading_zeros(cast<uint32_t>(a))),
      tracer.buffer<std::int16_t>(0)[4 * g.id()],  tracer.buffer<std::uint8_t>(0)[8 * g.id() + 1]};
  trace_integer_operations<std::int32_t>(a, b, results);
  trace_integer_operations<uint32_t>(a, b, results);
  trace_integer_operations<std::int64_t>(a, b, results);
  trace_integer_operations<uint64_t>(a, b, results);
  const auto mine = tracer.buffer<uint64_t>(1).from((g.id() * count + g.thread()) * results.size());
  for (uint32_t i = 0; i < results.size(); ++i) mine[i] = results[i];

  std::vector<uint64_t> expected;
  for (const uint64_t x : edges) {
    for (const uint64_t y : edges) {
      expected.insert(expected.end(),
                      {uint64_t(std::int8_t(x)), std::uint16_t(x), uint64_t(std::popcount(uint32_t(x))),
                       uint64_t(std::countl_zero(uint32_t(x))), uint64_t(std::int16_t(x)), x >> 8 & 255});
      expect_integer_operations<std::int32_t>(x, y, expected);
      expect_integer_operations<uint32_t>(x, y, expected);
      expect_integer_operations<std::int64_t>(x, y, expected);
      expect_integer_operations<uint64_t>(x, y, expected);
    }
  }
  const Buffer out = rig.put(std::vector<uint64_t>(expected.size()));
  rig.run(tracer.finish(), {count, 1, 1}, {rig.put(edges), out});
  EXPECT_EQ(rig.get<uint64_t>(out), expected);
}

/// Runs on traced and on plain numbers alike. The first result is zero unless the two operations are fused.
template <class T, class X, class Emit>
void float_operations(X a, X b, Emit emit) {
  emit(a * a - b);
  emit(a + b);
  emit(a * T(0.1));
  emit(a / T(4));
  emit(lanesort::floor(a * T(-3)));
  emit(lanesort::sqrt(lanesort::floor(a) * lanesort::floor(a)));
  emit(lanesort::select(a < b, T(-0.0), std::numeric_limits<T>::infinity()));
  emit(lanesort::select(a <= T(2), std::numeric_limits<T>::denorm_min(), -a));
  emit(cast<T>(cast<std::int32_t>(a * T(-5))));
  emit(cast<T>(cast<float>(b)));
}

template <class T>
void check_floats(Rig& rig) {
  using Word = ir::BitsOf<T>;
  std::vector<T> pairs;
  for (const uint32_t word : random_words(32)) {
    const T a = T(word) / T(1e9);
    pairs.insert(pairs.end(), {a, a * a});
  }
  std::vector<Word> expected;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    float_operations<T>(pairs[i], pairs[i + 1], [&](T x) { expected.push_back(std::bit_cast<Word>(x)); });
  }

  ir::Tracer tracer("floats", {32, 1, 1}, 1);
  const U32 thread = tracer.group().thread();
  const auto mine = tracer.buffer<Word>(1).from(thread * static_cast<uint32_t>(expected.size() / 32));
  const Val<T> a = tracer.buffer<T>(0)[2 * thread];
  const Val<T> b = bit_cast<T>(tracer.buffer<Word>(0)[2 * thread + 1]);
  uint32_t next = 0;
  float_operations<T>(a, b, [&](Val<T> x) { mine[next++] = bit_cast<Word>(x); });

  const Buffer out = rig.put(std::vector<Word>(expected.size()));
  rig.run(tracer.finish(), {1, 1, 1}, {rig.put(pairs), out});
  EXPECT_EQ(rig.get<Word>(out), expected);
}

TEST_P(Conformance, FloatsAreExactAndNeverFused) { check_floats<float>(rig); }

TEST_P(Conformance, DoublesAreExactAndNeverFused) {
  if (!facts.doubles || !facts.wide_integers) GTEST_SKIP() << "it has no doubles";
  check_floats<double>(rig);
}

TEST_P(Conformance, LoopsAndBranchesRunOnAGridOfThreeDimensions) {
  ir::Tracer tracer("control", {4, 3, 2}, 1);
  const auto along = [](ir::Op op, uint64_t dimension) {
    return U32::from_id(ir::emit({.op = op, .type = ir::Type::u32, .immediate = dimension}));
  };
  U32 group = 0;
  for (int d = 2; d >= 0; --d) group = group * along(ir::Op::group_count, d) + along(ir::Op::group_id, d);
  const U32 item = group * 24 + tracer.group().thread();
  Var<uint32_t> x = item + tracer.scalar(1);
  Var<uint32_t> steps = 0;
  while_([&] { return x != 1; },
         [&] {
           if_((x & 1) == 0, [&] { x >>= 1; }, [&] { x = 3 * x + 1; });
           steps += 1;
         });
  const auto held = registers<uint32_t>(4);
  unrolled(4, [&](U32 i) { held[i] = steps * (i + 1); });
  Var<uint32_t> sum = 0;
  for_(item, tracer.scalar(0), 50, [&](U32 i) { sum += held[i % 4] + i; });
  tracer.buffer<uint32_t>(0)[item] = sum;

  Words expected(24 * 30);
  for (uint32_t i = 0; i < expected.size(); ++i) {
    uint32_t turns = 0;
    for (uint32_t y = i + 3; y != 1; y = y % 2 == 0 ? y / 2 : 3 * y + 1) ++turns;
    for (uint32_t j = i; j < 700; j += 50) expected[i] += turns * (j % 4 + 1) + j;
  }
  const Buffer out = rig.put(Words(expected.size(), ~0U));
  rig.run(tracer.finish(), {5, 2, 3}, {out}, {700, 3});
  EXPECT_EQ(rig.get<uint32_t>(out), expected);
}

TEST_P(Conformance, AtomicsLoseNoUpdateInLocalOrGlobalMemory) {
  constexpr uint32_t threads = 64;
  constexpr uint32_t groups = 9;
  constexpr uint32_t cells = 7;
  const Words start{0, ~0U, 0, ~0U, 0, 0, 0};
  const Words input = random_words(threads * groups);

  ir::Tracer tracer("atomics", {threads, 1, 1}, 1);
  const Group g = tracer.group();
  const U32 x = tracer.buffer<uint32_t>(0)[g.id() * threads + g.thread()];
  const auto update = [&](Span<uint32_t> cell) {
    cell.atomic(0).add(x);
    cell.atomic(1).min(x);
    cell.atomic(2).max(x);
    cell.atomic(3).bit_and(x | 0xff00ff);
    cell.atomic(4).bit_or(x & 0xff00ff);
    cell.atomic(5).add(cell.atomic(5).exchange(0) + x);
    Var<uint32_t> seen = cell.atomic(6).load();
    Var<bool> pending = true;
    while_([&] { return Bool(pending); },
           [&] {
             const U32 old = cell.atomic(6).compare_exchange(seen, seen ^ x);
             pending = old != seen;
             seen = old;
           });
  };
  const auto out = tracer.buffer<uint32_t>(1);
  const auto local = g.local(cells);
  if_(g.thread() < cells, [&] { local.atomic(g.thread()).store(select(g.thread() == 1 || g.thread() == 3, ~0U, 0U)); });
  g.barrier();
  update(local);
  if (facts.max_bindings == 0) g.device_fence();  // WGSL has none, and only devices with forward progress need one.
  update(out);
  g.global_barrier();
  if_(g.thread() < cells, [&] { out.from((g.id() + 1) * cells).atomic(g.thread()).store(local[g.thread()]); });

  Words expected;
  for (uint32_t row = 0; row <= groups; ++row) expected.insert(expected.end(), start.begin(), start.end());
  const Buffer result = rig.put(expected);
  for (uint32_t i = 0; i < input.size(); ++i) {
    for (uint32_t* cell : {&expected[0], &expected[(i / threads + 1) * cells]}) {
      const uint32_t y = input[i];
      std::ranges::copy(Words{cell[0] + y, std::min(cell[1], y), std::max(cell[2], y), cell[3] & (y | 0xff00ff),
                              cell[4] | (y & 0xff00ff), cell[5] + y, cell[6] ^ y},
                        cell);
    }
  }
  rig.run(tracer.finish(), {groups, 1, 1}, {rig.put(input), result});
  EXPECT_EQ(rig.get<uint32_t>(result), expected);
}

TEST_P(Conformance, VectorsMoveSixteenAlignedBytesOfAnyElementType) {
  constexpr uint32_t threads = 8;
  const Words input = random_words(4 * threads + 4);
  for (const ir::Type type : {ir::Type::u8, ir::Type::u16, ir::Type::u32, ir::Type::u64}) {
    const uint32_t bytes = ir::bit_width(type) / 8;
    ir::Tracer tracer("vectors", {threads, 1, 1}, 1);
    const ir::Id memory = tracer.declare_buffer(0, type);
    const U32 skipped = (0U - misalignment({memory})) % vector_bytes;
    const VectorRef own({memory, (skipped / bytes).id(), (tracer.group().thread() * (vector_bytes / bytes)).id()});
    const auto [x, y, z, w] = own.load();
    own.store({y, z + 1, w, x});
    tracer.buffer<uint32_t>(1)[tracer.group().thread()] = skipped;
    const ir::Kernel kernel = tracer.finish();

    // As the device has it, without either kind of integer, and without both, which leaves no vector.
    for (const ir::Lowering what : {ir::Lowering{}, {true, false}, {false, true}, {true, true}}) {
      if ((what.narrow_integers || what.wide_integers) && !facts.name.starts_with("sim")) continue;  // For time.
      SCOPED_TRACE(testing::Message() << bytes << " bytes, lowering " << what.narrow_integers << what.wide_integers);
      const Buffer data = rig.put(input);
      const Buffer found = rig.put(Words(threads));
      rig.run(ir::lower(kernel, what), {1, 1, 1}, {data, found});
      const bool is_scalar =
          (what.narrow_integers || !facts.narrow_integers) && (what.wide_integers || !facts.wide_integers);
      const uint32_t skip = rig.get<uint32_t>(found)[0];
      ASSERT_TRUE(skip == vector_bytes - data.offset % vector_bytes || (is_scalar && skip == 0)) << skip;
      Words expected = input;
      for (auto first = expected.begin() + skip / 4; expected.end() - first > 4; first += 4) {
        ++first[2];
        std::rotate(first, first + 1, first + 4);
      }
      EXPECT_EQ(rig.get<uint32_t>(data), expected);
    }
  }
}

TEST_P(Conformance, AllOfLocalMemoryIsUsable) {
  const uint32_t words = std::min(facts.local_bytes, 256U << 10) / 4;
  ir::Tracer tracer("reverse", {128, 1, 1}, 1);
  const Group g = tracer.group();
  const auto data = tracer.buffer<uint32_t>(0);
  const auto front = g.local(words - 5);
  const auto back = g.local(5);
  for_(g.thread(), words, 128, [&](U32 i) {
    if_(
        i < 5, [&] { back[i] = data[i]; }, [&] { front[i - 5] = data[i]; });
  });
  g.global_barrier();
  for_(g.thread(), words, 128, [&](U32 i) {
    const U32 from = words - 1 - i;
    if_(
        from < 5, [&] { data[i] = back[from]; }, [&] { data[i] = front[from - 5]; });
  });

  Words expected = random_words(words);
  const Buffer buffer = rig.put(expected);
  std::ranges::reverse(expected);
  rig.run(tracer.finish(), {1, 1, 1}, {buffer});
  EXPECT_EQ(rig.get<uint32_t>(buffer), expected);
}

TEST_P(Conformance, SubgroupsExchangeAndVote) {
  const uint32_t width = facts.subgroup_width;
  if (width == 1) GTEST_SKIP() << "it has no subgroups";
  const Words input = random_words(128);

  ir::Tracer tracer("lanes", {128, 1, 1}, width);
  const Group g = tracer.group();
  const Subgroup lanes = g.subgroup();
  const U32 x = tracer.buffer<uint32_t>(0)[g.thread()];
  std::vector<U32> results{lanes.shuffle(x, x % width), lanes.shuffle_xor(x, width / 2), lanes.shuffle_up(x, 3)};
  for (const Subgroup::Tally& tally : {lanes.tally((x & 4) != 0 || lanes.lane() == 0), lanes.match(x, 0),
                                       lanes.match(x, 3), lanes.match(x & 0xffffff91, 8)}) {
    results.insert(results.end(), {tally.below, tally.total, tally.last});
  }
  for (uint32_t i = 0; i < results.size(); ++i)
    tracer.buffer<uint32_t>(1)[g.thread() * results.size() + i] = results[i];

  Words expected;
  for (uint32_t thread = 0; thread < 128; ++thread) {
    const uint32_t lane = thread % width;
    const uint32_t* own = &input[thread - lane];
    expected.insert(expected.end(), {own[own[lane] % width], own[lane ^ width / 2], own[lane < 3 ? lane : lane - 3]});
    const auto tally = [&](auto counts) {
      Words seen(3);
      for (uint32_t other = 0; other < width; ++other) {
        if (counts(other)) seen = {seen[0] + (other < lane), seen[1] + 1, other};
      }
      expected.insert(expected.end(), seen.begin(), seen.end());
    };
    tally([&](uint32_t other) { return (own[other] & 4) != 0 || other == 0; });
    for (const uint32_t mask : {0, 7, 0x91})
      tally([&](uint32_t other) { return ((own[other] ^ own[lane]) & mask) == 0; });
  }
  const Buffer out = rig.put(Words(expected.size()));
  rig.run(tracer.finish(), {1, 1, 1}, {rig.put(input), out});
  EXPECT_EQ(rig.get<uint32_t>(out), expected);
}

// The directions of this network are conditions that live across barriers, which PoCL 3.1 has been seen to get wrong.
TEST_P(Conformance, ConditionsSurviveBarriers) {
  constexpr uint32_t threads = 64;
  constexpr uint32_t keys = 256;
  ir::Tracer tracer("network", {threads, 1, 1}, 1);
  const Group g = tracer.group();
  const auto data = tracer.buffer<uint32_t>(0);
  const auto tile = g.local(keys);
  for (uint32_t i = 0; i < keys; i += threads) tile[g.thread() + i] = data[g.thread() + i];
  g.barrier();
  for (uint32_t run = 2; run <= keys; run *= 2) {
    for (uint32_t distance = run / 2; distance > 0; distance /= 2) {
      for (uint32_t i = 0; i < keys / 2; i += threads) {
        const U32 pair = g.thread() + i;
        const U32 low = 2 * pair - (pair & (distance - 1));
        const Bool ascending = (pair & run / 2) == 0;
        const U32 a = tile[low];
        const U32 b = tile[low + distance];
        const Bool swap = (b < a) == ascending;
        tile[low] = select(swap, b, a);
        tile[low + distance] = select(swap, a, b);
      }
      g.barrier();
    }
  }
  for (uint32_t i = 0; i < keys; i += threads) data[g.thread() + i] = tile[g.thread() + i];

  Words expected = random_words(keys);
  const Buffer buffer = rig.put(expected);
  std::ranges::sort(expected);
  rig.run(tracer.finish(), {1, 1, 1}, {buffer});
  EXPECT_EQ(rig.get<uint32_t>(buffer), expected);
}

TEST_P(Conformance, CopiesAndFillsTouchOnlyTheirRange) {
  std::vector<std::uint8_t> expected(64);
  std::iota(expected.begin(), expected.end(), 1);
  const Buffer buffer = rig.put(expected);
  const auto part = [&](uint64_t offset, uint64_t bytes) {
    return Buffer{buffer.memory, buffer.offset + offset, bytes};
  };

  backend.copy(backend.own_queue(), part(33, 7), part(2, 7));
  backend.zero(backend.own_queue(), part(4, 12));

  std::copy_n(expected.begin() + 2, 7, expected.begin() + 33);
  std::fill_n(expected.begin() + 4, 12, 0);
  EXPECT_EQ(rig.get<std::uint8_t>(buffer), expected);
}

TEST_P(Conformance, AnImpossibleAllocationIsRefusedAndHarmsNothing) {
  EXPECT_THROW(backend.allocate(uint64_t{1} << 50), OutOfMemory);
  EXPECT_EQ(rig.get<uint32_t>(rig.put(Words{1, 2, 3})), (Words{1, 2, 3}));
}

INSTANTIATE_TEST_SUITE_P(EveryDriver, Conformance, testing::ValuesIn(targets()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace lanesort::test
