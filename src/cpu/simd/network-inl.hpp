// Sorting networks that hold all their keys in registers.
//
// Highway includes this file once for each instruction set.
#if defined(LANESORT_NETWORK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANESORT_NETWORK_INL
#undef LANESORT_NETWORK_INL
#else
#define LANESORT_NETWORK_INL
#endif

#include <utility>

#include "cpu/simd/schedule.hpp"
#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanesort::cpu::HWY_NAMESPACE {

// As many as there are registers.
inline constexpr std::size_t network_rows = is_avx512 ? 32 : 16;
template <class T>
inline constexpr std::size_t network_size = network_rows* lanes<T>;

/// Orders each lane with the one whose number differs by `LaneMask`.
template <class T, unsigned LaneMask>
HWY_INLINE Vec<T> order_lanes(Vec<T> v) {
  const Mask<T> is_upper = hn::TestBit(hn::Iota(Tag<T>(), 0), splat<T>(std::bit_floor(LaneMask)));
  const Vec<T> partner = xor_lanes<T, LaneMask>(v);
  return hn::IfThenElse(is_upper, hn::Max(v, partner), hn::Min(v, partner));
}

/// A bitonic sort of each group of `Size` lanes.
template <class T, unsigned Size = lanes<T>>
HWY_INLINE Vec<T> sort_vector(Vec<T> v) {
  if constexpr (Size >= 2) v = order_lanes<T, Size - 1>(sort_vector<T, Size / 2>(v));
  if constexpr (Size >= 16) v = order_lanes<T, 4>(v);
  if constexpr (Size >= 8) v = order_lanes<T, 2>(v);
  if constexpr (Size >= 4) v = order_lanes<T, 1>(v);
  return v;
}

/// Sorts `Rows` vectors: first each column, then by bitonic merges of the columns.
template <class T, std::size_t Rows>
class Network {
 public:
  using Block = std::array<Vec<T>, Rows>;

  static HWY_INLINE void sort(Block& rows) {
    sort_columns(rows);
    merge(rows, std::make_index_sequence<schedule.count>());
    arrange(rows, std::make_index_sequence<Rows>());
  }

  /// Sorts each lane on its own.
  static HWY_INLINE void sort_columns(Block& rows) { sort_columns(rows, std::make_index_sequence<columns.count>()); }

 private:
  static constexpr MergeExchange<Rows> columns{};
  static constexpr MergeSchedule<std::countr_zero(Rows), lane_bits<T>> schedule{};

  static constexpr Shuffle<T> final_shuffle = [] {
    Shuffle<T> result;
    for (unsigned lane = 0; lane < lanes<T>; ++lane) result.take(lane, schedule.lane_of(lane));
    return result;
  }();
  static constexpr bool needs_final_shuffle = [] {
    bool moved = false;
    for (unsigned lane = 0; lane < lanes<T>; ++lane) moved = moved || schedule.lane_of(lane) != lane;
    return moved;
  }();

  template <std::size_t... I>
  static HWY_INLINE void sort_columns(Block& rows, std::index_sequence<I...> /*pairs*/) {
    (order_pair<T>(std::get<columns.pairs[I].low>(rows), std::get<columns.pairs[I].high>(rows)), ...);
  }

  template <std::size_t... I>
  static HWY_INLINE void merge([[maybe_unused]] Block& rows, std::index_sequence<I...> /*steps*/) {
    (step<I>(rows), ...);
  }

  template <std::size_t I>
  static HWY_INLINE void step(Block& rows) {
    constexpr MergeStep now = schedule.steps[I];
    constexpr std::size_t distance = std::size_t{1} << now.row_bit;
    if constexpr (now.kind == MergeStep::Kind::trade) {
      trade<distance, now.lane_bit>(rows);
    } else {
      if constexpr (now.kind == MergeStep::Kind::mirror) mirror<distance, now.row_mask, now.lane_mask>(rows);
      compare<distance>(rows);
    }
  }

  // The first row of the pair with the given number.
  static constexpr std::size_t first_row(std::size_t pair, std::size_t distance) {
    return pair + (pair & ~(distance - 1));
  }

  template <std::size_t Distance>
  static HWY_INLINE void compare(Block& rows) {
#pragma GCC unroll 32
    for (std::size_t pair = 0; pair < Rows / 2; ++pair) {
      const std::size_t row = first_row(pair, Distance);
      order_pair<T>(rows[row], rows[row + Distance]);
    }
  }

  template <std::size_t Distance, unsigned LaneBit>
  static HWY_INLINE void trade(Block& rows) {
#pragma GCC unroll 32
    for (std::size_t pair = 0; pair < Rows / 2; ++pair) {
      const std::size_t row = first_row(pair, Distance);
      trade_lanes<T, LaneBit>(rows[row], rows[row + Distance]);
    }
  }

  // Reverses the second half of each sequence that is being merged, which makes the whole bitonic.
  template <std::size_t Distance, unsigned RowMask, unsigned LaneMask>
  static HWY_INLINE void mirror(Block& rows) {
#pragma GCC unroll 32
    for (std::size_t pair = 0; pair < Rows / 2; ++pair) {
      const std::size_t row = first_row(pair, Distance) + Distance;
      const std::size_t partner = row ^ RowMask;
      if (partner < row) continue;
      const Vec<T> reversed = xor_lanes<T, LaneMask>(rows[row]);
      rows[row] = xor_lanes<T, LaneMask>(rows[partner]);
      rows[partner] = reversed;
    }
  }

  template <std::size_t... Row>
  static HWY_INLINE void arrange(Block& rows, std::index_sequence<Row...> /*rows*/) {
    const Block merged = {std::get<schedule.row_of(Row * lanes<T>)>(rows)...};
    ((rows[Row] = needs_final_shuffle ? final_shuffle(merged[Row]) : merged[Row]), ...);
  }
};

/// Sorts codes that fill more than half of `Rows` vectors, and writes their keys.
template <class T, std::size_t Rows>
HWY_NOINLINE void sort_rows(const T* in, T* out, std::size_t size, const Codec<T>& codec) {
  constexpr std::size_t width = lanes<T>;
  const Vec<T> padding = splat(Codec<T>::highest);
  typename Network<T, Rows>::Block rows;
#pragma GCC unroll 32
  for (std::size_t row = 0; row < Rows; ++row) {
    if (row < Rows / 2) {
      rows[row] = load(in + row * width);
    } else {
      // A row that would pass the end is loaded from further back, and the lanes that it repeats become padding.
      const std::size_t start = std::min(row * width, size - width);
      const Mask<T> repeated = first_lanes<T>(std::min(row * width - start, width));
      rows[row] = hn::IfThenElse(repeated, padding, load(in + start));
    }
  }

  Network<T, Rows>::sort(rows);

  const VectorCodec<T> vectors(codec);
#pragma GCC unroll 32
  for (std::size_t row = 0; row < Rows; ++row) {
    if (row < Rows / 2) {
      store(vectors.decode(rows[row]), out + row * width);
    } else {
      const std::size_t start = std::min(row * width, size);
      store_first(vectors.decode(rows[row]), out + start, std::min(size - start, width));
    }
  }
}

/// Sorts up to `network_size` codes, and writes their keys. `out` may be `in`.
template <class T>
HWY_INLINE void sort_by_network(const T* in, T* out, std::size_t size, const Codec<T>& codec) {
  if constexpr (network_rows == 32) {
    if (size > 16 * lanes<T>) return sort_rows<T, 32>(in, out, size, codec);
  }
  if (size > 8 * lanes<T>) return sort_rows<T, 16>(in, out, size, codec);
  if (size > 4 * lanes<T>) return sort_rows<T, 8>(in, out, size, codec);
  if (size > 2 * lanes<T>) return sort_rows<T, 4>(in, out, size, codec);
  if (size > lanes<T>) return sort_rows<T, 2>(in, out, size, codec);
  const Vec<T> codes = hn::IfThenElse(first_lanes<T>(size), load_first(in, size), splat(Codec<T>::highest));
  store_first(VectorCodec<T>(codec).decode(sort_vector<T>(codes)), out, size);
}

}  // namespace lanesort::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
