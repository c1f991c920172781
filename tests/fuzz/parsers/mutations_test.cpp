// A short run of each parser's fuzzer that needs no libFuzzer: its seeds, and seeded mutations of them.
#include <gtest/gtest.h>

#include "fuzz/parsers/parser.hpp"
#include "support/keys.hpp"

namespace lanesort::fuzz {
namespace {

using test::below;

void mutate(std::string& bytes, const Parser& parser, test::Random& random) {
  const std::size_t at = below(random, std::ssize(bytes) + 1);
  const std::size_t span = below(random, 1 + below(random, 12));
  switch (below(random, 6)) {
    case 0:
      bytes.replace(at, span % 2, 1, static_cast<char>(random()));
      break;
    case 1:
      bytes.erase(at, span == 3 ? std::string::npos : span);
      break;
    case 2:
      bytes.insert(at, bytes.substr(below(random, std::ssize(bytes) + 1), 4 * span));
      break;
    case 3:
      bytes.replace(at, span % 3, parser.dictionary[below(random, std::ssize(parser.dictionary))]);
      break;
    default:  // Another number, which mostly leaves the rest well formed.
      if (const std::size_t digit = bytes.find_first_of("0123456789", at); digit != std::string::npos) {
        bytes.replace(digit, 1, std::to_string(span < 6 ? random() % 10 : random() >> below(random, 64)));
      }
  }
}

TEST(Parsers, KeepTheirPromisesOnMutatedInput) {
  ASSERT_FALSE(parsers().empty());
  for (const Parser& parser : parsers()) {
    const std::vector<std::string> seeds = parser.seeds();
    for (const std::string& seed : seeds) EXPECT_TRUE(parser.check(seed)) << parser.name << " refuses " << seed;

    constexpr int mutants = 3000;
    test::Random random(testing::GTEST_FLAG(random_seed));
    int accepted = 0;
    for (int i = 0; i < mutants; ++i) {
      std::string bytes = seeds[i % seeds.size()];
      for (std::int64_t left = 1 + below(random, 3); left > 0; --left) mutate(bytes, parser, random);
      ASSERT_NO_THROW(accepted += parser.check(bytes) ? 1 : 0) << parser.name << ": " << testing::PrintToString(bytes);
    }
    EXPECT_TRUE(accepted > 0 && accepted < mutants) << parser.name << " accepted " << accepted;
  }
}

}  // namespace
}  // namespace lanesort::fuzz
