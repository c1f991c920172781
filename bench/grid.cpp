// Times a copy by `parallel_for` on the tuned grid and on each kind. Prints a line for each run: its grid and seconds.
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include <lanesort/kernel.hpp>

#include "api/user_kernel.hpp"
#include "measure/trial.hpp"

namespace lanesort::bench {
namespace {

/// With `padded`, the output has a gap after each row, so the kernel needs coordinates.
void time_copies(const Device& device, const Shape& shape, bool padded, int rounds) {
  std::vector<std::uint32_t> input(shape[0] * shape[1] * shape[2]);
  std::iota(input.begin(), input.end(), 0);
  const Array<std::uint32_t> in = to_device(device, view(input.data(), shape));
  Array<std::uint32_t> memory(device, {shape[0], shape[1], shape[2] + (padded ? 1 : 0)});
  const View<std::uint32_t> out = memory.slice(2, 0, shape[2]);

  const auto kernel = [](auto at, auto to, auto from) { to[at] = from[at]; };
  const detail::BoundKernel bound(kernel, out, in);
  const cli::Names<std::optional<GridKind>, 3> kinds{
      {{"lanesort", std::nullopt}, {"flat", GridKind::flat}, {"N-d", GridKind::boxes}}};
  for (const auto& [name, kind] : kinds) {
    parallel_for(
        Items{shape}, [](auto at, auto to) { to[at] = ~0U; }, out);
    detail::run_kernel(bound.over(Items(shape)), {}, kind);
    if (to_host(out) != input) throw std::runtime_error("the copy is wrong");
  }
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < kinds.size(); ++turn) {
      const auto& each = kinds[(round + turn) % kinds.size()];
      const auto copy = [&] { detail::run_kernel(bound.over(Items(shape)), {}, each.second); };
      std::printf("%s %g\n", each.first.data(), cli::seconds_on(device, copy));
    }
  }
}

}  // namespace
}  // namespace lanesort::bench

int main(int argc, char** argv) try {
  if (argc != 7) throw std::runtime_error("usage: grid DEVICE X Y Z dense|padded ROUNDS");
  const lanesort::Shape shape{std::stoll(argv[2]), std::stoll(argv[3]), std::stoll(argv[4])};
  const bool padded = std::string_view(argv[5]) == "padded";
  lanesort::bench::time_copies(lanesort::Device::open(argv[1]), shape, padded, std::stoi(argv[6]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
