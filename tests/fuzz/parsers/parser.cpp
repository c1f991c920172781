#include "fuzz/parsers/parser.hpp"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "backends/surroundings.hpp"

namespace lanesort::fuzz {

std::vector<Parser>& parsers() {
  static std::vector<Parser> all;
  return all;
}

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error("a broken promise: " + std::string(promise));
}

void require_readable(std::string_view message) {
  const bool has_controls = std::ranges::any_of(message, [](unsigned char c) { return c < ' ' || c == 0x7f; });
  require(!message.empty() && message.size() < 4000 && !has_controls,
          "a refusal is one readable line, and this is not: " + std::string(message));
}

const std::filesystem::path& folder() {
  static const test::TemporaryFolder only;
  return only.path();
}

void put_file(const std::filesystem::path& path, std::string_view bytes) {
  std::filesystem::remove(path);  // Some file systems wait for the disk when a file is overwritten.
  std::ofstream file(path, std::ios::binary);
  require(static_cast<bool>(file << bytes << std::flush), "the fuzzer can write its own files");
}

}  // namespace lanesort::fuzz
