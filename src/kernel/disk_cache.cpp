// An entry is one line, "lanesort-kernel <format> <key> <checksum>", and then the binary.
#include "kernel/disk_cache.hpp"

#include <algorithm>
#include <fstream>
#include <random>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <xxhash.h>

#include "core/log.hpp"
#include "core/paths.hpp"
#include "core/user_folder.hpp"

namespace lanesort {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr std::string_view entry_extension = ".lanesort-kernel";

std::string digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string header_of(const DiskCache::Key& key, std::string_view binary) {
  return fmt::format("lanesort-kernel {} {} {}\n", format_version, key.digest, digest_of(binary));
}

}  // namespace

DiskCache::Key::Key(std::string_view toolchain, std::string_view source)
    : digest(digest_of(fmt::format("{}\n{}\n{}{}", LANESORT_VERSION, toolchain.size(), toolchain, source))) {}

DiskCache::DiskCache(fs::path folder, std::uint64_t max_bytes) : folder_(std::move(folder)), max_bytes_(max_bytes) {}

DiskCache DiskCache::standard() {
  const std::optional<fs::path> folder = path_in_variable("LANESORT_CACHE_DIR");
  return DiskCache(folder ? *folder : user_folder(UserFolder::cache));
}

fs::path DiskCache::path_of(const Key& key) const { return (folder_ / key.digest).concat(entry_extension); }

std::optional<std::string> DiskCache::load(const Key& key) const {
  if (!is_on()) return std::nullopt;
  const fs::path path = path_of(key);
  std::error_code error;
  const std::uintmax_t size =
      fs::file_size(path, error);  // Fails for all but a regular file, so a pipe cannot hang us.
  if (error || size > max_bytes_) return std::nullopt;

  std::string entry(size, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), static_cast<std::streamsize>(size));
  std::string binary = entry.substr(entry.find('\n') + 1);
  if (!entry.starts_with(header_of(key, binary))) {
    log_line("ignoring the damaged cache entry {}", text_of(path));
    return std::nullopt;
  }
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);  // Marks it as used.
  return binary;
}

void DiskCache::store(const Key& key, std::string_view binary) const {
  if (!is_on()) return;
  std::error_code error;
  fs::create_directories(folder_, error);

  // The temporary file has an entry's extension, so that one left by a killed process is evicted like any entry.
  std::random_device random;
  const fs::path draft = folder_ / fmt::format("{}.{:08x}{:08x}{}", key.digest, random(), random(), entry_extension);
  std::ofstream file(draft, std::ios::binary);
  file << header_of(key, binary) << binary;
  file.close();
  if (file) fs::rename(draft, path_of(key), error);
  if (!file || error) {
    log_line("cannot write to the kernel cache in {}", text_of(folder_));
    fs::remove(draft, error);
    return;
  }
  trim();
}

void DiskCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator at(folder_, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    if (at->path().extension() != entry_extension) continue;  // The folder may hold the user's own files.
    std::error_code gone;
    const std::uintmax_t bytes = at->file_size(gone);
    if (gone) continue;
    entries.push_back({at->last_write_time(gone), bytes, at->path()});
    total += bytes;
  }
  if (total <= max_bytes_) return;

  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= max_bytes_) break;
    fs::remove(entry.path, error);
    total -= entry.bytes;
  }
}

}  // namespace lanesort
