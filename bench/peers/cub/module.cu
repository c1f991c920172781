// The entry of CUB's module, a copy and an empty launch, and the event timer that times lanesort too.
#include "peer.cuh"

namespace lanesort::bench {
namespace {

__global__ void do_nothing() {}

cudaError_t launch_nothing(void* /*scratch*/, std::size_t& /*bytes*/) {
  do_nothing<<<1, 32>>>();
  return cudaGetLastError();
}

/// Of as many bytes as the 32-bit keys hold.
double time_copy(const Request& request) {
  if (!request.arrays[0].holds("int32") && !request.arrays[0].holds("uint32")) refuse(request);
  Mirror<u32> keys(request.arrays[0]);
  return time_call([&](void* /*scratch*/, std::size_t& /*bytes*/) {
    return cudaMemcpyAsync(keys.buffers.Alternate(), keys.data(), keys.size * sizeof(u32), cudaMemcpyDeviceToDevice);
  });
}

}  // namespace

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

double time_on_stream(void* stream, const Work& refill, const Work& enqueue) {
  static cudaEvent_t start = nullptr;
  static cudaEvent_t stop = nullptr;
  if (stop == nullptr) {
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
  }
  for (int run = 0; run < 2; ++run) {
    refill();
    check(cudaEventRecord(start, static_cast<cudaStream_t>(stream)));
    enqueue();
    check(cudaEventRecord(stop, static_cast<cudaStream_t>(stream)));
    check(cudaEventSynchronize(stop));
  }
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  return milliseconds / 1e3;
}

double run(const Request& request, Reply& /*counts*/) {
  const std::string_view algorithm = request.algorithm;
  if (algorithm == "radix") return time_radix_sort(request);
  if (algorithm == "segmented") return time_segmented_sort(request);
  if (algorithm == "merge_sort") return time_merge_sort(request);
  if (algorithm == "scan") return time_scan(request);
  if (algorithm == "top_k") return time_top_k(request);
  if (algorithm == "copy_if") return time_copy_if(request);
  if (algorithm == "unique") return time_unique(request);
  if (algorithm == "run_length_encode") return time_run_length_encode(request);
  if (algorithm == "reduce_by_key") return time_reduce_by_key(request);
  if (algorithm == "reduce") return time_reduce(request);
  if (algorithm == "merge") return time_merge(request);
  if (algorithm == "launch") return time_call(launch_nothing);
  if (algorithm == "copy") return time_copy(request);
  refuse(request);
}

}  // namespace lanesort::bench
