// Plans on every device: a run gives what the call does, in exactly the scratch that the plan asks for.
#include <cstring>
#include <functional>
#include <numeric>

#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

using Ints = std::vector<std::int32_t>;
using Numbers = View<std::int32_t>;

/// Counts what a run must not do.
class Watched final : public Backend {
 public:
  Watched(std::string_view profile, int& slow_steps)
      : inner_(backends::sim::make(backends::sim::profile(profile))), slow_steps_(slow_steps) {}

  [[nodiscard]] const DeviceFacts& facts() const override { return inner_->facts(); }
  QueueHandle own_queue() override { return inner_->own_queue(); }
  void* allocate(std::uint64_t bytes) override { return slow().allocate(bytes); }
  void release(void* memory) noexcept override { slow().release(memory); }
  void upload(QueueHandle queue, const Buffer& to, const void* from) override { slow().upload(queue, to, from); }
  void download(QueueHandle queue, void* to, const Buffer& from) override { slow().download(queue, to, from); }
  void copy(QueueHandle queue, const Buffer& to, const Buffer& from) override { inner_->copy(queue, to, from); }
  void zero(QueueHandle queue, const Buffer& words) override { inner_->zero(queue, words); }
  void launch(QueueHandle queue, const Launch& launch) override { inner_->launch(queue, launch); }
  std::unique_ptr<Program> compile(const ir::Kernel& kernel) override { return slow().compile(kernel); }
  void wait(QueueHandle queue) override { slow().wait(queue); }

 private:
  Backend& slow() {
    ++slow_steps_;
    return *inner_;
  }

  std::unique_ptr<Backend> inner_;
  int& slow_steps_;
};

const auto masked = [](auto x, auto mask) { return x & mask; };
const auto halves = [](auto x) { return std::tuple(x & 3, x * 0x100000001, x); };
const auto masked_less = [](auto a, auto b, auto mask) { return (a & mask) < (b & mask); };
const auto larger = [](auto a, auto b) { return max(a, b); };

struct Arrays {
  Numbers a, b, c;
  [[nodiscard]] Arrays first(std::int64_t n) const { return {a.slice(0, n), b.slice(0, n), c.slice(0, n)}; }
};

/// One call in its three forms. The planned one has other run-time arguments.
struct Form {
  std::string name;
  Plan (*plan)(const Arrays& x, const RunOptions& o);
  void (*run)(const Plan& plan, const Arrays& x, const RunOptions& o);
  void (*call)(const Arrays& x, const RunOptions& o);
  std::int64_t shortest = 0;
  bool takes_segments = true;
};

template <class Options = SortOptions>
Options like(const RunOptions& o) {
  Options options = {.count = o.count};
  if constexpr (requires { options.segments; }) options.segments = o.segments;
  return options;
}

// `X` and `O` keep each form to its three calls.
using X = const Arrays&;
using O = const RunOptions&;
using P = const Plan&;
constexpr std::int64_t k = 3;
Numbers top(const Numbers& view) { return view.slice(0, k); }

const std::vector<Form> forms = {
    {"sort", [](X x, O o) { return plan_sort(x.a, like(o)); }, [](P p, X x, O o) { p.run(x.a, o); },
     [](X x, O o) { sort(x.a, like(o)); }},
    {"sort_copy", [](X x, O o) { return plan_sort_copy(x.a, x.b, like(o)); }, [](P p, X x, O o) { p.run(x.a, x.b, o); },
     [](X x, O o) { sort_copy(x.a, x.b, like(o)); }},
    {"argsort", [](X x, O o) { return plan_argsort(x.a, x.b, like(o)); }, [](P p, X x, O o) { p.run(x.a, x.b, o); },
     [](X x, O o) { argsort(x.a, x.b, like(o)); }},
    {"sort_by_key", [](X x, O o) { return plan_sort_by_key(x.a, x.b, like(o)); },
     [](P p, X x, O o) { p.run(x.a, x.b, o); }, [](X x, O o) { sort_by_key(x.a, x.b, like(o)); }},
    {"lexsort",
     [](X x, O o) {
       return plan_lexsort({{x.a}, {x.b, true}, {x.a}}, x.c, like(o));
     },
     [](P p, X x, O o) {
       p.run({{x.a}, {x.b, true}, {x.a}}, x.c, o);
     },
     [](X x, O o) {
       lexsort({{x.a}, {x.b, true}, {x.a}}, x.c, like(o));
     }},
    {"sort with by", [](X x, O o) { return plan_sort(x.a, by(masked, 0), like(o)); },
     [](P p, X x, O o) { p.run(x.a, by(masked, 0xff0), o); }, [](X x, O o) { sort(x.a, by(masked, 0xff0), like(o)); }},
    {"sort_copy with a tuple", [](X x, O o) { return plan_sort_copy(x.a, x.b, by(halves), like(o)); },
     [](P p, X x, O o) { p.run(x.a, x.b, by(halves), o); }, [](X x, O o) { sort_copy(x.a, x.b, by(halves), like(o)); }},
    {"argsort with by", [](X x, O o) { return plan_argsort(x.a, x.b, by(masked, 0), like(o)); },
     [](P p, X x, O o) { p.run(x.a, x.b, by(masked, 7), o); },
     [](X x, O o) { argsort(x.a, x.b, by(masked, 7), like(o)); }},
    {"sort_by_key with less", [](X x, O o) { return plan_sort_by_key(x.a, x.b, less(masked_less, 0), like(o)); },
     [](P p, X x, O o) { p.run(x.a, x.b, less(masked_less, 63), o); },
     [](X x, O o) { sort_by_key(x.a, x.b, less(masked_less, 63), like(o)); }},
    {"top_k", [](X x, O o) { return plan_top_k(x.a, k, top(x.b), top(x.c), like<TopKOptions>(o)); },
     [](P p, X x, O o) { p.run(x.a, k, top(x.b), top(x.c), o); },
     [](X x, O o) { top_k(x.a, k, top(x.b), top(x.c), like<TopKOptions>(o)); }, k, false},
    {"top_k with less",
     [](X x, O o) { return plan_top_k(x.a, k, top(x.b), top(x.c), less(masked_less, 0), like<TopKOptions>(o)); },
     [](P p, X x, O o) { p.run(x.a, k, top(x.b), top(x.c), less(masked_less, 63), o); },
     [](X x, O o) { top_k(x.a, k, top(x.b), top(x.c), less(masked_less, 63), like<TopKOptions>(o)); }, k, false},
    {"searchsorted", [](X x, O o) { return plan_searchsorted(x.b, x.a, x.c, like<SearchOptions>(o)); },
     [](P p, X x, O o) { p.run(x.b, x.a, x.c, o); },
     [](X x, O o) { searchsorted(x.b, x.a, x.c, like<SearchOptions>(o)); }, 0, false},
    {"searchsorted with by",
     [](X x, O o) { return plan_searchsorted(x.b, x.a, x.c, by(masked, 0), like<SearchOptions>(o)); },
     [](P p, X x, O o) { p.run(x.b, x.a, x.c, by(masked, ~7), o); },
     [](X x, O o) { searchsorted(x.b, x.a, x.c, by(masked, ~7), like<SearchOptions>(o)); }, 0, false},
    {"inclusive_scan", [](X x, O o) { return plan_inclusive_scan(x.a, x.a, like<ScanOptions>(o)); },
     [](P p, X x, O o) { p.run(x.a, x.a, o); }, [](X x, O o) { inclusive_scan(x.a, x.a, like<ScanOptions>(o)); }},
    {"inclusive_scan with an operator",
     [](X x, O o) { return plan_inclusive_scan(x.a, x.b, larger, like<ScanOptions>(o)); },
     [](P p, X x, O o) { p.run(x.a, x.b, larger, o); },
     [](X x, O o) { inclusive_scan(x.a, x.b, larger, like<ScanOptions>(o)); }},
    {"exclusive_scan", [](X x, O o) { return plan_exclusive_scan(x.a, x.b, 0, like<ScanOptions>(o)); },
     [](P p, X x, O o) { p.run(x.a, x.b, 10, o); },
     [](X x, O o) { exclusive_scan(x.a, x.b, 10, like<ScanOptions>(o)); }},
    {"exclusive_scan with an operator",
     [](X x, O o) { return plan_exclusive_scan(x.a, x.b, 0, larger, like<ScanOptions>(o)); },
     [](P p, X x, O o) { p.run(x.a, x.b, 10, larger, o); },
     [](X x, O o) { exclusive_scan(x.a, x.b, 10, larger, like<ScanOptions>(o)); }},
};

enum class Limit : std::uint8_t { none, count, segments };

/// A run's memory on one device. The second array is sorted.
class Memory {
 public:
  Memory(const Device& device, const Ints& numbers, std::int64_t length, Limit limit)
      : numbers_(to_device(device, numbers)),
        bounds_(to_device(device, std::vector{std::min<std::int64_t>(length, 1), length / 2 + length % 2, length})) {
    const std::int64_t room = std::ssize(numbers) / 3;
    arrays = Arrays{numbers_.slice(0, room), numbers_.slice(room, 2 * room), numbers_.slice(2 * room, 3 * room)}.first(
        length);
    if (limit == Limit::count) options.count = bounds_.slice(1, 2);
    if (limit == Limit::segments) options.segments = Segments::from_offsets(bounds_);
  }

  [[nodiscard]] Ints numbers() const { return to_host(numbers_); }

  Arrays arrays;
  RunOptions options;

 private:
  Array<std::int32_t> numbers_;
  Array<std::int64_t> bounds_;
};

class Plans : public DeviceTest {
 protected:
  Random random{std::hash<std::string>()(GetParam()) + testing::GTEST_FLAG(random_seed)};
  int slow_steps = 0;
  Device watched = GetParam().starts_with("sim:")
                       ? detail::adopt(std::make_unique<Watched>(GetParam().substr(4), slow_steps))
                       : device();

  void check(const Form& form, std::int64_t room, Limit limit, const std::vector<std::int64_t>& lengths) {
    SCOPED_TRACE(form.name + ", limit " + std::to_string(static_cast<int>(limit)));
    Ints numbers(3 * room);
    for (std::int32_t& number : numbers) number = static_cast<std::int32_t>(random());
    sort(view(numbers.data() + room, {room}));
    const Memory planned(watched, numbers, room, limit);
    const Plan plan = form.plan(planned.arrays, planned.options);
    const auto bytes = static_cast<std::int64_t>(plan.scratch_bytes());
    const Bytes dirt = random_bytes(bytes + 256, random);
    auto scratch = to_device(watched, dirt);
    for (const std::int64_t length : lengths) {
      if (length < form.shortest) continue;
      Memory memory(watched, numbers, length, limit);
      memory.options.scratch = scratch.slice(0, bytes);
      slow_steps = 0;
      form.run(plan, memory.arrays, memory.options);
      ASSERT_EQ(slow_steps, 0) << length;

      const Memory expected({}, numbers, length, limit);
      form.call(expected.arrays, expected.options);
      ASSERT_TRUE(memory.numbers() == expected.numbers()) << length;
    }
    EXPECT_TRUE(to_host(scratch.slice(bytes, bytes + 256)) == Bytes(dirt.begin() + bytes, dirt.end()));
  }
};

TEST_P(Plans, EveryCallRunsInItsScratchAtAnyShorterLength) {
  if (budget(0, 1) == 1) {
    check(forms[0], 3000, Limit::count, {3000, 5});
    GTEST_SKIP() << "one call was tried, and the rest would take too long to compile";
  }
  const std::int64_t room = GetParam() == "cpu" ? 70000 : 9000;
  auto turn = static_cast<std::size_t>(below(random, 3));
  for (const Form& form : forms) {
    const auto limit = static_cast<Limit>(++turn % (form.takes_segments ? 3 : 2));
    ASSERT_NO_FATAL_FAILURE(check(form, room, limit, {room, 0, 1, 3, 256, 257, below(random, room / 2)}));
  }
}

INSTANTIATE_TEST_SUITE_P(EveryDevice, Plans, testing::ValuesIn(device_names()), device_label);

/// Planning reads no memory, so there need be none.
template <class T>
View<T> unbacked(const Device& device, std::int64_t length) {
  return View<T>(detail::make_array(device, nullptr, 0, detail::element_of<T>, true, {length}));
}

TEST(PlanScratch, IsATrue64BitSize) {
  for (const Device& device : {Device(), simulator("nvidia")}) {
    for (const std::int64_t length : {std::int64_t{1} << 28, std::int64_t{1} << 31}) {
      const auto keys = unbacked<std::int64_t>(device, length);
      const auto copy = static_cast<std::uint64_t>(8 * length);
      const std::uint64_t pairs = plan_sort_by_key(keys, keys).scratch_bytes();
      EXPECT_TRUE(pairs >= 2 * copy && pairs < 3 * copy) << pairs;
      const std::uint64_t alone = plan_sort(keys).scratch_bytes();
      EXPECT_TRUE(device == Device() ? alone == 0 : alone >= copy && alone < 2 * copy) << alone;
    }
  }
}

TEST(PlanScratch, OnesweepTakesNearlyAllThatCountsIn32Bits) {
  const Device device = simulator("nvidia");
  const auto explained = [&](std::int64_t length) {
    return plan_sort(unbacked<std::int8_t>(device, length)).explain();
  };
  EXPECT_NE(explained((std::int64_t{1} << 32) - (1 << 19)).find("algorithm: onesweep"), std::string::npos);
  EXPECT_NE(explained((std::int64_t{1} << 32) - 1).find("algorithm: reduce-then-scan"), std::string::npos);
}

TEST(PlanScratch, NeverFallsAsTheLengthGrowsOnTheCpu) {
  for (const Form& form : forms) {
    std::uint64_t before = 0;
    for (std::int64_t length = k; length < 10'000'000; length += 1 + length / 16) {
      const Numbers array = unbacked<std::int32_t>({}, length);
      const std::uint64_t bytes = form.plan({array, array, array}, {}).scratch_bytes();
      ASSERT_GE(bytes, before) << form.name << " of " << length;
      before = bytes;
    }
  }
}

std::string refusal(const std::function<void()>& run) {
  try {
    run();
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "not refused";
}

TEST(PlanRuns, ThatDoNotFitAreRefusedWithNothingChanged) {
  const Device device = simulator("nvidia");
  Ints numbers(20001);
  std::iota(numbers.rbegin(), numbers.rend(), 0);
  auto all = to_device(device, numbers);
  const Numbers keys = all.slice(0, 20000);
  const Plan plan = plan_sort(keys);
  const auto expect = [&](const std::string& words, const std::function<void()>& run) {
    const std::string message = refusal(run);
    EXPECT_NE(message.find(words), std::string::npos) << message;
  };
  Array<float> floats(device, {5});
  Array<std::byte> scratch(device, {256});
  const auto count = to_device(device, Ints{1});
  expect("shape (20001", [&] { plan.run(all); });
  expect("strides (2", [&] { plan.run(all.slice(0, 0, 100, 2)); });
  expect("keys is float32", [&] { plan.run(floats); });
  expect("on cpu, but the plan is on", [&] { plan.run(view(numbers.data(), {5})); });
  expect("number of arrays", [&] { plan.run(keys, floats); });
  expect("type of their callable", [&] { plan.run(keys, by(masked, 1)); });
  expect("whether there is a count", [&] { plan.run(keys, {.count = count}); });
  expect("whether there are segments", [&] { plan.run(keys, {.segments = Segments::from_offsets(count)}); });
  expect("scratch has 256 bytes", [&] { plan.run(keys, {.scratch = scratch}); });

  const auto with_capture = [](int mask) { return by([mask](auto x) { return x ^ mask; }); };
  expect("captures", [&] { plan_sort(keys, with_capture(1)).run(keys, with_capture(2)); });
  EXPECT_TRUE(to_host(all) == numbers);
}

TEST(PlanRuns, TakeTheArgumentsOfTheirCallInItsOrder) {
  const std::vector<float> in{1, 3, 2};
  std::vector<float> values(2);
  std::array<int, 2> indices{};
  const Plan top = plan_top_k(in, 2, values, indices);
  top.run(in, std::integral_constant<int, 2>(), values, indices);
  EXPECT_EQ(indices, (std::array{1, 2}));
  EXPECT_THROW(top.run(in, values, indices, 2), InvalidArgument);

  std::vector<int> sums(3);
  const Plan scan = plan_exclusive_scan(in, sums, 0);
  EXPECT_THROW(scan.run(in, 7, sums), InvalidArgument);
  scan.run(in, sums, 7.5);
  EXPECT_EQ(sums, (std::vector{7, 8, 11}));

  const std::vector<std::array<int, 2>> pairs{{4, 0}, {1, 9}};  // The indices have the type of a key.
  const auto order = less([](const std::array<int, 2>& a, const std::array<int, 2>& b) { return a < b; });
  plan_argsort(pairs, indices, order).run(pairs, indices, order);
  EXPECT_EQ(indices, (std::array{1, 0}));
}

TEST(PlanRuns, OfACopyOutliveTheOriginal) {
  Ints keys = {3, 1, 2};
  std::optional<Plan> original = plan_sort(keys, {.descending = true});
  const Plan copy = *original;
  original.reset();
  copy.run(keys);
  EXPECT_EQ(keys, (Ints{3, 2, 1}));
  EXPECT_TRUE(copy.explain().starts_with("sort on cpu\nalgorithm: quicksort\n")) << copy.explain();
}

}  // namespace
}  // namespace lanesort::test
