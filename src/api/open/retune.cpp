// The tuner's access to an open device.
#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "api/devices.hpp"
#include "api/internal.hpp"
#include "api/runtime.hpp"
#include "tuning/tuner/tuner.hpp"

namespace lanesort::tuning {

Device open_to_tune(std::string_view name) {
  Device device = detail::open_untuned(name);
  if (device == Device()) {
    throw Unsupported(fmt::format("{}the cpu device has nothing to tune; name a GPU that 'lanesort devices' lists",
                                  name == "cpu" ? "" : "auto is cpu here, and "));
  }
  if (detail::take_simulated_work(device)) {
    throw Unsupported(
        fmt::format("{} cannot be tuned, since a simulator's times say nothing about a GPU's", device.name()));
  }
  return device;
}

void retune(const Device& gpu, const Tuning& rows) { detail::Access::runtime(gpu)->retune(rows); }

}  // namespace lanesort::tuning
