// The CUDA and HIP back end. A memory handle is a device address, and a queue handle a stream.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/api.hpp"
#include "backends/cuda/compiler.hpp"
#include "core/backend.hpp"

namespace lanesort::backends::cuda {

/// Works in the card's primary context, so that memory and streams are shared with the runtime API, PyTorch and CuPy.
/// Retaining that context costs time and memory, so it is put off until the first work.
class CudaBackend final : public Backend {
 public:
  /// Throws `Unsupported` if no compiler for the card is installed.
  CudaBackend(const Api& api, int ordinal);
  ~CudaBackend() override;

  [[nodiscard]] const Api& api() const { return api_; }
  [[nodiscard]] const Compiler& compiler() const { return *compiler_; }
  Context context();

  /// Work that is put on `later` from now on starts after the work that is on `earlier` now. The host does not wait.
  /// Throws `InvalidArgument` if only one of them is being captured.
  void order(QueueHandle earlier, QueueHandle later);
  /// Whether all work on the queue has ended. One that is being captured is not idle.
  bool is_idle(QueueHandle queue);

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }
  [[nodiscard]] std::string toolchain() const override { return toolchain_; }
  QueueHandle own_queue() override;
  QueueHandle transfer_queue() override;
  /// Throws `InvalidArgument` for a stream that is being captured: the graph would keep pointing to pooled scratch.
  std::uint64_t queue_identity(QueueHandle queue) override;
  void* allocate(std::uint64_t bytes) override;
  void release(void* memory) noexcept override;
  void upload(QueueHandle queue, const Buffer& to, const void* from) override;
  void download(QueueHandle queue, void* to, const Buffer& from) override;
  void copy(QueueHandle queue, const Buffer& to, const Buffer& from) override;
  void zero(QueueHandle queue, const Buffer& words) override;
  void launch(QueueHandle queue, const Launch& launch) override;
  bool is_recorded(QueueHandle queue) override;
  std::unique_ptr<StatusWords> make_status_words() override;
  std::unique_ptr<Program> compile(const ir::Kernel& kernel) override;
  void wait(QueueHandle queue) override;

 private:
  [[nodiscard]] int attribute(int number) const;
  /// The legacy stream counts as captured while a stream that orders with it is. A context must be current.
  [[nodiscard]] bool is_captured(Stream stream) const;
  [[nodiscard]] bool allows_dependent_launch(Stream stream) const;
  /// Enqueues what `start` does, and waits for it.
  template <class Start>
  void finish(Stream stream, const Start& start);
  void choose_compiler(int driver_version, int capability);

  const Api& api_;
  int device_ = 0;
  DeviceFacts facts_;
  const Compiler* compiler_ = nullptr;
  Target target_;
  std::string toolchain_;

  std::mutex start_mutex_;
  std::atomic<Context> context_ = nullptr;  // Set after `stream_`.
  Stream stream_ = nullptr;
  Stream transfer_stream_ = nullptr;  // Made when first wanted.
};

// As in `Driver`.
std::vector<std::string> list(Vendor vendor);
std::vector<std::string> passed_over(Vendor vendor);
std::unique_ptr<Backend> open(Vendor vendor, std::string_view which);

}  // namespace lanesort::backends::cuda
