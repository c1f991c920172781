// `explain`: what a call would do, and the source of its kernels.
#include <filesystem>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "files.hpp"
#include "measure/workload.hpp"
#include "names.hpp"
#include "requests.hpp"

namespace lanesort::cli {
namespace {

using detail::Operation;

/// Sources that are asked for without a device are planned for one that speaks their language, or for its stand-in.
Device choose_device(const ExplainRequest& request) {
  if (request.device) return Device::open(*request.device);
  if (request.dialect.empty()) return Device::open("auto");
  const std::string driver = request.dialect == "glsl" ? "vulkan" : request.dialect;
  for (const Device& device : devices()) {
    if (device.name().starts_with(driver + ":")) return device;
  }
  return Device::open(look_up(dialect_stand_ins, request.dialect));
}

/// With no memory, which planning does not read.
std::vector<detail::ArrayRef> planned_arrays(const ExplainRequest& request, const Device& device) {
  auto arrays = arrays_for(
      {request.operation, request.type, request.shape, {}, request.options.axis, false, 0, request.k}, device);
  if (request.operation == Operation::inclusive_scan) {
    arrays[1].element = element_for(result_type(request.operation, request.type));
  }
  return arrays;
}

/// Of the medians along the axis.
std::string explain_quantile(const ExplainRequest& request, const Device& device) {
  const detail::ArrayRef x = detail::make_array(device, nullptr, 0, element_for(request.type), true, request.shape);
  composed::QuantileOptions options;
  Shape results = x.shape;
  if (request.options.axis == all_axes) {
    results = {};
  } else {
    const int axis = resolve_axis(request.options.axis, x.shape.size());
    options.axes = 1U << axis;
    results[axis] = 1;
  }
  detail::Explanation explanation;
  composed::Steps steps(device, explanation);
  const Element result = element_for(composed::quantile_type(request.type, options.method));
  composed::quantile(steps, x, std::array{0.5}, detail::make_array(device, nullptr, 0, result, true, results), options);
  return composed::text_of(explanation, "quantile", device);
}

void write_sources(const std::vector<detail::KernelSource>& sources, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::filesystem::path path = folder / fmt::format("{:02}_{}", i + 1, sources[i].file_name);
    write_file(path, sources[i].text);
    fmt::print("wrote {}\n", path.string());
  }
}

}  // namespace

void explain(const ExplainRequest& request) {
  const Device device = choose_device(request);
  if (!request.dialect.empty() && device == Device()) {
    throw Unsupported("--emit: the cpu device has no kernels to print; name a GPU or a sim device, or none");
  }
  if (request.is_quantile) {
    if (!request.dialect.empty())
      throw Unsupported("--emit: a quantile is made of several calls; name one, such as kth");
    if (facts_of(request.type).bytes > 8) throw Unsupported("quantile: it takes numbers of up to 64 bits");
    return fmt::print("{}", explain_quantile(request, device));
  }
  SortOptions offloaded = request.options;
  offloaded.device = device;
  fmt::print("{}", detail::explain({request.operation, planned_arrays(request, Device())}, offloaded).text);
  if (request.dialect.empty()) return;
  write_sources(
      detail::kernel_sources({request.operation, planned_arrays(request, device)}, request.options, request.dialect),
      request.folder);
}

}  // namespace lanesort::cli
