#pragma once

#include <cstddef>

namespace stand_in {

/// The start of what the stand-in compiler gives as a cubin, as PTX or as a code object. A shared object follows it.
struct ImageHeader {
  static constexpr unsigned expected_magic = 0x5741'6e64;

  unsigned magic = expected_magic;
  int architecture = 0;  // Zero for HIP.
  int portable = 0;
  std::size_t bytes = 0;
};

}  // namespace stand_in
