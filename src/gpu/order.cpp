#include "gpu/order.hpp"

#include <algorithm>

#include "kernel/tracer.hpp"

namespace lanesort::gpu {
namespace {

/// The ones that word `w` of a number of `bits` bits has when it is as large as can be.
std::uint32_t ones_in_word(std::uint32_t bits, std::size_t w) {
  return bits >= 32 * (w + 1) ? ~0U : bits <= 32 * w ? 0U : (1U << bits % 32) - 1;
}

/// Flips the sign bit and, for a descending order, all bits. It is its own inverse.
Words flip_integer(Words words, std::uint32_t bits, bool is_signed, bool descending) {
  for (std::size_t w = 0; w < words.size(); ++w) {
    const std::uint32_t sign = is_signed && w + 1 == words.size() ? 1U << (bits - 1) % 32 : 0;
    words[w] ^= sign ^ (descending ? ones_in_word(bits, w) : 0);
  }
  return words;
}

Words bit_range(const Words& key, std::uint32_t begin, std::uint32_t bits) {
  Words words;
  for (std::size_t w = 0; w == 0 || 32 * w < bits; ++w) {
    const std::size_t low = begin / 32 + w;
    U32 word = low < key.size() ? key[low] >> begin % 32 : U32(0);
    if (begin % 32 != 0 && low + 1 < key.size()) word |= key[low + 1] << (32 - begin % 32);
    words.push_back(word & ones_in_word(bits, w));
  }
  return words;
}

/// Counts up or down from the middle of the range by the magnitude, so the two zeros meet, and low digits that are
/// zero in every key stay so whatever the sign.
template <class T>
Val<T> encode_float(Val<T> key, const DTypeFacts& type, const KeyOrder& order) {
  const T sign = T{1} << (8 * type.bytes - 1);
  const T infinity = (sign - 1) >> type.mantissa_bits << type.mantissa_bits;
  const Val<T> magnitude = key & (sign - 1);
  const Bool falls = order.descending ? key < sign : key >= sign;
  const Val<T> code = select(falls, (order.signed_zeros ? sign - 1 : sign) - magnitude, sign + magnitude);
  if (order.nans == Nans::by_sign) return code;
  const T above_infinity = sign + infinity + (T{1} << (type.mantissa_bits - 1));
  return select(magnitude > infinity, order.descending && order.nans == Nans::largest ? T{0} : above_infinity, code);
}

}  // namespace

void Code::append(const Code& higher) {
  const std::uint32_t shift = bits % 32;
  for (const U32& word : higher.words) {
    if (shift != 0) words.back() |= word << shift;
    words.push_back(shift == 0 ? word : word >> (32 - shift));
  }
  bits += higher.bits;
  words.resize((bits + 31) / 32);
}

std::uint32_t code_bits(DType type, const KeyOrder& order) {
  if (order.end_bit != 0) return std::max(order.end_bit - order.begin_bit, 1);
  return type == DType::boolean ? 1 : 8 * facts_of(type).bytes;
}

Code encode(const Words& key, DType type, const KeyOrder& order) {
  const std::uint32_t bits = code_bits(type, order);
  if (type == DType::f64) {
    const Index code = encode_float(join(key[0], key[1]), facts_of(type), order);
    return {{code.low(), code.high()}, bits};
  }
  if (is_float(type)) return {{encode_float(key[0], facts_of(type), order)}, bits};
  Words words = key;
  if (type == DType::boolean) words = {key[0] != 0};
  if (order.end_bit != 0) words = bit_range(key, order.begin_bit, order.end_bit - order.begin_bit);
  return {flip_integer(words, bits, is_signed_integer(type), order.descending), bits};
}

Ordering ordering_of(const Problem& problem, const Outlook& outlook) {
  return {problem.in.element, problem.order, problem.callable, outlook.callable};
}

Ordering Ordering::of_codes() const {
  Ordering codes = is_comparator() ? *this : Ordering{};
  codes.encoded_bits = code_bits();
  codes.key = {DType::opaque, 4 * code_words(), code_words() % 2 == 0 ? 8U : 4U};
  return codes;
}

std::uint32_t Ordering::code_bits() const {
  if (encoded_bits != 0) return encoded_bits;
  if (callable == nullptr) return gpu::code_bits(key.type, order);
  if (is_comparator()) return 32 * static_cast<std::uint32_t>(traced->words_read.size());
  std::uint32_t bits = 0;
  for (const DType part : callable->key_parts) bits += gpu::code_bits(part, order);
  return bits;
}

bool Ordering::is_invertible() const {
  if (encoded_bits != 0) return true;
  if (is_comparator()) return code_words() == words_in(key.bytes);
  return callable == nullptr && is_integer(key.type) && order.end_bit == 0;
}

Words bind_callable(Binder& binder, const Callable* callable, const TracedCallable* traced) {
  Words arguments;
  if (!binder.setting(callable != nullptr)) return arguments;
  binder.note(traced->identity);
  for (const std::uint32_t word : callable->arguments) {
    const U32 argument = binder.scalar(word);
    if (binder.tracing()) arguments.push_back(argument);
  }
  return arguments;
}

Order Ordering::bind(Binder& binder) const {
  Order result;
  result.ordering_ = *this;
  KeyOrder& options = result.ordering_.order;
  options.stable = true;
  if (callable == nullptr && !is_float(key.type)) {  // So that options that change nothing compile nothing.
    options.nans = Nans::last;
    options.signed_zeros = false;
  }
  binder.setting(options);
  binder.setting(std::array<std::uint32_t, 3>{static_cast<std::uint32_t>(key.type), key.bytes, encoded_bits});
  result.arguments_ = bind_callable(binder, callable, traced);
  return result;
}

Words Order::encode(const Words& key) const {
  const Ordering& o = ordering_;
  if (o.encoded_bits != 0) return key;
  if (o.callable == nullptr) return gpu::encode(key, o.key.type, o.order).words;
  if (o.is_comparator()) {
    Words code;
    for (const std::uint32_t w : o.traced->words_read) code.push_back(key[w]);
    return code;
  }
  Words inputs = key;
  inputs.insert(inputs.end(), arguments_.begin(), arguments_.end());
  const Words results = ir::call(o.traced->function, inputs);
  Code code;
  auto end = results.end();
  for (std::size_t part = o.callable->key_parts.size(); part-- > 0;) {
    const DType type = o.callable->key_parts[part];
    const auto begin = end - words_in(facts_of(type).bytes);
    code.append(gpu::encode({begin, end}, type, o.order));
    end = begin;
  }
  return code.words;
}

Words Order::decode(const Words& code) const {
  const Ordering& o = ordering_;
  if (o.encoded_bits != 0 || o.is_comparator()) return code;
  return flip_integer(code, o.code_bits(), is_signed_integer(o.key.type), o.order.descending);
}

Bool Order::less(const Words& a, const Words& b) const {
  if (!ordering_.is_comparator()) return unsigned_less(a, b);
  const TracedCallable& comparator = *ordering_.traced;
  Words inputs(2 * comparator.element_words);
  for (std::size_t w = 0; w < a.size(); ++w) {
    inputs[comparator.words_read[w]] = ordering_.order.descending ? b[w] : a[w];
    inputs[comparator.element_words + comparator.words_read[w]] = ordering_.order.descending ? a[w] : b[w];
  }
  inputs.insert(inputs.end(), arguments_.begin(), arguments_.end());
  return ir::call(comparator.function, inputs)[0] != 0;
}

}  // namespace lanesort::gpu
