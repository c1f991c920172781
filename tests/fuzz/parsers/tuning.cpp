// A tuning file that is accepted survives being written again, and its rows give every device shapes that it can run.
#include <bit>

#include <lanesort/error.hpp>

#include "backends/sim/sim.hpp"
#include "fuzz/parsers/parser.hpp"
#include "tuning/choose_select.hpp"
#include "tuning/tuning_file.hpp"

namespace lanesort::fuzz {
namespace {

using tuning::parse_tuning;
using tuning::TuningEntry;

std::vector<DeviceFacts> kinds_of_device() {
  std::vector<DeviceFacts> all;
  for (const std::string& name : backends::sim::profile_names()) all.push_back(backends::sim::profile(name).facts);
  all.push_back(all.front());
  all.back().architecture = Architecture::cpu;
  all.back().subgroup_width = 1;
  return all;
}

void check_shape(const GroupShape& shape, const DeviceFacts& facts) {
  require(shape.threads >= 1 && shape.threads <= facts.max_group_size && shape.items >= 1 &&
              std::uint64_t{shape.threads} * shape.items <= 1 << 16,
          "a group's shape fits the device");
}

void check_sort_choices(const Tuning& tuning, const DeviceFacts& facts) {
  for (const std::uint32_t key_bytes : {1, 4, 16}) {
    for (const std::int64_t length : {300, 5000, 1 << 28}) {
      const std::uint32_t value_bytes = key_bytes == 1 ? 0 : key_bytes;
      const SortTraits traits{.length = length,
                              .slices = length == 5000 ? 3 : 1,
                              .segments = length > 5000 && key_bytes == 4,
                              .code_bits = 8 * key_bytes,
                              .key_bytes = key_bytes,
                              .value_bytes = value_bytes,
                              .record_words = (key_bytes + 3) / 4 + (value_bytes != 0 ? 1 : 0)};
      const SortChoice choice = choose_sort(traits, facts, tuning);
      check_shape(choice.tile, facts);
      require(std::has_single_bit(choice.tile.tile()) && choice.tile.tile() >= 64, "a tile is a power of two from 64");
      require(choice.method != Method::tile || length <= choice.tile.tile(), "a sort in one tile fits it");
      if (choice.method != Method::radix && choice.method != Method::hybrid_msd) continue;
      check_shape(choice.radix, facts);
      require(choice.radix.digit_bits >= 1 && 4 * choice.radix.radix() <= facts.local_bytes, "the counters fit");
    }
  }
}

void check_scan_and_select_choices(const Tuning& tuning, const DeviceFacts& facts) {
  for (const std::uint32_t words : {1, 8}) {
    const ScanChoice scan = choose_scan({1 << 20, 9, words == 1 ? 1 : 9, words, words}, facts, tuning);
    check_shape(scan.shape, facts);
    require(std::has_single_bit<std::uint64_t>(scan.piece_length), "a scan's pieces are aligned blocks of its tree");
  }
  const SelectChoice select = choose_select({1 << 20, 1, 100, false, 32}, facts, tuning);
  require(select.threads <= facts.max_group_size && (select.survivors == 0 || select.survivors >= 100),
          "a selection fits");
  for (const FilterRound& round : select.rounds()) {
    require(round.shape.threads <= facts.max_group_size && 100 <= round.goal && round.goal <= round.room &&
                round.room <= round.capacity && 8 * round.capacity < facts.local_bytes,
            "a filter's survivors fit");
  }
}

void check_grid_choices(const Tuning& tuning, const DeviceFacts& facts) {
  for (const bool needs_coordinates : {false, true}) {
    const tuning::Row& row = grid_row(needs_coordinates, facts, tuning);
    const ItemGrid grid = choose_grid({250, 1000}, static_cast<GridKind>(row.grid_kind), row, facts);
    const std::uint64_t threads = std::uint64_t{grid.threads[0]} * grid.threads[1] * grid.threads[2];
    require(threads <= facts.max_group_size && threads * grid.groups[0] * grid.groups[1] * grid.groups[2] >= 250000,
            "a grid fits the device and covers its items");
  }
}

bool check_tuning(std::string_view bytes) {
  std::vector<TuningEntry> entries;
  try {
    entries = parse_tuning(bytes);
  } catch (const InvalidArgument& error) {
    require_readable(error.what());
    return false;
  }

  for (std::size_t i = 0; i < entries.size(); ++i) {
    const TuningEntry& entry = entries[i];
    const std::vector<TuningEntry> alone =
        parse_tuning(tuning::with_tuned_rows("", entry.device, entry.date, entry.tuning));
    require(alone.size() == 1 && alone[0].device == entry.device && alone[0].date == entry.date &&
                alone[0].tuning == entry.tuning,
            "an entry that is written is read back");
    if (i + 1 == entries.size()) {
      std::vector<TuningEntry> again =
          parse_tuning(tuning::with_tuned_rows(bytes, entry.device, entry.date, entry.tuning));
      again.at(i).library_version = entry.library_version;
      require(again == entries, "saving a device's own rows again changes nothing");
    }
    static const std::vector<DeviceFacts> devices = kinds_of_device();
    for (const DeviceFacts& facts : devices) {
      check_sort_choices(entry.tuning, facts);
      check_scan_and_select_choices(entry.tuning, facts);
      check_grid_choices(entry.tuning, facts);
    }
  }
  return true;
}

std::vector<std::string> tuning_seeds() {
  const auto file = [](const std::string& tables) {
    return R"({"format_version":1,"devices":[{"backend":"sim","product":"\u00e9","subgroup_width":32,)" + tables +
           "}]}";
  };
  return {file(R"("tiles":[{"max_length":5000,"block_size":64,"items_per_thread":8}])"),
          file(R"("tiles":[{"block_size":1024,"items_per_thread":16.0}],"crossovers":[{"merge_up_to":100}])"),
          file(R"("radix_passes":[{"block_size":160,"items_per_thread":12,"digit_bits":7,"resident_groups":3}])"),
          file(R"("grids":[{"needs_coordinates":true,"kind":"boxes","block_size":128,"box_width":32}])"),
          file(R"("scan_tiles":[{"block_size":64,"items_per_thread":8}],"hybrid_msd":[{"bucket_goal":9}])"),
          file(R"("scan_runs":[{"runs_per_unit":9,"block_size":8,"min_chunk":64,"unsplit_up_to":99}])"),
          file(R"("radix_selects":[{"block_size":8,"digit_bits":9,"min_chunk":1024,"min_survivors":128,)"
               R"("sort_up_to":5,"unsplit_up_to":99}])"),
          file(R"("date":"x","y":[null]},{"backend":"cuda","product":"","subgroup_width":1)")};
}

const Registration tuning_file({"tuning",
                                check_tuning,
                                tuning_seeds,
                                {R"("min_key_bytes":4,)", R"("max_key_bits":32,)", R"("min_value_bytes":1,)",
                                 R"("max_slices":1,)", R"("min_length":4097,)", R"("library_version":"",)", R"("flat")",
                                 "false", "1e2", "1024", "65536", "-0.0", "9223372036854775808", "\\ud800", "\\u0000",
                                 "\xef\xbb\xbf"}});

}  // namespace
}  // namespace lanesort::fuzz
