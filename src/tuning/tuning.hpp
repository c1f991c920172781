// The tuning scheme. A table holds the parameters of one kernel or one decision. A row gives their values for the calls
// that meet its conditions. Shipped rows and a tuning file's rows have one type, and one lookup serves both.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend.hpp"
#include "core/short_list.hpp"

namespace lanesort {
namespace tuning {

/// Both ends are included.
struct Interval {
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] constexpr bool holds(std::int64_t value) const { return min <= value && value <= max; }
  bool operator==(const Interval&) const = default;
};

constexpr Interval up_to(std::int64_t max) { return {.max = max}; }
constexpr Interval at_least(std::int64_t min) { return {.min = min}; }
constexpr Interval exactly(std::int64_t value) { return {value, value}; }

/// What a row may depend on. A call leaves at zero those that do not apply to it.
template <class T>
struct Features {
  T key_bytes{};
  T key_bits{};  // Those that are compared.
  T value_bytes{};
  T record_words{};   // What the block sort moves for each element.
  T element_words{};  // In a scan, the 32-bit words of the widest of the input, the output and the sum.
  T length{};         // Of each slice.
  T slices{};
  T elements{};      // In all slices together.
  T side_by_side{};  // How many neighbouring slices lie closer together than their elements.
  T k{};
  T needs_coordinates{};  // 1 for a `parallel_for` kernel that uses them.

  bool operator==(const Features&) const = default;
};

using Query = Features<std::int64_t>;
using Conditions = Features<Interval>;

/// The most words of keys and values that a thread holds at once, unless a row says otherwise.
inline constexpr std::uint32_t default_register_words = 64;

/// What a row may set. Each table uses a few, and tables.hpp says what they mean there.
struct Parameters {
  std::uint32_t block_size = 0;
  std::uint32_t items_per_thread = 0;
  std::uint32_t register_words = default_register_words;
  std::uint32_t digit_bits = 0;
  std::uint32_t resident_groups = 0;
  std::uint32_t early_counts = 0;
  std::uint32_t spread_histogram = 0;
  std::uint32_t merge_up_to = 0;
  std::uint32_t compare_up_to = 0;
  std::uint32_t ways = 0;
  std::uint32_t ways_per_thread = 0;
  std::uint32_t elements_per_unit = 0xffffffff;
  std::uint32_t bucket_goal = 0;
  std::uint32_t runs_per_unit = 0;
  std::uint32_t min_chunk = 0;
  std::uint32_t unsplit_up_to = 0;
  std::uint32_t sort_up_to = 0;
  std::uint32_t min_survivors = 0;
  std::uint32_t skip_up_to = 0;
  std::uint32_t grid_kind = 0;
  std::uint32_t box_width = 0;

  bool operator==(const Parameters&) const = default;
};

/// One parameter of a table.
struct Field {
  /// A threshold is the longest length that takes one of two algorithms.
  enum class Kind : std::uint8_t { number, optional_number, power_of_two, threshold, enumeration, shipped_only };

  std::string_view name;
  std::uint32_t Parameters::*member = nullptr;
  Kind kind = Kind::number;
  /// What a file may hold. Limits are part of its format, so they may widen and never narrow.
  Interval limits = {};
  ShortList<std::uint32_t, 20> trials = {};   // For the tuner. If empty, the powers of two within the limits.
  ShortList<std::string_view, 4> names = {};  // Of an enumeration's values.

  [[nodiscard]] bool accepts(std::int64_t value) const {
    return limits.holds(value) && (kind != Kind::power_of_two || std::has_single_bit<std::uint64_t>(value));
  }
};

/// A condition that a file's row may have: `min_NAME` and `max_NAME`, or for a flag a required boolean.
struct Condition {
  std::string_view name;
  Interval Conditions::*member;
  bool is_flag = false;
};

struct Table {
  std::string_view name;
  ShortList<Field, 8> fields;  // The tuner varies them in this order, so the most influential comes first.
  std::span<const Condition> conditions = {};
  Interval tile = {};  // A file's limits on block_size times items_per_thread.
};

// Sources of rows. shipped.cpp has the others.
inline constexpr std::string_view from_file = "from the tuning file";
inline constexpr std::string_view timed_on = "timed on ";  // And then the device.
inline constexpr std::string_view unmeasured = "not measured: conservative settings";

struct Row : Parameters {
  /// `values` are in the order of the table's fields. Any that are left out keep their defaults.
  constexpr Row(const Table& table, Architecture architecture, const Conditions& when,
                std::initializer_list<std::uint32_t> values, std::string_view source)
      : table(&table), architecture(architecture), when(when), source(source) {
    const Field* field = table.fields.begin();
    for (const std::uint32_t value : values) this->*(field++->member) = value;
  }
  /// A file's row.
  constexpr Row(const Table& table, const Conditions& when, std::initializer_list<std::uint32_t> values = {})
      : Row(table, Architecture::any, when, values, from_file) {}

  [[nodiscard]] bool is_from_file() const { return source == from_file; }
  /// Where rows of two tables would each give a call to their own algorithm, this says which wins: a file's row over a
  /// shipped one, and a timed row over an estimate.
  [[nodiscard]] bool overrules(const Row& other) const {
    return !other.is_from_file() &&
           (is_from_file() || (source.starts_with(timed_on) && !other.source.starts_with(timed_on)));
  }
  [[nodiscard]] bool replaces(const Row& other) const { return table == other.table && when == other.when; }
  bool operator==(const Row&) const = default;

  const Table* table;
  Architecture architecture;
  Conditions when;
  std::string_view source;  // Where the row was measured, or that it was not. `explain` prints it.
};

/// The last rows of each table match every call on every device.
std::span<const Row> shipped_rows();

}  // namespace tuning

/// A device's own rows, from its tuning file. They never change once a call has used them.
struct Tuning {
  std::vector<tuning::Row> rows;

  /// These rows with `row` first, and without any that it replaces.
  [[nodiscard]] Tuning with(const tuning::Row& row) const;
  bool operator==(const Tuning&) const = default;
};

namespace tuning {

/// Finds the rows for one call on one device. The caller fits their values to the device's limits.
class Lookup {
 public:
  Lookup(const Query& query, const DeviceFacts& facts, const Tuning& own)
      : query_(query), architecture_(facts.architecture), own_(own) {}

  /// The first row that matches: among the device's own, and then among the shipped ones of its architecture, of the
  /// one that it falls back on, and of `any`.
  const Row& find(const Table& table);
  /// Whether `find` has returned one of the device's own rows.
  [[nodiscard]] bool used_file() const { return used_file_; }

 private:
  Query query_;
  Architecture architecture_;
  const Tuning& own_;
  bool used_file_ = false;
};

struct LoadedTuning {
  Tuning rows;
  // What `explain` says of the file, for a call that uses one of its rows and for any other. Empty without a file.
  std::string if_used;
  std::string if_unused;
};

/// Reads the device's rows. A bad file is an `InvalidArgument` if LANESORT_TUNING named it, and otherwise a warning.
LoadedTuning load_tuning(const DeviceFacts& facts);

}  // namespace tuning
}  // namespace lanesort
