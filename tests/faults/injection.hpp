// Makes one thread's allocations and driver calls fail, one at a time, and counts what it leaves behind.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/backend.hpp"

namespace lanesort::test {

enum class Fault : std::uint8_t {
  none,
  one_allocation,    // Of the host: `operator new`, or the mapping of scratch.
  every_allocation,  // The same, and all that follow it.
  shortage,          // A driver's call says that memory ran out.
  failure,           // It gives another error.
};

/// What a driver's call does.
enum Role : unsigned {
  never_fails = 1,
  creates = 2,  // An object, which a call that `destroys` must free.
  destroys = 4,
  allocates = 8,  // Memory for arrays or scratch.
  writes = 16,    // It starts work that may change an array.
  compiles = 32,
  fails_late = 64,  // It has its effect even if it fails.
};

struct Injection {
  Fault fault = Fault::none;
  unsigned only_role = 0;
  std::int64_t turns_left = 0;  // Before the fault.
  const char* struck = nullptr;
  unsigned struck_role = 0;
  std::int64_t writes = 0;
  bool in_driver = false;  // What a driver allocates is its own affair.
  bool counts_memory = false;
};

/// The calling thread's.
Injection& injection();

inline std::atomic<std::int64_t> live_host_allocations = 0;  // Of the threads that have `counts_memory`.
inline std::atomic<std::int64_t> live_driver_objects = 0;

/// Whether the driver's call that is about to be made must fail.
bool strikes(const char* name, unsigned role);
/// Notes a call that was made.
void passed(unsigned role);

struct Codes {
  int shortage;
  int failure;
};

/// Stands in the place of the entry point that a table has in `member`.
template <auto member, class Function>
struct Hook;

template <auto member, class Result, class... Arguments>
struct Hook<member, Result (*)(Arguments...)> {
  static inline Result (*real)(Arguments...) = nullptr;
  static inline const char* name = nullptr;
  static inline unsigned role = 0;
  static inline Codes codes{};

  static Result call(Arguments... arguments) {
    const bool fails = !injection().in_driver && strikes(name, role);
    const struct Inside {
      bool before = std::exchange(injection().in_driver, true);
      ~Inside() { injection().in_driver = before; }
    } inside;
    if (!fails) {
      if (!inside.before) passed(role);
      return real(arguments...);
    }
    if ((role & fails_late) != 0) real(arguments...);
    const int code = injection().fault == Fault::shortage ? codes.shortage : codes.failure;
    if constexpr (std::is_pointer_v<Result>) {  // OpenCL's way: the last argument takes the status.
      const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
      if constexpr (std::is_same_v<decltype(last), int* const>) *last = code;
      return nullptr;
    } else {
      return static_cast<Result>(code);
    }
  }
};

/// Entry points that have been replaced, until it is destroyed.
class Hooks {
 public:
  Hooks() = default;
  Hooks(const Hooks&) = delete;
  Hooks& operator=(const Hooks&) = delete;
  ~Hooks() {
    for (const auto& [place, real] : replaced_) std::memcpy(place, &real, sizeof real);
  }

  /// Gives what to call in place of `real`.
  template <auto member, class Function>
  static Function wrap(Function real, const char* name, unsigned role, Codes codes) {
    using Own = Hook<member, Function>;
    Own::real = real;
    Own::name = name;
    Own::role = role;
    Own::codes = codes;
    return real == nullptr ? nullptr : Own::call;
  }

  template <auto member, class Table>
  void replace(const Table& table, const char* name, unsigned role, Codes codes) {
    auto& entry = const_cast<Table&>(table).*member;
    replaced_.emplace_back(static_cast<void*>(&entry), reinterpret_cast<void*>(entry));
    entry = wrap<member>(entry, name, role, codes);
  }

 private:
  std::vector<std::pair<void*, void*>> replaced_;
};

/// Each replaces a driver's entry points, and gives a way to open its first device afresh. Throws `Unsupported`.
using Opener = std::function<std::unique_ptr<Backend>()>;
using Hooker = Opener (*)(Hooks&);

/// By the prefix of a device's name.
std::map<std::string, Hooker>& hookers();

}  // namespace lanesort::test
