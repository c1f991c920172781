// How far a long job has come, on standard error.
#pragma once

#include <string>
#include <string_view>

#include "clock.hpp"

namespace lanesort::cli {

/// On a terminal, a bar that is redrawn in place and leaves nothing behind. Elsewhere, a plain line for each tenth.
class Progress {
 public:
  /// Nothing is shown in the first `delay` seconds, so that a job that turns out short stays silent.
  explicit Progress(std::string label, double delay = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// `share` is from 0 to 1, and `doing` names the step that starts now.
  void update(double share, std::string_view doing = {});

  /// Takes the bar off the terminal until the next update, so that something else can be printed.
  void clear();

 private:
  std::string label_;
  double delay_;
  Stopwatch watch_;
  bool on_terminal_;
  bool drawn_ = false;
  int tenths_printed_ = -1;
};

}  // namespace lanesort::cli
