#include "cpu/deal.hpp"

#include <cstring>

#include "cpu/move.hpp"
#include "cpu/prefetch.hpp"

namespace lanesort::cpu {
namespace {

constexpr std::size_t unroll = 4;

template <std::size_t Bytes>
void move_one(const Stream& stream, std::size_t i, std::size_t place) {
  if constexpr (Bytes != 0) {
    std::byte* const to = stream.to + place * Bytes;
    std::memcpy(to, stream.from + i * Bytes, Bytes);
    // There are more buckets than the hardware's prefetcher follows, and too many to keep two lines of each nearby.
    prefetch(to, 4 * Bytes);
  }
}

// With no `ValueBytes`, it notes each record's place instead.
template <std::size_t KeyBytes, std::size_t ValueBytes>
void deal_as(Dealer& dealer, Stream keys, Stream values, std::size_t size, const std::uint16_t* bucket_of) {
  const auto deal_one = [&](std::size_t i) {
    const std::size_t place = dealer.next[bucket_of[dealer.cells[i]]]++;
    move_one<KeyBytes>(keys, i, place);
    move_one<ValueBytes>(values, i, place);
    if constexpr (ValueBytes == 0) dealer.places[i] = place;
  };
  std::size_t i = 0;
  for (; i + unroll <= size; i += unroll) {
    prefetch<Cache::second_level>(keys.from, (chunk_size + i) * (KeyBytes == 0 ? keys.bytes : KeyBytes));
    if constexpr (ValueBytes != 0) prefetch<Cache::second_level>(values.from, (chunk_size + i) * ValueBytes);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < unroll; ++j) deal_one(i + j);
  }
  for (; i < size; ++i) deal_one(i);
}

template <std::size_t KeyBytes>
void deal_keys_as(Dealer& dealer, Stream keys, Stream values, std::size_t size, const std::uint16_t* bucket_of) {
  if (values.bytes == 4) return deal_as<KeyBytes, 4>(dealer, keys, values, size, bucket_of);
  if (values.bytes == 8) return deal_as<KeyBytes, 8>(dealer, keys, values, size, bucket_of);
  deal_as<KeyBytes, 0>(dealer, keys, values, size, bucket_of);
  if (values.bytes != 0) scatter(values.from, dealer.places.data(), values.to, size, values.bytes);
}

}  // namespace

void Dealer::count(Stream keys, std::size_t size, std::size_t* counts) const {
  std::size_t i = 0;
  for (; i + unroll <= size; i += unroll) {
    prefetch<Cache::second_level>(keys.from, (chunk_size + i) * keys.bytes);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < unroll; ++j) ++counts[cells[i + j]];
  }
  for (; i < size; ++i) ++counts[cells[i]];
}

void Dealer::deal(Stream keys, Stream values, std::size_t size, const std::uint16_t* bucket_of) {
  switch (keys.to == nullptr ? 0 : keys.bytes) {
    case 0:
      return deal_keys_as<0>(*this, keys, values, size, bucket_of);
    case 1:
      return deal_keys_as<1>(*this, keys, values, size, bucket_of);
    case 2:
      return deal_keys_as<2>(*this, keys, values, size, bucket_of);
    case 4:
      return deal_keys_as<4>(*this, keys, values, size, bucket_of);
    case 8:
      return deal_keys_as<8>(*this, keys, values, size, bucket_of);
    default:
      return deal_keys_as<16>(*this, keys, values, size, bucket_of);
  }
}

}  // namespace lanesort::cpu
