// libFuzzer's entry points, for the one parser that the program has.
#include <fmt/format.h>

#include <cstdint>

#include "fuzz/parsers/parser.hpp"

using lanesort::fuzz::parsers;
using lanesort::fuzz::put_file;

/// Writes the seeds to "corpus" and the dictionary to "dictionary", both in the current folder.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const std::filesystem::path corpus = "corpus";
  std::filesystem::create_directories(corpus);
  int number = 0;
  for (const std::string& seed : parsers()[0].seeds()) put_file(corpus / fmt::format("seed-{}", ++number), seed);

  std::string lines;
  for (const std::string_view word : parsers()[0].dictionary) {
    lines += '"';
    for (const unsigned char byte : word) lines += fmt::format("\\x{:02x}", byte);
    lines += "\"\n";
  }
  put_file("dictionary", lines);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  parsers()[0].check({reinterpret_cast<const char*>(data), size});
  return 0;
}
