#include "api/compile_progress.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <system_error>

#include <fmt/format.h>

namespace lanesort::detail {
namespace {

constexpr std::chrono::seconds delay(2);

constinit std::atomic<bool> is_on = false;

}  // namespace

void show_compile_progress() { is_on = true; }

CompileProgress::CompileProgress(std::string_view device, std::size_t kernels) : device_(device), kernels_(kernels) {
  if (!is_on || isatty(STDERR_FILENO) == 0) return;
  try {
    drawer_ = std::thread(&CompileProgress::draw_until_ended, this);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the call goes on without the line.
  }
}

CompileProgress::~CompileProgress() {
  if (!drawer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  changed_.notify_one();
  drawer_.join();
}

void CompileProgress::finish_one() {
  const std::lock_guard lock(mutex_);
  ++finished_;
  changed_.notify_one();
}

void CompileProgress::draw_until_ended() {
  std::unique_lock lock(mutex_);
  if (changed_.wait_for(lock, delay, [&] { return ended_; })) return;
  int columns = 0;
  while (!ended_) {
    std::array<char, 80> line{};  // It must not wrap, and this thread must not throw.
    fmt::format_to_n(line.data(), line.size() - 1, "lanesort: compiling kernels for {} on first use: {} of {} done",
                     device_, finished_, kernels_);
    columns = std::fprintf(stderr, "\r%s", line.data()) - 1;
    changed_.wait(lock);
  }
  std::fprintf(stderr, "\r%*s\r", columns, "");
}

}  // namespace lanesort::detail
