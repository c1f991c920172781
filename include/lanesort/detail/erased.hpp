// Turns a user's callable into a `Callable`: its traced form for GPUs, its leaf loops for the CPU, and its arguments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include <lanesort/callable.hpp>
#include <lanesort/detail/leaves.hpp>

namespace lanesort::detail {

template <class T>
inline constexpr std::size_t word_count = (sizeof(T) + 3) / 4;

template <class Parts>
struct KeyParts;
template <class... Parts>
struct KeyParts<std::tuple<Parts...>> {
  static constexpr std::array<DType, sizeof...(Parts)> types = {dtype_of<Parts>()...};

  template <class... Traced>
  static ir::WordIds words_of(const std::tuple<Traced...>& key) {
    ir::WordIds words;
    const auto append = [&](const ir::WordIds& part) { words.insert(words.end(), part.begin(), part.end()); };
    std::apply([&](const Traced&... parts) { (append(ir::words_of(ir::as<Parts>(parts))), ...); }, key);
    return words;
  }
};

/// `In` is the type of the elements. Only a scan has an `Out` of its own. The `Bound` must outlive this.
/// Without `traced`, the callable never gets traced values, so a generic one may be any C++.
template <class Function, class In, class Out = In, bool traced = true>
class Erased;

template <Callable::Kind kind, class F, class... Arguments, class In, class Out, bool traced>
class Erased<Bound<kind, F, Arguments...>, In, Out, traced> {
  using Function = Bound<kind, F, Arguments...>;
  using T = std::conditional_t<kind == Callable::Kind::combine, Accumulator<Out>, In>;

 public:
  explicit Erased(const Function& bound) : callable_{.kind = kind, .object = &bound, .loops = &loops} {
    if constexpr (kind == Callable::Kind::key) callable_.key_parts = Key<>::types;
    if constexpr (is_traceable()) {
      callable_.trace = [](const void* object) { return ir::trace_function(record, object); };
      callable_.arguments = words_;
      if (!std::is_empty_v<F>) callable_.captures = std::as_bytes(std::span(&bound.function, 1));
      std::size_t used = 0;
      const auto append = [&]<class Argument>(const Argument& argument) {
        std::memcpy(&words_[std::exchange(used, used + word_count<Argument>)], &argument, sizeof argument);
      };
      std::apply([&](const Arguments&... arguments) { (append(arguments), ...); }, bound.arguments);
    }
  }
  Erased(const Erased&) = delete;
  Erased& operator=(const Erased&) = delete;
  ~Erased() = default;

  [[nodiscard]] const Callable* callable() const { return &callable_; }

 private:
  template <class Element = T>
  using Key = KeyParts<decltype(detail::as_parts(std::declval<const Function&>()(std::declval<const Element&>())))>;

  // Nothing traced converts to a plain value, so this is false for concrete parameter types.
  static constexpr bool is_traceable() {
    using Element = const ir::TracedAs<T>&;
    if constexpr (!traced || !(std::is_trivially_copyable_v<Arguments> && ...)) {
      return false;
    } else if constexpr (kind == Callable::Kind::key) {
      return std::is_invocable_v<const F&, Element, const ir::TracedAs<Arguments>&...>;
    } else {
      return std::is_invocable_v<const F&, Element, Element, const ir::TracedAs<Arguments>&...>;
    }
  }

  template <class Parameter>
  static ir::TracedAs<Parameter> parameter(std::size_t& next) {
    const std::size_t first = std::exchange(next, next + word_count<Parameter>);
    return ir::from_words<Parameter>(ir::parameter_words(first, word_count<Parameter>));
  }

  static ir::WordIds record(const void* object) {
    const F& function = static_cast<const Function*>(object)->function;
    std::size_t next = 0;  // Braces evaluate in order.
    if constexpr (kind == Callable::Kind::key) {
      const std::tuple<ir::TracedAs<T>, ir::TracedAs<Arguments>...> inputs{parameter<T>(next),
                                                                           parameter<Arguments>(next)...};
      return Key<>::words_of(detail::as_parts(std::apply(function, inputs)));
    } else {
      const std::tuple<ir::TracedAs<T>, ir::TracedAs<T>, ir::TracedAs<Arguments>...> inputs{
          parameter<T>(next), parameter<T>(next), parameter<Arguments>(next)...};
      return ir::words_of(
          ir::as<std::conditional_t<kind == Callable::Kind::less, bool, T>>(std::apply(function, inputs)));
    }
  }

  static constexpr HostLoops loops = [] {
    if constexpr (kind == Callable::Kind::key) {
      return HostLoops{.extract = extract_keys<Function, In>};
    } else if constexpr (kind == Callable::Kind::less) {
      return comparator_loops<Function, In>();
    } else {
      return Scanner<Function, In, Out>::loops();
    }
  }();

  std::array<std::uint32_t, (word_count<Arguments> + ... + 0)> words_{};
  Callable callable_;
};

}  // namespace lanesort::detail
