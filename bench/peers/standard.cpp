// std::sort and std::stable_sort.
#include <algorithm>
#include <bit>
#include <functional>

#include "../request.hpp"

namespace lanesort::bench {
namespace {

/// Calls `time(sort)` with the sort that the request names.
template <class Less, class Time>
double with_sort(const Request& request, Less less, const Time& time) {
  if (std::string_view(request.algorithm) == "stable_sort") {
    return time([less](auto* first, auto* last) { std::stable_sort(first, last, less); });
  }
  return time([less](auto* first, auto* last) { std::sort(first, last, less); });
}

template <class T, class Less = std::less<>>
double time_sort(const Request& request, Less less = {}) {
  auto* keys = static_cast<T*>(request.arrays[0].data);
  return with_sort(request, less, [&](const auto& sort) { return time_each_run(request, keys, sort); });
}

}  // namespace

double run(const Request& request, Reply& /*counts*/) {
  const HostArray& keys = request.arrays[0];
  if (std::string_view(request.operation) == "sort_by_key") {
    if (!keys.holds("uint32")) refuse(request);
    return with_sort(request, has_lesser_key, [&](const auto& sort) { return time_pairs<Pair>(request, sort); });
  }
  if (keys.holds("uint8")) return time_sort<std::uint8_t>(request);
  if (keys.holds("int16")) return time_sort<std::int16_t>(request);
  if (keys.holds("int32")) return time_sort<std::int32_t>(request);
  if (keys.holds("uint32")) return time_sort<std::uint32_t>(request);
  if (keys.holds("int64")) return time_sort<std::int64_t>(request);
  if (keys.holds("float32")) return time_sort<float>(request);
  if (keys.holds("float64")) return time_sort<double>(request);
  if (!keys.holds("bfloat16")) refuse(request);
  return time_sort<std::uint16_t>(request, [](std::uint32_t a, std::uint32_t b) {
    return std::bit_cast<float>(a << 16) < std::bit_cast<float>(b << 16);
  });
}

}  // namespace lanesort::bench
