#include "backends/cached_compile.hpp"

#include <chrono>

#include <lanesort/error.hpp>

#include "core/log.hpp"
#include "kernel/disk_cache.hpp"

namespace lanesort::backends {

std::unique_ptr<Program> load_or_compile(const Compilation& compilation) {
  const DiskCache cache = DiskCache::standard();
  const DiskCache::Key key(compilation.toolchain, compilation.source);
  if (const std::optional<std::string> binary = cache.load(key)) {
    try {
      std::unique_ptr<Program> program = compilation.load(*binary);
      log_line("{}: found {} in the cache", compilation.device, compilation.kernel);
      return program;
    } catch (const Error& error) {
      log_line("{}: the driver refused the cached {}: {}", compilation.device, compilation.kernel, error.what());
    }
  }

  const auto start = std::chrono::steady_clock::now();
  Compiled compiled = compilation.compile();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  log_line("{}: compiled {} in {:.2f} s", compilation.device, compilation.kernel, time.count());
  if (!compiled.binary.empty()) cache.store(key, compiled.binary);
  return std::move(compiled.program);
}

}  // namespace lanesort::backends
