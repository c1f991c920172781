// A parser under test. libFuzzer and the seeded mutations of the ordinary tests both come in through `check`.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lanesort::fuzz {

struct Parser {
  std::string name;
  /// Takes any bytes, and returns whether the parser accepted them. It throws only if the parser broke a promise.
  bool (*check)(std::string_view bytes);
  std::vector<std::string> (*seeds)();  // Each is accepted.
  std::vector<std::string_view> dictionary;
};

/// Those that the program has, each added by a static `Registration`.
std::vector<Parser>& parsers();

struct Registration {
  explicit Registration(Parser parser) { parsers().push_back(std::move(parser)); }
};

/// Throws `std::logic_error`, which no parser does.
void require(bool holds, std::string_view promise);

/// A message must be one short line, and must not let the input steer a terminal.
void require_readable(std::string_view message);

/// A folder that lasts as long as the process.
const std::filesystem::path& folder();

void put_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace lanesort::fuzz
