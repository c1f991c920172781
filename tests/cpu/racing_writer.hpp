// Changes an array in the middle of a call, as another thread could, but at moments that are the same in every run.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <span>

#include "cpu/pages.hpp"

namespace lanesort::cpu_test {

/// Memory that ends at a page, between wide stretches of addresses that fault. It starts at a multiple of 256.
class Fenced {
 public:
  explicit Fenced(std::size_t bytes);
  ~Fenced();
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

/// Protects two pages of an array by turns, one early and one past the middle, so each pass over it faults twice.
/// The handler of each fault calls `write(turn)`, with turns from 1, and then lets the pass go on.
class RacingWriter {
 public:
  /// `array` is two or more whole pages. Only one writer may exist at a time.
  RacingWriter(std::span<std::byte> array, std::function<void(int turn)> write, int most_turns = 64);
  ~RacingWriter();
  RacingWriter(const RacingWriter&) = delete;
  RacingWriter& operator=(const RacingWriter&) = delete;

  [[nodiscard]] int turns() const { return turns_; }

 private:
  static bool on_fault(const std::byte* address);
  [[nodiscard]] std::span<std::byte> page_for(int turn) const;

  std::span<std::byte> array_;
  std::function<void(int)> write_;
  int most_turns_;
  std::atomic<int> turns_ = 0;
  std::atomic_flag busy_;
};

}  // namespace lanesort::cpu_test
