// A user's kernel with its arguments, and the two ways to call it: traced, and with plain values.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include <lanesort/detail/kernel_host.hpp>
#include <lanesort/detail/kernel_traced.hpp>

namespace lanesort::detail {

/// It refers to the kernel and the arguments, so it lasts only as long as the call.
template <class Kernel, class... Arguments>
class BoundKernel {
 public:
  explicit BoundKernel(const Kernel& kernel, Arguments&... arguments) : kernel_(kernel), arguments_(arguments...) {
    std::size_t next = 0;
    [[maybe_unused]] const auto note = [&]<class A>(A& argument) {
      if constexpr (ArrayLike<A>) {
        arrays_[next++] = erase(argument);
      } else {
        static_assert(std::is_trivially_copyable_v<A> && !std::is_pointer_v<A>,
                      "a kernel's argument is an array, or a trivially copyable value that is not a pointer");
      }
    };
    (note(arguments), ...);
  }

  [[nodiscard]] KernelCall over_items(const Queue* queue) const {
    return {queue, arrays_, this, &trace<TracedItem>, &run};
  }
  [[nodiscard]] KernelCall over_groups(const Queue* queue) const { return {queue, arrays_, this, &trace<TracedGroup>}; }

 private:
  /// `body(convert(argument, the number of arrays before it)...)`, converted in order.
  template <class Convert, class Body>
  void apply(Convert convert, Body body) const {
    std::uint32_t arrays = 0;
    const auto next = [&]<class A>(A& argument) { return convert(argument, ArrayLike<A> ? arrays++ : arrays); };
    const auto convert_all = [&](Arguments&... arguments) {
      return std::tuple<decltype(next(arguments))...>{next(arguments)...};  // Braces keep the order.
    };
    std::apply(body, std::apply(convert_all, arguments_));
  }

  template <class First>
  static void trace(const void* object, KernelScope& scope) {
    const auto& self = *static_cast<const BoundKernel*>(object);
    const auto convert = [&]<class A>(A& argument, [[maybe_unused]] std::uint32_t number) {
      if constexpr (ArrayLike<A>) {
        return TracedArray<ElementOf<A>>(scope, number);
      } else {
        return ir::from_words<std::remove_cv_t<A>>(scope.pass(std::addressof(argument), sizeof argument));
      }
    };
    const First first(scope);
    self.apply(convert, [&](const auto&... traced) { self.kernel_(first, traced...); });
  }

  template <bool dense>
  void run_as(const Shape& items, const HostLayout* layouts, std::int64_t begin, std::int64_t end) const {
    const auto convert = [&]<class A>(A& argument, [[maybe_unused]] std::uint32_t number) {
      if constexpr (ArrayLike<A>) {
        return HostArray<ElementOf<A>, dense>(layouts[number]);
      } else {
        return argument;
      }
    };
    apply(convert, [&](const auto&... plain) { run_rows(kernel_, items, begin, end, plain...); });
  }

  static void run(const void* object, const Shape& items, const HostLayout* layouts, bool dense, std::int64_t begin,
                  std::int64_t end) {
    const auto& self = *static_cast<const BoundKernel*>(object);
    if (dense) return self.template run_as<true>(items, layouts, begin, end);
    self.template run_as<false>(items, layouts, begin, end);
  }

  const Kernel& kernel_;
  std::tuple<Arguments&...> arguments_;
  std::array<ArrayRef, (0 + ... + ArrayLike<Arguments>)> arrays_;
};

}  // namespace lanesort::detail
