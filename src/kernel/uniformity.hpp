// Which values are provably the same in all threads of a group. It proves no more than WGSL's own analysis does.
#pragma once

#include <vector>

#include "kernel/kernel.hpp"

namespace lanesort::ir {

/// An `if`, a `for` or a loop.
struct BlockFacts {
  Id else_begin = no_id;
  Id end = no_id;
  bool has_group_barrier = false;  // These two count the blocks within it.
  bool has_subgroup_barrier = false;
  bool diverges = false;  // Not all threads provably take the same path through it.
};

class Uniformity {
 public:
  /// All threads do take one path through a block that has a group barrier. `trusts_barriers` assumes that it has been
  /// rewritten to prove that.
  Uniformity(const Kernel& kernel, bool trusts_barriers);

  [[nodiscard]] bool is_uniform(Id value) const { return value == no_id || !varies_[value]; }
  [[nodiscard]] const BlockFacts& block(Id opener) const { return blocks_[opener]; }

 private:
  void find_blocks();
  [[nodiscard]] bool result_varies(const Instruction& i) const;
  /// Returns whether it found more that varies.
  bool propagate(bool trusts_barriers);

  const Kernel& kernel_;
  std::vector<BlockFacts> blocks_;   // By instruction.
  std::vector<bool> varies_;         // By instruction.
  std::vector<bool> holds_varying_;  // By memory.
};

}  // namespace lanesort::ir
