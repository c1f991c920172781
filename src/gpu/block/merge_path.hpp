// Merge path: merging two sorted runs so that each group, and each thread, makes an equal share of the result.
//
// The *split* at diagonal d is how many of the merge's first d elements come from the first run. Ties take the first
// run first, so the merge is stable.
#pragma once

#include <cstdint>
#include <functional>

#include "gpu/block/load_store.hpp"
#include "gpu/block/records.hpp"
#include "gpu/runtime/access.hpp"

namespace lanesort::gpu {

/// Two runs of keys in global memory, one right after the other.
struct GlobalRunPair {
  Cursor keys;
  Index a_length;
  Index b_length;
};

/// The splits at both ends of a tile of the result, which starts at `diagonal` and has `size` elements.
std::pair<Index, Index> merge_path_partition(const Group& g, const KeyCodec& codec, const GlobalRunPair& runs,
                                             const Index& diagonal, U32 size);

/// The split at `diagonal`, by one thread's binary search in global memory. It is in range whatever the keys are.
Index merge_path_search(const KeyCodec& codec, const Cursor& a, const Index& a_length, const Cursor& b,
                        const Index& b_length, const Index& diagonal);

/// Two runs in local memory: the slots `[begin, middle)` and `[middle, end)`. They are not both empty.
struct RunPair {
  U32 begin;
  U32 middle;
  U32 end;
};

/// Merges records that lie swizzled in `stage`. The result is blocked: `emit` gets each of this thread's `items`, and
/// the slot that it came from. Items past the pair's end are garbage. Barriers must come before and after.
void block_merge(const Group& g, const RecordOrder& order, const Table& stage, const RunPair& pair, std::uint32_t items,
                 const std::function<void(U32 i, const Words& record, U32 source)>& emit);

/// Gives the keys or the values of both runs of a tile, one run after the other.
using LoadRuns = std::function<Table(const Arrangement& slot, Cursor ItemCursor::*array)>;

/// Loads, merges and stores one tile: a run of `a_size` elements, and one with the rest of `size`. The group's size and
/// `items` are powers of two. It ends with a barrier.
void block_merge_tile(const Group& g, std::uint32_t items, const KeyCodec& codec, U32 a_size, U32 size,
                      const LoadRuns& load, const ItemCursor& to);

}  // namespace lanesort::gpu
