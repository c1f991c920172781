#include "check_device.hpp"

#include <vector>

#include "api/internal.hpp"
#include "measure/trial.hpp"

namespace lanesort::cli {

void check_device(const Device& device, const std::function<void(const PathResult&)>& report) {
  using enum detail::Operation;
  struct Path {
    const char* name;
    Workload workload;
    Algorithm algorithm = {};
  };
  // Each length is over several tiles, and a multiple of none. Only a real GPU is quick enough for the long ones.
  const std::optional<detail::GpuInfo> gpu = detail::gpu_info(device);
  const std::int64_t n = !gpu || gpu->is_real_gpu ? 2'000'003 : 20'011;
  const std::vector<Path> paths{
      {"a short sort of pairs", {sort_by_key, DType::f32, {1000}}},
      {"a merge sort of pairs", {sort_by_key, DType::u32, {20'011}, Distribution::zipf}, Merge{}},
      {"a radix sort of pairs", {sort_by_key, DType::u32, {n}, Distribution::zipf}, Radix{}},
      {"64-bit keys", {sort, DType::f64, {n}, Distribution::normal}},
      {"an argsort of rows", {argsort, DType::f16, {n / 1000, 1000}}},
      {"segments", {.operation = sort, .type = DType::i32, .shape = {n}, .segment_length = 20}},
      {"top_k", {.operation = top_k, .type = DType::f32, .shape = {n}, .descending = true}},
      {"a float scan", {inclusive_scan, DType::f32, {n}}},
  };
  for (const auto& [name, workload, algorithm] : paths) {
    PathResult result{name};
    try {
      Arguments planned(workload, arrays_for(workload, device));
      planned.options.algorithm = algorithm;
      result.algorithm = detail::explain(planned.call(), planned.options).algorithm;
      const Specimen specimen(workload);
      Trial trial(device, specimen);
      result.first_seconds = trial.time(algorithm);
      result.seconds = trial.time(algorithm);
    } catch (const Error& error) {
      result.fault = error.what();
    }
    report(result);
  }
}

}  // namespace lanesort::cli
