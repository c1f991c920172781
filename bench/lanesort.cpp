// lanesort as a contestant on any device. The operation "generate" and the algorithm "reference" lead to the harness.
#include <cstdio>
#include <span>
#include <vector>

#include <hwy/targets.h>

#include <lanesort/lanesort.hpp>

#include "measure/trial.hpp"
#include "request.hpp"

namespace lanesort::bench {
namespace {

using cli::Distribution;
using detail::ArrayRef;
using detail::Operation;

constexpr std::uint64_t sector_bytes = 32;

/// Its first axis runs over the calls.
ArrayRef batch_of(const HostArray& host, std::int64_t calls) {
  const Shape shape = host.rank == 1 ? Shape{calls, host.shape[0]} : Shape{calls, host.shape[0], host.shape[1]};
  return detail::make_array({}, host.data, 0, element_for(cli::look_up(cli::type_names, host.dtype)), true, shape);
}

/// `array[index]`.
ArrayRef row_of(const ArrayRef& array, std::int64_t index) {
  return detail::reshape(detail::slice(array, 0, index, index + 1, 1),
                         std::span(array.shape.begin() + 1, array.shape.end()));
}

Distribution distribution_named(std::string_view name) {
  if (name == "below-2^16") return Distribution::below_2_16;
  if (name == "clustered") return Distribution::clustered;
  if (name == "runs") return Distribution::runs;
  if (name == "sawtooth") return Distribution::sawtooth;
  return name == "median-killer" ? Distribution::median_killer : cli::look_up(cli::distribution_names, name);
}

/// A name, and then any settings in the order of its fields: "radix", "merge/64/4" or "radix/0/0/8".
Algorithm algorithm_named(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('/'));
  Radix settings;
  std::sscanf(std::string(text.substr(name.size())).c_str(), "/%d/%d/%d", &settings.block_size,
              &settings.items_per_thread, &settings.digit_bits);
  if (name == "bitonic") return Bitonic{settings.block_size, settings.items_per_thread};
  if (name == "merge") return Merge{settings.block_size, settings.items_per_thread};
  return name == "radix" ? settings : cli::look_up(cli::algorithm_names, name);
}

/// A request's calls, with their arrays on its device. On the CPU, they are used where they are.
class Calls {
 public:
  explicit Calls(const Request& request) : copies{Device::open(request.device)} {
    const std::string_view name = request.operation;
    const bool is_sort = name == "sort_less" || name == "sort_span";
    const cli::Workload workload{.operation = is_sort ? Operation::sort : cli::look_up(cli::call_names, name)};
    options = {.axis = static_cast<int>(request.axis),
               .descending = workload.operation == Operation::top_k,
               .threads = static_cast<int>(request.threads)};
    if (request.offsets.data != nullptr)
      options.segments = {add(row_of(batch_of(request.offsets, 1), 0)), std::nullopt};
    if (request.count >= 0) options.count = add(detail::contiguous_host_array(&request.count, 1));

    for (std::int64_t index = 0; index < request.calls; ++index) {
      std::vector<ArrayRef> arrays;
      for (const HostArray& host : request.arrays) {
        if (host.data != nullptr) arrays.push_back(add(row_of(batch_of(host, request.calls), index)));
      }
      if (workload.operation == Operation::lexsort) {  // The rows of the first array are the columns.
        for (std::int64_t row = 0; row < arrays[0].shape[0]; ++row) arrays.push_back(row_of(arrays[0], row));
        arrays.erase(arrays.begin());
      }
      each.emplace_back(workload, std::move(arrays));
    }
  }

  cli::DeviceCopies copies;
  SortOptions options;
  std::vector<cli::Arguments> each;

 private:
  ArrayRef add(const ArrayRef& host) { return copies.device == Device() ? host : copies.add(host); }
};

double time_calls(const Request& request, Reply& reply) {
  Calls calls(request);
  const Device& device = calls.copies.device;
  calls.options.algorithm = algorithm_named(request.algorithm);
  const bool by_comparator = std::string_view(request.operation) == "sort_less";
  const Work work = [&] {
    for (const cli::Arguments& arguments : calls.each) {
      if (by_comparator) {
        sort(View<float>(arguments.call().arrays[0]), less([](auto a, auto b) { return a < b; }), calls.options);
      } else {
        detail::execute(arguments.call(), calls.options);
      }
    }
  };

  double seconds = 0;
  if (request.event_timer != nullptr) {
    const Work refill = [&] { calls.copies.upload(); };
    seconds = request.event_timer(detail::Access::handle(device.queue()), refill, work);
  } else {
    calls.copies.upload();
    detail::take_simulated_work(device);
    seconds = cli::seconds_on(device, work);
  }
  const auto counted = detail::take_simulated_work(device);
  if (counted) {
    reply.launches = counted->launches;
    reply.global_bytes = counted->global_bytes;
    reply.sector_bytes = counted->global_sectors * sector_bytes;
  }
  if (counted || device == Device()) {
    reply.scratch_bytes = detail::explain(calls.each[0].call(), calls.options).scratch_bytes;
  }
  for (const auto& [host, copy] : calls.copies.arrays) {
    if (host.writable) detail::copy(copy.array, host);
  }
  return seconds;
}

}  // namespace

double run(const Request& request, Reply& counts) {
  const std::string_view operation = request.operation;
  if ((operation == "sort_less" || operation == "sort_span") && !request.arrays[0].holds("float32")) refuse(request);
  if (operation == "generate") {
    cli::generate(batch_of(request.arrays[0], request.calls), distribution_named(request.algorithm), 1);
  } else if (std::string_view(request.algorithm) == "reference") {
    const Calls calls(request);
    for (const cli::Arguments& arguments : calls.each) cli::run_reference(arguments.call(), calls.options);
  } else if (operation == "sort_span") {  // As a program would write it, so that wrapping the range is timed too.
    return time_each_run(request, static_cast<float*>(request.arrays[0].data),
                         [](float* first, float* last) { sort(std::span(first, last)); });
  } else if (std::string_view(request.algorithm) == "structs") {  // Each key is beside its value.
    if (!request.arrays[0].holds("uint32")) refuse(request);
    return time_pairs<Pair>(request, [](Pair* first, Pair* last) {
      lanesort::sort(std::span(first, last), by([](const Pair& pair) { return pair.key; }));
    });
  } else {
    return time_calls(request, counts);
  }
  return 0;
}

}  // namespace lanesort::bench

/// Returns whether it worked. Highway's better targets have the lower bits.
extern "C" __attribute__((visibility("default"))) int bench_limit_to_avx2() {
  hwy::DisableTargets(HWY_AVX2 - 1);
  return lanesort::Device().description().find("AVX2") != std::string::npos ? 1 : 0;
}
