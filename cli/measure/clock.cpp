#include "clock.hpp"

#include <ctime>

#include <fmt/chrono.h>

namespace lanesort::cli {

std::string today() { return fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr))); }

}  // namespace lanesort::cli
