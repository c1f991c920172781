#include "gpu/device/reduce/marker.hpp"

#include "gpu/device/scan/scan_convert.hpp"
#include "kernel/kernel.hpp"

namespace lanesort::gpu {
namespace {

Bool words_differ(const Words& a, const Words& b) {
  Bool differ = false;
  for (std::size_t w = 0; w < a.size(); ++w) differ = differ || a[w] != b[w];
  return differ;
}

/// Whether `key` is a NaN, or does not tie with `before`.
Bool numbers_differ(const Words& before, const Words& key, DType type, const KeyOrder& order) {
  if (!is_float(type)) return words_differ(encode(before, type, order).words, encode(key, type, order).words);
  // The last word without its sign, and with a sticky bit for the word below.
  const std::uint32_t unused = 33 - 8 * std::min(facts_of(type).bytes, 4U);
  const auto magnitude = [&](const Words& x) { return x.back() << unused | U32(x.size() == 2 && x[0] != 0); };
  const Bool is_nan = magnitude(key) > ~0U << (facts_of(type).mantissa_bits % 32 + unused);
  const Bool zeros_tie = !order.signed_zeros && (magnitude(before) | magnitude(key)) == 0;
  return is_nan || (words_differ(before, key) && !zeros_tie);
}

Bool loads_predecessor(const Group& g, const Index& offset, U32 size, std::uint32_t items) {
  const U32 first = g.thread() * items;
  return g.subgroup().lane() == 0 && first < size && offset + first != 0;
}

}  // namespace

std::span<const DType> Marker::key_parts() const {
  const Ordering& ordering = codec.ordering;
  return ordering.callable != nullptr ? ordering.callable->key_parts : std::span(&ordering.key.type, 1);
}

std::uint32_t Marker::key_words() const {
  if (codec.ordering.is_comparator()) return codec.ordering.code_words();
  std::uint32_t words = 0;
  for (const DType part : key_parts()) words += words_in(facts_of(part).bytes);
  return words;
}

Words Marker::key_of(const Words& element) const {
  if (codec.ordering.callable == nullptr) return element;
  if (codec.ordering.is_comparator()) return codec.encode(element);
  return ir::call(codec.ordering.traced->function, concat(element, codec.arguments));
}

Bool Marker::starts_run(const Words& before, const Words& key) const {
  if (codec.ordering.is_comparator()) return codec.less(before, key) || codec.less(key, before);
  Bool differs = false;
  std::size_t begin = 0;
  for (const DType part : key_parts()) {
    const std::size_t end = begin + words_in(facts_of(part).bytes);
    const auto words_of = [&](const Words& parts) { return Words(parts.data() + begin, parts.data() + end); };
    differs = differs || numbers_differ(words_of(before), words_of(key), part, codec.ordering.order);
    begin = end;
  }
  return differs;
}

Words Marker::load_predecessor(const Group& g, const Cursor& array, const Index& offset, U32 size,
                               std::uint32_t items) const {
  if (rule != MarkRule::heads) return {};
  const WordsVar element(filled(array.words(), 0));
  if_(loads_predecessor(g, offset, size, items), [&] { element.set(array.load(offset + g.thread() * items - 1)); });
  return element.get();
}

U32 Marker::marks(const Group& g, const Table& elements, const Words& predecessor, const Index& offset,
                  U32 size) const {
  const std::uint32_t items = elements.rows();
  const Arrangement all = blocked(g, items);
  const Arrangement tested = codec.ordering.callable != nullptr ? all.guarded_unless_full(size, g.size() * items) : all;
  Var<std::uint32_t> marks = 0;
  if (rule == MarkRule::nonzero) {
    tested.for_each_valid(
        [&](U32 i) { marks |= convert(key_of(elements.get(i)), key_parts()[0], DType::boolean)[0] << i; });
  } else {
    const Table keys = block_load(tested, key_words(), [&](U32 i) { return key_of(elements.get(i)); });
    Words from_lane_below = keys.get(items - 1);
    for (U32& word : from_lane_below) word = g.subgroup().shuffle_up(word, 1);
    const Bool starts_array = offset + all.first == 0;
    const WordsVar before(select(starts_array, keys.get(0), from_lane_below));
    if_(loads_predecessor(g, offset, size, items), [&] { before.set(key_of(predecessor)); });
    marks = U32(starts_array);
    (codec.ordering.is_comparator() ? tested : all).for_each_valid([&](U32 i) {
      marks |= U32(starts_run(before.get(), keys.get(i))) << i;
      before.set(keys.get(i));
    });
  }
  return select(all.first < size, marks & ~0U >> (32 - min(size - all.first, items)) % 32, 0U);
}

}  // namespace lanesort::gpu
