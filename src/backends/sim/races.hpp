// Finds races by asking whether anything orders two accesses, so that the schedule cannot hide one.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include <lanesort/detail/ir.hpp>

namespace lanesort::backends::sim {

/// The launch's clock, which advances at each barrier and fence. 0 is before the launch.
using Time = std::uint32_t;

struct Access {
  Time time = 0;
  std::uint32_t group = 0;
  std::uint16_t thread = 0;
  std::uint16_t step = 0;  // Only for the report; `unknown_step` if it does not fit.

  static constexpr std::uint16_t unknown_step = UINT16_MAX;
};

enum class AccessKind : std::uint8_t { read, write, atomic_read, atomic_write };

/// Names a point in the graph of `Ordering`. 0 knows nothing.
using Knowledge = std::uint32_t;

/// What a resident group has synchronised.
struct GroupClock {
  struct Thread {
    Knowledge acquired = 0;
    Knowledge observed = 0;  // Through atomics, and acquired at the next fence.
    Knowledge last_observed = 0;
    Knowledge released = 0;  // At the last fence, and published by the atomics that follow.
    bool published = false;
  };

  std::uint32_t group = 0;
  std::uint32_t subgroup_shift = 0;
  Time barrier = 0;
  Time global_barrier = 0;
  std::vector<Time> subgroup_barriers;
  std::vector<Thread> threads;  // Empty if the kernel has no fence.
};

/// The order among the accesses of one launch. Fences build a graph that is searched only when nothing simpler orders
/// two accesses: vector clocks would cost the square of the number of groups in a look-back.
class Ordering {
 public:
  [[nodiscard]] Time now() const { return now_; }

  void start(GroupClock& clock, std::uint32_t group);
  void barrier(GroupClock& clock, bool global);
  void subgroup_barrier(GroupClock& clock, std::uint32_t thread) {
    clock.subgroup_barriers[thread >> clock.subgroup_shift] = ++now_;
  }
  void fence(GroupClock& clock, std::uint32_t thread, ir::Scope scope);
  /// Passes on what fences have released, by an atomic on `word`.
  void communicate(GroupClock::Thread& thread, const void* word, bool reads, bool writes);

  /// Whether `earlier` is sure to be over for `thread`.
  template <bool local>
  bool precedes(const Access& earlier, const GroupClock& clock, std::uint32_t thread) {
    if (local ? earlier.time < clock.barrier : earlier.time == 0) return true;
    if (earlier.group == clock.group) {
      if (earlier.thread == thread) return true;
      const std::uint32_t subgroup = thread >> clock.subgroup_shift;
      if (local ? std::uint32_t{earlier.thread} >> clock.subgroup_shift == subgroup &&
                      earlier.time < clock.subgroup_barriers[subgroup]
                : earlier.time < clock.global_barrier) {
        return true;
      }
    }
    return !clock.threads.empty() && knows(clock.threads[thread].acquired, earlier, clock.group);
  }

 private:
  /// A release by one thread, or just the union of its parents.
  struct Node {
    Time time = 0;  // No access from this time on is known here.
    std::array<Knowledge, 2> parents{};
    std::uint32_t group = 0;
    std::uint32_t thread = 0;
    Time group_time = 0;  // The releasing group's last global barrier.
    bool is_release = false;
    bool within_group = false;  // Says nothing of other groups.
    std::uint32_t search = 0;
  };

  Knowledge add(const Node& node);
  Knowledge join(Knowledge a, Knowledge b);
  bool knows(Knowledge root, const Access& access, std::uint32_t asking_group);

  Time now_ = 0;
  std::vector<Node> nodes_{1};
  std::unordered_map<const void*, Knowledge> published_;
  std::vector<Knowledge> unsearched_;
  std::uint32_t searches_ = 0;
  Knowledge last_root_ = 0;  // Neighbouring accesses tend to have one answer.
  Knowledge last_found_ = 0;
};

/// The latest accesses to each cell of a memory. It holds only the kinds of access that each page has had.
class Shadow {
 public:
  explicit Shadow(std::uint64_t cells) : pages_((cells + page_cells - 1) / page_cells) {}

  /// Records `access`, unless it races with an earlier one, which it then gives.
  template <bool local, AccessKind kind>
  [[gnu::always_inline]] const Access* record(std::uint64_t cell, const Access& access, const GroupClock& clock,
                                              Ordering& ordering) {
    Page& page = pages_[cell / page_cells];
    const std::size_t at = cell % page_cells;
    if (page.writes && !ordering.precedes<local>(page.writes[at], clock, access.thread)) return &page.writes[at];

    const auto unordered = [&](const std::unique_ptr<Several[]>& plane) -> const Access* {
      if (!plane) return nullptr;
      for (const Access& earlier : plane[at]) {
        if (!ordering.precedes<local>(earlier, clock, access.thread)) return &earlier;
      }
      return nullptr;
    };
    const Access* rival = nullptr;
    if (kind == AccessKind::write || kind == AccessKind::atomic_write) rival = unordered(page.reads);
    if (!rival && (kind == AccessKind::write || kind == AccessKind::read)) rival = unordered(page.atomic_writes);
    if (!rival && kind == AccessKind::write) rival = unordered(page.atomic_reads);
    if (rival) return rival;

    if constexpr (kind == AccessKind::write) {
      if (!page.writes) page.writes = std::make_unique<Access[]>(page_cells);
      page.writes[at] = access;
    } else {
      auto& plane = kind == AccessKind::read          ? page.reads
                    : kind == AccessKind::atomic_read ? page.atomic_reads
                                                      : page.atomic_writes;
      if (!plane) plane = std::make_unique<Several[]>(page_cells);
      remember<local>(plane[at], access, clock);
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t page_cells = 512;

  /// Of accesses that may overlap one another: the latest, and the earlier one that is hardest to order with it.
  using Several = std::array<Access, 2>;

  struct Page {
    std::unique_ptr<Access[]> writes;
    std::unique_ptr<Several[]> reads;
    std::unique_ptr<Several[]> atomic_reads;
    std::unique_ptr<Several[]> atomic_writes;
  };

  template <bool local>
  [[gnu::always_inline]] static void remember(Several& kept, const Access& access, const GroupClock& clock) {
    const auto distance = [&](const Access& earlier) {
      if (earlier.time < (local ? clock.barrier : 1)) return 0;
      if (earlier.group != access.group) return 3;
      if (earlier.thread == access.thread) return 0;
      return local && (earlier.thread ^ access.thread) >> clock.subgroup_shift != 0 ? 2 : 1;
    };
    if (distance(kept[0]) >= distance(kept[1])) kept[1] = kept[0];
    kept[0] = access;
  }

  std::vector<Page> pages_;
};

}  // namespace lanesort::backends::sim
