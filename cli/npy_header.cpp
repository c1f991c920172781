// The header of a .npy file.
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <lanesort/error.hpp>

#include "names.hpp"
#include "npy.hpp"

namespace lanesort::cli {
namespace {

constexpr char own_byte_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::size_t max_dimensions = 64;  // NumPy's own limit.

/// Such as "i4". Empty for a type that NumPy lacks.
std::string code_of(DType type) {
  if (type == DType::bf16 || facts_of(type).bytes > 8) return "";
  return facts_of(type).name[0] + std::to_string(facts_of(type).bytes);
}

[[noreturn]] void refuse_type(std::string_view described) {
  throw InvalidArgument(
      fmt::format("unsupported dtype: {}; the dtypes that work are bool, int8 to int64, uint8 to uint64, float16 to "
                  "float64, datetime64 and timedelta64",
                  described));
}

std::string_view kind_of(std::string_view code) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kinds{{
      {"c", "complex"},
      {"f", "long double"},
      {"O", "object"},
      {"S", "byte string"},
      {"U", "string"},
      {"V", "void"},
      {"M", "datetime"},
      {"m", "timedelta"},
  }};
  for (const auto& [letter, kind] : kinds) {
    if (code.starts_with(letter)) return kind;
  }
  return "unknown";
}

/// Such as "M8[s]", "m8[25us]" or, with no unit, "m8".
bool is_time_code(std::string_view code) {
  constexpr std::array<std::string_view, 13> units{"Y]",  "M]",  "W]",  "D]",  "h]",  "m]", "s]",
                                                   "ms]", "us]", "ns]", "ps]", "fs]", "as]"};
  if (!code.starts_with("M8") && !code.starts_with("m8")) return false;
  if (code.size() == 2) return true;
  const std::size_t unit = code.find_first_not_of("0123456789", 3);
  return code[2] == '[' && unit < 14 && std::ranges::count(units, code.substr(unit)) != 0;
}

void set_type(NpyHeader& header, std::string_view descr) {
  std::string_view code = descr;
  if (code.find_first_of("<>|=") == 0) {
    header.foreign_byte_order = (code[0] == '<' || code[0] == '>') && code[0] != own_byte_order;
    code.remove_prefix(1);
  }
  for (const auto& [name, type] : type_names) {
    if (!code.empty() && code == code_of(type)) header.type = type;
  }
  if (is_time_code(code)) {
    header.type = DType::i64;
    header.time_code = code;
  }
  if (header.type == DType::opaque) refuse_type(fmt::format("{} ({:?})", kind_of(code), descr.substr(0, 32)));
}

/// Reads the few Python literals that a header holds.
class Literals {
 public:
  explicit Literals(std::string_view text) : text_(text) {}

  bool accept(std::string_view token) {
    skip_spaces();
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(fmt::format("'{}'", token));
  }

  /// Calls `read_item` for each item up to `closer`. The last item may have a comma too.
  void items(std::string_view closer, const auto& read_item) {
    while (!accept(closer)) {
      read_item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view string() {
    if (!accept("'") && !accept("\"")) refuse("a string");
    const std::size_t begin = at_;
    const std::size_t end = text_.find(text_[begin - 1], begin);
    if (end == std::string_view::npos) refuse("the end of a string");
    at_ = end + 1;
    return text_.substr(begin, end - begin);
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) refuse("True or False");
    return false;
  }

  std::int64_t extent() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc{} || value < 0) refuse("a size from 0 to 2^63 - 1 in the shape");
    at_ = static_cast<std::size_t>(end - text_.data());
    accept("L");  // As Python 2 wrote it.
    return value;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw InvalidArgument(fmt::format("malformed .npy header: expected {} at its byte {}", expected, at_));
  }

 private:
  void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  NpyHeader header;
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  bool has_shape = false;

  Literals in(text);
  in.expect("{");
  in.items("}", [&] {
    const std::string_view key = in.string();
    in.expect(":");
    if (key == "descr") {
      if (in.accept("[")) refuse_type("structured");
      descr = in.string();
    } else if (key == "fortran_order") {
      fortran_order = in.boolean();
    } else if (key == "shape" && !has_shape) {
      has_shape = true;
      in.expect("(");
      in.items(")", [&] { header.shape.push_back(in.extent()); });
    } else {
      throw InvalidArgument(fmt::format("malformed .npy header: unexpected key {:?}", key.substr(0, 32)));
    }
  });
  if (!descr || !fortran_order || !has_shape) in.refuse("each of 'descr', 'fortran_order' and 'shape'");
  if (header.shape.size() > max_dimensions) {
    throw InvalidArgument(
        fmt::format("its shape has {} dimensions, and the limit is {}", header.shape.size(), max_dimensions));
  }
  set_type(header, *descr);
  header.fortran_order = *fortran_order;
  return header;
}

std::string format_npy_header(DType type, std::span<const std::int64_t> shape, std::string_view time_code) {
  return fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                     facts_of(type).bytes == 1 ? '|' : own_byte_order,
                     time_code.empty() ? code_of(type) : std::string(time_code), fmt::join(shape, ", "),
                     shape.size() == 1 ? "," : "");
}

}  // namespace lanesort::cli
