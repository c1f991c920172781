#include "backends/shared_library.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <lanesort/error.hpp>

#include "core/log.hpp"

namespace lanesort::backends {
namespace {

#ifdef _WIN32
void* open_file(const std::string& file) { return LoadLibraryA(file.c_str()); }
void* find_symbol(void* library, const std::string& symbol) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), symbol.c_str()));
}
std::string why_not(const std::string& file) { return fmt::format("{}: error {}", file, GetLastError()); }
#else
void* open_file(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); }
void* find_symbol(void* library, const std::string& symbol) { return dlsym(library, symbol.c_str()); }
std::string why_not(const std::string& /*file*/) { return dlerror(); }
#endif

}  // namespace

SharedLibrary::SharedLibrary(std::string_view what, std::span<const std::string> files) {
  std::string first_reason;
  for (const std::string& file : files) {
    handle_ = open_file(file);
    if (handle_ != nullptr) {
      file_ = file;
      log_line("opened {}", file);
      return;
    }
    const std::string reason = why_not(file);
    log_line("looking for {}: {}", what, reason);
    if (first_reason.empty()) first_reason = reason;
  }
  throw Unsupported(fmt::format("{} is not installed ({})", what, first_reason));
}

void* SharedLibrary::find(const std::string& symbol) const { return find_symbol(handle_, symbol); }

void SharedLibrary::refuse(const std::string& symbol) const {
  throw Unsupported(fmt::format("{} is too old: it lacks {}", file_, symbol));
}

}  // namespace lanesort::backends
