// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/internal.hpp"
#include "files.hpp"
#include "npz.hpp"

namespace lanesort::cli {

/// In the file, a Python dictionary with the keys 'descr', 'fortran_order' and 'shape'.
struct NpyHeader {
  DType type = DType::opaque;
  bool foreign_byte_order = false;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
  std::string time_code;  // Such as "M8[s]", of datetime64 or timedelta64. `type` is then int64, and the least is NaT.
};

/// How times are handed to a call, and taken back from it.
enum class Times : std::uint8_t {
  as_stored,
  negated,      // So a descending sort puts the earliest first, and NaT last.
  without_nat,  // Reading a NaT is an error.
};

/// Throws `InvalidArgument` if the text is malformed, or names a type that is no key.
NpyHeader parse_npy_header(std::string_view text);

/// The dictionary for a row-major array in this machine's byte order.
std::string format_npy_header(DType type, std::span<const std::int64_t> shape, std::string_view time_code = {});

/// An open file of bools, integers, times or 16- to 64-bit floats, in either byte order and either memory order, in
/// versions 1 to 3 of the format. It may lie in an .npz file: see `InputName`. Errors name the file and what is wrong
/// with it.
class NpyFile final : public detail::Storage {
 public:
  /// Reads the header, and checks that the data is there if the file's size is known.
  explicit NpyFile(const std::filesystem::path& path) : NpyFile(InputName(path)) {}

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] DType type() const { return header_.type; }
  [[nodiscard]] const std::string& time_code() const { return header_.time_code; }
  [[nodiscard]] bool is_in_archive() const { return member_.has_value(); }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return header_.shape; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The bytes of the file before and after this array and its header. Zero for a pipe.
  [[nodiscard]] std::uint64_t other_bytes() const;

  /// The array under the `wanted` shape: its own, or one with some dimensions merged. If Fortran order does not allow
  /// such a view, it is of a temporary copy.
  detail::StoredArray array(const Shape& wanted, const SortOptions& options);

  void read_times(Times how) { times_ = how; }

  /// For when all has been read.
  void close_if_seekable() {
    if (!is_sequential()) file_.close();
  }

  /// Reads on in a pipe, for a while, and throws if it ends before its array does.
  void check_for_early_end();

  /// Positions count from the first element, and what is read is in this machine's byte order.
  void read(std::int64_t position, std::span<char> to) override;
  [[nodiscard]] bool is_sequential() const override { return !file_.is_regular() || member_; }

 private:
  explicit NpyFile(const InputName& name);
  std::size_t read_bytes(std::uint64_t position, std::span<char> to);
  void read_part(std::string_view part, std::span<char> to);
  void read_magic(const InputName& name);
  void read_header();
  [[noreturn]] void refuse_data(std::uint64_t found) const;
  [[nodiscard]] std::int64_t bytes() const { return size_ * facts_of(type()).bytes; }

  File file_;
  std::optional<NpzMember> member_;
  Times times_ = Times::as_stored;
  std::uint64_t position_ = 0;  // In the end, where the data begins.
  NpyHeader header_;
  std::int64_t size_ = 0;
  std::int64_t read_end_ = 0;  // Of the latest read of data.
};

/// A row-major array in this machine's byte order, as an `OutputFile`.
class NpyOutput final : public detail::Storage {
 public:
  NpyOutput(std::filesystem::path path, DType type, std::span<const std::int64_t> shape,
            std::string_view time_code = {}, Times times = Times::as_stored);

  void commit() { output().commit(); }

  void write(std::int64_t position, std::span<const char> from) override;
  [[nodiscard]] bool is_sequential() const override { return is_stream_; }

 private:
  OutputFile& output();

  std::filesystem::path path_;
  std::string preamble_;  // All that comes before the elements.
  Times times_;
  bool is_stream_;
  std::optional<OutputFile> output_;
};

}  // namespace lanesort::cli
