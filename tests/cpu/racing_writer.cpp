#include "cpu/racing_writer.hpp"

#include <thread>
#include <utility>

#include "core/arithmetic.hpp"

namespace lanesort::cpu_test {
namespace {

constexpr std::size_t fence_bytes = std::size_t{16} << 20;

std::atomic<RacingWriter*> writer = nullptr;

}  // namespace

Fenced::Fenced(std::size_t bytes) {
  const std::size_t inner = round_up(bytes, page_bytes());
  mapping_ = reserve_pages(inner + 2 * fence_bytes);
  open_pages(mapping_.subspan(fence_bytes, inner));
  bytes_ = mapping_.subspan(fence_bytes + inner - round_up<std::size_t>(bytes, 256), bytes);
}

Fenced::~Fenced() { release_pages(mapping_); }

RacingWriter::RacingWriter(std::span<std::byte> array, std::function<void(int)> write, int most_turns)
    : array_(array), write_(std::move(write)), most_turns_(most_turns) {
  writer = this;
  handle_faults(on_fault);
  close_pages(page_for(1));
}

RacingWriter::~RacingWriter() {
  open_pages(array_);
  handle_faults(nullptr);
  writer = nullptr;
}

std::span<std::byte> RacingWriter::page_for(int turn) const {
  return array_.subspan(array_.size() / page_bytes() * (turn % 2 == 1 ? 1 : 5) / 8 * page_bytes(), page_bytes());
}

bool RacingWriter::on_fault(const std::byte* address) {
  RacingWriter& self = *writer;
  const auto is_in = [address](std::span<std::byte> page) {
    return page.data() <= address && address < page.data() + page.size();
  };
  if (!is_in(self.page_for(1)) && !is_in(self.page_for(2))) return false;
  while (self.busy_.test_and_set()) std::this_thread::yield();
  // Another thread may have taken this turn meanwhile.
  if (const int turn = self.turns_ + 1; is_in(self.page_for(turn))) {
    open_pages(self.page_for(turn));
    self.write_(turn);
    self.turns_ = turn;
    if (turn < self.most_turns_) close_pages(self.page_for(turn + 1));
  }
  self.busy_.clear();
  return true;
}

}  // namespace lanesort::cpu_test
