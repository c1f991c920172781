// Options that are run-time values of the kernels.
#include <atomic>

#include "support/devices.hpp"
#include "support/sort_case.hpp"

namespace lanesort::test {
namespace {

TEST(KernelReuse, NeitherTheDirectionNorThePlaceOfNansCompilesAnew) {
  std::atomic<int> compiled = 0;
  const Device device =
      simulator("nvidia", [&](backends::sim::Options& o) { o.edit = [&](ir::Kernel&) { ++compiled; }; });
  const SortCase cases[] = {
      {.key = DType::f32, .shape = {3, 200}},
      {.key = DType::f64, .shape = {3, 200}},
      {.key = DType::i64, .shape = {700}},
      {.operation = Operation::argsort, .key = DType::f16, .shape = {700}, .options = {.algorithm = Radix{64, 4}}},
      {.operation = Operation::lexsort, .shape = {300}, .columns = {{DType::f32, false}, {DType::i8, false}}}};
  for (SortCase c : cases) {
    c.pattern = Pattern::extremes;
    ASSERT_TRUE(sorts_right(device, c));
    EXPECT_GT(compiled.exchange(0), 0);
    for (const Nans nans : {Nans::last, Nans::largest}) {
      for (const bool descending : {true, false}) {
        c.options.nans = nans;
        c.options.descending = descending;
        for (auto& column : c.columns) column.second = descending;
        EXPECT_TRUE(sorts_right(device, c));
        EXPECT_EQ(compiled, 0);
      }
    }
  }
}

}  // namespace
}  // namespace lanesort::test
