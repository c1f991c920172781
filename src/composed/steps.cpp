#include <fmt/format.h>

#include <algorithm>

#include "api/runtime.hpp"
#include "composed/glue.hpp"
#include "core/layout.hpp"
#include "cpu/runtime/cancellation.hpp"
#include "cpu/runtime/scratch.hpp"

namespace lanesort::composed {
namespace {

/// One argument of a kernel. A bare `std::array` would be taken for an array on the host.
struct UploadedWords {
  std::array<std::uint64_t, 8> words;
};

}  // namespace

ArrayRef Steps::temporary(Element element, const Shape& shape) {
  ArrayRef array = detail::make_array(queue_.device(), nullptr, 0, element, true, shape);
  const std::uint64_t bytes = static_cast<std::uint64_t>(array.size()) * element.bytes;
  if (bytes == 0) return array;
  if (explanation_ != nullptr) {
    explanation_->scratch_bytes += bytes;
  } else if (lend_) {
    const ArrayRef lent = lend_(bytes);
    array.memory = lent.memory;
    array.offset = lent.offset;
  } else if (!on_host()) {
    array.memory =
        owners_.emplace_back(detail::Access::runtime(array.device)->borrow(detail::Access::handle(queue_), bytes))
            .get();
  } else if (bytes <= small_.size() - small_used_) {
    array.memory = small_.data() + small_used_;
    small_used_ += cpu::padded(bytes);
  } else {
    auto scratch = std::make_shared<cpu::Scratch>(bytes);
    array.memory = scratch->data();
    owners_.push_back(std::move(scratch));
  }
  return array;
}

ArrayRef Steps::upload(std::span<const std::uint64_t> words, DType type) {
  ArrayRef array = temporary(element_for(type), {words.size()});
  if (on_host()) {
    if (explanation_ == nullptr) std::ranges::copy(words, reinterpret_cast<std::uint64_t*>(as_operand(array).host()));
    return array;
  }
  const auto store = [](auto at, auto out, auto some) { out[at] = get(some, &UploadedWords::words, at.flat()); };
  UploadedWords some{};
  for (std::size_t first = 0; first < words.size(); first += some.words.size()) {
    const std::size_t count = std::min(some.words.size(), words.size() - first);
    std::ranges::copy(words.subspan(first, count), some.words.begin());
    for_each(*this, "upload", {count}, store, as<std::uint64_t>(array).slice(first, first + count), some);
  }
  return array;
}

void Steps::execute(detail::Call call, std::initializer_list<ArrayRef> arrays, SortOptions options) {
  call.arrays = arrays;
  if (explanation_ != nullptr) {
    const detail::Explanation step = detail::explain(call, options);
    explanation_->algorithm += (explanation_->algorithm.empty() ? "" : ", ") + step.algorithm;
    explanation_->text += "step: " + step.text + (step.text.ends_with('\n') ? "" : "\n");
    explanation_->scratch_bytes += step.scratch_bytes;
    explanation_->launches += step.launches;
    return;
  }
  if (on_host()) {
    detail::execute(call, options);
    return cpu::throw_if_cancelled(0);  // A cancelled call leaves outputs that no later step may read.
  }
  options.queue = queue_;
  if (const std::uint64_t bytes = lend_ ? detail::gpu_scratch_bytes(call, options) : 0) options.scratch = lend_(bytes);
  detail::execute(call, options);
}

void Steps::copy(const ArrayRef& from, const ArrayRef& to) {
  if (runs("copy")) detail::enqueue_copy(from, to, queue_);
}

void Steps::convert(const ArrayRef& from, const ArrayRef& to) {
  if (from.element == to.element) return copy(from, to);
  if (is_complex(to)) {
    convert(is_complex(from) ? part_of(from, 0) : from, part_of(to, 0));
    return is_complex(from) ? convert(part_of(from, 1), part_of(to, 1)) : fill(part_of(to, 1));
  }
  // The library converts along an axis of one element. At the highest rank, the first axis is cut up to make one.
  if (to.shape.size() == detail::max_rank) {
    for (std::int64_t i = 0; i < to.shape[0]; ++i) {
      execute({.operation = Operation::convert},
              {detail::slice(from, 0, i, i + 1, 1), detail::slice(to, 0, i, i + 1, 1)}, {.axis = 0});
    }
    return;
  }
  const auto with_unit_axis = [](ArrayRef array) {
    array.shape.push_back(1);
    array.strides.push_back(1);
    return array;
  };
  execute({.operation = Operation::convert}, {with_unit_axis(from), with_unit_axis(to)});
}

ArrayRef Steps::converted(const ArrayRef& array, Element element) {
  return array.element == element ? array : dense(*this, array, element);
}

void Steps::fill(const ArrayRef& out, std::span<const std::byte> element) {
  if (out.size() == 0) return;
  std::array<std::uint64_t, 2> words{};
  std::ranges::copy(element, reinterpret_cast<std::byte*>(words.data()));
  ArrayRef one = upload(words, DType::u64);
  one.element = out.element;
  one.shape = one.strides = {};
  copy(broadcast(one, out.shape), out);
}

bool Steps::runs(std::string_view step) {
  if (explanation_ == nullptr) return true;
  explanation_->text += fmt::format("step: {}\n", step);
  if (!on_host()) ++explanation_->launches;
  return false;
}

std::int64_t Steps::read(const ArrayRef& total, std::int64_t most) {
  if (explanation_ != nullptr) return most;
  if (on_host()) return *reinterpret_cast<const std::int64_t*>(as_operand(total).host());
  std::int64_t value = 0;
  queue_.wait();
  detail::copy(total, detail::contiguous_host_array(&value, 1));
  return value;
}

std::string text_of(const detail::Explanation& explanation, std::string_view name, const Device& device) {
  return fmt::format("{} on {}\nalgorithm: {}\ntemporary arrays and scratch: {} bytes\n{}", name, device.name(),
                     explanation.algorithm.empty() ? "none" : explanation.algorithm, explanation.scratch_bytes,
                     explanation.text);
}

}  // namespace lanesort::composed
