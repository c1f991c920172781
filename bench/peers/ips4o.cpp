// IPS4o, the in-place samplesort, on one thread. It is not stable.
#include <ips4o.hpp>

#include "../request.hpp"

namespace lanesort::bench {
namespace {

template <class T>
double time_sort(const Request& request) {
  return time_each_run(request, static_cast<T*>(request.arrays[0].data),
                       [](T* first, T* last) { ips4o::sort(first, last); });
}

}  // namespace

double run(const Request& request, Reply& /*counts*/) {
  const HostArray& keys = request.arrays[0];
  if (std::string_view(request.operation) == "sort_by_key") {
    if (!keys.holds("uint32")) refuse(request);
    return time_pairs<Pair>(request, [](Pair* first, Pair* last) { ips4o::sort(first, last, has_lesser_key); });
  }
  if (keys.holds("uint32")) return time_sort<std::uint32_t>(request);
  if (keys.holds("int64")) return time_sort<std::int64_t>(request);
  if (keys.holds("float32")) return time_sort<float>(request);
  if (keys.holds("float64")) return time_sort<double>(request);
  refuse(request);
}

}  // namespace lanesort::bench
