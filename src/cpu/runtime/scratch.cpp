#include "cpu/runtime/scratch.hpp"

#include <fmt/format.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif

#include <atomic>
#include <bit>
#include <cstdint>
#include <limits>
#include <new>

#include <lanesort/error.hpp>

#include "cpu/runtime/cancellation.hpp"

namespace lanesort::cpu {

// This header lies in the block's own mapping, just past the usable bytes.
struct Scratch::Block {
  void* mapping;
  std::size_t mapped_bytes;
  std::byte* data;
  std::size_t bytes;
};

namespace {

using Block = Scratch::Block;

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t most_bytes_kept = std::size_t{1} << 30;

// Idle blocks. They are taken and returned without a lock, so the child of a `fork` can always use them.
constinit std::array<std::atomic<Block*>, 8> idle{};
constinit std::atomic<std::size_t> idle_bytes = 0;

// `map_pages` gives null if there is no memory.
#ifdef _WIN32
void* map_pages(std::size_t bytes) { return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }
void unmap(Block* block) { VirtualFree(block->mapping, 0, MEM_RELEASE); }
#else
void* map_pages(std::size_t bytes) {
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping == MAP_FAILED ? nullptr : mapping;
}
void unmap(Block* block) { munmap(block->mapping, block->mapped_bytes); }
#endif

Block* map_block(std::size_t wanted) {
  if (wanted > std::numeric_limits<std::size_t>::max() / 2) return nullptr;
  const bool huge = wanted >= huge_page / 2;
  const std::size_t bytes = huge ? (wanted + huge_page - 1) / huge_page * huge_page : std::bit_ceil(wanted);
  const std::size_t alignment = huge ? huge_page : 1;
  const std::size_t mapped_bytes = bytes + alignment + sizeof(Block);
  void* mapping = map_pages(mapped_bytes);
  if (mapping == nullptr) return nullptr;
  std::byte* data = static_cast<std::byte*>(mapping) + (-reinterpret_cast<std::uintptr_t>(mapping) & (alignment - 1));
  ask_for_huge_pages(data, bytes);
  return new (data + bytes) Block{mapping, mapped_bytes, data, bytes};
}

// Also unmaps the blocks that it finds too small, so that idle ones do not pile up as calls grow.
Block* take_idle(std::size_t bytes) {
  for (auto& slot : idle) {
    Block* block = slot.load() == nullptr ? nullptr : slot.exchange(nullptr);
    if (block == nullptr) continue;
    idle_bytes -= block->bytes;
    if (block->bytes >= bytes) return block;
    unmap(block);
  }
  return nullptr;
}

}  // namespace

void Scratch::acquire(std::size_t bytes, std::optional<std::span<std::byte>> callers) {
  if (callers) {
    if (callers->size() < bytes) {
      throw InvalidArgument(fmt::format("scratch has {} bytes, but this call needs {}", callers->size(), bytes));
    }
    data_ = callers->data();
    return;
  }
  block_ = take_idle(bytes);
  if (block_ == nullptr) block_ = map_block(bytes);
  if (block_ == nullptr) throw OutOfMemory(fmt::format("cannot allocate {} bytes of scratch on cpu", bytes));
  data_ = block_->data;
}

void Scratch::release() {
  const std::size_t bytes = block_->bytes;
  if (idle_bytes.fetch_add(bytes) + bytes <= most_bytes_kept) {
    for (auto& slot : idle) {
      Block* empty = nullptr;
      if (slot.compare_exchange_strong(empty, block_)) return;
    }
  }
  idle_bytes -= bytes;
  unmap(block_);
}

void release_idle_scratch() { take_idle(std::numeric_limits<std::size_t>::max()); }

void ask_for_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) & (huge_page - 1);
  if (bytes >= skipped + huge_page) madvise(static_cast<std::byte*>(data) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
}

void fault_in(std::byte* data, std::size_t bytes, int threads) {
  constexpr std::size_t piece = 8;
  if (bytes <= piece * huge_page || current_cancellation() == nullptr) return;
  const auto touch = [data](std::size_t begin, std::size_t end) {
    for (std::size_t page = begin; page < end; ++page) {
      // Unlike a load and then a store, this faults once, as a write.
      __atomic_fetch_or(reinterpret_cast<volatile std::uint8_t*>(data + page * huge_page), 0, __ATOMIC_RELAXED);
    }
  };
  parallel_until_cancelled(bytes / huge_page, threads, touch, piece);
}

}  // namespace lanesort::cpu
