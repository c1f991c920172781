// A frame loop on an engine's own Vulkan device. Each frame orders points by their distance to a moving camera, and by
// their Morton code in a grid that follows it, in the engine's command buffer. Only the two plans compile anything.
//
//   frame_loop [POINTS.npy]      float32 of shape (n, 3); without it, the points are generated
#include <chrono>
#include <cmath>
#include <cstdio>

#include <lanesort/lanesort.hpp>
#include <lanesort/vulkan.hpp>

#include "frame_loop_engine.hpp"
#include "points.hpp"

namespace ls = lanesort;

namespace {

constexpr auto squared_distance = [](auto point, auto eye) {
  const auto along = [&](float Point::*axis) { return ls::get(point, axis) - ls::get(eye, axis); };
  const auto x = along(&Point::x);
  const auto y = along(&Point::y);
  const auto z = along(&Point::z);
  return x * x + y * y + z * z;
};

/// Of the point's cell, in a grid of 1024 a side around the camera.
constexpr auto morton_code = [](auto point, auto eye, auto cells_per_unit) {
  const auto spread = [&](float Point::*axis) {
    const auto cell = (ls::get(point, axis) - ls::get(eye, axis)) * cells_per_unit + 512.F;
    const auto a = ls::cast<std::uint32_t>(ls::min(ls::max(cell, 0.F), 1023.F));
    const auto b = (a | a << 16) & 0x030000ffU;
    const auto c = (b | b << 8) & 0x0300f00fU;
    const auto d = (c | c << 4) & 0x030c30c3U;
    return (d | d << 2) & 0x09249249U;
  };
  return spread(&Point::x) | spread(&Point::y) << 1 | spread(&Point::z) << 2;
};

template <class Order>
bool matches_the_cpu(const std::vector<Point>& points, const Order& order, std::span<const std::uint32_t> found) {
  std::vector<std::uint32_t> expected(points.size());
  ls::argsort(points, expected, order);
  return std::ranges::equal(found, expected);
}

void run_frames(const std::vector<Point>& scene) {
  const std::size_t n = scene.size();
  const float radius = radius_of(scene);
  const float cells_per_unit = 512 / (3 * radius);

  engine::Engine engine;
  const auto point_buffer = engine.make_buffer<Point>(n);
  const auto depth_buffer = engine.make_buffer<std::uint32_t>(n);
  const auto morton_buffer = engine.make_buffer<std::uint32_t>(n);
  std::ranges::copy(scene, point_buffer.mapped.begin());

  const ls::Device gpu = ls::vulkan::device(engine.handles());
  const auto points = ls::vulkan::view<const Point>(gpu, point_buffer.handle, 0, {n});
  const auto nearest_first = ls::vulkan::view<std::uint32_t>(gpu, depth_buffer.handle, 0, {n});
  const auto along_the_curve = ls::vulkan::view<std::uint32_t>(gpu, morton_buffer.handle, 0, {n});
  const ls::Plan by_depth = ls::plan_argsort(points, nearest_first, ls::by(squared_distance, Point{}));
  const ls::Plan by_morton = ls::plan_argsort(points, along_the_curve, ls::by(morton_code, Point{}, 0.F));

  // A barrier lies between the two runs, so they can share their scratch.
  const std::size_t scratch_bytes = std::max(by_depth.scratch_bytes(), by_morton.scratch_bytes());
  const auto scratch =
      ls::vulkan::view<std::byte>(gpu, engine.make_buffer<std::byte>(scratch_bytes).handle, 0, {scratch_bytes});
  std::printf("%zu points on %s, with %zu bytes of scratch\n", n, gpu.description().c_str(), scratch_bytes);
  std::fflush(stdout);

  for (int frame = 0; frame < 8; ++frame) {
    const float angle = 0.7F * static_cast<float>(frame);
    const Point eye{2 * radius * std::cos(angle), radius / 2, 2 * radius * std::sin(angle)};
    const auto depth = ls::by(squared_distance, eye);
    const auto morton = ls::by(morton_code, eye, cells_per_unit);

    const auto start = std::chrono::steady_clock::now();
    const ls::Queue commands = ls::vulkan::queue(gpu, engine.begin());
    by_depth.run(points, nearest_first, depth, {.queue = commands, .scratch = scratch});
    engine.barrier();
    by_morton.run(points, along_the_curve, morton, {.queue = commands, .scratch = scratch});
    engine.barrier();
    engine.end();
    const std::chrono::duration<double, std::micro> recording = std::chrono::steady_clock::now() - start;
    engine.submit();

    if (!matches_the_cpu(scene, depth, depth_buffer.mapped) || !matches_the_cpu(scene, morton, morton_buffer.mapped)) {
      throw std::runtime_error("frame " + std::to_string(frame) + " differs from the CPU's order");
    }
    std::printf("frame %d: recorded in %.0f us, nearest point %u, both orders match the CPU's\n", frame,
                recording.count(), depth_buffer.mapped[0]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    std::fputs("usage: frame_loop [POINTS.npy]\n", stderr);
    return 2;
  }
  try {
    run_frames(argc == 2 ? read_points(argv[1]) : generate_points());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "frame_loop: %s\n", error.what());
    return 1;
  }
}
