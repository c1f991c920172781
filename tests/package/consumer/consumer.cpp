#include <vector>

#include <lanesort/lanesort.hpp>

namespace ls = lanesort;

int main() {
  std::vector<float> keys{3, -1, 2};
  auto on_device = ls::to_device(ls::Device::open("sim"), keys);
  ls::sort(keys);
  ls::sort(on_device, {.descending = true});
  return keys == std::vector<float>{-1, 2, 3} && ls::to_host(on_device) == std::vector<float>{3, 2, -1} ? 0 : 1;
}
