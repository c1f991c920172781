// Builds a sparse matrix in CSR form from (row, column, value) entries in any order, and sums the duplicates. The
// number of distinct entries stays on the device until the end.
//
//   coo_to_csr [DEVICE]
#include <cstdint>
#include <cstdio>
#include <map>
#include <random>
#include <vector>

#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>

namespace ls = lanesort;

namespace {

constexpr std::uint32_t rows = 500;
constexpr std::uint32_t columns = 300;

struct Csr {
  ls::Array<std::uint32_t> row_offsets;
  ls::Array<std::uint32_t> columns;  // These two have room for every entry. The last offset says how many are used.
  ls::Array<float> values;
};

/// `cells` are row * columns + column. Both arrays are reordered.
Csr to_csr(ls::View<std::uint32_t> cells, ls::View<float> values) {
  const ls::Device& device = cells.device();
  Csr csr{{device, {rows + 1}}, {device, cells.shape()}, {device, cells.shape()}};
  ls::Array<std::uint32_t> total(device, {1});
  std::vector<std::uint32_t> row_starts;
  for (std::uint32_t row = 0; row <= rows; ++row) row_starts.push_back(row * columns);

  ls::sort_by_key(cells, values);
  ls::reduce_by_key(cells, values, csr.columns, csr.values, total);
  ls::searchsorted(csr.columns, ls::to_device(device, row_starts), csr.row_offsets, {.count = total});
  ls::parallel_for(
      {.count = total}, ls::Items{cells.size()}, [](auto at, auto cell) { cell[at] %= columns; }, csr.columns);
  return csr;
}

bool run(const ls::Device& device) {
  std::mt19937 random(1);
  std::vector<std::uint32_t> cells;
  std::vector<float> values;
  std::map<std::uint32_t, float> sums;
  for (int i = 0; i < 30000; ++i) {
    cells.push_back(random() % (rows * columns) / 7 * 7);
    values.push_back(static_cast<float>(random() % 64) / 8);  // Their sums are exact, in whatever order.
    sums[cells.back()] += values.back();
  }

  const Csr csr = to_csr(ls::to_device(device, cells).view(), ls::to_device(device, values).view());

  const std::vector<std::uint32_t> offsets = ls::to_host(csr.row_offsets);
  const std::vector<std::uint32_t> found_columns = ls::to_host(csr.columns.slice(0, offsets.back()));
  const std::vector<float> found_values = ls::to_host(csr.values.slice(0, offsets.back()));
  std::vector<std::pair<const std::uint32_t, float>> found;
  for (std::uint32_t row = 0; row < rows; ++row) {
    for (std::uint32_t i = offsets[row]; i < offsets[row + 1]; ++i)
      found.emplace_back(row * columns + found_columns[i], found_values[i]);
  }
  std::printf("%zu entries became %u on %s\n", cells.size(), offsets.back(), device.name().c_str());
  return std::equal(found.begin(), found.end(), sums.begin(), sums.end());
}

}  // namespace

int main(int argc, char** argv) try {
  if (run(ls::Device::open(argc > 1 ? argv[1] : "auto"))) return 0;
  std::fputs("coo_to_csr: the matrix is wrong\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "coo_to_csr: %s\n", error.what());
  return 1;
}
