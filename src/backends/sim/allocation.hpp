// A block of the simulator's global memory, which knows which of its bytes have been written.
#pragma once

#include <cstdint>
#include <vector>

namespace lanesort::backends::sim {

struct Allocation {
  static constexpr std::uint8_t garbage = 0xA5;

  explicit Allocation(std::uint64_t size) : bytes(size, garbage), written((size + 7) / 8) {}

  [[nodiscard]] bool is_written(std::uint64_t at) const { return (written[at / 8] >> at % 8 & 1) != 0; }
  void set_written(std::uint64_t at, bool value) {
    written[at / 8] = (written[at / 8] & ~(1U << at % 8)) | (value ? 1U << at % 8 : 0);
  }

  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> written;  // A bit for each byte, so an aligned element's bits are all in one entry.
};

}  // namespace lanesort::backends::sim
