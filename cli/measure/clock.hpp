// The time that has passed, and the date that stored results carry.
#pragma once

#include <chrono>
#include <string>

namespace lanesort::cli {

/// It starts when it is made.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The day in UTC, as YYYY-MM-DD.
std::string today();

}  // namespace lanesort::cli
