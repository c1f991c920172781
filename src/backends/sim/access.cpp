// The steps that touch memory, with their checks and counts.
#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "backends/sim/execution.hpp"
#include "kernel/language.hpp"
#include "kernel/passes.hpp"

namespace lanesort::backends::sim {
namespace {

using ir::Op;
using ir::Space;

constexpr std::uint32_t sector_bytes = 32;
constexpr std::uint32_t banks = 32;

/// One memory instruction of one wave, with the ways to report a fault in it.
struct Site {
  Execution& execution;
  Wave& wave;
  const Step& step;
  const ir::Memory& memory = execution.program.kernel.memories[step.memory];

  [[noreturn]] void fail(std::uint32_t lane, std::uint64_t index, const char* fault,
                         std::string_view detail = "") const {
    const std::string where = memory.space == Space::global  ? fmt::format("buffer {}", memory.place)
                              : memory.space == Space::local ? "a local memory"
                                                             : "a register array";
    execution.fail(wave, lane, step, fmt::format("{}: element {} of {}{}", fault, index, where, detail));
  }

  [[noreturn]] void fail_bounds(std::uint32_t lane, std::uint64_t index, std::uint64_t count) const {
    if (memory.space == Space::global) {
      const std::uint64_t offset = execution.bindings[step.memory].offset;
      const int size = ir::bit_width(memory.type) / 8;
      if (offset % size != 0) {
        fail(lane, index, "misaligned access", fmt::format(", whose offset {} is no multiple of {}", offset, size));
      }
    }
    fail(lane, index, "out of bounds", fmt::format(", which has {}", count));
  }

  [[noreturn]] void fail_race(std::uint32_t lane, std::uint64_t index, const Access& conflict) const {
    const Decoded& program = execution.program;
    const bool is_known = conflict.step != Access::unknown_step;
    const Op op = program.steps[is_known ? conflict.step : 0].op;
    const char* verb = !is_known || ir::is_atomic(op) ? "used" : ir::only_reads(op) ? "read" : "written";
    fail(lane, index, "race",
         fmt::format(" was {} by group {}, thread {}, {}, and nothing orders the two", verb, conflict.group,
                     conflict.thread,
                     is_known ? ir::locate(program.kernel, program.steps[conflict.step].id) : "at an unknown line"));
  }

  [[nodiscard]] std::uint64_t index(std::uint32_t lane) const {
    const auto part = [&](std::uint32_t row, bool wide) -> std::uint64_t {
      if (row == no_row) return 0;
      return wide ? wave.row<std::uint64_t>(row)[lane] : wave.row<std::uint32_t>(row)[lane];
    };
    const std::uint64_t a = part(step.a, step.wide_a);
    const std::uint64_t sum = a + part(step.b, step.wide_b);
    return sum < a ? UINT64_MAX : sum;
  }
};

/// The active lanes, and the elements that they address, all within bounds.
struct Targets {
  Targets(const Site& site, std::uint64_t count) {
    const Step& step = site.step;
    if (step.wide_a || step.wide_b) {
      collect(site, count, [&](std::uint32_t lane) { return site.index(lane); });
      return;
    }
    static constexpr std::array<std::uint32_t, max_lanes> zeros{};
    const std::uint32_t* a = step.a == no_row ? zeros.data() : site.wave.row<std::uint32_t>(step.a);
    const std::uint32_t* b = step.b == no_row ? zeros.data() : site.wave.row<std::uint32_t>(step.b);
    collect(site, count, [=](std::uint32_t lane) { return std::uint64_t{a[lane]} + b[lane]; });
  }

  template <class IndexOf>
  void collect(const Site& site, std::uint64_t count, IndexOf index_of) {
    std::uint32_t found = 0;
    site.wave.active.for_each([&](std::uint32_t lane) {
      const std::uint64_t index = index_of(lane);
      if (index >= count) site.fail_bounds(lane, index, count);
      lanes[found] = lane;
      indices[found++] = index;
    });
    size = found;
  }

  /// Randomises the order in which the lanes' atomics apply, since a GPU promises none.
  void shuffle(Random& random) {
    for (std::uint32_t i = 1; i < size; ++i) {
      const std::uint32_t other = random.below(i + 1);
      std::swap(lanes[i], lanes[other]);
      std::swap(indices[i], indices[other]);
    }
  }

  /// Sums `cost(indices, count)` over each run of `width` lanes that has a target.
  template <class Cost>
  [[nodiscard]] std::uint32_t sum_over_runs(std::uint32_t width, Cost cost) const {
    std::uint32_t total = 0;
    for (std::uint32_t begin = 0, end = 0; begin < size; begin = end) {
      end = std::min(size, begin + width);
      while ((lanes[end - 1] ^ lanes[begin]) >= width) --end;
      total += cost(&indices[begin], end - begin);
    }
    return total;
  }

  std::uint32_t size;
  std::array<std::uint32_t, max_lanes> lanes;
  std::array<std::uint64_t, max_lanes> indices;
};

/// Each lane moves `bytes`, from an element of `size` bytes on.
std::uint32_t count_sectors(const Targets& targets, std::uint32_t width, std::uint64_t offset, std::uint32_t size,
                            std::uint32_t bytes, Waste& waste) {
  return targets.sum_over_runs(width, [=, &waste](const std::uint64_t* indices, std::uint32_t count) {
    std::array<std::uint64_t, max_lanes> seen;
    std::uint32_t distinct = 0;
    std::uint64_t highest = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint64_t sector = (offset + indices[i] * size) / sector_bytes + 1;
      if (sector == highest) continue;
      if (sector < highest && std::find(seen.data(), seen.data() + distinct, sector) != seen.data() + distinct)
        continue;
      seen[distinct++] = sector;
      highest = std::max(highest, sector);
    }
    ++waste.accesses;
    waste.extra_sectors += distinct - std::min(distinct, (count * bytes + sector_bytes - 1) / sector_bytes);
    return distinct;
  });
}

/// Lanes that access the same word get a broadcast. Different words of one bank cost a pass each.
std::uint32_t count_bank_conflicts(Execution& execution, const Targets& targets, Waste& waste) {
  const std::uint32_t width = std::min(execution.options.facts.subgroup_width, banks);
  if (width == 1) return 0;
  std::uint32_t* const wanted = execution.wanted_words.data();
  return targets.sum_over_runs(width, [=, &waste](const std::uint64_t* indices, std::uint32_t count) {
    ++waste.accesses;
    std::uint64_t spread = 0;
    for (std::uint32_t i = 0; i < count; ++i) spread |= indices[i] - indices[0];
    if (spread < banks) return 0U;

    std::array<std::uint32_t, banks> words{};
    for (std::uint32_t i = 0; i < count; ++i) words[indices[i] % banks] += 1 - std::exchange(wanted[indices[i]], 1);
    for (std::uint32_t i = 0; i < count; ++i) wanted[indices[i]] = 0;
    return std::ranges::max(words) - 1;
  });
}

std::uint32_t modify(Op op, std::uint32_t old, std::uint32_t value, std::uint32_t expected) {
  switch (op) {
    case Op::atomic_add:
      return old + value;
    case Op::atomic_min:
      return std::min(old, value);
    case Op::atomic_max:
      return std::max(old, value);
    case Op::atomic_and:
      return old & value;
    case Op::atomic_or:
      return old | value;
    case Op::atomic_compare_exchange:
      return old == expected ? value : old;
    default:
      return value;
  }
}

/// A bit for each byte of `value` that is zero.
std::uint32_t zero_bytes(std::uint32_t value) {
  std::uint32_t bytes = 0;
  for (std::uint32_t i = 0; i < 4; ++i) bytes |= (value >> 8 * i & 0xFF) == 0 ? 1U << i : 0;
  return bytes;
}

/// An access to global or local memory. `T` is the element as an integer.
template <bool local, class T, AccessKind kind>
class SharedAccess : Site {
 public:
  static void run(Execution& execution, Wave& wave, const Step& step) { SharedAccess({execution, wave, step}).run(); }
  static void run_vector(Execution& execution, Wave& wave, const Step& step) {
    SharedAccess({execution, wave, step}).run_vector();
  }

 private:
  static constexpr bool is_atomic = kind == AccessKind::atomic_read || kind == AccessKind::atomic_write;
  static constexpr bool writes = kind == AccessKind::write || kind == AccessKind::atomic_write;

  explicit SharedAccess(const Site& site) : Site(site) {}

  [[nodiscard]] bool reads() const { return !writes || (is_atomic && step.op != Op::atomic_store); }

  void run() {
    Targets targets(*this, local ? memory.count : binding_.count);
    count(targets, sizeof(T));
    if (kind == AccessKind::atomic_write && execution.options.seed) targets.shuffle(execution.random);
    check_races(targets);
    for (std::uint32_t i = 0; i < targets.size; ++i) check_written(targets.lanes[i], targets.indices[i]);
    move_data(targets);
  }

  /// It counts as one access, and is checked and reported as one for each element.
  void run_vector() {
    constexpr std::uint32_t elements = vector_bytes / sizeof(T);
    Targets targets(*this, binding_.count);
    const auto address = [&](std::uint32_t i) { return binding_.offset + targets.indices[i] * sizeof(T); };
    for (std::uint32_t i = 0; i < targets.size; ++i) {
      const std::uint32_t lane = targets.lanes[i];
      if (const std::uint64_t past = address(i) % vector_bytes; past != 0) {
        fail(lane, targets.indices[i], "misaligned vector", fmt::format(", whose address is {} modulo 16", past));
      }
      const std::uint64_t last = targets.indices[i] + elements - 1;
      if (last >= binding_.count) fail_bounds(lane, last, binding_.count);
    }
    count(targets, vector_bytes);

    std::uint32_t* const rows = wave.row<std::uint32_t>(writes ? step.c : step.out);
    const bool is_observed = static_cast<bool>(execution.options.observer);
    for (std::uint32_t first = 0; first < vector_bytes; first += sizeof(T)) {
      check_races(targets);
      for (std::uint32_t i = 0; i < targets.size; ++i) {
        const std::uint32_t lane = targets.lanes[i];
        check_written(lane, targets.indices[i]);
        std::uint8_t* const element = binding_.allocation->bytes.data() + address(i);
        for (std::uint32_t byte = first; byte < first + sizeof(T); ++byte) {
          std::uint8_t& held = reinterpret_cast<std::uint8_t*>(&rows[byte / 4 * wave.lanes + lane])[byte % 4];
          if (writes && element[byte - first] != held) execution.idle_iterations = 0;
          writes ? element[byte - first] = held : held = element[byte - first];
        }
        if (is_observed) {
          T value;
          std::memcpy(&value, element, sizeof(T));
          report(lane, targets.indices[i], value);
        }
        ++targets.indices[i];
      }
    }
  }

  void count(const Targets& targets, std::uint32_t bytes) const {
    Work& work = execution.work;
    Waste& waste = execution.waste[&step - execution.program.steps.data()];
    if constexpr (local) {
      const std::uint32_t conflicts = count_bank_conflicts(execution, targets, waste);
      work.bank_conflicts += conflicts;
      waste.bank_conflicts += conflicts;
    } else {
      const std::uint64_t trips = reads() && writes ? 2 : 1;
      work.global_bytes += trips * targets.size * bytes;
      work.global_sectors += trips * count_sectors(targets, execution.options.facts.subgroup_width, binding_.offset,
                                                   sizeof(T), bytes, waste);
    }
  }

  void check_races(const Targets& targets) const {
    Shadow* const shadow = local ? &group_.shadow : binding_.shadow;
    if (shadow == nullptr) return;
    const std::uint64_t first_cell = local ? memory.place : binding_.first_cell;
    const std::uint32_t cells = local ? 1 : binding_.cells_per_element;
    const Time now = execution.happens_before.now();
    const auto position = static_cast<std::uint16_t>(std::min<std::uint32_t>(wave.next - 1, Access::unknown_step));
    const GroupClock& clock = group_.clock;
    HappensBefore& happens_before = execution.happens_before;
    for (std::uint32_t i = 0; i < targets.size; ++i) {
      const Access access{now, clock.group, static_cast<std::uint16_t>(wave.first_thread + targets.lanes[i]), position};
      for (std::uint32_t part = 0; part < cells; ++part) {
        const std::uint64_t cell = first_cell + targets.indices[i] * cells + part;
        if (const Access* conflict = shadow->record<local, kind>(cell, access, clock, happens_before)) {
          fail_race(targets.lanes[i], targets.indices[i], *conflict);
        }
      }
    }
  }

  /// Fails on a read of uninitialised memory, and marks written memory as initialised.
  void check_written(std::uint32_t lane, std::uint64_t index) const {
    const bool needs_value = reads() && (!is_atomic || step.used || step.op != Op::atomic_exchange);
    if constexpr (local) {
      if (step.memory == execution.program.uniform_word) return;
      ir::Id& writer = group_.writers[memory.place + index];
      if (needs_value && writer != step.memory) {
        fail(lane, index, "read of unwritten memory",
             writer == ir::no_id ? "" : ", which was last written through another that overlays it");
      }
      if (writes) writer = step.memory;
    } else {
      const std::uint64_t at = binding_.offset + index * sizeof(T);
      std::uint8_t& written = binding_.allocation->written[at / 8];
      const std::uint32_t element = ((1U << sizeof(T)) - 1) << at % 8;
      if ((written & element) == element) return;
      // Where narrow integers are lowered, a word holds several elements. A store is an atomic AND that clears its
      // bytes and then an OR, and a load reads the whole word, of which only some bytes need be initialised.
      if (!execution.options.facts.narrow_integers) {
        if (step.op == Op::atomic_and && !step.used) {
          written |= zero_bytes(wave.row<std::uint32_t>(step.c)[lane]) << at % 8;
          return;
        }
        if ((written & element) != 0 && (!writes || (step.op == Op::atomic_or && !step.used))) return;
      }
      if (needs_value) fail(lane, index, "read of unwritten memory");
      written |= element;
    }
  }

  void move_data(const Targets& targets) const {
    if (targets.size == 0) return;
    std::uint8_t* const base = local ? reinterpret_cast<std::uint8_t*>(group_.local.data() + memory.place)
                                     : binding_.allocation->bytes.data() + binding_.offset;
    Word<T>* const out = reads() ? wave.row<Word<T>>(step.out) : nullptr;
    const Word<T>* const values = writes ? wave.row<Word<T>>(step.c) : nullptr;
    const bool is_observed = static_cast<bool>(execution.options.observer);
    bool changed = false;
    for (std::uint32_t i = 0; i < targets.size; ++i) {
      const std::uint32_t lane = targets.lanes[i];
      std::uint8_t* const address = base + targets.indices[i] * sizeof(T);
      T value;
      std::memcpy(&value, address, sizeof(T));
      if (out != nullptr) out[lane] = static_cast<Word<T>>(value);  // NOLINT(bugprone-signed-char-misuse)
      bool stores = writes;
      if constexpr (writes) {
        const T old = std::exchange(value, static_cast<T>(values[lane]));
        if constexpr (is_atomic) {
          const std::uint32_t expected = step.d == no_row ? old : wave.row<std::uint32_t>(step.d)[lane];
          value = modify(step.op, old, value, expected);
          stores = old == expected;
        }
        changed |= value != old;
        std::memcpy(address, &value, sizeof(T));
      }
      if (is_atomic && execution.program.has_fences) {
        execution.happens_before.communicate(group_.clock.threads[wave.first_thread + lane], address, reads(), stores);
      }
      if (is_observed) report(lane, targets.indices[i], static_cast<std::make_unsigned_t<T>>(value));
    }
    if (!local && changed) execution.idle_iterations = 0;
  }

  void report(std::uint32_t lane, std::uint64_t index, std::uint64_t value) const {
    const ir::Kernel& kernel = execution.program.kernel;
    execution.options.observer({kernel.name, group_.number, wave.first_thread + lane, group_.barriers, step.op, memory,
                                index, value, kernel.code[step.id].source});
  }

  GroupState& group_ = *wave.group;
  const Binding binding_ = execution.bindings[step.memory];
};

template <class W, bool stores>
void access_registers(Execution& execution, Wave& wave, const Step& step) {
  if (!wave.active.any()) return;
  const Site site{execution, wave, step};
  const RegisterArray& array = execution.program.registers[step.memory];
  W* const values = wave.row<W>(stores ? step.c : step.out);

  if (stores && execution.options.observes_registers && execution.options.observer) {
    const ir::Kernel& kernel = execution.program.kernel;
    wave.active.for_each([&](std::uint32_t lane) {
      execution.options.observer({kernel.name, wave.group->number, wave.first_thread + lane, wave.group->barriers,
                                  step.op, site.memory, site.index(lane), values[lane], kernel.code[step.id].source,
                                  step.memory});
    });
  }

  const auto element = [&](std::uint32_t lane, Mask lanes) {
    const std::uint64_t index = site.index(lane);
    if (index >= site.memory.count) site.fail_bounds(lane, index, site.memory.count);
    Mask& written = wave.written[array.first_element + index];
    if (stores) written = written | lanes;
    if (const Mask unwritten = lanes - written; unwritten.any()) {
      site.fail(unwritten.first(), index, "read of unwritten memory");
    }
    return wave.row<W>(array.row + index * wave.lanes);
  };
  const auto move = [&](W* row, std::uint32_t lane) { stores ? row[lane] = values[lane] : values[lane] = row[lane]; };

  if (!step.uniform) {
    return wave.active.for_each([&](std::uint32_t lane) { move(element(lane, Mask::range(lane, 1)), lane); });
  }
  W* const row = element(wave.active.first(), wave.active);
  if (stores && wave.active != wave.threads) return wave.active.for_each([&](std::uint32_t lane) { move(row, lane); });
  std::memcpy(stores ? row : values, stores ? values : row, wave.lanes * sizeof(W));
}

template <bool local, class T>
Handler plain_handler(Op op) {
  if (op == Op::load) return SharedAccess<local, T, AccessKind::read>::run;
  return SharedAccess<local, std::make_unsigned_t<T>, AccessKind::write>::run;
}

template <class T>
Handler vector_handler(Op op) {
  if (op == Op::load_vector) return SharedAccess<false, T, AccessKind::read>::run_vector;
  return SharedAccess<false, T, AccessKind::write>::run_vector;
}

template <bool local>
Handler word_handler(Op op) {
  if (op == Op::atomic_load) return SharedAccess<local, std::uint32_t, AccessKind::atomic_read>::run;
  if (ir::is_atomic(op)) return SharedAccess<local, std::uint32_t, AccessKind::atomic_write>::run;
  return plain_handler<local, std::uint32_t>(op);
}

}  // namespace

Handler access_handler(Op op, const ir::Memory& memory) {
  const int bits = ir::bit_width(memory.type);
  if (memory.space == Space::registers) {
    if (bits == 64)
      return op == Op::load ? access_registers<std::uint64_t, false> : access_registers<std::uint64_t, true>;
    return op == Op::load ? access_registers<std::uint32_t, false> : access_registers<std::uint32_t, true>;
  }
  if (ir::is_vector_access(op)) {
    if (bits <= 16) return bits == 8 ? vector_handler<std::uint8_t>(op) : vector_handler<std::uint16_t>(op);
    return bits == 32 ? vector_handler<std::uint32_t>(op) : vector_handler<std::uint64_t>(op);
  }
  if (memory.space == Space::local) return word_handler<true>(op);
  if (bits == 64) return plain_handler<false, std::uint64_t>(op);
  if (bits == 32) return word_handler<false>(op);
  if (ir::is_signed(memory.type)) {
    return bits == 8 ? plain_handler<false, std::int8_t>(op) : plain_handler<false, std::int16_t>(op);
  }
  return bits == 8 ? plain_handler<false, std::uint8_t>(op) : plain_handler<false, std::uint16_t>(op);
}

}  // namespace lanesort::backends::sim
