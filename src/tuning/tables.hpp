// Everything that can be tuned. The file's reader and writer and the tuner work from these entries. The names are those
// of the tuning file, and docs/tuning.md lists them.
#pragma once

#include <array>

#include "tuning/tuning.hpp"

namespace lanesort::tuning {

using Kind = Field::Kind;

// clang-format off

// An older release ignores names that it does not know, so it would apply a row with a new condition to the wrong
// calls. A new condition therefore needs a new table.
inline constexpr std::array sort_conditions{
    Condition{"key_bytes", &Conditions::key_bytes},
    Condition{"key_bits", &Conditions::key_bits},
    Condition{"value_bytes", &Conditions::value_bytes},
    Condition{"length", &Conditions::length},
    Condition{"slices", &Conditions::slices}};
inline constexpr std::array scan_conditions{
    Condition{"element_words", &Conditions::element_words},
    Condition{"length", &Conditions::length},
    Condition{"slices", &Conditions::slices},
    Condition{"side_by_side", &Conditions::side_by_side}};
inline constexpr std::array select_conditions{
    Condition{"key_bits", &Conditions::key_bits},
    Condition{"length", &Conditions::length},
    Condition{"slices", &Conditions::slices},
    Condition{"k", &Conditions::k}};
inline constexpr std::array grid_conditions{Condition{"needs_coordinates", &Conditions::needs_coordinates, true}};

/// A pass of an LSD radix sort. With a block of 1, the items are the least that a thread takes of the array.
/// `resident_groups` is the occupancy asked of the compiler, or 0 to leave that to it. With `early_counts`, a tile
/// counts its digits before it ranks them, which takes fewer registers and more local memory. With `spread_histogram`,
/// the histogram of a long array takes 32 KiB of local memory, and has no bank conflicts.
inline constexpr Table radix_passes{"radix_passes", {
    {"digit_bits",       &Parameters::digit_bits,       Kind::number, {4, 11}, {4, 5, 6, 7, 8, 10, 11}},
    {"items_per_thread", &Parameters::items_per_thread, Kind::number, {1, 65536},
                         {4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 28, 32, 512, 2048, 8192, 32768}},
    {"block_size",       &Parameters::block_size,       Kind::number, {1, 1024}, {1, 64, 128, 256, 384, 512, 768, 1024}},
    {"resident_groups",  &Parameters::resident_groups,  Kind::optional_number, {0, 4}, {0, 2, 3, 4}},
    {"early_counts",     &Parameters::early_counts,     Kind::optional_number, {0, 1}, {0, 1}},
    {"spread_histogram", &Parameters::spread_histogram, Kind::optional_number, {0, 1}, {0, 1}},
}, sort_conditions};

/// The block sort, which takes a whole slice if it fits and otherwise starts a merge sort. Wide elements get fewer
/// items, to stay within `register_words`. The segmented sort's tables assume a tile of at least 64.
inline constexpr Table tiles{"tiles", {
    {"block_size",       &Parameters::block_size,       Kind::power_of_two, {1, 1024}},
    {"items_per_thread", &Parameters::items_per_thread, Kind::power_of_two, {1, 16}},
    {"register_words",   &Parameters::register_words,   Kind::shipped_only},
}, sort_conditions, {64, 16384}};

/// Slices and segments that fit a tile, and are longer than `compare_up_to`, take a radix sort within it.
inline constexpr Table radix_tiles{"radix_tiles", {
    {"compare_up_to",    &Parameters::compare_up_to,    Kind::threshold,    {64, 65536}},
    {"items_per_thread", &Parameters::items_per_thread, Kind::power_of_two, {2, 32}},
}, sort_conditions};

/// The sort by ranking, which is tried before all others, unless `ways` is 1. It sorts tiles of this shape. Each pass then
/// merges `ways` runs, of which a thread searches `ways_per_thread`. It does more work in fewer steps, so a shipped row
/// holds only up to so many elements for each compute unit.
inline constexpr Table rank_sorts{"rank_sorts", {
    {"ways",              &Parameters::ways,              Kind::power_of_two, {1, 64}},
    {"block_size",        &Parameters::block_size,        Kind::power_of_two, {32, 1024}},
    {"items_per_thread",  &Parameters::items_per_thread,  Kind::power_of_two, {1, 4}},
    {"ways_per_thread",   &Parameters::ways_per_thread,   Kind::power_of_two, {1, 16}},
    {"elements_per_unit", &Parameters::elements_per_unit, Kind::shipped_only},
}, sort_conditions};

/// Where merge sort gives way to radix sort.
inline constexpr Table crossovers{"crossovers", {
    {"merge_up_to", &Parameters::merge_up_to, Kind::threshold},
}, sort_conditions};

/// The hybrid MSD radix sort of wide keys makes passes until it expects buckets of at most `bucket_goal` keys. Finishing
/// a bucket may be quadratic, so larger ones pay only where the passes cannot fill the device. 0 means plain Onesweep.
inline constexpr Table hybrid_msd{"hybrid_msd", {
    {"bucket_goal", &Parameters::bucket_goal, Kind::number, {0, 256}, {0, 20, 40, 80, 160}},
}, sort_conditions};

/// A block's tile in a scan. A block of 1, which only shipped rows have, means that `scan_runs` is used instead.
inline constexpr Table scan_tiles{"scan_tiles", {
    {"items_per_thread", &Parameters::items_per_thread, Kind::power_of_two, {1, 16}},
    {"block_size",       &Parameters::block_size,       Kind::power_of_two, {64, 1024}},
}, scan_conditions, {128, 16384}};

/// A scan in which each thread walks a run of one slice. Slices longer than `unsplit_up_to` are split into runs of at
/// least `min_chunk`, until each compute unit has `runs_per_unit`. Splitting costs two more launches.
inline constexpr Table scan_runs{"scan_runs", {
    {"runs_per_unit", &Parameters::runs_per_unit, Kind::number,       {1, 16384}},
    {"block_size",    &Parameters::block_size,    Kind::power_of_two, {1, 1024}},
    {"min_chunk",     &Parameters::min_chunk,     Kind::power_of_two, {32, 65536}},
    {"unsplit_up_to", &Parameters::unsplit_up_to, Kind::threshold,    {32, 1 << 20}},
}, scan_conditions};

/// A block's tile in `copy_if` and the calls on runs. The element's words are those of a key and its value together.
inline constexpr Table compact_tiles{"compact_tiles", {
    {"items_per_thread", &Parameters::items_per_thread, Kind::power_of_two, {1, 32}},
    {"block_size",       &Parameters::block_size,       Kind::power_of_two, {64, 1024}},
}, scan_conditions, {128, 16384}};

/// `top_k` by filter select, for slices longer than `skip_up_to` and a k that fits local memory. Those longer than
/// `unsplit_up_to` are shared among blocks, which takes another launch.
inline constexpr Table filter_selects{"filter_selects", {
    {"block_size",       &Parameters::block_size,       Kind::power_of_two, {32, 1024}},
    {"items_per_thread", &Parameters::items_per_thread, Kind::power_of_two, {4, 32}},
    {"skip_up_to",       &Parameters::skip_up_to,       Kind::threshold},
    {"unsplit_up_to",    &Parameters::unsplit_up_to,    Kind::threshold,    {0, 1 << 20}},
}, select_conditions, {128, 32768}};

/// Any other `top_k`: by radix select, for slices longer than `sort_up_to`. Those longer than `unsplit_up_to` are shared among
/// blocks, which take at least `min_chunk` each. More room for survivors saves passes, and takes longer to sort.
inline constexpr Table radix_selects{"radix_selects", {
    {"block_size",    &Parameters::block_size,    Kind::power_of_two, {1, 1024}},
    {"digit_bits",    &Parameters::digit_bits,    Kind::number,       {8, 11}, {8, 11}},
    {"min_chunk",     &Parameters::min_chunk,     Kind::power_of_two, {1024, 1 << 18}},
    {"min_survivors", &Parameters::min_survivors, Kind::power_of_two, {128, 4096}},
    {"sort_up_to",    &Parameters::sort_up_to,    Kind::threshold},
    {"unsplit_up_to", &Parameters::unsplit_up_to, Kind::threshold,    {0, 1 << 20}},
}, select_conditions};

/// The grid of `parallel_for`: a `GridKind`, and the threads of a box along the last dimension. A flat grid divides to
/// find coordinates, if the kernel uses them. A box is at most 128 high, which every device allows.
inline constexpr Table grids{"grids", {
    {"kind",       &Parameters::grid_kind,  Kind::enumeration,  {0, 1}, {0, 1}, {"flat", "boxes"}},
    {"block_size", &Parameters::block_size, Kind::power_of_two, {32, 1024}},
    {"box_width",  &Parameters::box_width,  Kind::power_of_two, {8, 1024}, {8, 16, 32, 64, 128, 256}},
}, grid_conditions};

/// Kernels that do little for each element: copies, gathers and `searchsorted`.
inline constexpr Table streaming{"streaming", {
    {"block_size",       &Parameters::block_size,       Kind::shipped_only},
    {"items_per_thread", &Parameters::items_per_thread, Kind::shipped_only},
}};
// clang-format on

/// The tables that a tuning file may have rows for.
inline constexpr std::array file_tables{&radix_passes, &tiles,      &crossovers,    &grids,
                                        &hybrid_msd,   &scan_tiles, &scan_runs,     &radix_selects,
                                        &radix_tiles,  &rank_sorts, &filter_selects};

}  // namespace lanesort::tuning
