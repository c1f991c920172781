// The parts of a case of the differential fuzzer, each drawn from the case's own seed.
#pragma once

#include <string>

#include "support/sort_case.hpp"

namespace lanesort::fuzz {

using namespace test;

inline bool one_in(Random& random, std::int64_t count) { return below(random, count) == 0; }

struct Target {
  Device device;
  std::string description;
  std::int64_t largest;  // The most elements that a case can afford.
};

/// One of the CPU's instruction sets, which stays in force until the next is drawn.
Target draw_cpu(Random& random);
/// A profile with other widths, limits, abilities and tuning, mostly under an unfair schedule.
Target draw_simulator(Random& random);
/// The real GPUs among `device_names()`.
const std::vector<Device>& real_gpus();
/// One of those, on the shipped tuning, with arrays that may be long enough to fill it.
Target draw_gpu(Random& random);

/// Where a call's elements lie, and how it is made.
struct Setting {
  Shape shape;
  int axis = -1;
  Strides strides = Strides::row_major;
  Extent extent;
  Algorithm algorithm;
  int threads = 0;
  Way way = Way::direct;

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t length() const;  // Of a slice.
  void drop_segments();
  void apply_to(SortCase& c) const;
};

/// Up to `most`. Each magnitude is about as likely, and so are the neighbours of powers of two.
std::int64_t draw_size(std::int64_t most, Random& random);
Setting draw_setting(const Target& target, Random& random);
std::string to_string(const Setting& setting);

/// Keys that mislead what adapts to its input: narrow ranges, few values, runs in or against `order`, rare strays.
Bytes draw_keys(DType type, const Setting& setting, const SortOptions& order, Random& random);

/// Any sort in that setting, with such keys.
SortCase draw_sort_case(const Setting& setting, Random& random);

/// An order of a user's over records, as `SortCase` takes it. With no callable, it stands for the keys' own.
struct RecordOrder {
  const detail::Callable* callable = nullptr;
  std::uint32_t record_bytes = 0;
  int shift = 0;  // The low bits of a record's first word that it ignores.
};

/// Each makes one call and compares all its memory with a reference. They may change the setting to one that it takes.
testing::AssertionResult try_selection(const Device& device, Setting& setting, Random& random,
                                       const RecordOrder& order);
testing::AssertionResult try_merge(const Device& device, Setting& setting, Random& random, const RecordOrder& order);
testing::AssertionResult try_compaction(const Device& device, Setting& setting, Random& random,
                                        const RecordOrder& order);
testing::AssertionResult try_reduce(const Device& device, Setting& setting, Random& random);
testing::AssertionResult try_take(const Device& device, Setting& setting, Random& random);
testing::AssertionResult try_user_predicate(const Device& device, Setting& setting, Random& random);
testing::AssertionResult try_user_order(const Device& device, Setting& setting, Random& random);
testing::AssertionResult try_user_operator(const Device& device, Setting& setting, Random& random);
testing::AssertionResult try_user_kernel(const Device& device, Setting& setting, Random& random);

}  // namespace lanesort::fuzz
