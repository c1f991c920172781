// The stable sort under a user's comparator.
#pragma once

#include <cstddef>

#include <lanesort/detail/host_loops.hpp>

namespace lanesort::cpu {

class MergeSort {
 public:
  MergeSort(const detail::MergeLoops& loops, const void* object, bool descending)
      : loops_(loops), object_(object), bytes_(loops.record_bytes), descending_(descending) {}

  /// Sorts contiguous records, with the help of as many `spare` ones. They end as a permutation of what they were, even
  /// if the comparator lies or throws.
  void sort(std::byte* records, std::byte* spare, std::size_t size, int threads) const;

 private:
  struct Pass;

  void reverse(std::byte* records, std::byte* spare, std::size_t size, int threads) const;
  void merge_from(std::size_t width, std::byte* records, std::byte* spare, std::size_t size, int threads) const;
  void merge_pairs(const Pass& pass, int threads) const;
  void merge(const std::byte* a, std::size_t a_size, const std::byte* b, std::size_t b_size, std::byte* out) const;

  const detail::MergeLoops& loops_;
  const void* object_;
  std::size_t bytes_;
  bool descending_;
};

}  // namespace lanesort::cpu
