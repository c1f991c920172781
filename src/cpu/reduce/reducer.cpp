#include "cpu/reduce/reducer.hpp"

#include <array>
#include <bit>
#include <cstring>

#include <lanesort/detail/host_loops.hpp>

namespace lanesort::cpu {
namespace {

using TermBlock = std::array<u128, compact_block>;

DType signed_type(std::uint32_t bytes) { return bytes == 4 ? DType::i32 : bytes == 8 ? DType::i64 : DType::i128; }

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
  std::size_t begin = 0;
  const auto end_run = [&](std::size_t end) {
    if (end == 0) return;
    total(in + begin * in_.bytes, position + begin, end - begin, totals);
    totals += total_.bytes;
    begin = end;
  };
  for (std::size_t w = 0; w < heads.size(); ++w) {
    for (std::uint64_t rest = heads[w]; rest != 0; rest &= rest - 1) end_run(64 * w + std::countr_zero(rest));
  }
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
