// A file of benchmark results is refused by name, or gives cases that can be compared and written again.
#include "bench/results.hpp"

#include <cmath>
#include <set>
#include <tuple>

#include <lanesort/error.hpp>

#include "core/paths.hpp"
#include "fuzz/parsers/parser.hpp"

namespace lanesort::fuzz {
namespace {

bool check_results(std::string_view bytes) {
  const std::filesystem::path path = folder() / "results.json";
  put_file(path, bytes);
  cli::Results results;
  try {
    results = cli::read_results(path);
  } catch (const Error& error) {
    require_readable(error.what());
    require(std::string_view(error.what()).starts_with(text_of(path)), "a refusal names the file");
    return false;
  }

  cli::write_results(path, results);
  const cli::Results again = cli::read_results(path);
  require(again.hardware == results.hardware && again.cases.size() == results.cases.size(), "results are read back");
  const auto fields = [](const cli::CaseResult& c) { return std::tie(c.name, c.verdict, c.note, c.unit, c.samples); };
  std::set<std::string> names;
  for (std::size_t i = 0; i < results.cases.size(); ++i) {
    const cli::CaseResult& each = results.cases[i];
    require(fields(each) == fields(again.cases[i]), "a case is read back");
    require(names.insert(each.name).second, "no two cases have one name");
    for (const double sample : each.samples) require(std::isfinite(sample) && sample >= 0, "a sample is a cost");
  }
  return true;
}

std::vector<std::string> results_seeds() {
  const std::string start = R"({"format":"lanesort-bench","format_version":1,"hardware":{"cpu":"x"},"cases":[)";
  return {start + "]}",
          start + R"({"name":"a","verdict":"met","unit":"s a call","contestants":[{"samples":[0.5,2,1e-9]}]},)" +
              R"({"name":"b","verdict":"skipped","note":"\u00e9","unit":"","contestants":[]}]})"};
}

const Registration results({"results",
                            check_results,
                            results_seeds,
                            {"null", "true", "[]", "{}", "1e308", "-0.0", "18446744073709551615", "\\u001b",
                             "\\u0000"}});

}  // namespace
}  // namespace lanesort::fuzz
