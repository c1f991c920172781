#include <vector>

#include <lanesort/sort.hpp>

int main() {  // NOLINT(bugprone-exception-escape)
  std::vector<float> keys{3, -1, 2};
  lanesort::sort(keys);
  return keys == std::vector<float>{-1, 2, 3} ? 0 : 1;
}
