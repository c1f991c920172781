// `explain`: what a call would do, and the source of its kernels.
#include <string>
#include <vector>

#include <fmt/format.h>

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

/// The call, on arrays with no memory, which planning does not read.
Arguments planned_call(const ExplainRequest& request, const Device& device) {
  const Workload workload{.operation = request.operation,
                          .type = request.type,
                          .shape = request.shape,
                          .axis = request.options.axis,
                          .descending = request.options.descending,
                          .k = request.k,
                          .index_type = request.out_type};
  auto arrays = arrays_for(workload, device);
  if (request.operation == Operation::inclusive_scan || request.operation == Operation::exclusive_scan) {
    arrays[1].element = element_for(request.out_type.value_or(result_type(Operation::inclusive_scan, request.type)));
  }
  Arguments arguments(workload, std::move(arrays));
  arguments.options.algorithm = request.options.algorithm;
  if (request.counted)
    arguments.options.count = detail::make_array(device, nullptr, 0, element_for(DType::u32), false, {1});
  return arguments;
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
  // Host arrays may go in pieces, which is worth explaining. A count and an export are of arrays on the device.
  const bool is_offloaded = !request.counted && request.dialect.empty();
  Arguments arguments = planned_call(request, is_offloaded ? Device() : device);
  arguments.options.device = device;
  fmt::print("{}", detail::explain(arguments.call(), arguments.options).text);
  if (request.dialect.empty()) return;
  write_plan(request, device, detail::export_plan(arguments.call(), arguments.options, request.dialect));
}

}  // namespace lanesort::cli
