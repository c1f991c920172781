// What the sources of CUB's module share. Each algorithm has its own, so that they compile in parallel.
#pragma once

#include <memory>

#include <cub/util_type.cuh>

#include "../../request.hpp"

namespace lanesort::bench {

using u32 = std::uint32_t;

/// Each gives the seconds of one call, and leaves its results in the request's arrays.
double time_radix_sort(const Request& request);
double time_segmented_sort(const Request& request);
double time_merge_sort(const Request& request);
double time_scan(const Request& request);
double time_top_k(const Request& request);
double time_copy_if(const Request& request);
double time_unique(const Request& request);
double time_run_length_encode(const Request& request);
double time_reduce_by_key(const Request& request);
double time_reduce(const Request& request);
double time_merge(const Request& request);

/// Throws unless `status` is success.
void check(cudaError_t status);

/// An `EventTimer`.
extern "C" __attribute__((visibility("default"))) double time_on_stream(void* stream, const Work& refill,
                                                                        const Work& enqueue);

/// Two device arrays, of which `data()` holds a host array's elements.
template <class T>
class Mirror {
 public:
  explicit Mirror(const HostArray& host) : size(host.size()), host_(host.data) {
    for (T*& buffer : buffers.d_buffers) check(cudaMalloc(&buffer, size * sizeof(T)));
  }
  Mirror(const Mirror&) = delete;
  ~Mirror() {
    for (T* buffer : buffers.d_buffers) cudaFree(buffer);
  }

  void upload() { check(cudaMemcpy(data(), host_, size * sizeof(T), cudaMemcpyHostToDevice)); }
  void download() { check(cudaMemcpy(host_, data(), size * sizeof(T), cudaMemcpyDeviceToHost)); }
  T* data() { return buffers.Current(); }

  cub::DoubleBuffer<T> buffers;
  int size;

 private:
  void* host_;
};

/// Times `call(scratch, bytes)`, which by CUB's convention only sets `bytes` if `scratch` is null. The `arrays` are
/// uploaded before each run, and downloaded after the last.
template <class Call, class... T>
double time_call(const Call& call, Mirror<T>&... arrays) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  void* scratch = nullptr;
  check(cudaMalloc(&scratch, bytes + 1));
  const std::unique_ptr<void, decltype(&cudaFree)> owner(scratch, cudaFree);

  const auto refill = [&] {
    (arrays.upload(), ...);
    check(cudaDeviceSynchronize());
  };
  const double seconds = time_on_stream(nullptr, refill, [&] { check(call(scratch, bytes)); });
  (arrays.download(), ...);
  return seconds;
}

}  // namespace lanesort::bench
