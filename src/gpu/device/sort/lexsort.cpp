// Neighbouring columns are packed into one code, and each such pack is one stable sort, the least significant first.
#include <span>

#include "gpu/device/sort/job.hpp"
#include "ops/lexsort.hpp"

namespace lanesort::gpu {
namespace {

constexpr std::uint32_t max_pack_bits = 128;
constexpr std::size_t max_pack_columns = 4;  // This bounds the kernel's arguments.

struct Pack {
  std::span<const KeyColumn> columns;
  Slices slices;
  KeyOrder order;

  struct Column {
    Accessor keys;
    DType type;
    TracedOrder order;
  };
  [[nodiscard]] std::array<Column, max_pack_columns> bind(Binder& binder) const {
    std::array<Column, max_pack_columns> traced{};
    binder.setting(columns.size());
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const KeyOrder own{.descending = columns[c].descending, .nans = order.nans, .signed_zeros = order.signed_zeros};
      traced[c] = {Data{columns[c].keys, slices}.bind(binder), binder.setting(columns[c].keys.element.type),
                   TracedOrder::bind(binder, own, is_float(columns[c].keys.element.type))};
    }
    return traced;
  }
};

/// Gathers the columns by `order`, the result of sorting by the earlier packs, if there were any.
void pack_columns(const Group& g, Elements::Traced elements, std::array<Pack::Column, max_pack_columns> columns,
                  Accessor order, Accessor codes) {
  elements.for_each(g, [&](const Index& slice, const Index& position) {
    const Index source = !order.exists()
                             ? position
                             : clamp_integer(order.slice(slice).load(position), DType::u64, elements.length.limit - 1);
    Code code;
    for (const Pack::Column& column : columns) {
      if (column.keys.exists()) code.append(column.order.encode(column.keys.slice(slice).load(source), column.type));
    }
    codes.slice(slice).store(position, code.words);
  });
}

}  // namespace

void plan(Schedule& schedule, const LexsortProblem& problem) {
  const Slices& slices = problem.slices;
  const Element position = position_element(schedule.planned().length);
  const Elements elements{slices, problem.count};
  Operand order;
  for (std::span<const KeyColumn> left = problem.columns; !left.empty();) {
    std::size_t taken = 0;
    std::uint32_t bits = 0;
    for (; taken < std::min(left.size(), max_pack_columns); ++taken) {
      const std::uint32_t more = code_bits(left[taken].keys.element.type, {});
      if (bits + more > max_pack_bits) break;
      bits += more;
    }
    const Pack pack{left.first(taken), slices, problem.order};
    left = left.subspan(taken);

    const Operand earlier = order;
    if (!order && !left.empty()) order = schedule.scratch_array(slices, position);
    schedule.phase([&] {
      const Ordering ordering = Ordering{.encoded_bits = bits}.of_codes();
      const Operand codes = schedule.scratch_array(slices, ordering.key);
      schedule.launch("pack_columns", elements.grid(schedule.facts()), pack_columns, elements, pack,
                      Data{earlier, slices}, Data{codes, slices});
      plan_sort_job(schedule, {slices,
                               problem.count,
                               problem.segments,
                               ordering,
                               {codes, earlier ? earlier : positions(position)},
                               {.values = left.empty() ? problem.indices : order},
                               problem.algorithm});
    });
  }
}

}  // namespace lanesort::gpu
