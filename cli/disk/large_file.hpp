// `sort`, `argsort` and `scan` for a file that does not fit in `--memory`.
#pragma once

#include <optional>

#include "../npy.hpp"
#include "../requests.hpp"
#include "../runner.hpp"
#include "budget.hpp"

namespace lanesort::cli {

/// Writes the request's output. `whole` and `options` are the checked call that would do it in memory, on arrays that
/// have none.
void process_large_file(const FileRequest& request, NpyFile& input, std::optional<NpyFile>& offsets,
                        const detail::Call& whole, const SortOptions& options, const Budget& budget, Runner& runner);

}  // namespace lanesort::cli
