#ifdef _WIN32

#include <windows.h>

#include <aclapi.h>
#include <fcntl.h>
#include <io.h>
#include <winternl.h>

#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "system.hpp"

namespace lanesort::cli::os {
namespace {

namespace fs = std::filesystem;

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr int standard_error = 2;
constexpr DWORD longest_name = 32768;

using Handle = std::unique_ptr<void, decltype([](HANDLE handle) { CloseHandle(handle); })>;

HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

/// Null after a failure.
Handle open_handle(const fs::path& path, DWORD access, DWORD sharing = share_all, DWORD creation = OPEN_EXISTING,
                   DWORD flags = 0) {
  HANDLE handle = CreateFileW(path.c_str(), access, sharing, nullptr, creation, flags, nullptr);
  return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

/// A file or a folder, only to ask about it.
Handle open_to_inspect(const fs::path& path, DWORD access = 0) {
  return open_handle(path, access, share_all, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

int descriptor_of(Handle handle) {
  return handle ? _open_osfhandle(reinterpret_cast<std::intptr_t>(handle.release()), _O_NOINHERIT) : -1;
}

std::optional<RegularFile> regular_file_of(HANDLE handle) {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(handle) != FILE_TYPE_DISK || GetFileInformationByHandle(handle, &facts) == 0 ||
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    return std::nullopt;
  }
  const auto join = [](std::uint64_t high, std::uint64_t low) { return high << 32 | low; };
  return RegularFile{join(facts.nFileSizeHigh, facts.nFileSizeLow), facts.dwVolumeSerialNumber,
                     join(facts.nFileIndexHigh, facts.nFileIndexLow)};
}

ACCESS_MASK access_of(int descriptor) {
  PUBLIC_OBJECT_BASIC_INFORMATION facts{};
  NtQueryObject(handle_of(descriptor), ObjectBasicInformation, &facts, sizeof facts, nullptr);
  return facts.GrantedAccess;
}

OVERLAPPED place_at(std::uint64_t position) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(position);
  place.OffsetHigh = static_cast<DWORD>(position >> 32);
  return place;
}

/// While this is set, the file goes when it is closed, even if the process is killed.
bool set_doomed(HANDLE file, bool doomed) {
  FILE_DISPOSITION_INFO disposition{doomed};
  return SetFileInformationByHandle(file, FileDispositionInfo, &disposition, sizeof disposition) != 0;
}

/// libstdc++'s `absolute` would put `\\server\share` on the current drive.
fs::path full_name(const fs::path& path) {
  std::wstring name(longest_name, L'\0');
  name.resize(GetFullPathNameW(path.c_str(), longest_name, name.data(), nullptr));
  return name.empty() ? path : fs::path(name);
}

/// Calls `attempt` until it succeeds, for up to a second. Virus scanners and indexers open new files for a moment.
bool with_patience(const auto& attempt) {
  for (int tries = 0; !attempt(); ++tries) {
    if (tries == 100 || (GetLastError() != ERROR_ACCESS_DENIED && GetLastError() != ERROR_SHARING_VIOLATION))
      return false;
    Sleep(10);
  }
  return true;
}

}  // namespace

// Handles are not reused as the standard streams, so closed ones need nothing.
void prepare_standard_streams() {
  for (const int descriptor : {standard_input, standard_output, standard_error}) _setmode(descriptor, _O_BINARY);
  if (DWORD mode = 0; GetConsoleMode(handle_of(standard_error), &mode) != 0) {
    SetConsoleMode(handle_of(standard_error), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

std::optional<std::size_t> terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(handle_of(standard_error), &screen) == 0) return std::nullopt;
  return screen.dwSize.X;
}

std::uint64_t physical_memory() {
  MEMORYSTATUSEX status{sizeof status};
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

bool address_space_is_limited() { return false; }

// The C library's `_putenv` would remove the variable instead.
void default_to_empty(const char* variable) {
  if (GetEnvironmentVariableA(variable, nullptr, 0) == 0) SetEnvironmentVariableA(variable, "");
}

SystemName system_name() {
  OSVERSIONINFOW version{sizeof version};
  GetVersionExW(&version);
  SYSTEM_INFO system{};
  GetNativeSystemInfo(&system);
  return {"Windows", fmt::format("{}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
          system.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_ARM64 ? "arm64" : "x86_64"};
}

std::optional<int> descriptor_at(fs::path /*path*/) { return std::nullopt; }

// Such as NUL, whose full name is \\.\NUL, or \\.\pipe\name.
bool is_device(const fs::path& path) { return full_name(path).native().starts_with(LR"(\\.\)"); }

fs::path follow_links(const fs::path& path) {
  fs::path whole = full_name(path);
  if (is_device(whole)) return whole;
  const Handle file = open_to_inspect(whole);
  if (!file) {  // It may not exist yet, but its folder must.
    const fs::path folder = whole.parent_path();
    return open_to_inspect(folder) ? follow_links(folder) / whole.filename() : whole;
  }
  std::wstring name(longest_name, L'\0');
  name.resize(GetFinalPathNameByHandleW(file.get(), name.data(), static_cast<DWORD>(name.size()), 0));
  // std::filesystem does not know these prefixes.
  if (name.starts_with(LR"(\\?\UNC\)")) return name.replace(0, 7, L"\\");
  return name.starts_with(LR"(\\?\)") ? fs::path(name.substr(4)) : whole;
}

bool are_one_name(const fs::path& a, const fs::path& b) {
  return CompareStringOrdinal(a.c_str(), -1, b.c_str(), -1, TRUE) == CSTR_EQUAL;
}

// On a folder, the right to write data is the right to add a file.
std::error_code write_access(const fs::path& path) {
  return is_device(path) || open_to_inspect(path, FILE_WRITE_DATA) ? std::error_code() : last_error();
}

// A file that is open cannot be replaced, so the lock is one beside it, which goes when it is closed.
std::shared_ptr<void> lock_file(const fs::path& path) {
  const fs::path beside = follow_links(path) += ".lanesort-lock";
  Handle lock;
  const auto take = [&] {
    lock = open_handle(beside, GENERIC_WRITE, 0, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE);
    return lock != nullptr;
  };
  while (!with_patience(take) && GetLastError() == ERROR_SHARING_VIOLATION) continue;
  return lock;
}

// In the words that other systems use, where those say as much.
std::error_code last_error() {
  const std::error_code error(static_cast<int>(GetLastError()), std::system_category());
  const std::error_condition general = error.default_error_condition();
  if (error.value() == ERROR_SHARING_VIOLATION || general.category() != std::generic_category()) return error;
  return {general.value(), std::generic_category()};
}

int open_to_read(const fs::path& path) { return descriptor_of(open_handle(path, GENERIC_READ)); }
int open_device_to_write(const fs::path& path) { return descriptor_of(open_handle(path, GENERIC_WRITE)); }
int duplicate(int descriptor) { return _dup(descriptor); }
void close(int descriptor) { _close(descriptor); }

bool is_writable(int descriptor) {
  return GetFileType(handle_of(descriptor)) != FILE_TYPE_DISK ||
         (access_of(descriptor) & (FILE_WRITE_DATA | FILE_APPEND_DATA)) != 0;
}

bool appends(int descriptor) {
  return (access_of(descriptor) & (FILE_WRITE_DATA | FILE_APPEND_DATA)) == FILE_APPEND_DATA;
}

std::optional<RegularFile> regular_file(int descriptor) { return regular_file_of(handle_of(descriptor)); }

std::optional<RegularFile> regular_file(const fs::path& path) {
  if (is_device(path)) return std::nullopt;  // To open a pipe would use up its one connection.
  const Handle file = open_to_inspect(path);
  return file ? regular_file_of(file.get()) : std::nullopt;
}

std::int64_t read(int descriptor, std::optional<std::uint64_t> position, std::span<char> to) {
  OVERLAPPED place = place_at(position.value_or(0));
  DWORD count = 0;
  if (ReadFile(handle_of(descriptor), to.data(), static_cast<DWORD>(to.size()), &count, position ? &place : nullptr)) {
    return count;
  }
  return GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE ? 0 : -1;
}

std::int64_t write(int descriptor, std::optional<std::uint64_t> position, std::string_view from) {
  OVERLAPPED place = place_at(position.value_or(0));
  DWORD count = 0;
  const auto size = static_cast<DWORD>(from.size());
  return WriteFile(handle_of(descriptor), from.data(), size, &count, position ? &place : nullptr) ? std::int64_t{count}
                                                                                                  : -1;
}

void start_flush(int /*descriptor*/, std::uint64_t /*position*/, std::int64_t /*bytes*/) {}

int Draft::create() {
  Handle file = open_handle(fresh_name(), GENERIC_READ | GENERIC_WRITE | DELETE | WRITE_DAC, 0, CREATE_NEW);
  if (!file || !set_doomed(file.get(), true)) fail();
  return descriptor_of(std::move(file));
}

// The access control list is kept. As for any program that saves by renaming, the owner becomes the writer.
void Draft::copy_access(int descriptor) const {
  PSECURITY_DESCRIPTOR security = nullptr;
  PACL list = nullptr;
  if (GetNamedSecurityInfoW(target_.c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr, &list,
                            nullptr, &security) != ERROR_SUCCESS) {
    return;  // There is no target, or its file system has no lists.
  }
  const bool copied =
      list == nullptr || SetKernelObjectSecurity(handle_of(descriptor), DACL_SECURITY_INFORMATION, security);
  const DWORD error = GetLastError();
  LocalFree(security);
  SetLastError(error);
  if (!copied) fail("keep the access control list of");
}

void Draft::publish(int descriptor) {
  const std::wstring& name = target_.native();
  std::vector<std::byte> storage(sizeof(FILE_RENAME_INFO) + name.size() * sizeof(wchar_t));
  auto* renaming = reinterpret_cast<FILE_RENAME_INFO*>(storage.data());
  renaming->ReplaceIfExists = TRUE;
  renaming->FileNameLength = static_cast<DWORD>(name.size() * sizeof(wchar_t));
  std::memcpy(&storage[offsetof(FILE_RENAME_INFO, FileName)], name.data(), renaming->FileNameLength);

  HANDLE file = handle_of(descriptor);
  if (FlushFileBuffers(file) == 0 || !set_doomed(file, false)) fail();
  const auto size = static_cast<DWORD>(storage.size());
  if (with_patience([&] { return SetFileInformationByHandle(file, FileRenameInfo, renaming, size) != 0; })) return;
  const DWORD error = GetLastError();
  set_doomed(file, true);
  SetLastError(error);
  fail("replace", ", which another program may have open");
}

}  // namespace lanesort::cli::os

#endif
