#include "reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

#include <lanesort/error.hpp>

#include "parallel.hpp"
#include "reference_calls.hpp"
#include "scan_tree.hpp"

namespace lanesort::cli {
namespace {

using detail::ArrayRef;
using detail::Call;
using detail::Operation;

u128 read_bits(const std::byte* place, DType type) {
  u128 bits = 0;
  std::memcpy(&bits, place, facts_of(type).bytes);
  return bits;
}

Number number_of(u128 bits, DType type) {
  if (type == DType::f64) return {type, 0, std::bit_cast<double>(static_cast<std::uint64_t>(bits))};
  if (type == DType::f32) return {type, 0, std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
  if (type == DType::f16) return {type, 0, static_cast<float>(std::bit_cast<f16>(static_cast<std::uint16_t>(bits)))};
  if (type == DType::bf16) return {type, 0, static_cast<float>(std::bit_cast<bf16>(static_cast<std::uint16_t>(bits)))};
  if (type == DType::boolean) return {type, bits != 0};
  const std::uint32_t spare = 128 - 8 * facts_of(type).bytes;
  bits <<= spare;
  return {type, is_signed_integer(type) ? static_cast<u128>(static_cast<i128>(bits) >> spare) : bits >> spare};
}

template <class T>
T as_float(const Number& n) {
  if (is_float(n.type)) return static_cast<T>(n.real);
  return is_signed_integer(n.type) ? static_cast<T>(static_cast<i128>(n.integer)) : static_cast<T>(n.integer);
}

/// A number that is less for a key that comes earlier, and equal for keys that tie. Keys of up to 8 bytes differ only
/// in its low 64 bits.
u128 ordinal_of(const std::byte* key, DType type, const SortOptions& options) {
  constexpr u128 last = ~u128{0};
  u128 bits = read_bits(key, type);
  const u128 sign = top_bit(type);
  if (type == DType::boolean) {
    bits = bits != 0;
  } else if (is_signed_integer(type)) {
    bits = bits < sign ? bits + sign : bits - sign;
  } else if (is_unsigned_integer(type)) {
    if (options.bits.end < 128) bits &= (u128{1} << options.bits.end) - 1;
    bits = options.bits.begin < 128 ? bits >> options.bits.begin : 0;
  } else {  // A float is a sign and a magnitude, whose bits order as an integer's do.
    const u128 magnitude = bits & ~sign;
    bits = bits < sign ? sign + magnitude : sign - magnitude - (options.signed_zeros ? 1 : 0);
    if (magnitude > infinity_bits(type) && options.nans == Nans::last) return last;
    if (magnitude > infinity_bits(type) && options.nans == Nans::largest) bits = last;
  }
  return options.descending ? last - bits : bits;
}

struct Item {
  std::uint64_t ordinal;
  std::int64_t position;
  bool operator<(const Item& other) const { return ordinal < other.ordinal; }
};

/// A long range takes a counting sort by each digit that varies, since `std::stable_sort` would hold up the benchmarks.
void sort_items(std::span<Item> items) {
  if (items.size() < (1U << 19)) return std::stable_sort(items.begin(), items.end());
  constexpr int digit_bits = 11;
  std::vector<Item> spare(items.size());
  std::span<Item> from = items;
  std::span<Item> to = spare;
  std::uint64_t varying = 0;
  for (const Item& item : items) varying |= item.ordinal ^ items[0].ordinal;
  for (int shift = 0; shift < 64; shift += digit_bits) {
    const auto digit_of = [shift](std::uint64_t ordinal) { return ordinal >> shift & ((1U << digit_bits) - 1); };
    if (digit_of(varying) == 0) continue;
    std::vector<std::size_t> next(1U << digit_bits);
    for (const Item& item : from) ++next[digit_of(item.ordinal)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (const Item& item : from) to[next[digit_of(item.ordinal)]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::ranges::copy(from, items.begin());
}

void write_indices(const HostSlices& indices, std::int64_t slice, std::span<const std::int64_t> order) {
  for_each_index(std::ssize(order), [&](std::int64_t i) { indices.set_integer(slice, i, order[i]); });
}

/// For each element of a row of `values`, the array of that element of all rows. It has `rank` dimensions.
std::vector<HostSlices> columns_of(const ArrayRef& values, std::size_t rank, int axis) {
  ArrayRef row = values;
  ArrayRef column = values;
  row.shape = row.strides = column.shape = column.strides = {};
  for (std::size_t d = 0; d < values.shape.size(); ++d) {
    (d < rank ? column : row).shape.push_back(values.shape[d]);
    (d < rank ? column : row).strides.push_back(values.strides[d]);
  }
  const HostSlices firsts(row, all_axes);
  std::vector<HostSlices> columns;
  for (std::int64_t i = 0; i < firsts.length(); ++i) {
    column.offset = firsts.at(0, i) - static_cast<std::byte*>(values.memory);
    columns.emplace_back(column, axis);
  }
  return columns;
}

/// The four sorts and `lexsort`.
void sort_slices(const Call& call, const SortOptions& options) {
  const Operation operation = call.operation;
  const Column only(call.arrays[0], std::nullopt);
  const std::span columns = operation == Operation::lexsort ? call.columns : std::span(&only, 1);
  const HostSlices first(call.arrays[0], options.axis);
  const HostSlices last(call.arrays.back(), options.axis);
  const std::vector<HostSlices> values = columns_of(call.arrays.back(), call.arrays[0].shape.size(), options.axis);
  const Ranges ranges = ranges_of(options, first.length());
  SortOptions own = options;
  for (std::int64_t slice = 0; slice < first.count(); ++slice) {
    std::vector<std::int64_t> order(ranges.empty() ? 0 : ranges.back().second);
    std::iota(order.begin(), order.end(), 0);
    Bytes keys;
    for (const Column& column : columns) {
      keys = HostSlices(column.keys(), options.axis).read(slice);
      own.descending = column.descending().value_or(options.descending);
      for (const auto& [begin, end] : ranges) {
        sort_positions(std::span(order).subspan(begin, end - begin), keys, column.keys().element.type, own);
      }
    }

    if (operation == Operation::sort || operation == Operation::sort_copy) {
      last.gather(slice, keys, order);
    } else if (operation == Operation::sort_by_key) {
      first.gather(slice, keys, order);
      for (const HostSlices& column : values) column.gather(slice, column.read(slice), order);
    } else {
      write_indices(last, slice, order);
    }
  }
}

void search_slices(const Call& call, const SortOptions& options) {
  const DType type = call.arrays[0].element.type;
  const int axis = call.arrays[0].shape.size() == 1 ? all_axes : -1;
  const HostSlices sorted(call.arrays[0], axis);
  const HostSlices needles(call.arrays[1], axis);
  const HostSlices indices(call.arrays[2], axis);
  std::vector<u128> keys(ranges_of(options, sorted.length())[0].second);
  std::vector<std::int64_t> places(needles.length());
  for (std::int64_t slice = 0; slice < sorted.count(); ++slice) {
    for_each_index(std::ssize(keys), [&](std::int64_t i) { keys[i] = ordinal_of(sorted.at(slice, i), type, options); });
    for_each_index(needles.length(), [&](std::int64_t i) {
      const u128 needle = ordinal_of(needles.at(slice, i), type, options);
      const auto precedes = [&](u128 key) { return call.side == Side::left ? key < needle : key <= needle; };
      places[i] = std::partition_point(keys.begin(), keys.end(), precedes) - keys.begin();
    });
    write_indices(indices, slice, places);
  }
}

/// `Sum` is the type that it sums in: `float` or `double` by the tree, or `u128` in a plain loop.
template <class Sum>
void scan_slices(const Call& call, const SortOptions& options) {
  const DType from = call.arrays[0].element.type;
  const DType to = call.arrays[1].element.type;
  const HostSlices in(call.arrays[0], options.axis);
  const HostSlices out(call.arrays[1], options.axis);
  const Ranges ranges = ranges_of(options, in.length());
  const bool exclusive = call.operation == Operation::exclusive_scan;
  const Number init = exclusive ? read_number(call.init.data(), to) : Number{};
  for (std::int64_t slice = 0; slice < in.count(); ++slice) {
    const auto term = [&](std::int64_t i) {
      const Number number = read_number(in.at(slice, i), from);
      return from == to ? number : number_of(bits_of(number, to), to);
    };
    if constexpr (std::is_same_v<Sum, u128>) {
      for (const auto& [begin, end] : ranges) {
        u128 sum = init.integer;
        for (std::int64_t i = begin; i < end; ++i) {
          const u128 before = std::exchange(sum, sum + term(i).integer);
          write_number({to, exclusive ? before : sum}, out.at(slice, i), to);
        }
      }
    } else {
      const Sum start = as_float<Sum>(init);
      std::vector<Sum> sums(in.length());
      for (std::int64_t i = 0; i < in.length(); ++i) sums[i] = as_float<Sum>(term(i));
      for (const auto& [begin, end] : ranges) {
        scan_in_tree(sums, begin, end, exclusive ? &start : nullptr, std::plus());
        for (std::int64_t i = begin; i < end; ++i) {
          const Sum sum = std::isnan(sums[i]) ? std::numeric_limits<Sum>::quiet_NaN() : sums[i];
          write_number({DType::f64, 0, sum}, out.at(slice, i), to);
        }
      }
    }
  }
}

}  // namespace

void run_reference(const Call& call, const SortOptions& options) {
  const DType last = call.arrays.back().element.type;
  switch (call.operation) {
    case Operation::sort:
    case Operation::sort_copy:
    case Operation::argsort:
    case Operation::sort_by_key:
    case Operation::lexsort:
      return sort_slices(call, options);
    case Operation::searchsorted:
      return search_slices(call, options);
    case Operation::inclusive_scan:
    case Operation::exclusive_scan:
      if (last == DType::f64) return scan_slices<double>(call, options);
      return is_float(last) ? scan_slices<float>(call, options) : scan_slices<u128>(call, options);
    case Operation::top_k:
    case Operation::kth:
    case Operation::kth_values:
      return select_rows(call, options);
    case Operation::merge:
    case Operation::merge_by_key:
      return merge_slices(call, options);
    case Operation::take:
    case Operation::take_along_axis:
      return take_elements(call, options);
    case Operation::copy_if:
    case Operation::unique:
    case Operation::run_length_encode:
    case Operation::reduce_by_key:
      return compact_elements(call, options);
    case Operation::reduce:
      return reduce_slices(call, options);
    default:
      throw Unsupported("this call has no reference");
  }
}

bool comes_before(const std::byte* a, const std::byte* b, DType type, const SortOptions& options) {
  return ordinal_of(a, type, options) < ordinal_of(b, type, options);
}

void sort_positions(std::span<std::int64_t> positions, const Bytes& keys, DType type, const SortOptions& options) {
  const std::int64_t count = std::ssize(positions);
  const std::int64_t bytes = facts_of(type).bytes;
  std::vector<Item> items(count);
  Item* const first = items.data();
  for (int shift = 0; shift < 8 * bytes; shift += 64) {  // 128-bit keys are sorted by each half, the low one first.
    for_each_index(count, [&](std::int64_t i) {
      const u128 ordinal = ordinal_of(&keys[positions[i] * bytes], type, options);
      items[i] = {static_cast<std::uint64_t>(ordinal >> shift), positions[i]};
    });
    int parts = threads_for(count);
    for_each_part(count, parts, [&](std::int64_t begin, std::int64_t end) {
      sort_items({first + begin, first + end});
    });
    while ((parts /= 2) > 0) {
      for_each_part(count, parts, [&](std::int64_t begin, std::int64_t end) {
        std::inplace_merge(first + begin, std::is_sorted_until(first + begin, first + end), first + end);
      });
    }
    for_each_index(count, [&](std::int64_t i) { positions[i] = items[i].position; });
  }
}

Ranges segments_of(const SortOptions& options, std::int64_t length) {
  const auto counted = [&](std::int64_t most) {
    return options.count ? std::clamp<std::int64_t>(HostSlices(*options.count, all_axes).integer(0, 0), 0, most) : most;
  };
  if (!options.segments.begins()) return {{0, counted(length)}};

  const int shift = options.segments.ends() ? 0 : 1;
  const HostSlices begins(*options.segments.begins(), all_axes);
  const HostSlices ends(options.segments.ends().value_or(*options.segments.begins()), all_axes);
  Ranges segments(std::max<std::int64_t>(begins.length() - shift, 0));
  for (std::int64_t i = counted(std::ssize(segments)); i-- > 0;) {
    segments[i] = {begins.integer(0, i), ends.integer(0, i + shift)};
  }
  return segments;
}

Ranges ranges_of(const SortOptions& options, std::int64_t length) {
  if (!options.segments.begins()) return segments_of(options, length);
  std::vector<std::int64_t> end_by_begin(length);
  for (const auto& [begin, end] : segments_of(options, length)) {
    if (begin < end) end_by_begin[begin] = end;
  }
  Ranges ranges;
  for (std::int64_t begin = 0; begin < length; begin = ranges.back().second) {
    ranges.emplace_back(begin, std::max(end_by_begin[begin], begin + 1));
  }
  return ranges;
}

Number read_number(const std::byte* place, DType type) { return number_of(read_bits(place, type), type); }

u128 bits_of(const Number& number, DType type) {
  if (type == DType::f64) return std::bit_cast<std::uint64_t>(as_float<double>(number));
  if (type == DType::f32) return std::bit_cast<std::uint32_t>(as_float<float>(number));
  if (type == DType::f16) return f16(as_float<float>(number)).bits;
  if (type == DType::bf16) return bf16(as_float<float>(number)).bits;
  if (type == DType::boolean) return number.integer != 0 || number.real != 0;
  if (!is_float(number.type)) return number.integer;
  const u128 magnitude = std::isfinite(number.real) ? static_cast<u128>(std::fmod(std::abs(number.real), 0x1p128)) : 0;
  return number.real < 0 ? -magnitude : magnitude;
}

void write_number(const Number& number, std::byte* place, DType type) {
  const u128 bits = bits_of(number, type);
  std::memcpy(place, &bits, facts_of(type).bytes);
}

HostSlices::HostSlices(const ArrayRef& array, int axis)
    : first_(static_cast<std::byte*>(array.memory) + array.offset),
      bytes_(array.element.bytes),
      type_(array.element.type) {
  const auto rank = static_cast<int>(array.shape.size());
  for (int d = 0; d < rank; ++d) {
    Dimensions& own = axis == all_axes || d == (axis + rank) % rank ? within_ : between_;
    own.shape.push_back(array.shape[d]);
    own.strides.push_back(array.strides[d]);
    own.size *= array.shape[d];
  }
}

std::int64_t HostSlices::Dimensions::offset_of(std::int64_t index) const {
  std::int64_t offset = 0;
  for (std::size_t d = shape.size(); d > 1; --d) {
    offset += index % shape[d - 1] * strides[d - 1];
    index /= shape[d - 1];
  }
  return shape.size() == 0 ? 0 : offset + index * strides[0];
}

std::byte* HostSlices::at(std::int64_t slice, std::int64_t i) const {
  return first_ + (between_.offset_of(slice) + within_.offset_of(i)) * bytes_;
}

std::int64_t HostSlices::integer(std::int64_t slice, std::int64_t i) const {
  return static_cast<std::int64_t>(read_number(at(slice, i), type_).integer);
}

void HostSlices::set_integer(std::int64_t slice, std::int64_t i, std::int64_t value) const {
  std::memcpy(at(slice, i), &value, bytes_);
}

void HostSlices::set(std::int64_t slice, std::int64_t i, const std::byte* element) const {
  element != nullptr ? std::memcpy(at(slice, i), element, bytes_) : std::memset(at(slice, i), 0, bytes_);
}

Bytes HostSlices::read(std::int64_t slice, std::int64_t bytes) const {
  Bytes elements(length() * bytes);
  for_each_index(length(), [&](std::int64_t i) { std::memcpy(&elements[i * bytes], at(slice, i), bytes); });
  return elements;
}

void HostSlices::gather(std::int64_t slice, const Bytes& elements, std::span<const std::int64_t> order) const {
  for_each_index(std::ssize(order),
                 [&](std::int64_t i) { std::memcpy(at(slice, i), &elements[order[i] * bytes_], bytes_); });
}

}  // namespace lanesort::cli
