#include "npy.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <limits>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <lanesort/error.hpp>

namespace lanesort::cli {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t header_alignment = 64;
constexpr std::size_t max_header_bytes = 1 << 20;  // Those of the types that work stay under 2 KiB.

std::int64_t count_elements(DType type, std::span<const std::int64_t> shape) {
  std::int64_t room = std::numeric_limits<std::int64_t>::max() / facts_of(type).bytes;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent > room) {
      throw InvalidArgument(fmt::format("the shape ({}) of {} is too large: it needs 2^63 bytes or more",
                                        fmt::join(shape, ", "), facts_of(type).name));
    }
    room /= std::max<std::int64_t>(extent, 1);
    count *= extent;
  }
  return count;
}

std::string truncation(std::string_view part, std::uint64_t needed, std::uint64_t found) {
  return fmt::format("the file is truncated: its {} needs {} bytes, and has {}", part, needed, found);
}

/// Replaces each time, as its bits, by `change(time)`.
void change_times(std::span<char> bytes, const auto& change) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t time = 0;
    std::memcpy(&time, &bytes[at], sizeof time);
    time = change(time);
    std::memcpy(&bytes[at], &time, sizeof time);
  }
}

std::string preamble_of(DType type, std::span<const std::int64_t> shape, std::string_view time_code) {
  std::string text = format_npy_header(type, shape, time_code);
  const std::size_t unpadded = magic.size() + 4 + text.size() + 1;
  text.append((header_alignment - unpadded % header_alignment) % header_alignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xff),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(magic) + version_and_length + text;
}

}  // namespace

NpyFile::NpyFile(const InputName& name) : file_(File::to_read(name.path)) {
  try {
    read_magic(name);
    read_header();
    size_ = count_elements(type(), shape());
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", file_.name(), error.what()));
  }
  // Before anything is allocated, so that a false claim costs nothing.
  const std::optional<std::uint64_t> size = member_ ? member_->size() : file_.size();
  if (size && std::cmp_less(*size - position_, bytes())) refuse_data(*size - position_);
}

std::size_t NpyFile::read_bytes(std::uint64_t position, std::span<char> to) {
  return member_ ? member_->read(to) : file_.read(position, to);
}

void NpyFile::read_part(std::string_view part, std::span<char> to) {
  const std::size_t found = read_bytes(position_, to);
  if (found < to.size()) throw InvalidArgument(truncation(part, to.size(), found));
  position_ += to.size();
}

void NpyFile::read_magic(const InputName& name) {
  std::array<char, magic.size()> buffer{};
  const std::string_view start(buffer.data(), read_bytes(0, buffer));
  position_ = start.size();
  if (start.starts_with("PK") && !member_) {
    if (!file_.is_regular())
      throw InvalidArgument("a zip archive, such as .npz, cannot be read from a pipe; name the file");
    // An empty archive starts with its end record, and minizip cannot open it.
    if (start.starts_with("PK\5\6")) throw InvalidArgument("it is a zip archive with no .npy file in it");
    member_.emplace(name);
    return read_magic(name);
  }
  if (name.array && !member_)
    throw InvalidArgument(fmt::format("it is no .npz file, so it has no array {:?}", *name.array));
  if (start == magic) return;
  if (start.empty()) throw InvalidArgument("not a .npy file: it is empty");
  if (magic.starts_with(start)) throw InvalidArgument(truncation("signature", magic.size(), start.size()));
  throw InvalidArgument(fmt::format("not a .npy file: it starts with {:?}, and not with NumPy's signature", start));
}

void NpyFile::read_header() {
  std::array<char, 2> version{};
  read_part("version", version);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    throw InvalidArgument(fmt::format("unsupported .npy version {}.{}: versions 1.0, 2.0 and 3.0 work",
                                      static_cast<std::uint8_t>(version[0]), static_cast<std::uint8_t>(version[1])));
  }

  std::array<char, 4> digits{};  // Little-endian.
  read_part("header length", std::span(digits).first(version[0] == 1 ? 2 : 4));
  std::size_t length = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) length |= std::size_t{static_cast<std::uint8_t>(digits[i])} << 8 * i;
  if (length > max_header_bytes) {
    throw InvalidArgument(fmt::format("its header claims {} bytes, and the limit is {}", length, max_header_bytes));
  }

  std::string text(length, ' ');
  read_part("header", text);
  header_ = parse_npy_header(text);
}

void NpyFile::refuse_data(std::uint64_t found) const {
  const std::string part = fmt::format("{} data of shape ({})", facts_of(type()).name, fmt::join(shape(), ", "));
  throw Error(fmt::format("{}: {}", file_.name(), truncation(part, bytes(), found)));
}

std::uint64_t NpyFile::other_bytes() const {
  const std::uint64_t own = position_ + bytes();
  return std::max(file_.size().value_or(0), own) - own;
}

void NpyFile::read(std::int64_t position, std::span<char> to) {
  std::size_t found = 0;
  try {
    found = read_bytes(position_ + position, to);
    if (member_ && found != 0 && std::cmp_equal(position + found, bytes())) member_->finish();
  } catch (const InvalidArgument& error) {
    throw Error(fmt::format("{}: {}", file_.name(), error.what()));
  }
  if (found < to.size()) refuse_data(position + found);
  read_end_ = position + std::ssize(to);
  const std::uint32_t width = facts_of(type()).bytes;
  for (auto at = to.begin(); header_.foreign_byte_order && at != to.end(); at += width) std::reverse(at, at + width);
  if (times_ == Times::negated) change_times(to, std::negate());
  if (times_ != Times::without_nat) return;
  change_times(to, [&](std::uint64_t time) {
    if (time == std::uint64_t{1} << 63) throw InvalidArgument(file_.name() + ": it has a NaT, which cannot be summed");
    return time;
  });
}

void NpyFile::check_for_early_end() {
  std::array<char, 1 << 14> buffer{};
  const std::int64_t end = is_sequential() ? std::min(bytes(), read_end_ + (64 << 20)) : 0;
  while (read_end_ < end)
    read(read_end_, std::span(buffer).first(std::min<std::int64_t>(std::ssize(buffer), end - read_end_)));
}

detail::StoredArray NpyFile::array(const Shape& wanted, const SortOptions& options) {
  detail::StoredArray result{.storage = this};
  const auto view_as = [&](const Shape& extents, const Shape& strides) {
    result.view = detail::make_array({}, result.view.memory, 0, element_for(type()), true, extents, strides);
  };
  const bool reversed = header_.fortran_order && size_ > 1 && std::ranges::count(shape(), size_) == 0;
  if (reversed && std::ranges::equal(wanted, shape())) {
    Shape strides;
    std::int64_t stride = 1;
    for (const std::int64_t extent : wanted) strides.push_back(std::exchange(stride, stride * extent));
    view_as(wanted, strides);
    return result;
  }
  // A view has few dimensions, so each copy brings only some of the fastest to their places, ahead of all the rest.
  std::int64_t placed = 1;
  for (auto next = shape().begin(); reversed && placed < size_;) {
    Shape extents{placed};
    Shape strides{size_ / placed};
    std::int64_t stride = 1;
    for (; next != shape().end() && extents.size() < detail::max_rank - 1; ++next) {
      extents.push_back(*next);
      strides.push_back(std::exchange(stride, stride * *next));
    }
    placed *= stride;
    extents.push_back(size_ / placed);
    strides.push_back(stride);
    view_as(extents, strides);
    result = detail::temporary_copy(result, options);
  }
  view_as(wanted, row_major_strides(wanted));
  return result;
}

NpyOutput::NpyOutput(std::filesystem::path path, DType type, std::span<const std::int64_t> shape,
                     std::string_view time_code, Times times)
    : path_(std::move(path)),
      preamble_(preamble_of(type, shape, time_code)),
      times_(times),
      is_stream_(is_stream(path_)) {
  if (!is_stream_) output();  // A stream gets nothing until there are results, and opening a pipe may block.
}

OutputFile& NpyOutput::output() {
  if (!output_) output_.emplace(path_).file().write(0, preamble_);
  return *output_;
}

void NpyOutput::write(std::int64_t position, std::span<const char> from) {
  const std::uint64_t start = preamble_.size() + position;
  if (times_ != Times::negated) return output().file().write(start, {from.data(), from.size()});
  constexpr std::size_t step = 1 << 16;
  for (std::size_t at = 0; at < from.size(); at += step) {
    std::string part(&from[at], std::min(step, from.size() - at));
    change_times(part, std::negate());
    output().file().write(start + at, part);
  }
}

}  // namespace lanesort::cli
