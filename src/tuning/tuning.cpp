#include "tuning/tuning.hpp"

#include <algorithm>

namespace lanesort {
namespace tuning {
namespace {

/// The architecture whose rows a device takes where it has none: the one that its vendor's rows were sized for.
Architecture fallback_of(Architecture device) {
  return is_nvidia(device) ? Architecture::hopper : is_amd(device) ? Architecture::rdna3 : Architecture::any;
}

bool holds(const Conditions& when, const Query& call) {
  return when.length.holds(call.length) && when.slices.holds(call.slices) && when.elements.holds(call.elements) &&
         when.key_bytes.holds(call.key_bytes) && when.key_bits.holds(call.key_bits) &&
         when.value_bytes.holds(call.value_bytes) && when.element_words.holds(call.element_words) &&
         when.record_words.holds(call.record_words) && when.side_by_side.holds(call.side_by_side) &&
         when.k.holds(call.k) && when.needs_coordinates.holds(call.needs_coordinates);
}

const Row& find_shipped(const Table& table, const Query& call, Architecture device) {
  const Row* fallback = nullptr;
  const Row* general = nullptr;
  for (const Row& row : shipped_rows()) {
    if (row.table != &table) continue;
    if (row.architecture == device && holds(row.when, call)) return row;
    if (fallback == nullptr && row.architecture == fallback_of(device) && holds(row.when, call)) fallback = &row;
    if (general == nullptr && row.architecture == Architecture::any && holds(row.when, call)) general = &row;
  }
  return fallback != nullptr ? *fallback : *general;  // NOLINT(clang-analyzer-core.*): each table has a last resort.
}

}  // namespace

const Row& Lookup::find(const Table& table) {
  const auto matches = [&](const Row& row) { return row.table == &table && holds(row.when, query_); };
  const auto own = std::ranges::find_if(own_.rows, matches);
  if (own == own_.rows.end()) return find_shipped(table, query_, architecture_);
  used_file_ = true;
  return *own;
}

}  // namespace tuning

Tuning Tuning::with(const tuning::Row& row) const {
  Tuning result{{row}};
  for (const tuning::Row& old : rows) {
    if (!row.replaces(old)) result.rows.push_back(old);
  }
  return result;
}

}  // namespace lanesort
