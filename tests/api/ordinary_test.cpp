// Ordinary C++ on the host: bare comparators, members, any generic lambda, pairs, times and strings. Each result is
// compared with std::stable_sort's.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <lanesort/lanesort.hpp>

namespace lanesort::test {
namespace {

struct Person {
  std::string name;
  int age = 0;

  [[nodiscard]] int decade() const { return age / 10; }
  bool operator==(const Person&) const = default;
};

struct Sample {
  float weight;
  std::chrono::seconds time;

  bool operator==(const Sample&) const = default;
};

template <class Make>
auto made_by(std::size_t size, Make make) {
  std::mt19937 random(size);
  std::vector<decltype(make(0))> elements;
  for (std::size_t i = 0; i < size; ++i) elements.push_back(make(static_cast<int>(random() % 2001) - 1000));
  return elements;
}

template <class T, class... How>
std::vector<T> stably_sorted(std::vector<T> elements, How... how) {
  std::ranges::stable_sort(elements, how...);
  return elements;
}

template <class T, class... How>
std::vector<T> sorted_here(std::vector<T> elements, const How&... how) {
  lanesort::sort(elements, how...);
  return elements;
}

bool has_smaller_digit(int a, int b) { return a % 10 < b % 10; }

TEST(Ordinary, BareComparators) {
  const auto numbers = made_by(3000, [](int x) { return x; });
  const auto branching = [](const auto& a, const auto& b) {
    return std::abs(a) != std::abs(b) ? std::abs(a) < std::abs(b) : false;
  };
  EXPECT_EQ(sorted_here(numbers, std::greater<>{}), stably_sorted(numbers, std::greater<>{}));
  EXPECT_EQ(sorted_here(numbers, std::greater<>{}, SortOptions{.descending = true}), stably_sorted(numbers));
  EXPECT_EQ(sorted_here(numbers, has_smaller_digit), stably_sorted(numbers, has_smaller_digit));
  EXPECT_EQ(sorted_here(numbers, branching), stably_sorted(numbers, branching));

  std::vector<int> out(numbers.size());
  plan_sort_copy(numbers, out, has_smaller_digit).run(numbers, out, has_smaller_digit);
  EXPECT_EQ(out, stably_sorted(numbers, has_smaller_digit));
  Array<int> on_gpu = to_device(Device::open("sim"), numbers);
  const Plan plan = plan_sort(on_gpu, std::greater<>{});
  EXPECT_THROW(plan.run(on_gpu), InvalidArgument);
  plan.run(on_gpu, std::greater<>{});
  EXPECT_EQ(to_host(on_gpu), stably_sorted(numbers, std::greater<>{}));
  const auto by_parity = [](auto a, auto b) { return (a & 1) < (b & 1); };
  sort_copy(to_device(on_gpu.device(), numbers), on_gpu, by_parity);
  EXPECT_EQ(to_host(on_gpu), stably_sorted(numbers, by_parity));
}

TEST(Ordinary, MembersAndTimesOnAnyDevice) {
  using namespace std::chrono;  // NOLINT(google-build-using-namespace)
  const auto samples = made_by(3000, [](int x) { return Sample{static_cast<float>(x % 7), seconds(x / 3)}; });
  const auto times = made_by(3000, [](int x) { return system_clock::time_point(hours(x)); });
  for (const char* name : {"cpu", "sim"}) {
    Array<Sample> array = to_device(Device::open(name), samples);
    sort(array, by(&Sample::time));
    sort(array, by(&Sample::weight));
    EXPECT_EQ(to_host(array),
              stably_sorted(stably_sorted(samples, std::less<>(), &Sample::time), std::less<>(), &Sample::weight));
    auto points = to_device(array.device(), times);
    plan_sort(points).run(points);
    EXPECT_EQ(to_host(points), stably_sorted(times));
  }
  const auto days = made_by(100, [](int x) { return year_month_day(sys_days(std::chrono::days(x))); });
  EXPECT_EQ(sorted_here(days), stably_sorted(days));
}

TEST(Ordinary, PairsAndTuplesAreKeysOfEveryCall) {
  const auto pairs = made_by(3000, [](int x) { return std::pair(x % 5, std::tuple(0.5 * (x % 3), char(x % 2))); });
  const auto sorted = sorted_here(pairs);
  EXPECT_EQ(sorted, stably_sorted(pairs));
  auto distinct = sorted;
  std::size_t total = 0;
  lanesort::unique(sorted, distinct, total);
  distinct.resize(total);
  auto expected = sorted;
  expected.erase(std::unique(expected.begin(), expected.end()), expected.end());
  EXPECT_EQ(distinct, expected);
  std::vector<int> places(1);
  searchsorted(sorted, std::vector{distinct[3]}, places);
  EXPECT_EQ(places[0], std::ranges::find(sorted, distinct[3]) - sorted.begin());

  const auto with_nan = sorted_here(std::vector<std::pair<float, int>>{{NAN, 1}, {2, 2}, {NAN, 0}, {1, 3}});
  for (int i = 0; i < 4; ++i) EXPECT_EQ(with_nan[i].second, (std::array{3, 2, 0, 1}[i]));
}

TEST(Ordinary, Strings) {
  for (const std::string& start : {std::string(), std::string("a long beginning that all share")}) {
    for (const std::size_t size : {0, 1, 2, 20000}) {
      const auto texts = made_by(size, [&](int x) {
        return start + std::string(std::abs(x) % 11, x % 3 == 0 ? '\0' : '\xe9') +
               std::to_string(x).substr(0, std::abs(x) % 4);
      });
      EXPECT_EQ(sorted_here(texts), stably_sorted(texts));
      EXPECT_EQ(sorted_here(texts, std::greater<>()), stably_sorted(texts, std::greater<>()));
    }
  }
}

TEST(Ordinary, OtherElementsAreSortedByPosition) {
  const auto people = made_by(2000, [](int x) { return Person{std::to_string(x % 50), std::abs(x) % 90}; });
  EXPECT_EQ(sorted_here(people, by(&Person::name)), stably_sorted(people, std::less<>(), &Person::name));
  EXPECT_EQ(sorted_here(people, by(&Person::decade), SortOptions{.descending = true}),
            stably_sorted(people, std::greater<>(), &Person::decade));
  const auto both = [](const auto& person) { return std::tie(person.age, person.name); };
  EXPECT_EQ(sorted_here(people, by(both)), stably_sorted(people, std::less<>(), both));

  std::vector<Person> out(people.size());
  const int count = 700;
  sort_copy(people, out, by(&Person::age), {.count = count});
  auto expected = stably_sorted(std::vector(people.begin(), people.begin() + count), std::less<>(), &Person::age);
  expected.resize(people.size());
  EXPECT_EQ(out, expected);

  std::vector<float> keys{3, 1, 2, 1};
  std::vector<std::unique_ptr<int>> owned;
  for (int i = 0; i < 4; ++i) owned.push_back(std::make_unique<int>(i));
  sort_by_key(keys, owned);
  EXPECT_EQ(keys, (std::vector<float>{1, 1, 2, 3}));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(*owned[i], (std::array{1, 3, 2, 0}[i]));
  keys.pop_back();
  EXPECT_THROW(sort_by_key(keys, owned), InvalidArgument);
  EXPECT_THROW(sort_copy(std::span(out).first(5), std::span(out).subspan(1, 5), by(&Person::age)), InvalidArgument);
}

struct CaseBlind : std::string {
  bool operator<(const CaseBlind& other) const { return std::tolower(front()) < std::tolower(other.front()); }
};

TEST(Ordinary, AClassThatIsDerivedFromAStringKeepsItsOwnOrder) {
  const std::vector<CaseBlind> texts{{"b"}, {"A"}, {"a"}, {"B"}};
  const std::vector<CaseBlind> expected{{"A"}, {"a"}, {"b"}, {"B"}};
  EXPECT_EQ(sorted_here(texts), expected);
  EXPECT_EQ(sorted_here(texts, std::less<>()), expected);
}

TEST(Ordinary, NoTextPastTheCountIsRead) {
  std::vector<std::unique_ptr<std::string>> texts(4);
  texts[0] = std::make_unique<std::string>("pear");
  texts[1] = std::make_unique<std::string>("fig");
  const int count = 2;
  lanesort::sort(texts, by([](const auto& text) -> const std::string& { return *text; }), {.count = count});
  EXPECT_EQ(*texts[0] + *texts[1], "figpear");
}

TEST(Ordinary, APlanRefusesAnotherTypeOfTheSameSize) {
  std::vector<std::pair<int, int>> whole{{3, 0}, {1, 0}};
  std::vector<std::pair<float, float>> fractions{{-1.0F, 0.0F}, {-3.0F, 0.0F}};
  EXPECT_THROW(plan_sort(whole).run(fractions), InvalidArgument);
  std::vector<std::chrono::nanoseconds> ticks(2);
  std::vector<std::chrono::duration<double>> seconds(2);
  EXPECT_THROW(plan_sort(ticks).run(seconds), InvalidArgument);
  plan_sort(whole).run(whole);
  EXPECT_EQ(whole[0].first, 1);
}

TEST(Ordinary, AThrowingComparatorMovesNothing) {
  auto texts = made_by(500, [](int x) { return std::to_string(x); });
  const auto before = texts;
  const auto throwing = [](const auto& a, const auto& b) { return a.size() == 1 ? throw std::range_error(a) : a < b; };
  EXPECT_THROW(lanesort::sort(texts, throwing), std::range_error);
  EXPECT_EQ(texts, before);
}

}  // namespace
}  // namespace lanesort::test
