#ifndef _WIN32

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include "../words.hpp"
#include "system.hpp"

namespace lanesort::cli::os {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;
constexpr const char* own_descriptors = "/proc/self/fd";  // The way to give an unnamed file a name.

std::optional<RegularFile> if_regular(int result, const struct stat& status) {
  if (result != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return RegularFile{static_cast<std::uint64_t>(status.st_size), static_cast<std::uint64_t>(status.st_dev),
                     status.st_ino};
}

std::int64_t despite_signals(const auto& transfer) {
  std::int64_t count = transfer();
  while (count < 0 && errno == EINTR) count = transfer();
  return count;
}

/// Negative on a system or a file system that has no such files.
int create_unnamed([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  if (access(own_descriptors, X_OK) == 0) return open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
#endif
  return -1;
}

/// With an access control list, a mode's group bits are the list's mask. Without the list they would go to the group.
bool copy_access_list([[maybe_unused]] const fs::path& from, [[maybe_unused]] int to) {
#ifdef __linux__
  constexpr const char* attribute = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t bytes = getxattr(from.c_str(), attribute, list.data(), list.size());
  if (bytes >= 0) return fsetxattr(to, attribute, list.data(), bytes, 0) == 0;
  fremovexattr(to, attribute);  // The folder's default list.
#endif
  return true;
}

}  // namespace

void prepare_standard_streams() {
  // Closed input and output must still fail, while messages may be lost.
  for (const auto& [descriptor, mode] :
       {std::pair{STDIN_FILENO, O_WRONLY}, {STDOUT_FILENO, O_RDONLY}, {STDERR_FILENO, O_WRONLY}}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", mode) < 0) {
      throw std::system_error(last_error(), "cannot open /dev/null");
    }
  }
}

std::optional<std::size_t> terminal_columns() {
  if (isatty(STDERR_FILENO) == 0) return std::nullopt;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::uint64_t physical_memory() { return std::uint64_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

bool address_space_is_limited() {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) return true;
  }
  return false;
}

void default_to_empty(const char* variable) { setenv(variable, "", 0); }

SystemName system_name() {
  utsname system{};
  uname(&system);
  return {system.sysname, system.release, system.machine};
}

std::optional<int> descriptor_at(fs::path path) {
  std::error_code error;
  for (int links = 0; links < most_links && !error; ++links) {
    if (fs::equivalent(path.parent_path(), "/dev/fd", error)) return number_in<int>(path.filename().string());
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

bool is_device(const fs::path& path) { return fs::is_other(path); }

fs::path follow_links(const fs::path& path) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  while (fs::is_symlink(target)) target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  return target;
}

bool are_one_name(const fs::path& a, const fs::path& b) { return a == b; }

std::error_code write_access(const fs::path& path) {
  return access(path.c_str(), W_OK) == 0 ? std::error_code() : last_error();
}

// The lock is on the folder, since each write makes a new file.
std::shared_ptr<void> lock_file(const fs::path& path) {
  const int folder = open_to_read(follow_links(path).parent_path());
  if (folder < 0) return nullptr;
  flock(folder, LOCK_EX);
  return {nullptr, [folder](void* /*none*/) { close(folder); }};
}

std::error_code last_error() { return {errno, std::generic_category()}; }

int open_to_read(const fs::path& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }
int open_device_to_write(const fs::path& path) { return open(path.c_str(), O_WRONLY | O_CLOEXEC); }
int duplicate(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); }
void close(int descriptor) { ::close(descriptor); }

bool is_writable(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

bool appends(int descriptor) { return (fcntl(descriptor, F_GETFL) & O_APPEND) != 0; }

std::optional<RegularFile> regular_file(int descriptor) {
  struct stat status {};
  return if_regular(fstat(descriptor, &status), status);
}

std::optional<RegularFile> regular_file(const fs::path& path) {
  struct stat status {};
  return if_regular(stat(path.c_str(), &status), status);
}

std::int64_t read(int descriptor, std::optional<std::uint64_t> position, std::span<char> to) {
  return despite_signals([&] {
    return position ? pread(descriptor, to.data(), to.size(), static_cast<off_t>(*position))
                    : ::read(descriptor, to.data(), to.size());
  });
}

std::int64_t write(int descriptor, std::optional<std::uint64_t> position, std::string_view from) {
  return despite_signals([&] {
    return position ? pwrite(descriptor, from.data(), from.size(), static_cast<off_t>(*position))
                    : ::write(descriptor, from.data(), from.size());
  });
}

void start_flush([[maybe_unused]] int descriptor, [[maybe_unused]] std::uint64_t position,
                 [[maybe_unused]] std::int64_t bytes) {
#ifdef SYNC_FILE_RANGE_WRITE
  sync_file_range(descriptor, static_cast<off_t>(position), bytes, SYNC_FILE_RANGE_WRITE);
#endif
}

int Draft::create() {
  if (const int unnamed = create_unnamed(target_.parent_path()); unnamed >= 0) return unnamed;
  fs::path path = fresh_name();
  const int descriptor = open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor < 0) fail();
  path_ = std::move(path);
  return descriptor;
}

void Draft::copy_access(int descriptor) const {
  struct stat old {};
  struct stat fresh {};
  if (stat(target_.c_str(), &old) != 0 || fstat(descriptor, &fresh) != 0) return;
  const bool same_owner = old.st_uid == fresh.st_uid && old.st_gid == fresh.st_gid;
  if (!same_owner && fchown(descriptor, old.st_uid, old.st_gid) != 0) {
    fail("replace", " and keep its owner and group; remove it first, or write to another file");
  }
  if (!copy_access_list(target_, descriptor)) fail("keep the access control list of");
  fchmod(descriptor, old.st_mode & 07777);  // Unchecked, as some file systems have no permissions.
}

void Draft::publish(int descriptor) {
  if (fsync(descriptor) != 0) fail();
  if (path_.empty()) {
    const std::string self = fmt::format("{}/{}", own_descriptors, descriptor);
    const auto link_as = [&](const fs::path& name) {
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(target_)) return;
    fs::path path = fresh_name();  // A link cannot replace a file.
    if (!link_as(path)) fail();
    path_ = std::move(path);
  }
  if (std::rename(path_.c_str(), target_.c_str()) != 0) fail();
  path_.clear();
}

}  // namespace lanesort::cli::os

#endif
