// What the tests of compactions and reductions share: keys in runs, and the runs that the contract finds in them.
#pragma once

#include <fmt/format.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <vector>

#include <lanesort/lanesort.hpp>

#include "support/devices.hpp"
#include "support/scan_case.hpp"

namespace lanesort::test {

/// Around the ends of words, blocks and tiles, or anything up to `most`.
inline std::int64_t edge_length(std::int64_t most, Random& random) {
  const std::int64_t edge = (std::int64_t{1} << below(random, 14)) * (1 + below(random, 3)) + below(random, 3) - 1;
  return below(random, 2) == 0 && edge <= most ? edge : below(random, most + 1);
}

/// Keys in runs whose lengths have a random scale. Neighbouring runs may tie, with the same bits or not.
inline Bytes keys_in_runs(DType type, std::int64_t length, Random& random) {
  const std::uint32_t bytes = facts_of(type).bytes;
  constexpr std::int64_t choices = 64;
  Bytes pool = make_keys(type, choices, Pattern::random_bits, random);
  for (std::size_t i = 0; const double special : {0.0, -0.0, double{NAN}, double{-NAN}, double{INFINITY}}) {
    write_number({DType::f64, 0, special}, &pool[i++ * bytes], type);
  }
  std::memset(&pool[std::size_t{5} * bytes], 0, bytes);
  pool[std::size_t{5} * bytes] = std::byte{2};  // As a float, a subnormal.
  const std::int64_t distinct = one_of<std::int64_t>(random, {2, 6, choices, choices});
  const std::int64_t longest = one_of<std::int64_t>(random, {1, 3, 12, 100, 3000, length + 1});
  Bytes keys;
  while (std::ssize(keys) < length * bytes) {
    const std::byte* const key = &pool[below(random, distinct) * bytes];
    for (std::int64_t i = below(random, below(random, 4) == 0 ? 3 : longest); i >= 0; --i) {
      keys.insert(keys.end(), key, key + bytes);
    }
  }
  keys.resize(length * bytes);
  return keys;
}

/// Where each run of the first `length` keys begins, and then `length`.
inline std::vector<std::int64_t> run_offsets(const Bytes& keys, std::int64_t length, DType type,
                                             const SortOptions& options) {
  std::vector<std::int64_t> offsets;
  const auto key = [&](std::int64_t i) { return &keys[i * facts_of(type).bytes]; };
  for (std::int64_t i = 0; i < length; ++i) {
    const bool is_head = i == 0 || std::isnan(read_number(key(i), type).real) ||
                         comes_before(key(i - 1), key(i), type, options) ||
                         comes_before(key(i), key(i - 1), type, options);
    if (is_head) offsets.push_back(i);
  }
  offsets.push_back(length);
  return offsets;
}

/// The host copy of element `i` of a 1-D mirror.
inline std::byte* element_of(const Mirror& mirror, std::int64_t i) {
  const detail::ArrayRef array = mirror.on_host();
  return static_cast<std::byte*>(array.memory) + array.offset + i * array.strides[0] * array.element.bytes;
}

inline void expect_integer(const Mirror& mirror, std::int64_t i, std::int64_t value) {
  std::memcpy(element_of(mirror, i), &value, mirror.array().element.bytes);
}

/// How a case lays out its arrays and makes its call.
struct CallSetup {
  CallSetup(const Device& device, std::int64_t length, Random& random)
      : device(device), length(length), random(random) {
    if (below(random, 4) == 0) extent.count = below(random, length + 3) - 1;
    if (below(random, 4) == 0) strides = Strides::scrambled;
    way = one_of(random, {Way::direct, Way::plan, Way::longer_plan});
    options.threads = 2 + static_cast<int>(below(random, 3));  // A short array gets only one.
  }

  /// How many elements the call takes.
  [[nodiscard]] std::int64_t used() const { return std::clamp<std::int64_t>(extent.count.value_or(length), 0, length); }

  [[nodiscard]] Mirror array(Element element, std::int64_t size, const Bytes& elements = {}) const {
    return {device, element, {size}, strides, random, elements};
  }
  [[nodiscard]] Mirror indices(std::int64_t size) const {
    return array(element_for(one_of(random, {DType::i32, DType::i64, DType::u32, DType::u64})), size);
  }

  /// Makes the call, and compares all its arrays with their host copies, which must hold the results already.
  [[nodiscard]] testing::AssertionResult agrees(detail::Call call, const std::vector<const Mirror*>& mirrors) const {
    std::vector<detail::ArrayRef> arrays;
    arrays.reserve(mirrors.size());
    for (const Mirror* mirror : mirrors) arrays.push_back(mirror->array());
    call.arrays = arrays;
    const ExtentOnDevice on_device(device, extent, random);
    run_call(call, on_device.added_to(options), way);
    for (std::size_t i = 0; i < mirrors.size(); ++i) {
      if (testing::AssertionResult result = mirrors[i]->matches(); !result) {
        return result << fmt::format(", in array {}, with {} of {} elements, on {} threads\n", i, used(), length,
                                     options.threads)
                      << detail::explain(call, on_device.added_to(options)).text;
      }
    }
    return testing::AssertionSuccess();
  }

  Device device;
  std::int64_t length;
  Random& random;
  Extent extent;
  Strides strides = Strides::row_major;
  Way way = Way::direct;
  SortOptions options;
};

template <class Body>
void for_each_instruction_set(const Body& body) {
  for (const std::int64_t set : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(set);
    SCOPED_TRACE(hwy::TargetName(set));
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// Simulators that take the paths which few devices do: 64-bit indices, short grids, unfair schedules, narrow
/// subgroups, little local memory, and the shapes of a driver that runs on the CPU.
inline std::vector<Device> unusual_simulators() {
  std::vector<Device> devices;
  for (const std::string profile : {"nvidia", "apple", "minimal", "intel"}) {
    devices.push_back(simulator(profile, [&](backends::sim::Options& o) {
      if (profile == "intel") o.facts.architecture = Architecture::cpu;
      if (profile == "nvidia") o.facts.subgroup_width = 4;
      if (profile != "apple") o.facts.local_bytes = 4096;
      o.facts.max_narrow_index = 100;
      o.facts.max_groups[0] = 7;
      o.seed = 3;
    }));
  }
  return devices;
}

}  // namespace lanesort::test
