// The LSD radix sort in which no group waits for another, used where Onesweep is not. Each group takes a *chunk* of
// many tiles, and a pass is three launches. The upsweep counts each chunk's digits into a row of the *spine*, the scan
// turns those counts into offsets, and the downsweep scatters.
#include "gpu/device/radix/radix.hpp"
#include "gpu/device/radix/scatter.hpp"

namespace lanesort::gpu {
namespace {

constexpr std::uint32_t loads_in_flight = 8;  // For each thread.

/// The first pass also `finds_live` places. It must count before they are known, so place 0 always counts as live.
void radix_upsweep(const Group& g, RadixShape shape, bool finds_live, const KeyCodec& codec, TileMap chunks,
                   PassControl::Traced control, Accessor keys, WordSpan spine) {
  const std::uint32_t radix = shape.radix();
  const auto count = [&](U32 place) {
    const Tiles tiles(g, chunks);
    tiles.for_each([&](const Tile& chunk) {
      const WordSpan counts = g.local(radix);
      for_each_striped(g, radix, [&](U32 digit) { counts[digit] = 0; });
      g.barrier();
      const Cursor slice = keys.slice(chunk.slice).from(chunk.begin);
      const Words first = finds_live ? codec.encode(slice.load(0)) : Words{};
      const Table differences = Table::in_registers(first.size(), 1);
      differences.set(0, filled(first.size(), 0));
      const auto count_key = [&](const Words& code, U32 /*position*/) {
        increment(g, counts, digit_of(code, place, shape.digit_bits));
        for (std::size_t w = 0; w < first.size(); ++w) differences.plane(w)[0] |= code[w] ^ first[w];
      };
      for_each_code(g, codec, slice.from(chunk.offset), chunk.size, loads_in_flight, count_key);
      g.barrier();
      for_each_striped(g, radix, [&](U32 digit) { spine[chunk.id * radix + digit] = counts[digit]; });

      if (!finds_live) return tiles.loops() ? g.barrier() : void();
      Var<std::uint32_t> live = 1;
      for_(ceil_div(codec.ordering.code_bits(), shape.digit_bits),
           [&](U32 other) { live |= U32(digit_of(differences.get(0), other, shape.digit_bits) != 0) << other; });
      note_live_places(g, control.control, live);
    });
  };
  if (finds_live) return count(0);
  control.unless_skipped(g, count);
}

/// `body(entry, count)` for the rows from `begin` up to `end` of one of the spine's columns.
void for_each_row(const WordSpan& column, U32 begin, U32 end, std::uint32_t radix,
                  const std::function<void(const WordSpan& entry, U32 count)>& body) {
  for_(begin, end, loads_in_flight, [&](U32 first) {
    const Arrangement rows = consecutive(loads_in_flight).guarded(end - first);
    const auto entry = [&](U32 row) { return column.from((first + row) * radix); };
    const Table counts = block_load(rows, 1, [&](U32 row) { return Words{entry(row)[0]}; });
    rows.for_each_valid([&](U32 row) { body(entry(row), counts.get(row)[0]); });
  });
}

/// Scans each digit's column of the spine over a slice's chunks, and leaves its total in `totals`. The more rows there
/// are, the more groups share the columns, and the more threads of a group each take a *part* of one column.
void radix_scan(const Group& g, std::uint32_t radix, TileMap chunks, PassControl::Traced control, WordSpan spine,
                WordSpan totals) {
  constexpr std::uint32_t fewest_columns = 8;  // A sector of each row.
  control.unless_skipped(g, [&](U32 /*place*/) {
    const Tiles tiles(g, chunks);
    tiles.for_each([&](const Tile& chunk) {
      const U32 rows = ((chunk.length - 1) / tiles.tile_size()).low() + 1;
      const U32 log_groups = floor_log2(max(min(rows / loads_in_flight, radix / fewest_columns), 1U));
      if_(chunk.index >> log_groups == 0, [&] {
        const U32 columns = U32(radix) >> log_groups;
        const U32 parts = max(min(g.size() / columns, rows), 1U);
        const U32 part = g.thread() / columns;
        const U32 first_digit = chunk.index * columns + g.thread() % columns;
        const U32 span = (rows + parts - 1) / parts;
        const U32 begin = min(part * span, rows);
        const U32 end = min(begin + span, rows);
        const WordSpan first_row = spine.from((chunk.id - chunk.index) * radix);

        Var<std::uint32_t> before = 0;  // The sum of the column's earlier parts.
        if (g.size() > 1) {
          const WordSpan sums = g.local(g.size());
          Var<std::uint32_t> sum = 0;
          for_each_row(first_row.from(first_digit), begin, select(part + 1 < parts, end, begin), radix,
                       [&](const WordSpan& /*entry*/, U32 count) { sum += count; });
          sums[g.thread()] = sum;
          g.barrier();
          for_(g.thread() % columns, g.thread(), columns, [&](U32 earlier) { before += sums[earlier]; });
        }
        for_(first_digit, (chunk.index + 1) * columns, g.size(), [&](U32 digit) {
          Var<std::uint32_t> total = U32(before);
          for_each_row(first_row.from(digit), begin, end, radix, [&](const WordSpan& entry, U32 count) {
            entry[0] = total;
            total += count;
          });
          if_(part + 1 == parts, [&] { totals[chunk.owner * radix + digit] = total; });
        });
        if (tiles.loops()) g.barrier();
      });
    });
  });
}

void radix_downsweep(const Group& g, RadixShape shape, const KeyCodec& codec, TileMap chunks,
                     PassControl::Traced control, WordSpan spine, WordSpan totals, ItemAccessor from, ItemAccessor to) {
  const std::uint32_t radix = shape.radix();
  control.unless_skipped(g, [&](U32 place) {
    Tiles(g, chunks).for_each([&](const Tile& chunk) {
      const WordSpan next = g.local(radix);  // Where the next key of each digit goes.
      OwnedDigits(g, radix).exclusive_sum(
          [&](U32 /*i*/, U32 digit) { return U32(totals[chunk.owner * radix + digit]); },
          [&](U32 digit, U32 start) { next[digit] = start + spine[chunk.id * radix + digit]; });
      const auto global_offset = [&](U32 digit, U32 count) {
        const U32 offset = next[digit];
        next[digit] = offset + count;
        return offset;
      };
      const ItemCursor target = to.at(chunk.slice, chunk.begin);
      const ScatterPass pass{shape, codec, place, target, chunk.length.low(), global_offset};

      if (g.size() == 1) {  // A group of one thread meets the keys in order, and has nothing to rank.
        const ItemCursor source = from.at(chunk.slice, chunk.begin + chunk.offset);
        return for_(chunk.size, [&](U32 i) {
          const Words key = source.keys.load(i);
          const U32 position = pass.clamped(global_offset(pass.digit(key), 1));
          pass.to.keys.store(position, key);
          pass.to.values.store(position, source.values.load(i));
        });
      }
      for_(0, chunk.size, shape.tile(), [&](U32 offset) {
        scatter_tile(g, pass, from.at(chunk.slice, chunk.begin + chunk.offset + offset),
                     min(chunk.size - offset, shape.tile()));
        g.barrier();
      });
    });
  });
}

}  // namespace

void plan_reduce_then_scan(Schedule& schedule, const RadixSort& sort) {
  const auto& [job, shape, tiling, buffers, control_words] = sort;
  const Buffer spine = schedule.scratch_words(tiling.tiles() * shape.radix());
  const Buffer totals = schedule.scratch_words(tiling.owners() * shape.radix());
  const Grid grid{tiling.groups(schedule.facts()), shape.threads};
  for (std::uint32_t pass = 0; pass < buffers.passes; ++pass) {
    const PassControl control{control_words, sort.places(), {pass, buffers.passes}};
    const bool finds_live = pass == 0 && sort.places() <= PassControl::max_places;
    schedule.launch("radix_upsweep", grid, radix_upsweep, Fixed{shape}, Fixed{finds_live}, job.ordering, tiling,
                    control, Data{buffers.source(pass).keys, job.slices}, spine);
    schedule.launch("radix_scan", grid, radix_scan, Fixed{shape.radix()}, tiling, control, spine, totals);
    schedule.launch("radix_downsweep", {grid.groups, shape.threads, shape.resident_groups}, radix_downsweep,
                    Fixed{shape}, job.ordering, tiling, control, spine, totals, job.data(buffers.source(pass)),
                    job.data(buffers.target(pass)));
  }
}

}  // namespace lanesort::gpu
