#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace lanesort::python {

/// Other Python threads run while it exists.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {  // Python is ending, and ends this daemon thread by an unwinding that would abort the process.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Runs `work` without the GIL, unless it is so short that getting the GIL back would cost more.
template <class Work>
void without_gil(bool is_short, Work work) {
  if (is_short) return work();
  const Unlocked unlocked;
  work();
}

}  // namespace lanesort::python
