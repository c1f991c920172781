// What the steps of the work on a large file share.
#pragma once

#include <cstdint>
#include <string_view>

#include "../measure/progress.hpp"
#include "../requests.hpp"
#include "../runner.hpp"
#include "budget.hpp"

namespace lanesort::cli {

struct DiskJob {
  const FileRequest& request;
  const Budget& budget;
  Runner& runner;
  Arena arena;
  Progress progress;
  double total = 1;    // Elements, times the number of passes that each makes.
  double done = 0.01;  // So that rounding cannot keep the end below 100%.

  void advance(double elements, std::string_view doing) { progress.update((done += elements) / total, doing); }
};

}  // namespace lanesort::cli
