// CUB's sorts and scan, a copy and an empty launch, and the stopwatch that times lanesort too.
#include <functional>
#include <limits>
#include <memory>

#include <cuda_bf16.h>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "../request.hpp"

/// A `Stopwatch`. It gives NaN after a failure.
extern "C" __attribute__((visibility("default"))) double time_on_stream(void* handle, void (*enqueue)(const void*),
                                                                        const void* context) {
  const auto stream = static_cast<cudaStream_t>(handle);
  static cudaEvent_t start = nullptr;
  static cudaEvent_t stop = nullptr;
  if (start == nullptr) {
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
  }
  cudaEventRecord(start, stream);
  enqueue(context);
  cudaEventRecord(stop, stream);
  cudaEventSynchronize(stop);
  float milliseconds = 0;
  if (cudaEventElapsedTime(&milliseconds, start, stop) != cudaSuccess) return std::numeric_limits<double>::quiet_NaN();
  return milliseconds / 1e3;
}

namespace lanesort::bench {
namespace {

using u32 = std::uint32_t;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Two device arrays, of which `buffers.Current()` holds a host array's elements.
template <class T>
class Mirror {
 public:
  explicit Mirror(const HostArray& host) : host_(host.data), bytes_(host_ == nullptr ? 0 : host.size() * sizeof(T)) {
    for (T*& buffer : buffers.d_buffers) check(cudaMalloc(&buffer, bytes_));
  }
  Mirror(const Mirror&) = delete;
  ~Mirror() {
    for (T* buffer : buffers.d_buffers) cudaFree(buffer);
  }

  void upload() { transfer(buffers.Current(), host_); }
  void download() { transfer(host_, buffers.Current()); }

  cub::DoubleBuffer<T> buffers;

 private:
  void transfer(void* to, const void* from) {
    if (bytes_ != 0) check(cudaMemcpy(to, from, bytes_, cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
  }

  void* host_;
  std::size_t bytes_;
};

/// A request's arrays on the device. `second` holds the values of a sort, or the output of a scan.
template <class Key, class Second = u32>
struct Arrays {
  /// CUB's convention: with null scratch, it only sets `bytes`.
  using Call = std::function<cudaError_t(void* scratch, std::size_t& bytes)>;

  explicit Arrays(const Request& request)
      : keys(request.arrays[0]), second(request.arrays[1]), offsets(request.offsets), n(request.arrays[0].size()) {}

  /// Times the second of two runs, as the first wakes the device's clocks.
  double time(const Call& call) {
    std::size_t bytes = 0;
    check(call(nullptr, bytes));
    void* scratch = nullptr;
    check(cudaMalloc(&scratch, bytes + 1));
    const std::unique_ptr<void, decltype(&cudaFree)> owner(scratch, cudaFree);

    const std::function<void()> enqueue = [&] { check(call(scratch, bytes)); };
    const auto invoke = [](const void* work) { (*static_cast<const std::function<void()>*>(work))(); };
    double seconds = 0;
    for (int run = 0; run < 2; ++run) {
      keys.upload();
      second.upload();
      offsets.upload();
      seconds = time_on_stream(nullptr, invoke, &enqueue);
    }
    keys.download();
    second.download();
    return seconds;
  }

  Mirror<Key> keys;
  Mirror<Second> second;
  Mirror<std::int64_t> offsets;
  int n;
};

struct Less {
  __device__ bool operator()(float a, float b) const { return a < b; }
};

__global__ void do_nothing() {}

template <class Key, bool pairs>
double time_radix_sort(const Request& request) {
  Arrays<Key> on(request);
  return on.time([&](void* scratch, std::size_t& bytes) {
    if constexpr (pairs) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, on.keys.buffers, on.second.buffers, on.n);
    } else {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, on.keys.buffers, on.n);
    }
  });
}

template <class Key, bool pairs>
double time_segmented_sort(const Request& request) {
  using Sort = cub::DeviceSegmentedSort;
  Arrays<Key> on(request);
  const std::int64_t segments = request.offsets.size() - 1;
  const std::int64_t* begins = on.offsets.buffers.Current();
  return on.time([&](void* scratch, std::size_t& bytes) {
    if constexpr (pairs) {
      return Sort::StableSortPairs(scratch, bytes, on.keys.buffers, on.second.buffers, on.n, segments, begins,
                                   begins + 1);
    } else {
      return Sort::StableSortKeys(scratch, bytes, on.keys.buffers, on.n, segments, begins, begins + 1);
    }
  });
}

double time_merge_sort(const Request& request) {
  Arrays<float> on(request);
  return on.time([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceMergeSort::StableSortKeys(scratch, bytes, on.keys.buffers.Current(), on.n, Less{});
  });
}

/// A scan of 32-bit integers, or one of the yardsticks.
double time_pass(const Request& request, std::string_view algorithm) {
  Arrays<u32> on(request);
  const u32* in = on.keys.buffers.Current();
  u32* out = on.second.buffers.Current();
  return on.time([&](void* scratch, std::size_t& bytes) {
    if (algorithm == "scan") return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, on.n);
    if (algorithm == "copy") return cudaMemcpyAsync(out, in, on.n * sizeof(u32), cudaMemcpyDeviceToDevice);
    do_nothing<<<1, 32>>>();
    return cudaGetLastError();
  });
}

double time_request(const Request& request) {
  const std::string_view algorithm = request.algorithm;
  const HostArray& keys = request.arrays[0];
  const bool pairs = request.arrays[1].data != nullptr;
  if (algorithm == "radix") {
    if (keys.holds("uint32")) return pairs ? time_radix_sort<u32, true>(request) : time_radix_sort<u32, false>(request);
    if (keys.holds("uint64") && !pairs) return time_radix_sort<std::uint64_t, false>(request);
  } else if (algorithm == "segmented" && pairs) {
    if (keys.holds("uint32")) return time_segmented_sort<u32, true>(request);
  } else if (algorithm == "segmented") {
    if (keys.holds("uint32")) return time_segmented_sort<u32, false>(request);
    if (keys.holds("int32")) return time_segmented_sort<std::int32_t, false>(request);
    if (keys.holds("float32")) return time_segmented_sort<float, false>(request);
    if (keys.holds("bfloat16")) return time_segmented_sort<__nv_bfloat16, false>(request);
  } else if (algorithm == "merge") {
    if (keys.holds("float32")) return time_merge_sort(request);
  } else if (keys.holds("int32") || keys.holds("uint32")) {
    return time_pass(request, algorithm);
  }
  refuse(request);
}

}  // namespace

void run(const Request& request, Reply& reply) { reply.seconds = time_request(request); }

}  // namespace lanesort::bench
