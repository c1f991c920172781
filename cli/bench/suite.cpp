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
using Numbers = std::vector<std::int64_t>;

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
Numbers parse_sizes(std::string_view flag, const Words& words) {
  Numbers sizes;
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

/// Turns `f32` into `float32`, `organ_pipe` into `organ-pipe` and `top-k` into `top_k`.
std::string canonical_spelling(std::string word, std::string_view flag) {
  constexpr Names<std::string_view, 4> kinds{{{"i", "int"}, {"u", "uint"}, {"f", "float"}, {"bf", "bfloat"}}};
  const std::size_t digits = std::min(word.find_first_of("0123456789"), word.size());
  for (const auto& [letters, kind] : kinds) {
    if (flag == "--dtype" && word.substr(0, digits) == letters) return word.replace(0, digits, kind);
  }
  std::replace(word.begin(), word.end(), flag == "--op" ? '-' : '_', flag == "--op" ? '_' : '-');
  return word == "inclusive_scan" ? "scan" : word;
}

/// The values of the names that the words choose, where `all` is every one.
template <class T, std::size_t size>
std::vector<T> choose(std::string_view flag, const Words& words, const Names<T, size>& names) {
  std::vector<T> chosen;
  for (const std::string& word : words) {
    const std::size_t before = chosen.size();
    const std::string spelling = canonical_spelling(word, flag);
    std::string listed;
    for (const auto& [name, value] : names) {
      if (word == "all" || name == spelling) chosen.push_back(value);
      listed += fmt::format(", {}", name);
    }
    if (chosen.size() == before) refuse(flag, fmt::format("'{}' is not one of {}", word, listed.substr(2)));
  }
  return chosen;
}

/// Replaces each workload by one for each value of `field`. With no values, each keeps its default.
template <class T>
void vary(std::vector<Workload>& workloads, T Workload::*field, const std::vector<T>& values) {
  if (values.empty()) return;
  if (workloads.size() * values.size() > max_cases) refuse("bench", "the lists make more than 100,000 cases");
  std::vector<Workload> varied;
  for (const Workload& workload : workloads) {
    for (const T& value : values) varied.emplace_back(workload).*field = value;
  }
  workloads = std::move(varied);
}

bool is_sort(Operation operation) { return operation < Operation::searchsorted; }

bool takes_axis(Operation operation) { return operation != Operation::searchsorted && !is_compaction(operation); }

bool is_merge(Operation operation) { return operation == Operation::merge || operation == Operation::merge_by_key; }

bool takes_segments(Operation operation) {
  const bool is_take = operation == Operation::take || operation == Operation::take_along_axis;
  return takes_axis(operation) && !is_take && !is_merge(operation);
}

bool takes_direction(Operation operation) {
  return is_sort(operation) || is_merge(operation) || operation == Operation::searchsorted ||
         operation == Operation::kth;
}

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

/// Gives equivalent requests the same workload, and resets the options that the call does not take.
void normalize(Workload& workload) {
  const auto rank = static_cast<int>(workload.shape.size());
  if (workload.axis != all_axes && (workload.axis < -rank || workload.axis >= rank)) {
    refuse("--axis", fmt::format("axis {} is out of range for an array of {} dimensions", workload.axis, rank));
  }
  if (!takes_axis(workload.operation) || rank == 1 || workload.axis == rank - 1) workload.axis = -1;
  if (workload.axis < -1 && workload.axis != all_axes) workload.axis += rank;
  if (!takes_segments(workload.operation) || rank > 1) workload.segment_length = 0;
  if (!takes_direction(workload.operation)) workload.descending = false;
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
    if (shapes.empty() && !request.axes.empty()) shapes = {{1024, 1024}};
    if (shapes.empty()) shapes = {{1 << 12}, {1 << 16}, {1 << 20}, {1 << 24}};
    std::vector<int> axes;
    for (const std::string& word : request.axes) axes.push_back(parse_axis(word));

    all = {Workload{}};
    vary(all, &Workload::operation, choose("--op", request.operations, call_names));
    vary(all, &Workload::type, choose("--dtype", request.types, type_names));
    vary(all, &Workload::axis, axes);
    vary(all, &Workload::segment_length, parse_sizes("--segment-length", request.segment_lengths));
    vary(all, &Workload::shape, shapes);
  }
  vary(all, &Workload::k, parse_sizes("-k", request.ks));
  vary(all, &Workload::distribution, choose("--distribution", request.distributions, distribution_names));
  for (Workload& workload : all) {
    workload.descending = request.descending;
    workload.seed = request.seed;
    normalize(workload);
  }
  return all;
}

Words or_default(const Words& words, const char* fallback) { return words.empty() ? Words{fallback} : words; }

std::vector<Device> devices_for(const Words& words) {
  std::vector<Device> opened;
  for (const std::string& word : or_default(words, "auto")) {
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
void refuse_unused_options(const BenchRequest& request, const std::vector<BenchCase>& cases) {
  const auto require = [&](bool given, std::string_view flag, std::string_view why, bool (*suits)(const BenchCase&)) {
    if (given && std::none_of(cases.begin(), cases.end(), suits)) refuse(flag, why);
  };
  require(!request.segment_lengths.empty(), "--segment-length", "it needs a 1-D array, and a call that takes segments",
          [](const BenchCase& c) { return c.workload.segment_length > 0; });
  require(!request.ks.empty(), "-k", "it needs --op top_k",
          [](const BenchCase& c) { return c.workload.operation == Operation::top_k; });
  require(!request.axes.empty(), "--axis", "searchsorted and the calls with a total take none",
          [](const BenchCase& c) { return takes_axis(c.workload.operation); });
  require(request.descending, "--descending", "such a call has no direction",
          [](const BenchCase& c) { return c.workload.descending; });
  require(!request.algorithms.empty() && request.algorithms != Words{"auto"}, "--algorithm",
          "such a call takes only 'auto'; the others are sorts",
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
  if (c.algorithm != "auto") name += fmt::format("/{}", c.algorithm);
  if (c.device == Device()) name += c.threads == 0 ? "/threads-all" : fmt::format("/threads-{}", c.threads);
  return name;
}

}  // namespace

std::string BenchCase::name() const {
  const auto first = static_cast<std::uint64_t>(workload.shape[0]);
  if (workload.shape.size() == 1 && first >= 1024 && std::has_single_bit(first)) {
    return name_with(*this, fmt::format("2^{}", std::countr_zero(first)));
  }
  std::string shape;
  for (const std::int64_t extent : workload.shape) shape += fmt::format("x{}", extent);
  return name_with(*this, shape.substr(1));
}

std::string BenchCase::series() const { return name_with(*this, std::to_string(workload.shape.size())); }

std::vector<BenchCase> cases_for(const BenchRequest& request) {
  const std::vector<Workload> workloads = workloads_for(request);
  const std::vector algorithms = choose("--algorithm", or_default(request.algorithms, "auto"), algorithm_names);
  std::vector<int> thread_counts;
  for (const std::string& word : or_default(request.threads, "all")) {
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
      for (const Algorithm& algorithm : algorithms) {
        const std::string_view name = algorithm_names[is_sort(workload.operation) ? algorithm.index() : 0].first;
        for (const int threads : thread_counts) {
          const BenchCase next{workload, device, name, device == Device() ? threads : 0};
          if (names.insert(next.name()).second) cases.push_back(next);
          if (cases.size() > max_cases) refuse("bench", "the lists make more than 100,000 cases");
        }
      }
    }
  }
  refuse_unused_options(request, cases);
  return cases;
}

}  // namespace lanesort::cli
