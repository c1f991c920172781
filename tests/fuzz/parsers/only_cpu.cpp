// The one call that the file of results makes to the library, so that its fuzzer needs no back end.
#include <string>

#include <lanesort/device.hpp>

std::string lanesort::Device::name() const { return "cpu"; }  // NOLINT(readability-convert-member-functions-to-static)
