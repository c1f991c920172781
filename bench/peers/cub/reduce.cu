#include <cub/device/device_reduce.cuh>

#include "peer.cuh"

namespace lanesort::bench {

double time_reduce(const Request& request) {
  if (!request.arrays[0].holds("uint32")) refuse(request);
  Mirror<u32> in(request.arrays[0]);
  Mirror<u32> out(request.arrays[1]);
  const auto sum = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, in.data(), out.data(), in.size);
  };
  return time_call(sum, in, out);
}

double time_reduce_by_key(const Request& request) {
  if (!request.arrays[0].holds("uint32")) refuse(request);
  Mirror<u32> keys(request.arrays[0]);
  Mirror<u32> values(request.arrays[1]);
  Mirror<u32> out_keys(request.arrays[2]);
  Mirror<u32> sums(request.arrays[3]);
  Mirror<u32> total(request.arrays[4]);
  const auto sum = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys.data(), out_keys.data(), values.data(), sums.data(),
                                          total.data(), cuda::std::plus<>(), keys.size);
  };
  return time_call(sum, keys, values, out_keys, sums, total);
}

}  // namespace lanesort::bench
