// A device's name means what a table of all good names says. The drivers here are only lists, so none is loaded.
#include "api/open/device_name.hpp"

#include <algorithm>
#include <map>

#include <lanesort/error.hpp>

#include "fuzz/parsers/parser.hpp"

namespace lanesort::fuzz {
namespace {

using Names = std::vector<std::string>;

int drivers_loaded = 0;

Names list_cards() {
  ++drivers_loaded;
  return {"0", "1", "10"};
}

Names list_none() {
  ++drivers_loaded;
  throw Unsupported("hip is not installed");
}

Names list_profiles() { return {"nvidia", "minimal"}; }

constexpr backends::Driver listers[] = {{"cuda", list_cards}, {"hip", list_none}, {"sim", list_profiles}};

const std::map<std::string_view, std::string_view> meanings = {
    {"cuda", "cuda:0"},    {"cuda:0", "cuda:0"},         {"cuda:1", "cuda:1"},          {"cuda:10", "cuda:10"},
    {"sim", "sim:nvidia"}, {"sim:nvidia", "sim:nvidia"}, {"sim:minimal", "sim:minimal"}};

bool could_be_a_card(std::string_view name) {
  for (const std::string_view start : {"cuda:", "hip:"}) {
    if (name.size() <= start.size() || !name.starts_with(start)) continue;
    return std::ranges::all_of(name.substr(start.size()), [](char c) { return c >= '0' && c <= '9'; });
  }
  return name == "hip";
}

bool check_device_name(std::string_view name) {
  drivers_loaded = 0;
  try {
    const detail::ListedDevice found = detail::find_named_device(name, listers);
    require(meanings.contains(name) && meanings.at(name) == std::string(found.driver.prefix) + ":" + found.which,
            "a name gives its own device");
    return true;
  } catch (const InvalidArgument& error) {
    require_readable(error.what());
    require(!could_be_a_card(name) && drivers_loaded == 0, "a malformed name is refused before a driver is loaded");
    require(std::string_view(error.what()).find("\"; ") != std::string_view::npos, "the cause follows the name");
  } catch (const Unsupported& error) {
    require_readable(error.what());
    require(could_be_a_card(name), "only a name that is well formed is called absent");
  }
  require(!meanings.contains(name), "a good name is accepted");
  return false;
}

const Registration device_name({"device_name",
                                check_device_name,
                                [] {
                                  return Names{"cuda", "cuda:10", "sim:minimal"};
                                },
                                {"cuda", "hip", "sim", "cpu", "nvidia", ":", "0", "-1", "18446744073709551616", "{}"}});

}  // namespace
}  // namespace lanesort::fuzz
