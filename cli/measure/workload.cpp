#include "workload.hpp"

#include <cstddef>

#include <fmt/core.h>

#include "keys.hpp"

namespace lanesort::cli {
namespace {

using detail::Allocation;
using detail::ArrayRef;
using detail::Operation;

constexpr int lexsort_columns = 3;

bool is_scan(Operation operation) {
  return operation == Operation::inclusive_scan || operation == Operation::exclusive_scan;
}

/// The dimension that the call runs along, or nothing if it takes the array flat.
std::optional<std::size_t> dimension_of(const Workload& workload) {
  const auto rank = static_cast<int>(workload.shape.size());
  if (workload.axis == all_axes) return std::nullopt;
  if (workload.axis < -rank || workload.axis >= rank) {
    throw InvalidArgument(fmt::format("axis {} is out of range for an array of {} dimensions", workload.axis, rank));
  }
  return (workload.axis + rank) % rank;
}

/// One slice or segment of a row-major array.
struct Run {
  std::int64_t first = 0;
  std::int64_t length = 0;
  std::int64_t step = 1;
  std::int64_t first_position = 0;  // What an index calls its first element.
  std::int64_t first_of_top = 0;    // Where its results begin in `top_k`'s shorter outputs.

  [[nodiscard]] std::int64_t at(std::int64_t i) const { return first + i * step; }
};

template <class Visit>
void for_each_run(const Workload& workload, std::int64_t size, const Visit& visit) {
  if (workload.segment_length > 0) {
    for (std::int64_t first = 0; first < size; first += workload.segment_length) {
      visit(Run{first, std::min(workload.segment_length, size - first), 1, first});
    }
    return;
  }
  std::int64_t length = size;
  std::int64_t step = 1;
  if (const auto dimension = dimension_of(workload)) {
    length = workload.shape[*dimension];
    for (std::size_t d = *dimension + 1; d < workload.shape.size(); ++d) step *= workload.shape[d];
  }
  const std::int64_t k = std::min(workload.k, length);
  for (std::int64_t outer = 0; outer * length * step < size; ++outer) {
    for (std::int64_t inner = 0; inner < step; ++inner) {
      visit(Run{outer * length * step + inner, length, step, 0, outer * k * step + inner});
    }
  }
}

template <class T>
T* data_of(const std::optional<Allocation>& allocation) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(allocation->array.memory) + allocation->array.offset);
}

/// Into an array of 32- or 64-bit integers.
void put_integer(const std::optional<Allocation>& array, std::int64_t at, std::int64_t value) {
  if (array->array.element.bytes == 4) {
    data_of<std::uint32_t>(array)[at] = static_cast<std::uint32_t>(value);
  } else {
    data_of<std::int64_t>(array)[at] = value;
  }
}

/// Fills in a specimen's input and answer, one run at a time. `Word` is as wide as a key.
template <class Word>
class Maker {
 public:
  explicit Maker(Specimen& specimen) : workload_(specimen.workload), arrays_(specimen.arrays) {}

  void fill(const Run& run) {
    switch (workload_.operation) {
      case Operation::lexsort:
        return fill_lexsort(run);
      case Operation::searchsorted:
        return fill_search(run);
      case Operation::inclusive_scan:
      case Operation::exclusive_scan:
        return is_float(workload_.type) ? fill_float_scan(run) : fill_integer_scan(run);
      default:
        return fill_sort(run);
    }
  }

 private:
  /// A key's rank in the call's direction, and back.
  [[nodiscard]] Word directed(Word rank) const { return workload_.descending ? ~rank : rank; }
  [[nodiscard]] Word key_of(Word rank) const { return bits_of(directed(rank), workload_.type); }

  std::vector<Word> draw(const Run& run, Distribution distribution) {
    std::vector<Word> ranks = draw_ranks<Word>(run.length, workload_.type, distribution, random_, palette_);
    for (Word& rank : ranks) rank = directed(rank);
    return ranks;
  }

  void put_keys(const std::optional<Allocation>& array, const Run& run, const std::vector<Word>& ranks) const {
    Word* const keys = data_of<Word>(array);
    for (std::int64_t i = 0; i < run.length; ++i) keys[run.at(i)] = key_of(ranks[i]);
  }

  static void put_positions(const std::optional<Allocation>& array, const Run& run,
                            const std::vector<std::int64_t>& positions) {
    for (std::int64_t i = 0; i < run.length; ++i) put_integer(array, run.at(i), positions[i]);
  }

  static std::vector<std::int64_t> positions_of(const Run& run) {
    std::vector<std::int64_t> positions(run.length);
    std::iota(positions.begin(), positions.end(), run.first_position);
    return positions;
  }

  void fill_sort(const Run& run) {
    const Operation operation = workload_.operation;
    std::vector<Word> ranks = draw(run, workload_.distribution);
    put_keys(arrays_[0].before, run, ranks);
    std::vector<std::int64_t> positions;
    if (operation != Operation::sort && operation != Operation::sort_copy) positions = positions_of(run);
    if (operation == Operation::sort_by_key) put_positions(arrays_[1].before, run, positions);

    sort_ranks(ranks, positions);
    if (operation == Operation::top_k) {
      const Run top{run.first_of_top, std::min(workload_.k, run.length), run.step};
      put_keys(arrays_[1].after, top, ranks);
      put_positions(arrays_[2].after, top, positions);
      return;
    }
    if (operation != Operation::argsort) put_keys(arrays_[operation == Operation::sort_copy].after, run, ranks);
    if (!positions.empty()) put_positions(arrays_[1].after, run, positions);
  }

  void fill_lexsort(const Run& run) {
    std::vector<std::int64_t> positions = positions_of(run);
    std::vector<Word> in_order(run.length);
    for (int column = 1; column <= lexsort_columns; ++column) {
      const std::vector<Word> ranks = draw(run, workload_.distribution);
      put_keys(arrays_[column].before, run, ranks);
      for (std::int64_t i = 0; i < run.length; ++i) in_order[i] = ranks[positions[i] - run.first_position];
      sort_ranks(in_order, positions);
    }
    put_positions(arrays_[0].after, run, positions);
  }

  /// The needles are sorted too, so that one walk finds them all.
  void fill_search(const Run& run) {
    std::vector<Word> sorted = draw(run, Distribution::sorted);
    if (workload_.descending) std::reverse(sorted.begin(), sorted.end());
    put_keys(arrays_[0].before, run, sorted);
    std::vector<Word> needles = draw(run, workload_.distribution);
    put_keys(arrays_[1].before, run, needles);

    std::vector<std::int64_t> positions = positions_of(run);
    sort_ranks(needles, positions);
    std::int64_t below = 0;
    for (std::int64_t i = 0; i < run.length; ++i) {
      while (below < run.length && sorted[below] < needles[i]) ++below;
      put_integer(arrays_[2].after, run.at(positions[i]), below);
    }
  }

  void fill_integer_scan(const Run& run) {
    put_keys(arrays_[0].before, run, draw(run, workload_.distribution));
    u128 sum = 0;
    for (std::int64_t i = 0; i < run.length; ++i) {
      const u128 previous = std::exchange(sum, sum + data_of<Word>(arrays_[0].before)[run.at(i)]);
      const u128 result = workload_.operation == Operation::inclusive_scan ? sum : previous;
      if (workload_.type == DType::boolean) {
        put_integer(arrays_[1].after, run.at(i), static_cast<std::int64_t>(result));
      } else {
        data_of<Word>(arrays_[1].after)[run.at(i)] = static_cast<Word>(result);
      }
    }
  }

  void fill_float_scan(const Run& run) {
    double sum = 0;
    for (std::int64_t i = 0; i < run.length; ++i) {
      const double term = static_cast<double>(random_.word() % 5) - 2;
      const double previous = std::exchange(sum, sum + term);
      const double result = workload_.operation == Operation::inclusive_scan ? sum : previous;
      data_of<Word>(arrays_[0].before)[run.at(i)] = static_cast<Word>(float_bits(term, workload_.type));
      data_of<Word>(arrays_[1].after)[run.at(i)] = static_cast<Word>(float_bits(result, workload_.type));
    }
  }

  const Workload& workload_;
  std::vector<SpecimenArray>& arrays_;
  Random random_{workload_.seed};
  std::uint64_t palette_ = random_.word();
};

template <class Word>
void fill(Specimen& specimen, std::int64_t size) {
  Maker<Word> maker(specimen);
  for_each_run(specimen.workload, size, [&](const Run& run) { maker.fill(run); });
}

}  // namespace

std::vector<ArrayRef> arrays_for(const Workload& workload, const Device& device) {
  const Operation operation = workload.operation;
  const auto array = [&](DType type, const Shape& shape) {
    return detail::make_array(device, nullptr, 0, element_for(type), true, shape);
  };
  const std::optional<std::size_t> dimension = dimension_of(workload);
  const ArrayRef keys = array(workload.type, workload.shape);
  Shape shape = dimension || operation == Operation::sort_by_key ? workload.shape : Shape{keys.size()};
  if (operation == Operation::top_k) shape[dimension.value_or(0)] = std::min(workload.k, shape[dimension.value_or(0)]);
  const DType index_type = workload.index_type.value_or(operation == Operation::sort_by_key ? DType::u32 : DType::i64);
  const ArrayRef indices = array(index_type, shape);

  std::vector<ArrayRef> arrays{keys};
  if (operation == Operation::lexsort) {
    arrays.resize(lexsort_columns, keys);
    arrays.insert(arrays.begin(), indices);
  } else if (is_scan(operation)) {
    arrays.push_back(array(workload.type == DType::boolean ? DType::i32 : workload.type, shape));
  } else if (operation != Operation::sort) {
    if (operation != Operation::argsort && operation != Operation::sort_by_key) {
      arrays.push_back(array(workload.type, shape));
    }
    if (operation != Operation::sort_copy) arrays.push_back(indices);
  }
  if (workload.segment_length > 0) {
    arrays.push_back(array(DType::i64, {(keys.size() - 1) / workload.segment_length + 2}));
  }
  return arrays;
}

Specimen::Specimen(const Workload& workload) : workload(workload) {
  const Operation operation = workload.operation;
  const std::vector<ArrayRef> forms = arrays_for(workload, Device());
  const bool in_place = operation == Operation::sort || operation == Operation::sort_by_key;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const bool is_offsets = workload.segment_length > 0 && i + 1 == forms.size();
    const bool is_input =
        operation == Operation::lexsort ? i > 0 : i == 0 || (i == 1 && operation == Operation::searchsorted);
    SpecimenArray& array = arrays.emplace_back();
    if (is_offsets || in_place || is_input) array.before = detail::allocate({}, forms[i].element, forms[i].shape);
    if (!is_offsets && (in_place || !is_input)) array.after = detail::allocate({}, forms[i].element, forms[i].shape);
  }

  const std::int64_t size = forms[0].size();
  if (workload.segment_length > 0) {
    const std::int64_t segments = forms.back().size() - 1;
    for (std::int64_t i = 0; i < segments; ++i) put_integer(arrays.back().before, i, i * workload.segment_length);
    put_integer(arrays.back().before, segments, size);
  }
  constexpr std::array fill_by_width{fill<std::uint8_t>, fill<std::uint16_t>, fill<std::uint32_t>, fill<std::uint64_t>,
                                     fill<u128>};
  fill_by_width[std::countr_zero(facts_of(workload.type).bytes)](*this, size);
}

}  // namespace lanesort::cli
