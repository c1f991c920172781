// The files of `explain --emit`. docs/exported-plans.md has the format of plan.json.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "files.hpp"
#include "names.hpp"
#include "requests.hpp"

namespace lanesort::cli {
namespace {

using detail::ExportedPlan;
using PlanJson = nlohmann::ordered_json;

constexpr int plan_format_version = 1;

std::string file_name_of(const ExportedPlan& plan, std::size_t kernel) {
  return fmt::format("{:02}_{}", kernel + 1, plan.kernels[kernel].file_name);
}

PlanJson json_of_buffers(const ExportedPlan& plan) {
  PlanJson buffers = PlanJson::array();
  for (const auto& [name, view, is_read, is_written] : plan.arrays) {
    buffers.push_back({{"name", name},
                       {"access", !is_written ? "read"
                                  : is_read   ? "read_write"
                                              : "write"},
                       {"dtype", facts_of(view.element.type).name},
                       {"shape", std::vector(view.shape.begin(), view.shape.end())},
                       {"bytes", (view.size() * view.element.bytes + 3) / 4 * 4}});
  }
  return buffers;
}

PlanJson json_of_kernels(const ExportedPlan& plan, bool has_bindings) {
  PlanJson kernels = PlanJson::array();
  for (const ExportedPlan::Kernel& kernel : plan.kernels) {
    PlanJson entry{{"file", file_name_of(plan, kernels.size())},
                   {"entry_point", has_bindings ? kernel.entry_point : "main"},
                   {"group_size", kernel.group_size},
                   {"subgroup_width", kernel.subgroup_width},
                   {"local_bytes", kernel.local_bytes}};
    for (const auto& [number, is_written] : kernel.bindings)
      entry["bindings"].push_back({{"binding", number}, {"access", is_written ? "read_write" : "read"}});
    kernels.push_back(std::move(entry));
  }
  return kernels;
}

PlanJson json_of_steps(const ExportedPlan& plan) {
  const auto range = [](const ExportedPlan::Range& r) {
    return PlanJson{{"buffer", r.array}, {"offset", r.offset}, {"bytes", r.bytes}};
  };
  PlanJson steps = PlanJson::array();
  for (const ExportedPlan::Step& step : plan.steps) {
    if (!step.kernel) {
      steps.push_back({{"zero", range(step.buffers[0])}});
      continue;
    }
    PlanJson buffers = PlanJson::array();
    for (const ExportedPlan::Range& buffer : step.buffers) buffers.push_back(range(buffer));
    steps.push_back(
        {{"kernel", *step.kernel}, {"groups", step.groups}, {"buffers", buffers}, {"scalars", step.scalars}});
  }
  return steps;
}

}  // namespace

void write_plan(const ExplainRequest& request, const Device& device, const ExportedPlan& plan) {
  const std::filesystem::path& folder = request.folder;
  std::filesystem::create_directories(folder);
  const auto write = [&](const std::string& name, const std::string& text) {
    write_file(folder / name, text);
    fmt::print("wrote {}\n", (folder / name).string());
  };
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) write(file_name_of(plan, i), plan.kernels[i].text);
  if (request.dialect != "wgsl" && request.dialect != "glsl") return;
  const PlanJson description{
      {"format", "lanesort-plan"},
      {"format_version", plan_format_version},
      {"lanesort_version", LANESORT_VERSION},
      {"language", request.dialect},
      {"planned_for", device.name()},
      {"needs_forward_progress", detail::gpu_info(device).value_or(detail::GpuInfo()).forward_progress},
      {"call", name_of(call_names, request.operation)},
      {"buffers", json_of_buffers(plan)},
      {"scratch_bytes", plan.scratch_bytes},
      {"kernels", json_of_kernels(plan, request.dialect == "wgsl")},
      {"steps", json_of_steps(plan)}};
  write("plan.json", description.dump(1) + "\n");
}

}  // namespace lanesort::cli
