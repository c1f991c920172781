#include "gpu/runtime/access.hpp"

#include <algorithm>
#include <cstdlib>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"

namespace lanesort::gpu {
namespace {

char positions_marker;

ir::Type unit_type(std::uint32_t bytes) {
  constexpr std::array types{ir::Type::u8, ir::Type::u16, ir::Type::u32, ir::Type::u64};
  return types[std::countr_zero(bytes)];
}

/// The bits of each word that an element of this size uses.
std::uint32_t word_mask(std::uint32_t bytes) { return bytes < 4 ? (1U << 8 * bytes) - 1 : ~0U; }

}  // namespace

Cursor Cursor::from(const Index& position) const {
  Cursor moved = *this;
  if (exists()) moved.start_ = start_ + position * stride_;
  return moved;
}

Cursor Cursor::in_steps_to(const Cursor& next) const {
  Cursor stepping = *this;
  stepping.layout_.contiguous = 0;
  stepping.stride_ = next.start_ - start_;
  return stepping;
}

ir::Place Cursor::place(const Index& position, U32 unit, ir::Source where) const {
  // A negative stride relies on wrapping in the width of an index, so a strided step is not left to address arithmetic.
  const Index step = position * stride_;
  if (layout_.contiguous == 0) return {memory_, (start_ + step).subscript().id, unit.id(), where};
  return {memory_, start_.subscript().id, (step + unit).subscript().id, where};
}

Words Cursor::load_unit(const Index& position, U32 unit, ir::Source where) const {
  const ir::Id loaded = place(position, unit, where).access(ir::Op::load, unit_type(layout_.unit_bytes));
  if (layout_.unit_bytes < 8) return {U32::from_id(ir::operation(ir::Op::cast, ir::Type::u32, loaded))};
  return to_words(U64::from_id(loaded));
}

void Cursor::store_unit(const Index& position, U32 unit, const Words& words, ir::Source where) const {
  const ir::Id value = layout_.unit_bytes == 8
                           ? join(words[0], words[1]).id()
                           : ir::operation(ir::Op::cast, unit_type(layout_.unit_bytes), words[0].id());
  place(position, unit, where).access(ir::Op::store, ir::Type::none, value);
}

Words Cursor::load(const Index& position, ir::Source where) const {
  Words words = filled(layout_.words(), 0);
  if (layout_.positions != 0) {
    const Index own = start_ + position;
    words = {own.low(), own.high()};
    words.resize(layout_.words());
    return words;
  }
  for (std::uint32_t unit = 0; unit < layout_.units(); ++unit) {
    const std::uint32_t byte = unit * layout_.unit_bytes;
    const Words part = load_unit(position, unit, where);
    for (std::size_t w = 0; w < part.size(); ++w) words[byte / 4 + w] |= part[w] << 8 * (byte % 4);
  }
  return words;
}

void Cursor::store(const Index& position, Words words, ir::Source where) const {
  words.resize(layout_.words() + 1, U32(0));
  for (std::uint32_t unit = 0; unit < layout_.units(); ++unit) {
    const std::uint32_t byte = unit * layout_.unit_bytes;
    store_unit(position, unit, {words[byte / 4] >> 8 * (byte % 4), words[byte / 4 + 1]}, where);
  }
}

std::uint32_t Cursor::per_vector() const {
  return layout_.contiguous != 0 && layout_.vectors != 0 ? vector_bytes / layout_.bytes : 0;
}

U32 Cursor::misalignment() const { return lanesort::misalignment(place(0, 0, {})); }

void Cursor::load_vector(const Index& position, const Table& items, ir::Source where) const {
  const VectorRef::Components vector = VectorRef(place(position, 0, where)).load();
  for (std::uint32_t i = 0; i < per_vector(); ++i) {
    const std::uint32_t byte = i * layout_.bytes;
    Words element;
    for (std::uint32_t w = 0; w < words(); ++w) {
      element.push_back(vector[byte / 4 + w] >> 8 * (byte % 4) & word_mask(layout_.bytes));
    }
    items.set(i, element);
  }
}

void Cursor::store_vector(const Index& position, const Table& items, ir::Source where) const {
  VectorRef::Components vector{0, 0, 0, 0};
  for (std::uint32_t i = 0; i < per_vector(); ++i) {
    const std::uint32_t byte = i * layout_.bytes;
    const Words element = items.get(i);
    for (std::uint32_t w = 0; w < words(); ++w) {
      vector[byte / 4 + w] |= (element[w] & word_mask(layout_.bytes)) << 8 * (byte % 4);
    }
  }
  VectorRef(place(position, 0, where)).store(vector);
}

Cursor Accessor::slice(const Index& number) const {
  Cursor cursor;
  cursor.layout_ = layout_;
  if (!exists()) return cursor;
  cursor.memory_ = memory_;
  cursor.start_ = origin_;
  cursor.stride_ = layout_.contiguous != 0 ? Index(layout_.units()).wide_as(origin_) : stride_;
  Index rest = number;
  for (std::uint32_t d = layout_.outer_dimensions; d-- > 0;) {
    cursor.start_ = cursor.start_ + (d == 0 ? rest : rest % shape_[d]) * slice_strides_[d];
    if (d > 0) rest = rest / shape_[d];
  }
  return cursor;
}

Cursor Accessor::slice_at(std::span<const Index> coordinates) const {
  Accessor first = *this;
  first.layout_.outer_dimensions = 0;
  for (std::size_t d = 0; d < coordinates.size(); ++d)
    first.origin_ = first.origin_ + coordinates[d] * slice_strides_[d];
  return first.slice(0);
}

Accessor Data::bind(Binder& binder) const {
  const DeviceFacts& facts = binder.facts();
  const std::int64_t bytes = operand.element.bytes;
  const bool in_memory = operand && !is_positions(operand);
  Accessor accessor;
  Layout& layout = accessor.layout_;
  layout = {.bytes = operand.element.bytes,
            .unit_bytes = std::max(operand.element.bytes, 1U),
            .contiguous = 1,
            .positions = is_positions(operand)};
  if (in_memory) {
    layout.unit_bytes = unit_bytes(operand.element, facts);
    layout.contiguous = operand.stride == 1;
    layout.outer_dimensions = slices.rank;
    // A device with only 32-bit integers moves a vector as four words, which only narrow elements gain by.
    layout.vectors = layout.units() == 1 && (bytes < 4 || facts.narrow_integers || facts.wide_integers);
  }
  binder.setting(layout);
  if (!in_memory) {
    if (operand && binder.tracing()) accessor.origin_ = binder.wide() ? Index(U64(0)) : Index(0);
    return accessor;
  }

  // The buffer covers exactly the bytes from the lowest element to the highest, so that the simulator checks bounds.
  std::int64_t low = operand.offset;
  std::int64_t high = operand.offset + bytes;
  const auto cover = [&](std::int64_t stride, std::int64_t extent) {
    (stride < 0 ? low : high) += stride * std::max<std::int64_t>(extent - 1, 0) * bytes;
  };
  cover(operand.stride, slices.length);
  for (int d = 0; d < slices.rank; ++d) cover(operand.slice_strides[d], slices.shape[d]);
  if (!facts.narrow_integers) {
    low -= low % 4;
    high = round_up(high, 4);
  }
  if (!binder.wide() && (high - low) / layout.unit_bytes > 0xffffffff) {
    throw Unsupported("the keys that this callable makes are too wide for an array of this length");
  }

  const std::int64_t units = layout.units();
  accessor.memory_ =
      binder.buffer({operand.memory, static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(high - low)},
                    unit_type(layout.unit_bytes));
  accessor.origin_ = binder.index((operand.offset - low) / layout.unit_bytes);
  if (layout.contiguous == 0) accessor.stride_ = binder.index(operand.stride * units);
  for (int d = 0; d < slices.rank; ++d) {
    if (d > 0) accessor.shape_[d] = binder.index(slices.shape[d]);
    accessor.slice_strides_[d] = binder.index(operand.slice_strides[d] * units);
  }
  return accessor;
}

Operand positions(Element element) { return {.memory = &positions_marker, .element = element}; }

bool is_positions(const Operand& operand) { return operand.memory == &positions_marker; }

Element position_element(std::int64_t length) { return element_for(length <= 0xffffffff ? DType::u32 : DType::u64); }

bool lies_across(const Operand& operand, const Slices& slices) {
  const std::int64_t stride = std::abs(operand.stride);
  return operand && slices.rank > 0 && stride > 1 && std::abs(operand.slice_strides[slices.rank - 1]) < stride;
}

Index clamp_integer(const Words& words, DType type, const Index& limit) {
  const Index least = min(to_index(words), limit);
  const Index clamped = limit.wide() ? least : Index(least.low());
  if (!is_signed_integer(type)) return clamped;
  return select(words.back() >> (8 * facts_of(type).bytes - 1) % 32 != 0, Index(0), clamped);
}

Index Length::Traced::read() const {
  return counted() ? clamp_integer(count.slice(0).load(0), count_type, limit) : limit;
}

Index Length::Traced::read(const Group& g) const {
  return counted() ? to_index(broadcast_and_hold(g, limit.words(), [&] { return to_words(read()); })) : limit;
}

Length::Traced Length::bind(Binder& binder) const {
  return {binder.index(length), Data{count, {.length = 1}}.bind(binder), binder.setting(count.element.type)};
}

SegmentData::Range SegmentData::Traced::read(const Index& segment) const {
  const Words stored_begin = begins.slice(0).load(segment);
  const Words stored_end = ends.slice(0).load(segment);
  const Index begin = clamp_integer(stored_begin, type, limit);
  const Index end = clamp_integer(stored_end, type, limit);
  const Bool out_of_range = begin != to_index(stored_begin) || end != to_index(stored_end);
  return {begin, max(begin, end) - begin, out_of_range, end < begin && !out_of_range};
}

SegmentData::Traced SegmentData::bind(Binder& binder) const {
  const Slices list{.length = segments.count};
  // With no segments the bounds are never read, and may have no memory. A kernel must still be given some.
  const auto bind_bounds = [&](const Operand& bounds) {
    return Data{segments.count == 0 ? Operand{in_scratch, 0, bounds.element, bounds.stride} : bounds, list}.bind(
        binder);
  };
  return {bind_bounds(segments.begins), bind_bounds(segments.ends), binder.setting(segments.begins.element.type),
          binder.index(segments.count), binder.index(length)};
}

}  // namespace lanesort::gpu
