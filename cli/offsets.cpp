#include "offsets.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "core/dtype.hpp"

namespace lanesort::cli {

OffsetReader::OffsetReader(const NpyFile& file, std::int64_t length) : file_(file), length_(length) {
  if (file.shape().size() != 1 || file.size() == 0) {
    throw InvalidArgument(fmt::format("{}: the segments' offsets must be 1-D and not empty, but their shape is ({})",
                                      file.name(), fmt::join(file.shape(), ", ")));
  }
  if (file.type() < DType::i32 || file.type() > DType::u64) {
    throw InvalidArgument(fmt::format("{}: the segments' offsets must be 32- or 64-bit integers, not {}", file.name(),
                                      facts_of(file.type()).name));
  }
}

template <class T>
void OffsetReader::refill() {
  constexpr std::int64_t at_once = 8192;
  std::vector<T> values(std::min(at_once, file_.size() - read_));
  file_.elements().read(read_, std::ssize(values), values.data());
  T previous = buffer_.empty() ? 0 : static_cast<T>(buffer_.back());
  for (const T value : values) {
    if (std::cmp_less(value, 0) || std::cmp_greater(value, length_)) {
      throw InvalidArgument(fmt::format("{}: the segments' offsets[{}] = {} is out of range for {} elements",
                                        file_.name(), read_, value, length_));
    }
    if (value < previous) {
      throw InvalidArgument(fmt::format("{}: the segments run backwards and overlap: offsets[{}] = {} comes after {}",
                                        file_.name(), read_, value, previous));
    }
    previous = value;
    ++read_;
  }
  buffer_.assign(values.begin(), values.end());
  taken_ = 0;
}

std::optional<std::int64_t> OffsetReader::next() {
  if (taken_ == buffer_.size()) {
    if (read_ == file_.size()) return std::nullopt;
    if (file_.type() == DType::i32) refill<std::int32_t>();
    if (file_.type() == DType::u32) refill<std::uint32_t>();
    if (file_.type() == DType::i64) refill<std::int64_t>();
    if (file_.type() == DType::u64) refill<std::uint64_t>();
  }
  return buffer_[taken_++];
}

std::int64_t OffsetReader::end_from(std::int64_t position) {
  if (read_ == 0) ahead_ = next();
  for (; ahead_ && *ahead_ <= position; ahead_ = next()) started_ = true;
  return started_ && ahead_ ? *ahead_ : position + 1;
}

}  // namespace lanesort::cli
