// The shipped rows. A device takes the first that matches among those of its architecture, then among those that it
// falls back on (Hopper's for NVIDIA's cards, RDNA 3's for AMD's), and last among those for `any`. Supporting a new GPU
// means adding rows.
#include "tuning/tables.hpp"

namespace lanesort::tuning {
namespace shipped {
namespace {

using enum Architecture;

constexpr std::string_view for_sm_90 =
    "not timed: sized by register and instruction counts for sm_90, and the simulator's counts";
constexpr std::string_view for_sm_61 = "not timed: sized by NVRTC's register counts for sm_61";
constexpr std::string_view for_amd = "not timed: sized by the register counts of hiprtc and RADV";
constexpr std::string_view for_intel = "not timed: sized so that Intel's compiler barely spills on Arc and Iris Xe";
constexpr std::string_view counted = "not timed: sized by the simulator's counts";
constexpr std::string_view modelled = "not timed: modelled for an H100, from its machine code";
constexpr std::string_view reported = "not timed: follows reports of a 255 x 257 x 129 copy on such a GPU";
constexpr std::string_view rows_modelled = "not timed: modelled for an H100";
constexpr std::string_view on_pocl = "timed on PoCL 3.1 with two Xeon cores";

constexpr std::int64_t all = Interval{}.max;
constexpr std::uint32_t always = 0xffffffff;
constexpr auto flat = static_cast<std::uint32_t>(GridKind::flat);
constexpr auto boxes = static_cast<std::uint32_t>(GridKind::boxes);

// Conditions that many rows have. The arguments are upper limits.
constexpr Conditions bytes(std::int64_t key, std::int64_t value, std::int64_t length = all, std::int64_t slices = all) {
  return {.key_bytes = up_to(key), .value_bytes = up_to(value), .length = up_to(length), .slices = up_to(slices)};
}
constexpr Conditions size(std::int64_t length, std::int64_t elements = all) {
  return {.length = up_to(length), .elements = up_to(elements)};
}
constexpr Conditions array_of(std::int64_t bits) { return {.key_bits = up_to(bits), .slices = exactly(1)}; }
constexpr Conditions ranked(std::int64_t shortest, std::int64_t longest, Interval bits = up_to(64)) {
  return {.key_bits = bits, .length = {shortest, longest}, .slices = exactly(1)};
}
constexpr Conditions slices_of(std::int64_t bits) { return {.key_bits = up_to(bits)}; }
constexpr Conditions pairs(std::int64_t bits, std::int64_t fewest_slices, std::int64_t fewest_elements) {
  return {.key_bits = up_to(bits),
          .value_bytes = at_least(1),
          .slices = at_least(fewest_slices),
          .elements = at_least(fewest_elements)};
}
constexpr Conditions many_words(std::int64_t length) {
  return {.record_words = exactly(1), .length = up_to(length), .elements = at_least(1 << 18)};
}
constexpr Conditions words(std::int64_t element) { return {.element_words = up_to(element)}; }
constexpr Conditions top(std::int64_t k, std::int64_t length = all, std::int64_t min_slices = 0) {
  return {.length = up_to(length), .slices = at_least(min_slices), .k = up_to(k)};
}
constexpr Conditions coordinates{.needs_coordinates = exactly(1)};

// clang-format off
constexpr Row rows[] = {
    // Rows from `lanesort tune --print-rows` go here, so that they come before the estimates.

    // Few elements get more threads with fewer items each. PoCL takes up to a minute to compile 16 items a thread.
    //                                    block  items  register words
    {tiles, cpu,    size(64),             {16,   4},      on_pocl},
    {tiles, cpu,    size(256, 1 << 11),   {64,   4},      on_pocl},
    {tiles, cpu,    size(256),            {16,   4},      on_pocl},  // Too small, so that they take a radix sort.
    {tiles, cpu,    {},                   {64,   4},      on_pocl},
    {tiles, hopper, many_words(1024),     {64,   16},     rows_modelled},
    {tiles, hopper, many_words(2048),     {128,  16},     rows_modelled},
    {tiles, hopper, many_words(all),      {256,  16},     rows_modelled},
    {tiles, hopper, size(256, 1 << 14),   {128,  2},      for_sm_90},
    {tiles, hopper, size(1024, 1 << 17),  {256,  4},      for_sm_90},
    {tiles, hopper, size(1024),           {128,  8},      for_sm_90},
    {tiles, hopper, size(2048),           {256,  8},      for_sm_90},
    {tiles, hopper, {},                   {512,  8},      for_sm_90},
    {tiles, rdna3,  size(256, 1 << 14),   {128,  2},      for_amd},
    {tiles, rdna3,  size(1024),           {256,  4},      for_amd},
    {tiles, rdna3,  size(2048),           {256,  8},      for_amd},
    {tiles, rdna3,  {},                   {512,  8},      for_amd},
    {tiles, xe,     size(256, 1 << 14),   {128,  2,  16}, for_intel},
    {tiles, xe,     size(1024),           {256,  4,  16}, for_intel},
    {tiles, xe,     {},                   {512,  4,  16}, for_intel},
    {tiles, any,    size(256, 1 << 14),   {128,  2},      unmeasured},
    {tiles, any,    size(1024),           {256,  4},      unmeasured},
    {tiles, any,    {},                   {256,  16},     unmeasured},

    // Segments take two more launches for it, which only a long array repays.
    //                                            compare up to, items
    {radix_tiles, hopper, pairs(32, 2, 1 << 18), {1024,  16}, rows_modelled},
    {radix_tiles, hopper, pairs(32, 1, 1 << 21), {1024,  16}, rows_modelled},
    {radix_tiles, any,    {},                    {65536, 16}, unmeasured},

    // Small tiles spread a short array over the device, and the ways are those that finish it in one pass or two.
    //                                                 ways, block, items, ways a thread, elements a unit
    {rank_sorts, cpu,    {},                           {1,  256,  1, 8},       unmeasured},
    {rank_sorts, hopper, ranked(1, 256),               {32, 256,  1, 4},       rows_modelled},
    {rank_sorts, hopper, ranked(1, 512),               {32, 512,  1, 4},       rows_modelled},
    {rank_sorts, hopper, ranked(1, 1024),              {8,  1024, 1, 8},       rows_modelled},
    {rank_sorts, hopper, ranked(1, 1 << 13),           {32, 256,  1, 4, 1024}, rows_modelled},
    {rank_sorts, hopper, ranked(1, 1 << 14),           {32, 512,  1, 4, 1024}, rows_modelled},
    {rank_sorts, hopper, ranked(1, 1 << 15),           {16, 256,  1, 4, 1024}, rows_modelled},
    {rank_sorts, hopper, ranked(1, 1 << 16),           {8,  1024, 1, 8, 1024}, rows_modelled},
    {rank_sorts, hopper, ranked(1, 1 << 17, {33, 64}), {8,  1024, 1, 8, 1024}, rows_modelled},
    {rank_sorts, hopper, ranked(1, 1 << 18, {25, 32}), {8,  1024, 1, 8, 2048}, rows_modelled},
    {rank_sorts, xe,     ranked(4097, 1 << 16),        {8,  512,  2, 4, 256},  unmeasured},
    {rank_sorts, any,    ranked(4097, 1 << 14),        {32, 256,  2, 8, 1024}, unmeasured},
    {rank_sorts, any,    ranked(4097, 1 << 16),        {8,  256,  4, 8, 1024}, unmeasured},
    {rank_sorts, any,    {},                           {1,  256,  1, 8},       unmeasured},

    // Many slices fill the device however short they are, so their crossovers differ from a whole array's.
    //                                merge up to
    {crossovers, cpu, {},             {0},       on_pocl},
    {crossovers, any, array_of(16),   {1 << 14}, unmeasured},
    {crossovers, any, array_of(32),   {1 << 16}, unmeasured},
    {crossovers, any, array_of(64),   {1 << 18}, unmeasured},
    {crossovers, any, array_of(128),  {1 << 19}, unmeasured},
    {crossovers, any, slices_of(16),  {0},       unmeasured},
    {crossovers, any, slices_of(32),  {1 << 14}, unmeasured},
    {crossovers, any, slices_of(64),  {1 << 17}, unmeasured},
    {crossovers, any, slices_of(128), {1 << 22}, unmeasured},
    {crossovers, any, {},             {always},  unmeasured},

    // On a CPU, wide digits save launches and passes. They lose where a block has few keys for its many counters, and
    // where it scatters to more places in main memory than the hardware keeps up with.
    //                                                  bits items  block  resident, early counts, spread histogram
    {radix_passes, cpu,    bytes(2, all),               {8,  8192,  1},       on_pocl},
    {radix_passes, cpu,    bytes(all, all, 1 << 12, 1), {11, 8192,  1},       on_pocl},
    {radix_passes, cpu,    bytes(all, all, 1 << 12),    {8,  8192,  1},       on_pocl},
    {radix_passes, cpu,    bytes(4, all, 1 << 17),      {8,  8192,  1},       on_pocl},
    {radix_passes, cpu,    bytes(4, 0),                 {11, 8192,  1},       on_pocl},
    {radix_passes, cpu,    bytes(4, 4, 1 << 20),        {11, 8192,  1},       on_pocl},
    {radix_passes, cpu,    bytes(4, 4),                 {4,  8192,  1},       on_pocl},
    {radix_passes, cpu,    {},                          {11, 8192,  1},       on_pocl},
    {radix_passes, pascal, bytes(4, 0),                 {8,  20,    256,  2}, for_sm_61},
    {radix_passes, pascal, bytes(4, 4),                 {8,  18,    256,  2}, for_sm_61},
    {radix_passes, pascal, bytes(8, 0),                 {8,  15,    256,  2}, for_sm_61},
    {radix_passes, pascal, bytes(8, 8),                 {8,  12,    256,  2}, for_sm_61},
    {radix_passes, hopper, bytes(4, 0),                 {8,  22,    256,  3, 1, 1}, rows_modelled},
    {radix_passes, hopper, bytes(4, 4),                 {8,  18,    384,  2, 0, 1}, for_sm_90},
    {radix_passes, hopper, bytes(8, 0),                 {8,  18,    256,  3, 1, 1}, rows_modelled},
    {radix_passes, hopper, bytes(8, 8),                 {8,  12,    384,  2, 0, 1}, for_sm_90},
    {radix_passes, hopper, {},                          {8,  8,     256},     for_sm_90},
    {radix_passes, rdna3,  bytes(4, 4),                 {8,  16,    256},     for_amd},
    {radix_passes, rdna3,  bytes(8, 8),                 {8,  12,    256},     for_amd},
    {radix_passes, rdna3,  {},                          {8,  8,     256},     for_amd},
    {radix_passes, xe,     bytes(4, 4),                 {8,  6,     512},     for_intel},
    {radix_passes, xe,     bytes(8, 8),                 {8,  4,     512},     for_intel},
    {radix_passes, xe,     {},                          {8,  2,     512},     for_intel},
    {radix_passes, any,    bytes(4, 4),                 {8,  16,    256},     unmeasured},
    {radix_passes, any,    {},                          {8,  8,     256},     unmeasured},

    //                                               bucket goal
    {hybrid_msd, any, {.length = at_least(1 << 22)}, {40},  unmeasured},
    {hybrid_msd, any, {.length = at_least(1 << 18)}, {160}, unmeasured},
    {hybrid_msd, any, {},                            {0},   unmeasured},

    //                          items  block
    {scan_tiles, cpu, {},       {1,    1},   unmeasured},
    {scan_tiles, xe,  words(1), {4,    512}, for_intel},
    {scan_tiles, xe,  words(2), {2,    512}, for_intel},
    {scan_tiles, xe,  words(8), {1,    256}, for_intel},
    {scan_tiles, any, words(1), {16,   256}, counted},
    {scan_tiles, any, words(2), {8,    256}, unmeasured},
    {scan_tiles, any, words(4), {4,    256}, unmeasured},
    {scan_tiles, any, words(8), {2,    256}, unmeasured},
    {scan_tiles, any, {},       {1,    128}, unmeasured},

    //                   runs   block  chunk  unsplit up to
    {scan_runs, cpu, {}, {4,    1,     8192,  16384}, unmeasured},
    {scan_runs, any, {}, {1024, 128,   32,    128},   unmeasured},

    // Small tiles put more blocks on a compute unit, so that some load while others look back.
    //                             items block
    {compact_tiles, cpu, words(4), {16,  64},  unmeasured},
    {compact_tiles, cpu, {},       {1,   64},  unmeasured},
    {compact_tiles, xe,  words(2), {4,   512}, unmeasured},
    {compact_tiles, xe,  words(8), {2,   256}, unmeasured},
    {compact_tiles, any, words(1), {16,  128}, modelled},
    {compact_tiles, any, words(2), {8,   256}, modelled},
    {compact_tiles, any, words(4), {8,   128}, unmeasured},
    {compact_tiles, any, words(8), {4,   128}, unmeasured},
    {compact_tiles, any, {},       {1,   128}, unmeasured},

    // Many short slices get a subgroup each. Few slices get wider blocks, the more of them is left to the last round.
    // Intel's compiler spills the filter even at 4 items.
    //                                               block  items  skip    unsplit up to
    {filter_selects, cpu,    {},                     {64,   8,     always, 16384}, unmeasured},
    {filter_selects, xe,     {},                     {512,  4,     always, 8192},  for_intel},
    {filter_selects, hopper, top(256, 4096, 512),    {32,   32,    64,     4096},  modelled},
    {filter_selects, hopper, top(64, 1 << 18),       {256,  16,    64,     8192},  modelled},
    {filter_selects, hopper, top(2048, all, 256),    {256,  16,    64,     8192},  modelled},
    {filter_selects, hopper, top(1024),              {512,  16,    64,     16384}, modelled},
    {filter_selects, hopper, {},                     {1024, 16,    64,     16384}, modelled},
    {filter_selects, any,    top(256, 4096, 512),    {32,   32,    64,     4096},  modelled},
    {filter_selects, any,    top(64, 1 << 18),       {256,  16,    64,     8192},  modelled},
    {filter_selects, any,    top(2048, all, 256),    {256,  16,    64,     8192},  modelled},
    {filter_selects, any,    {},                     {256,  16,    64,     16384}, unmeasured},

    //                          block  bits  chunk  survivors  sort   unsplit up to
    {radix_selects, cpu,    {}, {1,    11,   32768, 256,       1023,  65536}, unmeasured},
    {radix_selects, hopper, {}, {512,  11,   16384, 1024,      4096,  32768}, counted},
    {radix_selects, any,    {}, {256,  11,   16384, 1024,      4096,  32768}, unmeasured},

    //                           kind    block  box width
    {grids, cpu,    coordinates, {boxes, 1024,  64}, on_pocl},
    {grids, cpu,    {},          {flat,  1024,  64}, on_pocl},
    {grids, hopper, coordinates, {boxes, 256,   32}, reported},
    {grids, xe,     coordinates, {flat,  256,   32}, reported},
    {grids, any,    coordinates, {boxes, 256,   32}, unmeasured},
    {grids, any,    {},          {flat,  256,   32}, unmeasured},

    //                   block  items
    {streaming, cpu, {}, {1,    4096}, unmeasured},
    {streaming, any, {}, {256,  4},    unmeasured},
};
// clang-format on

}  // namespace
}  // namespace shipped

std::span<const Row> shipped_rows() { return shipped::rows; }

}  // namespace lanesort::tuning
