// Every call gives the same bits on Vulkan, or on the one device in LANESORT_TEST_DEVICES, as on the CPU, for each
// file in LANESORT_TEST_DATA.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <numeric>

#include <lanesort/lanesort.hpp>

#include "api/describe.hpp"
#include "cli/read_npy.hpp"
#include "core/dtype.hpp"

namespace lanesort::test {
namespace {

using detail::ArrayRef;
using detail::DType;
using detail::Operation;

/// One call's arrays on the host, and what else it needs.
struct RealCall {
  Operation operation;
  std::vector<ArrayRef> arrays;
  std::vector<ArrayRef> columns = {};
  std::optional<ArrayRef> offsets = {};
  int axis = 0;
};

ArrayRef view_of(const cli::HostArray& host) {
  Shape shape;
  for (const std::int64_t extent : host.shape) shape.push_back(extent);
  return detail::reshape(host.flat.array, shape);
}

/// A table's last two, or a list and its reverse.
std::vector<ArrayRef> two_columns_of(const ArrayRef& keys) {
  if (keys.shape.size() == 1) return {detail::slice(keys, 0, keys.size() - 1, -1, -1), keys};
  const auto column = [&](std::int64_t c) { return detail::reshape(detail::slice(keys, 1, c, c + 1, 1), {-1}); };
  return {column(keys.shape[1] - 2), column(keys.shape[1] - 1)};
}

/// Runs the call on copies of its arrays, and gives the bytes that each holds afterwards.
std::vector<std::vector<char>> run_on(const Device& device, const RealCall& call) {
  std::deque<detail::Allocation> copies;
  const auto put = [&](const ArrayRef& host) {
    const ArrayRef& copy = copies.emplace_back(detail::allocate(device, host.element, host.shape)).array;
    detail::copy(host, copy);
    return copy;
  };
  std::vector<ArrayRef> arrays;
  std::vector<Column> columns;
  for (const ArrayRef& array : call.arrays) arrays.push_back(put(array));
  for (const ArrayRef& column : call.columns) columns.emplace_back(put(column), columns.size() % 2 == 1);
  const bool selects = call.operation == Operation::top_k;
  SortOptions options{.axis = call.axis, .descending = selects};
  if (call.offsets) options.segments = Segments(put(*call.offsets), std::nullopt);
  const float init = 7;  // Its bits serve an integer sum too.
  detail::execute({.operation = call.operation,
                   .arrays = arrays,
                   .columns = columns,
                   .k = selects ? arrays[1].shape[call.axis] : 0,
                   .init = std::as_bytes(std::span(&init, call.operation == Operation::exclusive_scan ? 1 : 0))},
                  options);

  std::vector<std::vector<char>> results;
  for (const ArrayRef& array : arrays) {
    std::vector<char>& bytes = results.emplace_back(array.size() * array.element.bytes);
    detail::copy(array, detail::make_array({}, bytes.data(), 0, array.element, true, array.shape));
  }
  return results;
}

TEST(RealData, EveryCallGivesTheBitsOfTheCpu) {
  const char* const folder = std::getenv("LANESORT_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "LANESORT_TEST_DATA is not set";
  const char* const other = std::getenv("LANESORT_TEST_DEVICES");
  const Device gpu = Device::open(other != nullptr ? other : "vulkan");
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() != ".npy") continue;
    ++files;
    const cli::HostArray file = cli::read_npy(path);
    const ArrayRef keys = view_of(file);
    const ArrayRef flat = file.flat.array;
    std::deque<cli::HostArray> outputs;
    const auto output = [&](DType type, std::vector<std::int64_t> shape) {
      const cli::HostArray& array = outputs.emplace_back(type, std::move(shape));
      std::memset(array.data(), 0x55, array.bytes());
      return view_of(array);
    };
    const ArrayRef indices = output(DType::u32, file.shape);
    const ArrayRef values = output(DType::u32, file.shape);
    std::iota(static_cast<std::uint32_t*>(values.memory), static_cast<std::uint32_t*>(values.memory) + values.size(),
              1);
    std::vector<std::int64_t> best = file.shape;
    best[0] = std::min<std::int64_t>(best[0], 100);
    const ArrayRef sorted = output(file.type(), {file.size()});
    detail::execute({.operation = Operation::sort_copy, .arrays = std::array{flat, sorted}}, {});

    // A table is sorted along its long, strided axis.
    std::vector<RealCall> calls{
        {Operation::sort, {keys}},
        {Operation::sort_copy, {keys, output(file.type(), file.shape)}},
        {Operation::argsort, {keys, indices}},
        {Operation::sort_by_key, {keys, values}},
        {Operation::top_k, {keys, output(file.type(), best), output(DType::u32, best)}},
        {.operation = Operation::searchsorted, .arrays = {sorted, keys, indices}, .axis = -1},
        {Operation::lexsort, {output(DType::u32, {keys.shape[0]})}, two_columns_of(keys)},
    };
    const ArrayRef sums = is_float(file.type()) ? output(DType::f32, file.shape) : indices;
    calls.push_back({Operation::inclusive_scan, {keys, sums}});
    calls.push_back({Operation::exclusive_scan, {keys, sums}});
    std::optional<cli::HostArray> offsets;
    if (path.filename() == "graph_neighbours.npy") {
      offsets = cli::read_npy(path.parent_path() / "graph_offsets.npy");
      calls.push_back({.operation = Operation::argsort, .arrays = {keys, indices}, .offsets = view_of(*offsets)});
      calls.push_back(
          {.operation = Operation::inclusive_scan, .arrays = {keys, indices}, .offsets = view_of(*offsets)});
    }

    for (const RealCall& call : calls) {
      EXPECT_TRUE(run_on(gpu, call) == run_on(Device(), call))
          << detail::name_of(call.operation) << " of " << path.filename() << " along axis " << call.axis
          << (call.offsets ? ", in segments" : "");
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace lanesort::test
