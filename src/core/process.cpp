#include "core/process.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#endif

#include <fmt/format.h>

namespace lanesort {
namespace {

constinit unsigned forks = 0;  // Between the first process and this one. It changes while a child has one thread.

/// The CPU's threads and the open devices last until the process ends, so a shared library that contains lanesort must
/// not be unloaded. If lanesort is linked into the executable, this does nothing.
[[gnu::constructor]] void stay_loaded() {
#ifdef _WIN32
  HMODULE own = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&forks), &own);
#else
  Dl_info own{};
  if (dladdr(&forks, &own) == 0) return;
  dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  dlerror();
#endif
}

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
