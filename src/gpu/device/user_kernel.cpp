#include "gpu/device/user_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include <lanesort/error.hpp>

#include "core/arithmetic.hpp"
#include "core/layout.hpp"
#include "gpu/runtime/access.hpp"

namespace lanesort::gpu {
namespace {

using detail::ElementPlace;

/// Indices must also hold the numbers of the idle threads past the last item.
constexpr std::uint64_t ragged_edge = 1 << 16;

std::int64_t product_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

ir::WordIds ids_of(const Words& words) {
  ir::WordIds ids;
  for (const U32& word : words) ids.push_back(word.id());
  return ids;
}

ArraySettings settings_of(const ArrayRef& array) {
  // An empty array has the settings of one with an element along each empty dimension.
  ArrayRef some = array;
  for (std::size_t d = 0; d < some.shape.size(); ++d) some.shape[d] = std::max<std::int64_t>(some.shape[d], 1);
  if (const auto flat = try_reshape(some, {some.size()})) return {flat->strides[0], true};
  return {array.strides[array.shape.size() - 1]};
}

/// An array with its dimensions as they are, so that coordinates index it: a slice is a row along the last.
Data rows_of(const ArrayRef& array, const ArraySettings& settings) {
  Data data{{array.memory, array.offset, array.element, settings.stride}, {.length = 1}};
  if (const std::size_t rank = array.shape.size(); rank > 0) {
    data.slices = {.length = array.shape[rank - 1], .rank = static_cast<int>(rank) - 1};
    std::copy_n(array.shape.begin(), rank - 1, data.slices.shape.begin());
    std::copy_n(array.strides.begin(), rank - 1, data.operand.slice_strides.begin());
  }
  return data;
}

struct BoundArray {
  Accessor accessor;
  Index size;
  std::array<Index, detail::max_rank> shape;
};

/// A launch's arguments as its kernel sees them.
struct BoundArguments {
  std::vector<BoundArray> arrays;
  std::vector<Words> values;
  std::array<Index, 3> extents;
  Length::Traced work;  // The number of items or groups.
};

/// Unless the binder is tracing, the result lacks the arrays and values, and nothing is allocated.
BoundArguments bind_arguments(Schedule& schedule, Binder& binder, const UserKernel& kernel,
                              const detail::KernelCall& call, const Operand& count) {
  BoundArguments bound{.work = Length{product_of(call.extents), count}.bind(binder)};
  for (std::size_t d = 0; d < call.extents.size(); ++d) bound.extents[d] = binder.index(call.extents[d]);
  for (std::size_t i = 0; i < call.arrays.size(); ++i) {
    const ArrayRef& array = call.arrays[i];
    Data data = rows_of(array, kernel.arrays[i]);
    if (array.size() == 0) {  // It may have no memory, and a kernel needs a buffer all the same.
      const Operand stand_in = schedule.scratch_array({.length = 1}, array.element);
      data.operand = {stand_in.memory, stand_in.offset, array.element, data.operand.stride};
      data.slices.length = 1;
    }
    BoundArray each{data.bind(binder), binder.index(array.size())};
    for (std::size_t d = 0; d < array.shape.size(); ++d) each.shape[d] = binder.index(array.shape[d]);
    if (binder.tracing()) bound.arrays.push_back(each);
  }
  for (const std::span<const std::byte> value : call.values) {
    Words words = binder.scalars(value);
    if (binder.tracing()) bound.values.push_back(std::move(words));
  }
  return bound;
}

class UserScope final : public detail::KernelScope {
 public:
  /// What tracing finds out about the kernel is noted in `kernel`.
  UserScope(Schedule& schedule, const Group& g, Binder& binder, UserKernel& kernel, const detail::KernelCall& call,
            const Operand& count)
      : g_(g),
        binder_(binder),
        kernel_(kernel),
        call_(call),
        bound_(bind_arguments(schedule, binder, kernel, call, count)) {}

  void trace() {
    const auto body = [&] { call_.trace(call_.object, *this); };
    if (!call_.group_size) return if_(find_item(), body);
    if (bound_.work.counted()) {
      if_(Index(g_.id()) < bound_.work.read(g_), body);
    } else {
      body();
    }
    check_local_memory();
  }

 private:
  /// Finds this thread's item, and returns whether there is one.
  Bool find_item() {
    const std::size_t rank = call_.extents.size();
    const std::array<Index, 3>& extents = bound_.extents;
    coordinates_.resize(rank);

    if (!kernel_.boxes) {
      flat_ = Index(g_.id()).wide_as(bound_.work.limit) * g_.size() + g_.thread();
      Index rest = flat_;
      for (std::size_t d = rank - 1; d > 0; --d) {
        const Index above = rest / extents[d];
        coordinates_[d] = rest - above * extents[d];
        rest = above;
      }
      coordinates_[0] = rest;
      return flat_ < bound_.work.read();
    }

    const ItemGrid& grid = *kernel_.boxes;
    Bool inside = true;
    flat_ = Index(0);
    for (std::size_t d = 0; d < rank; ++d) {
      const std::size_t axis = rank - 1 - d;
      const auto input = [&](ir::Op op) {
        return U32::from_id(ir::emit({.op = op, .type = ir::Type::u32, .immediate = axis}));
      };
      const Index group = axis == 0 ? g_.id() : input(ir::Op::group_id);
      const U32 thread = grid.threads[axis] == 1 ? U32(0) : input(ir::Op::thread_id);
      coordinates_[d] = group.wide_as(extents[d]) * grid.threads[axis] + thread;
      flat_ = flat_ * extents[d] + coordinates_[d];
      if (grid.threads[axis] > 1) inside = inside && coordinates_[d] < extents[d];
    }
    return inside;
  }

  void check_local_memory() const {
    const DeviceFacts& facts = binder_.facts();
    if (local_bytes_ <= facts.local_bytes) return;
    throw InvalidArgument(fmt::format("launch: the kernel needs {:.0f} bytes of local memory, and {} has {}",
                                      local_bytes_, facts.name, facts.local_bytes));
  }

  ir::WordIds value(std::uint32_t number) override { return ids_of(bound_.values[number]); }

  std::uint32_t declare_local(std::int64_t count, std::size_t element_bytes) override {
    if (count < 0) throw InvalidArgument(fmt::format("launch: a local array cannot have {} elements", count));
    const std::uint32_t words = words_in(element_bytes);
    const std::int64_t rows = std::max<std::int64_t>(count, 1);
    // A replay may run a body twice, and its kernel is known to fit.
    if (!ir::Tracer::current().is_replaying()) local_bytes_ += 4.0 * words * static_cast<double>(rows);
    // Past the limit, tracing goes on only to learn the total.
    locals_.push_back({Table::in_local(g_, words, local_bytes_ <= binder_.facts().local_bytes ? rows : 1), count});
    return bound_.arrays.size() + locals_.size() - 1;
  }

  Val<std::int64_t> size(std::uint32_t array) override {
    if (const Local* local = find_local(array)) return local->count;
    return bound_.arrays[array].size.full();
  }

  Val<std::int64_t> extent(std::uint32_t array, int dimension) override {
    const std::size_t rank = find_local(array) != nullptr ? 1 : call_.arrays[array].shape.size();
    if (static_cast<std::size_t>(dimension) >= rank) detail::refuse_dimension(dimension, rank);
    return rank == 1 ? size(array) : Val<std::int64_t>(bound_.arrays[array].shape[dimension].full());
  }

  ir::WordIds load(const ElementPlace& place) override {
    if (const Local* local = find_local(place.array)) return ids_of(local->table.get(local_subscript(place)));
    const auto [cursor, position] = locate(place);
    return ids_of(cursor.load(position, place.source));
  }

  void store(const ElementPlace& place, const ir::WordIds& ids) override {
    Words words;
    for (const ir::Id id : ids) words.push_back(U32::from_id(id));
    if (const Local* local = find_local(place.array)) return local->table.set(local_subscript(place), words);
    const auto [cursor, position] = locate(place);
    cursor.store(position, words, place.source);
  }

  ir::Place word(const ElementPlace& place) override {
    if (const Local* local = find_local(place.array))
      return local->table.plane(0).atomic(local_subscript(place)).place();
    const auto [cursor, position] = locate(place);
    return cursor.atomic(position, place.source).place();
  }

  Val<std::int64_t> coordinate(int dimension) override {
    if (dimension < 0 || dimension >= 3) detail::refuse_dimension(dimension, 3);
    if (static_cast<std::size_t>(dimension) >= call_.extents.size()) return 0;
    kernel_.needs_coordinates = true;
    return coordinates_[dimension].full();
  }
  Val<std::int64_t> flat() override { return flat_.full(); }

  U32 group_id() override { return g_.id(); }
  U32 thread() override { return g_.thread(); }
  std::uint32_t group_size() override { return g_.size(); }
  std::uint32_t subgroup_width() override { return g_.subgroup().width(); }
  void barrier(ir::Source where) override { g_.global_barrier(where); }

  ir::WordIds shuffle(ir::Op op, ir::WordIds words, U32 other, ir::Source where) override {
    const auto exchange = op == ir::Op::shuffle       ? &Subgroup::shuffle
                          : op == ir::Op::shuffle_xor ? &Subgroup::shuffle_xor
                                                      : &Subgroup::shuffle_up;
    for (ir::Id& word : words) word = (g_.subgroup().*exchange)(U32::from_id(word), other, where).id();
    return words;
  }

  U32 count(Bool condition, bool below, ir::Source where) override {
    const Subgroup::Tally tally = g_.subgroup().tally(condition, where);
    return below ? tally.below : tally.total;
  }

  struct Local {
    Table table;
    std::int64_t count;
  };

  [[nodiscard]] const Local* find_local(std::uint32_t array) const {
    return array < bound_.arrays.size() ? nullptr : &locals_[array - bound_.arrays.size()];
  }

  static ir::Subscript local_subscript(const ElementPlace& place) {
    return {ir::operation(ir::Op::cast, ir::Type::u32, place.index), place.source, nullptr};
  }

  /// The element's row, and its position there.
  std::pair<Cursor, Index> locate(const ElementPlace& place) {
    const BoundArray& bound = bound_.arrays[place.array];
    const ArrayRef& array = call_.arrays[place.array];
    ArraySettings& settings = kernel_.arrays[place.array];
    const std::size_t rank = array.shape.size();
    Index position = flat_;
    if (place.index != ir::no_id) {
      const Index given = U64::from_id(ir::operation(ir::Op::cast, ir::Type::u64, place.index));
      position = binder_.wide() ? given : Index(U32::from_id(ir::operation(ir::Op::cast, ir::Type::u32, place.index)));
    } else {
      if (!covers(array, call_.extents)) detail::refuse_item_index(array, place.array, call_.extents);
      settings.indexed_by_item = true;
      if (rank > 1 && !(settings.evenly_spaced && array.shape == call_.extents)) {
        kernel_.needs_coordinates = true;
        return {bound.accessor.slice_at(std::span(coordinates_).first(rank - 1)), coordinates_.back()};
      }
    }
    if (settings.evenly_spaced) return {bound.accessor.slice_at({}), position};
    const Index row = position / bound.shape[rank - 1];
    return {bound.accessor.slice(row), position - row * bound.shape[rank - 1]};
  }

  const Group& g_;
  Binder& binder_;
  UserKernel& kernel_;
  const detail::KernelCall& call_;
  BoundArguments bound_;
  std::vector<Local> locals_;
  double local_bytes_ = 0;  // A double, so that it cannot overflow.
  std::vector<Index> coordinates_;
  Index flat_;
};

std::string_view name_of_kernel(const detail::KernelCall& call) { return call.group_size ? "launch" : "parallel_for"; }

Grid grid_of(const UserKernel& kernel, const detail::KernelCall& call) {
  if (!kernel.boxes) {
    const auto work = static_cast<std::uint64_t>(product_of(call.extents));
    return {call.group_size ? work : ceil_div<std::uint64_t>(work, kernel.threads), kernel.threads};
  }
  const ItemGrid& grid = *kernel.boxes;
  return {.groups = grid.groups[0],
          .threads = grid.threads[0],
          .outer_groups = {static_cast<std::uint32_t>(grid.groups[1]), static_cast<std::uint32_t>(grid.groups[2])},
          .outer_threads = {grid.threads[1], grid.threads[2]}};
}

}  // namespace

bool covers(const ArrayRef& array, const Shape& items) {
  if (array.shape.size() == 1) return array.size() >= product_of(items);
  return std::ranges::equal(array.shape, items, std::greater_equal<>());
}

PlannedBounds planned_bounds(const detail::KernelCall& call, const DeviceFacts& facts) {
  const auto positions = static_cast<std::uint64_t>(call.group_size ? 0 : product_of(call.extents));
  PlannedBounds planned{.wide = positions + ragged_edge > facts.max_narrow_index};
  for (const ArrayRef& array : call.arrays) {
    const Data data = rows_of(array, settings_of(array));
    planned.wide = planned.wide || needs_wide_indices(data.slices, data.operand, facts);
  }
  return planned;
}

UserKernel trace_user_kernel(Schedule& schedule, const detail::KernelCall& call, const ItemGrid& grid,
                             const Operand& count) {
  UserKernel kernel{.planned = schedule.planned(),
                    .threads = static_cast<std::uint32_t>(call.group_size.value_or(grid.threads[0]))};
  if (!call.group_size && grid.kind == GridKind::boxes) kernel.boxes = grid;
  for (const ArrayRef& array : call.arrays) kernel.arrays.push_back(settings_of(array));
  kernel.recorded = schedule.record(name_of_kernel(call), grid_of(kernel, call), [&](const Group& g, Binder& binder) {
    UserScope(schedule, g, binder, kernel, call, count).trace();
  });
  return kernel;
}

void check_user_kernel(Schedule& schedule, const UserKernel& kernel, const detail::KernelCall& call,
                       const Operand& count, bool thorough) {
  UserKernel again{kernel.planned, kernel.boxes, kernel.threads, kernel.arrays};
  schedule.check_bodies(name_of_kernel(call), grid_of(kernel, call), thorough, [&](const Group& g, Binder& binder) {
    UserScope(schedule, g, binder, again, call, count).trace();
  });
}

bool plan_user_kernel(Schedule& schedule, const UserKernel& kernel, const detail::KernelCall& call,
                      const Operand& count) {
  return schedule.launch_recorded(name_of_kernel(call), grid_of(kernel, call), kernel.recorded,
                                  [&](Binder& binder) { bind_arguments(schedule, binder, kernel, call, count); });
}

}  // namespace lanesort::gpu
