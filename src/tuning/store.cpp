// Where the tuning file is, and what becomes of a device when it is missing, damaged or for other devices.
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include <lanesort/error.hpp>

#include "core/log.hpp"
#include "core/paths.hpp"
#include "core/user_folder.hpp"
#include "tuning/tuning_file.hpp"

namespace lanesort::tuning {
namespace {

namespace fs = std::filesystem;

constexpr const char* tuning_variable = "LANESORT_TUNING";

/// Prints each warning once, however many devices a program opens.
void warn_once(const std::string& problem) {
  static std::mutex mutex;
  static auto& said = *new std::set<std::string>;  // Never destroyed, as a device may open while the program ends.
  const std::lock_guard lock(mutex);
  if (said.insert(problem).second) write_log_line(fmt::format("using the shipped tables, as {}", problem));
}

std::string devices_in(const std::vector<TuningEntry>& entries) {
  constexpr std::size_t most_named = 8;
  if (entries.empty()) return "no device";
  std::string names = to_string(entries[0].device);
  for (std::size_t i = 1; i < std::min(entries.size(), most_named); ++i) names += ", " + to_string(entries[i].device);
  return entries.size() <= most_named ? names : fmt::format("{} and {} more", names, entries.size() - most_named);
}

}  // namespace

fs::path tuning_path() {
  if (const std::optional<fs::path> named = path_in_variable(tuning_variable)) return *named;
  const fs::path folder = user_folder(UserFolder::configuration);
  return folder.empty() ? folder : folder / "tuning.json";
}

std::string read_tuning_bytes(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw InvalidArgument(error.message());
  if (!fs::is_regular_file(status)) throw InvalidArgument("it is not a regular file");  // A pipe could block for ever.

  std::string bytes(max_tuning_bytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file || file.read(bytes.data(), std::ssize(bytes)).bad()) {
    throw InvalidArgument(std::generic_category().message(errno));
  }
  bytes.resize(file.gcount());
  return bytes;
}

StoredFile read_for_update(const fs::path& path, const DeviceIdentity& device) try {
  StoredFile file{fs::exists(path) ? read_tuning_bytes(path) : ""};
  if (file.bytes.empty()) return file;  // An empty file has nothing to lose.
  for (TuningEntry& entry : parse_tuning(file.bytes)) {
    if (entry.device == device) file.rows = std::move(entry.tuning);
  }
  return file;
} catch (const InvalidArgument& cause) {
  throw InvalidArgument(fmt::format("{} is left as it is, since {}; move it away, or name another file with -o",
                                    in_quotes(text_of(path)), cause.what()));
}

LoadedTuning load_tuning(const DeviceFacts& facts) {
  const fs::path path = tuning_path();
  const bool named = path_in_variable(tuning_variable).has_value();
  std::error_code ignored;
  if (path.empty() || (!named && !fs::exists(path, ignored))) return {};
  const std::string file = in_quotes(text_of(path));

  std::vector<TuningEntry> entries;
  try {
    entries = parse_tuning(read_tuning_bytes(path));
  } catch (const InvalidArgument& cause) {
    const std::string problem = fmt::format("the tuning file {} cannot be used: {}", file, cause.what());
    if (named) throw InvalidArgument(fmt::format("{}: {}", tuning_variable, problem));
    warn_once(problem);
    return {.if_unused = "not used, as " + problem};
  }

  const DeviceIdentity device = identity_of(facts);
  const auto entry = std::ranges::find(entries, device, &TuningEntry::device);
  if (entry == entries.end()) {
    const std::string problem = fmt::format("the tuning file {} has nothing for {}; it is for {}", file,
                                            to_string(device), devices_in(entries));
    if (named) warn_once(problem);
    return {.if_unused = "not used, as " + problem};
  }
  log_line("{} is tuned by {}", facts.name, file);
  return {std::move(entry->tuning), entry->date.empty() ? file : fmt::format("{}, of {}", file, in_quotes(entry->date)),
          "not used, as it has no row for this call"};
}

}  // namespace lanesort::tuning
