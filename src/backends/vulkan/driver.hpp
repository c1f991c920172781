// The Vulkan back end, as the list of drivers sees it. This header needs none of Vulkan's.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend.hpp"

namespace lanesort::backends::vulkan {

// As in `Driver`.
std::vector<std::string> list();
std::unique_ptr<Backend> open(std::string_view which);

/// A back end of its own on a device that `list` gave, with no optional feature and with Vulkan's minimum limits.
std::unique_ptr<Backend> open_minimal(std::string_view which);

}  // namespace lanesort::backends::vulkan
