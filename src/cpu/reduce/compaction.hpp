// What `copy_if` and the calls on runs share: marking elements, ranking those that are marked, and copying them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <utility>

#include "core/arithmetic.hpp"
#include "cpu/runtime/work.hpp"
#include "cpu/simd/compact_kernels.hpp"

namespace lanesort::cpu {

/// Consecutive elements, as one of the call's threads works on them.
struct ElementBlock {
  std::size_t begin;
  std::size_t size;
  int worker;
};

struct MarkedBlock : ElementBlock {
  const BlockMask& mask;
  std::size_t rank;   // How many elements are marked before the block,
  std::size_t count;  // and in it.
};

/// Works in rounds, with a tile for each thread. The threads mark their tiles, and then write from them while they are
/// still in the cache. Ranks come from the marks alone, so data that changes meanwhile moves no write out of bounds.
class Compaction {
 public:
  Compaction(std::size_t length, Work& work)
      : length_(length),
        threads_(threads_for(length, largest_tile / 2, work.threads())),
        tile_(threads_ == 1 ? compact_block
                            : std::min(largest_tile, round_up(ceil_div(length, workers()), compact_block))),
        masks_(work.take_array<BlockMask>(threads_ == 1 ? 1 : workers() * largest_tile / compact_block)) {}

  [[nodiscard]] std::size_t workers() const { return static_cast<std::size_t>(threads_); }

  /// Calls `mark(ElementBlock, BlockMask&)` with a clear mask, and later `write(MarkedBlock)`, on each block. Returns
  /// the number of marked elements.
  template <class Mark, class Write>
  [[nodiscard]] std::size_t run(const Mark& mark, const Write& write) const {
    std::size_t total = 0;
    std::array<std::size_t, max_threads> ranks;
    for (std::size_t first = 0; first < length_; first += workers() * tile_) {
      if (first != 0) throw_if_cancelled(tile_);
      const std::size_t tiles = threads_ == 1 ? 1 : std::min(workers(), ceil_div(length_ - first, tile_));
      const auto for_each_block = [&](std::size_t tile, int worker, const auto& body) {
        for (std::size_t at = tile * tile_, end = std::min(at + tile_, length_ - first); at < end;
             at += compact_block) {
          body(ElementBlock{first + at, std::min(compact_block, end - at), worker}, masks_[at / compact_block]);
        }
      };
      parallel_for(tiles, threads_, [&](std::size_t tile, int worker) {
        std::size_t count = 0;
        for_each_block(tile, worker, [&](const ElementBlock& block, BlockMask& mask) {
          mask = {};
          mark(block, mask);
          count += kernels_.count(mask);
        });
        ranks[tile] = count;
      });
      for (std::size_t tile = 0; tile < tiles; ++tile) total += std::exchange(ranks[tile], total);
      parallel_for(tiles, threads_, [&](std::size_t tile, int worker) {
        std::size_t rank = ranks[tile];
        for_each_block(tile, worker, [&](const ElementBlock& block, const BlockMask& mask) {
          const std::size_t count = kernels_.count(mask);
          write(MarkedBlock{block, mask, rank, count});
          rank += count;
        });
      });
    }
    return total;
  }

 private:
  static constexpr std::size_t largest_tile = std::size_t{1} << 18;

  const CompactKernels& kernels_ = compact_kernels();
  std::size_t length_;
  int threads_;
  std::size_t tile_;
  BlockMask* masks_;
};

/// Where element `i` of a contiguous 1-D array is.
inline std::byte* address_in(const Operand& array, std::size_t i) { return array.host() + i * array.element.bytes; }

/// A 1-D output of which only a prefix is written. A strided one is staged in scratch.
class PrefixOutput {
 public:
  /// `out` may be absent.
  PrefixOutput(const Operand& out, std::size_t room, Work& work)
      : out_(out), staged_(!out || out.stride == 1 ? out : work.take_dense(prefix(room), out.element)) {}

  explicit operator bool() const { return static_cast<bool>(out_); }
  [[nodiscard]] const Operand& contiguous() const { return staged_; }

  /// Appends the marked elements of `in`, which is contiguous.
  void compress(const Operand& in, const MarkedBlock& block) const {
    compact_kernels().compress(address_in(in, block.begin), block.size, in.element.bytes, block.mask, block.count,
                               address_in(staged_, block.rank));
  }

  void finish(std::size_t length, const Work& work) const {
    if (length != 0) work.copy(prefix(length), staged_, out_);
  }

 private:
  static Slices prefix(std::size_t length) { return {.length = static_cast<std::int64_t>(length)}; }

  Operand out_;
  Operand staged_;
};

}  // namespace lanesort::cpu
