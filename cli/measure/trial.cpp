#include "trial.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "clock.hpp"

namespace lanesort::cli {

using detail::ArrayRef;

double seconds_on(const Device& device, const std::function<void()>& work) {
  const Queue queue = device.queue();
  queue.wait();
  return seconds_of([&] {
    work();
    queue.wait();
  });
}

ArrayRef DeviceCopies::add(const ArrayRef& host) {
  return arrays.emplace_back(host, detail::allocate(device, host.element, host.shape)).second.array;
}

void DeviceCopies::upload() const {
  for (const auto& [host, copy] : arrays) {
    detail::copy(host, copy.array);
    device.queue().wait();
  }
}

Trial::Trial(const Device& device, std::span<const Specimen> specimens) : specimens_(specimens), copies_{device} {
  for (const Specimen& specimen : specimens) {
    std::vector<ArrayRef> arrays(specimen.before.size());
    for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i] = copies_.add(specimen.before[i].array);
    arguments_.emplace_back(specimen.workload, std::move(arrays));
  }
}

double Trial::time(const Work& work, const Algorithm& algorithm, int threads) {
  for (Arguments& arguments : arguments_) {
    arguments.options.algorithm = algorithm;
    arguments.options.threads = threads;
  }
  copies_.upload();
  const double seconds = seconds_on(copies_.device, [&] {
    for (const Arguments& arguments : arguments_) work(arguments.call(), arguments.options);
  });
  check();
  return seconds / static_cast<double>(arguments_.size());
}

void Trial::check() {
  auto copy = copies_.arrays.begin();
  for (const Specimen& specimen : specimens_) {
    for (std::size_t i = 0; i < specimen.after.size(); ++i) {
      const ArrayRef& expected = specimen.after[i].array;
      const std::span wanted(static_cast<const std::byte*>(expected.memory), expected.size() * expected.element.bytes);
      result_.resize(std::max(result_.size(), wanted.size()));
      detail::copy(copy++->second.array,
                   detail::make_array({}, result_.data(), 0, expected.element, true, expected.shape));
      if (wanted.empty() || std::memcmp(result_.data(), wanted.data(), wanted.size()) == 0) continue;
      const auto at = std::mismatch(wanted.begin(), wanted.end(), result_.begin()).first - wanted.begin();
      throw WrongResult(fmt::format("{} gave a wrong result, first at element {} of the call's array {}",
                                    copies_.device.name(), at / expected.element.bytes, i + 1));
    }
  }
}

}  // namespace lanesort::cli
