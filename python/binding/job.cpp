#include "job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include <lanesort/error.hpp>

#include "devices.hpp"
#include "numpy.hpp"

namespace lanesort::python {
namespace {

bool is_short(const ArrayRef& array) { return array.device == Device() && array.size() <= short_length; }

/// A row-major copy on the host of 64-bit integers, each with `step` added.
detail::Allocation shift(const ArrayRef& from, int step, bool may_stop = true) {
  detail::Allocation result = detail::allocate({}, from.element, from.shape);
  interruptibly(may_stop && from.device == Device(), is_short(from), [&] {
    detail::copy(from, result.array);
    for (std::uint64_t& each : std::span(static_cast<std::uint64_t*>(result.array.memory), from.size())) each += step;
  });
  return result;
}

/// Waits for the operand's own library to finish with it, before a copy on some other queue.
void wait_for(const Operand& operand) {
  if (operand.queue && operand.maker == Operand::Maker::foreign) without_gil(false, [&] { operand.queue->wait(); });
}

}  // namespace

Job::Job(const Operand& first, nb::handle device, bool others_on_host) : first_(first), device_(first.view.device) {
  if (!device.is_none() && nb::isinstance<Explaining>(device)) {
    explaining_ = true;
    device = nb::cast<const Explaining&>(device).device;
  }
  if (!device.is_none()) {
    named_ = true;
    device_ = open_device(device);
    if (device_ != Device() && first.on_host() && others_on_host) offload_to_ = std::exchange(device_, {});
    on_own_device_ = device_ == first.view.device;
  }
  if (device_ == Device() || explaining_) return;
  queue_ = on_own_device_ ? first.queue : device_.queue();
  if (!borrows_memory()) release_finished();  // A stream may not be queried while another is being captured.
}

ArrayRef Job::keep(detail::Allocation allocation) {
  own_temporaries_.push_back(std::move(allocation.owner));
  return std::move(allocation.array);
}

ArrayRef Job::temporary(Element element, const Shape& shape) {
  ArrayRef array = detail::make_array(device_, nullptr, 0, element, true, shape);
  if (explaining_) return array;
  if (!borrows_memory()) return keep(detail::allocate(device_, element, shape));
  Operand bytes = allocate_like(first_, Type::of(DType::u8), {array.size() * element.bytes});
  borrowed_temporaries_.push_back(std::move(bytes.object));
  array.memory = bytes.view.memory;
  array.offset = bytes.view.offset;
  return array;
}

/// Orders our queue after the operand's own. The operand is on the job's device.
void Job::join(const Operand& operand) {
  if (!queue_ || !operand.queue) return;
  if (detail::Access::handle(*operand.queue) != detail::Access::handle(*queue_)) {
    order(*operand.queue, *queue_);
    joined_.push_back(*operand.queue);
  }
  // Unlike PyTorch and CuPy, such a library may reuse the memory on a stream that we do not know.
  if (!operand.capsule || operand.maker == Operand::Maker::foreign) return;
  if (nb::cast<bool>(operand.library.attr("donates"))) {
    must_wait_ = true;
  } else {
    pinned_.push_back(operand.capsule);
  }
}

/// Orders the other libraries' queues after ours.
void Job::leave() {
  for (const Queue& other : joined_) order(queue(), other);
  for (const nb::object& capsule : pinned_) keep_until_done(device_.queue(), capsule);
  joined_.clear();
  pinned_.clear();
  if (std::exchange(must_wait_, false)) without_gil(false, [&] { queue().wait(); });
}

/// A copy to or from the job's device. It runs on the devices' own queues, so the job's queue is ordered around it.
void Job::transfer(const ArrayRef& from, const ArrayRef& to, bool may_stop) {
  if (queue_) order(*queue_, device_.queue());
  interruptibly(may_stop && from.device == Device() && to.device == Device(), false, [&] { detail::copy(from, to); });
  if (queue_) order(device_.queue(), *queue_);
}

ArrayRef Job::input(const Operand& operand, const char* name, bool shifted) {
  if (operand.view.device == device_) {
    join(operand);
    return shifted && !explaining_ ? keep(shift(operand.view, -1)) : operand.view;
  }
  if (!named_) {
    throw InvalidArgument(fmt::format("{} is on {}, but the call's first array is on {}; move one, or give device=",
                                      name, operand.view.device.name(), device_.name()));
  }
  return side_input(operand, name, shifted);
}

ArrayRef Job::side_input(const Operand& operand, const char* name, bool shifted) {
  if (operand.view.device == device_ || (!named_ && !operand.on_host())) return input(operand, name, shifted);
  ArrayRef moved = temporary(operand.view.element, operand.view.shape);
  if (explaining_) return moved;
  wait_for(operand);
  transfer(shifted ? keep(shift(operand.view, -1)) : operand.view, moved, true);
  return moved;
}

Output Job::output(const Operand& like, const Type& type, const Shape& shape, const std::optional<Operand>& out,
                   bool shifted) {
  if (out) {
    if (!numpy::same_type(out->type, type)) {
      refuse_type(fmt::format("out holds {}, but the result holds {}", out->type.text(), type.text()));
    }
    if (out->view.shape != shape) {
      throw InvalidArgument(
          fmt::format("out has shape {}, but the result has shape {}", to_string(out->view.shape), to_string(shape)));
    }
    if (!named_ && out->view.device != device_) {
      throw InvalidArgument(fmt::format("out is on {}, but the call's first array is on {}; move one, or give device=",
                                        out->view.device.name(), device_.name()));
    }
  }
  if (explaining_) return {.view = temporary(type.element, shape)};

  Output result{.target = out ? *out : allocate_like(like, type, shape), .fresh = !out, .shifted = shifted};
  result.staged = shifted || result.target.view.device != device_;
  result.view = result.staged ? temporary(type.element, shape) : result.target.view;
  if (!result.staged) join(result.target);
  return result;
}

void Job::check(const detail::Call& call, SortOptions options) const {
  if (!explaining_) return detail::validate(call, options);
  options.device = offload_to_;
  throw Explained(detail::explain(call, options).text);
}

void Job::run(const detail::Call& call, SortOptions& options) {
  if (explaining_) check(call, options);
  options.device = offload_to_;
  options.queue = queue_;
  if (borrows_memory()) {
    std::uint64_t bytes = 0;
    without_gil(false, [&] { bytes = detail::gpu_scratch_bytes(call, options); });
    if (bytes != 0) options.scratch = temporary(element_for(DType::u8), {bytes});
  }
  // A search reads only a few elements of its first array for each needle.
  const auto read_whole = call.arrays.subspan(call.operation == Operation::searchsorted ? 1 : 0);
  const bool brief = std::ranges::all_of(read_whole, is_short) && !options.segments.begins() && !offload_to_;
  interruptibly(!queue_, brief, [&] { detail::execute(call, options); });
}

composed::Steps& Job::steps_of(const char* name) {
  if (!composition_) composition_ = std::make_unique<Composition>();
  composition_->name = name;
  std::optional<composed::Steps>& steps = composition_->steps;
  if (steps) return *steps;
  if (explaining_) return steps.emplace(device_, composition_->explanation);
  if (!borrows_memory()) return steps.emplace(queue());
  return steps.emplace(queue(), [this](std::uint64_t bytes) {
    const nb::gil_scoped_acquire locked;
    return temporary(element_for(DType::u8), {bytes});
  });
}

void Job::require_waiting(const char* advice) const {
  if (borrows_memory() && detail::is_stream_captured(queue())) {
    throw InvalidArgument(fmt::format(
        "the stream is being captured in a graph, and the size of the result depends on the data; {}", advice));
  }
}

void Job::copy(const ArrayRef& from, const ArrayRef& to) {
  interruptibly(!queue_, is_short(to), [&] { detail::enqueue_copy(from, to, queue()); });
}

void Job::zero(const ArrayRef& to) {
  compose("zero", to.size(), [&](composed::Steps& steps) { steps.fill(to); });
}

void Job::check_sorter() {
  const ArrayRef sorter = input(first_, "sorter");
  without_gil(false, [&] { detail::enqueue_sorter_check(sorter, queue()); });
  leave();
}

nb::object Job::finish(const Output& output) {
  if (explaining_) {
    throw Explained(composed::text_of(composition_->explanation, composition_->name, device_));
  }
  const Operand& target = output.target;
  if (output.staged) {
    wait_for(target);
    // The caller's `out` may be its input, which must not be left half overwritten.
    transfer(output.shifted ? keep(shift(output.view, 1, output.fresh)) : output.view, target.view, output.fresh);
    if (target.queue) order(target.view.device.queue(), *target.queue);
  }
  leave();
  numpy::write_back(target);
  return output.fresh ? hand_over(target) : target.object;
}

}  // namespace lanesort::python
