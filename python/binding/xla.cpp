// The handler that XLA calls for each primitive of `lanesort/_jax.py`: its frame, stream, memory and errors.
#include "xla.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <lanesort/error.hpp>

#include "devices.hpp"
#include "module.hpp"
#include "xla_api.hpp"

namespace lanesort::python::xla {
namespace {

/// Throws an error that one of XLA's functions has returned, and frees it.
template <class Thrown = Error>
void check(const Api& api, Status* error) {
  if (error == nullptr) return;
  GetMessage get{.error = error};
  api.get_message(&get);
  const std::string message = get.message;
  DestroyError destroy{.error = error};
  api.destroy_error(&destroy);
  throw Thrown(message);
}

/// XLA has its threads flush subnormals to zero. That would change sums, here and on any thread that the call starts.
class DefaultFloats {
 public:
  DefaultFloats() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloats(const DefaultFloats&) = delete;
  DefaultFloats& operator=(const DefaultFloats&) = delete;
  ~DefaultFloats() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// Memory from XLA's allocator. That is ordered by the stream, so it may be freed once the work has been enqueued.
class Scratch {
 public:
  Scratch(const CallFrame& frame, std::size_t bytes)
      : api_(*frame.api), request_{.context = frame.context, .bytes = bytes, .alignment = 256} {
    check<OutOfMemory>(api_, api_.allocate(&request_));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    Free release{.context = request_.context, .bytes = request_.bytes, .data = request_.data};
    DestroyError failure{.error = api_.free(&release)};
    if (failure.error != nullptr) api_.destroy_error(&failure);
  }

  [[nodiscard]] ArrayRef on(const Device& device) const {
    return detail::make_array(device, request_.data, 0, element_for(DType::u8), true, {request_.bytes});
  }

 private:
  const Api& api_;
  Allocate request_;
};

/// The program's stream, on the card that XLA numbers as its driver does.
Queue queue_of(const CallFrame& frame, std::string_view back_end) {
  const Api& api = *frame.api;
  GetDevice card{.context = frame.context};
  check(api, api.get_device(&card));
  GetStream stream{.context = frame.context};
  check(api, api.get_stream(&stream));

  static std::mutex mutex;
  static auto& opened = *new std::map<std::string, Device>;  // Never destroyed: XLA's threads may outlive `main`.
  const std::string name = fmt::format("{}:{}", back_end, card.ordinal);
  const std::scoped_lock lock(mutex);
  if (!opened.contains(name)) opened.emplace(name, Device::open(name));
  return detail::stream_queue(opened.at(name), stream.stream);
}

Element element_of(DataType type) {
  using enum DataType;
  constexpr std::array<std::pair<DataType, DType>, 13> numbers{{{pred, DType::boolean},
                                                                {s8, DType::i8},
                                                                {s16, DType::i16},
                                                                {s32, DType::i32},
                                                                {s64, DType::i64},
                                                                {u8, DType::u8},
                                                                {u16, DType::u16},
                                                                {u32, DType::u32},
                                                                {u64, DType::u64},
                                                                {f16, DType::f16},
                                                                {bf16, DType::bf16},
                                                                {f32, DType::f32},
                                                                {f64, DType::f64}}};
  for (const auto& [theirs, ours] : numbers) {
    if (theirs == type) return element_for(ours);
  }
  if (type == c64 || type == c128) return Type::complex(type == c64 ? 8 : 16).element;
  throw Unsupported(fmt::format("an array holds XLA's type {}, which lanesort lacks", static_cast<int>(type)));
}

std::vector<ArrayRef> arrays_of(const Buffers& buffers, const Device& device, bool writable) {
  std::vector<ArrayRef> arrays;
  for (const Buffer* buffer : std::span(buffers.items, buffers.count)) {
    const Shape shape(std::span(buffer->shape, buffer->rank));
    arrays.push_back(detail::make_array(device, buffer->data, 0, element_of(buffer->type), writable, shape));
  }
  return arrays;
}

std::map<std::string_view, std::string_view> options_of(const Attributes& attributes) {
  const auto view = [](const Text* text) { return std::string_view(text->data, text->size); };
  std::map<std::string_view, std::string_view> options;
  for (std::int64_t i = 0; i < attributes.count; ++i) {
    if (attributes.kinds[i] != string_attribute) continue;
    options[view(attributes.names[i])] = view(static_cast<const Text*>(attributes.values[i]));
  }
  return options;
}

void run_frame(const CallFrame& frame, std::string_view back_end) {
  const DefaultFloats floats;
  const bool on_host = back_end == "cpu";  // XLA has no scratch to lend there.
  const Queue queue = on_host ? Device().queue() : queue_of(frame, back_end);
  const Device& device = queue.device();
  std::list<Scratch> lent;
  const composed::Steps::Lender lend = [&](std::uint64_t bytes) { return lent.emplace_back(frame, bytes).on(device); };
  composed::Steps steps(queue, on_host ? nullptr : lend);
  run({arrays_of(frame.operands, device, false), arrays_of(frame.results, device, true), options_of(frame.attributes)},
      steps);
}

/// XLA asks this once, when the handler is registered. No traits are claimed: a call may compile kernels and takes
/// scratch, so XLA must not record it in a graph.
void describe(const CallFrame& frame, Metadata& metadata) {
  const int minor = frame.api != nullptr ? frame.api->version.minor : oldest_minor_version;
  metadata.version = {{sizeof(Version)}, major_version, std::min(minor, newest_minor_version)};
  metadata.traits = 0;
}

Status* handle(const CallFrame& frame, std::string_view back_end) {
  if (Extension* extension = frame.header.extension; extension != nullptr && extension->type == metadata_extension) {
    describe(frame, *reinterpret_cast<MetadataExtension*>(extension)->metadata);
    return nullptr;
  }
  const auto report = [&](ErrorCode code, const std::exception& error) {
    const std::string message = fmt::format("lanesort.{}: {}", options_of(frame.attributes)["call"], error.what());
    CreateError create{.message = message.c_str(), .code = code};
    return frame.api->create_error(&create);
  };
  try {
    run_frame(frame, back_end);
    return nullptr;
  } catch (const InvalidArgument& error) {
    return report(ErrorCode::invalid_argument, error);
  } catch (const OutOfMemory& error) {
    return report(ErrorCode::resource_exhausted, error);
  } catch (const Unsupported& error) {
    return report(ErrorCode::unimplemented, error);
  } catch (const std::exception& error) {
    return report(ErrorCode::internal, error);
  }
}

/// A capsule for each platform, under JAX's name for it.
nb::dict handlers() {
  search_wheels();
  const auto capsule = [](Status* (*handler)(CallFrame*)) { return nb::capsule(reinterpret_cast<void*>(handler)); };
  nb::dict all;
  all["cpu"] = capsule([](CallFrame* frame) { return handle(*frame, "cpu"); });
  all["cuda"] = capsule([](CallFrame* frame) { return handle(*frame, "cuda"); });
  all["rocm"] = capsule([](CallFrame* frame) { return handle(*frame, "hip"); });
  return all;
}

}  // namespace
}  // namespace lanesort::python::xla

void lanesort::python::define_xla(nb::module_& module) { module.def("xla_handlers", xla::handlers); }
