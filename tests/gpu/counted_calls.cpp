#include "gpu/counted_calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

#include <lanesort/array.hpp>

#include "api/prepared.hpp"
#include "api/runtime.hpp"
#include "measure/trial.hpp"
#include "support/devices.hpp"
#include "support/sort_case.hpp"
#include "tuning/tables.hpp"

namespace lanesort::test {
namespace {

constexpr std::int64_t million = 1 << 20;

/// The bits of a key. The standard's distributions differ between libraries, so none is used.
using MakeKey = std::function<std::uint64_t(std::int64_t position, Random& random)>;

struct CountedCall {
  std::string name;
  Operation operation;
  DType key;  // Values and indices are u32.
  Shape shape;
  MakeKey make;  // If it is empty, the call is the benchmarks' workload.
  int axis = -1;
  std::int64_t k = 0;
  std::vector<std::int64_t> offsets;
  std::optional<std::int64_t> count;
  bool forward_progress = true;
  bool may_rank = true;
  bool subgroups = true;
};

std::uint64_t any_bits(std::int64_t /*position*/, Random& random) { return random(); }
std::uint64_t below_2_16(std::int64_t /*position*/, Random& random) { return random() % 65536; }

std::uint64_t unit_float(std::int64_t /*position*/, Random& random) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(random() >> 40) * 0x1p-24F);
}

/// Nearly normal, as the sum of four uniform numbers is.
std::uint64_t bell_double(std::int64_t /*position*/, Random& random) {
  std::int64_t sum = 0;
  for (int i = 0; i < 4; ++i) sum += static_cast<std::int64_t>(random()) >> 2;
  return std::bit_cast<std::uint64_t>(static_cast<double>(sum) * 0x1.cp-62);
}

/// The three top digits look uniform, and yet leave buckets of one size.
MakeKey in_buckets_of(std::uint64_t size) {
  return [size](std::int64_t position, Random& random) {
    return (position / size * 0x9e3779b97f4a7c15 >> 40 << 40) | random() >> 24;
  };
}

/// A segment of `first` elements, and then `count` of up to `longest`.
CountedCall in_segments(CountedCall call, std::int64_t first, int count, std::int64_t longest) {
  call.offsets = {0, first};
  Random random(1);
  for (int i = 0; i < count; ++i) {
    const std::int64_t scale = 1 + (longest >> below(random, 10));
    call.offsets.push_back(call.offsets.back() + below(random, scale));
  }
  call.shape = {call.offsets.back()};
  return call;
}

/// As on a device that has too few compute units to sort by ranking.
CountedCall unranked(CountedCall call) {
  call.may_rank = false;
  return call;
}

/// As on a device with no subgroups and no forward progress, where no tile can look back.
CountedCall without_subgroups(CountedCall call) {
  call.subgroups = call.forward_progress = false;
  return call;
}

const std::vector<CountedCall>& counted_calls() {
  using enum DType;
  using enum Operation;
  static const std::vector<CountedCall> calls{
      unranked({"tile/u32", sort, u32, {4096}, any_bits}),
      unranked({"tile/f32", sort, f32, {4096}, unit_float}),
      unranked({"tile/f64", sort, f64, {4096}, bell_double}),
      unranked({"tile/pairs", sort_by_key, u32, {4096}, any_bits}),
      unranked({"merge/f32", sort, f32, {1 << 15}, unit_float}),
      unranked({"merge/pairs", sort_by_key, u32, {1 << 15}, any_bits}),
      {"rank/1024", sort_by_key, u32, {1024}, any_bits},
      {"rank/f32", sort, f32, {4096}, unit_float},
      {"rank/pairs", sort_by_key, u32, {1 << 15}, any_bits},
      {"onesweep/u32", sort, u32, {million}, any_bits},
      {"onesweep/pairs", sort_by_key, u32, {million}, any_bits},
      {"onesweep/below-2^16", sort, u32, {million}, below_2_16},
      {"wide/u64", sort, u64, {million}, any_bits},
      {"wide/f64", sort, f64, {million}, bell_double},
      {"wide/below-2^16", sort, u64, {million / 4 + 1}, below_2_16},
      // Just past a window, a tile and a radix tile.
      {"wide/buckets-of-600", sort, u64, {million / 4 + 1}, in_buckets_of(600)},
      {"wide/buckets-of-4097", sort, u64, {million / 4 + 1}, in_buckets_of(4097)},
      {"wide/buckets-of-5761", sort, u64, {million / 4 + 1}, in_buckets_of(5761)},
      unranked({"no-progress/u32", sort, u32, {million / 4}, any_bits, -1, 0, {}, {}, false}),
      {"no-progress/count", sort, u32, {8 * million}, any_bits, -1, 0, {}, 1 << 16, false},
      {"count", sort, u32, {4 * million}, any_bits, -1, 0, {}, 1 << 12},
      {"rows/8", sort, f32, {4096, 8}, unit_float},
      {"rows/128", sort, f32, {256, 128}, unit_float},
      {"rows/4096", sort, f32, {8, 4096}, unit_float},
      {"columns/8", sort, f32, {8, 4096}, unit_float, 0},
      {"columns/128", sort, f32, {128, 256}, unit_float, 0},
      {"columns/1024", sort, f32, {1024, 32}, unit_float, 0},
      {"columns/4096", sort, f32, {4096, 32}, unit_float, 0},
      in_segments({"segments/short", argsort, f32, {}, unit_float}, 0, 1000, 1024),
      in_segments({"segments/one-huge", argsort, f32, {}, unit_float}, million, 1000, 7),
      {"top_k/100", top_k, f32, {million}, unit_float, -1, 100},
      unranked({"top_k/all", top_k, f32, {1 << 15}, unit_float, -1, 1 << 15}),
      unranked({"argsort", argsort, f32, {1 << 15}, unit_float}),
      {"scan", inclusive_scan, u32, {million}, any_bits},
      {"scan/u8", inclusive_scan, u8, {million / 4}},
      without_subgroups(unranked({"reduce-then-scan/u32", sort, u32, {million / 4}, any_bits})),
      {"kth", kth, f32, {million}},
      {"take", take, u32, {million / 16}},
      {"merge/halves", merge, u32, {million / 2}},
      {"merge/halves-by-key", merge_by_key, u32, {million / 2}},
      {"copy_if", copy_if, u32, {million / 2}},
      {"unique", unique, u32, {million / 2}},
      {"run_length_encode", run_length_encode, u32, {million / 2}},
      {"reduce_by_key", reduce_by_key, u32, {million / 2}},
      {"reduce", reduce, u32, {million / 2}},
  };
  return calls;
}

/// Gives the bytes of each array afterwards. Arrays start on a sector, as a user's own allocations do.
std::vector<Bytes> run_counted(const CountedCall& c, const Bytes& keys, const Device& device, Cost& cost) {
  std::vector<Array<std::byte>> memories;
  const auto add = [&](DType type, const Shape& shape, Bytes bytes) {
    bytes.resize(detail::ArrayRef{.shape = shape}.size() * facts_of(type).bytes);
    const detail::ArrayRef memory = memories.emplace_back(to_device(device, bytes)).erased();
    return detail::make_array(device, memory.memory, memory.offset, element_for(type), true, shape);
  };
  const auto add_integers = [&](const std::vector<std::int64_t>& numbers) {
    const auto bytes = std::as_bytes(std::span(numbers));
    return add(DType::i64, {numbers.size()}, {bytes.begin(), bytes.end()});
  };

  Random random(2);
  const Shape results = c.operation == Operation::top_k ? Shape{c.k} : c.shape;
  std::vector arrays{add(c.key, c.shape, keys)};
  if (c.operation == Operation::top_k) arrays.push_back(add(c.key, results, {}));
  if (c.operation != Operation::sort) arrays.push_back(add(DType::u32, results, random_bytes(4 * cost.keys, random)));
  SortOptions options{.axis = c.axis};
  if (!c.offsets.empty()) options.segments = {add_integers(c.offsets), std::nullopt};
  if (c.count) options.count = add_integers({*c.count});

  const detail::Call call{.operation = c.operation, .arrays = arrays, .k = c.k};
  detail::execute(call, options);
  cost.scratch_bytes = detail::summarize(call, options).scratch_bytes;
  std::vector<Bytes> after;
  for (const Array<std::byte>& memory : memories) after.push_back(to_host(memory));
  return after;
}

void run_workload(const CountedCall& c, const Device& device, Cost& cost) {
  const cli::Specimen specimen({.operation = c.operation, .type = c.key, .shape = c.shape, .index_type = DType::u32});
  cost.least_bytes = specimen.least_traffic;
  cli::Trial(device, specimen).time([&](const detail::Call& call, const SortOptions& options) {
    detail::execute(call, options);
    cost.scratch_bytes = detail::summarize(call, options).scratch_bytes;
  });
}

void run_beside_the_cpu(const CountedCall& c, const Device& device, Cost& cost) {
  const std::uint32_t key_bytes = facts_of(c.key).bytes;
  Bytes keys(c.count.value_or(cost.keys) * key_bytes);
  Random random(7);
  for (std::int64_t i = 0; i < c.count.value_or(cost.keys); ++i) {
    const std::uint64_t key = c.make(i, random);
    std::memcpy(&keys[i * key_bytes], &key, key_bytes);
  }

  const std::vector<Bytes> expected = run_counted(c, keys, Device(), cost);
  const std::vector<Bytes> found = run_counted(c, keys, device, cost);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::memcmp(found[i].data(), expected[i].data(), found[i].size()) == 0) continue;
    throw std::runtime_error(fmt::format("{} on {} differs from the CPU in array {}", c.name, device.name(), i));
  }
}

Cost measure(const CountedCall& c, const std::string& profile) {
  Cost cost;
  cost.keys = detail::ArrayRef{.shape = c.shape}.size();
  const Device device = simulator(profile, [&](backends::sim::Options& o) {
    if (!c.forward_progress) o.facts.forward_progress = false;
    if (!c.subgroups) o.facts.subgroup_width = 1;
    o.edit = [&](const ir::Kernel& kernel) { cost.kernels.push_back(kernel); };
  });
  if (!c.may_rank) detail::Access::runtime(device)->retune({{{tuning::rank_sorts, {}, {1, 32, 1, 1}}}});
  c.make ? run_beside_the_cpu(c, device, cost) : run_workload(c, device, cost);
  static_cast<backends::sim::Counters&>(cost) = take_counters(device);
  return cost;
}

}  // namespace

std::vector<std::string> counted_call_names() {
  std::vector<std::string> names;
  for (const CountedCall& call : counted_calls()) names.push_back(call.name);
  return names;
}

const Cost& cost_of(const std::string& name, const std::string& profile) {
  static std::map<std::pair<std::string, std::string>, Cost> known;
  if (const auto entry = known.find({name, profile}); entry != known.end()) return entry->second;
  const auto call = std::ranges::find(counted_calls(), name, &CountedCall::name);
  if (call == counted_calls().end()) throw std::invalid_argument(fmt::format("no counted call is named '{}'", name));
  return known[{name, profile}] = measure(*call, profile);
}

}  // namespace lanesort::test
