// The references of the compactions and the reductions.
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "reference_calls.hpp"
#include "scan_tree.hpp"

namespace lanesort::cli {

using detail::ArrayRef;
using detail::Call;
using detail::Operation;
using detail::Reduction;

namespace {

template <class Float>
Float combine_floats(Reduction reduction, Float a, Float b) {
  if (reduction == Reduction::sum) return a + b;
  if (reduction == Reduction::product) return a * b;
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<Float>::quiet_NaN();
  const bool rises = a < b || (a == b && std::signbit(a));
  return rises == (reduction == Reduction::max) ? b : a;
}

/// Both are of the result's type, but f16 and bf16 keep the precision of f32.
Number combine(Reduction reduction, const Number& a, const Number& b) {
  if (a.type == DType::f64) return {a.type, 0, combine_floats(reduction, a.real, b.real)};
  if (is_float(a.type)) {
    return {a.type, 0, combine_floats(reduction, static_cast<float>(a.real), static_cast<float>(b.real))};
  }
  if (reduction == Reduction::sum) return {a.type, a.integer + b.integer};
  if (reduction == Reduction::product) return {a.type, a.integer * b.integer};
  const u128 sign = is_signed_integer(a.type) ? top_bit(DType::i128) : 0;
  const bool rises = (a.integer ^ sign) < (b.integer ^ sign);
  return rises == (reduction == Reduction::max) ? b : a;
}

/// Reduces parts of the slices of `in`, and writes the results to `out` in row-major order.
class Reducer {
 public:
  Reducer(const Call& call, const ArrayRef& in, int axis, const ArrayRef& out)
      : reduction_(call.reduction), from_(in.element.type), to_(out.element.type), in_(in, axis), out_(out, all_axes) {
    if (!call.init.empty()) init_ = read_number(call.init.data(), to_);
  }

  void add_result(std::int64_t slice, std::int64_t begin, std::int64_t end) {
    const auto term = [&](std::int64_t i) {
      std::array<std::byte, sizeof(u128)> converted{};
      write_number(read_number(in_.at(slice, i), from_), converted.data(), to_);
      return read_number(converted.data(), to_);
    };
    const auto op = [&](const Number& a, const Number& b) { return combine(reduction_, a, b); };
    Number result = begin == end ? *init_ : reduce_in_tree(begin, end, term, op);
    if (init_ && begin != end) result = op(*init_, result);
    if (std::isnan(result.real)) result.real = std::numeric_limits<double>::quiet_NaN();
    write_number(result, out_.at(0, written_++), to_);
  }

 private:
  Reduction reduction_;
  DType from_;
  DType to_;
  HostSlices in_;
  HostSlices out_;
  std::optional<Number> init_;
  std::int64_t written_ = 0;
};

/// The positions of the flagged elements, or of the runs' heads, among the first `length`.
std::vector<std::int64_t> kept_positions(const Call& call, const SortOptions& options, std::int64_t length) {
  const bool by_flags = call.operation == Operation::copy_if;
  const DType type = call.arrays[by_flags ? 1 : 0].element.type;
  const HostSlices keys(call.arrays[by_flags ? 1 : 0], all_axes);
  const auto is_kept = [&](std::int64_t i) {
    const std::byte* const key = keys.at(0, i);
    const Number number = read_number(key, type);
    if (by_flags) return number.integer != 0 || number.real != 0;
    return i == 0 || std::isnan(number.real) || comes_before(keys.at(0, i - 1), key, type, options) ||
           comes_before(key, keys.at(0, i - 1), type, options);
  };
  std::vector<std::int64_t> kept;
  for (std::int64_t i = 0; i < length; ++i) {
    if (is_kept(i)) kept.push_back(i);
  }
  return kept;
}

}  // namespace

void compact_elements(const Call& call, const SortOptions& options) {
  const bool has_two_inputs = call.operation == Operation::copy_if || call.operation == Operation::reduce_by_key;
  const HostSlices in(call.arrays[0], all_axes);
  const HostSlices out(call.arrays[has_two_inputs ? 2 : 1], all_axes);
  const std::int64_t length = segments_of(options, in.length())[0].second;
  std::vector<std::int64_t> offsets = kept_positions(call, options, length);
  const std::int64_t total = std::ssize(offsets);
  offsets.push_back(length);

  for (std::int64_t i = 0; i < total; ++i) out.set(0, i, in.at(0, offsets[i]));
  HostSlices(call.arrays.back(), all_axes).set_integer(0, 0, total);
  if (call.operation == Operation::run_length_encode) {
    const HostSlices written(call.arrays[2], all_axes);
    for (std::int64_t i = 0; i <= total; ++i) written.set_integer(0, i, offsets[i]);
  } else if (call.operation == Operation::reduce_by_key) {
    Reducer reducer(call, call.arrays[1], all_axes, call.arrays[3]);
    for (std::int64_t i = 0; i < total; ++i) reducer.add_result(0, offsets[i], offsets[i + 1]);
  }
}

void reduce_slices(const Call& call, const SortOptions& options) {
  const HostSlices in(call.arrays[0], options.axis);
  const Ranges segments = segments_of(options, in.length());
  Reducer reducer(call, call.arrays[0], options.axis, call.arrays[1]);
  for (std::int64_t slice = 0; slice < in.count(); ++slice) {
    for (const auto& [begin, end] : segments) reducer.add_result(slice, begin, end);
  }
}

}  // namespace lanesort::cli
