#include "progress.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "../system/system.hpp"

namespace lanesort::cli {
namespace {

constexpr std::size_t bar_width = 20;
constexpr const char* erase_line = "\r\033[K";

}  // namespace

Progress::Progress(std::string label, double delay)
    : label_(std::move(label)), delay_(delay), on_terminal_(os::terminal_columns().has_value()) {}

void Progress::update(double share, std::string_view doing) {
  const double elapsed = watch_.seconds();
  if (elapsed < delay_) return;
  const int percent = share > 0 ? static_cast<int>(std::min(share, 1.0) * 100) : 0;
  const auto seconds = static_cast<long>(elapsed);
  const std::string state =
      fmt::format("{:3}% {}:{:02}{}{}", percent, seconds / 60, seconds % 60, doing.empty() ? "" : " ", doing);

  // Write errors are ignored: a progress report must not fail the job.
  if (on_terminal_) {
    const std::string filled(bar_width * percent / 100, '#');
    const std::string line = fmt::format("{} [{:.<{}}] {}", label_, filled, bar_width, state);
    const std::size_t room = os::terminal_columns().value_or(line.size()) - 1;  // It must not wrap.
    std::fprintf(stderr, "%s%s", erase_line, line.substr(0, room).c_str());
    drawn_ = true;
  } else if (percent / 10 > tenths_printed_) {
    std::fprintf(stderr, "%s: %s\n", label_.c_str(), state.c_str());
    tenths_printed_ = percent / 10;
  }
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) std::fputs(erase_line, stderr);
}

}  // namespace lanesort::cli
