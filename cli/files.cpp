#include "files.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "words.hpp"

namespace lanesort::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_at_once = std::size_t{1} << 30;  // Some systems refuse 2 GiB in one call.
constexpr std::size_t flush_bytes = 4 << 20;
constexpr std::int64_t least_flush_bytes = 1 << 20;  // The pages of shorter writes may be written to again.

[[noreturn]] void fail(std::string_view verb, const std::string& name, std::error_code error = os::last_error()) {
  throw std::system_error(error, fmt::format("cannot {} {}", verb, name));
}

File opened(int descriptor, std::string_view verb, const std::string& name, bool as_stream = false) {
  if (descriptor < 0) fail(verb, name);
  return {descriptor, name, as_stream};
}

/// A stream that goes on from where `descriptor` stands, whatever kind of file that is.
File through(int descriptor, std::string_view verb, const std::string& name) {
  return opened(os::duplicate(descriptor), verb, name, true);
}

void check_path(const fs::path& path) {
  const std::string name = path.string();
  const auto refuse = [&](std::errc cause) { fail("write", name, make_error_code(cause)); };
  const auto check_access = [&](const fs::path& place) {
    if (const std::error_code error = os::write_access(place)) fail("write", name, error);
  };
  if (path.empty()) fail("write", "a file with no name", make_error_code(std::errc::no_such_file_or_directory));
  if (const std::optional<int> descriptor = descriptor_named(path)) {
    if (!os::is_writable(*descriptor)) refuse(std::errc::bad_file_descriptor);
    return;
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::none) fail("write", name, error);
  if (fs::is_directory(status) || !path.has_filename()) refuse(std::errc::is_a_directory);
  if (fs::exists(status)) check_access(path);
  if (!os::is_device(path)) check_access(folder_of(path) / ".");
}

}  // namespace

std::optional<int> descriptor_named(const fs::path& output) {
  return output == "-" ? os::standard_output : os::descriptor_at(output);
}

bool is_stream(const fs::path& output) { return descriptor_named(output) || os::is_device(output); }

bool are_one_file(const fs::path& a, const fs::path& b) {
  if (descriptor_named(a) || descriptor_named(b)) return descriptor_named(a) == descriptor_named(b);
  return os::are_one_name(os::follow_links(a), os::follow_links(b)) && !fs::is_character_file(a);
}

fs::path folder_of(const fs::path& output) { return os::follow_links(output).parent_path(); }

File File::to_read(const fs::path& path) {
  const std::string name = path.string();
  const std::optional<int> descriptor = path == "-" ? os::standard_input : os::descriptor_at(path);
  if (descriptor) return through(*descriptor, "read", name);
  if (std::error_code absent; fs::is_directory(path, absent))
    fail("read", name, make_error_code(std::errc::is_a_directory));
  return opened(os::open_to_read(path), "read", name);
}

File::File(int descriptor, std::string name, bool as_stream)
    : descriptor_(descriptor), name_(std::move(name)), regular_(!as_stream && size()) {}

File::~File() { close(); }

void File::close() {
  if (descriptor_ >= 0) os::close(std::exchange(descriptor_, -1));
}

std::optional<std::uint64_t> File::size() const {
  const std::optional<os::RegularFile> file = os::regular_file(descriptor_);
  return file ? std::optional(file->size) : std::nullopt;
}

bool File::is_same_as(const fs::path& output) const {
  const std::optional<int> descriptor = descriptor_named(output);
  const std::optional<os::RegularFile> own = os::regular_file(descriptor_);
  const std::optional<os::RegularFile> other = descriptor ? os::regular_file(*descriptor) : os::regular_file(output);
  return own && other && own->volume == other->volume && own->number == other->number;
}

std::size_t File::read(std::uint64_t position, std::span<char> to) const {
  std::size_t done = 0;
  while (done < to.size()) {
    const std::size_t wanted = std::min(to.size() - done, most_at_once);
    const std::int64_t count = os::read(descriptor_, place_of(position + done), to.subspan(done, wanted));
    if (count == 0) break;
    if (count < 0) fail("read", name_);
    done += count;
  }
  return done;
}

void File::write(std::uint64_t position, std::string_view from) const {
  for (std::size_t done = 0; done < from.size();) {
    const std::string_view part = from.substr(done, lasting_ ? flush_bytes : most_at_once);
    const std::int64_t count = os::write(descriptor_, place_of(position + done), part);
    if (count < 0) fail("write", name_);
    if (lasting_ && count >= least_flush_bytes) os::start_flush(descriptor_, position + done, count);
    done += count;
  }
}

OutputFile::OutputFile(const fs::path& path) : file_(open(path)) {
  if (!draft_) return;
  file_.flush_as_written();
  draft_->copy_access(file_.descriptor());
}

File OutputFile::open(const fs::path& path) {
  check_path(path);
  const std::string name = path.string();
  // Replacing the file behind a descriptor would drop what it holds, and leave the caller with the old one.
  if (const std::optional<int> descriptor = descriptor_named(path)) return through(*descriptor, "write", name);
  if (os::is_device(path)) return opened(os::open_device_to_write(path), "write", name);
  return {draft_.emplace(os::follow_links(path), name).create(), name};
}

void OutputFile::commit() {
  if (draft_) draft_->publish(file_.descriptor());
}

void check_writable(const fs::path& path) {
  check_path(path);
  if (!is_stream(path) && fs::exists(path)) const OutputFile trial(path);  // Its owner may be one that cannot be kept.
}

void check_suffix(const fs::path& output, std::string_view suffix) {
  // Formats are too many to list, so this lists the suffixes that name none.
  constexpr std::array<std::string_view, 9> neutral_suffixes{".tmp", ".temp", ".part", ".partial", ".new",
                                                             ".old", ".bak",  ".out",  ".sorted"};
  std::string given = output.extension().string();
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
