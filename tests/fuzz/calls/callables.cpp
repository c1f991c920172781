// The calls that take a user's code. Each callable is slow to compile, so they are few and take run-time arguments.
#include <cstring>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

#include "core/layout.hpp"
#include "fuzz/calls/draw.hpp"
#include "support/order_case.hpp"
#include "support/runs_case.hpp"
#include "support/scan_tree.hpp"

namespace lanesort::fuzz {
namespace {

using Word = std::uint32_t;

/// Only part of `key` is compared, and the other words show whether ties keep their order.
template <std::size_t words>
struct Record {
  Word key;
  std::array<Word, words - 1> rest;
};
using Small = Record<3>;
using Large = Record<17>;  // Too large for the CPU to move while it merges.

Word word_at(const std::byte* place) {
  Word word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

template <class T, class Bound>
testing::AssertionResult try_bound(const Device& device, const Bound& bound, UserOrder order, const OrderCase& c,
                                   Random& random) {
  const detail::Erased<Bound, T> erased(bound);
  order.element = detail::element_of<T>;
  order.callable = erased.callable();
  return orders_right(device, order, c, random);
}

/// A selection, a merge or a search for runs.
template <class T, class Bound>
testing::AssertionResult try_records(const Device& device, const Bound& bound, Word shift, Setting& setting,
                                     Random& random) {
  const detail::Erased<Bound, T> erased(bound);
  const auto attempt = one_of(random, {try_selection, try_merge, try_compaction});
  return attempt(device, setting, random, {erased.callable(), sizeof(T), static_cast<int>(shift)});
}

/// Calls `body(record, order)` with one of the orders that compare `key >> shift`. Kinds below 4 are comparators.
template <class Body>
testing::AssertionResult with_order(std::int64_t kind, Word shift, const Body& body) {
  const auto small_less = [](auto a, auto b, auto n) { return get(a, &Small::key) >> n < get(b, &Small::key) >> n; };
  const auto large_less = [](auto a, auto b, auto n) { return get(a, &Large::key) >> n < get(b, &Large::key) >> n; };
  const auto whole_key = [](auto a, auto n) { return get(a, &Small::key) >> n; };
  const auto split_key = [](auto a, auto n) {
    const auto key = get(a, &Large::key) >> n;
    return std::tuple(cast<float>(key >> 16) - 100.F, cast<std::uint16_t>(key));
  };
  if (kind < 3) return body(Small{}, less(small_less, shift));
  if (kind == 3) return body(Large{}, less(large_less, shift));
  if (kind == 4) return body(Small{}, by(whole_key, shift));
  return body(Large{}, by(split_key, shift));
}

testing::AssertionResult try_liar(const Device& device, OrderCase c, Random& random) {
  c.operation = one_of(random, {Operation::sort, Operation::argsort, Operation::sort_by_key});
  c.value_bytes = 8;
  const auto liar = less(
      [](auto a, auto b, auto lies) {
        return (a >> 60 < b >> 60) != ((a * 0x9e3779b97f4a7c15U ^ b) * 0xd6e8feb86659fd93U >> 56 < lies);
      },
      one_of<std::uint64_t>(random, {1, 30, 128, 256}));
  return try_bound<std::uint64_t>(device, liar, {.make = [](std::byte* /*element*/, Random& /*random*/) {}}, c, random);
}

}  // namespace

testing::AssertionResult try_user_order(const Device& device, Setting& setting, Random& random) {
  using enum Operation;
  const Operation operation = one_of(random, {sort, sort, sort_copy, argsort, sort_by_key, top_k, searchsorted});
  const std::int64_t kind = below(random, 6);
  const bool compares = kind < 4;
  const auto shift = one_of<Word>(random, {0, 0, 3, 20, 30});
  if (below(random, 5) < 2) {
    return with_order(kind, shift, [&]<class T>(const T& /*record*/, const auto& bound) {
      return try_records<T>(device, bound, shift, setting, random);
    });
  }
  if (operation == top_k || operation == searchsorted) setting.drop_segments();
  if (setting.axis == all_axes || operation == searchsorted) setting.axis = -1;
  setting.axis = resolve_axis(setting.axis, setting.shape.size());
  if (operation == searchsorted || (compares && std::holds_alternative<Radix>(setting.algorithm)))
    setting.algorithm = {};
  const OrderCase c{operation,
                    setting.shape,
                    {.axis = setting.axis,
                     .descending = one_in(random, 2),
                     .algorithm = setting.algorithm,
                     .threads = setting.threads},
                    setting.strides,
                    setting.extent,
                    draw_size(setting.length(), random),
                    one_of(random, {Side::left, Side::right}),
                    one_of(random, {1U, 4U, 8U, 21U}),
                    setting.way};
  if (kind == 0 && setting.shape.size() <= 2 && setting.size() > 0) return try_liar(device, c, random);

  const Bytes keys = draw_keys(DType::u32, setting, c.options, random);
  const UserOrder order{.make =
                            [&keys, next = std::size_t{0}](std::byte* element, Random& /*random*/) mutable {
                              if (!keys.empty())
                                std::memcpy(element, &keys[next++ * sizeof(Word) % keys.size()], sizeof(Word));
                            },
                        .before =
                            [shift](const std::byte* a, const std::byte* b, bool descending) {
                              return word_at(descending ? b : a) >> shift < word_at(descending ? a : b) >> shift;
                            }};
  return with_order(kind, shift, [&]<class T>(const T& /*record*/, const auto& bound) {
    return try_bound<T>(device, bound, order, c, random);
  });
}

namespace {

/// The first of `terms` is `init`, and the others are the input.
template <class T, class Op>
testing::AssertionResult try_reducing(const Device& device, Setting& setting, const Op& op, const std::vector<T>& terms,
                                      Random& random) {
  const bool by_key = one_in(random, 2);
  if (by_key) setting.drop_segments();
  const int axis = by_key ? all_axes : setting.axis;
  const Element element = element_for(detail::dtype_of<T>());
  const auto bytes = std::as_bytes(std::span(terms).subspan(1));
  const Mirror in(device, element, setting.shape, setting.strides, random, {bytes.begin(), bytes.end()});
  const Mirror keys(device, element_for(DType::u32), setting.shape, setting.strides, random,
                    keys_in_runs(DType::u32, setting.size(), random));
  const ExtentOnDevice extent(device, setting.extent, random);
  const SortOptions limits = extent.added_to({});
  const cli::HostSlices slices(in.on_host(), axis);
  Ranges parts = cli::segments_of(extent.added_to({}, true), slices.length());
  Shape shape = axis == all_axes ? Shape{1} : setting.shape;
  if (axis != all_axes) shape[resolve_axis(axis, shape.size())] = 1;
  if (setting.extent.segments) shape = {parts.size()};
  if (by_key) shape = {setting.size()};
  const Mirror out(device, element, shape, setting.strides, random);

  if (by_key) {
    const cli::HostSlices flat(keys.on_host(), all_axes);
    const std::int64_t used = std::exchange(parts, {})[0].second;
    for (std::int64_t i = 0; i < used; ++i) {
      if (i == 0 || flat.integer(0, i - 1) != flat.integer(0, i)) parts.emplace_back(i, i);
      ++parts.back().second;
    }
    Array<std::int64_t> total(device, {1});
    reduce_by_key(View<Word>(keys.array()), View<T>(in.array()), Array<Word>(device, shape), View<T>(out.array()),
                  total, op, {.count = limits.count, .threads = setting.threads});
    if (to_host(total)[0] != std::ssize(parts)) return testing::AssertionFailure() << "a wrong number of runs";
  } else {
    reduce(View<T>(in.array()), View<T>(out.array()), terms[0], op,
           {.axis = axis, .segments = limits.segments, .count = limits.count, .threads = setting.threads});
  }

  const cli::HostSlices results(out.on_host(), all_axes);
  for (std::int64_t slice = 0, next = 0; slice < slices.count(); ++slice) {
    const auto term = [&](std::int64_t i) { return std::bit_cast<T>(word_at(slices.at(slice, i))); };
    for (const auto& [begin, end] : parts) {
      T result = begin == end ? terms[0] : reduce_in_tree(begin, end, term, op);
      if (begin != end && !by_key) result = op(terms[0], result);
      std::memcpy(results.at(0, next++), &result, sizeof result);
    }
  }
  return out.matches() << (by_key ? ", in reduce_by_key" : ", in reduce") << " with an operator";
}

template <class T, class Op>
testing::AssertionResult try_operator(const Device& device, Setting& setting, const Op& op, const std::vector<T>& terms,
                                      Random& random) {
  setting.way = Way::direct;
  setting.strides = writable(setting.strides);
  if (one_in(random, 2)) return try_reducing(device, setting, op, terms, random);
  const Element element = element_for(detail::dtype_of<T>());
  const auto bytes = std::as_bytes(std::span(terms).subspan(1));
  Mirror in(device, element, setting.shape, setting.strides, random, {bytes.begin(), bytes.end()});
  Mirror other(device, element, setting.shape, setting.strides, random);
  Mirror& out = one_in(random, 2) ? in : other;
  const ExtentOnDevice extent(device, setting.extent, random);
  const SortOptions limits = extent.added_to({});
  const ScanOptions options{
      .axis = setting.axis, .segments = limits.segments, .count = limits.count, .threads = setting.threads};
  const T* const init = one_in(random, 2) ? terms.data() : nullptr;
  if (init != nullptr) {
    exclusive_scan(View<T>(in.array()), View<T>(out.array()), *init, op, options);
  } else {
    inclusive_scan(View<T>(in.array()), View<T>(out.array()), op, options);
  }

  const auto from = in.slices(setting.axis);
  const auto to = out.slices(setting.axis);
  for (std::size_t s = 0; s < from.size(); ++s) {
    std::vector<T> slice;
    for (const std::byte* place : from[s]) slice.push_back(std::bit_cast<T>(word_at(place)));
    for (const auto& [begin, end] : extent.ranges(setting.length())) {
      scan_in_tree(slice, begin, end, init, op);
      for (std::int64_t i = begin; i < end; ++i) std::memcpy(to[s][i], &slice[i], sizeof(T));
    }
  }
  testing::AssertionResult result = in.matches();
  return (result ? other.matches() : result) << ", in a scan with an operator";
}

}  // namespace

testing::AssertionResult try_user_operator(const Device& device, Setting& setting, Random& random) {
  std::vector<Word> words(setting.size() + 1);  // The first is `init`.
  std::ranges::generate(words, [&] { return static_cast<Word>(random()); });
  if (one_in(random, 2)) {
    std::vector<float> rates;
    for (const Word word : words) rates.push_back(static_cast<float>(static_cast<std::int32_t>(word)) * 0x1p-38F);
    return try_operator(
        device, setting, [](auto a, auto b) { return a + b - a * b; }, rates, random);
  }
  // The halves of a word are a map x -> a x + b, with `a` made odd. Composing them does not commute, and forgets none.
  const auto compose = [](auto f, auto g) {
    const auto scale = g >> 16 | 1U;
    return (f >> 16 | 1U) * scale << 16 | ((f * scale + g) & 0xffffU);
  };
  return try_operator(device, setting, compose, words, random);
}

testing::AssertionResult try_user_predicate(const Device& device, Setting& setting, Random& random) {
  setting.drop_segments();
  const Mirror in(device, element_for(DType::u32), setting.shape, setting.strides, random,
                  draw_keys(DType::u32, setting, {}, random));
  const Mirror out(device, element_for(DType::u32), {setting.size()}, writable(setting.strides), random);
  const Mirror total = mirror_of(device, DType::i64, {-1}, random);
  const ExtentOnDevice extent(device, setting.extent, random);
  const auto mask = one_of<Word>(random, {0, 1, 0x100, 0x3f, 0x80000000, ~0U});
  const auto keep = [](auto word, auto bits) { return (word & bits) == 0U; };
  copy_if(View<Word>(in.array()), by(keep, mask), View<Word>(out.array()), View<std::int64_t>(total.array()),
          {.count = extent.added_to({}).count, .threads = setting.threads});

  const cli::HostSlices from(in.on_host(), all_axes);
  const cli::HostSlices to(out.on_host(), 0);
  std::int64_t kept = 0;
  for (std::int64_t i = 0, used = extent.ranges(setting.size())[0].second; i < used; ++i) {
    if (keep(word_at(from.at(0, i)), mask)) to.set(0, kept++, from.at(0, i));
  }
  cli::HostSlices(total.on_host(), 0).set_integer(0, 0, kept);
  testing::AssertionResult result = total.matches();
  return (result ? out.matches() : result) << ", in copy_if with a predicate";
}

testing::AssertionResult try_user_kernel(const Device& device, Setting& setting, Random& random) {
  const std::uint32_t group = 1 + below(random, 128);
  const bool in_groups = device != Device() && one_in(random, 2);
  if (setting.shape.size() > 3) setting.shape = {setting.size()};
  if (in_groups) setting.shape = {setting.size() / group, group};
  Mirror in(device, element_for(DType::u32), setting.shape, setting.strides, random);
  Mirror out(device, element_for(DType::u32), setting.shape, Strides::scrambled, random);
  const View<Word> source(in.array());
  const View<Word> target(out.array());
  const std::int64_t units = in_groups ? setting.shape[0] : setting.size();  // Groups or items.
  const bool is_line = in_groups || setting.shape.size() == 1;
  const std::int64_t count = is_line && one_in(random, 2) ? draw_size(units + 2, random) - 1 : units;
  const Mirror on_device = mirror_of(device, one_of(random, {DType::i32, DType::i64}), {count}, random);
  KernelOptions options;
  if (count != units) options.count = on_device.array();
  const std::int64_t more_groups = setting.way == Way::longer_plan ? draw_size(100000, random) : 0;
  const auto run = [&](const auto& plan, const auto& grid) {
    Array<std::byte> scratch = to_device(device, random_bytes(plan.scratch_bytes(), random));
    options.scratch = scratch;
    plan.run(options, grid, target, source);
    device.queue().wait();
  };
  if (in_groups) {
    const auto reverse = [](auto g, auto to, auto from) {
      const auto stage = g.template local<Word>(128);
      stage[g.thread()] = from[g.id() * g.size() + g.thread()];
      g.barrier();
      to[g.id() * g.size() + g.thread()] = stage[g.size() - 1 - g.thread()];
    };
    const Groups groups{units, group};
    setting.way == Way::direct
        ? launch(options, groups, reverse, target, source)
        : run(plan_launch(options, Groups{units + more_groups, group}, reverse, target, source), groups);
  } else {
    const auto add_position = [](auto at, auto to, auto from) { to[at] = from[at] + cast<Word>(at.flat()); };
    const Items items{setting.shape};
    setting.way == Way::direct ? parallel_for(options, items, add_position, target, source)
                               : run(plan_parallel_for(options, items, add_position, target, source), items);
  }

  const std::vector<std::byte*> from = in.slices(all_axes)[0];
  const std::vector<std::byte*> to = out.slices(all_axes)[0];
  for (Word i = 0; i < std::clamp<std::int64_t>(count, 0, units) * (in_groups ? group : 1); ++i) {
    const Word expected = in_groups ? word_at(from[i / group * group + group - 1 - i % group]) : word_at(from[i]) + i;
    std::memcpy(to[i], &expected, sizeof expected);
  }
  return out.matches() << (in_groups ? ", in launch" : ", in parallel_for");
}

}  // namespace lanesort::fuzz
