#include "card.hpp"

#include <algorithm>
#include <utility>

namespace stand_in {

char* Card::allocate(std::size_t bytes) {
  refuse_after_fault();
  require(bytes != 0, invalid_value, "an allocation of no bytes");
  require(bytes <= memory_bytes - allocated_, out_of_memory, "out of memory");
  auto pages = std::make_unique<Pages>((bytes + 255) / 256 * 256);
  pages->scribble();
  pages->set_accessible(false);
  allocated_ += pages->size();
  char* const memory = pages->data();
  allocations_[memory] = std::move(pages);
  return memory;
}

void Card::release(char* memory) {
  require(allocations_.contains(memory), invalid_value, "freeing what was not allocated");
  std::vector<std::shared_ptr<Work>> all;
  for (const Stream& each : streams_) all.push_back(each.last);
  run(all);
  allocated_ -= allocations_[memory]->size();
  allocations_.erase(memory);
}

bool Card::holds(const char* memory, std::size_t bytes) const {
  auto after = allocations_.upper_bound(memory);
  if (after == allocations_.begin()) return false;
  const Pages& pages = *(--after)->second;
  return static_cast<std::size_t>(memory - pages.data()) + bytes <= pages.size();
}

Stream& Card::create_stream(bool blocking) {
  // A destroyed stream's handle is used again at once, while its work may still be waiting.
  auto reused = std::ranges::find(streams_, 0U, &Stream::id);
  if (reused == streams_.end()) return streams_.emplace_back(Stream{this, next_number_++, blocking});
  Stream& stream = *reused;
  Stream orphan = std::exchange(stream, Stream{this, next_number_++, blocking});
  orphan.id = next_number_++;
  streams_.push_back(std::move(orphan));
  return stream;
}

bool Card::owns(const void* handle) const {
  return std::ranges::any_of(streams_, [&](const Stream& each) { return &each == handle && each.id != 0; });
}

Stream& Card::stream(void* handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number <= 1) return legacy_;
  if (number == 2) {
    Stream*& own = per_thread_[std::this_thread::get_id()];
    if (own == nullptr) own = &create_stream(true);
    return *own;
  }
  require(owns(handle), invalid_handle, "the stream is not one of the current context");
  return *static_cast<Stream*>(handle);
}

void Card::enqueue(Stream& stream, Action action, std::shared_ptr<Work> also_needs) {
  refuse_after_fault();
  if (stream.capture) {
    require(!stream.capture->spoiled, capture_invalidated, "the capture was spoiled by an earlier call");
    stream.capture->actions.push_back(std::move(action));
    return;
  }
  std::vector needs{stream.last, std::move(also_needs)};
  if (stream.blocking) needs.push_back(legacy_.last);
  for (Stream& other : streams_) {
    if (&stream != &legacy_ || !other.blocking) continue;
    if (other.capture) other.capture->spoiled = true;
    require(!other.capture, capture_implicit, "the legacy stream was used while a blocking stream is being captured");
    needs.push_back(other.last);
  }
  stream.last = std::make_shared<Work>(Work{next_number_++, std::move(action), std::move(needs)});
}

void Card::refuse_implicit_capture(const Stream& stream) const {
  const auto is_in_the_way = [](const Stream& other) { return other.blocking && other.capture; };
  require(&stream != &legacy_ || std::ranges::none_of(streams_, is_in_the_way), capture_implicit,
          "a blocking stream is being captured");
}

void Card::refuse_after_fault() const {
  if (!fault_.empty()) throw Refusal{launch_failed, fault_};
}

void Card::synchronize(Stream& stream) {
  if (&stream == &legacy_) enqueue(stream, [] {});
  run({stream.last});
  refuse_after_fault();
}

void Card::synchronize() {
  refuse_during_capture(true);
  for (Stream& each : streams_) synchronize(each);
}

void Card::refuse_during_capture(bool always) {
  bool refused = false;
  for (const Stream& each : streams_) {
    if (each.capture && (always || each.capture->forbids_unsafe_calls)) refused = each.capture->spoiled = true;
  }
  require(!refused, capture_unsupported, "allocating, freeing, loading or waiting while a graph is being captured");
}

void Card::run(const std::vector<std::shared_ptr<Work>>& wanted) {
  std::map<std::uint64_t, std::shared_ptr<Work>> owed;
  for (std::vector open = wanted; !open.empty();) {
    const std::shared_ptr<Work> work = std::move(open.back());
    open.pop_back();
    if (work && work->action && owed.emplace(work->number, work).second) {
      open.insert(open.end(), work->needs.begin(), work->needs.end());
    }
  }
  if (owed.empty()) return;

  for (const auto& [address, pages] : allocations_) pages->set_accessible(true);
  for (const auto& [number, work] : owed) {
    try {
      if (fault_.empty()) work->action();
    } catch (const Refusal& refusal) {
      fault_ = refusal.reason;
    }
    work->action = nullptr;
    work->needs.clear();
  }
  for (const auto& [address, pages] : allocations_) pages->set_accessible(false);
}

}  // namespace stand_in
