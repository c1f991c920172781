// What the command line asks for, and the functions that do it. They print results and throw on failure.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <lanesort/detail/call.hpp>

#include "composed/composed.hpp"

namespace lanesort::cli {

struct DevicesRequest {
  bool json = false;
  bool check = false;
  std::optional<std::string> device;
};

enum class FileCommand : std::uint8_t { sort, argsort, scan, top_k, unique, quantile };

struct FileRequest {
  FileCommand command = FileCommand::sort;
  std::filesystem::path input;
  std::filesystem::path output;
  std::optional<std::filesystem::path> second_output;  // The indices of `top-k`, or the counts of `unique`.
  std::optional<std::filesystem::path> segments;
  std::optional<std::string> device;
  SortOptions options;
  bool stats = false;

  // Of `top-k`.
  std::int64_t k = 0;
  bool unsorted = false;

  // Of `quantile`.
  std::vector<double> q;
  composed::QuantileMethod method = composed::QuantileMethod::linear;
  bool skip_nan = false;
};

struct ExplainRequest {
  detail::Operation operation = detail::Operation::sort;
  bool is_quantile = false;  // In place of the `operation`.
  std::int64_t k = 100;
  bool counted = false;
  std::optional<detail::DType> out_type;  // Of indices, values or sums.
  detail::DType type = detail::DType::f32;
  std::vector<std::int64_t> shape;
  std::optional<std::string> device;
  SortOptions options;
  std::string dialect;  // Empty unless sources are wanted.
  std::filesystem::path folder;
};

struct TuneRequest {
  std::optional<std::string> device;
  std::optional<std::filesystem::path> output;
  double minutes = 5;
  bool print_rows = false;
};

void list_devices(const DevicesRequest& request);
void process_file(const FileRequest& request);
void summarize_file(const FileRequest& request);
void explain(const ExplainRequest& request);
/// Writes the files of `--emit`.
void write_plan(const ExplainRequest& request, const Device& device, const detail::ExportedPlan& plan);
/// Prints each change as it is stored. At the end, it throws if any setting gave a wrong result.
void tune(const TuneRequest& request);

}  // namespace lanesort::cli
