#pragma once

#include <cstddef>

namespace stand_in {

/// That of CUDA 13.99, which no real NVRTC has, so that a shared cache never mixes their binaries with ours.
inline constexpr int cuda_version = 13990;
inline constexpr char amd_architecture[] = "gfx90a:sramecc+:xnack-";

/// The start of what the stand-in compiler gives as a cubin, as PTX or as a code object. A shared object follows it.
struct ImageHeader {
  static constexpr unsigned expected_magic = 0x5741'6e64;

  unsigned magic = expected_magic;
  int architecture = 0;  // Zero for HIP.
  int portable = 0;
  std::size_t bytes = 0;
};

}  // namespace stand_in
