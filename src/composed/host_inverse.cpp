#include "composed/host_inverse.hpp"

#include <algorithm>

#include "composed/glue.hpp"

namespace lanesort::composed {
namespace {

template <class Index>
void scatter_runs(std::span<const Index> offsets, std::span<const Index> positions, Index* out, std::size_t begin,
                  std::size_t end) {
  constexpr std::size_t block = 1024;
  constexpr std::size_t ahead = 24;
  auto next = std::ranges::upper_bound(offsets, begin);
  auto run = static_cast<Index>(next - offsets.begin() - 1);
  for (; begin < end; begin += block) {
    const std::size_t size = std::min(block, end - begin);
    std::array<std::uint8_t, block> heads{};  // A loop over each run would mispredict its end.
    for (; *next < begin + size; ++next) heads[*next - begin] = 1;
    for (std::size_t i = 0; i < size; ++i) {
      __builtin_prefetch(out + positions[std::min(begin + i + ahead, end - 1)], 1);
      run += heads[i];
      out[positions[begin + i]] = run;
    }
  }
}

}  // namespace

void scatter_runs_on_host(const ArrayRef& offsets, const ArrayRef& positions, const ArrayRef& out) {
  with_index_width(out, [&]<class Index>(Index /*index*/) {
    in_parallel(positions.size(), [&](std::size_t begin, std::size_t end) {
      scatter_runs<Index>(host_span<Index>(offsets), host_span<Index>(positions), host_span<Index>(out).data(), begin,
                          end);
    });
  });
}

}  // namespace lanesort::composed
