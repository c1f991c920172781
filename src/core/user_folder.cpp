#include "core/user_folder.hpp"

#include <utility>

#include "core/paths.hpp"

namespace lanesort {

std::filesystem::path user_folder(UserFolder kind) {
  using Place = std::pair<const char*, const char*>;  // A variable, and the path below its value.
  const bool cache = kind == UserFolder::cache;
#if defined(_WIN32)
  const Place places[] = {{cache ? "LOCALAPPDATA" : "APPDATA", ""}};
#elif defined(__APPLE__)
  const Place places[] = {{"HOME", cache ? "Library/Caches" : "Library/Application Support"}};
#else
  const Place places[] = {{cache ? "XDG_CACHE_HOME" : "XDG_CONFIG_HOME", ""}, {"HOME", cache ? ".cache" : ".config"}};
#endif
  for (const auto& [variable, below] : places) {
    const std::filesystem::path base = path_in_variable(variable).value_or("");
    if (is_absolute(base)) return base / below / "lanesort";
  }
  return {};
}

}  // namespace lanesort
