// `sort`, `argsort` and `scan`: from a file, through a device, to a file.
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanesort/lanesort.hpp>

#include "api/prepared.hpp"
#include "files.hpp"
#include "names.hpp"
#include "npy.hpp"
#include "requests.hpp"
#include "staging.hpp"

namespace lanesort::cli {
namespace {

using detail::ArrayRef;
using detail::Operation;

struct Layout {
  Shape shape;
  int axis;
};

/// How the call sees the array. One with too many dimensions for a view has those around the axis merged.
Layout layout_of(const HostArray& array, int axis) {
  if (axis == all_axes) return {{array.size()}, 0};
  const auto rank = static_cast<int>(array.shape.size());
  if (rank <= detail::max_rank) return {array.shape, axis};
  if (axis < -rank || axis >= rank) {
    throw InvalidArgument(fmt::format("axis {} is out of range for an array of {} dimensions", axis, rank));
  }
  const auto product = [](auto begin, auto end) {
    return std::accumulate(begin, end, std::int64_t{1}, std::multiplies{});
  };
  const auto along = array.shape.begin() + (axis + rank) % rank;
  return {{product(array.shape.begin(), along), *along, product(along + 1, array.shape.end())}, 1};
}

template <class T>
std::vector<std::int64_t> checked_offsets(const HostArray& file, const std::string& path, std::int64_t length) {
  const std::span values(reinterpret_cast<const T*>(file.data()), static_cast<std::size_t>(file.size()));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::cmp_less(values[i], 0) || std::cmp_greater(values[i], length)) {
      throw InvalidArgument(fmt::format("{}: the segments' offsets[{}] = {} is out of range for {} elements", path, i,
                                        values[i], length));
    }
    if (i > 0 && values[i] < values[i - 1]) {
      throw InvalidArgument(fmt::format("{}: the segments run backwards and overlap: offsets[{}] = {} comes after {}",
                                        path, i, values[i], values[i - 1]));
    }
  }
  return {values.begin(), values.end()};
}

/// A GPU does not check its segments, so it is done here for every device.
std::vector<std::int64_t> read_offsets(const std::string& path, std::int64_t length) {
  const HostArray file = read_npy(path);
  if (file.shape.size() != 1 || file.size() == 0) {
    throw InvalidArgument(fmt::format("{}: the segments' offsets must be 1-D and not empty, but their shape is ({})",
                                      path, fmt::join(file.shape, ", ")));
  }
  switch (file.type()) {
    case DType::i32:
      return checked_offsets<std::int32_t>(file, path, length);
    case DType::u32:
      return checked_offsets<std::uint32_t>(file, path, length);
    case DType::i64:
      return checked_offsets<std::int64_t>(file, path, length);
    case DType::u64:
      return checked_offsets<std::uint64_t>(file, path, length);
    default:
      throw InvalidArgument(fmt::format("{}: the segments' offsets must be 32- or 64-bit integers, not {}", path,
                                        facts_of(file.type()).name));
  }
}

void print_stats(const Device& device, const detail::Summary& summary, const Cost& cost) {
  nlohmann::ordered_json stats{{"device", device.name()},
                               {"algorithm", summary.algorithm},
                               {"seconds", cost.seconds},
                               {"launches", summary.launches},
                               {"scratch_bytes", summary.scratch_bytes}};
  if (cost.counted) stats["global_bytes"] = cost.counted->global_bytes;
  fmt::print("{}\n", stats.dump());
}

}  // namespace

void process_file(const FileRequest& request) {
  const Device device = Device::open(request.device.value_or("auto"));
  check_writable(request.output);
  const HostArray input = read_npy(request.input);
  const bool in_place = request.operation == Operation::sort;
  HostArray result = in_place ? input : HostArray(result_type(request.operation, input.type()), input.shape);
  if (request.options.axis == all_axes) result.shape = {result.size()};

  Stage stage(device);
  SortOptions options = request.options;
  const Layout layout = layout_of(input, options.axis);
  options.axis = layout.axis;
  std::vector arrays{stage.add(detail::reshape(input.flat.array, layout.shape), in_place ? Use::update : Use::read)};
  if (!in_place) arrays.push_back(stage.add(detail::reshape(result.flat.array, layout.shape), Use::write));

  std::vector<std::int64_t> offsets;
  if (request.segments) {
    offsets = read_offsets(*request.segments, input.size());
    options.segments = Segments(stage.add(detail::erase(offsets), Use::read), std::nullopt);
  }

  const detail::Call call{.operation = request.operation, .arrays = arrays};
  const auto prepared = detail::prepare(call, options);
  const auto run = [&] { detail::run(*prepared, call, {.segments = options.segments}); };
  if (request.stats && device != Device() && !is_simulated(device)) {  // Some drivers compile at the first launch.
    stage.upload();
    run();
  }
  stage.upload();
  const Cost cost = measure(device, run);
  stage.download();

  write_npy(request.output, result);
  if (request.stats) print_stats(device, detail::summary_of(*prepared), cost);
}

}  // namespace lanesort::cli
