#include <fmt/format.h>
#include <hwy/targets.h>

#include "api/runtime.hpp"
#include "cpu/simd/kernels.hpp"
#include "fuzz/calls/draw.hpp"
#include "support/devices.hpp"
#include "tuning/random_rows.hpp"

namespace lanesort::fuzz {
namespace {

void draw_facts(DeviceFacts& facts, Random& random) {
  if (one_in(random, 2)) facts.subgroup_width = 1U << below(random, 8);
  if (one_in(random, 5)) facts.max_group_size = one_of(random, {128, 192, 256, 448});
  if (one_in(random, 5)) facts.local_bytes = one_of(random, {16, 24, 32, 160}) << 10;
  if (one_in(random, 3)) facts.compute_units = one_of(random, {1, 2, 7});
  if (one_in(random, 3)) facts.max_groups = {one_of(random, {1U, 3U, 7U, 50U}), one_of(random, {3U, 65535U}), 3};
  if (one_in(random, 4)) facts.max_narrow_index = one_of(random, {0, 100, 8191});
  if (one_in(random, 6)) facts.forward_progress = !facts.forward_progress;
  if (one_in(random, 8)) facts.narrow_integers = false;
  if (one_in(random, 8)) facts.wide_integers = facts.doubles = false;
  if (one_in(random, 10)) facts.architecture = Architecture::cpu;
}

}  // namespace

Target draw_cpu(Random& random) {
  hwy::SetSupportedTargetsForTest(0);
  const std::vector<std::int64_t> sets = hwy::SupportedAndGeneratedTargets();
  hwy::SetSupportedTargetsForTest(sets[below(random, std::ssize(sets))]);
  return {Device(), fmt::format("cpu with {}", cpu::lane_kernels<std::int32_t>().instruction_set),
          one_in(random, 50)  ? 700000
          : one_in(random, 6) ? 80000
                              : 6000};
}

Target draw_simulator(Random& random) {
  const std::vector<std::string> profiles = backends::sim::profile_names();
  Target target;
  target.device = simulator(profiles[below(random, std::ssize(profiles))], [&](backends::sim::Options& options) {
    draw_facts(options.facts, random);
    if (!one_in(random, 4)) options.seed = random();
    const DeviceFacts& f = options.facts;
    target.description = fmt::format(
        "{} (architecture {}, width {}, {} threads, {} local bytes, {} units, {} groups, narrow indices to {}, "
        "progress {}, "
        "narrow integers {}, wide integers {}, unfair {})",
        f.name, static_cast<int>(f.architecture), f.subgroup_width, f.max_group_size, f.local_bytes, f.compute_units,
        f.max_groups[0], f.max_narrow_index, f.forward_progress, f.narrow_integers, f.wide_integers,
        options.seed.has_value());
  });
  if (one_in(random, 3)) {
    detail::Access::runtime(target.device)->retune(test::random_rows(random));
    target.description += ", retuned";
  }
  target.largest = one_in(random, 150) ? 300000 : one_in(random, 4) ? 40000 : 5000;
  return target;
}

const std::vector<Device>& real_gpus() {
  static const auto& gpus = *[] {
    auto* found = new std::vector<Device>;
    for (const std::string& name : device_names()) {
      if (is_real_gpu(open_device(name))) found->push_back(open_device(name));
    }
    return found;
  }();
  return gpus;
}

Target draw_gpu(Random& random) {
  const Device& gpu = real_gpus()[below(random, std::ssize(real_gpus()))];
  return {gpu, fmt::format("{} ({})", gpu.name(), gpu.description()),
          one_in(random, 20)  ? 5000000
          : one_in(random, 3) ? 300000
                              : 20000};
}

}  // namespace lanesort::fuzz
