// The words for operations, algorithms and types, on the command line and in the benchmarks.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <lanesort/detail/call.hpp>
#include <lanesort/error.hpp>

#include "api/internal.hpp"
#include "requests.hpp"

namespace lanesort::cli {

template <class T, std::size_t size>
using Names = std::array<std::pair<std::string_view, T>, size>;

inline constexpr Names<detail::Operation, 19> call_names{{
    {"sort", detail::Operation::sort},
    {"sort_copy", detail::Operation::sort_copy},
    {"argsort", detail::Operation::argsort},
    {"sort_by_key", detail::Operation::sort_by_key},
    {"top_k", detail::Operation::top_k},
    {"lexsort", detail::Operation::lexsort},
    {"searchsorted", detail::Operation::searchsorted},
    {"scan", detail::Operation::inclusive_scan},
    {"exclusive_scan", detail::Operation::exclusive_scan},
    {"take", detail::Operation::take},
    {"take_along_axis", detail::Operation::take_along_axis},
    {"kth", detail::Operation::kth},
    {"merge", detail::Operation::merge},
    {"merge_by_key", detail::Operation::merge_by_key},
    {"copy_if", detail::Operation::copy_if},
    {"unique", detail::Operation::unique},
    {"run_length_encode", detail::Operation::run_length_encode},
    {"reduce_by_key", detail::Operation::reduce_by_key},
    {"reduce", detail::Operation::reduce},
}};

inline constexpr Names<FileCommand, 6> file_command_names{{
    {"sort", FileCommand::sort},
    {"argsort", FileCommand::argsort},
    {"scan", FileCommand::scan},
    {"top-k", FileCommand::top_k},
    {"unique", FileCommand::unique},
    {"quantile", FileCommand::quantile},
}};

inline constexpr Names<composed::QuantileMethod, 5> quantile_method_names{{
    {"linear", composed::QuantileMethod::linear},
    {"lower", composed::QuantileMethod::lower},
    {"higher", composed::QuantileMethod::higher},
    {"nearest", composed::QuantileMethod::nearest},
    {"midpoint", composed::QuantileMethod::midpoint},
}};

inline constexpr Names<Algorithm, 4> algorithm_names{{
    {"auto", Auto{}},
    {"bitonic", Bitonic{}},
    {"merge", Merge{}},
    {"radix", Radix{}},
}};

/// The languages of `--emit`, each with the simulated device that stands in for those that speak it.
inline constexpr Names<std::string_view, 5> dialect_stand_ins{{
    {"cuda", "sim:nvidia"},
    {"hip", "sim:amd"},
    {"opencl", "sim:minimal"},
    {"glsl", "sim:apple"},
    {"wgsl", "sim:webgpu"},
}};

inline constexpr auto type_names = [] {
  Names<DType, static_cast<std::size_t>(DType::opaque)> names;
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = {dtype_table[i].name, static_cast<DType>(i)};
  return names;
}();

template <class T, std::size_t size>
T look_up(const Names<T, size>& names, std::string_view name) {
  for (const auto& [known, value] : names) {
    if (known == name) return value;
  }
  throw InvalidArgument("unknown name '" + std::string(name) + "'");
}

/// Empty if `value` has no name.
template <class T, std::size_t size>
std::string_view name_of(const Names<T, size>& names, T value) {
  for (const auto& [name, known] : names) {
    if (known == value) return name;
  }
  return {};
}

/// The type of `argsort`'s indices or of `scan`'s sums, as in NumPy. Sorts keep their input's.
constexpr DType result_type(detail::Operation operation, DType input) {
  if (operation == detail::Operation::argsort) return DType::i64;
  if (operation != detail::Operation::inclusive_scan || is_float(input) || facts_of(input).bytes >= 8) return input;
  return is_unsigned_integer(input) ? DType::u64 : DType::i64;
}

}  // namespace lanesort::cli
