// Reading the words of a command line that several commands take.
#pragma once

#include <charconv>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include <lanesort/options.hpp>

namespace lanesort::cli {

/// The options ask for something that makes no sense. Nothing has run.
class WrongUsage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Nothing, unless all of `text` is one number that `T` holds.
template <class T>
std::optional<T> number_in(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// Apple's standard library has no `from_chars` for floats.
template <>
inline std::optional<double> number_in(std::string_view text) {
  std::istringstream stream{std::string(text)};
  double value = 0;
  return stream >> std::noskipws >> value && stream.eof() ? std::optional(value) : std::nullopt;
}

inline int parse_axis(const std::string& text) {
  const int axis = number_in<int>(text).value_or(all_axes);
  if (axis == all_axes && text != "all") {
    throw WrongUsage("--axis: '" + text + "' is neither 'all' nor the number of an axis");
  }
  return axis;
}

}  // namespace lanesort::cli
