// Runs kernels that a test traces on a simulator of its own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <lanesort/error.hpp>

#include "backends/sim/sim.hpp"
#include "kernel/passes.hpp"
#include "kernel/tracer.hpp"

namespace lanesort::test {

namespace sim = backends::sim;

using Words = std::vector<std::uint32_t>;
using Body = std::function<void(ir::Tracer& t, const Group& g)>;

inline ir::Kernel trace(std::uint32_t threads, std::uint32_t width, const Body& body) {
  ir::Tracer tracer("under_test", {threads, 1, 1}, width);
  body(tracer, tracer.group());
  return tracer.finish();
}

inline Span<std::uint32_t> words(ir::Tracer& tracer, std::uint32_t number) {
  return tracer.buffer<std::uint32_t>(number);
}

/// The message of the `Exception` that `action` throws, or "" if it throws nothing.
template <class Exception>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "";
}

inline testing::AssertionResult mentions(const std::string& message, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    if (message.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "no \"" << part << "\" in \"" << message << '"';
    }
  }
  return testing::AssertionSuccess();
}

class Rig {
 public:
  explicit Rig(const sim::Options& options) : device_(sim::make(options)) {}
  explicit Rig(std::string_view profile = "nvidia", std::optional<std::uint64_t> seed = {}) {
    sim::Options options = sim::profile(profile);
    options.seed = seed;
    options.patience = 20'000;
    device_ = sim::make(options);
  }

  Backend& device() { return *device_; }

  /// Unwritten memory, which lasts as long as the rig.
  Buffer fresh(std::uint64_t bytes) { return {device_->allocate((bytes + 3) / 4 * 4), 0, bytes}; }
  Buffer zeros(std::uint64_t count) { return upload(Words(count)); }

  template <class T>
  Buffer upload(const std::vector<T>& values) {
    const Buffer buffer = fresh(values.size() * sizeof(T));
    device_->upload(nullptr, buffer, values.data());
    return buffer;
  }

  template <class T = std::uint32_t>
  std::vector<T> download(const Buffer& buffer) {
    std::vector<T> values(buffer.bytes / sizeof(T));
    device_->download(nullptr, values.data(), buffer);
    return values;
  }

  void launch(const ir::Kernel& kernel, std::uint32_t groups, const std::vector<Buffer>& buffers,
              const Words& scalars = {}) {
    const auto program = device_->compile(kernel);
    device_->launch(nullptr, {program.get(), {groups, 1, 1}, buffers, scalars});
  }

  /// Traces `body`, lowers what the device lacks, and launches it.
  void run(std::uint32_t groups, std::uint32_t threads, const std::vector<Buffer>& buffers, const Body& body) {
    const DeviceFacts& facts = device_->facts();
    const ir::Kernel kernel = trace(threads, facts.subgroup_width, body);
    launch(ir::lower(kernel, {!facts.narrow_integers, !facts.wide_integers}), groups, buffers);
  }

  /// The fault that `run` reports, or "".
  std::string fault(std::uint32_t groups, std::uint32_t threads, const std::vector<Buffer>& buffers, const Body& body) {
    return message_of<DeviceError>([&] { run(groups, threads, buffers, body); });
  }

  sim::Counters counters() { return sim::take_counters(device_.get()).value(); }

 private:
  std::unique_ptr<Backend> device_;
};

}  // namespace lanesort::test
