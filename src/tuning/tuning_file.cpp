#include "tuning/tuning_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include <lanesort/error.hpp>

#include "tuning/tables.hpp"

namespace lanesort::tuning {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::int64_t format_version = 1;
constexpr std::size_t max_depth = 16;
constexpr std::size_t max_members = 1000;  // Of an object or a list. The parser's time grows with their square.
constexpr std::size_t max_text_bytes = 256;

/// In plain ASCII, and short enough for a message.
std::string shown(const Json& value, std::size_t limit = 60) {
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= limit ? text : text.substr(0, limit) + "...";
}

Json parse_json(std::string_view bytes) {
  if (bytes.size() > max_tuning_bytes) {
    throw InvalidArgument(fmt::format("it is larger than the limit of {} bytes", max_tuning_bytes));
  }
  if (const std::size_t zero = bytes.find('\0'); zero != std::string_view::npos) {  // The parser would stop there.
    throw InvalidArgument(fmt::format("it is not JSON in UTF-8: byte {} is zero", zero));
  }
  struct Container {
    std::size_t members = 0;
    std::set<std::string> keys;
  };
  std::vector<Container> open;
  // Refuses repeated fields, and the deep or long containers that would make parsing slow.
  const auto guard = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (event == Event::object_end || event == Event::array_end) {
      open.pop_back();
    } else if (event == Event::key) {
      if (!open.back().keys.insert(parsed.get<std::string>()).second) {
        throw InvalidArgument(fmt::format("an object has the field {} twice, which is ambiguous", shown(parsed)));
      }
    } else {
      if (!open.empty() && ++open.back().members > max_members) {
        throw InvalidArgument(fmt::format("an object or a list has more members than the limit of {}", max_members));
      }
      if (event != Event::value) open.emplace_back();
      if (open.size() > max_depth) {
        throw InvalidArgument(fmt::format("it is nested deeper than the limit of {} levels", max_depth));
      }
    }
    return true;
  };
  try {
    return Json::parse(bytes, guard);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();  // It starts with a tag, and quotes the file.
    throw InvalidArgument("it is not valid JSON: " + shown(what.substr(what.find(' ') + 1), 200));
  }
}

/// An object of the file, and its path for messages.
class Object {
 public:
  Object(const Json& object, std::string path) : object_(object), path_(std::move(path)) {
    if (object.is_object()) return;
    throw InvalidArgument(fmt::format("{} is {}, and must be an object", path_.empty() ? "it" : path_, shown(object)));
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool has(const std::string& name) const { return object_.contains(name); }

  [[noreturn]] void refuse(const std::string& name, std::string_view wanted) const {
    throw InvalidArgument(
        fmt::format("{} is {}, and must be {}", path_of(name), has(name) ? shown(at(name)) : "missing", wanted));
  }

  [[nodiscard]] std::int64_t number(const std::string& name, Interval limits) const {
    const std::int64_t value = whole_number(name);
    if (!limits.holds(value)) refuse(name, fmt::format("a whole number from {} to {}", limits.min, limits.max));
    return value;
  }

  [[nodiscard]] std::uint32_t parameter(const Field& field) const {
    const std::string name(field.name);
    if (field.kind == Kind::enumeration) {
      const auto* const found = std::ranges::find(field.names, text(name));
      if (found != field.names.end()) return found - field.names.begin();
      std::string wanted;
      for (const std::string_view each : field.names) wanted += (wanted.empty() ? "" : " or ") + in_quotes(each);
      refuse(name, wanted);
    }
    if (field.kind == Kind::power_of_two && !field.accepts(whole_number(name))) {
      refuse(name, fmt::format("a power of two from {} to {}", field.limits.min, field.limits.max));
    }
    // Only a threshold can be larger, and past this length there is no choice of algorithm.
    return std::min<std::int64_t>(number(name, field.limits), 0xffffffff);
  }

  [[nodiscard]] bool truth(const std::string& name) const {
    if (!at(name).is_boolean()) refuse(name, "true or false");
    return at(name).get<bool>();
  }

  [[nodiscard]] std::string text(const std::string& name) const {
    if (!at(name).is_string() || at(name).get_ref<const std::string&>().size() > max_text_bytes) {
      refuse(name, fmt::format("a string of at most {} bytes", max_text_bytes));
    }
    return at(name).get<std::string>();
  }

  /// None if the list is missing.
  [[nodiscard]] std::vector<Object> objects(const std::string& name) const {
    std::vector<Object> found;
    if (!has(name)) return found;
    if (!at(name).is_array()) refuse(name, "a list");
    for (const Json& each : at(name)) found.emplace_back(each, fmt::format("{}[{}]", path_of(name), found.size()));
    return found;
  }

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return path_.empty() ? name : path_ + "." + name; }

  [[nodiscard]] const Json& at(const std::string& name) const {
    static const Json missing;
    return has(name) ? object_.at(name) : missing;
  }

  /// Negative for anything else. Some tools write 8 as 8.0.
  [[nodiscard]] std::int64_t whole_number(const std::string& name) const {
    const Json& value = at(name);
    if (value.is_number_integer()) return value.get<std::int64_t>();  // From 2^63 on, it wraps below zero.
    const double real = value.is_number_float() ? value.get<double>() : -1;
    return real >= 0 && real < 0x1p63 && real == std::floor(real) ? static_cast<std::int64_t>(real) : -1;
  }

  const Json& object_;
  std::string path_;
};

Row read_row(const Object& object, const Table& table) {
  Row row(table, {});
  for (const Condition& condition : table.conditions) {
    Interval& interval = row.when.*condition.member;
    const std::string name(condition.name);
    if (condition.is_flag) {
      interval = exactly(object.truth(name) ? 1 : 0);
      continue;
    }
    if (object.has("min_" + name)) interval.min = object.number("min_" + name, interval);
    if (object.has("max_" + name)) interval.max = object.number("max_" + name, interval);
  }
  for (const Field& field : table.fields) {
    const bool is_absent = field.kind == Kind::optional_number && !object.has(std::string(field.name));
    if (field.kind != Kind::shipped_only && !is_absent) row.*field.member = object.parameter(field);
  }
  if (const std::uint32_t tile = row.block_size * row.items_per_thread; !table.tile.holds(tile)) {
    throw InvalidArgument(fmt::format("in {}, block_size times items_per_thread is {}, and must be from {} to {}",
                                      object.path(), tile, table.tile.min, table.tile.max));
  }
  return row;
}

Json write_row(const Row& row) {
  Json object;
  for (const Condition& condition : row.table->conditions) {
    const Interval& interval = row.when.*condition.member;
    const std::string name(condition.name);
    if (condition.is_flag) {
      object[name] = interval.min != 0;
      continue;
    }
    if (interval.min != Interval{}.min) object["min_" + name] = interval.min;
    if (interval.max != Interval{}.max) object["max_" + name] = interval.max;
  }
  for (const Field& field : row.table->fields) {
    const std::uint32_t value = row.*field.member;
    if (field.kind == Kind::shipped_only) continue;
    object[std::string(field.name)] = field.kind == Kind::enumeration ? Json(field.names.begin()[value]) : Json(value);
  }
  return object;
}

TuningEntry read_entry(const Object& object) {
  TuningEntry entry{{object.text("backend"), object.text("product"),
                     static_cast<std::uint32_t>(object.number("subgroup_width", {1, 1024}))}};
  if (object.has("date")) entry.date = object.text("date");
  if (object.has("library_version")) entry.library_version = object.text("library_version");
  for (const Table* table : file_tables) {
    for (const Object& row : object.objects(std::string(table->name)))
      entry.tuning.rows.push_back(read_row(row, *table));
  }
  return entry;
}

std::vector<TuningEntry> read_entries(const Json& json) {
  const Object file(json, "");
  // First, since any other field may mean something else in a newer format.
  if (const std::int64_t version = file.number("format_version", {.min = 1}); version > format_version) {
    throw InvalidArgument(fmt::format("its format_version is {}, which is newer than the {} that lanesort {} reads",
                                      version, format_version, LANESORT_VERSION));
  }
  if (!file.has("devices")) file.refuse("devices", "a list");
  std::vector<TuningEntry> entries;
  for (const Object& object : file.objects("devices")) {
    TuningEntry entry = read_entry(object);
    if (std::ranges::count(entries, entry.device, &TuningEntry::device) != 0) {
      throw InvalidArgument(
          fmt::format("{} is a second entry for {}, which is ambiguous", object.path(), to_string(entry.device)));
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

DeviceIdentity identity_of(const DeviceFacts& facts) {
  // A driver's text may be in any encoding, and must compare equal to what a file can hold of it.
  const std::string stored = Json(facts.description).dump(-1, ' ', false, Json::error_handler_t::replace);
  return {facts.name.substr(0, facts.name.find(':')), Json::parse(stored).get<std::string>(), facts.subgroup_width};
}

std::string to_string(const DeviceIdentity& device) {
  return fmt::format("{} on {} with subgroups of {}", in_quotes(device.product), in_quotes(device.backend),
                     device.subgroup_width);
}

std::vector<TuningEntry> parse_tuning(std::string_view bytes) { return read_entries(parse_json(bytes)); }

std::string with_tuned_rows(std::string_view bytes, const DeviceIdentity& device, std::string_view date,
                            const Tuning& rows) {
  Json file = parse_json(bytes.empty() ? R"({"format_version": 1, "devices": []})" : bytes);
  const std::vector<TuningEntry> entries = read_entries(file);
  const std::size_t index = std::ranges::find(entries, device, &TuningEntry::device) - entries.begin();
  Json& entry = file["devices"][index];
  entry["backend"] = device.backend;
  entry["product"] = device.product;
  entry["subgroup_width"] = device.subgroup_width;
  entry["date"] = date;
  entry["library_version"] = LANESORT_VERSION;
  for (const Table* table : file_tables) {
    const std::string name(table->name);
    Json list = Json::array();
    for (const Row& row : rows.rows) {
      if (row.table == table) list.push_back(write_row(row));
    }
    if (list.empty()) continue;
    for (const Json& kept : entry[name]) {  // These are copied as JSON, so that they keep their unknown fields.
      const Row old = read_row({kept, name}, *table);
      if (std::ranges::none_of(rows.rows, [&](const Row& row) { return row.replaces(old); })) list.push_back(kept);
    }
    entry[name] = std::move(list);
  }
  std::string text = file.dump(2) + "\n";
  parse_tuning(text);  // It may have grown past a limit, and a file that does not open would lose every row.
  return text;
}

std::string in_quotes(std::string_view text) { return fmt::format("{:?}", text); }

}  // namespace lanesort::tuning
