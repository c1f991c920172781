// Auto: pure functions from a call's traits, a device's facts and its tuning to an algorithm and its shapes.
// Local memory is budgeted here, before anything is compiled.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include <lanesort/options.hpp>

#include "tuning/tuning.hpp"

namespace lanesort {

/// For `explain`. The texts are static.
struct Rationale {
  std::string_view algorithm;
  std::string_view reason;
  std::string_view tuning;  // The source of the row that gave the shapes.
  bool uses_file = false;   // One of the device's own rows had a part in the choice.
};

struct GroupShape {
  std::uint32_t threads = 1;
  std::uint32_t items = 1;  // For each thread.

  [[nodiscard]] std::uint32_t tile() const { return threads * items; }
};

/// Of a sort within one tile. Both sizes are powers of two.
struct TileShape : GroupShape {
  std::uint32_t network_levels = 0;  // Runs of up to 2^this are sorted by the network, and longer ones by merging.
  std::uint32_t resident_groups = 0;
  std::uint32_t regroups = 0;  // The network works in registers alone, and regroups the items between its stages.
  std::uint32_t pads = 0;      // Local memory has room to pad an exchange, which makes its addresses cheaper.

  [[nodiscard]] bool merges() const { return tile() > 1U << network_levels; }
};

/// The words of local memory in which a network regroups a tile: one more for each thread.
inline std::uint32_t padded_for_regrouping(const GroupShape& shape) { return shape.tile() + shape.threads; }

/// Of the radix sort within one tile.
inline constexpr std::uint32_t tile_digit_bits = 8;

/// Of a sort by ranking. All sizes are powers of two.
struct RankShape : GroupShape {
  std::uint32_t ways = 0;  // How many runs a pass merges into one.
  std::uint32_t ways_per_thread = 0;

  [[nodiscard]] std::uint32_t pass_threads() const { return threads < 512 ? threads : 512; }
};

struct RadixShape : GroupShape {
  std::uint32_t digit_bits = 8;
  std::uint32_t resident_groups = 0;
  std::uint32_t early_counts = 0;      // See `block_radix_rank_early_counts`.
  std::uint32_t spread_histogram = 0;  // See `PlaceCounters`.
  std::uint32_t onesweep = 0;          // Otherwise reduce-then-scan.

  [[nodiscard]] std::uint32_t radix() const { return 1U << digit_bits; }
};

/// The banks of local memory that a spread histogram is laid out for.
inline constexpr std::uint32_t local_banks = 32;

/// The halo of the hybrid MSD sort's last kernel: how far to either side a key looks for the rest of its bucket.
inline constexpr std::uint32_t bucket_reach = 128;

// Sorts.

struct SortTraits {
  std::int64_t length = 0;  // Of each slice, or of the array that holds the segments.
  std::int64_t slices = 1;
  bool segments = false;
  bool across = false;  // Some array's slices lie closer together than its elements.
  bool comparator = false;
  std::uint32_t code_bits = 0;
  std::uint32_t key_bytes = 0;
  std::uint32_t value_bytes = 0;
  std::uint32_t record_words = 0;  // What the block sort moves for each element.
  Algorithm algorithm;
};

/// With segments, this is the method for those that are longer than a tile.
enum class Method : std::uint8_t { tile, radix_tile, rank, merge, bitonic, radix, hybrid_msd };

struct SortChoice {
  Method method = Method::tile;
  bool transposes = false;  // The caller must make the slices contiguous, and choose again.
  TileShape tile;
  GroupShape
      radix_tile;  // Of `Method::radix_tile`, or of the last bin of segments. Each bin before has half the threads,
  TileShape bins_tile;  // down to those that fit this tile.
  RankShape rank;
  RadixShape radix;
  GroupShape window;              // Of the kernel that finishes the buckets of `hybrid_msd`.
  std::uint32_t bucket_goal = 0;  // The size of bucket that `hybrid_msd` aims for.
  Rationale rationale;

  [[nodiscard]] bool is_radix() const { return method == Method::radix || method == Method::hybrid_msd; }
};

/// Throws `InvalidArgument` for explicit settings that are malformed or do not fit the device.
SortChoice choose_sort(const SortTraits& traits, const DeviceFacts& facts, const Tuning& tuning);

/// Enough groups for full occupancy of every compute unit.
inline std::uint64_t busy_groups(const DeviceFacts& facts) { return 8ULL * facts.compute_units; }

/// For kernels that do little but load and store.
GroupShape choose_streaming_shape(const DeviceFacts& facts);
/// Its tile is a power of two, and fits local memory at four words an element.
GroupShape choose_transpose_shape(const DeviceFacts& facts);

// Scans.

/// In the tree of a float scan, a tile takes one carry for each set bit of its index.
inline constexpr std::uint32_t most_tile_carries = 31;

struct ScanTraits {
  std::int64_t length = 0;
  std::int64_t slices = 1;
  std::int64_t side_by_side = 1;  // How many neighbouring slices lie closer together than their elements.
  std::uint32_t element_words = 0;
  std::uint32_t sum_words = 0;
  bool exact = true;  // The operator is exactly associative, so a thread's carries may be combined into one.
  bool in_place = false;
};

struct ScanChoice {
  /// What is scanned in one piece: several whole slices by a group, a tile by a group, or a run by a thread.
  enum class Pieces : std::uint8_t { packed, tiles, runs };
  /// How a piece gets its exclusive prefix.
  enum class Carries : std::uint8_t { none, look_back, reduce_first };

  Pieces pieces = Pieces::tiles;
  Carries carries = Carries::none;
  GroupShape shape;
  std::int64_t piece_length = 0;  // A power of two, unless it is a whole slice.
  Rationale rationale;
  std::uint32_t most_carries = 0;  // How many a thread keeps while it walks a run. 0 if the operator is exact.
};

ScanChoice choose_scan(const ScanTraits& traits, const DeviceFacts& facts, const Tuning& tuning);

// `parallel_for`.

/// Dimension 0 varies fastest, so it runs along the items' last dimension.
struct ItemGrid {
  GridKind kind = GridKind::flat;
  std::array<std::uint64_t, 3> groups{1, 1, 1};
  std::array<std::uint32_t, 3> threads{1, 1, 1};

  bool operator==(const ItemGrid&) const = default;
};

/// The device's own row, or else the shipped one.
const tuning::Row& grid_row(bool needs_coordinates, const DeviceFacts& facts, const Tuning& tuning);

/// A grid of the given kind for items that are not empty. It is flat in any case for one dimension, and where boxes
/// would pass the device's limits or leave most of their threads idle. Its groups' shape never depends on the items.
ItemGrid choose_grid(const Shape& items, GridKind kind, const tuning::Row& row, const DeviceFacts& facts);

}  // namespace lanesort
