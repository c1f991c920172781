// One foreign call from XLA, as lanesort's arrays. It runs on XLA's threads, and uses no Python.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "composed/composed.hpp"

namespace lanesort::python::xla {

/// A primitive of `lanesort/_primitives.py`, which has checked the shapes and the types.
struct Request {
  std::vector<detail::ArrayRef> operands;  // The inputs, and then the segments' bounds.
  std::vector<detail::ArrayRef> results;
  std::map<std::string_view, std::string_view> options;  // Each is a word, or integers with commas between them.
};

void run(const Request& request, composed::Steps& steps);

}  // namespace lanesort::python::xla
