#include "npy.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "core/dtype.hpp"
#include "files.hpp"
#include "npy_header.hpp"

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

[[noreturn]] void refuse_truncated(std::string_view part, std::uint64_t needed, std::uint64_t found) {
  throw InvalidArgument(fmt::format("the file is truncated: its {} needs {} bytes, and has {}", part, needed, found));
}

void read_part(InputFile& file, std::string_view part, std::span<char> to) {
  if (const std::size_t found = file.read(to); found < to.size()) refuse_truncated(part, to.size(), found);
}

void read_magic(InputFile& file) {
  std::array<char, magic.size()> buffer{};
  const std::string_view start(buffer.data(), file.read(buffer));
  if (start == magic) return;
  if (start.empty()) throw InvalidArgument("not a .npy file: it is empty");
  if (magic.starts_with(start)) refuse_truncated("signature", magic.size(), start.size());
  if (start.starts_with("PK")) {
    throw InvalidArgument("not a .npy file but a zip archive, such as .npz: unzip it, or save with numpy.save");
  }
  throw InvalidArgument(fmt::format("not a .npy file: it starts with {:?}, and not with NumPy's signature", start));
}

NpyHeader read_header(InputFile& file) {
  read_magic(file);
  std::array<char, 2> version{};
  read_part(file, "version", version);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    throw InvalidArgument(fmt::format("unsupported .npy version {}.{}: versions 1.0, 2.0 and 3.0 work",
                                      static_cast<std::uint8_t>(version[0]), static_cast<std::uint8_t>(version[1])));
  }

  std::array<char, 4> digits{};  // Little-endian.
  read_part(file, "header length", std::span(digits).first(version[0] == 1 ? 2 : 4));
  std::size_t length = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) length |= std::size_t{static_cast<std::uint8_t>(digits[i])} << 8 * i;
  if (length > max_header_bytes) {
    throw InvalidArgument(fmt::format("its header claims {} bytes, and the limit is {}", length, max_header_bytes));
  }

  std::string text(length, ' ');
  read_part(file, "header", text);
  return parse_npy_header(text);
}

void swap_bytes(const HostArray& array) {
  const std::size_t width = facts_of(array.type()).bytes;
  char* const end = array.data() + array.bytes();
  for (char* element = array.data(); element != end; element += width) std::reverse(element, element + width);
}

/// Copies an array whose first axis has `stride` and varies fastest into row-major order, and advances `to` past it.
void unpack_fortran_order(detail::ArrayRef from, std::span<const std::int64_t> shape, std::int64_t stride,
                          detail::ArrayRef& to) {
  if (shape.size() > detail::max_rank) {
    for (std::int64_t i = 0; i < shape[0]; ++i, from.offset += stride * from.element.bytes) {
      unpack_fortran_order(from, shape.subspan(1), stride * shape[0], to);
    }
    return;
  }
  from.shape = shape;
  from.strides = {};
  for (const std::int64_t extent : shape) from.strides.push_back(std::exchange(stride, stride * extent));
  to.shape = {from.size()};
  detail::copy(from, to);
  to.offset += from.size() * to.element.bytes;
}

HostArray read_array(InputFile& file) {
  const NpyHeader header = read_header(file);
  const std::uint64_t bytes = count_elements(header.type, header.shape) * facts_of(header.type).bytes;
  const std::string part =
      fmt::format("{} data of shape ({})", facts_of(header.type).name, fmt::join(header.shape, ", "));
  // Before allocating, so that a false claim costs nothing.
  if (const auto left = file.bytes_left(); left && *left < bytes) refuse_truncated(part, bytes, *left);

  HostArray stored(header.type, header.shape);
  read_part(file, part, {stored.data(), stored.bytes()});
  if (header.foreign_byte_order) swap_bytes(stored);
  if (!header.fortran_order || header.shape.size() < 2 || bytes == 0) return stored;

  HostArray row_major(header.type, header.shape);
  detail::ArrayRef cursor = row_major.flat.array;
  unpack_fortran_order(stored.flat.array, header.shape, 1, cursor);
  return row_major;
}

}  // namespace

HostArray::HostArray(DType type, std::vector<std::int64_t> extents)
    : flat(detail::allocate(Device(), element_for(type), {count_elements(type, extents)})), shape(std::move(extents)) {}

HostArray read_npy(const std::filesystem::path& path) {
  InputFile file(path);
  try {
    return read_array(file);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path.string(), error.what()));
  }
}

void write_npy(const std::filesystem::path& path, const HostArray& array) {
  std::string text = format_npy_header(array.type(), array.shape);
  const std::size_t unpadded = magic.size() + 4 + text.size() + 1;
  text.append((header_alignment - unpadded % header_alignment) % header_alignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xff),
                                       static_cast<char>(text.size() >> 8)};
  write_file(path, {magic, version_and_length, text, {array.data(), array.bytes()}});
}

}  // namespace lanesort::cli
