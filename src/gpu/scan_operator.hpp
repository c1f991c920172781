// What a scan computes, apart from how its work is shared: conversions, the operator, `init`, and where sums restart.
//
// An operator has no known identity, so nothing here needs one. An element has a *mark* if a sum restarts at it, and
// `init` is folded into the *term* of each such element. Where marks may come anywhere, a *sum* has one more word, for
// the last mark in its range, and combining such sums is still associative.
#pragma once

#include <cstdint>

#include "core/problem.hpp"
#include "gpu/schedule.hpp"
#include "gpu/words.hpp"

namespace lanesort::gpu {

// The two bits of a mark. With both set, a segment begins where another has ended.
inline constexpr std::uint32_t begins_mark = 1;
inline constexpr std::uint32_t gap_mark = 2;  // From here on, each element is a segment of its own.

class ScanOperator {
 public:
  /// Of a term, and of a sum.
  [[nodiscard]] std::uint32_t term_words() const { return term_words_; }
  [[nodiscard]] std::uint32_t words() const { return term_words_ + form_.marked; }

  [[nodiscard]] Words term(const Words& element, U32 mark) const;
  /// The sum of one term.
  [[nodiscard]] Words start(Words term, U32 mark) const;
  /// The sum up to and with a term. `before` may be anything if there is a mark.
  [[nodiscard]] Words extend(const Words& before, const Words& term, U32 mark) const;
  /// The sum of two neighbouring ranges.
  [[nodiscard]] Words combine(const Words& left, const Words& right) const;
  /// The output for a term, from the sums before and after it.
  [[nodiscard]] Words result(const Words& before, const Words& term, U32 mark, const Words& after) const;

 private:
  friend struct ScanOperation;

  struct Form {
    DType in;
    DType out;
    DType sum;
    bool exclusive;
    bool marked;
    bool has_gaps;
  };

  [[nodiscard]] Words apply(Words left, Words right) const;

  Form form_{};
  std::uint32_t term_words_ = 0;
  const TracedCallable* callable_ = nullptr;
  Words arguments_;
  Words init_;  // As an element of the output.
};

/// A scan's operator as a launch argument.
struct ScanOperation {
  const Problem& problem;
  const TracedCallable* traced = nullptr;
  bool marked = false;  // Otherwise only the first element of a slice has a mark, and no piece spans two slices.

  [[nodiscard]] std::uint32_t term_words() const { return words_in(accumulator_for(problem.out.element).bytes); }
  [[nodiscard]] std::uint32_t words() const { return term_words() + (marked ? 1 : 0); }

  [[nodiscard]] ScanOperator bind(Binder& binder) const;
};

}  // namespace lanesort::gpu
