// `unique` and `quantile`: each is composed of several calls, on an array that is read whole.
#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <vector>

#include <fmt/format.h>

#include <lanesort/array.hpp>

#include "composed/composed.hpp"
#include "file_job.hpp"

namespace lanesort::cli {
namespace {

using composed::Steps;
using detail::Allocation;
using detail::ArrayRef;

/// Gives its results as temporaries of the steps.
using Summary = std::function<std::vector<ArrayRef>(Steps&)>;

Allocation copy_to(const Device& device, const ArrayRef& array) {
  Allocation copy = detail::allocate(device, array.element, array.shape);
  detail::copy(array, copy.array);
  return copy;
}

Allocation read_whole(NpyFile& file, const Shape& shape) {
  const detail::StoredArray copy = detail::temporary_copy(file.array(shape, {}), {});
  return {copy.owner, copy.view};
}

Allocation move_to(const Device& device, const Allocation& array) {
  return device == array.array.device ? array : copy_to(device, array.array);
}

struct Summarized {
  std::vector<Allocation> results;  // On the host.
  detail::ExternalCost cost;
};

Summarized summarize(const FileJob& job, const Summary& summary) {
  Summarized done;
  if (job.request.stats) {
    detail::Explanation plan;
    Steps planned(job.device, plan);
    summary(planned);
    done.cost = {.algorithm = plan.algorithm, .launches = plan.launches, .scratch_bytes = plan.scratch_bytes};
    Steps warm_up(job.device.queue());
    if (job.device != Device() && !job.simulated) summary(warm_up);  // It compiles the kernels.
    job.device.queue().wait();
    detail::take_simulated_work(job.device);
  }
  Steps steps(job.device.queue());
  const auto start = std::chrono::steady_clock::now();
  const std::vector<ArrayRef> results = summary(steps);
  job.device.queue().wait();
  done.cost.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (const ArrayRef& result : results) done.results.push_back(copy_to({}, result));
  return done;
}

template <class T>
std::span<T> elements_of(const Allocation& array) {
  return {static_cast<T*>(array.array.memory), array.array.size() * array.array.element.bytes / sizeof(T)};
}

/// As int64, all NaTs are one group, which comes first. Each must stand alone at the end, as a NaN does.
void move_nats_last(Allocation& times, Allocation& counts) {
  constexpr std::int64_t nat = std::numeric_limits<std::int64_t>::min();
  if (times.array.size() == 0 || elements_of<std::int64_t>(times)[0] != nat) return;
  const std::int64_t size = times.array.size() - 1 + elements_of<std::int64_t>(counts)[0];
  for (const auto& [array, filler] : {std::pair{&times, nat}, {&counts, 1}}) {
    Allocation longer = detail::allocate({}, array->array.element, {size});
    const std::span<std::int64_t> to = elements_of<std::int64_t>(longer);
    std::fill(std::ranges::copy(elements_of<std::int64_t>(*array).subspan(1), to.begin()).out, to.end(), filler);
    *array = std::move(longer);
  }
}

void find_distinct(FileJob& job) {
  const FileRequest& request = job.request;
  const std::string& time_code = job.input.time_code();
  const Allocation x = move_to(job.device, read_whole(job.input, {job.input.size()}));
  auto [results, cost] = summarize(job, [&](Steps& steps) {
    composed::Distinct distinct(steps, x.array, false);
    const Shape shape{distinct.size()};
    std::vector found{steps.temporary(x.array.element, shape)};
    distinct.values(found[0]);
    if (request.second_output || !time_code.empty())
      distinct.counts(found.emplace_back(steps.temporary(element_for(DType::i64), shape)));
    return found;
  });
  if (!time_code.empty()) move_nats_last(results[0], results[1]);

  const std::vector shape{results[0].array.size()};
  NpyOutput values(request.output, job.input.type(), shape, time_code);
  values.write(0, elements_of<char>(results[0]));
  if (request.second_output) {
    NpyOutput counts(*request.second_output, DType::i64, shape);
    counts.write(0, elements_of<char>(results[1]));
    job.commit(counts);
  }
  job.commit(values);
  if (request.stats) job.print_stats(cost);
}

void find_quantiles(FileJob& job) {
  const FileRequest& request = job.request;
  const NpyFile& input = job.input;
  const bool are_times = !input.time_code().empty();
  const DType type = are_times ? DType::i64 : composed::quantile_type(input.type(), request.method);
  std::vector<std::int64_t> shape;  // Of the results for one of `q`.
  std::int64_t length = input.size();
  if (job.offsets) {
    shape = {job.offsets->size() - 1};
  } else if (job.options.axis != all_axes) {
    shape = input.shape();
    const int axis = resolve_axis(job.options.axis, shape.size());
    length = shape[axis];
    shape.erase(shape.begin() + axis);
  }
  if (length == 0 && !job.offsets)
    throw InvalidArgument(fmt::format("{}: there are no elements to take a quantile of", request.input.string()));
  const std::int64_t slices = job.offsets ? shape[0] : input.size() / length;
  if (request.q.size() > 1) shape.insert(shape.begin(), std::ssize(request.q));

  const Allocation x = move_to(job.device, read_whole(job.input, job.shape_for_call()));
  composed::QuantileOptions options{.method = request.method, .skip_nan = request.skip_nan, .are_times = are_times};
  if (job.options.axis != all_axes) options.axes = 1U << resolve_axis(job.options.axis, x.array.shape.size());
  Allocation offsets;
  if (job.offsets) {
    offsets = read_whole(*job.offsets, job.offsets->shape());
    detail::validate_segments({offsets.array, std::nullopt}, input.size());
    offsets = move_to(job.device, offsets);
    options.segments = {offsets.array, std::nullopt};
  }
  const auto [results, cost] = summarize(job, [&](Steps& steps) {
    const ArrayRef out = steps.temporary(element_for(type), {std::ssize(request.q) * slices});
    composed::quantile(steps, x.array, request.q, out, options);
    return std::vector{out};
  });

  NpyOutput output(request.output, type, shape, input.time_code());
  output.write(0, elements_of<char>(results[0]));
  job.commit(output);
  if (request.stats) job.print_stats(cost);
}

}  // namespace

void summarize_file(const FileRequest& request) {
  FileJob job(request);
  try {
    request.command == FileCommand::unique ? find_distinct(job) : find_quantiles(job);
  } catch (const OutOfMemory& error) {
    job.explain_shortage(error);
  }
}

}  // namespace lanesort::cli
