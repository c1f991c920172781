#include "runs.hpp"

#include <algorithm>
#include <cstring>

#include "core/arithmetic.hpp"

namespace lanesort::cli {
namespace {

constexpr std::int64_t most_runs = 512;
constexpr std::int64_t least_buffer_bytes = 16 << 10;

/// The part of a run that is in memory and not yet merged.
struct Window {
  std::array<std::byte*, 2> buffers;
  std::int64_t next;  // The run's records from here up to `end` are still on disk.
  std::int64_t end;
  cpu::Run held;
};

/// How many records of each window come before all that are still on disk: those up to the earliest last record of a
/// window that has more to come. A tie goes to the earlier run.
std::vector<std::size_t> count_safe(const cpu::RunMerger& merger, const std::vector<Window>& windows,
                                    std::size_t key_bytes) {
  std::optional<std::size_t> limiting;
  u128 limit = 0;
  for (std::size_t w = 0; w < windows.size(); ++w) {
    if (windows[w].next == windows[w].end) continue;
    const u128 last = merger.rank(windows[w].held.keys + (windows[w].held.size - 1) * key_bytes);
    if (limiting && last >= limit) continue;
    limiting = w;
    limit = last;
  }
  std::vector<std::size_t> counts;
  for (std::size_t w = 0; w < windows.size(); ++w) {
    const cpu::Run& run = windows[w].held;
    counts.push_back(!limiting        ? run.size
                     : w <= *limiting ? merger.count_through(run, limit)
                                      : merger.count_before(run, limit));
  }
  return counts;
}

}  // namespace

Runs::Runs(DiskJob& job, Element key, std::int64_t size, std::int64_t length)
    : job_(job),
      elements_{key, job.request.operation == detail::Operation::argsort ? element_for(DType::i64) : Element{}},
      merger_(key.type, {.descending = job.request.options.descending}, elements_[1].bytes),
      size_(size),
      length_(length) {
  const std::int64_t record_bytes = elements_[0].bytes + elements_[1].bytes;
  const std::uint64_t scratch = merger_.scratch_bytes(most_runs, size, job.budget.threads);
  const std::uint64_t bytes = std::min(job.budget.bytes, job.budget.bytes + Budget::extra_bytes - scratch);
  room_ = static_cast<std::int64_t>(bytes) / 2 / record_bytes;  // The other half is for the merged records.
  fan_in_ = std::clamp<std::int64_t>(room_ * record_bytes / least_buffer_bytes, 2, most_runs);
  int passes = 2;
  for (std::int64_t runs = ceil_div(size, length); runs > fan_in_; runs = ceil_div(runs, fan_in_)) ++passes;
  weight_ = 1.0 / passes;
  stored_ = make_files();
}

/// Drops the file before the latest, and makes a new one with room for all keys and then all positions.
Runs::Records Runs::make_files() {
  latest_ = 1 - latest_;
  const File& file = files_[latest_].emplace(File::temporary(job_.request.output));
  return {ArrayFile{&file, elements_[0]}, ArrayFile{elements_[1].bytes == 0 ? nullptr : &file, elements_[1],
                                                    static_cast<std::uint64_t>(size_) * elements_[0].bytes}};
}

void Runs::store(std::int64_t first, std::int64_t count, const std::byte* keys, const std::byte* positions) const {
  stored_[0].write(first, count, keys);
  if (stored_[1].file != nullptr) stored_[1].write(first, count, positions);
}

void Runs::merge(const ArrayFile& to) {
  for (; ceil_div(size_, length_) > fan_in_; length_ *= fan_in_) {
    const Records longer = make_files();
    for (std::int64_t begin = 0; begin < size_; begin += length_ * fan_in_) {
      merge_range(begin, std::min(begin + length_ * fan_in_, size_), longer);
    }
    stored_ = longer;
  }
  files_[1 - latest_].reset();
  merge_range(0, size_, elements_[1].bytes == 0 ? Records{to, {}} : Records{ArrayFile{}, to});
}

void Runs::merge_range(std::int64_t begin, std::int64_t end, const Records& to) {
  const std::int64_t runs = ceil_div(end - begin, length_);
  const std::int64_t each = std::min(room_ / runs, length_);
  const std::size_t kinds = elements_[1].bytes == 0 ? 1 : 2;
  job_.arena.clear();
  std::array<std::byte*, 2> waiting{};
  std::array<std::byte*, 2> merged{};
  for (std::size_t i = 0; i < kinds; ++i) {
    waiting[i] = data_of(job_.arena.take(elements_[i], {runs * each}));
    merged[i] = data_of(job_.arena.take(elements_[i], {runs * each}));
  }
  std::vector<Window> windows;
  for (std::int64_t first = begin; first < end; first += length_) {
    windows.push_back({waiting, first, std::min(first + length_, end), {}});
    for (std::size_t i = 0; i < kinds; ++i) waiting[i] += each * elements_[i].bytes;
  }

  // A window is topped up when it is half empty, so that little is moved and reads are long.
  const auto refill = [&](Window& window) {
    const auto held = static_cast<std::int64_t>(window.held.size);
    const std::int64_t count = std::min(each - held, window.end - window.next);
    if (count == 0 || held > each / 2) return;
    for (std::size_t i = 0; i < kinds; ++i) {
      const std::size_t kept = held * elements_[i].bytes;
      if (kept != 0) std::memmove(window.buffers[i], i == 0 ? window.held.keys : window.held.values, kept);
      stored_[i].read(window.next, count, window.buffers[i] + kept);
    }
    window.next += count;
    window.held = {window.buffers[0], window.buffers[1], static_cast<std::size_t>(held + count)};
  };

  std::vector<cpu::Run> parts(windows.size());
  for (std::int64_t at = begin; at < end;) {
    for (Window& window : windows) refill(window);
    std::int64_t count = 0;
    job_.runner.join([&] {
      const std::vector<std::size_t> safe = count_safe(merger_, windows, elements_[0].bytes);
      for (std::size_t w = 0; w < windows.size(); ++w) {
        cpu::Run& held = windows[w].held;
        parts[w] = merger_.part(held, 0, safe[w]);
        held = merger_.part(held, safe[w], held.size);
        count += static_cast<std::int64_t>(safe[w]);
      }
      merger_.merge(parts, merged[0], merged[1], job_.budget.threads, data_of(job_.arena.rest()));
    });
    for (std::size_t i = 0; i < kinds; ++i) {
      if (to[i].file != nullptr) to[i].write(at, count, merged[i]);
    }
    at += count;
    job_.advance(static_cast<double>(count) * weight_, "merging");
  }
}

}  // namespace lanesort::cli
