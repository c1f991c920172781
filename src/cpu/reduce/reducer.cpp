#include "cpu/reduce/reducer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <lanesort/detail/host_loops.hpp>

namespace lanesort::cpu {
namespace {

using TermBlock = std::array<u128, compact_block>;

DType signed_type(std::uint32_t bytes) { return bytes == 4 ? DType::i32 : bytes == 8 ? DType::i64 : DType::i128; }

/// The first head from `position` on, or `limit` if that comes sooner.
std::size_t next_head(const BlockMask& heads, std::size_t position, std::size_t limit) {
  for (; position < limit; position += 64 - position % 64) {
    const std::uint64_t rest = heads[position / 64] >> position % 64;
    if (rest != 0) return std::min(position + std::countr_zero(rest), limit);
  }
  return limit;
}

/// `body(position)` for each bit that is set in `word(w)`, among the first `size` of a block.
template <class Word, class Body>
void for_each_bit(std::size_t size, const Word& word, const Body& body) {
  for (std::size_t w = 0; 64 * w < size; ++w) {
    std::uint64_t rest = word(w) & ~std::uint64_t{0} >> (64 - std::min<std::size_t>(size - 64 * w, 64));
    for (; rest != 0; rest &= rest - 1) body(64 * w + std::countr_zero(rest));
  }
}

}  // namespace

Reducer::Reducer(const Callable* callable, Reduction builtin, Element in, Element out)
    : callable_(callable), builtin_(builtin), in_(in), out_(out), total_(accumulator_for(out)) {
  if (callable != nullptr) {
    if (total_.type != out.type) format_.emplace(out.type, out.type);
    return;
  }
  total_ = element_for(format_.emplace(in.type, out.type).type());
  kernels_ = &reduce_kernels(builtin, is_signed_integer(out.type) ? signed_type(total_.bytes) : total_.type);
  const bool compares = builtin == Reduction::min || builtin == Reduction::max;
  wraps_terms_ = compares && is_integer(out.type) && out.bytes < 4 && in.type != out.type;
}

const void* Reducer::terms(const std::byte* in, std::size_t size, void* buffer) const {
  const void* const loaded = format_->load(in, 1, size, buffer);
  if (!wraps_terms_) return loaded;
  const std::uint32_t bits = (1U << 8 * out_.bytes) - 1;
  const std::uint32_t sign = is_signed_integer(out_.type) ? bits / 2 + 1 : 0;
  for (std::uint32_t& term : std::span(static_cast<std::uint32_t*>(buffer), size)) term = ((term & bits) ^ sign) - sign;
  return buffer;
}

void Reducer::total(const std::byte* in, std::size_t position, std::size_t size, std::byte* total) const {
  if (callable_ != nullptr) {
    return callable_->loops->scan(callable_->object, {.in = in, .size = size, .position = position, .total = total});
  }
  alignas(64) TermBlock buffer;
  kernels_->total(terms(in, size, &buffer), position, size, total);
}

void Reducer::run_totals(const std::byte* in, std::size_t position, std::size_t size, const BlockMask& heads,
                         std::size_t count, std::byte* totals) const {
  if (count == 1) return total(in, position, size, totals);
  if (callable_ == nullptr) {
    alignas(64) TermBlock buffer;
    alignas(64) TermBlock at_heads;
    kernels_->run_totals(terms(in, size, &buffer), size, heads, &at_heads);
    return compact_kernels().compress(reinterpret_cast<const std::byte*>(&at_heads), size, total_.bytes, heads, count,
                                      totals);
  }
  if (16 * count > size && in_.type == total_.type && !format_) return short_run_totals(in, size, heads, totals);
  for (std::size_t begin = 0, end = 0; begin < size; begin = end, totals += total_.bytes) {
    end = next_head(heads, begin + 1, size);
    total(in + begin * in_.bytes, position + begin, end - begin, totals);
  }
}

// A loop for each run would often be mispredicted. So each level of the tree is added for all runs, in place, which
// leaves a run's total in its last element.
void Reducer::short_run_totals(const std::byte* in, std::size_t size, const BlockMask& heads, std::byte* totals) const {
  const std::size_t bytes = total_.bytes;
  std::memcpy(totals, in, size * bytes);
  for (std::size_t half = 1; half < size; half *= 2) {
    const auto joined_middles = [&](std::size_t w) -> std::uint64_t {
      if (half >= 64) return 64 * w % (2 * half) == half ? ~heads[w] & 1 : 0;
      const std::uint64_t left_halves = ~std::uint64_t{0} / ((std::uint64_t{1} << half) + 1);
      return ~heads[w] & ~left_halves & left_halves << 1;
    };
    for_each_bit(size, joined_middles, [&](std::size_t middle) {
      const std::size_t end = next_head(heads, middle, std::min(middle + half, size));
      combine(totals + (middle - 1) * bytes, totals + (end - 1) * bytes);
    });
  }
  std::byte* out = totals;
  const auto end_run = [&](std::size_t end) {
    if (end != 0) std::memmove(std::exchange(out, out + bytes), totals + (end - 1) * bytes, bytes);
  };
  for_each_bit(
      size, [&](std::size_t w) { return heads[w]; }, end_run);
  end_run(size);
}

void Reducer::combine(const std::byte* left, std::byte* right) const {
  callable_ != nullptr ? callable_->loops->combine(callable_->object, left, right) : kernels_->combine(left, right);
}

void Reducer::total_from(const std::byte* element, std::byte* total) const {
  if (callable_ != nullptr) return callable_->loops->accumulator_from(element, total);
  Reducer(nullptr, builtin_, out_, out_).total(element, 0, 1, total);
}

void Reducer::store(const std::byte* totals, std::size_t count, std::byte* out, std::ptrdiff_t stride) const {
  if (format_ && !format_->writes_directly(stride)) return format_->store(totals, out, stride, count);
  if (stride == 1) return void(std::memcpy(out, totals, count * out_.bytes));
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(out + static_cast<std::ptrdiff_t>(i * out_.bytes) * stride, totals + i * out_.bytes, out_.bytes);
  }
}

}  // namespace lanesort::cpu
