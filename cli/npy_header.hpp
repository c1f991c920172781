// The header of a .npy file: a Python dictionary with the keys 'descr', 'fortran_order' and 'shape'.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanesort/types.hpp>

namespace lanesort::cli {

struct NpyHeader {
  detail::DType type = detail::DType::opaque;
  bool foreign_byte_order = false;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

/// Throws `InvalidArgument` if the text is malformed, or names a type that is no key.
NpyHeader parse_npy_header(std::string_view text);

/// The dictionary for a row-major array in this machine's byte order.
std::string format_npy_header(detail::DType type, std::span<const std::int64_t> shape);

}  // namespace lanesort::cli
