#include "progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

namespace lanesort::cli {
namespace {

constexpr std::size_t bar_width = 20;
constexpr const char* erase_line = "\r\033[K";

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::string label, double delay)
    : label_(std::move(label)), delay_(delay), on_terminal_(isatty(STDERR_FILENO) != 0) {}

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
    std::fprintf(stderr, "%s%s", erase_line, line.substr(0, terminal_columns() - 1).c_str());  // It must not wrap.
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
