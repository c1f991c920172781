// A user's kernel with its arguments, and the two ways to call it: traced, and with plain values.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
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
    [[maybe_unused]] std::size_t arrays = 0;
    [[maybe_unused]] std::size_t values = 0;
    [[maybe_unused]] const auto note = [&]<class A>(A& argument) {
      if constexpr (ArrayLike<A>) {
        arrays_[arrays++] = erase(argument);
      } else {
        static_assert(std::is_trivially_copyable_v<A> && !std::is_pointer_v<A>,
                      "a kernel's argument is an array, or a trivially copyable value that is not a pointer");
        values_[values++] = std::as_bytes(std::span(std::addressof(argument), 1));
      }
    };
    (note(arguments), ...);
  }

  [[nodiscard]] KernelCall over(const Items& items) const {
    return {items.shape(), std::nullopt, arrays_, values_, layouts_, this, &trace<TracedItem>, &run};
  }
  [[nodiscard]] KernelCall over(const Groups& groups) const {
    return {{std::int64_t{groups.count}}, groups.size, arrays_, values_, layouts_, this, &trace<TracedGroup>};
  }

 private:
  /// `body(convert(argument, its number among the arrays or among the values)...)`, converted in order.
  template <class Convert, class Body>
  void apply(Convert convert, Body body) const {
    std::uint32_t arrays = 0;
    std::uint32_t values = 0;
    const auto next = [&]<class A>(A& argument) { return convert(argument, ArrayLike<A> ? arrays++ : values++); };
    const auto convert_all = [&](Arguments&... arguments) {
      return std::tuple<decltype(next(arguments))...>{next(arguments)...};  // Braces keep the order.
    };
    std::apply(body, std::apply(convert_all, arguments_));
  }

  template <class First>
  static void trace(const void* object, KernelScope& scope) {
    const auto& self = *static_cast<const BoundKernel*>(object);
    const auto convert = [&]<class A>(A& /*argument*/, std::uint32_t number) {
      if constexpr (ArrayLike<A>) {
        return TracedArray<ElementOf<A>>(scope, number);
      } else {
        return ir::from_words<std::remove_cv_t<A>>(scope.value(number));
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

  static constexpr std::size_t array_count = (0 + ... + ArrayLike<Arguments>);

  const Kernel& kernel_;
  std::tuple<Arguments&...> arguments_;
  std::array<ArrayRef, array_count> arrays_;
  std::array<std::span<const std::byte>, sizeof...(Arguments) - array_count> values_;
  mutable std::array<HostLayout, array_count> layouts_;
};

template <class A>
struct PlannedAs {
  using type = std::remove_cvref_t<A>;
};
template <ArrayLike A>
struct PlannedAs<A> {
  using type = View<ElementOf<A>>;
};

/// How a plan's runs take an argument.
template <class A>
using Planned = typename PlannedAs<A>::type;

}  // namespace lanesort::detail
