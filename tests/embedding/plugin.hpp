// A user's shared library that links lanesort.
#pragma once

#include <cstdint>

#include <lanesort/lanesort.hpp>

namespace plugin {

lanesort::Device open(const char* name);

/// An argsort into an array that it makes on `device`.
lanesort::Array<std::uint32_t> order_of(const lanesort::Array<float>& keys, const lanesort::Device& device);

}  // namespace plugin
