// A CUDA program that hands lanesort its own pointer and stream. Nothing is copied, and it waits only once.
//
// It uses the driver API, so that any C++ compiler builds it. What cudaMalloc and cudaStreamCreate give works alike.
#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <lanesort/cuda.hpp>
#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

namespace ls = lanesort;

namespace {

void check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  cuGetErrorString(status, &text);
  throw std::runtime_error(std::string("CUDA: ") + (text != nullptr ? text : "an unknown error"));
}

/// Orders `depths` by their distance from `eye`, in the program's own memory and on its own stream.
std::vector<float> sorted_distances(std::vector<float> depths, float eye) {
  const std::size_t bytes = depths.size() * sizeof(float);
  CUstream stream = nullptr;
  CUdeviceptr memory = 0;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  check(cuMemAlloc(&memory, bytes));
  check(cuMemcpyHtoDAsync(memory, depths.data(), bytes, stream));

  const auto keys = ls::cuda::view(reinterpret_cast<float*>(memory), {depths.size()});
  const ls::Queue queue = ls::cuda::queue(stream);
  const auto to_distance = [](auto at, auto keys, auto eye) { keys[at] = ls::abs(keys[at] - eye); };
  ls::parallel_for(queue, ls::Items{keys.shape()}, to_distance, keys, eye);
  ls::sort(keys, {.queue = queue});

  check(cuMemcpyDtoHAsync(depths.data(), memory, bytes, stream));
  check(cuStreamSynchronize(stream));
  check(cuMemFree(memory));
  check(cuStreamDestroy(stream));
  return depths;
}

}  // namespace

int main() try {
  if (cuInit(0) != CUDA_SUCCESS) {
    std::puts("There is no NVIDIA GPU to run on");
    return 77;
  }
  CUdevice card = 0;
  CUcontext context = nullptr;
  check(cuDeviceGet(&card, 0));
  check(cuDevicePrimaryCtxRetain(&context, card));  // The one that the runtime API and lanesort use.
  check(cuCtxSetCurrent(context));

  constexpr float eye = 3;
  std::vector<float> depths(3000);
  std::mt19937 random(1);
  for (float& depth : depths) depth = std::uniform_real_distribution<float>(-100, 100)(random);
  const std::vector<float> result = sorted_distances(depths, eye);

  for (float& depth : depths) depth = std::abs(depth - eye);
  std::ranges::sort(depths);
  std::printf("%zu distances on the program's stream: %s\n", depths.size(), result == depths ? "sorted" : "WRONG");
  return result == depths ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
