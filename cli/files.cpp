#include "files.hpp"

#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace lanesort::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, int error = errno) {
  throw std::system_error(error, std::generic_category(), fmt::format("cannot {} {}", verb, path.string()));
}

/// The file that `path` names in the end, which need not exist yet.
fs::path follow_links(const fs::path& path) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  while (fs::is_symlink(target)) target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  return target;
}

bool write_parts(std::FILE* file, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), 1, part.size(), file) != part.size()) return false;
  }
  return std::fflush(file) == 0;
}

}  // namespace

InputFile::InputFile(fs::path path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
  if (!file_) fail("read", path_);
}

std::size_t InputFile::read(std::span<char> to) {
  const std::size_t count = to.empty() ? 0 : std::fread(to.data(), 1, to.size(), file_.get());
  if (std::ferror(file_.get()) != 0) fail("read", path_);
  return count;
}

std::optional<std::uint64_t> InputFile::bytes_left() const {
  if (!fs::is_regular_file(path_)) return std::nullopt;
  return fs::file_size(path_) - static_cast<std::uint64_t>(std::ftell(file_.get()));
}

void check_writable(const fs::path& path) {
  if (path.empty()) fail("write", "a file with no name", ENOENT);
  if (fs::is_directory(path) || !path.has_filename()) fail("write", path, EISDIR);
  if (fs::exists(path) && access(path.c_str(), W_OK) != 0) fail("write", path);
  if (!fs::is_other(path) && access((follow_links(path).parent_path() / ".").c_str(), W_OK) != 0) fail("write", path);
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts) {
  check_writable(path);
  if (fs::is_other(path)) {
    const File file(std::fopen(path.c_str(), "wb"));
    if (!file || !write_parts(file.get(), parts)) fail("write", path);
    return;
  }

  const fs::path target = follow_links(path);
  const fs::path draft = target.parent_path() / fmt::format(".lanesort-{:08x}.tmp", std::random_device{}());
  const File file(std::fopen(draft.c_str(), "wbx"));
  if (!file) fail("write", path);
  std::error_code ignored;  // Some file systems have no permissions.
  if (fs::exists(target)) fs::permissions(draft, fs::status(target).permissions(), ignored);
  if (!write_parts(file.get(), parts) || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    const int error = errno;
    fs::remove(draft, ignored);
    fail("write", path, error);
  }
}

}  // namespace lanesort::cli
