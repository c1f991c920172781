// The part of `Draft` that is the same on every system.
#include <random>
#include <utility>

#include <fmt/format.h>

#include "system.hpp"

namespace lanesort::cli::os {

Draft::Draft(std::filesystem::path target, std::string name) : target_(std::move(target)), name_(std::move(name)) {}

Draft::~Draft() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove(path_, ignored);
}

std::filesystem::path Draft::fresh_name() const {
  return target_.parent_path() / fmt::format(".lanesort-{:08x}.tmp", std::random_device{}());
}

void Draft::fail(std::string_view verb, std::string_view more) const {
  const std::error_code error = last_error();
  throw std::system_error(error, fmt::format("cannot {} {}{}", verb, name_, more));
}

}  // namespace lanesort::cli::os
