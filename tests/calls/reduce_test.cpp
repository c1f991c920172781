// `reduce` and `reduce_by_key` on every device, compared bit for bit with the last value of the reference's scan.
#include <algorithm>
#include <functional>
#include <limits>
#include <optional>

#include "runs_case.hpp"
#include "support/scan_tree.hpp"

namespace lanesort::test {
namespace {

using detail::Reduction;

testing::AssertionResult reduces_runs(const Device& device, std::int64_t length, const BuiltinOperator& op,
                                      Random& random) {
  return compacts_right(device, random_runs_case(Operation::reduce_by_key, {length}, random), op);
}

/// With a `longest` segment, the shape is 1-D.
testing::AssertionResult reduces(const Device& device, const Shape& shape, int axis, std::int64_t longest,
                                 const BuiltinOperator& op, Random& random) {
  SortCase c = random_runs_case(Operation::reduce, shape, random);
  c.options.axis = axis;
  if (longest != 0) c.extent = random_segments(shape[0], longest, random);
  return reduces_right(device, c, op);
}

class Reductions : public DeviceTest {
 protected:
  Random random{std::hash<std::string>()(GetParam()) + testing::GTEST_FLAG(random_seed)};

  [[nodiscard]] int cases(int on_cpu, int on_gpus) const { return budget(GetParam() == "cpu" ? on_cpu : on_gpus, 1); }
  BuiltinOperator any_operator() { return random_operator(device(), random); }
};

TEST_P(Reductions, EachRunGivesTheLastValueOfItsScan) {
  for (int i = 0; i < cases(300, 24); ++i) {
    const BuiltinOperator op = i == 0 ? BuiltinOperator{DType::f32, DType::f32, Reduction::sum} : any_operator();
    ASSERT_TRUE(reduces_runs(device(), i == 0 ? 20000 : edge_length(i % 2 == 0 ? 13000 : 300, random), op, random));
  }
}

TEST_P(Reductions, SlicesInAnyLayout) {
  for (int i = 0; i < cases(300, 24); ++i) {
    const std::int64_t length = edge_length(i % 2 == 0 ? 20000 : 100, random);
    const std::int64_t others = 1 + below(random, std::min<std::int64_t>(20000 / (length + 1) + 1, 150));
    const int kind = static_cast<int>(below(random, 4));
    const Shape shape = std::array<Shape, 4>{{{length}, {others, length}, {length, others}, {2, length, 3}}}[kind];
    ASSERT_TRUE(reduces(device(), shape, kind % 2, 0, any_operator(), random));
  }
}

TEST_P(Reductions, SegmentsInAnyOrder) {
  for (int i = 0; i < cases(200, 12); ++i) {
    const std::int64_t length = edge_length(i % 3 != 0 ? 20000 : 40, random);
    ASSERT_TRUE(reduces(device(), {length}, 0, length + 1, any_operator(), random));
  }
}

TEST_P(Reductions, EmptySlicesGiveInit) {
  auto out = to_device(device(), std::vector{1, 2, 3});
  reduce(Array<int>(device(), {3, 0}), out, 7);
  EXPECT_EQ(to_host(out), (std::vector{7, 7, 7}));
}

TEST_P(Reductions, BadSegmentsAreReported) {
  const auto in = to_device(device(), std::vector{1, 2, 3});
  const auto offsets = to_device(device(), std::vector{0, 2, 9});
  Array<int> out(device(), {2});
  const auto reduce_and_wait = [&] {
    reduce(in, out, 0, {.segments = Segments::from_offsets(offsets)});
    return to_host(out);
  };
  EXPECT_THROW(reduce_and_wait(), InvalidArgument);
}

/// x -> scale * x + shift, in floats. Composing two does not commute, and rounds.
struct TaggedMap {
  float scale;
  float shift;
  std::array<std::int32_t, 5> first_tags;

  bool operator==(const TaggedMap&) const = default;
};

TEST_P(Reductions, AnOperatorKeepsItsOperandsInOrderAndFollowsTheTree) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels take long to compile";
  const auto compose = [](auto f, auto g) {
    const auto scaled = with(f, &TaggedMap::scale, get(g, &TaggedMap::scale) * get(f, &TaggedMap::scale));
    return with(scaled, &TaggedMap::shift,
                get(g, &TaggedMap::scale) * get(f, &TaggedMap::shift) + get(g, &TaggedMap::shift));
  };
  constexpr int length = 5000;
  std::vector<TaggedMap> maps;
  std::vector<int> keys;
  std::vector<int> offsets;
  for (int i = 0; i < length; ++i) {
    maps.push_back({one_of(random, {1.0F, -1.0F}), static_cast<float>(below(random, 1000)) / 7, {i, 1, 2, 3, -i}});
    if (i == 0 || (i / 500 % 5 == 0 && below(random, 9) == 0)) offsets.push_back(i);
    keys.push_back(static_cast<int>(offsets.size()));
  }
  offsets.push_back(length);
  const std::int64_t runs = std::ssize(offsets) - 1;
  const TaggedMap init{2, 0.1F, {}};
  std::vector<TaggedMap> totals;
  std::vector<TaggedMap> with_init;
  for (std::vector<TaggedMap> scanned = maps; std::ssize(totals) < runs;) {
    const int end = offsets[totals.size() + 1];
    scan_in_tree<TaggedMap>(scanned, offsets[totals.size()], end, nullptr, compose);
    with_init.push_back(compose(init, totals.emplace_back(scanned[end - 1])));
  }

  const auto in = to_device(device(), maps);
  Array<TaggedMap> out(device(), {length});
  Array<int> total(device(), {1});
  reduce_by_key(to_device(device(), keys), in, Array<int>(device(), {length}), out, total, compose);
  EXPECT_EQ(to_host(total)[0], runs);
  EXPECT_TRUE(to_host(out.slice(0, runs)) == totals);
  const auto bounds = to_device(device(), offsets);
  reduce(in, out.slice(0, runs), init, compose, {.segments = Segments::from_offsets(bounds)});
  EXPECT_TRUE(to_host(out.slice(0, runs)) == with_init);
  reduce(in, out.slice(0, 1), init, compose);
  scan_in_tree<TaggedMap>(maps, 0, length, nullptr, compose);
  EXPECT_TRUE(to_host(out)[0] == compose(init, maps.back()));
}

TEST_P(Reductions, AnOperatorOnHalvesAccumulatesInFloats) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels take long to compile";
  const auto ones = to_device(device(), std::vector<f16>(5000, f16(1.0F)));
  Array<f16> out(device(), {1});
  reduce(ones, out, f16(8.0F), [](auto a, auto b) { return b + a; });
  EXPECT_EQ(static_cast<float>(to_host(out)[0]), 5008);
}

TEST_P(Reductions, APlanRunsOnShorterArrays) {
  if (budget(1, 0) == 0) GTEST_SKIP() << "its kernels take long to compile";
  constexpr std::int64_t room = 20000;
  const auto in = to_device(device(), std::vector<int>(room, 2));
  Array<std::int64_t> out(device(), {1});
  const Plan plan = plan_reduce(in, out, 5);
  Array<std::byte> scratch(device(), {plan.scratch_bytes()});
  for (const std::int64_t length : {room, std::int64_t{513}, std::int64_t{1}, std::int64_t{0}}) {
    plan.run(in.slice(0, length), out, std::int64_t{7}, {.scratch = scratch});
    EXPECT_EQ(to_host(out)[0], 7 + 2 * length);
  }
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Reductions, testing::ValuesIn(device_names()), device_label);

TEST(ReductionsOnTheCpu, FloatsDoNotDependOnTheThreads) {
  Random random(7);
  const BuiltinOperator sum{DType::f32, DType::f32, Reduction::sum};
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(reduces_runs(Device(), 550001, sum, random));
    EXPECT_TRUE(reduces(Device(), {550001}, 0, i == 0 ? 0 : 550001, sum, random));
    EXPECT_TRUE(reduces(Device(), {30001, 9}, 0, 0, sum, random));
  }
}

TEST(ReductionsOnTheCpu, EveryInstructionSet) {
  Random random(10);
  for_each_instruction_set([&] {
    for (const DType type : {DType::f32, DType::f64, DType::i32, DType::u64}) {
      for (int i = 0; i < 12; ++i) {
        const BuiltinOperator op{type, type, static_cast<Reduction>(i % 4)};
        ASSERT_TRUE(reduces_runs(Device(), 2500, op, random));
        ASSERT_TRUE(reduces(Device(), {2500}, 0, 1500, op, random));
      }
    }
  });
}

TEST(ReductionsOnSimulators, WideIndicesShortGridsAndLittleLocalMemory) {
  Random random(8);
  for (const Device& device : unusual_simulators()) {
    for (int i = 0; i < 3; ++i) {
      const BuiltinOperator op =
          i == 0 ? BuiltinOperator{DType::f32, DType::f32, Reduction::sum} : random_operator(device, random);
      EXPECT_TRUE(reduces_runs(device, 9000, op, random));
      EXPECT_TRUE(reduces(device, {9000}, 0, 5000, op, random));
      EXPECT_TRUE(reduces(device, {700, 9}, i % 2, 0, op, random));
    }
  }
}

}  // namespace
}  // namespace lanesort::test
