#include "backends/shared_library.hpp"

#include <algorithm>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include <lanesort/error.hpp>

#include "core/log.hpp"
#include "core/paths.hpp"

namespace lanesort::backends {
namespace {

#ifdef _WIN32
bool is_loaded(const std::string& file) { return GetModuleHandleW(path_from(file).c_str()) != nullptr; }
void* open_program() { return GetModuleHandleW(nullptr); }
void* open_file(const std::string& file) {
  std::filesystem::path path = path_from(file).make_preferred();
  if (!path.has_parent_path()) {  // As Windows would search, but never in the working folder.
    if (void* library = LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)) return library;
    const DWORD error = GetLastError();
    const std::filesystem::path folders = path_in_variable("PATH").value_or("");
    std::wstring found(32768, L'\0');
    if (folders.empty() || SearchPathW(folders.c_str(), path.c_str(), nullptr, 32768, found.data(), nullptr) == 0) {
      SetLastError(error);
      return nullptr;
    }
    path = found.c_str();
  }
  // What a library needs is looked for beside it.
  return LoadLibraryExW(path.c_str(), nullptr, is_absolute(path) ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
}
void* find_symbol(void* library, const std::string& symbol) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), symbol.c_str()));
}
std::filesystem::path path_of(void* library, const std::string& /*symbol*/) {
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(static_cast<HMODULE>(library), path.data(), static_cast<DWORD>(path.size())));
  return path;
}
std::string why_not(const std::string& file) {
  return fmt::format("{}: {}", file, std::system_category().message(static_cast<int>(GetLastError())));
}
#else
bool is_loaded(const std::string& file) { return dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr; }
void* open_program() { return dlopen(nullptr, RTLD_LAZY); }
void* open_file(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); }
void* find_symbol(void* library, const std::string& symbol) { return dlsym(library, symbol.c_str()); }
std::filesystem::path path_of(void* library, const std::string& symbol) {
  Dl_info found{};
  return dladdr(find_symbol(library, symbol), &found) != 0 ? found.dli_fname : "";
}
std::string why_not(const std::string& /*file*/) { return dlerror(); }
#endif

}  // namespace

SharedLibrary::SharedLibrary(std::string_view what, std::span<const std::string> files) {
  if (const auto loaded = std::ranges::find_if(files, is_loaded); loaded != files.end()) files = {loaded, 1};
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

std::optional<SharedLibrary> SharedLibrary::already_open(std::span<const std::string> files,
                                                         const std::string& symbol) {
  SharedLibrary program;
  program.handle_ = open_program();
  if (program.find(symbol) != nullptr) return program;
  if (std::ranges::none_of(files, is_loaded)) return std::nullopt;
  return SharedLibrary(symbol, files);
}

std::filesystem::path SharedLibrary::folder(const std::string& symbol) const {
  return path_of(handle_, symbol).parent_path();
}

void* SharedLibrary::find(const std::string& symbol) const { return find_symbol(handle_, symbol); }

void SharedLibrary::refuse(const std::string& symbol) const {
  throw Unsupported(fmt::format("{} is too old: it lacks {}", file_, symbol));
}

}  // namespace lanesort::backends
