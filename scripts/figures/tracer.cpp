// Makes one ordinary call on a tiny simulated GPU, and writes what the threads of its kernels did. The request comes
// as JSON on standard input, and the trace leaves as JSON on standard output; trace.py describes both.
#include <cstdio>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <lanesort/lanesort.hpp>

#include "api/devices.hpp"
#include "backends/sim/sim.hpp"

namespace lanesort {
namespace {

namespace sim = backends::sim;
using Json = nlohmann::json;

const char* action_of(ir::Op op) {
  switch (op) {
    case ir::Op::load:
    case ir::Op::load_vector:
      return "load";
    case ir::Op::store:
    case ir::Op::store_vector:
      return "store";
    case ir::Op::atomic_load:
      return "atomic_load";
    case ir::Op::atomic_store:
      return "atomic_store";
    case ir::Op::atomic_add:
      return "atomic_add";
    case ir::Op::shuffle:
    case ir::Op::shuffle_up:
    case ir::Op::shuffle_xor:
      return "shuffle";
    default:
      return "other";
  }
}

const char* name_of(ir::Space space) {
  return space == ir::Space::global ? "global" : space == ir::Space::local ? "local" : "registers";
}

sim::Options options_for(const Json& request, Json& events) {
  sim::Options options = sim::profile("nvidia");
  options.facts.subgroup_width = request.at("lanes");
  options.facts.max_group_size = request.at("threads");
  options.facts.forward_progress = request.at("forward_progress");
  if (!request.at("seed").is_null()) options.seed = request.at("seed").get<std::uint64_t>();
  const bool inside = request.at("inside_groups");
  options.observes_registers = inside;
  options.observer = [&events, inside](const sim::Event& e) {
    if (!inside && e.memory.space != ir::Space::global) return;
    const std::uint32_t memory = e.memory.space == ir::Space::registers ? e.array : e.memory.place;
    events.push_back(
        {e.kernel, e.group, e.thread, action_of(e.op), name_of(e.memory.space), memory, e.index, e.value, e.sent});
  };
  return options;
}

Json call(const Json& request, const Device& device) {
  const std::string name = request.at("call");
  const int threads = request.at("threads");
  const int items = request.at("items");
  auto values = to_device(device, request.at("values").get<std::vector<std::uint32_t>>());
  if (name == "wide_inclusive_scan") {
    Array<std::uint64_t> sums(device, values.shape());
    inclusive_scan(values, sums);
    return to_host(sums);
  }
  Array<std::uint32_t> out(device, values.shape());
  if (name == "exclusive_scan") {
    exclusive_scan(values, out, 0U);
  } else if (name == "bitonic") {
    sort_copy(values, out, {.algorithm = Bitonic{threads, items}});
  } else if (name == "merge") {
    sort_copy(values, out, {.algorithm = Merge{threads, items}});
  } else if (name == "radix") {
    sort_copy(values, out, {.algorithm = Radix{threads, items, request.at("digit_bits")}});
  } else {
    throw InvalidArgument("there is no call '" + name + "'");
  }
  return to_host(out);
}

void trace() {
  const Json request = Json::parse(stdin);
  Json events = Json::array();
  const Json result = call(request, detail::adopt(sim::make(options_for(request, events))));
  std::puts(Json{{"result", result}, {"events", std::move(events)}}.dump().c_str());
}

}  // namespace
}  // namespace lanesort

int main() {
  try {
    lanesort::trace();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "figure_tracer: %s\n", error.what());
    return 1;
  }
}
