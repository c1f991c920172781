#include "trial.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "../staging.hpp"

namespace lanesort::cli {
namespace {

using detail::ArrayRef;
using detail::Operation;

constexpr int spoilt_byte = 0xa5;
constexpr std::array<std::byte, 16> zero{};

std::span<std::byte> bytes_of(const ArrayRef& host) {
  return {static_cast<std::byte*>(host.memory) + host.offset,
          static_cast<std::size_t>(host.size()) * host.element.bytes};
}

/// `array` itself on the CPU, and otherwise an array like it in `landing`.
ArrayRef on_host(const ArrayRef& array, const ArrayRef& landing) {
  if (array.device == Device()) return array;
  return detail::make_array({}, landing.memory, landing.offset, array.element, true, array.shape);
}

}  // namespace

Arguments::Arguments(const Workload& workload, std::vector<ArrayRef> arrays)
    : options{.axis = workload.axis, .descending = workload.descending},
      operation_(workload.operation),
      arrays_(std::move(arrays)) {
  if (workload.segment_length > 0) {
    options.segments = Segments(arrays_.back(), std::nullopt);
    arrays_.pop_back();
  }
  if (operation_ == Operation::lexsort) {
    for (std::size_t i = 1; i < arrays_.size(); ++i) columns_.emplace_back(arrays_[i], std::nullopt);
    arrays_.resize(1);
  } else if (operation_ == Operation::top_k) {
    const Shape& shape = arrays_[1].shape;
    const auto rank = static_cast<int>(shape.size());
    k_ = shape[workload.axis == all_axes ? 0 : (workload.axis + rank) % rank];
  }
}

detail::Call Arguments::call() const {
  detail::Call call{.operation = operation_, .arrays = arrays_, .columns = columns_, .k = k_};
  if (operation_ == Operation::exclusive_scan) call.init = std::span(zero).first(arrays_[1].element.bytes);
  return call;
}

Trial::Trial(const Device& device, std::span<const Specimen> specimens) : device_(device), specimens_(specimens) {
  std::size_t largest_output = 0;
  for (const Specimen& specimen : specimens) {
    std::vector<ArrayRef> arrays = arrays_for(specimen.workload, device);
    for (ArrayRef& array : arrays)
      array = memory_.emplace_back(detail::allocate(device, array.element, array.shape)).array;
    arguments_.emplace_back(specimen.workload, std::move(arrays));
    for (const SpecimenArray& array : specimen.arrays) {
      if (array.after) largest_output = std::max(largest_output, bytes_of(array.after->array).size());
    }
  }
  if (device != Device()) landing_ = detail::allocate({}, element_for(DType::u8), {largest_output});
}

double Trial::time(const Work& work, const Algorithm& algorithm, int threads) {
  for (Arguments& arguments : arguments_) {
    arguments.options.algorithm = algorithm;
    arguments.options.threads = threads;
  }
  restore();
  const Cost cost = measure(device_, [&] {
    for (const Arguments& arguments : arguments_) work(arguments.call(), arguments.options);
  });
  check();
  return cost.seconds / static_cast<double>(arguments_.size());
}

void Trial::restore() const {
  auto memory = memory_.begin();
  for (const Specimen& specimen : specimens_) {
    for (const SpecimenArray& array : specimen.arrays) {
      const ArrayRef& target = memory++->array;
      if (array.before) {
        detail::copy(array.before->array, target);
      } else {  // A call that writes nothing must not pass on the strength of the one before.
        const ArrayRef spoilt = on_host(target, landing_.array);
        std::memset(bytes_of(spoilt).data(), spoilt_byte, bytes_of(spoilt).size());
        if (device_ != Device()) detail::copy(spoilt, target);
      }
      device_.queue().wait();
    }
  }
}

void Trial::check() const {
  auto memory = memory_.begin();
  for (const Specimen& specimen : specimens_) {
    for (std::size_t i = 0; i < specimen.arrays.size(); ++i) {
      const ArrayRef& result = memory++->array;
      if (!specimen.arrays[i].after) continue;
      const ArrayRef landed = on_host(result, landing_.array);
      if (device_ != Device()) detail::copy(result, landed);
      const std::span got = bytes_of(landed);
      const std::span wanted = bytes_of(specimen.arrays[i].after->array);
      if (std::memcmp(got.data(), wanted.data(), got.size()) == 0) continue;
      const auto at = std::mismatch(got.begin(), got.end(), wanted.begin()).first - got.begin();
      throw WrongResult(fmt::format("{} gave a wrong result, first at element {} of the call's array {}",
                                    device_.name(), at / result.element.bytes, i + 1));
    }
  }
}

}  // namespace lanesort::cli
