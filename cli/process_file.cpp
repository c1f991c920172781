// `sort`, `argsort`, `scan` and `top-k`: each is one call of the library, which reads and writes the files itself.
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "file_job.hpp"
#include "measure/progress.hpp"
#include "names.hpp"

namespace lanesort::cli {
namespace {

using detail::Operation;

/// For the indices of `top-k`, if they are not wanted.
class Discarded final : public detail::Storage {
  void write(std::int64_t /*position*/, std::span<const char> /*from*/) override {}
};

Operation operation_of(FileCommand command) {
  if (command == FileCommand::top_k) return Operation::top_k;
  if (command == FileCommand::scan) return Operation::inclusive_scan;
  return command == FileCommand::argsort ? Operation::argsort : Operation::sort_copy;
}

/// Sets the direction that keeps NaT last, and says how the times must be changed for it.
Times prepare_times(FileJob& job) {
  const std::string& code = job.input.time_code();
  if (code.empty()) return Times::as_stored;
  if (job.request.command != FileCommand::scan)
    return std::exchange(job.options.descending, true) ? Times::as_stored : Times::negated;
  if (code.starts_with('m')) return Times::without_nat;
  throw InvalidArgument(fmt::format("{}: it holds datetime64, and dates cannot be summed", job.request.input.string()));
}

/// The shape of a result of the input's `shape`, with `axis` as it is in that.
std::vector<std::int64_t> result_shape(const FileJob& job, std::vector<std::int64_t> shape, int axis) {
  if (job.request.command != FileCommand::top_k) return shape;
  if (job.offsets) return {job.offsets->size() - 1, job.request.k};
  if (axis == all_axes) return {job.request.k};
  shape[resolve_axis(axis, shape.size())] = job.request.k;
  return shape;
}

void process(FileJob& job) {
  const FileRequest& request = job.request;
  NpyFile& input = job.input;
  const Operation operation = operation_of(request.command);
  const Times times = prepare_times(job);
  input.read_times(times);
  const std::vector<std::int64_t> written =
      result_shape(job, job.options.axis == all_axes ? std::vector{input.size()} : input.shape(), job.options.axis);
  const Shape shape = job.shape_for_call();
  const Shape results = result_shape(job, {shape.begin(), shape.end()}, job.options.axis);
  const auto result = [&](DType type) { return detail::make_array({}, nullptr, 0, element_for(type), true, results); };

  const detail::StoredArray keys = input.array(shape, job.options);
  const DType type = result_type(operation, input.type());
  NpyOutput output = operation == Operation::argsort
                         ? NpyOutput(request.output, type, written)
                         : NpyOutput(request.output, type, written, input.time_code(), times);
  std::vector arrays{keys.view, result(type)};
  std::vector<detail::Storage*> storage{keys.storage, &output};
  std::optional<NpyOutput> indices;
  Discarded discarded;
  if (operation == Operation::top_k) {
    arrays.push_back(result(DType::i64));
    storage.push_back(&discarded);
    if (request.second_output) storage.back() = &indices.emplace(*request.second_output, DType::i64, written);
  }
  if (job.offsets) storage.push_back(&*job.offsets);

  Progress progress(std::string(name_of(file_command_names, request.command)));
  detail::ExternalOptions external{.storage = storage};
  // Some drivers compile at the first launch.
  if (request.stats) external.timing = job.simulated ? detail::Timing::cold : detail::Timing::warm;
  if (job.options.memory != 0) external.progress = std::bind_front(&Progress::update, &progress);
  const detail::ExternalCost cost = detail::execute_external(
      {.operation = operation, .arrays = arrays, .k = request.k, .sorted = !request.unsorted}, job.options, external);
  if (indices) job.commit(*indices);
  job.commit(output);
  progress.clear();
  if (request.stats) job.print_stats(cost);
}

}  // namespace

void process_file(const FileRequest& request) {
  FileJob job(request);
  try {
    process(job);
  } catch (const OutOfMemory& error) {
    job.explain_shortage(error);
  }
}

}  // namespace lanesort::cli
