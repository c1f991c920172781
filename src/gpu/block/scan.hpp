// Scans over the threads of a group, as CUB's BlockScan, and the parts that join tiles in a reduce-then-scan.
//
// Scans by a general operator follow Sklansky's tree, so that floats round alike however positions are shared among
// threads and groups. In that tree, position p has a *carry* for each bit k that is set in p: the aggregate of the
// aligned block of 2^k positions just before p's own. Its prefix is never formed as one value. Instead the carries are
// added on its left one at a time, the smallest block's first.
#pragma once

#include <cstdint>
#include <functional>

#include "gpu/runtime/words.hpp"

namespace lanesort::gpu {

/// The sum of `value` over the threads before this one. Its local memory lasts to the end of the caller's phase, and a
/// barrier must come before the same call runs again.
U32 block_exclusive_sum(const Group& g, U32 value);

/// An associative operator. It need not commute, and needs no identity.
using Combine = std::function<Words(const Words& left, const Words& right)>;
/// Gets each of a thread's carries in turn. It runs only in the threads that have that carry.
using AddCarry = std::function<void(const Words& carry)>;

/// Gives each thread its carries among the group's threads, and returns the aggregate of all their values. It takes
/// local memory for one value a subgroup, to the end of the caller's phase.
Words block_scan(const Group& g, const Combine& combine, const Words& value, const AddCarry& add);

/// An array of aggregates that all threads of a group can reach.
struct Aggregates {
  std::function<Words(U32 index)> load;
  std::function<void(U32 index, const Words& aggregate)> store;
};

/// Aggregates of `words` words each in global memory, from number `first` on.
Aggregates aggregates_in(const WordSpan& memory, const Index& first, std::uint32_t words);

/// Replaces each of `count` aggregates by that of the largest aligned block that ends with it, as in a Fenwick tree.
/// Every carry is then one of them. `synchronize` must order the group's accesses to `aggregates`.
void up_sweep(const Group& g, const Combine& combine, const Aggregates& aggregates, U32 count,
              const std::function<void()>& synchronize);

/// Runs `find`, which fills a table in local memory with the carries of tile `index`, smallest block first, and then
/// gives them to all threads. The table lasts to the end of the caller's phase.
void share_tile_carries(const Group& g, std::uint32_t words, U32 index, const std::function<void(const Table&)>& find,
                        const AddCarry& add);

/// Gives all threads the carries of tile `index`, from the tiles' aggregates after `up_sweep`.
void load_tile_carries(const Group& g, const Aggregates& aggregates, std::uint32_t words, U32 index,
                       const AddCarry& add);

/// The `value` of another lane.
Words shuffle(const Subgroup& subgroup, Words value, U32 lane);

}  // namespace lanesort::gpu
