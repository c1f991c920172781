#pragma once

#include <cstddef>
#include <cstring>

namespace lanesort::test {

/// The `T` whose bytes start at `place`, which need not be aligned.
template <class T>
T load(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

}  // namespace lanesort::test
