// A file in the kernel cache is a hit only if it is the very bytes that were stored, and any bytes can be stored.
#include <fstream>
#include <sstream>

#include "fuzz/parsers/parser.hpp"
#include "kernel/disk_cache.hpp"

namespace lanesort::fuzz {
namespace {

const DiskCache::Key& cache_key() {
  static const DiskCache::Key key("a toolchain", "a source");
  return key;
}

DiskCache kernel_cache() { return DiskCache(folder() / "cache"); }

std::filesystem::path only_entry() { return *std::filesystem::directory_iterator(folder() / "cache"); }

std::string entry_for(std::string_view binary) {
  std::filesystem::remove_all(folder() / "cache");
  kernel_cache().store(cache_key(), binary);
  require(kernel_cache().load(cache_key()) == binary, "what is stored is loaded");
  std::ostringstream bytes;
  bytes << std::ifstream(only_entry(), std::ios::binary).rdbuf();
  return bytes.str();
}

bool check_cache(std::string_view bytes) {
  const std::size_t line_end = bytes.find('\n');
  const std::string_view binary = line_end == std::string_view::npos ? bytes : bytes.substr(line_end + 1);
  const bool is_whole = bytes == entry_for(binary);
  put_file(only_entry(), bytes);
  const std::optional<std::string> loaded = kernel_cache().load(cache_key());
  require(is_whole ? loaded == binary : !loaded, "a whole entry is a hit, and a damaged one is a miss");
  return is_whole;
}

std::vector<std::string> cache_seeds() { return {entry_for(""), entry_for({"\177ELF\n\0\xff\n", 8})}; }

const Registration cache({"cache", check_cache, cache_seeds, {"lanesort-kernel ", "\n", "\r\n", " 2 "}});

}  // namespace
}  // namespace lanesort::fuzz
