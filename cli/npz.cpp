#include "npz.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>
#include <minizip/unzip.h>

#include <lanesort/error.hpp>

#include "api/internal.hpp"

namespace lanesort::cli {
namespace {

constexpr std::size_t most_names_shown = 20;

[[noreturn]] void refuse_damage() { throw InvalidArgument("the zip archive is damaged or truncated"); }

struct ZipEntry {
  std::string name;  // Without ".npy", as NumPy shows it.
  unz64_file_pos place{};
  unz_file_info64 info{};
};

std::vector<ZipEntry> arrays_in(unzFile archive) {
  std::vector<ZipEntry> entries;
  std::string name(UINT16_MAX, '\0');
  int status = unzGoToFirstFile(archive);
  for (; status == UNZ_OK; status = unzGoToNextFile(archive)) {
    ZipEntry entry;
    if (unzGetCurrentFileInfo64(archive, &entry.info, name.data(), name.size(), nullptr, 0, nullptr, 0) != UNZ_OK ||
        unzGetFilePos64(archive, &entry.place) != UNZ_OK) {
      refuse_damage();
    }
    entry.name = name.substr(0, entry.info.size_filename);
    // The Finder adds a file of attributes for each one that it packs.
    if (!entry.name.ends_with(".npy") || entry.name.starts_with("__MACOSX/")) continue;
    entry.name.resize(entry.name.size() - 4);
    entries.push_back(std::move(entry));
  }
  if (status != UNZ_END_OF_LIST_OF_FILE && !entries.empty()) refuse_damage();
  return entries;
}

ZipEntry choose_array(const std::vector<ZipEntry>& entries, const InputName& name) {
  if (entries.empty()) throw InvalidArgument("it is a zip archive with no .npy file in it");
  if (!name.array && entries.size() == 1) return entries[0];
  for (auto entry = entries.rbegin(); entry != entries.rend();
       ++entry) {  // Of two with one name, NumPy reads the last.
    if (name.array == entry->name || name.array == entry->name + ".npy") return *entry;
  }
  std::string known;
  for (std::size_t i = 0; i < std::min(entries.size(), most_names_shown); ++i)
    known += fmt::format("{}{:?}", i == 0 ? "" : ", ", entries[i].name);
  if (entries.size() > most_names_shown) known += " and more";
  if (name.array) throw InvalidArgument(fmt::format("it has no array named {:?}, only {}", *name.array, known));
  throw InvalidArgument(
      fmt::format("it has {} arrays, {}; name one as {}:NAME", entries.size(), known, name.path.string()));
}

}  // namespace

InputName::InputName(const std::filesystem::path& argument) : path(argument) {
  const std::string text = argument.string();
  std::error_code ignored;
  if (std::filesystem::exists(argument, ignored)) return;
  for (std::size_t colon = text.find(':'); colon != std::string::npos && !array; colon = text.find(':', colon + 1)) {
    if (!std::filesystem::is_regular_file(path_from(text.substr(0, colon)), ignored)) continue;
    path = path_from(text.substr(0, colon));
    array = text.substr(colon + 1);
  }
}

NpzMember::NpzMember(const InputName& name) : archive_(unzOpen64(name.path.string().c_str()), unzClose) {
  if (!archive_) refuse_damage();
  const ZipEntry entry = choose_array(arrays_in(archive_.get()), name);
  if ((entry.info.flag & 1) != 0) throw InvalidArgument("the zip archive is encrypted; unzip it first");
  if (entry.info.compression_method != 0 && entry.info.compression_method != Z_DEFLATED) {
    throw InvalidArgument(
        fmt::format("the zip archive is packed by method {}, which NumPy does not write; unzip it first",
                    entry.info.compression_method));
  }
  if (unzGoToFilePos64(archive_.get(), &entry.place) != UNZ_OK || unzOpenCurrentFile(archive_.get()) != UNZ_OK)
    refuse_damage();
  size_ = entry.info.uncompressed_size;
}

std::size_t NpzMember::read(std::span<char> to) {
  std::size_t done = 0;
  while (done < to.size()) {
    const int count = unzReadCurrentFile(archive_.get(), &to[done], std::min<std::size_t>(to.size() - done, 1 << 30));
    if (count < 0) refuse_damage();
    if (count == 0) break;
    done += count;
  }
  return done;
}

void NpzMember::finish() {
  for (std::array<char, 1 << 14> rest{}; read(rest) != 0;) continue;
  if (unztell64(archive_.get()) != size_ || unzCloseCurrentFile(archive_.get()) != UNZ_OK) refuse_damage();
}

}  // namespace lanesort::cli
