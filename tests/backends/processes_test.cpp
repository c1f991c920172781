// What shows only in a fresh process: finding drivers, and finding kernels in the disk cache.
#include <fstream>
#include <thread>

#include <gmock/gmock.h>

#include <lanesort/lanesort.hpp>

#include "backends/cuda/search.hpp"
#include "backends/search_folders.hpp"
#include "backends/surroundings.hpp"

namespace lanesort::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Runs sort_once.cpp with these settings of the environment in front of it.
std::string run(const std::string& settings, const std::string& device) {
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  const std::string command = settings + " LANESORT_LOG=1 '" SORT_ONCE "' " + device + " >'" + log.string() + "' 2>&1";
  EXPECT_EQ(std::system(command.c_str()), 0) << command;
  return read_file(log);
}

const std::string stand_in = "LD_LIBRARY_PATH='" STAND_IN_FOLDER "' LANESORT_CACHE_DIR= ";

class SecondProcess : public testing::TestWithParam<std::string> {};

TEST_P(SecondProcess, CompilesNothingUnlessTheCacheIsDamaged) {
  const TemporaryFolder cache;
  const bool real_driver = GetParam() == "opencl" || GetParam() == "vulkan";
  const std::string settings = (real_driver ? "" : stand_in) + "LANESORT_CACHE_DIR='" + cache.path().string() + "'";
  const auto compiles = AllOf(HasSubstr(": compiled "), HasSubstr("sorted: 1 2 3"));
  const auto finds = AllOf(HasSubstr(" in the cache"), Not(HasSubstr(": compiled ")), HasSubstr("sorted: 1 2 3"));

  const std::string first = run(settings, GetParam());
  if (real_driver && first.find("unsupported: ") != std::string::npos) GTEST_SKIP() << first;
  EXPECT_THAT(first, compiles);
  EXPECT_THAT(run(settings, GetParam()), finds);
  for (const auto& entry : std::filesystem::directory_iterator(cache.path())) {
    std::filesystem::resize_file(entry, entry.file_size() / 2);
  }
  EXPECT_THAT(run(settings, GetParam()), compiles);
  EXPECT_THAT(run(settings, GetParam()), finds);
}

INSTANTIATE_TEST_SUITE_P(, SecondProcess, testing::Values("cuda", "hip", "opencl", "vulkan"),
                         [](const auto& info) { return info.param; });

TEST(Drivers, NoneIsOpenedForWorkOnTheCpu) { EXPECT_EQ(run(stand_in, "cpu").find("opened"), std::string::npos); }

TEST(Drivers, AutoStopsLoadingThemAtAGpuThatNoneCanBeat) {
  EXPECT_THAT(run(stand_in + "LANESORT_DEVICE=", "auto"),
              AllOf(HasSubstr("cuda:0: compiled"), HasSubstr("sorted: 1 2 3"), Not(HasSubstr("OpenCL")),
                    Not(HasSubstr("vulkan")), Not(HasSubstr("passing over"))));
}

TEST(Drivers, NvrtcFindsItsBuiltinsWhenAnotherPackageHasLoadedIt) {
  const std::string settings = stand_in + "STAND_IN_BUILTINS=1 ";
  EXPECT_THAT(run(settings, "cuda"), HasSubstr("libnvrtc-builtins.so.13.99: cannot open"));
  EXPECT_THAT(run(settings + "LD_PRELOAD='" STAND_IN_FOLDER "/wheel/libnvrtc.so.13'", "cuda"),
              HasSubstr("sorted: 1 2 3"));
}

TEST(Drivers, AnAbsentDeviceSaysWhatIsMissing) {
  EXPECT_THAT(run(stand_in + "STAND_IN_CARDS=", "cuda"), HasSubstr("unsupported: the CUDA driver finds no GPU"));
  EXPECT_THAT(
      run(stand_in + "STAND_IN_CARDS=20", "cuda"),
      AllOf(HasSubstr("unsupported: Stand-in GPU (sm_20) needs NVRTC"), HasSubstr("13 is too new for the card")));
  const TemporaryFolder no_vendors;
  EXPECT_THAT(run("OCL_ICD_FILENAMES= OCL_ICD_VENDORS='" + no_vendors.path().string() + "'", "opencl"),
              HasSubstr("unsupported: the OpenCL loader "));
}

TEST(Drivers, AnOlderDriverGetsACubinButNoPtx) {
  EXPECT_THAT(run(stand_in + "STAND_IN_DRIVER=13000 STAND_IN_CARDS=90", "cuda"), HasSubstr("sorted: 1 2 3"));
  EXPECT_THAT(run(stand_in + "STAND_IN_DRIVER=13000 STAND_IN_CARDS=130", "cuda"),
              AllOf(HasSubstr("unsupported: "), HasSubstr("of a later version than the driver reads")));
}

TEST(Drivers, AVersionThatTheProcessHasLoadedComesFirst) {
  const std::string files[] = {STAND_IN_FOLDER "/libstand_in.so", "libc.so.6"};
  EXPECT_EQ(backends::SharedLibrary("a runtime", files).file(), "libc.so.6");
}

TEST(Cache, ProcessesMayRaceToFillIt) {
  const TemporaryFolder cache;
  const std::string settings = stand_in + "LANESORT_CACHE_DIR='" + (cache.path() / "new").string() + "'";
  {
    std::vector<std::jthread> racers;
    for (int i = 0; i < 3; ++i)
      racers.emplace_back([&] { EXPECT_THAT(run(settings, "cuda"), HasSubstr("sorted: 1 2 3")); });
  }
  EXPECT_THAT(run(settings, "cuda"), AllOf(Not(HasSubstr(": compiled ")), HasSubstr("sorted: 1 2 3")));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(cache.path() / "new"), {}), 1);
}

TEST(Drivers, NvrtcIsFoundWherePythonsWheelsPutIt) {
  const TemporaryFolder packages;
  std::vector<std::string> expected{"libwanted.so"};
  for (const char* below : {"nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib", "torch/lib"}) {
    std::filesystem::create_directories(packages.path() / below);
    std::ofstream(expected.emplace_back(packages.path() / below / "libwanted.so")) << "library";
  }
  backends::add_search_folder(packages.path());
  backends::add_search_folder(std::filesystem::relative(packages.path()));
  EXPECT_EQ(backends::cuda::candidate_files(backends::cuda::Vendor::cuda, {expected.data(), 1}), expected);
}

}  // namespace
}  // namespace lanesort::test
