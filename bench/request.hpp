// The request that every benchmark module takes, and its reply. native.py has the same structs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "../cli/measure/clock.hpp"

namespace lanesort::bench {

using cli::seconds_of;

/// Row-major. `data` holds one such array for each call, end to end.
struct HostArray {
  void* data;  // Null if the array is absent.
  const char* dtype;
  std::int64_t rank;
  std::int64_t shape[2];

  [[nodiscard]] std::int64_t size() const { return rank == 1 ? shape[0] : shape[0] * shape[1]; }
  [[nodiscard]] std::int64_t row_length() const { return shape[rank - 1]; }
  [[nodiscard]] bool holds(std::string_view name) const { return name == dtype; }
};

using Work = std::function<void()>;

/// The seconds that the device spends on what `enqueue` puts on the stream. It times the second of two runs, since the
/// first wakes the device's clocks. `refill` runs before each, untimed, and must leave the device idle.
using EventTimer = double (*)(void* stream, const Work& refill, const Work& enqueue);

struct Request {
  const char* operation;
  const char* algorithm;
  const char* device;
  std::int64_t calls;
  std::int64_t axis;
  std::int64_t threads;
  std::int64_t count;  // -1 if there is none.
  HostArray arrays[5];
  HostArray offsets;       // int64.
  EventTimer event_timer;  // Null unless the device is a CUDA one.
};

struct Reply {
  double seconds;  // Of all the calls, without transfers.
  std::uint64_t launches;
  std::uint64_t scratch_bytes;
  std::uint64_t global_bytes;
  std::uint64_t sector_bytes;
  char error[1024];
};

/// Each module defines this. It returns the seconds, and only lanesort's fills in the counts.
double run(const Request& request, Reply& counts);

[[noreturn]] inline void refuse(const Request& request) {
  throw std::runtime_error(std::string("no ") + request.operation + " of " + request.arrays[0].dtype);
}

/// Times `sort(first, last)` on each segment, or else on each row of each call.
template <class T, class Sort>
double time_each_run(const Request& request, T* data, const Sort& sort) {
  const HostArray& keys = request.arrays[0];
  const auto* offsets = static_cast<const std::int64_t*>(request.offsets.data);
  const std::int64_t row = keys.row_length();
  return seconds_of([&] {
    if (offsets != nullptr) {
      for (std::int64_t i = 1; i < request.offsets.size(); ++i) sort(data + offsets[i - 1], data + offsets[i]);
    } else {
      for (std::int64_t i = 0; i < request.calls * keys.size(); i += row) sort(data + i, data + i + row);
    }
  });
}

struct Pair {
  std::uint32_t key;
  std::uint32_t value;
};

inline constexpr auto has_lesser_key = [](Pair a, Pair b) { return a.key < b.key; };

/// The same for a contestant that wants each key beside its value, in a `Record`. Putting them so is not timed.
template <class Record, class Sort>
double time_pairs(const Request& request, const Sort& sort) {
  auto* keys = static_cast<decltype(Record::key)*>(request.arrays[0].data);
  auto* values = static_cast<decltype(Record::value)*>(request.arrays[1].data);
  std::vector<Record> pairs(request.calls * request.arrays[0].size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    pairs[i].key = keys[i];
    pairs[i].value = values[i];
  }
  const double seconds = time_each_run(request, pairs.data(), sort);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    keys[i] = pairs[i].key;
    values[i] = pairs[i].value;
  }
  return seconds;
}

}  // namespace lanesort::bench

/// The module's entry.
extern "C" __attribute__((visibility("default"), used)) inline void bench_run(const lanesort::bench::Request* request,
                                                                              lanesort::bench::Reply* reply) {
  try {
    reply->seconds = lanesort::bench::run(*request, *reply);
  } catch (const std::exception& error) {
    std::snprintf(reply->error, sizeof reply->error, "%s", error.what());
  }
}
