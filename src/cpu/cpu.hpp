// What the CPU offers besides the calls, whose entry points src/ops declares.
//
// Another thread may change the caller's arrays at any moment. That may spoil the result, but no address, length or
// loop may rely on two readings of them being the same. Only scratch is private.
#pragma once

#include <cstddef>
#include <string>

#include "core/for_mpi.hpp"
#include "ops/entry.hpp"

namespace lanesort::cpu {

struct Records;

/// The fast path for contiguous arrays with no callable. Returns false, with nothing done, if they are long enough for
/// threads or need more scratch than the stack can spare.
bool try_sort_small(const Records& records, std::size_t length, DType type, const KeyOrder& order);

/// The same, where the records' keys are elements in the order of a comparator or of a key function with one part.
bool try_sort_small(const Records& records, std::size_t length, Element element, const Callable& callable,
                    const KeyOrder& order);

/// Runs `fault_in` on a strided output, since writing any one of its slices would touch all its pages.
void fault_in_output(const Slices& slices, const Operand& output, int threads);

/// Copies between any strides. If it is cancelled, it throws with only a part copied.
LANESORT_FOR_MPI void copy(const CopyProblem& problem, int threads);

/// The processor's name, the instruction set in use and the default number of threads.
std::string description();

/// Sets the default number of threads. 0 goes back to `LANESORT_THREADS`, or else the processors that are allowed.
void set_threads(int threads);

}  // namespace lanesort::cpu
