#include "cpu/key_format.hpp"

#include <algorithm>

namespace lanesort::cpu {
namespace {

// The bits from `begin` up to the top of a `T`.
template <class T>
T bits_from(int begin) {
  return begin > Codec<T>::sign_shift ? 0 : static_cast<T>(~std::uint64_t{0} << begin);
}

template <class T>
Codec<T> make_codec(const DTypeFacts& facts, const KeyOrder& order) {
  const int padding = 8 * std::max(0, static_cast<int>(sizeof(T)) - static_cast<int>(facts.bytes));
  Codec<T> codec;
  codec.flip = order.descending ? -1 : 0;
  if (facts.kind == NumberKind::unsigned_integer) codec.flip ^= Codec<T>::lowest;
  if (facts.kind != NumberKind::floating) return codec;

  codec.negative_flip = Codec<T>::highest;
  if (!order.signed_zeros) codec.other_zero = Codec<T>::lowest;
  if (order.nans != Nans::by_sign) {
    codec.infinity = Codec<T>::highest & bits_from<T>(padding + static_cast<int>(facts.mantissa_bits));
    if (order.nans == Nans::largest && order.descending) codec.nan_code = Codec<T>::lowest;
    if (order.nans == Nans::largest || !order.descending) codec.plain_nan = codec.infinity | codec.infinity >> 1;
  }
  return codec;
}

}  // namespace

KeyFormat::KeyFormat(DType type, const KeyOrder& order)
    : type(type), bytes(facts_of(type).bytes), partial(order.end_bit != 0) {
  const int width = 8 * static_cast<int>(bytes);
  rank_bits = partial ? order.end_bit - order.begin_bit : width;
  low_bits = std::max(0, 32 - width) + (partial && rank_bits > 0 ? order.begin_bit : 0);
  if (bytes <= 4) {
    codec32 = make_codec<std::int32_t>(facts_of(type), order);
  } else {
    codec64 = make_codec<std::int64_t>(facts_of(type), order);
  }
}

}  // namespace lanesort::cpu
