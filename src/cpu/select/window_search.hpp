// `searchsorted` of plain keys, for needles whose answers lie close together: sorted needles, a short array, or a
// single needle. Two scalar searches find the window that holds the answers. If that is short, its codes are put in a
// table, and the needles are looked up there.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "cpu/runtime/move.hpp"
#include "cpu/runtime/work.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "ops/search.hpp"

namespace lanesort::cpu {

/// The answers are from `begin` to `begin + size`, both included.
struct Window {
  std::size_t begin = 0;
  std::size_t size = 0;

  bool operator==(const Window&) const = default;
};

/// Searches one slice, a batch of needles at a time.
template <class Code>
class WindowSearch {
 public:
  static constexpr std::size_t most_needles = 256;

  WindowSearch(const SearchProblem& problem, const KeyFormat& format, std::size_t slice)
      : problem_(problem),
        format_(format),
        length_(length_of(problem.slices)),
        sorted_(problem.slices, problem.sorted, slice),
        needles_(problem.slices, problem.needles, slice),
        indices_(problem.slices, problem.indices, slice) {}

  /// Writes the answers for `count` needles from number `first` on, and returns nothing. If their window is too long
  /// for that, it returns the window.
  std::optional<Window> try_find(std::size_t first, std::size_t count) {
    alignas(64) std::array<Code, most_needles> needles;
    read_codes(needles_[first], problem_.needles.stride, count, needles.data());
    const std::size_t most = std::min(table_.size(), table_keys_per_needle * count);
    Window window = {0, length_};
    if (narrows_ || length_ > most) {
      const CodeRange<Code> range = kernels_.range(needles.data(), count);
      window.begin = find_one(range.low, window);
      window.size =
          range.low == range.high ? 0 : find_one(range.high, {window.begin, length_ - window.begin}) - window.begin;
      if (window.size > most) return window;
      // Needles that spread over the whole of a short slice share one table, and need no more windows.
      narrows_ = length_ > most || window.size <= length_ / 2;
      if (!narrows_) window = {0, length_};
    }
    if (window != tabled_) read_codes(sorted_[window.begin], problem_.sorted.stride, window.size, table_.data());
    tabled_ = window;

    alignas(64) std::array<std::uint32_t, most_needles> places;
    if (problem_.side == Side::right) {
      look_up(needles.data(), count, places.data(), std::less_equal());
    } else {
      look_up(needles.data(), count, places.data(), std::less());
    }
    if (problem_.indices.stride == 1) {
      loop_kernels().widths.write_indices(places.data(), count, window.begin, problem_.indices.element.bytes,
                                          indices_[first]);
    } else {
      for (std::size_t i = 0; i < count; ++i) indices_.set_index(first + i, window.begin + places[i]);
    }
    return std::nullopt;
  }

 private:
  // Beyond this, filling the table costs more than it saves.
  static constexpr std::size_t table_keys_per_needle = 16;

  void read_codes(std::byte* keys, std::ptrdiff_t stride, std::size_t count, Code* codes) const {
    if (stride == 1) return kernels_.to_codes(keys, count, format_, codes);
    alignas(64) std::array<Code, most_needles> packed;
    const Grid to = {reinterpret_cast<std::byte*>(packed.data())};
    for (std::size_t begin = 0; begin < count; begin += packed.size()) {
      const std::size_t size = std::min(packed.size(), count - begin);
      copy_grid(Grid{keys, {stride}}.from(begin, format_.bytes), to, 1, size, format_.bytes);
      kernels_.to_codes(to.data, size, format_, codes + begin);
    }
  }

  [[nodiscard]] Code code_of(const std::byte* key) const {
    if (format_.bytes == 4 && !format_.partial) return format_.codec32.code(read_once<std::int32_t>(key));
    if (format_.bytes == 8 && !format_.partial) return format_.codec64.code(read_once<std::int64_t>(key));
    Code code = 0;
    kernels_.to_codes(key, 1, format_, &code);
    return code;
  }

  [[nodiscard]] std::size_t find_one(Code needle, Window window) const {
    while (window.size > 0) {
      const std::size_t half = window.size / 2;
      const Code probe = code_of(sorted_[window.begin + half]);
      const bool before = problem_.side == Side::right ? probe <= needle : probe < needle;
      window = before ? Window{window.begin + half + 1, window.size - half - 1} : Window{window.begin, half};
    }
    return window.begin;
  }

  /// Several needles descend in step, in registers and with no branch that depends on a key.
  template <class Before>
  void look_up(const Code* needles, std::size_t count, std::uint32_t* places, Before before) const {
    const Code* const table = table_.data();
    const auto descend = [&]<std::size_t ways>(std::size_t first, std::array<std::size_t, ways> found) {
      for (std::size_t choices = tabled_.size + 1; choices > 1; choices -= choices / 2) {
        const std::size_t half = choices / 2;
        const Code* const probes = table + (half - 1);
#pragma GCC unroll 8
        for (std::size_t way = 0; way < ways; ++way) {
          found[way] += half & (0 - static_cast<std::size_t>(before(probes[found[way]], needles[first + way])));
          __asm__("" : "+r"(found[way]));  // Or GCC packs the ways into vectors, which takes twice as long.
        }
      }
#pragma GCC unroll 8
      for (std::size_t way = 0; way < ways; ++way) places[first + way] = static_cast<std::uint32_t>(found[way]);
    };
    std::size_t done = 0;
    for (; done + 8 <= count; done += 8) descend(done, std::array<std::size_t, 8>());
    for (; done < count; ++done) descend(done, std::array<std::size_t, 1>());
  }

  const CodeKernels<Code>& kernels_ = code_kernels<Code>();
  const SearchProblem& problem_;
  const KeyFormat& format_;
  std::size_t length_;
  Line sorted_;
  Line needles_;
  Line indices_;
  bool narrows_ = true;
  Window tabled_;
  alignas(64) std::array<Code, 16384 / sizeof(Code)> table_;
};

}  // namespace lanesort::cpu
