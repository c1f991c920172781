// CUB's compactions of 32-bit elements. The last array of each request takes the number of results.
#include <numeric>

#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

#include "peer.cuh"

namespace lanesort::bench {

double time_copy_if(const Request& request) {
  if (!request.arrays[0].holds("uint32")) refuse(request);
  Mirror<u32> in(request.arrays[0]);
  Mirror<bool> keep(request.arrays[1]);
  Mirror<u32> out(request.arrays[2]);
  Mirror<u32> total(request.arrays[3]);
  const auto select = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, in.data(), keep.data(), out.data(), total.data(), in.size);
  };
  return time_call(select, in, keep, out, total);
}

double time_unique(const Request& request) {
  if (!request.arrays[0].holds("uint32")) refuse(request);
  Mirror<u32> in(request.arrays[0]);
  Mirror<u32> out(request.arrays[1]);
  Mirror<u32> total(request.arrays[2]);
  const auto select = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::Unique(scratch, bytes, in.data(), out.data(), total.data(), in.size);
  };
  return time_call(select, in, out, total);
}

/// CUB gives the lengths of the runs. They become offsets on the host, untimed.
double time_run_length_encode(const Request& request) {
  if (!request.arrays[0].holds("uint32")) refuse(request);
  Mirror<u32> in(request.arrays[0]);
  Mirror<u32> keys(request.arrays[1]);
  Mirror<u32> lengths(request.arrays[2]);
  Mirror<u32> total(request.arrays[3]);
  const auto encode = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRunLengthEncode::Encode(scratch, bytes, in.data(), keys.data(), lengths.data(), total.data(),
                                              in.size);
  };
  const double seconds = time_call(encode, in, keys, lengths, total);
  auto* const offsets = static_cast<u32*>(request.arrays[2].data);
  std::exclusive_scan(offsets, offsets + *static_cast<const u32*>(request.arrays[3].data) + 1, offsets, u32{0});
  return seconds;
}

}  // namespace lanesort::bench
