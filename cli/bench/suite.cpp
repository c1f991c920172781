#include "suite.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>

namespace lanesort::cli {
namespace {

using detail::Operation;
using Words = std::vector<std::string>;

constexpr std::int64_t max_elements = std::int64_t{1} << 53;  // Sizes pass through doubles.
constexpr std::int64_t max_threads = 4096;
constexpr std::size_t max_cases = 100'000;

[[noreturn]] void refuse(std::string_view flag, std::string_view why) {
  throw WrongUsage(fmt::format("{}: {}", flag, why));
}

std::int64_t parse_size(std::string_view flag, std::string_view text) {
  const std::size_t caret = text.find('^');
  const auto base = number_in<double>(text.substr(0, caret));
  const auto exponent = caret == text.npos ? 1U : number_in<unsigned>(text.substr(caret + 1));
  const double size = base > 0 && exponent ? std::pow(*base, *exponent) : 0;
  if (size < 1 || size > static_cast<double>(max_elements) || size != std::floor(size)) {
    refuse(flag, fmt::format("'{}' is not a whole number from 1 to 2^53, such as 1000, 1e6 or 2^20", text));
  }
  return static_cast<std::int64_t>(size);
}

/// `A..B` is A, 2A, 4A and so on, up to B.
std::vector<std::int64_t> parse_sizes(std::string_view flag, const Words& words) {
  std::vector<std::int64_t> sizes;
  for (const std::string_view word : words) {
    const std::size_t dots = word.find("..");
    const std::int64_t first = parse_size(flag, word.substr(0, dots));
    const std::int64_t last = dots == word.npos ? first : parse_size(flag, word.substr(dots + 2));
    if (last < first) refuse(flag, fmt::format("the range '{}' runs backwards", word));
    for (std::int64_t size = first; size <= last; size *= 2) sizes.push_back(size);
  }
  return sizes;
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  std::int64_t elements = 1;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(",x", begin), text.size());
    const std::int64_t size = parse_size("--shape", text.substr(begin, end - begin));
    if (shape.size() == detail::max_rank) refuse("--shape", fmt::format("'{}' has more than 8 dimensions", text));
    if (size > max_elements / elements) refuse("--shape", fmt::format("'{}' has more than 2^53 elements", text));
    elements *= size;
    shape.push_back(size);
    begin = end + 1;
  }
  return shape;
}

std::vector<int> parse_axes(const Words& words) {
  std::vector<int> axes;
  axes.reserve(words.size());
  for (const std::string& word : words) axes.push_back(parse_axis(word));
  return axes;
}

/// `f32` as NumPy spells it, and `organ_pipe` or `top-k` with the other dash.
std::string spelt_out(std::string word, std::string_view flag) {
  constexpr Names<std::string_view, 4> kinds{{{"i", "int"}, {"u", "uint"}, {"f", "float"}, {"bf", "bfloat"}}};
  const std::size_t digits = std::min(word.find_first_of("0123456789"), word.size());
  for (const auto& [letters, kind] : kinds) {
    if (flag == "--dtype" && word.substr(0, digits) == letters) return word.replace(0, digits, kind);
  }
  std::replace(word.begin(), word.end(), flag == "--op" ? '-' : '_', flag == "--op" ? '_' : '-');
  return word == "inclusive_scan" ? "scan" : word;
}

/// The entries of `names` that the words choose, where `all` is every one.
template <class T, std::size_t size>
std::vector<std::pair<std::string_view, T>> chosen(std::string_view flag, const Words& words,
                                                   const Names<T, size>& names, const char* fallback) {
  std::vector<std::pair<std::string_view, T>> entries;
  for (const std::string& word : words.empty() ? Words{fallback} : words) {
    const std::size_t before = entries.size();
    std::vector<std::string_view> known;
    for (const auto& entry : names) {
      if (word == "all" || entry.first == spelt_out(word, flag)) entries.push_back(entry);
      known.push_back(entry.first);
    }
    if (entries.size() == before) refuse(flag, fmt::format("'{}' is not one of {}", word, fmt::join(known, ", ")));
  }
  return entries;
}

template <class T>
std::vector<T> or_else(std::vector<T> given, std::initializer_list<T> fallback) {
  return given.empty() ? std::vector<T>(fallback) : std::move(given);
}

/// Replaces each workload by one for each value, as `set` makes it.
template <class Values, class Set>
void vary(std::vector<Workload>& workloads, const Values& values, const Set& set) {
  if (workloads.size() * values.size() > max_cases) refuse("bench", "the lists make more than 100,000 cases");
  std::vector<Workload> varied;
  for (const Workload& workload : workloads) {
    for (const auto& value : values) set(varied.emplace_back(workload), value);
  }
  workloads = std::move(varied);
}

bool is_sort(Operation operation) { return operation < Operation::searchsorted; }

std::vector<Workload> default_suite() {
  std::vector<Workload> suite;
  for (const DType type : {DType::f32, DType::i32, DType::i64}) {
    for (int power = 18; power <= 26; power += 2) suite.push_back({Operation::sort, type, {1 << power}});
  }
  for (int power = 10; power <= 18; ++power) suite.push_back({Operation::sort_by_key, DType::u32, {1 << power}});
  for (const int axis : {1, 0}) {
    for (const Shape& shape : {Shape{100, 100}, Shape{1024, 1024}, Shape{8192, 128}, Shape{128, 8192}}) {
      suite.push_back({.shape = shape, .axis = axis});
    }
  }
  return suite;
}

/// Gives a call one form however it was asked for, and drops what it does not take.
void settle(Workload& workload) {
  const auto rank = static_cast<int>(workload.shape.size());
  if (workload.axis != all_axes && (workload.axis < -rank || workload.axis >= rank)) {
    refuse("--axis", fmt::format("axis {} is out of range for an array of {} dimensions", workload.axis, rank));
  }
  const bool search = workload.operation == Operation::searchsorted;
  if (search || rank == 1 || workload.axis == rank - 1) workload.axis = -1;
  if (workload.axis < -1 && workload.axis != all_axes) workload.axis += rank;
  if (search || rank > 1 || workload.operation == Operation::top_k) workload.segment_length = 0;
  if (!search && !is_sort(workload.operation)) workload.descending = false;
  if (workload.operation == Operation::top_k) {
    workload.descending = true;
    const Shape top = arrays_for(workload, Device())[1].shape;
    workload.k = top[workload.axis < 0 ? top.size() - 1 : workload.axis];
  }
}

std::vector<Workload> workloads_for(const BenchRequest& request) {
  std::vector<Shape> shapes;
  for (const std::int64_t size : parse_sizes("--size", request.sizes)) shapes.emplace_back(size);
  for (const std::string& text : request.shapes) shapes.push_back(parse_shape(text));

  std::vector<Workload> all = default_suite();
  if (!shapes.empty() || !request.operations.empty() || !request.types.empty() || !request.axes.empty() ||
      !request.segment_lengths.empty()) {
    all = {Workload{}};
    shapes = request.axes.empty() ? or_else(shapes, {{1 << 12}, {1 << 16}, {1 << 20}, {1 << 24}})
                                  : or_else(shapes, {{1024, 1024}});
    vary(all, chosen("--op", request.operations, call_names, "sort"),
         [](Workload& w, const auto& name) { w.operation = name.second; });
    vary(all, chosen("--dtype", request.types, type_names, "float32"),
         [](Workload& w, const auto& name) { w.type = name.second; });
    vary(all, or_else(parse_axes(request.axes), {-1}), [](Workload& w, int axis) { w.axis = axis; });
    vary(all, or_else(parse_sizes("--segment-length", request.segment_lengths), {std::int64_t{0}}),
         [](Workload& w, std::int64_t length) { w.segment_length = length; });
    vary(all, shapes, [](Workload& w, const Shape& shape) { w.shape = shape; });
  }
  vary(all, or_else(parse_sizes("-k", request.ks), {Workload{}.k}), [](Workload& w, std::int64_t k) { w.k = k; });
  vary(all, chosen("--distribution", request.distributions, distribution_names, "uniform"),
       [](Workload& w, const auto& name) { w.distribution = name.second; });
  for (Workload& workload : all) {
    workload.descending = request.descending;
    workload.seed = request.seed;
    settle(workload);
  }
  return all;
}

std::vector<Device> devices_for(const Words& words) {
  std::vector<Device> opened;
  for (const std::string& word : or_else(words, {std::string("auto")})) {
    if (word != "all") {
      opened.push_back(Device::open(word));
      continue;
    }
    for (const Device& device : devices()) {  // The simulator's times say nothing, so it runs only when it is named.
      if (!device.name().starts_with("sim")) opened.push_back(device);
    }
  }
  return opened;
}

/// An option is passed over for the cases that it does not suit, but one that suits none is a mistake.
void refuse_idle_options(const BenchRequest& request, const std::vector<BenchCase>& cases) {
  const auto require = [&](bool given, std::string_view flag, std::string_view why, bool (*suits)(const BenchCase&)) {
    if (given && std::none_of(cases.begin(), cases.end(), suits)) refuse(flag, why);
  };
  require(!request.segment_lengths.empty(), "--segment-length", "it needs a 1-D array, and not top_k or searchsorted",
          [](const BenchCase& c) { return c.workload.segment_length > 0; });
  require(!request.ks.empty(), "-k", "it needs --op top_k",
          [](const BenchCase& c) { return c.workload.operation == Operation::top_k; });
  require(!request.axes.empty(), "--axis", "searchsorted takes none",
          [](const BenchCase& c) { return c.workload.operation != Operation::searchsorted; });
  require(request.descending, "--descending", "a scan has no direction",
          [](const BenchCase& c) { return c.workload.descending; });
  require(!request.algorithms.empty() && request.algorithms != Words{"auto"}, "--algorithm",
          "scans and searchsorted take only 'auto'; the others are sorts",
          [](const BenchCase& c) { return is_sort(c.workload.operation); });
  require(!request.threads.empty(), "--threads", "it needs --device cpu",
          [](const BenchCase& c) { return c.device == Device(); });
}

std::string name_with(const BenchCase& c, std::string_view shape) {
  const Workload& w = c.workload;
  std::string name = fmt::format("{}/{}/{}/{}/{}", c.device.name(), name_of(call_names, w.operation),
                                 facts_of(w.type).name, name_of(distribution_names, w.distribution), shape);
  if (w.axis != -1) name += w.axis == all_axes ? "/flat" : fmt::format("/axis-{}", w.axis);
  if (w.segment_length > 0) name += fmt::format("/segments-{}", w.segment_length);
  if (w.operation == Operation::top_k) {
    name += fmt::format("/k-{}", w.k);
  } else if (w.descending) {
    name += "/descending";
  }
  if (c.algorithm != "auto") name += "/" + c.algorithm;
  if (c.device == Device()) name += c.threads == 0 ? "/threads-all" : fmt::format("/threads-{}", c.threads);
  return name;
}

}  // namespace

std::string BenchCase::name() const {
  const auto first = static_cast<std::uint64_t>(workload.shape[0]);
  if (workload.shape.size() == 1 && first >= 1024 && std::has_single_bit(first)) {
    return name_with(*this, fmt::format("2^{}", std::countr_zero(first)));
  }
  return name_with(*this, fmt::format("{}", fmt::join(workload.shape, "x")));
}

std::string BenchCase::series() const { return name_with(*this, std::to_string(workload.shape.size())); }

std::vector<BenchCase> cases_for(const BenchRequest& request) {
  const std::vector<Workload> workloads = workloads_for(request);
  const auto algorithms = chosen("--algorithm", request.algorithms, algorithm_names, "auto");
  std::vector<int> thread_counts;
  for (const std::string& word : or_else(request.threads, {std::string("all")})) {
    const int count = word == "all" ? 0 : number_in<int>(word).value_or(-1);
    if (count < 0 || count > max_threads) {
      refuse("--threads", fmt::format("'{}' is neither 'all' nor a number up to {}", word, max_threads));
    }
    thread_counts.push_back(count);
  }
  const std::vector<Device> devices = devices_for(request.devices);

  std::vector<BenchCase> cases;
  std::set<std::string> names;
  for (const Workload& workload : workloads) {
    for (const Device& device : devices) {
      for (const auto& algorithm : algorithms) {
        for (const int threads : thread_counts) {
          const BenchCase next{workload, device, std::string(is_sort(workload.operation) ? algorithm.first : "auto"),
                               device == Device() ? threads : 0};
          if (names.insert(next.name()).second) cases.push_back(next);
          if (cases.size() > max_cases) refuse("bench", "the lists make more than 100,000 cases");
        }
      }
    }
  }
  refuse_idle_options(request, cases);
  return cases;
}

}  // namespace lanesort::cli
