#include "file_job.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "words.hpp"

namespace lanesort::cli {
namespace {

/// What drivers may take of `--memory`, by being loaded.
constexpr std::uint64_t driver_bytes = 256 << 20;

/// Loading a driver and making a context takes some tenths of a second, and one core sorts this many bytes in about
/// half a second. So a GPU gains nothing on less, however fast it sorts.
constexpr std::uint64_t least_gpu_bytes = 256 << 20;

bool repays_a_gpu(const FileRequest& request, const NpyFile& input) {
  // The CPU scans an array, or selects from it, in less time than it takes to copy it to a GPU.
  const FileCommand command = request.command;
  if (command == FileCommand::scan || command == FileCommand::top_k || command == FileCommand::quantile) return false;
  const std::uint64_t position_bytes = command == FileCommand::argsort ? sizeof(std::int64_t) : 0;
  return static_cast<std::uint64_t>(input.size()) >= least_gpu_bytes / (facts_of(input.type()).bytes + position_bytes);
}

/// A name for `Device::open`. It goes by the input's header alone, and loads no driver.
std::string device_name_for(const FileRequest& request, const NpyFile& input) {
  const char* variable = std::getenv("LANESORT_DEVICE");
  const bool has_variable = variable != nullptr && *variable != '\0';
  // Drivers reserve address space by the gigabyte, and some crash when they are refused it.
  const bool may_gain = repays_a_gpu(request, input) && !os::address_space_is_limited();
  if (!request.device && !has_variable && !may_gain) return "cpu";

  std::string name = request.device.value_or("auto");
  if (name == "auto" && has_variable) name = variable;
  // `auto` loads every driver to look for a GPU, which a small `--memory` has no room for.
  const std::uint64_t memory = request.options.memory;
  return name == "auto" && memory != 0 && memory < 2 * driver_bytes ? "cpu" : name;
}

/// Throws if writing `output` would destroy any part of the inputs but the array whose result it is.
void check_inputs_survive(const std::filesystem::path& output, const NpyFile& input,
                          const std::optional<NpyFile>& offsets) {
  const auto refuse = [&](std::string_view why) {
    throw InvalidArgument(fmt::format("cannot write {}: {}; write to another file", output.string(), why));
  };
  const std::optional<int> descriptor = descriptor_named(output);
  if (descriptor && os::appends(*descriptor)) return;
  if (offsets && offsets->file().is_same_as(output)) refuse("it holds the segments' offsets, which would be lost");
  if (!input.file().is_same_as(output)) return;
  if (input.is_in_archive()) refuse("it is the archive that holds the input, which would be lost");
  if (descriptor) refuse("it is the input, which an open descriptor would overwrite while it is being read");
  if (const std::uint64_t others = input.other_bytes(); others != 0) {
    refuse(fmt::format("it is the input, and has {} bytes besides the array, such as a second one, which would be lost",
                       others));
  }
}

Segments segments_in(NpyFile& offsets) {
  const std::string& name = offsets.file().name();
  if (offsets.shape().size() != 1 || offsets.size() == 0) {
    throw InvalidArgument(fmt::format("{}: the segments' offsets must be 1-D and not empty, but their shape is ({})",
                                      name, fmt::join(offsets.shape(), ", ")));
  }
  if (offsets.type() < DType::i32 || offsets.type() > DType::u64 || !offsets.time_code().empty()) {
    throw InvalidArgument(fmt::format("{}: the segments' offsets must be 32- or 64-bit integers, not {}", name,
                                      offsets.time_code().empty() ? facts_of(offsets.type()).name : "times"));
  }
  return {offsets.array(offsets.shape(), {}).view, std::nullopt};
}

/// The input's name, once the outputs are known to be writable.
const std::filesystem::path& checked_input(const FileRequest& request) {
  check_writable(request.output);
  if (!request.second_output) return request.input;
  check_writable(*request.second_output);
  if (are_one_file(request.output, *request.second_output))
    throw WrongUsage(fmt::format("both results would go to {}; give each a file of its own", request.output.string()));
  return request.input;
}

}  // namespace

// The files come before the device, as a driver could take the number of a descriptor that a path names.
FileJob::FileJob(const FileRequest& given) : request(given), input(checked_input(given)), options(given.options) {
  if (request.segments) offsets.emplace(*request.segments);
  for (const auto& output : {std::optional(request.output), request.second_output}) {
    if (!output) continue;
    if (!input.file().is_same_as(*output)) check_suffix(*output, ".npy");
    check_inputs_survive(*output, input, offsets);
  }

  const std::string name = device_name_for(request, input);
  device = options.device.emplace(Device::open(name));
  simulated = detail::take_simulated_work(device).has_value();
  if (options.memory != 0 && name != "cpu" && !simulated) {
    options.memory = std::max(options.memory - std::min(driver_bytes, options.memory / 2), detail::least_memory);
  }
  if (!is_stream(request.output)) options.temporary_folder = folder_of(request.output);
  if (!offsets) return;
  options.segments = segments_in(*offsets);
  if (options.axis != all_axes && input.shape().size() != 1) {
    throw InvalidArgument(fmt::format("--segments takes a 1-D array, but {} has shape ({})", request.input.string(),
                                      fmt::join(input.shape(), ", ")));
  }
}

Shape FileJob::shape_for_call() {
  const auto rank = static_cast<int>(input.shape().size());
  if (options.axis == all_axes && (offsets || rank == 0 || rank > detail::max_rank)) return {input.size()};
  if (rank <= detail::max_rank) return input.shape();
  const auto product = [](auto begin, auto end) {
    return std::accumulate(begin, end, std::int64_t{1}, std::multiplies{});
  };
  const auto along = input.shape().begin() + resolve_axis(std::exchange(options.axis, 1), rank);
  return {product(input.shape().begin(), along), *along, product(along + 1, input.shape().end())};
}

void FileJob::commit(NpyOutput& output) {
  input.close_if_seekable();  // The output may replace it, which Windows refuses while it is open.
  output.commit();
}

void FileJob::print_stats(const detail::ExternalCost& cost) const {
  fmt::print(R"({{"device":{:?},"algorithm":{:?},"seconds":{},"launches":{},"scratch_bytes":{})", device.name(),
             cost.algorithm, cost.seconds, cost.launches, cost.scratch_bytes);
  if (const auto work = detail::take_simulated_work(device)) fmt::print(R"(,"global_bytes":{})", work->global_bytes);
  if (cost.pieces > 1) fmt::print(R"(,"pieces":{})", cost.pieces);
  fmt::print("}}\n");
}

void FileJob::explain_shortage(const OutOfMemory& error) {
  // Nothing vouches for a pipe's shape, which may be false rather than too large.
  if (offsets) offsets->check_for_early_end();
  input.check_for_early_end();
  if (request.command == FileCommand::unique || request.command == FileCommand::quantile) throw error;
  throw OutOfMemory(fmt::format("{}; {}", error.what(),
                                request.options.memory != 0
                                    ? "try a smaller --memory"
                                    : "with a limit such as --memory 1GiB, the work goes by way of the disk"));
}

}  // namespace lanesort::cli
