// Turns a kernel into source text for a driver's compiler.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernel/dialect.hpp"
#include "kernel/kernel.hpp"

namespace lanesort::ir {

/// What a printed kernel is called. The prefix keeps it apart from each language's own names, such as `select`.
inline std::string entry_point(const Kernel& kernel) { return "lanesort_" + kernel.name; }

/// One complete source file. The kernel must be verified.
/// Throws `Unsupported` if the dialect has no subgroups of the kernel's width, or needs bindings that it lacks.
std::string print(const Kernel& kernel, const Dialect& dialect);

/// The dialect with this `name`, or null.
const Dialect* find_dialect(std::string_view name);

/// The local memory that a launch of the printed kernel must ask for.
inline std::uint32_t dynamic_local_bytes(const Kernel& kernel, const Dialect& dialect) {
  return kernel.local_words > dialect.max_static_words ? 4 * kernel.local_words : 0;
}

}  // namespace lanesort::ir
