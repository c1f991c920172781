#include "gpu/block/look_back.hpp"

#include <algorithm>
#include <bit>

#include "tuning/choose.hpp"

namespace lanesort::gpu {
namespace {

constexpr std::uint32_t look_back_window = 4;  // States that are loaded at once.
// The limit of a bounded wait. A running tile needs far fewer polls to publish, so only a stalled one is reduced twice.
constexpr std::uint32_t most_polls = 64;

// In the tree's tile states, the low bit of every word says that the word has been written, so no fence is needed. The
// value's own low bits go to extra words.
void publish_state(const WordSpan& state, Words value) {
  const std::size_t words = value.size();
  value.resize(tile_state_words(words), U32(0));
  for (std::size_t w = 0; w < words; ++w) value[words + w / 31] |= (value[w] & 1U) << (w % 31 + 1);
  for (std::uint32_t w = 0; w < value.size(); ++w) state.atomic(w).store(value[w] | 1U);
}

/// Sets `to` to the state's value, and returns true. A `bounded` wait may return false, and set it to anything.
Bool wait_for_state(const WordSpan& state, bool bounded, std::size_t words, const WordsVar& to) {
  const Table seen = Table::in_registers(tile_state_words(words), 1);
  Var<std::uint32_t> written = 0;
  Var<std::uint32_t> polls = 0;
  while_([&] { return bounded ? written == 0 && polls < most_polls : written == 0; },
         [&] {
           U32 all = 1;
           for (std::uint32_t w = 0; w < seen.words(); ++w) {
             const U32 word = state.atomic(w).load();
             seen.plane(w)[0] = word;
             all &= word;
           }
           written = all;
           if (bounded) polls += 1;
         });
  Words value = seen.get(0);
  for (std::size_t w = 0; w < words; ++w) value[w] = (value[w] & ~1U) | (value[words + w / 31] >> (w % 31 + 1) & 1U);
  value.resize(words);
  to.set(value);
  return written != 0;
}

/// As `up_sweep`, with an aggregate in each lane.
Words subgroup_up_sweep(const Subgroup& subgroup, const Combine& combine, Words value) {
  for (std::uint32_t half = 1; half < subgroup.width(); half *= 2) {
    Words left = value;
    for (U32& word : left) word = subgroup.shuffle_up(word, half);
    const Bool ends_block = (~subgroup.lane() & (2 * half - 1)) == 0;
    value = select(ends_block, combine(left, value), value);
  }
  return value;
}

/// The first `climbers` subgroups climb from tile `index` to the root, and leave the tile's carries in `carries`. The
/// first subgroup reads the levels that the tile's own state depends on. The subgroups take the higher levels in turn,
/// so that their loads overlap. A single climber's waits may be `bounded`: it then stops at a tile that is late, and
/// returns that.
U32 climb_tree(const Subgroup& subgroup, const Combine& combine, const WordSpan& states, U32 index,
               const Words& aggregate, const Table& carries, std::uint32_t climbers, bool bounded) {
  const std::uint32_t last_child = subgroup.width() - 1;
  const std::uint32_t level_bits = std::bit_width(last_child);
  const auto state_of = [&](U32 tile) { return states.from(tile * tile_state_words(aggregate.size())); };

  const WordsVar own(aggregate);  // Until it is published, the aggregate of `node`.
  Var<std::uint32_t> node = index;
  Var<std::uint32_t> height = 0;  // A node covers 2^height tiles.
  Var<std::uint32_t> published = 0;
  Var<std::uint32_t> late_tile = no_late_tile;
  while_([&] { return (node != 0 || published == 0) && (bounded ? late_tile == no_late_tile : Bool(true)); },
         [&] {
           const U32 child = node & last_child;
           if_(published == 0 && child != last_child, [&] {  // The parent's subtree does not end with this tile.
             if_(subgroup.id() == 0 && subgroup.lane() == 0, [&] { publish_state(state_of(index), own.get()); });
             published = 1;
           });
           const U32 reader = select(published == 0, 0U, height / level_bits % climbers);
           if_(child != 0 && subgroup.id() == reader,
               [&] {  // Each lane reads one earlier sibling, from the last tile under it.
                 const U32 end = subgroup.lane() + 1;
                 const U32 end_tile = (node - child + end) << height;
                 Var<bool> is_late = false;
                 if_(end <= child,
                     [&] { is_late = !wait_for_state(state_of(end_tile - 1), bounded, aggregate.size(), own); });
                 if (bounded) {
                   const Subgroup::Tally late = subgroup.tally(is_late);
                   late_tile = select(late.total != 0, ((node - child + late.last + 1) << height) - 1, no_late_tile);
                 }
                 const Words block = subgroup_up_sweep(subgroup, combine, own.get());
                 // A block is a carry if `child` differs from its end only below the end's lowest set bit.
                 if_((child ^ end) < (end & (0U - end)), [&] { carries.set(popcount(index - end_tile), block); });
                 own.set(shuffle(subgroup, block, last_child));
               });
           node >>= level_bits;
           height = min(height + level_bits, 31U);
         });
  return late_tile;
}

}  // namespace

// Adds up the states before `tile`, back to the first prefix. Their biases add up too, and are taken off at the end.
//
// A large GPU starts several tiles in the time of one load, and the walk is about that many tiles long. So unless the
// first state ends it, it loads a window of states at once, and ignores any beyond an empty one or a prefix.
DigitTileStates::Attempt DigitTileStates::walk(U32 tile, U32 digit, bool bounded) const {
  const WordSpan chain = words_.from(digit);
  Var<std::uint32_t> sum = 0;
  Var<std::uint32_t> left = tile;  // The number of tiles that are not yet added.
  Var<std::uint32_t> state = 0;    // The last one read.
  const auto add = [&](U32 next) {
    state = next;
    sum += next;
    left -= U32(next != 0);
  };
  const auto read_one = [&] { add(chain.atomic((left - 1) * radix_).load()); };
  const auto read_window = [&] {
    const WordSpan rows = chain.from((left - look_back_window) * radix_);
    Words seen;
    for (std::uint32_t row = look_back_window; row-- > 0;) seen.push_back(rows.atomic(row * radix_).load());
    add(seen[0]);
    for (std::uint32_t i = 1; i < look_back_window; ++i) if_(state - 1 < prefix_base - 1, [&] { add(seen[i]); });
  };
  read_one();
  Var<std::uint32_t> polls = 0;  // Those that ended at an empty state.
  while_([&] { return bounded ? state < prefix_base && polls < most_polls : state < prefix_base; },
         [&] {
           if_(left >= look_back_window, read_window, read_one);
           if (bounded) polls += U32(state == 0);
         });
  return {sum - (tile - left - 1) - prefix_base, select(state == 0, left - 1, no_late_tile)};
}

U32 DigitTileStates::look_back(U32 tile, U32 digit) const { return walk(tile, digit, false).prefix; }

DigitTileStates::Attempt DigitTileStates::bounded_look_back(U32 tile, U32 digit) const {
  return walk(tile, digit, true);
}

void look_back_in_tree(const Group& g, const Combine& combine, const WordSpan& states, U32 index,
                       const Words& aggregate, const AddCarry& add) {
  const auto climb = [&](const Table& carries) {
    const std::uint32_t climbers = std::min(g.subgroup_count(), 4U);
    if_(g.subgroup().id() < climbers,
        [&] { climb_tree(g.subgroup(), combine, states, index, aggregate, carries, climbers, false); });
  };
  share_tile_carries(g, aggregate.size(), index, climb, add);
}

U32 bounded_look_back_in_tree(const Group& g, const Combine& combine, const WordSpan& states, U32 index,
                              const Words& aggregate, const AddCarry& add) {
  const Table carries = Table::in_local(g, aggregate.size(), most_tile_carries);
  const WordSpan shared = g.local(1);
  if_(g.subgroup().id() == 0, [&] {
    const U32 late_tile = climb_tree(g.subgroup(), combine, states, index, aggregate, carries, 1, true);
    if_(g.thread() == 0, [&] { shared[0] = late_tile; });
  });
  g.barrier();
  const U32 late_tile = shared[0];
  for_(select(late_tile == no_late_tile, popcount(index), 0U), [&](U32 row) { add(carries.get(row)); });
  return late_tile;
}

void take_turns(const Group& g, const std::function<U32()>& draw_ticket,
                const std::function<U32(U32 tile, Bool is_own)>& turn) {
  U32 own;
  g.phase([&] { own = draw_ticket(); });
  Var<std::uint32_t> next = own;
  Var<bool> is_done = false;
  while_([&] { return !is_done; },
         [&] {
           g.barrier();
           const Bool is_own = next == own;
           const U32 late = turn(next, is_own);
           is_done = is_own && late == no_late_tile;
           next = select(late == no_late_tile, own, late);
         });
}

}  // namespace lanesort::gpu
