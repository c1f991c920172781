// What a reduction computes, apart from how its work is shared: conversions, the operator and `init`.
//
// A *term* is an element converted to the type that the reduction accumulates in, and a *total* is the result of
// several. An operator has no known identity, so nothing here needs one.
#pragma once

#include <cstdint>
#include <span>

#include "core/problem.hpp"
#include "gpu/runtime/schedule.hpp"
#include "gpu/runtime/words.hpp"

namespace lanesort::gpu {

struct ReduceOperator {
  DType in;
  DType out;
  DType accumulator;
  detail::Reduction reduction;
  std::uint32_t words = 0;  // Of a term or a total.
  const TracedCallable* callable = nullptr;
  Words arguments;
  Words init_element;

  [[nodiscard]] Words term(const Words& element) const;
  [[nodiscard]] Words init() const;
  [[nodiscard]] Words apply(const Words& left, const Words& right) const;
  /// A total as an element of the output.
  [[nodiscard]] Words output(const Words& total) const;
};

/// A reduction's operator as a launch argument. With no `out`, it has no words.
struct ReduceSpec {
  Element in;
  Element out;
  detail::Reduction reduction = detail::Reduction::sum;
  const Callable* callable = nullptr;
  const TracedCallable* traced = nullptr;
  std::span<const std::byte> init;

  [[nodiscard]] std::uint32_t words() const { return words_in(accumulator_for(out).bytes); }
  /// Throws `Unsupported` if it needs doubles that the device lacks.
  void require_support(const DeviceFacts& facts) const;

  [[nodiscard]] ReduceOperator bind(Binder& binder) const;
};

}  // namespace lanesort::gpu
