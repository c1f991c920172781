// Where each system keeps a user's files.
#pragma once

#include <cstdint>
#include <filesystem>

namespace lanesort {

/// Users and systems empty the cache at will.
enum class UserFolder : std::uint8_t { cache, configuration };

/// lanesort's own folder of that kind, which need not exist. Empty if the environment names no place for it.
std::filesystem::path user_folder(UserFolder kind);

}  // namespace lanesort
