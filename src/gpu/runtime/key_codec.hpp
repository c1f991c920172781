// The ordering contract on a GPU. Each key has a *code*, as CUB's radix sort has its twiddled bits. Sorts compare
// codes, and move the keys' own bits.
//
// A code is an unsigned number that orders as its key does. Both zeros have one code and so have all NaNs, the
// direction is applied, and a key function's parts lie side by side. With a comparator, the code is instead those words
// of the element that the comparator reads.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/problem.hpp"
#include "gpu/runtime/schedule.hpp"
#include "gpu/runtime/words.hpp"

namespace lanesort::gpu {

/// An unsigned number of `bits` bits.
struct Code {
  Words words;
  std::uint32_t bits = 0;

  /// Puts `higher` above the bits that are there.
  void append(const Code& higher);
};

/// A `KeyOrder` as a kernel gets it. The direction, and whether NaNs go first or last, are run-time values, so that
/// they need no kernels of their own. `Nans::by_sign` and `signed_zeros` take other instructions, and are compiled in.
struct TracedOrder {
  KeyOrder fixed;  // All but the two below.
  U32 flip;        // All ones if the order descends, and otherwise zero.
  U32 nans_last;   // All ones, or zero if they go first. Only where there may be floats.

  static TracedOrder bind(Binder& binder, const KeyOrder& order, bool has_floats);
  [[nodiscard]] Code encode(const Words& key, DType type) const;
};

/// For a key with no callable. It is at least 1.
std::uint32_t code_bits(DType type, const KeyOrder& order);
/// In an order that is all compiled in.
Code encode(const Words& key, DType type, const KeyOrder& order);

struct KeyCodec;

/// How a sort's keys compare, as a launch argument. The kernel gets a `KeyCodec`.
struct Ordering {
  Element key;
  KeyOrder order;
  const Callable* callable = nullptr;
  const TracedCallable* traced = nullptr;
  std::uint32_t encoded_bits = 0;  // If not zero, the keys are codes already, of this width.

  /// The same order, for keys that `extract_codes` has made.
  [[nodiscard]] Ordering of_codes() const;

  [[nodiscard]] bool is_comparator() const { return callable != nullptr && callable->kind == Callable::Kind::less; }
  [[nodiscard]] std::uint32_t code_bits() const;
  [[nodiscard]] std::uint32_t code_words() const { return (code_bits() + 31) / 32; }
  /// Whether a key can be recovered from its code. Then equal keys are identical, unless there is a comparator.
  [[nodiscard]] bool is_invertible() const;
  /// Whether `KeyCodec::encode_with_tag` applies: the keys are floats, and enough codes are unused.
  [[nodiscard]] bool can_embed_tags() const;

  [[nodiscard]] KeyCodec bind(Binder& binder) const;
};

Ordering ordering_of(const Problem& problem, const Operand& keys, const PlannedBounds& planned);

struct KeyCodec {
  Ordering ordering;  // Its order is `order.fixed`, unless there is a comparator.
  TracedOrder order;
  Words arguments;  // Of the callable.

  [[nodiscard]] Words encode(const Words& key) const;
  /// The same where the key is `present`, and elsewhere all ones. A user's callable sees only keys that are present.
  [[nodiscard]] Words encode_or_pad(const Words& key, Bool present) const;
  /// Only if the order is invertible.
  [[nodiscard]] Words decode(const Words& code) const;

  /// Only if the order `can_embed_tags`. Of floats, only zeros and NaNs can be equal and yet differ. Here those hold a
  /// `tag` of up to 16 bits in their code, which breaks their ties, and every key but a NaN can be recovered from its
  /// code. So a stable sort needs no word for a tag. No such code is all ones.
  [[nodiscard]] Words encode_with_tag(const Words& key, U32 tag) const;
  struct Decoded {
    Bool is_nan;
    U32 tag;    // If it is.
    Words key;  // If it is not.
  };
  [[nodiscard]] Decoded decode_with_tag(const Words& code) const;

  /// Whether code `a` must come before code `b`.
  [[nodiscard]] Bool less(const Words& a, const Words& b) const;
  /// A test of whether a key comes before `code`, `or_equal` to it. It compares floats without encoding them.
  [[nodiscard]] std::function<Bool(const Words& key)> precedes(const Words& code, bool or_equal) const;
};

/// The run-time arguments of a callable, which may be null.
Words bind_callable(Binder& binder, const Callable* callable, const TracedCallable* traced);

}  // namespace lanesort::gpu
