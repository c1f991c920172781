#include "core/process.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <fmt/format.h>

namespace lanesort {
namespace {

constinit unsigned forks = 0;  // Between the first process and this one. It changes while a child has one thread.

}  // namespace

ProcessMark::ProcessMark() : forks_(forks) {
#ifndef _WIN32
  [[maybe_unused]] static const int counting = pthread_atfork(nullptr, nullptr, [] { ++forks; });
#endif
}

bool ProcessMark::is_inherited() const { return forks_ != forks; }

std::string refusal_after_fork(std::string_view device) {
  return fmt::format(
      "{} cannot be used in a child of fork, since the parent had started its driver: fork before any device is listed "
      "or opened, spawn the process instead, or use cpu",
      device);
}

}  // namespace lanesort
