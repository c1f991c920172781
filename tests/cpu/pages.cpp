#include "cpu/pages.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <atomic>
#include <csignal>
#include <new>

namespace lanesort::cpu_test {
namespace {

std::atomic<bool (*)(const std::byte*)> fault_handler = nullptr;

}  // namespace

#ifdef _WIN32

std::size_t page_bytes() { return 4096; }

std::span<std::byte> reserve_pages(std::size_t bytes) {
  void* const start = VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
  if (start == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(start), bytes};
}

void release_pages(std::span<std::byte> pages) { VirtualFree(pages.data(), 0, MEM_RELEASE); }
void open_pages(std::span<std::byte> pages) { VirtualAlloc(pages.data(), pages.size(), MEM_COMMIT, PAGE_READWRITE); }

void close_pages(std::span<std::byte> pages) {
  DWORD before = 0;
  VirtualProtect(pages.data(), pages.size(), PAGE_NOACCESS, &before);
}

void handle_faults(bool (*handler)(const std::byte*)) {
  [[maybe_unused]] static void* const installed = AddVectoredExceptionHandler(1, [](EXCEPTION_POINTERS* fault) -> LONG {
    const EXCEPTION_RECORD& record = *fault->ExceptionRecord;
    const auto handle = fault_handler.load();
    const bool handled = record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION && handle != nullptr &&
                         handle(reinterpret_cast<const std::byte*>(record.ExceptionInformation[1]));
    return handled ? EXCEPTION_CONTINUE_EXECUTION : EXCEPTION_CONTINUE_SEARCH;
  });
  fault_handler = handler;
}

#else

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::span<std::byte> reserve_pages(std::size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(start), bytes};
}

void release_pages(std::span<std::byte> pages) { munmap(pages.data(), pages.size()); }
void open_pages(std::span<std::byte> pages) { mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE); }
void close_pages(std::span<std::byte> pages) { mprotect(pages.data(), pages.size(), PROT_NONE); }

void handle_faults(bool (*handler)(const std::byte*)) {
#ifdef __APPLE__
  constexpr int protection_fault = SIGBUS;
#else
  constexpr int protection_fault = SIGSEGV;
#endif
  static struct sigaction outer {};
  if (handler == nullptr) {
    sigaction(protection_fault, &outer, nullptr);
    return;
  }
  fault_handler = handler;
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    // The access is tried again in any case, and one that was not handled then crashes.
    if (!fault_handler.load()(static_cast<const std::byte*>(info->si_addr))) handle_faults(nullptr);
  };
  sigaction(protection_fault, &action, &outer);
}

#endif

}  // namespace lanesort::cpu_test
