#include "results.hpp"

#include <bit>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <set>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanesort/error.hpp>

#include "../files.hpp"
#include "../measure/statistics.hpp"
#include "api/internal.hpp"

namespace lanesort::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "lanesort-bench";
constexpr unsigned format_version = 1;
constexpr int max_depth = 32;

Json parameters_of(const BenchCase& c) {
  const Workload& w = c.workload;
  Json parameters;
  parameters["device"] = c.device.name();
  parameters["op"] = name_of(call_names, w.operation);
  parameters["dtype"] = facts_of(w.type).name;
  parameters["distribution"] = name_of(distribution_names, w.distribution);
  for (const std::int64_t extent : w.shape) parameters["shape"].push_back(extent);
  parameters["axis"] = w.axis == all_axes ? Json("all") : Json(w.axis);
  parameters["descending"] = w.descending;
  parameters["algorithm"] = c.algorithm;
  parameters["seed"] = w.seed;
  if (w.segment_length > 0) parameters["segment_length"] = w.segment_length;
  if (w.operation == detail::Operation::top_k) parameters["k"] = w.k;
  if (c.threads > 0) parameters["threads"] = c.threads;
  return parameters;
}

Json to_json(const CaseResult& result) {
  Json entry;
  entry["name"] = result.name;
  entry["verdict"] = result.verdict;
  entry["note"] = result.note;
  entry["parameters"] = parameters_of(result.asked);
  entry["elements"] = result.elements;
  entry["unit"] = result.unit;
  entry["contestants"] = Json(Json::value_t::array);
  if (result.samples.empty()) return entry;

  const Statistics statistics = statistics_of(result.samples);
  Json& ours = entry["contestants"][0];
  ours["name"] = "lanesort";
  ours["median"] = statistics.median;
  ours["spread"] = statistics.spread;
  ours["keys_per_second"] = static_cast<double>(result.elements) / statistics.median;
  ours["algorithm"] = result.chosen;
  ours["launches"] = result.launches;
  ours["scratch_bytes"] = result.scratch_bytes;
  if (result.copy_share) ours["copy_share"] = *result.copy_share;
  if (result.compile_seconds) ours["compile_seconds"] = *result.compile_seconds;
  for (const double sample : result.samples) ours["samples"].push_back(sample);
  return entry;
}

/// Takes what it needs from a file, and passes over any field that it does not know.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : path_(text_of(path)) {}

  Results read() {
    const Json file = parse();
    if (!file.is_object() || !file.contains("format") || file["format"] != format_name) {
      refuse(fmt::format(R"(is not a file of benchmark results: it lacks "format": "{}")", format_name));
    }
    const Json& version = field(file, "format_version", Json::value_t::number_unsigned, "a whole number");
    if (version == 0) damaged("'format_version' is 0");
    if (version > format_version) {
      refuse(fmt::format("has format version {}, which is newer than this lanesort's, {}: compare with a newer release",
                         version.dump(), format_version));
    }

    Results results;
    const Json& hardware = field(file, "hardware", Json::value_t::object, "an object");
    for (const auto& item : hardware.items()) results.hardware[item.key()] = text(hardware, item.key());
    std::set<std::string> names;
    for (const Json& entry : field(file, "cases", Json::value_t::array, "a list")) {
      place_ = fmt::format("in case {}, ", results.cases.size() + 1);
      results.cases.push_back(read_case(entry));
      if (!names.insert(results.cases.back().name).second) damaged("the name is that of an earlier case");
    }
    return results;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const { throw Error(fmt::format("{} {}", path_, printable(why))); }
  [[noreturn]] void damaged(std::string_view why) const { refuse(fmt::format("is damaged: {}{}", place_, why)); }

  [[nodiscard]] Json parse() const {
    const auto close = [](std::FILE* opened) { std::fclose(opened); };
    const int descriptor = os::open_to_read(path_from(path_));
    if (descriptor < 0) throw std::system_error(os::last_error(), "cannot read " + path_);
    const std::unique_ptr<std::FILE, decltype(close)> file(fdopen(descriptor, "rb"));
    if (!file) throw std::system_error(errno, std::generic_category(), "cannot read " + path_);
    const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {  // Copying a value recurses.
      if (depth > max_depth) damaged(fmt::format("it is nested more than {} deep", max_depth));
      return true;
    };
    try {
      return Json::parse(file.get(), limit_depth);
    } catch (const Json::exception& error) {
      if (std::ferror(file.get()) != 0) throw std::system_error(errno, std::generic_category(), "cannot read " + path_);
      if (std::ftell(file.get()) == 0) refuse("is empty");
      const std::string_view why = error.what();
      refuse(fmt::format("is damaged, or is not JSON: {:.200}", why.substr(why.find(' ') + 1)));
    }
  }

  const Json& field(const Json& object, const std::string& key, Json::value_t type, std::string_view kind) const {
    if (!object.contains(key)) damaged(fmt::format("'{}' is missing", key));
    if (object[key].type() != type) damaged(fmt::format("'{:.200}' is not {}", key, kind));
    return object[key];
  }

  [[nodiscard]] std::string text(const Json& object, const std::string& key) const {
    return field(object, key, Json::value_t::string, "text").get<std::string>();
  }

  CaseResult read_case(const Json& entry) {
    CaseResult result{.name = text(entry, "name")};
    place_ = fmt::format("in case '{:.200}', ", result.name);
    result.verdict = text(entry, "verdict");
    result.unit = text(entry, "unit");
    if (entry.contains("note")) result.note = text(entry, "note");
    const Json& contestants = field(entry, "contestants", Json::value_t::array, "a list");
    if (contestants.empty()) return result;
    for (const Json& sample : field(contestants[0], "samples", Json::value_t::array, "a list")) {
      if (!sample.is_number() || sample < 0) damaged("a sample is not a number of 0 or more");
      result.samples.push_back(sample.get<double>());
    }
    if (result.samples.empty()) damaged("'samples' is empty");
    return result;
  }

  std::string path_;
  std::string place_;  // Where in the file, for messages.
};

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    // One character of UTF-8: its first byte starts with as many ones as it has bytes.
    const int most = std::countl_one(static_cast<unsigned char>(text[0]));
    std::size_t size = 1;
    while (std::cmp_less(size, most) && size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
    const std::string_view character = text.substr(0, size);
    const bool is_plain = character == "\"" || character == "\\" || fmt::formatted_size("{:?}", character) == size + 2;
    shown += is_plain ? character : "?";
    text.remove_prefix(size);
  }
  return shown;
}

void write_results(const std::filesystem::path& path, const Results& results) {
  Json file;
  file["format"] = format_name;
  file["format_version"] = format_version;
  file["command"] = results.command;
  file["date"] = results.date;
  file["hardware"] = results.hardware;
  file["software"]["lanesort"] = results.version;
  file["cases"] = Json(Json::value_t::array);
  for (const CaseResult& result : results.cases) file["cases"].push_back(to_json(result));
  // A driver's text and a file's name may be in any encoding.
  write_file(path, file.dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
}

Results read_results(const std::filesystem::path& path) { return Reader(path).read(); }

}  // namespace lanesort::cli
