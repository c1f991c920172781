#include "store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>

#include <fmt/core.h>

#include <lanesort/error.hpp>

#include "../files.hpp"
#include "../measure/clock.hpp"
#include "api/load_tuning.hpp"

namespace lanesort::cli {
namespace {

namespace fs = std::filesystem;

/// Keeps two tuners from replacing a file at once. It is the folder's lock, since each write makes a new file. A file
/// system that has no locks is no reason to store nothing.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& file)
      : folder_(open(fs::weakly_canonical(fs::absolute(file)).parent_path().c_str(), O_RDONLY | O_CLOEXEC)) {
    if (folder_ >= 0) flock(folder_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (folder_ >= 0) close(folder_);
  }

 private:
  int folder_;
};

}  // namespace

TuningStore::TuningStore(fs::path path, DeviceIdentity device) : path_(std::move(path)), device_(std::move(device)) {
  if (is_stream(path_)) {
    throw InvalidArgument(fmt::format("{} is not a regular file, which tune needs, since it rewrites it at each gain",
                                      in_quotes(path_.string())));
  }
  check_writable(path_);
  static_cast<void>(read());
}

TuningStore::Contents TuningStore::read() const {
  try {
    Contents contents{fs::exists(path_) ? detail::read_tuning_bytes(path_) : ""};
    if (!contents.bytes.empty()) contents.entries = parse_tuning(contents.bytes);  // An empty file has nothing to lose.
    return contents;
  } catch (const InvalidArgument& cause) {
    throw InvalidArgument(fmt::format("{} is left as it is, since {}; move it away, or name another file with -o",
                                      in_quotes(path_.string()), cause.what()));
  }
}

Tuning TuningStore::rows() const {
  for (TuningEntry& entry : read().entries) {
    if (entry.device == device_) return std::move(entry.tuning);
  }
  return {};
}

void TuningStore::add(const Tuning& rows) const {
  const FolderLock lock(path_);
  write_file(path_, {with_tuned_rows(read().bytes, device_, today(), rows)});
}

}  // namespace lanesort::cli
