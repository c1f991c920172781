#include "backends/webgpu/backend.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "backends/loop_check.hpp"
#include "backends/subgroup_probe.hpp"
#include "core/shortage.hpp"
#include "kernel/fit.hpp"

namespace lanesort::backends::webgpu {
namespace {

constexpr std::uint64_t transfer_bytes = 16 << 20;  // This bounds the staging memory of a transfer.

std::unique_ptr<Backend> open_listed(std::string_view which, bool standard) {
  const wgpu::Api& api = wgpu::native_api();
  const Adapters& adapters = native_adapters();
  wgpu::Adapter adapter = adapters.usable.at(std::stoul(std::string(which)));
  std::vector<wgpu::Enum> features = useful_features(api, adapter);
  if (standard) std::erase(features, wgpu::native_feature_subgroup_barrier);
  wgpu::Limits limits;
  const bool raises_limits = !standard && api.adapter_get_limits(adapter, &limits) == wgpu::success;
  limits.max_immediate_size = 0;  // Any other takes a feature.
  return std::make_unique<WebgpuBackend>(
      std::make_unique<LogicalDevice>(api, adapters.instance, adapter, fmt::format("webgpu:{}", which), features,
                                      raises_limits ? &limits : nullptr),
      adapter);
}

}  // namespace

/// The host cannot map a buffer that kernels write, so each `follow` starts a copy of the words.
class WebgpuBackend::Status final : public StatusWords {
 public:
  explicit Status(WebgpuBackend& backend)
      : backend_(backend), words_(backend.device().make_buffer(sizeof(BadInputCounts), array_usage)) {}

  [[nodiscard]] Buffer buffer() const override { return {words_.get(), 0, sizeof(BadInputCounts)}; }

  void follow(QueueHandle /*queue*/) override {
    readbacks_.push_back(backend_.start_reading(buffer()));
    const std::lock_guard lock(backend_.mutex_);
    backend_.status_mapping_ = readbacks_.back().mapping;
  }

  bool has_ended() override {
    if (!readbacks_.empty()) backend_.device().poll();
    while (!readbacks_.empty() && readbacks_.front().mapping.has_ended()) {
      const Readback ended = std::move(readbacks_.front());
      readbacks_.pop_front();
      std::memcpy(counts_.data(), backend_.finish_reading(ended), sizeof counts_);
    }
    return readbacks_.empty();
  }

  BadInputCounts read() override {
    has_ended();
    return counts_;
  }

 private:
  WebgpuBackend& backend_;
  Owned<wgpu::Buffer> words_;
  std::deque<Readback> readbacks_;
  BadInputCounts counts_{};
};

WebgpuBackend::WebgpuBackend(std::unique_ptr<LogicalDevice> device, wgpu::Adapter adapter)
    : device_(std::move(device)),
      report_(report_on(*device_, adapter)),
      compiler_(*device_, !report_.caps_loops),  // lavapipe compiles a loop ten times as fast as its unrolled form.
      byte_copy_(compiler_.compile(trace_byte_copy(report_.facts))) {
  if (report_.caps_loops) {
    const LoopCheck start;
    loop_check_ = device_->make_buffer(sizeof start, array_usage);
    write_words({loop_check_.get(), 0, sizeof start}, &start);
  }
  const auto works = [&](std::uint32_t width) { return subgroups_work(*this, width); };
  const auto width = std::ranges::find_if(report_.subgroup_widths, works);
  if (width != report_.subgroup_widths.end()) report_.facts.subgroup_width = *width;
}

void* WebgpuBackend::allocate(std::uint64_t bytes) {
  if (bytes > facts().max_buffer_bytes) {
    throw OutOfMemory(fmt::format("cannot allocate {} bytes on {}: its largest buffer has {}", bytes, facts().name,
                                  facts().max_buffer_bytes));
  }
  try {
    return device_->make_buffer(bytes, array_usage).release();
  } catch (const OutOfMemory&) {
    finish();  // That frees what was released while work was in flight.
    return device_->make_buffer(bytes, array_usage).release();
  }
}

void WebgpuBackend::release(void* memory) noexcept { device_->api().buffer_release(handle_of({memory})); }

void WebgpuBackend::record(QueueHandle queue, const std::function<void(Recorder&)>& commands) {
  const wgpu::Api& api = device_->api();
  const std::lock_guard lock(mutex_);
  if (queue == own_queue() && !own_encoder_) {
    own_encoder_ =
        device_->make("start recording", api.device_create_command_encoder, api.command_encoder_release, nullptr);
  }
  auto* const encoder = queue == own_queue() ? own_encoder_.get() : static_cast<wgpu::CommandEncoder>(queue);
  try {
    commands(recorders_.try_emplace(queue, *device_, encoder).first->second);
  } catch (...) {
    recorders_.erase(queue);
    throw;
  }
}

void WebgpuBackend::submit_locked() {
  const wgpu::Api& api = device_->api();
  const Owned<wgpu::CommandEncoder> encoder = std::move(own_encoder_);
  auto recorder = recorders_.extract(own_queue());
  if (!encoder) return;
  Owned<wgpu::CommandBuffer> commands(nullptr, api.command_buffer_release);
  device_->check("record a call", [&] {
    recorder = {};
    commands.reset(api.command_encoder_finish(encoder.get(), nullptr));
  });
  const wgpu::CommandBuffer only[] = {commands.get()};
  device_->check("submit a call", [&] { api.queue_submit(device_->queue(), 1, only); });
}

void WebgpuBackend::flush(QueueHandle queue) {
  const std::lock_guard lock(mutex_);
  if (queue == own_queue()) return submit_locked();
  auto recorder = recorders_.extract(queue);
  device_->check("record a call", [&] { recorder = {}; });
}

void WebgpuBackend::launch(QueueHandle queue, const Launch& launch) {
  record(queue, [&](Recorder& recorder) { recorder.launch(launch, {loop_check_.get(), 0, sizeof(LoopCheck)}); });
}

void WebgpuBackend::zero(QueueHandle queue, const Buffer& words) {
  record(queue, [&](Recorder& recorder) { recorder.zero(words); });
  if (is_recorded(queue)) flush(queue);
}

void WebgpuBackend::copy(QueueHandle queue, const Buffer& to, const Buffer& from) {
  record(queue, [&](Recorder& recorder) { recorder.copy(to, from, *byte_copy_); });
  flush(queue);
}

void WebgpuBackend::write_words(const Buffer& to, const void* from) {
  const wgpu::Api& api = device_->api();
  const std::lock_guard lock(mutex_);
  submit_locked();  // A write comes before all that is not yet submitted.
  device_->check("copy to a buffer",
                 [&] { api.queue_write_buffer(device_->queue(), handle_of(to), to.offset, from, to.bytes); });
  device_->check("submit a copy", [&] { api.queue_submit(device_->queue(), 0, nullptr); });
}

void WebgpuBackend::upload(QueueHandle queue, const Buffer& to, const void* from) {
  const auto source_of = [&](const Buffer& part) {
    return static_cast<const std::byte*>(from) + (part.offset - to.offset);
  };
  const WordSplit split(to);
  changing_data([&] {
    for (std::uint64_t done = 0; done < split.words.bytes; done += transfer_bytes) {
      const Buffer part{to.memory, split.words.offset + done, std::min(transfer_bytes, split.words.bytes - done)};
      if (done > 0) finish();
      write_words(part, source_of(part));
    }
    for (const Buffer& edge : {split.head, split.tail}) {
      if (edge.bytes == 0) continue;
      std::uint32_t word = 0;
      std::memcpy(&word, source_of(edge), edge.bytes);
      const Owned<wgpu::Buffer> between = device_->make_buffer(sizeof word, array_usage);
      write_words({between.get(), 0, sizeof word}, &word);
      copy(queue, edge, {between.get(), 0, edge.bytes});
    }
  });
}

Readback WebgpuBackend::start_reading(const Buffer& words) {
  const wgpu::Api& api = device_->api();
  Readback readback{device_->make_buffer(words.bytes, wgpu::buffer_usage_map_read | wgpu::buffer_usage_copy_dst)};
  record(own_queue(), [&](Recorder& recorder) {
    recorder.copy_words({readback.staging.get(), 0, words.bytes}, words);
  });
  flush(own_queue());
  device_->check("read a buffer", [&] {
    api.buffer_map_async(readback.staging.get(), wgpu::map_mode_read, 0, words.bytes, readback.mapping.callback());
  });
  return readback;
}

const std::byte* WebgpuBackend::finish_reading(const Readback& readback) const {
  const wgpu::Api& api = device_->api();
  device_->await(readback.mapping, "read a buffer");
  wgpu::Buffer staging = readback.staging.get();
  return static_cast<const std::byte*>(api.buffer_get_const_mapped_range(staging, 0, api.buffer_get_size(staging)));
}

void WebgpuBackend::download(QueueHandle queue, void* to, const Buffer& from) {
  for (std::uint64_t done = 0; done < from.bytes; done += transfer_bytes) {
    const Buffer part{from.memory, from.offset + done, std::min(transfer_bytes, from.bytes - done)};
    changing_data([&] {
      const Readback readback = start_reading(words_around(part));
      wait(queue);
      std::memcpy(static_cast<std::byte*>(to) + done, finish_reading(readback) + part.offset % 4, part.bytes);
    });
  }
}

std::unique_ptr<StatusWords> WebgpuBackend::make_status_words() { return std::make_unique<Status>(*this); }

std::unique_ptr<Program> WebgpuBackend::compile(const ir::Kernel& kernel) {
  // The check takes a binding.
  if (!report_.caps_loops || ir::used_bindings(kernel) == facts().max_bindings) return compiler_.compile(kernel);
  ir::Kernel checked = kernel;
  add_loop_check(checked);
  checked.bindings.resize(checked.buffer_count, ir::Access::write);
  return compiler_.compile(checked);
}

void WebgpuBackend::finish() {
  std::unique_lock lock(mutex_);
  submit_locked();
  const std::optional<Completion> status_mapping = status_mapping_;
  lock.unlock();
  const Completion work;
  device_->check("wait", [&] { device_->api().queue_on_submitted_work_done(device_->queue(), work.callback()); });
  device_->await(work, "finish its work");
  // Another thread may have been given that callback to run.
  if (status_mapping) device_->await(*status_mapping, "read a buffer");
}

void WebgpuBackend::check_loops() {
  const Buffer words{loop_check_.get(), 0, sizeof(LoopCheck)};
  LoopCheck found;
  std::memcpy(&found, finish_reading(start_reading(words)), sizeof found);
  if (found.failed == 0) return;
  found.failed = 0;
  write_words(words, &found);
  throw_loop_failure(facts().name);
}

void WebgpuBackend::wait(QueueHandle queue) {
  if (is_recorded(queue)) {
    throw Unsupported("lanesort cannot wait for a command encoder: submit it, and wait for the device's own queue");
  }
  finish();
  if (loop_check_) check_loops();
}

std::vector<std::string> list() {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < native_adapters().usable.size(); ++i) names.push_back(std::to_string(i));
  return names;
}

std::unique_ptr<Backend> open(std::string_view which) { return open_listed(which, false); }

std::unique_ptr<Backend> open_standard(std::string_view which) { return open_listed(which, true); }

}  // namespace lanesort::backends::webgpu
