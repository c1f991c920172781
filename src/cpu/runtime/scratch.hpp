#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "core/for_mpi.hpp"

namespace lanesort::cpu {

/// Rounds a piece of scratch up to whole cache lines, so that the next piece is aligned and threads share no line.
constexpr std::size_t padded(std::size_t bytes) { return (bytes + 63) / 64 * 64; }

/// Takes `count` items from the front of the scratch at `cursor`, and moves `cursor` on by their padded size.
template <class T>
T* carve(std::byte*& cursor, std::size_t count) {
  auto* items = reinterpret_cast<T*>(cursor);
  cursor += padded(count * sizeof(T));
  return items;
}

/// Asks Linux to back fresh memory with huge pages, which cuts page faults and TLB misses. Does nothing elsewhere.
void ask_for_huge_pages(void* data, std::size_t bytes);

/// Touches writable memory in order, if the work can be cancelled. A scatter into fresh memory would otherwise fault in
/// all its huge pages at once, which can take seconds with no check for cancellation. The bytes keep their values.
void fault_in(std::byte* data, std::size_t bytes, int threads);

/// Unmaps the blocks that are kept for later calls.
void release_idle_scratch();

/// The temporary memory of one call: uninitialised, and aligned to 64 bytes.
///
/// Large blocks use huge pages and are kept for the next call, because first touching memory can cost as much as
/// sorting.
class Scratch {
 public:
  /// Uses the caller's memory if there is any. Throws `InvalidArgument` if that is short, or else `OutOfMemory`.
  explicit Scratch(std::size_t bytes, std::optional<std::span<std::byte>> callers = std::nullopt) {
    if (callers || bytes > small_.size()) acquire(bytes, callers);
  }
  ~Scratch() {
    if (block_ != nullptr) release();
  }
  Scratch(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch& operator=(Scratch&&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }

  struct Block;

 private:
  LANESORT_FOR_MPI void acquire(std::size_t bytes, std::optional<std::span<std::byte>> callers);
  LANESORT_FOR_MPI void release();

  alignas(64) std::array<std::byte, 2048> small_;
  std::byte* data_ = small_.data();
  Block* block_ = nullptr;
};

}  // namespace lanesort::cpu
