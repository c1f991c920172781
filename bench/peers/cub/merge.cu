#include <cub/device/device_merge.cuh>

#include "peer.cuh"

namespace lanesort::bench {

double time_merge(const Request& request) {
  if (!request.arrays[0].holds("uint32")) refuse(request);
  Mirror<u32> a(request.arrays[0]);
  Mirror<u32> b(request.arrays[1]);
  Mirror<u32> out(request.arrays[2]);
  const auto merge = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceMerge::MergeKeys(scratch, bytes, a.data(), a.size, b.data(), b.size, out.data());
  };
  return time_call(merge, a, b, out);
}

}  // namespace lanesort::bench
