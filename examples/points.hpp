// The point clouds of the examples. It borrows the command's reader of .npy files.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "npy.hpp"

struct Point {
  float x, y, z;
};

inline std::vector<Point> read_points(const std::string& path) {
  namespace ls = lanesort;
  ls::cli::NpyFile file(path);
  const std::vector<std::int64_t>& shape = file.shape();
  if (file.type() != ls::detail::DType::f32 || shape.size() != 2 || shape[0] == 0 || shape[1] != 3) {
    throw std::runtime_error(path + " must hold float32 of shape (n, 3), with n above 0");
  }
  std::vector<Point> points(shape[0]);
  const ls::detail::StoredArray rows = ls::detail::temporary_copy(file.array({file.size()}, {}), {});
  std::memcpy(points.data(), rows.view.memory, points.size() * sizeof(Point));
  return points;
}

inline std::vector<Point> generate_points() {
  std::mt19937 random(1);
  std::normal_distribution<float> coordinate;
  std::vector<Point> points(20000);
  for (Point& point : points) point = {coordinate(random), coordinate(random), coordinate(random)};
  return points;
}

/// Of the sphere around the origin that holds them all.
inline float radius_of(const std::vector<Point>& points) {
  float largest = 1e-20F;
  for (const Point& point : points) {
    const float squared = point.x * point.x + point.y * point.y + point.z * point.z;
    if (!std::isfinite(squared)) throw std::runtime_error("a point is not finite");
    largest = std::max(largest, squared);
  }
  return std::sqrt(largest);
}
