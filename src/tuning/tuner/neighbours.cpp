// A step's candidates. They follow from its table's fields, and a value that changes no plan on the device is skipped.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/arithmetic.hpp"
#include "tuning/tables.hpp"
#include "tuning/tuner/probes.hpp"

namespace lanesort::tuning {
namespace {

using Values = std::vector<std::uint32_t>;

Values powers_of_two(Interval range) {
  Values values;
  for (std::int64_t value = range.min; value <= range.max; value *= 2) values.push_back(value);
  return values;
}

/// The values up to `from` and those above it, each nearest first.
std::array<Values, 2> either_side(const Values& values, std::uint32_t from) {
  const auto above = std::ranges::upper_bound(values, from);
  return {Values(std::make_reverse_iterator(above), values.rend()), Values(above, values.end())};
}

class Neighbours {
 public:
  Neighbours(const Step& step, const Field& field, const DeviceFacts& facts, const Tuning& tuning)
      : step_(step), field_(field), facts_(facts), tuning_(tuning), now_(*step.table, step.when) {
    const Row& in_force = Lookup(query_of(step.probes.back()), facts, tuning).find(*step.table);
    for (const Field& each : step.table->fields) {
      if (each.kind != Kind::shipped_only) now_.*each.member = in_force.*each.member;
    }
    now_ = fitted(now_, step.probes.back(), facts, tuning);
  }

  [[nodiscard]] std::vector<Candidate> of_value(int reach) const {
    std::array<std::vector<Candidate>, 2> found;
    const std::array sides = either_side(trials(reach), now_.*field_.member);
    const std::size_t wanted = reach_for(reach);
    for (std::size_t side = 0; side < 2; ++side) {
      std::string last = step_.plans(facts_, tuning_);
      for (const std::uint32_t value : sides[side]) {
        Row row = changed(value);
        if (found[side].size() == wanted || row == now_ || !is_allowed(row)) continue;
        row = fitted(row, step_.probes.back(), facts_, tuning_.with(row));
        if (row == now_ || !is_allowed(row)) continue;
        const std::string plans = step_.plans(facts_, tuning_.with(row));
        if (std::exchange(last, plans) != plans) found[side].push_back({row, change_to(row), plans, step_.probes});
      }
    }
    std::vector<Candidate> both;
    for (std::size_t i = 0; i < wanted; ++i) {
      for (const std::vector<Candidate>& side : found) {
        if (i < side.size()) both.push_back(side[i]);
      }
    }
    return both;
  }

  /// A threshold moves among powers of two, since just past each a merge sort takes another pass. A move is judged at
  /// the one length that it hands to the other algorithm.
  [[nodiscard]] std::vector<Candidate> of_threshold() const {
    const std::uint32_t now = now_.*field_.member;
    std::vector<Candidate> found;
    for (const Values& side : either_side(powers_of_two({128, longest_probe(step_.probes[0], facts_)}), now)) {
      for (const std::uint32_t length : side) {
        const Row row = changed(length <= now ? length / 2 : length);
        const Probe probe = with_length(step_.probes[0], length, facts_);
        if (!is_allowed(row)) continue;
        const std::string before = plan_of(probe, facts_, tuning_);
        const std::string after = plan_of(probe, facts_, tuning_.with(row));
        if (before == after) continue;
        // The key has both plans, so that the move is tried again once either algorithm has a new shape.
        found.push_back({row, change_to(row), fmt::format("{} {}{}", length, before, after), {probe}});
        break;
      }
    }
    return found;
  }

 private:
  [[nodiscard]] bool is(const Table& table, std::uint32_t Parameters::*member) const {
    return step_.table == &table && field_.member == member;
  }

  [[nodiscard]] Values trials(int reach) const {
    Values values(field_.trials.begin(), field_.trials.end());
    if (values.empty()) return powers_of_two(field_.limits);
    if (!is(radix_passes, &Parameters::digit_bits)) return values;
    if (reach == 1) return {4, 6, 8, 11};
    const std::int64_t key_bits = query_of(step_.probes[0]).key_bits;
    // Only the narrowest digit for each number of passes.
    std::erase_if(values, [&](std::int64_t bits) { return ceil_div(key_bits, bits) == ceil_div(key_bits, bits - 1); });
    return values;
  }

  [[nodiscard]] int reach_for(int reach) const {
    // Time has several minima along the digit's width, as the counters outgrow one cache after another.
    if (field_.member == &Parameters::digit_bits) return 2 * reach;
    // Where blocks of one thread do best, larger ones seldom win and are slow to compile.
    if (field_.member == &Parameters::block_size && now_.block_size == 1) return reach / 3;
    return field_.member == &Parameters::resident_groups && !facts_.is_real_gpu ? 0 : reach;
  }

  [[nodiscard]] Row changed(std::uint32_t value) const {
    Row row = now_;
    row.*field_.member = value;
    // The tile keeps its size, which decides what is sorted in one launch.
    if (is(tiles, &Parameters::items_per_thread)) row.block_size = now_.block_size * now_.items_per_thread / value;
    // With a block of one thread, the items are its share of the array, and not what its registers hold.
    if (is(radix_passes, &Parameters::block_size) && (value == 1) != (now_.block_size == 1)) {
      row.items_per_thread = value == 1 ? 8192 : 8;
    }
    return row;
  }

  [[nodiscard]] bool is_allowed(const Row& row) const {
    const std::uint32_t tile = row.block_size * row.items_per_thread;
    if (row.block_size == 1 && facts_.architecture != Architecture::cpu) return false;
    if (row.table == &radix_passes && (row.block_size == 1) != (row.items_per_thread >= 512)) return false;
    // The tile of long arrays also serves wide keys and segments, which are not timed and which a small one would slow.
    const bool shrinks = tile < now_.block_size * now_.items_per_thread;
    if (row.table == &tiles && row.when.length.max == Interval{}.max && shrinks && tile < 512) return false;
    return row.table->tile.holds(tile) &&
           std::ranges::all_of(row.table->fields, [&](const Field& each) { return each.accepts(row.*each.member); });
  }

  [[nodiscard]] std::string change_to(const Row& row) const {
    std::string text;
    for (const Field& each : row.table->fields) {
      const auto shown = [&](std::uint32_t value) {
        return each.kind == Kind::enumeration ? std::string(each.names.begin()[value]) : std::to_string(value);
      };
      if (now_.*each.member == row.*each.member) continue;
      text += fmt::format("{}{} {} -> {}", text.empty() ? "" : ", ", each.name, shown(now_.*each.member),
                          shown(row.*each.member));
    }
    return text;
  }

  const Step& step_;
  const Field& field_;
  const DeviceFacts& facts_;
  const Tuning& tuning_;
  Row now_;  // The values in force, as a row of the step's.
};

}  // namespace

std::string Step::plans(const DeviceFacts& facts, const Tuning& tuning) const {
  std::string text;
  for (const Probe& probe : probes) text += plan_of(probe, facts, tuning);
  return text;
}

std::vector<Candidate> Step::neighbours(const Field& field, int reach, const DeviceFacts& facts,
                                        const Tuning& tuning) const {
  if (field.kind == Kind::shipped_only) return {};
  const Neighbours all(*this, field, facts, tuning);
  return field.kind == Kind::threshold ? all.of_threshold() : all.of_value(reach);
}

}  // namespace lanesort::tuning
