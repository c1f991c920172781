#include "support/order_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include <lanesort/error.hpp>

#include "api/describe.hpp"
#include "api/prepared.hpp"

namespace lanesort::test {
namespace {

using Slice = std::vector<std::byte*>;

class OrderCheck {
 public:
  OrderCheck(const Device& device, const UserOrder& order, const OrderCase& c, Random& random)
      : device_(device), order_(order), c_(c), random_(random), extent_(device, c.extent, random) {
    const bool in_place = is(Operation::sort) || is(Operation::sort_by_key);
    const Strides written = writable(c.strides);
    const Element index = element_for(one_of(random, {DType::i32, DType::u64}));
    Shape cut = c.shape;
    if (is(Operation::top_k) || is(Operation::searchsorted)) cut[resolve_axis(c.options.axis, cut.size())] = c.k;
    const auto add = [&](Element element, const Shape& shape, Strides strides, const Bytes& elements = {}) {
      arrays_.emplace_back(device, element, shape, strides, random, elements);
    };

    add(order.element, c.shape, in_place || is(Operation::searchsorted) ? written : c.strides,
        make(c.shape, is(Operation::searchsorted)));
    if (is(Operation::sort_copy) || is(Operation::top_k)) add(order.element, cut, written);
    if (is(Operation::searchsorted)) add(order.element, cut, c.strides, make(cut, false));
    if (is(Operation::sort_by_key)) add({DType::opaque, c.value_bytes}, cut, written);
    if (!in_place && !is(Operation::sort_copy)) add(index, cut, written);
  }

  testing::AssertionResult run() {
    std::vector<detail::ArrayRef> arrays;
    for (const Mirror& mirror : arrays_) arrays.push_back(mirror.array());
    const detail::Call call = {c_.operation, arrays, order_.callable, {}, is(Operation::top_k) ? c_.k : 0, {}, c_.side};
    SortOptions options = extent_.added_to(c_.options);
    const auto scratch_bytes = static_cast<std::int64_t>(detail::summarize(call, options).scratch_bytes);
    const Array<std::byte> scratch = to_device(device_, random_bytes(scratch_bytes, random_));
    if (below(random_, 2) == 0) options.scratch = scratch.erased();
    run_call(call, options, c_.way);

    std::vector<std::vector<Slice>> slices;
    for (Mirror& mirror : arrays_) slices.push_back(mirror.slices(c_.options.axis));
    for (std::size_t s = 0; s < slices[0].size(); ++s) {
      if (is(Operation::searchsorted)) {
        expect_places(slices[0][s], slices[1][s], slices[2][s]);
      } else if (order_.before) {
        expect_sorted(slices[0][s], slices[slices.size() > 1 ? 1 : 0][s], slices.back()[s]);
      } else if (!expect_permuted(slices[0][s], slices.back()[s], s)) {
        return testing::AssertionFailure() << "slice " << s << " is no permutation of what it was";
      }
    }
    for (const Mirror& mirror : arrays_) {
      if (auto result = mirror.matches(); !result) return result;
    }
    return testing::AssertionSuccess();
  }

 private:
  [[nodiscard]] bool is(Operation operation) const { return c_.operation == operation; }
  [[nodiscard]] std::size_t bytes() const { return order_.element.bytes; }
  [[nodiscard]] std::size_t last_bytes() const { return arrays_.back().array().element.bytes; }
  [[nodiscard]] bool before(const std::byte* a, const std::byte* b) const {
    return order_.before(a, b, c_.options.descending);
  }

  [[nodiscard]] Bytes make(const Shape& shape, bool sorted_rows) const {
    const std::int64_t size = detail::ArrayRef{.shape = shape}.size();
    Bytes elements = random_bytes(size * order_.element.bytes, random_);
    Slice places;
    for (std::int64_t i = 0; i < size; ++i) order_.make(places.emplace_back(&elements[i * bytes()]), random_);
    const std::int64_t length = shape[shape.size() - 1];
    for (auto row = places.begin(); sorted_rows && row != places.end(); row += length) {
      std::stable_sort(row, row + length, [&](auto a, auto b) { return before(a, b); });
    }
    return joined(places, bytes());
  }

  static Bytes joined(const Slice& places, std::size_t bytes) {
    Bytes all;
    for (const std::byte* place : places) all.insert(all.end(), place, place + bytes);
    return all;
  }

  static void move(const Slice& from, const std::vector<std::int64_t>& order, const Slice& to, std::size_t bytes) {
    const Bytes old = joined(from, bytes);
    for (std::size_t i = 0; i < std::min(order.size(), to.size()); ++i)
      std::memcpy(to[i], &old[order[i] * bytes], bytes);
  }

  void expect_order(const std::vector<std::int64_t>& order, const Slice& keys, const Slice& second,
                    const Slice& last) const {
    if (is(Operation::sort_by_key)) move(last, order, last, last_bytes());
    if (!is(Operation::argsort)) move(keys, order, is(Operation::sort_by_key) ? keys : second, bytes());
    if (!is(Operation::argsort) && !is(Operation::top_k)) return;
    for (std::size_t i = 0; i < std::min(order.size(), last.size()); ++i) std::memcpy(last[i], &order[i], last_bytes());
  }

  void expect_sorted(const Slice& keys, const Slice& second, const Slice& last) const {
    std::vector<std::int64_t> order;
    for (const auto& [begin, end] : extent_.ranges(std::ssize(keys))) {
      for (std::int64_t i = begin; i < end; ++i) order.push_back(i);
      std::stable_sort(order.begin() + begin, order.end(), [&](auto a, auto b) { return before(keys[a], keys[b]); });
    }
    expect_order(order, keys, second, last);
  }

  /// Learns the order from the call's last array, whose elements are positions or are all different.
  bool expect_permuted(const Slice& keys, const Slice& last, std::size_t slice) {
    if (result_.empty()) {
      const detail::ArrayRef& array = arrays_.back().array();
      result_.resize(array.size() * last_bytes());
      detail::copy(c_.options.axis == 0 ? detail::transpose(array) : array,
                   detail::make_array({}, result_.data(), 0, array.element, true, {array.size()}));
    }
    std::vector<std::int64_t> order;
    for (const auto& [begin, end] : extent_.ranges(std::ssize(keys))) {
      std::map<Bytes, std::int64_t> unused;
      for (std::int64_t i = begin; i < end; ++i) {
        const auto* const name = is(Operation::argsort) ? reinterpret_cast<std::byte*>(&i) : last[i];
        unused[{name, name + last_bytes()}] = i;
      }
      for (std::int64_t i = begin; i < end; ++i) {
        const std::byte* const name = &result_[(slice * keys.size() + i) * last_bytes()];
        const auto found = unused.extract({name, name + last_bytes()});
        if (!found) return false;
        order.push_back(found.mapped());
      }
    }
    expect_order(order, keys, keys, last);
    return true;
  }

  void expect_places(const Slice& sorted, const Slice& needles, const Slice& indices) const {
    const auto end = sorted.begin() + extent_.ranges(std::ssize(sorted))[0].second;
    const auto compare = [&](const std::byte* a, const std::byte* b) { return before(a, b); };
    for (std::size_t i = 0; i < needles.size(); ++i) {
      const auto [left, right] = std::equal_range(sorted.begin(), end, needles[i], compare);
      const std::int64_t place = (c_.side == Side::left ? left : right) - sorted.begin();
      std::memcpy(indices[i], &place, last_bytes());
    }
  }

  const Device& device_;
  const UserOrder& order_;
  const OrderCase& c_;
  Random& random_;
  ExtentOnDevice extent_;
  std::vector<Mirror> arrays_;
  Bytes result_;
};

}  // namespace

testing::AssertionResult orders_right(const Device& device, const UserOrder& order, const OrderCase& c,
                                      Random& random) {
  const std::string text = fmt::format(
      " in {} of {} elements of {} bytes, axis {}, descending {}, algorithm {}, strides {}, {} segments, count {}, k "
      "{}",
      detail::name_of(c.operation), to_string(c.shape), order.element.bytes, c.options.axis, c.options.descending,
      c.options.algorithm.index(), static_cast<int>(c.strides), c.extent.segments.value_or(Ranges{}).size(),
      c.extent.count.value_or(-1), c.k);
  try {
    return OrderCheck(device, order, c, random).run() << text;
  } catch (const Error& error) {
    return testing::AssertionFailure() << error.what() << text;
  }
}

}  // namespace lanesort::test
