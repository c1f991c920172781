// A fixed list of calls whose kernels cover every algorithm and width, for the tests that put them through a compiler.
// A new algorithm adds its calls here.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/devices.hpp"
#include "api/prepared.hpp"
#include "backends/sim/sim.hpp"
#include "core/dtype.hpp"
#include "kernel/printer.hpp"
#include "ops/op.hpp"

namespace lanesort::test {

struct ListedCall {
  /// The major calls are compiled for every architecture, where the minor ones may be for one alone.
  enum Rank { major, minor };
  enum Extra { plain, with_segments, with_count, unsorted, without_progress };

  Rank rank;
  std::string title;
  detail::Operation operation;
  std::vector<DType> types;  // Of the operation's arrays. For `lexsort`, the indices and then the columns.
  Shape shape;
  SortOptions options;
  Extra extra = plain;
  std::int64_t k = 0;  // The results of each slice along the last axis, or of each segment, if they are few.
};

inline std::vector<ListedCall> listed_calls() {
  using enum DType;
  using enum detail::Operation;
  using enum ListedCall::Rank;
  using enum ListedCall::Extra;
  constexpr int large = 1 << 24;
  return {
      {major, "radix u32", sort, {u32}, {large}},
      {major, "radix f32 pairs", sort_by_key, {f32, u32}, {large}},
      {major, "leading digits u64", sort, {u64}, {large}},
      {minor, "radix u8", sort, {u8}, {large}},
      {minor, "radix f16 argsort", argsort, {f16, i64}, {large}},
      {minor, "radix i128", sort, {i128}, {large}},
      {minor, "leading digits f64 pairs", sort_by_key, {f64, u64}, {large}},
      {minor, "reduce then scan i32", sort, {i32}, {1 << 30}, {.descending = true}},
      {minor, "count u32", sort, {u32}, {large}, {}, with_count},
      {major, "tile f32", sort, {f32}, {2, 4096}},
      {major, "rank u32 pairs", sort_by_key, {u32, u32}, {1 << 13}},
      {minor, "rank f64 argsort", argsort, {f64, i64}, {1 << 16}},
      {minor, "tile u32 pairs", sort_by_key, {u32, u32}, {200}},
      {minor, "tile f64 argsort", argsort, {f64, i64}, {2, 4096}},
      {minor, "rows i16", sort, {i16}, {4096, 32}},
      {major, "rows f32", sort, {f32}, {4096, 4096}},
      {major, "rows f32 argsort", argsort, {f32, i32}, {4096, 3000}},
      {minor, "segments u32 pairs", sort_by_key, {u32, u32}, {large}, {}, with_segments},
      {minor, "columns f32", sort, {f32}, {1024, 1024}, {.axis = 0}},
      {minor, "long columns u32", sort, {u32}, {4096, 4096}, {.axis = 0}},
      {major, "merge u32 pairs", sort_by_key, {u32, u32}, {2, 1 << 14}},
      {minor, "merge past 2^32 u64", sort, {u64}, {1LL << 33}},
      {minor, "bitonic u32", sort, {u32}, {1 << 15}, {.algorithm = Bitonic{}}},
      {minor, "segments i32", sort, {i32}, {large}, {}, with_segments},
      {minor, "lexsort", lexsort, {u32, i8, f32}, {1000}},
      {major, "scan f32", inclusive_scan, {f32, f32}, {large}},
      {minor, "scan of segments i32 to i64", inclusive_scan, {i32, i64}, {large}, {}, with_segments},
      {minor, "scan of rows f16", inclusive_scan, {f16, f16}, {4096, 100}},
      {minor, "scan of columns f64", inclusive_scan, {f64, f64}, {1024, 1024}, {.axis = 0}},
      {major, "top_k of short rows f32", top_k, {f32, f32, i64}, {4096, 1024}, {}, plain, 8},
      {major, "top 2048 f32", top_k, {f32, f32, i64}, {131072}, {}, plain, 2048},
      {minor, "top 10000 f32", top_k, {f32, f32, i64}, {large}, {}, plain, 10000},
      {minor, "top_k f32", top_k, {f32, f32, i64}, {large}, {}, plain, 100},
      {minor, "top_k of rows bf16", top_k, {bf16, bf16, i64}, {256, 131072}, {}, plain, 50},
      {minor, "searchsorted f32", searchsorted, {f32, f32, i64}, {large}},
      {minor, "unsorted top_k f32", top_k, {f32, f32, i64}, {131072}, {}, unsorted, 50},
      {minor, "top_k of segments i32", top_k, {i32, i32, i64}, {large}, {}, with_segments, 3},
      {minor, "kth f32", kth, {f32, i64, f32, i64}, {large}, {}, plain, 2},
      {minor, "kth of rows f64", kth, {f64, i64, f64, i64}, {1024, 65536}, {}, plain, 8},
      {minor, "take f32", take, {f32, i64, f32}, {large}},
      {minor, "merge_by_key f32", merge_by_key, {f32, u32, f32, u32, f32, u32}, {large}},
      {minor, "merge u64", merge, {u64, u64, u64}, {large}},
      {minor, "copy_if u32", copy_if, {u32, boolean, u32, u32}, {large}},
      {minor, "unique u8", unique, {u8, u8, i64}, {large}, {}, with_count},
      {minor, "run_length_encode f64", run_length_encode, {f64, f64, i64, i64}, {large}},
      {major, "reduce_by_key f32", reduce_by_key, {u32, f32, u32, f32, u32}, {large}},
      {minor, "reduce f32", reduce, {f32, f32}, {large}, {}, plain, 1},
      {minor, "reduce of segments i32 to i64", reduce, {i32, i64}, {large}, {}, with_segments, 1},
      {minor, "radix u32 without progress", sort, {u32}, {large}, {}, without_progress},
      {minor, "radix f32 pairs without progress", sort_by_key, {f32, u32}, {large}, {}, without_progress},
      {minor, "scan f32 without progress", inclusive_scan, {f32, f32}, {large}, {}, without_progress},
      {minor,
       "reduce_by_key f32 without progress",
       reduce_by_key,
       {u32, f32, u32, f32, u32},
       {large},
       {},
       without_progress},
  };
}

inline constexpr std::int64_t listed_segments = 9999;

/// Of the call's array `i`.
inline Shape listed_shape(const ListedCall& listed, std::size_t i) {
  using enum detail::Operation;
  const detail::Operation operation = listed.operation;
  Shape shape = listed.shape;
  const std::size_t last = shape.size() - 1;
  if (ops::op_of(operation).parameter(i).holds == ops::Parameter::Holds::total) return {1};
  if (operation == run_length_encode && i == 2) ++shape[last];
  if ((operation == merge || operation == merge_by_key) && 3 * i >= 2 * listed.types.size()) shape[last] *= 2;
  if (listed.k == 0 || i == 0) return shape;
  shape[last] = listed.k;
  return listed.extra == ListedCall::with_segments ? Shape{listed_segments, listed.k} : shape;
}

inline std::vector<ir::Kernel> trace_listed(const Device& device, const ListedCall& listed) {
  const auto array = [&](DType type, const Shape& shape) {
    return detail::make_array(device, nullptr, 0, element_for(type), true, shape);
  };
  std::vector<detail::ArrayRef> arrays;
  std::vector<Column> columns;
  for (const DType type : listed.types) {
    if (listed.operation == detail::Operation::lexsort && !arrays.empty()) {
      columns.emplace_back(array(type, listed.shape), std::nullopt);
    } else {
      arrays.push_back(array(type, listed_shape(listed, arrays.size())));
    }
  }
  SortOptions options = listed.options;
  if (listed.extra == ListedCall::with_segments)
    options.segments = {array(DType::i64, {listed_segments + 1}), std::nullopt};
  if (listed.extra == ListedCall::with_count) options.count = array(DType::u32, {1});
  const std::vector<std::byte> init(listed.operation == detail::Operation::reduce ? arrays[1].element.bytes : 0);
  return detail::trace_kernels({.operation = listed.operation,
                                .arrays = arrays,
                                .columns = columns,
                                .k = listed.operation == detail::Operation::top_k ? listed.k : 0,
                                .init = init,
                                .sorted = listed.extra != ListedCall::unsorted},
                               options);
}

struct ListedKernel {
  std::string title;  // Of the first call that has it, and its own name.
  ir::Kernel kernel;
};

/// Each distinct kernel that the calls have on a device with these facts.
inline std::vector<ListedKernel> listed_kernels(const DeviceFacts& facts, bool major_only) {
  const Device device = detail::adopt(backends::sim::make({.facts = facts}));
  DeviceFacts unfair_facts = facts;
  unfair_facts.forward_progress = false;
  const Device unfair = detail::adopt(backends::sim::make({.facts = unfair_facts}));
  std::vector<ListedKernel> kernels;
  std::set<std::string> seen;
  for (const ListedCall& call : listed_calls()) {
    if (major_only && call.rank != ListedCall::major) continue;
    if (!facts.doubles && call.operation == detail::Operation::inclusive_scan && call.types[1] == DType::f64) continue;
    for (ir::Kernel& kernel : trace_listed(call.extra == ListedCall::without_progress ? unfair : device, call)) {
      const ir::Dialect& dialect = facts.max_bindings != 0 ? ir::wgsl_dialect() : ir::opencl_dialect();
      if (!seen.insert(ir::print(kernel, dialect)).second) continue;
      kernels.push_back({call.title + ": " + kernel.name, std::move(kernel)});
    }
  }
  return kernels;
}

}  // namespace lanesort::test
