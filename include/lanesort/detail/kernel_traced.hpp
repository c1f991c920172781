// What a user's kernel is given on a GPU. kernel_host.hpp has the same members for the CPU.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <lanesort/detail/kernel_call.hpp>

namespace lanesort {
namespace detail {

class TracedItem {
 public:
  explicit TracedItem(KernelScope& scope) : scope_(&scope) {}

  Val<std::int64_t> operator[](int dimension) const { return scope_->coordinate(dimension); }
  [[nodiscard]] Val<std::int64_t> flat() const { return scope_->flat(); }

  template <ir::Number X>
  [[nodiscard]] Var<ir::Plain<X>> var(const X& initial, ir::Source where = ir::Source::here()) const {
    return {initial, where};
  }

 private:
  KernelScope* scope_;
};

/// A subscript. Its constructor captures the source line, since `operator[]` cannot have default arguments.
struct Position {
  Position(const TracedItem& /*at*/, ir::Source where = ir::Source::here()) : source(where) {}
  template <ir::Number X>
  requires std::is_integral_v<ir::Plain<X>> Position(const X& x, ir::Source where = ir::Source::here())
      : index(ir::Subscript(x).id), source(where) {}

  ir::Id index = ir::no_id;
  ir::Source source;
};

/// The result of `array[i]`. Reading it loads the element, and assigning to it as a temporary stores.
template <class T>
class TracedElement : public ir::TracedAs<T> {
  using Value = ir::TracedAs<T>;

 public:
  TracedElement(KernelScope& scope, const ElementPlace& place)
      : Value(ir::from_words<T>(scope.load(place))), scope_(&scope), place_(place) {}
  TracedElement(const TracedElement&) = default;
  ~TracedElement() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator=(const Value& value) && { scope_->store(place_, ir::words_of(value)); }
  void operator=(const TracedElement& value) && { scope_->store(place_, ir::words_of(value)); }
  // Assigning to a named one stores nothing: `auto x = array[i]` is a copy of the element, as in C++.
  void operator=(const Value& value) & { Value::operator=(value); }
  void operator=(const TracedElement& value) & { Value::operator=(value); }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)

 private:
  KernelScope* scope_;
  ElementPlace place_;
};

template <class T>
class TracedAtomic {
 public:
  explicit TracedAtomic(const ir::Place& place) : place_(place) {}

  Val<T> load() const { return apply(ir::Op::atomic_load, ir::no_id); }
  void store(Val<T> value) const { place_.access(ir::Op::atomic_store, ir::Type::none, word(value)); }
  Val<T> add(Val<T> value) const { return apply(ir::Op::atomic_add, word(value)); }
  Val<T>(min)(Val<T> value) const { return extreme(ir::Op::atomic_min, value); }
  Val<T>(max)(Val<T> value) const { return extreme(ir::Op::atomic_max, value); }
  Val<T> bit_and(Val<T> value) const { return apply(ir::Op::atomic_and, word(value)); }
  Val<T> bit_or(Val<T> value) const { return apply(ir::Op::atomic_or, word(value)); }
  Val<T> exchange(Val<T> value) const { return apply(ir::Op::atomic_exchange, word(value)); }
  Val<T> compare_exchange(Val<T> expected, Val<T> value) const {
    return apply(ir::Op::atomic_compare_exchange, word(value), word(expected));
  }

 private:
  static ir::Id word(Val<T> value) { return ir::convert<std::uint32_t>(value); }

  [[nodiscard]] Val<T> apply(ir::Op op, ir::Id value, ir::Id expected = ir::no_id) const {
    return Val<std::uint32_t>::from_id(place_.access(op, ir::Type::u32, value, expected));
  }

  [[nodiscard]] Val<T> extreme(ir::Op op, Val<T> value) const {
    if constexpr (std::is_unsigned_v<T>) {
      return apply(op, word(value));
    } else {  // The IR compares only unsigned words.
      Var<T> old = load();
      const auto improves = [&] { return op == ir::Op::atomic_min ? value < old : old < value; };
      Var<bool> trying = improves();
      const auto attempt = [&] {
        const Val<T> expected = old;
        old = compare_exchange(expected, value);
        trying = old != expected && improves();
      };
      while_([&] { return Val<bool>(trying); }, attempt, place_.source);
      return old;
    }
  }

  ir::Place place_;
};

/// An array argument or a local array. `T` is const if it is read-only.
template <class T>
class TracedArray {
  using Value = std::remove_cv_t<T>;
  // The `const` makes a store to a read-only array fail to compile.
  using Result = std::conditional_t<std::is_const_v<T>, const ir::TracedAs<Value>, TracedElement<Value>>;

 public:
  using value_type = Value;

  TracedArray(KernelScope& scope, std::uint32_t number) : scope_(&scope), number_(number) {}

  Result operator[](Position i) const { return TracedElement<Value>(*scope_, {number_, i.index, i.source}); }
  [[nodiscard]] TracedAtomic<Value> atomic(Position i) const requires AtomicInteger<T> {
    return TracedAtomic<Value>(scope_->word({number_, i.index, i.source}));
  }

  [[nodiscard]] Val<std::int64_t> size() const { return scope_->size(number_); }
  [[nodiscard]] Val<std::int64_t> shape(int dimension) const { return scope_->extent(number_, dimension); }

 private:
  KernelScope* scope_;
  std::uint32_t number_;
};

class TracedSubgroup {
  using Word = Val<std::uint32_t>;

 public:
  explicit TracedSubgroup(KernelScope& scope) : scope_(&scope) {}

  [[nodiscard]] std::uint32_t width() const { return scope_->subgroup_width(); }
  [[nodiscard]] Word lane() const { return scope_->thread() & (width() - 1); }
  [[nodiscard]] Word id() const { return scope_->thread() >> std::countr_zero(width()); }

  template <class X>
  [[nodiscard]] auto shuffle(const X& value, Word lane, ir::Source where = ir::Source::here()) const {
    return ir::from_words<ir::Plain<X>>(scope_->shuffle(ir::Op::shuffle, ir::words_of(value), lane, where));
  }
  template <class X>
  [[nodiscard]] auto shuffle_xor(const X& value, Word mask, ir::Source where = ir::Source::here()) const {
    return ir::from_words<ir::Plain<X>>(scope_->shuffle(ir::Op::shuffle_xor, ir::words_of(value), mask, where));
  }
  template <class X>
  [[nodiscard]] auto shuffle_up(const X& value, Word distance, ir::Source where = ir::Source::here()) const {
    return ir::from_words<ir::Plain<X>>(scope_->shuffle(ir::Op::shuffle_up, ir::words_of(value), distance, where));
  }

  [[nodiscard]] Word count(Val<bool> condition, ir::Source where = ir::Source::here()) const {
    return scope_->count(condition, false, where);
  }
  [[nodiscard]] Word count_below(Val<bool> condition, ir::Source where = ir::Source::here()) const {
    return scope_->count(condition, true, where);
  }

 private:
  KernelScope* scope_;
};

class TracedGroup {
 public:
  explicit TracedGroup(KernelScope& scope) : scope_(&scope) {}

  [[nodiscard]] Val<std::uint32_t> id() const { return scope_->group_id(); }
  [[nodiscard]] Val<std::uint32_t> thread() const { return scope_->thread(); }
  [[nodiscard]] std::uint32_t size() const { return scope_->group_size(); }
  [[nodiscard]] TracedSubgroup subgroup() const { return TracedSubgroup(*scope_); }
  void barrier(ir::Source where = ir::Source::here()) const { scope_->barrier(where); }

  template <class T>
  [[nodiscard]] TracedArray<T> local(Extent count) const {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>);
    return {*scope_, scope_->declare_local(count, sizeof(T))};
  }

  template <ir::Number X>
  [[nodiscard]] Var<ir::Plain<X>> var(const X& initial, ir::Source where = ir::Source::here()) const {
    return {initial, where};
  }

 private:
  KernelScope* scope_;
};

}  // namespace detail

template <class T>
struct ir::PlainType<detail::TracedElement<T>> {
  using type = T;
};

}  // namespace lanesort
