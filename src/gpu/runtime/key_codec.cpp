#include "gpu/runtime/key_codec.hpp"

#include <algorithm>

#include "kernel/tracer.hpp"

namespace lanesort::gpu {
namespace {

/// Word `w` of 2^`bits` - 1.
std::uint32_t ones_in_word(std::uint32_t bits, std::size_t w) {
  return bits >= 32 * (w + 1) ? ~0U : bits <= 32 * w ? 0U : (1U << bits % 32) - 1;
}

/// Flips the sign bit and the bits of `flip`. It is its own inverse.
Words flip_integer(Words words, std::uint32_t bits, bool is_signed, U32 flip) {
  for (std::size_t w = 0; w < words.size(); ++w) {
    const std::uint32_t sign = is_signed && w + 1 == words.size() ? 1U << (bits - 1) % 32 : 0;
    words[w] ^= sign ^ (flip & ones_in_word(bits, w));
  }
  return words;
}

std::uint32_t flip_of(const KeyOrder& order) { return order.descending ? ~0U : 0; }
std::uint32_t nans_last_of(const KeyOrder& order) { return order.descending && order.nans == Nans::largest ? 0 : ~0U; }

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

/// A float's code is the middle of the range plus or minus its magnitude. So both zeros get one code, and low digits
/// that are zero in every key stay zero whatever the sign, which lets a radix sort skip them.
template <class T>
class FloatCodes {
 public:
  FloatCodes(DType type, const TracedOrder& order)
      : order_(order.fixed),
        sign_(T{1} << (8 * facts_of(type).bytes - 1)),
        infinity_((sign_ - 1) >> facts_of(type).mantissa_bits << facts_of(type).mantissa_bits),
        falling_zero_(order_.signed_zeros ? sign_ - 1 : sign_),
        falling_sign_(as_top_word(~order.flip) & sign_),
        descends_(order.flip != 0),
        nans_last_(order.nans_last != 0),
        nan_(as_top_word(order.nans_last) & (sign_ + infinity_ + (T{1} << (facts_of(type).mantissa_bits - 1)))) {}

  [[nodiscard]] Val<T> encode(Val<T> key) const {
    const Val<T> magnitude = key & (sign_ - 1);
    const Val<T> code = select(falls(key), falling_zero_ - magnitude, sign_ + magnitude);
    return order_.nans == Nans::by_sign ? code : select(magnitude > infinity_, nan_, code);
  }

  // Flipped so that the sign bit is set where codes rise, the keys below a code are one range, apart from NaNs.
  [[nodiscard]] std::function<Bool(Val<T>)> precedes(Val<T> code, bool or_equal) const {
    constexpr T ones = ~T{0};
    const Bool rises = or_equal ? code >= sign_ : code > sign_;
    const Bool after_nans = or_equal ? code >= nan_ : code > nan_;
    const Bool nans_last = order_.nans == Nans::by_sign ? Bool(false) : nans_last_;
    const T falling_end = or_equal ? sign_ - 1 : sign_;  // Included in the range if the code is.
    const Val<T> begin = select(rises, T{0}, min(falling_zero_ - code + T{or_equal ? 0U : 1U}, falling_end));
    const Val<T> span = select(nans_last && after_nans, ones, select(rises, code, falling_end) - begin);
    const Val<T> most_magnitude = select(U32(after_nans) == U32(nans_last), ones, infinity_);
    return [=, *this](Val<T> key) {
      const Val<T> offset = (key ^ falling_sign_) - begin;
      const Bool in_range = or_equal ? offset <= span : offset < span;
      if (order_.nans == Nans::by_sign) return in_range;
      const Bool is_exception = (key & (sign_ - 1)) > most_magnitude;
      return (in_range && !is_exception) || (is_exception && !nans_last);
    };
  }

  // All NaNs share one code, which leaves many unused. So the codes above zero can move up, to make room for its tags.
  // A tag lies above the key's sign bit.
  [[nodiscard]] Val<T> encode_with_tag(Val<T> key, U32 tag) const {
    const Val<T> doubled = key * T{2};
    const Val<T> low_bits = Val<T>(tag * 2) + (key >> sign_bit);
    Val<T> code = select(falls(key), (falling_zero_ + falling_sign_) - key, key + (tags + falling_sign_));
    if (!order_.signed_zeros) code = select(doubled == T{0}, low_bits + sign_, code);
    return select(doubled > 2 * infinity_, low_bits + tagged_nan(), code);
  }
  [[nodiscard]] KeyCodec::Decoded decode_with_tag(Val<T> code) const {
    const Val<T> number = select(code < sign_, (falling_zero_ + falling_sign_) - code, code - (tags + falling_sign_));
    const Val<T> key = select(code - sign_ < tags, code << sign_bit, number);
    return {code - tagged_nan() < tags, U32(code & (tags - 1)) >> 1, to_words(key)};
  }

 private:
  static constexpr T tags = 1 << 17;
  static constexpr std::uint32_t sign_bit = 8 * sizeof(T) - 1;

  static Val<T> as_top_word(U32 word) { return Val<T>(word) << (8 * sizeof(T) - 32); }
  [[nodiscard]] Bool falls(Val<T> key) const { return U32(key >= sign_) != U32(descends_); }
  [[nodiscard]] Val<T> tagged_nan() const { return select(nans_last_, nan_ + tags, T{0}); }

  KeyOrder order_;
  T sign_;
  T infinity_;
  T falling_zero_;
  Val<T> falling_sign_;  // Of the keys whose codes fall as their magnitudes rise.
  Bool descends_;
  Bool nans_last_;
  Val<T> nan_;
};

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

TracedOrder TracedOrder::bind(Binder& binder, const KeyOrder& order, bool has_floats) {
  const KeyOrder fixed{.nans = has_floats && order.nans == Nans::by_sign ? Nans::by_sign : Nans::last,
                       .signed_zeros = has_floats && order.signed_zeros,
                       .begin_bit = order.begin_bit,
                       .end_bit = order.end_bit};
  TracedOrder traced{binder.setting(fixed), binder.scalar(flip_of(order))};
  if (has_floats) traced.nans_last = binder.scalar(nans_last_of(order));
  return traced;
}

Code encode(const Words& key, DType type, const KeyOrder& order) {
  return TracedOrder{order, flip_of(order), nans_last_of(order)}.encode(key, type);
}

Code TracedOrder::encode(const Words& key, DType type) const {
  const std::uint32_t bits = code_bits(type, fixed);
  if (type == DType::f64) return {to_words(FloatCodes<std::uint64_t>(type, *this).encode(join(key[0], key[1]))), bits};
  if (is_float(type)) return {{FloatCodes<std::uint32_t>(type, *this).encode(key[0])}, bits};
  Words words = key;
  if (type == DType::boolean) words = {key[0] != 0};
  if (fixed.end_bit != 0) words = bit_range(key, fixed.begin_bit, fixed.end_bit - fixed.begin_bit);
  return {flip_integer(words, bits, is_signed_integer(type), flip), bits};
}

Ordering ordering_of(const Problem& problem, const Operand& keys, const PlannedBounds& planned) {
  return {keys.element, problem.order, problem.callable, planned.callable};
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

bool Ordering::can_embed_tags() const {
  return callable == nullptr && (key.type == DType::f32 || key.type == DType::f64) && order.nans != Nans::by_sign;
}

Words bind_callable(Binder& binder, const Callable* callable, const TracedCallable* traced) {
  if (!binder.setting(callable != nullptr)) return {};
  binder.note(traced->identity);
  return binder.scalars(std::as_bytes(callable->arguments));
}

KeyCodec Ordering::bind(Binder& binder) const {
  KeyCodec result{*this};
  binder.setting(
      std::array<std::uint32_t, 4>{static_cast<std::uint32_t>(key.type), key.bytes, encoded_bits, is_comparator()});
  if (is_comparator()) {
    binder.setting(order.descending);  // At run time it would take a select for each word of each comparison.
  } else if (encoded_bits == 0) {
    result.order = TracedOrder::bind(binder, order, callable != nullptr || is_float(key.type));
    result.ordering.order = result.order.fixed;
  }
  result.arguments = bind_callable(binder, callable, traced);
  return result;
}

Words KeyCodec::encode(const Words& key) const {
  if (ordering.encoded_bits != 0) return key;
  if (ordering.callable == nullptr) return order.encode(key, ordering.key.type).words;
  if (ordering.is_comparator()) {
    Words code;
    for (const std::uint32_t w : ordering.traced->words_read) code.push_back(key[w]);
    return code;
  }
  const Words results = ir::call(ordering.traced->function, concat(key, arguments));
  Code code;
  auto end = results.end();
  for (std::size_t part = ordering.callable->key_parts.size(); part-- > 0;) {
    const DType type = ordering.callable->key_parts[part];
    const auto begin = end - words_in(facts_of(type).bytes);
    code.append(order.encode({begin, end}, type));
    end = begin;
  }
  return code.words;
}

Words KeyCodec::encode_or_pad(const Words& key, Bool present) const {
  const Words ones = filled(ordering.code_words(), ~0U);
  if (ordering.callable == nullptr) return select(present, encode(key), ones);  // Cheaper than a branch.
  const WordsVar code(ones);
  if_(present, [&] { code.set(encode(key)); });
  return code.get();
}

Words KeyCodec::decode(const Words& code) const {
  if (ordering.encoded_bits != 0 || ordering.is_comparator()) return code;
  return flip_integer(code, ordering.code_bits(), is_signed_integer(ordering.key.type), order.flip);
}

Words KeyCodec::encode_with_tag(const Words& key, U32 tag) const {
  if (key.size() == 1) return {FloatCodes<std::uint32_t>(ordering.key.type, order).encode_with_tag(key[0], tag)};
  return to_words(FloatCodes<std::uint64_t>(ordering.key.type, order).encode_with_tag(join(key[0], key[1]), tag));
}

KeyCodec::Decoded KeyCodec::decode_with_tag(const Words& code) const {
  if (code.size() == 1) return FloatCodes<std::uint32_t>(ordering.key.type, order).decode_with_tag(code[0]);
  return FloatCodes<std::uint64_t>(ordering.key.type, order).decode_with_tag(join(code[0], code[1]));
}

std::function<Bool(const Words&)> KeyCodec::precedes(const Words& code, bool or_equal) const {
  const Ordering& o = ordering;
  if (o.callable != nullptr || !is_float(o.key.type)) {
    return [=, this](const Words& key) { return or_equal ? !less(code, encode(key)) : less(encode(key), code); };
  }
  if (code.size() == 1) {
    const auto test = FloatCodes<std::uint32_t>(o.key.type, order).precedes(code[0], or_equal);
    return [test](const Words& key) { return test(key[0]); };
  }
  const auto test = FloatCodes<std::uint64_t>(o.key.type, order).precedes(join(code[0], code[1]), or_equal);
  return [test](const Words& key) { return test(join(key[0], key[1])); };
}

Bool KeyCodec::less(const Words& a, const Words& b) const {
  if (!ordering.is_comparator()) return unsigned_less(a, b);
  const TracedCallable& comparator = *ordering.traced;
  Words inputs(2 * comparator.element_words);
  for (std::size_t w = 0; w < a.size(); ++w) {
    inputs[comparator.words_read[w]] = ordering.order.descending ? b[w] : a[w];
    inputs[comparator.element_words + comparator.words_read[w]] = ordering.order.descending ? a[w] : b[w];
  }
  return ir::call(comparator.function, concat(inputs, arguments))[0] != 0;
}

}  // namespace lanesort::gpu
