// A cold call compiles its kernels in parallel, and says so on a terminal if that takes long.
#include <gmock/gmock.h>
#ifndef _WIN32
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <mutex>

#include <lanesort/lanesort.hpp>

#include "api/compile_progress.hpp"
#include "api/devices.hpp"
#include "api/prepared.hpp"
#include "core/dtype.hpp"
#include "cpu/cpu.hpp"
#include "support/idle_backend.hpp"

namespace lanesort::test {
namespace {

using namespace std::chrono_literals;

/// A device whose compiler is a function of the test's.
Device device_that_compiles_by(std::function<void(const ir::Kernel&)> compiler) {
  struct Compiling final : IdleBackend {
    std::unique_ptr<Program> compile(const ir::Kernel& kernel) override {
      compiler(kernel);
      return IdleBackend::compile(kernel);
    }
    std::function<void(const ir::Kernel&)> compiler;
  };
  auto backend = std::make_unique<Compiling>();
  backend->compiler = std::move(compiler);
  return detail::adopt(std::move(backend));
}

class ColdCall : public testing::Test {
 protected:
  ColdCall() { cpu::set_threads(2); }
  ~ColdCall() override { cpu::set_threads(0); }

  static void sort_wide_keys(const Device& device) {
    Array<std::uint64_t> keys(device, {1 << 20});
    sort(keys);
  }
};

TEST_F(ColdCall, CompilesEachKernelOnceAndTwoAtATime) {
  std::mutex mutex;
  std::condition_variable entered;
  std::size_t started = 0;
  bool overlapped = true;
  const Device device = device_that_compiles_by([&](const ir::Kernel& /*kernel*/) {
    std::unique_lock lock(mutex);
    ++started;
    entered.notify_all();
    if (!entered.wait_for(lock, 60s, [&] { return started >= 2; })) overlapped = false;
  });
  sort_wide_keys(device);
  sort_wide_keys(device);
  EXPECT_TRUE(overlapped);
  const detail::ArrayRef keys[] = {detail::make_array(device, nullptr, 0, element_for(DType::u64), true, {1 << 20})};
  EXPECT_EQ(started, detail::trace_kernels({.operation = detail::Operation::sort, .arrays = keys}, {}).size());
}

TEST_F(ColdCall, RaisesAnyKernelsErrorAndThenTriesAgain) {
  std::atomic<bool> broken = true;
  std::atomic<int> passes = 0;
  const Device device = device_that_compiles_by([&](const ir::Kernel& kernel) {
    if (kernel.name != "onesweep_pass") return;
    if (broken) throw DeviceError("a syntax error");
    ++passes;
  });
  EXPECT_THAT([&] { sort_wide_keys(device); }, testing::ThrowsMessage<DeviceError>("a syntax error"));
  broken = false;
  sort_wide_keys(device);
  EXPECT_GT(passes, 0);
}

#ifndef _WIN32
/// Makes standard error a terminal, and reads what it shows.
class Terminal {
 public:
  Terminal() {
    if (grantpt(screen_) != 0 || unlockpt(screen_) != 0) throw std::runtime_error("there is no pseudo-terminal");
    const int terminal = open(ptsname(screen_), O_WRONLY | O_NOCTTY);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() {
    dup2(saved_, STDERR_FILENO);
    close(saved_);
    close(screen_);
  }

  /// All that has been shown, once it contains `text` or a minute has passed in silence.
  std::string read_until(std::string_view text) {
    const std::lock_guard lock(mutex_);
    pollfd ready{screen_, POLLIN, 0};
    char next = 0;
    while (shown_.find(text) == std::string::npos && poll(&ready, 1, 60'000) == 1 && read(screen_, &next, 1) == 1) {
      shown_ += next;
    }
    return shown_;
  }

 private:
  int screen_ = posix_openpt(O_RDWR | O_NOCTTY);
  int saved_ = dup(STDERR_FILENO);
  std::mutex mutex_;
  std::string shown_;
};

TEST_F(ColdCall, ShowsOneLineOnATerminalWhileCompilingLastsAndErasesIt) {
  detail::show_compile_progress();
  Terminal terminal;
  { const detail::CompileProgress brief("quick", 1); }
  sort_wide_keys(device_that_compiles_by([&](const ir::Kernel& /*kernel*/) { terminal.read_until(" done"); }));
  EXPECT_THAT(terminal.read_until(" \r"),
              testing::MatchesRegex("(\rlanesort: compiling kernels for sim:nvidia on first use: [0-9]+ of [0-9]+ "
                                    "done)+\r +\r"));
}
#endif

}  // namespace
}  // namespace lanesort::test
