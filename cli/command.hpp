// The `lanesort` command, for a program or a Python module to call.
#pragma once

namespace lanesort::cli {

/// Takes the arguments of `main`, and returns the exit status: 0, 1 after a failure, or 2 for wrong usage.
int run(int argc, const char* const* argv) noexcept;

}  // namespace lanesort::cli
