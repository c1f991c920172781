#pragma once

#include <functional>

#include "gpu/words.hpp"

namespace lanesort::gpu {

/// What `find` gives in the group's first thread, in all its threads: for values that steer the whole group and come
/// from global memory. Every thread must call it. It ends with a barrier, and holds no local memory afterwards.
inline Words uniform(const Group& g, std::uint32_t words, const std::function<Words()>& find) {
  if (g.size() == 1) return find();
  Words found;
  g.phase([&] {
    const Table shared = Table::in_local(g, words, 1);
    if_(g.thread() == 0, [&] { shared.set(0, find()); });
    g.barrier();
    found = shared.get(0);
    g.barrier();
  });
  return found;
}

/// The same for indices as wide as `like`.
inline std::vector<Index> uniform(const Group& g, std::uint32_t count, const Index& like,
                                  const std::function<std::vector<Index>()>& find) {
  const Words words = uniform(g, like.wide() ? 2 * count : count, [&] {
    Words flat;
    for (const Index& index : find()) {
      flat.push_back(index.low());
      if (like.wide()) flat.push_back(index.high());
    }
    return flat;
  });
  std::vector<Index> found;
  for (std::size_t i = 0; i < count; ++i)
    found.push_back(like.wide() ? Index(join(words[2 * i], words[2 * i + 1])) : Index(words[i]));
  return found;
}

}  // namespace lanesort::gpu
