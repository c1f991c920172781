// The devices that the one test suite runs on.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include <lanesort/device.hpp>

#include "backends/sim/sim.hpp"

namespace lanesort::test {

/// Those in `LANESORT_TEST_DEVICES`, separated by commas, or else all that are present but for WebGPU in software,
/// which has runs of its own.
std::vector<std::string> device_names();

/// Opens one of `device_names()`. Beyond the library's names, `opencl:0@16` is `as_intel_gpu("0", 16)`, and
/// `webgpu:0@standard` is `webgpu::open_standard("0")`.
Device open_device(const std::string& name);

/// An OpenCL device with subgroups of this width. A driver on the CPU gets the kernels of Intel's GPUs in place of its
/// own, which have few threads and no subgroup operations.
Device as_intel_gpu(std::string_view which, std::uint32_t width);

bool is_real_gpu(const Device& device);

/// A fixture for `TEST_P`. Instantiate it with `ValuesIn(device_names())` and `device_label`.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] static Device device() { return open_device(GetParam()); }

  /// `many` on the CPU, a simulator or a real GPU. `few` on a GPU driver for the CPU, and on a real GPU too if
  /// `LANESORT_TEST_SMALL` is set. With `LANESORT_TEST_ALL_KERNELS` set, a choice in which either is 0 gives `many`, so
  /// that no test is left out. A test that leaves out a part of itself must end as skipped.
  [[nodiscard]] static int budget(int many, int few);
};

std::string device_label(const testing::TestParamInfo<std::string>& info);

/// A simulator of its own, with a profile that `change` may alter.
Device simulator(std::string_view profile, const std::function<void(backends::sim::Options&)>& change = {});

/// The work that a simulator has done since this was last called.
backends::sim::Counters take_counters(const Device& device);

}  // namespace lanesort::test
