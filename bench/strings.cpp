// Times `sort` of short strings on THREADS threads, in turn with `std::stable_sort`. Prints a line for each run: whose
// it is, and its seconds.
#include <algorithm>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include <lanesort/sort.hpp>

#include "measure/clock.hpp"

namespace {

/// Of 4 to 12 random letters.
std::vector<std::string> words(std::size_t count) {
  std::mt19937 random(1);
  std::vector<std::string> result(count);
  for (std::string& word : result) {
    word.resize(4 + random() % 9);
    std::ranges::generate(word, [&] { return static_cast<char>('a' + random() % 26); });
  }
  return result;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 4) {
    std::fputs("usage: strings COUNT THREADS ROUNDS\n", stderr);
    return 2;
  }
  const std::vector<std::string> input = words(std::stoul(argv[1]));
  const int threads = std::stoi(argv[2]);
  // The round before the first only warms up.
  for (int round = -1; round < std::stoi(argv[3]); ++round) {
    std::vector<std::string> expected = input;
    const double theirs = lanesort::cli::seconds_of([&] { std::stable_sort(expected.begin(), expected.end()); });
    std::vector<std::string> actual = input;
    const double ours = lanesort::cli::seconds_of([&] { lanesort::sort(actual, {.threads = threads}); });
    if (actual != expected) {
      std::fputs("a wrong result\n", stderr);
      return 1;
    }
    if (round >= 0) std::printf("lanesort %g\nstd::stable_sort %g\n", ours, theirs);
  }
}
