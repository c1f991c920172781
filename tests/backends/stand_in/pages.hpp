#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>

namespace stand_in {

/// Memory that ends where an inaccessible page begins, so that an overrun is a fault.
class Pages {
 public:
  explicit Pages(std::size_t bytes) : bytes_(bytes), mapped_((bytes + page() - 1) / page() * page()) {
    void* start = mmap(nullptr, mapped_ + page(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    start_ = static_cast<char*>(start);
    set_accessible(true);
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(start_, mapped_ + page()); }

  [[nodiscard]] char* data() const { return start_ + mapped_ - bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }

  void set_accessible(bool accessible) const {
    mprotect(start_, mapped_, accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
  }

  /// Fresh device memory is not zero. Only the start of a huge block is touched, so that it costs no host memory.
  void scribble() const { std::memset(data(), 0xA5, std::min<std::size_t>(bytes_, 16 << 20)); }

 private:
  static std::size_t page() { return sysconf(_SC_PAGESIZE); }

  std::size_t bytes_;
  std::size_t mapped_;
  char* start_ = nullptr;
};

}  // namespace stand_in
