// `unique`, `run_length_encode` and `reduce_by_key`: compactions that keep the *head*, or first element, of each run.
#include "ops/runs.hpp"

#include <cstring>
#include <numeric>
#include <optional>

#include <lanesort/detail/host_loops.hpp>

#include "cpu/reduce/compaction.hpp"
#include "cpu/reduce/reducer.hpp"
#include "cpu/simd/loop_kernels.hpp"

namespace lanesort::cpu {
namespace {

class HeadMarker {
 public:
  /// `keys` is contiguous.
  HeadMarker(const RunsProblem& problem, const Operand& keys, std::size_t workers, Work& work)
      : keys_(keys),
        order_(problem.order),
        callable_(problem.values ? nullptr : problem.callable),
        rows_(round_up(std::min(length_of(problem.slices), compact_block + 1), 64)) {
    if (callable_ == nullptr) return;
    for (const DType part : callable_->key_parts) table_bytes_ += rows_ * facts_of(part).bytes;
    tables_ = work.take(workers * table_bytes_);
  }

  void operator()(const ElementBlock& block, BlockMask& mask) const {
    if (callable_ == nullptr) {
      kernels_.mark_heads(address_in(keys_, block.begin), block.size, block.begin == 0, keys_.element.type, order_,
                          mask);
    } else if (callable_->kind == Callable::Kind::less) {
      by_comparator(block, mask);
    } else {
      by_key_function(block, mask);
    }
  }

 private:
  void by_comparator(const ElementBlock& block, BlockMask& mask) const {
    const auto less = [&](std::size_t a, std::size_t b) {
      return callable_->loops->bare.less(callable_->object, address_in(keys_, a), address_in(keys_, b));
    };
    for (std::size_t i = 0, at = block.begin; i < block.size; ++i, ++at) {
      const bool is_head = at == 0 || less(at - 1, at) || less(at, at - 1);
      mask[i / 64] |= std::uint64_t{is_head} << i % 64;
    }
  }

  void by_key_function(const ElementBlock& block, BlockMask& mask) const {
    const std::size_t earlier = block.begin == 0 ? 0 : 1;
    std::byte* column = tables_ + block.worker * table_bytes_;
    callable_->loops->extract(callable_->object, address_in(keys_, block.begin - earlier), block.size + earlier, column,
                              rows_, 0);
    for (const DType part : callable_->key_parts) {
      kernels_.mark_heads(column + earlier * facts_of(part).bytes, block.size, earlier == 0, part, order_, mask);
      column += rows_ * facts_of(part).bytes;
    }
  }

  const CompactKernels& kernels_ = compact_kernels();
  Operand keys_;
  KeyOrder order_;
  const Callable* callable_;
  std::size_t rows_;  // Each worker has a table for a block's keys, with a column for each part.
  std::size_t table_bytes_ = 0;
  std::byte* tables_ = nullptr;
};

/// Reduces each block's runs, and afterwards joins the parts of those that span several blocks.
class RunReduction {
 public:
  RunReduction(const RunsProblem& problem, std::size_t workers, Work& work)
      : reducer_(problem.callable, problem.reduction, problem.values.element, problem.out_values.element),
        total_(reducer_.total_element()),
        blocks_(ceil_div(length_of(problem.slices), compact_block)),
        values_(work.dense(problem.slices, problem.values)),
        out_(problem.out_values),
        worker_bytes_(round_up(std::min(length_of(problem.slices), compact_block), 64) * total_.bytes),
        totals_(work.take(workers * worker_bytes_, total_.alignment)),
        edges_(work.take_array<Edges>(blocks_)),
        edge_totals_(work.take(2 * blocks_ * total_.bytes, total_.alignment)) {}

  void reduce(const MarkedBlock& block) const {
    const std::size_t number = block.begin / compact_block;
    const std::size_t continued = ~block.mask[0] & 1;
    BlockMask heads = block.mask;
    heads[0] |= 1;
    std::byte* const totals = totals_ + block.worker * worker_bytes_;
    const std::size_t count = block.count + continued;
    reducer_.run_totals(address_in(values_, block.begin), block.begin, block.size, heads, count, totals);
    reducer_.store(totals + continued * total_.bytes, block.count, Line({}, out_, 0)[block.rank], out_.stride);
    edges_[number] = {block.rank + block.count - 1, continued != 0, block.count != 0};
    std::memcpy(first_total(number), totals, total_.bytes);
    std::memcpy(last_total(number), totals + (count - 1) * total_.bytes, total_.bytes);
  }

  void join_blocks(int threads) const {
    const auto continues = [&](std::size_t number) { return number < blocks_ && edges_[number].continues_run; };
    parallel_ranges(blocks_, threads_for(blocks_, 4096, threads), [&](std::size_t begin, std::size_t end) {
      for (std::size_t first = begin; first < end; ++first) {
        if (!edges_[first].has_head || !continues(first + 1)) continue;
        std::size_t last = first + 1;
        while (!edges_[last].has_head && continues(last + 1)) ++last;
        reducer_.combine_pieces(first, last,
                                [&](std::size_t i) { return i == first ? last_total(i) : first_total(i); });
        reducer_.store(first_total(last), 1, Line({}, out_, 0)[edges_[first].last_run], 1);
      }
    });
  }

 private:
  struct Edges {
    std::size_t last_run;
    bool continues_run;  // The block's first element is not a head.
    bool has_head;
  };

  /// Of a block's parts of its first run and of its last.
  [[nodiscard]] std::byte* first_total(std::size_t block) const { return edge_totals_ + 2 * block * total_.bytes; }
  [[nodiscard]] std::byte* last_total(std::size_t block) const { return first_total(block) + total_.bytes; }

  Reducer reducer_;
  Element total_;
  std::size_t blocks_;
  Operand values_;
  Operand out_;
  std::size_t worker_bytes_;
  std::byte* totals_;
  Edges* edges_;
  std::byte* edge_totals_;
};

void write_offsets(const MarkedBlock& block, const Operand& offsets) {
  static constexpr auto places = [] {
    std::array<std::uint32_t, compact_block> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  std::array<std::uint32_t, compact_block> heads;
  compact_kernels().compress(reinterpret_cast<const std::byte*>(places.data()), block.size, sizeof places[0],
                             block.mask, block.count, reinterpret_cast<std::byte*>(heads.data()));
  loop_kernels().widths.write_indices(heads.data(), block.count, block.begin, offsets.element.bytes,
                                      address_in(offsets, block.rank));
}

void find_runs(const RunsProblem& problem, Work work) {
  const std::size_t length = length_of(problem.slices);
  const Compaction compaction(length, work);
  const Operand keys = work.dense(problem.slices, problem.keys);
  const HeadMarker marker(problem, keys, compaction.workers(), work);
  const PrefixOutput out_keys(problem.out_keys, length, work);
  const PrefixOutput offsets(problem.offsets, length + 1, work);
  std::optional<RunReduction> values;
  if (problem.values) values.emplace(problem, compaction.workers(), work);
  if (!work.runs()) return;

  const std::size_t total = compaction.run(marker, [&](const MarkedBlock& block) {
    if (out_keys) out_keys.compress(keys, block);
    if (offsets) write_offsets(block, offsets.contiguous());
    if (values) values->reduce(block);
  });
  if (values) values->join_blocks(work.threads());
  if (offsets) Line({}, offsets.contiguous(), 0).set_index(total, length);
  out_keys.finish(total, work);
  offsets.finish(total + 1, work);
  Line({}, problem.total, 0).set_index(0, total);
}

}  // namespace

Outline outline(const RunsProblem& problem, const Resources& resources) {
  return {"vector compaction", "the heads of each block's runs are marked in a bit mask, and packed in vectors",
          measure_steps(resources.threads, [&](Work work) { find_runs(problem, work); })};
}

void run(const RunsProblem& problem, const Resources& resources) {
  run_steps(problem, resources, [&](Work work) { find_runs(problem, work); });
}

}  // namespace lanesort::cpu
