// Runs traced kernels on a back end directly, with no planning in between.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/backend.hpp"
#include "gpu/runtime/bindings.hpp"
#include "kernel/fit.hpp"

namespace lanesort::test {

/// Owns the device memory of one test.
class Rig {
 public:
  explicit Rig(Backend& backend) : backend_(backend) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() {
    for (void* memory : memories_) backend_.release(memory);
  }

  /// The values lie a little way into their allocation, so that every test shows that offsets are honoured.
  template <class T>
  Buffer put(const std::vector<T>& values) {
    constexpr std::uint64_t offset = 24;
    const std::uint64_t bytes = values.size() * sizeof(T);
    const Buffer buffer{memories_.emplace_back(backend_.allocate((offset + bytes + 3) / 4 * 4)), offset, bytes};
    backend_.upload(backend_.own_queue(), buffer, values.data());
    return buffer;
  }

  template <class T>
  std::vector<T> get(const Buffer& buffer) {
    std::vector<T> values(buffer.bytes / sizeof(T));
    backend_.download(backend_.own_queue(), values.data(), buffer);
    return values;
  }

  void run(const ir::Kernel& kernel, std::array<std::uint32_t, 3> groups, std::vector<Buffer> buffers,
           std::vector<std::uint32_t> scalars = {}) {
    const DeviceFacts& facts = backend_.facts();
    gpu::Bindings bindings;
    if (facts.max_bindings != 0) {
      bindings.reset(facts.max_buffer_bytes);
      for (const Buffer& buffer : buffers) bindings.add(buffer, buffer.memory);
      buffers.assign(bindings.ranges().begin(), bindings.ranges().end());
      bindings.append_offsets(scalars);
    }
    const auto program = backend_.compile(ir::fit_to_device(kernel, facts, bindings.places()));
    backend_.launch(backend_.own_queue(), {program.get(), groups, buffers, scalars});
    backend_.wait(backend_.own_queue());
  }

 private:
  Backend& backend_;
  std::vector<void*> memories_;
};

}  // namespace lanesort::test
