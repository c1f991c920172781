#include <fmt/format.h>
#include <fmt/ranges.h>

#include <lanesort/error.hpp>

#include "backends/sim/sim.hpp"

namespace lanesort::backends::sim {
namespace {

struct Profile {
  const char* name;
  Architecture architecture;
  std::uint32_t width, threads, local_kib, units, groups, buffer_mib;
  bool forward_progress, all_integers, doubles;
  std::uint32_t bindings = 0;
};

// clang-format off
constexpr Profile profiles[] = {
    // name     architecture        width threads  KiB units   groups   MiB progress integers doubles bindings
    {"nvidia",  Architecture::hopper, 32,   1024,  48,  132, INT32_MAX, 8192,  true,   true,  true},
    {"amd",     Architecture::cdna,   64,   1024,  64,  104, INT32_MAX, 8192,  true,   true,  true},
    {"intel",   Architecture::xe,     16,    512,  64,   32, INT32_MAX, 4096,  true,   true,  true},
    {"apple",   Architecture::apple,  32,   1024,  32,   10, INT32_MAX, 4096, false,   true, false},
    {"minimal", Architecture::any,     1,    128,  16,    4,     65535,  128, false,  false, false},
    {"webgpu",  Architecture::any,     1,    256,  16,   32,     65535,  128, false,  false, false,  8},
};
// clang-format on

}  // namespace

std::vector<std::string> profile_names() {
  std::vector<std::string> names;
  for (const Profile& row : profiles) names.emplace_back(row.name);
  return names;
}

Options profile(std::string_view name) {
  for (const Profile& row : profiles) {
    if (name != row.name) continue;
    return {.facts = {.name = fmt::format("sim:{}", name),
                      .description = fmt::format("Simulated GPU ({} profile)", name),
                      .architecture = row.architecture,
                      .forward_progress = row.forward_progress,
                      .narrow_integers = row.all_integers,
                      .wide_integers = row.all_integers,
                      .doubles = row.doubles,
                      .compute_units = row.units,
                      .subgroup_width = row.width,
                      .max_group_size = row.threads,
                      .local_bytes = row.local_kib * 1024,
                      .max_groups = {row.groups, 65535, 65535},
                      .memory_bytes = std::uint64_t{8} << 30,
                      .max_buffer_bytes = std::uint64_t{row.buffer_mib} << 20,
                      .max_bindings = row.bindings,
                      .subgroup_barriers = row.bindings == 0}};
  }
  throw InvalidArgument(
      fmt::format("the simulator has no profile '{}'; it has {}", name, fmt::join(profile_names(), ", ")));
}

}  // namespace lanesort::backends::sim
