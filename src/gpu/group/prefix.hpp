// Scans by any associative operator: over the threads of a group, and over the groups that hold a slice's tiles.
#pragma once

#include <cstdint>
#include <functional>

#include "gpu/words.hpp"

namespace lanesort::gpu {

/// Need not commute, and needs no identity.
using Combine = std::function<Words(const Words& left, const Words& right)>;

struct GroupPrefix {
  Words before;  // The values of the threads before this one, combined. In thread 0 it means nothing.
  Words total;
};

/// It takes a value's local memory for each subgroup, to the end of the caller's phase.
GroupPrefix scan_group(const Group& g, const Combine& combine, const Words& value);

/// The words of a tile's status, for totals of `words` words.
constexpr std::uint32_t status_words(std::uint32_t words) { return words + (words + 30) / 31; }

/// Decoupled look-back. Publishes the `total` of tile `index`, and gives the totals of the tiles before it, combined;
/// in tile 0 that means nothing. `statuses` starts at tile 0's, and as zeros. Earlier tiles must be running already.
///
/// Tiles are the leaves of a fixed tree, with a child for each lane of a subgroup. A tile's status is the total of the
/// largest subtree that ends with it, and a tile combines the earlier siblings of each of its ancestors. So the
/// association never depends on timing, and no chain of waits is longer than the tree is high.
Words look_back_in_tree(const Group& g, const Combine& combine, const Span<std::uint32_t>& statuses, U32 index,
                        const Words& total);

}  // namespace lanesort::gpu
