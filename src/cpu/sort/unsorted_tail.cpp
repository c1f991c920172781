#include "cpu/sort/unsorted_tail.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/move.hpp"
#include "cpu/runtime/prefetch.hpp"
#include "cpu/runtime/scratch.hpp"
#include "cpu/runtime/thread_pool.hpp"
#include "cpu/simd/loop_kernels.hpp"
#include "cpu/sort/quicksort.hpp"

namespace lanesort::cpu {
namespace {

/// `bytes` is the size of a record. Merging one from the tail costs about as much as sorting 128 bytes of them.
bool merging_pays(std::size_t head, std::size_t size, std::size_t bytes, bool in_place, int threads) {
  constexpr std::size_t least_size = 4096;
  constexpr int most_idle_threads = 8;  // A merge in place runs on one thread.
  if (size < least_size || (in_place && threads > most_idle_threads)) return false;
  return size - head <= size / (bytes < 8 ? 32 : 16);
}

/// Sorted records that are waiting to be merged into a head.
template <class T>
struct Tail {
  const T* keys;
  const std::byte* values;
  std::size_t size;
};

/// How many of the sorted keys are `before`. It takes no branch that depends on a key.
template <class T, class Before>
std::size_t count_before(const T* keys, std::size_t size, const Before& before) {
  std::size_t found = 0;
  for (std::size_t choices = size + 1; choices > 1; choices -= choices / 2) {
    found += choices / 2 & (0 - static_cast<std::size_t>(before(keys[found + choices / 2 - 1])));
  }
  return found;
}

/// Prefetches a page below the `count` elements from `at` on. The hardware's prefetcher does not follow short forward
/// copies that go down an array.
[[gnu::always_inline]] inline void fetch_below(const std::byte* array, std::size_t at, std::size_t count,
                                               std::size_t bytes) {
  constexpr std::size_t distance = 4096;
  for (std::size_t i = 0; i <= std::min(count * bytes, distance); i += 64) prefetch(array, at * bytes + i - distance);
}

/// Merges from the back, so either the head or the tail may lie at the front of the output. Each record of the tail
/// finds its place in strides of the average gap, as in the Hwang-Lin merge, and the head moves a gap at a time.
template <class T>
void merge_backwards(const Records& head, std::size_t head_size, Tail<T> tail, const Codec<T> codec) {
  const auto* const keys = reinterpret_cast<const T*>(head.keys);
  auto* const out = reinterpret_cast<T*>(head.sorted_keys);
  const std::size_t value_bytes = head.value_bytes;
  const WidthKernels& widths = loop_kernels().widths;
  const auto move_head = [&](std::size_t begin, std::size_t end, std::size_t to) {
    if (out != nullptr && out + to != keys + begin) std::memmove(out + to, keys + begin, (end - begin) * sizeof(T));
    if (value_bytes == 0) return;
    std::byte* const values = head.sorted_values + to * value_bytes;
    if (head.values == nullptr) {
      widths.write_indices(nullptr, end - begin, head.first_position + begin, value_bytes, values);
    } else if (values != head.values + begin * value_bytes) {
      std::memmove(values, head.values + begin * value_bytes, (end - begin) * value_bytes);
    }
  };

  const std::size_t stride = std::bit_floor(head_size / std::max<std::size_t>(tail.size, 1) + 1);
  std::size_t end = head_size;
  for (std::size_t left = tail.size; left-- > 0;) {
    const T key = tail.keys[left];
    const auto before = [&, code = codec.code(key)](T other) { return codec.code(other) <= code; };
    std::size_t high = end;
    while (high >= stride && !before(keys[high - stride])) high -= stride;
    const std::size_t low = high - std::min(high, stride - 1);
    const std::size_t place = low + count_before(keys + low, high - low, before);
    fetch_below(head.keys, place, end - place, sizeof(T));
    if (out != nullptr && out != keys) fetch_below(head.sorted_keys, place + left, end - place, sizeof(T));
    if (value_bytes != 0) fetch_below(head.sorted_values, place + left, end - place, value_bytes);
    move_head(place, end, place + left + 1);
    if (out != nullptr) out[place + left] = key;
    if (value_bytes != 0) {
      std::memcpy(head.sorted_values + (place + left) * value_bytes, tail.values + left * value_bytes, value_bytes);
    }
    end = place;
  }
  move_head(0, end, 0);
}

/// Merges parts of the head on separate threads, into outputs that are apart from it. If the tail's keys lie at the
/// front of the output, each part's share first moves to the front of the part's own output.
template <class T>
void merge_in_parts(const Records& head, std::size_t head_size, Tail<T> tail, const Codec<T>& codec, int threads) {
  const auto parts = static_cast<std::size_t>(threads_for(head_size, cancellation_piece / 2, max_threads));
  const auto begin = [&](std::size_t part) { return part_begin(head_size, parts, part); };
  std::array<std::size_t, max_threads + 1> cuts;  // Where each part's share of the tail begins.
  cuts[0] = 0;
  for (std::size_t part = 1; part < parts; ++part) {
    const auto first = codec.code(reinterpret_cast<const T*>(head.keys)[begin(part)]);
    const std::size_t taken = cuts[part - 1];
    cuts[part] =
        taken + count_before(tail.keys + taken, tail.size - taken, [&](T key) { return codec.code(key) < first; });
  }
  cuts[parts] = tail.size;

  auto* const out = reinterpret_cast<T*>(head.sorted_keys);
  const auto share_of = [&](std::size_t part) -> Tail<T> {
    return {tail.keys + cuts[part] + (tail.keys == out ? begin(part) : 0), tail.values + cuts[part] * head.value_bytes,
            cuts[part + 1] - cuts[part]};
  };
  for (std::size_t part = parts - 1; tail.keys == out && part > 0; --part) {
    std::memmove(out + cuts[part] + begin(part), out + cuts[part], share_of(part).size * sizeof(T));
  }
  parallel_for(parts, threads, [&](std::size_t part, int /*worker*/) {
    if (part != 0 && is_cancelled()) return;
    Records piece = head.from(begin(part), sizeof(T));
    const Records shifted = piece.from(cuts[part], sizeof(T));
    piece.sorted_keys = shifted.sorted_keys;
    piece.sorted_values = shifted.sorted_values;
    merge_backwards(piece, begin(part + 1) - begin(part), share_of(part), codec);
  });
}

/// Merges the sorted keys before `head` with the `tail` that follows them, with only a small buffer. A tail that does
/// not fit is cut in two, and a rotation brings its lesser part to the lesser part of the head.
template <class T>
void merge_in_place(T* keys, std::size_t head, std::size_t tail, const Codec<T>& codec, std::span<T> buffer,
                    int threads) {
  const auto bytes_at = [keys](std::size_t i) { return reinterpret_cast<std::byte*>(keys + i); };
  while (tail > buffer.size()) {
    if (is_cancelled()) return;
    // Taking off a buffer at a time rotates the head only once, but the rest of the tail every time.
    const std::size_t lesser = tail / buffer.size() <= head / tail ? tail - buffer.size() : tail / 2;
    const auto first_greater = codec.code(keys[head + lesser]);
    const std::size_t cut = count_before(keys, head, [&](T key) { return codec.code(key) <= first_greater; });
    rotate_elements(bytes_at(cut), head - cut, lesser, sizeof(T), threads);
    merge_in_place(keys + cut + lesser, head - cut, tail - lesser, codec, buffer, threads);
    head = cut;
    tail = lesser;
  }
  std::copy_n(keys + head, tail, buffer.data());
  merge_backwards<T>({bytes_at(0), bytes_at(0)}, head, {buffer.data(), nullptr, tail}, codec);
}

/// Not inlined, so that its buffer is off the stack while the tail is sorted.
template <class T>
[[gnu::noinline]] void merge_in_place(T* keys, std::size_t head, std::size_t tail, const Codec<T>& codec, int threads) {
  std::array<T, 16384 / sizeof(T)> buffer;
  merge_in_place<T>(keys, head, tail, codec, buffer, threads);
}

}  // namespace

template <class T>
bool try_merge_tail(const T* in, T* out, std::size_t head, std::size_t size, const Codec<T>& codec, int threads) {
  if (!merging_pays(head, size, sizeof(T), in == out, threads)) return false;
  const std::size_t tail = size - head;
  sort_lanes(in + head, in == out ? out + head : out, tail, codec, threads);
  if (is_cancelled(tail)) return true;
  if (in == out) {
    merge_in_place(out, head, tail, codec, threads);
  } else {
    const Records records = {reinterpret_cast<const std::byte*>(in), reinterpret_cast<std::byte*>(out)};
    merge_in_parts<T>(records, head, {out, nullptr, tail}, codec, threads);
  }
  return true;
}

template bool try_merge_tail(const std::int32_t*, std::int32_t*, std::size_t, std::size_t, const Codec<std::int32_t>&,
                             int);
template bool try_merge_tail(const std::int64_t*, std::int64_t*, std::size_t, std::size_t, const Codec<std::int64_t>&,
                             int);

bool try_merge_tail(const KeyFormat& format, const Records& records, std::size_t head, std::size_t size, int threads,
                    std::byte* scratch) {
  if (format.partial || (format.bytes != 4 && format.bytes != 8)) return false;
  if (!merging_pays(head, size, format.bytes + records.value_bytes, records.in_place(), threads)) return false;
  // The tail is short, so its sorted copy and the spare copy of its own sort both fit where the whole spare copy would.
  Records tail = records.from(head, format.bytes);
  tail.sorted_keys = carve<std::byte>(scratch, (size - head) * format.bytes);
  tail.sorted_values = carve<std::byte>(scratch, (size - head) * records.value_bytes);
  sort_records(format, tail, size - head, threads, scratch);
  if (is_cancelled(size - head)) return true;

  const auto merge = [&]<class T>(const Codec<T>& codec) {
    const Tail<T> sorted = {reinterpret_cast<const T*>(tail.sorted_keys), tail.sorted_values, size - head};
    if (records.in_place()) return merge_backwards(records, head, sorted, codec);
    merge_in_parts(records, head, sorted, codec, threads);
  };
  if (format.bytes == 4) merge(format.codec32);
  if (format.bytes == 8) merge(format.codec64);
  return true;
}

}  // namespace lanesort::cpu
