// The offsets of `--segments`, which may be too many to hold.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "npy.hpp"

namespace lanesort::cli {

/// Goes through the offsets once, and refuses any that fall or lie outside the array.
class OffsetReader {
 public:
  /// Throws unless the file holds a list of 32- or 64-bit integers. `length` is the array's.
  OffsetReader(const NpyFile& file, std::int64_t length);

  /// Nothing after the last.
  std::optional<std::int64_t> next();

  /// The end of the segment that begins at `position`, where an element in no segment is one of its own. Calls go from
  /// each segment to the next, and are not mixed with those of `next`.
  std::int64_t end_from(std::int64_t position);

 private:
  template <class T>
  void refill();

  const NpyFile& file_;
  std::int64_t length_;
  std::int64_t read_ = 0;
  std::vector<std::int64_t> buffer_;
  std::size_t taken_ = 0;
  bool started_ = false;               // `end_from` has reached the first offset.
  std::optional<std::int64_t> ahead_;  // The first offset that it has not passed.
};

}  // namespace lanesort::cli
