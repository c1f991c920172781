#include "files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "words.hpp"

namespace lanesort::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_at_once = std::size_t{1} << 30;  // Some systems refuse 2 GiB in one call.
constexpr std::size_t flush_bytes = 4 << 20;
constexpr ssize_t least_flush_bytes = 1 << 20;  // The pages of shorter writes may be written to again.
constexpr int most_links = 40;

[[noreturn]] void fail(std::string_view verb, const std::string& name, int error = errno) {
  throw std::system_error(error, std::generic_category(), fmt::format("cannot {} {}", verb, name));
}

File opened(int descriptor, std::string_view verb, const std::string& name, bool as_stream = false) {
  if (descriptor < 0) fail(verb, name);
  return {descriptor, name, as_stream};
}

/// A stream that goes on from where `descriptor` stands, whatever kind of file that is.
File through(int descriptor, std::string_view verb, const std::string& name) {
  return opened(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), verb, name, true);
}

/// The file that `path` names in the end, which need not exist yet.
fs::path follow_links(const fs::path& path) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  while (fs::is_symlink(target)) target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  return target;
}

fs::path fresh_name(const fs::path& folder) {
  return folder / fmt::format(".lanesort-{:08x}.tmp", std::random_device{}());
}

/// Negative on a system or a file system that has no such files.
int create_unnamed([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  return open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
#else
  return -1;
#endif
}

/// Sets the disk to work on a range, without waiting. A failure shows in `fsync`.
void start_flush([[maybe_unused]] int descriptor, [[maybe_unused]] std::uint64_t position,
                 [[maybe_unused]] ssize_t bytes) {
#ifdef SYNC_FILE_RANGE_WRITE
  sync_file_range(descriptor, static_cast<off_t>(position), bytes, SYNC_FILE_RANGE_WRITE);
#endif
}

/// With an access control list, a mode's group bits are the list's mask. Without the list they would go to the group.
void copy_access_list([[maybe_unused]] const fs::path& from, [[maybe_unused]] const File& to) {
#ifdef __linux__
  constexpr const char* attribute = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t bytes = getxattr(from.c_str(), attribute, list.data(), list.size());
  if (bytes < 0) {
    fremovexattr(to.descriptor(), attribute);  // The folder's default list.
  } else if (fsetxattr(to.descriptor(), attribute, list.data(), bytes, 0) != 0) {
    fail("keep the access control list of", from);
  }
#endif
}

/// Gives `to` the owner, group and permissions of the file `from`, if there is one.
void copy_access(const fs::path& from, const File& to) {
  struct stat old {};
  struct stat fresh {};
  if (stat(from.c_str(), &old) != 0 || fstat(to.descriptor(), &fresh) != 0) return;
  const bool same_owner = old.st_uid == fresh.st_uid && old.st_gid == fresh.st_gid;
  if (!same_owner && fchown(to.descriptor(), old.st_uid, old.st_gid) != 0) {
    fail("replace",
         fmt::format("{} and keep its owner and group; remove it first, or write to another file", from.string()));
  }
  copy_access_list(from, to);
  fchmod(to.descriptor(), old.st_mode & 07777);  // Unchecked, as some file systems have no permissions.
}

void check_path(const fs::path& path) {
  if (path.empty()) fail("write", "a file with no name", ENOENT);
  if (const std::optional<int> descriptor = descriptor_named(path)) {
    const int flags = fcntl(*descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail("write", path, EBADF);
    return;
  }
  std::error_code error;
  if (fs::status(path, error).type() == fs::file_type::none) fail("write", path, error.value());
  if (fs::is_directory(path) || !path.has_filename()) fail("write", path, EISDIR);
  if (fs::exists(path) && access(path.c_str(), W_OK) != 0) fail("write", path);
  if (!fs::is_other(path) && access((folder_of(path) / ".").c_str(), W_OK) != 0) fail("write", path);
}

constexpr const char* own_descriptors = "/proc/self/fd";  // The way to give an unnamed file a name.

}  // namespace

std::optional<int> descriptor_named(fs::path output) {
  if (output == "-") return STDOUT_FILENO;
  std::error_code error;
  for (int links = 0; links < most_links && !error; ++links) {
    if (fs::equivalent(output.parent_path(), "/dev/fd", error)) return number_in<int>(output.filename().string());
    output = output.parent_path() / fs::read_symlink(output, error);
  }
  return std::nullopt;
}

bool is_stream(const fs::path& output) { return descriptor_named(output) || fs::is_other(output); }

bool are_one_file(const fs::path& a, const fs::path& b) {
  if (descriptor_named(a) || descriptor_named(b)) return descriptor_named(a) == descriptor_named(b);
  return follow_links(a) == follow_links(b) && !fs::is_character_file(a);
}

fs::path folder_of(const fs::path& output) { return follow_links(output).parent_path(); }

void hold_standard_descriptors() {
  // Closed input and output must still fail, while messages may be lost.
  for (const auto& [descriptor, mode] :
       {std::pair{STDIN_FILENO, O_WRONLY}, {STDOUT_FILENO, O_RDONLY}, {STDERR_FILENO, O_WRONLY}}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", mode) < 0) fail("open", "/dev/null");
  }
}

File File::to_read(const fs::path& path) {
  const std::optional<int> descriptor = path == "-" ? STDIN_FILENO : descriptor_named(path);
  if (descriptor) return through(*descriptor, "read", path);
  return opened(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", path);
}

File::File(int descriptor, std::string name, bool as_stream)
    : descriptor_(descriptor), name_(std::move(name)), regular_(!as_stream && size()) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<std::uint64_t> File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

bool File::is_same_as(const fs::path& output) const {
  const std::optional<int> descriptor = descriptor_named(output);
  struct stat own {};
  struct stat other {};
  if (fstat(descriptor_, &own) != 0 || !S_ISREG(own.st_mode)) return false;
  if ((descriptor ? fstat(*descriptor, &other) : stat(output.c_str(), &other)) != 0) return false;
  return own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

std::size_t File::read(std::uint64_t position, std::span<char> to) const {
  std::size_t done = 0;
  while (done < to.size()) {
    const std::size_t wanted = std::min(to.size() - done, most_at_once);
    const ssize_t count = regular_ ? pread(descriptor_, &to[done], wanted, static_cast<off_t>(position + done))
                                   : ::read(descriptor_, &to[done], wanted);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("read", name_);
    done += std::max<ssize_t>(count, 0);
  }
  return done;
}

void File::write(std::uint64_t position, std::string_view from) const {
  for (std::size_t done = 0; done < from.size();) {
    const std::size_t wanted = std::min(from.size() - done, lasting_ ? flush_bytes : most_at_once);
    const ssize_t count = regular_ ? pwrite(descriptor_, &from[done], wanted, static_cast<off_t>(position + done))
                                   : ::write(descriptor_, &from[done], wanted);
    if (count < 0 && errno != EINTR) fail("write", name_);
    if (lasting_ && count >= least_flush_bytes) start_flush(descriptor_, position + done, count);
    done += std::max<ssize_t>(count, 0);
  }
}

OutputFile::OutputFile(const fs::path& path) : file_(open(path)) {
  if (target_.empty()) return;
  file_.flush_as_written();
  copy_access(target_, file_);
}

File OutputFile::open(const fs::path& path) {
  check_path(path);
  // Replacing the file behind a descriptor would drop what it holds, and leave the caller with the old one.
  if (const std::optional<int> descriptor = descriptor_named(path)) return through(*descriptor, "write", path);
  if (fs::is_other(path)) return opened(::open(path.c_str(), O_WRONLY | O_CLOEXEC), "write", path);
  target_ = follow_links(path);
  const int unnamed = access(own_descriptors, X_OK) == 0 ? create_unnamed(target_.parent_path()) : -1;
  if (unnamed >= 0) return {unnamed, path};
  draft_.path = fresh_name(target_.parent_path());
  return opened(::open(draft_.path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666), "write", path);
}

OutputFile::Draft::~Draft() {
  if (!path.empty()) unlink(path.c_str());
}

void OutputFile::commit() {
  if (target_.empty()) return;
  if (fsync(file_.descriptor()) != 0) fail("write", file_.name());
  if (draft_.path.empty()) {
    const std::string self = fmt::format("{}/{}", own_descriptors, file_.descriptor());
    const auto link_as = [&](const fs::path& name) {
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(target_)) return;
    fs::path draft = fresh_name(target_.parent_path());  // A link cannot replace a file.
    if (!link_as(draft)) fail("write", file_.name());
    draft_.path = std::move(draft);
  }
  if (std::rename(draft_.path.c_str(), target_.c_str()) != 0) fail("write", file_.name());
  draft_.path.clear();
}

void check_writable(const fs::path& path) {
  check_path(path);
  if (!is_stream(path) && fs::exists(path)) const OutputFile trial(path);  // Its owner may be one that cannot be kept.
}

void check_suffix(const fs::path& output, std::string_view suffix) {
  // Formats are too many to list, so this lists the suffixes that name none.
  constexpr std::array<std::string_view, 9> neutral_suffixes{".tmp", ".temp", ".part", ".partial", ".new",
                                                             ".old", ".bak",  ".out",  ".sorted"};
  std::string given = output.extension();
  for (char& c : given) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const bool has_letter = std::ranges::any_of(given, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool from_mktemp = output.stem() == "tmp" && given.size() > 8;
  if (!has_letter || from_mktemp || given == suffix || std::ranges::count(neutral_suffixes, given) != 0) return;
  fs::path better = fs::path(output).replace_extension();
  if (better.extension() != suffix) better += suffix;
  throw WrongUsage(
      fmt::format("--output: the name {} promises a {} file, and only {} files are written; name it {} instead",
                  output.string(), given, suffix, better.string()));
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile output(path);
  output.file().write(0, bytes);
  output.commit();
}

}  // namespace lanesort::cli
