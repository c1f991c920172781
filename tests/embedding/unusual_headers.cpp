// The public headers compile as MSVC meets them: after the macros of <windows.h>, with no GNU extension and no
// `__int128`, and with exceptions off, as in many games. The standard headers come first, since only MSVC's own survive
// those macros.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <memory>
#include <numbers>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#define min(a, b) a macro
#define max(a, b) a macro
#define near
#define far
#define small char
#define hyper long long
#define interface struct
#define IN
#define OUT
#define OPTIONAL
#define ERROR 0
#define DELETE 0x10000

#include <lanesort/cuda.hpp>
#include <lanesort/hip.hpp>
#include <lanesort/kernel.hpp>
#include <lanesort/lanesort.hpp>
#include <lanesort/opencl.hpp>
#include <lanesort/vulkan.hpp>
#include <lanesort/webgpu.hpp>

void sort_with_callables(std::vector<std::pair<int, float>>& pairs, std::vector<lanesort::u128>& wide) {
  lanesort::sort(wide);
  lanesort::sort(pairs, [](const auto& a, const auto& b) { return a.second < b.second; });
}
