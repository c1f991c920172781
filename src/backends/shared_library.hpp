// Drivers and compilers are opened at run time, so that one binary works with any or none of them.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lanesort::backends {

/// A library that stays loaded until the process ends: drivers start threads, and do not survive being unloaded.
class SharedLibrary {
 public:
  /// `files` are names or paths. Takes one that the process has loaded already, since two versions of a runtime cannot
  /// share memory, or else the first that loads. Throws `Unsupported`, naming `what`.
  SharedLibrary(std::string_view what, std::span<const std::string> files);

  /// The process's global symbols if `symbol` is among them, or else one of `files` that it has loaded. Loads nothing.
  static std::optional<SharedLibrary> already_open(std::span<const std::string> files, const std::string& symbol);

  /// Which of `files` was opened.
  [[nodiscard]] const std::string& file() const { return file_; }

  /// The folder of the library that defines `symbol`, which `file()` need not name. Empty if the system does not say.
  [[nodiscard]] std::filesystem::path folder(const std::string& symbol) const;

  /// Null if the library lacks `symbol`.
  [[nodiscard]] void* find(const std::string& symbol) const;

  /// Sets `function` to null if the library lacks `symbol`.
  template <class Function>
  void bind_optional(Function*& function, const std::string& symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

  /// Throws `Unsupported` if the library lacks `symbol`.
  template <class Function>
  void bind(Function*& function, const std::string& symbol) const {
    bind_optional(function, symbol);
    if (function == nullptr) refuse(symbol);
  }

 private:
  SharedLibrary() = default;
  [[noreturn]] void refuse(const std::string& symbol) const;

  void* handle_ = nullptr;
  std::string file_;
};

}  // namespace lanesort::backends
