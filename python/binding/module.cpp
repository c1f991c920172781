#include "module.hpp"

#include <vector>

#include <lanesort/error.hpp>

#include "arguments.hpp"
#include "command.hpp"
#include "devices.hpp"
#include "dlpack.hpp"

namespace lanesort::python {
namespace {

void raise_as(PyObject* type, const Error& error) {
  // A message may quote a driver or the environment, in any encoding.
  const std::string_view text = error.what();
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
  if (message) PyErr_SetObject(type, message.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidArgument& error) {
    raise_as(PyExc_ValueError, error);
  } catch (const Unsupported& error) {
    raise_as(PyExc_NotImplementedError, error);
  } catch (const OutOfMemory& error) {
    raise_as(PyExc_MemoryError, error);
  } catch (const Error& error) {
    raise_as(PyExc_RuntimeError, error);
  }
}

nb::list device_names() {
  search_wheels();
  std::vector<Device> present;
  without_gil(false, [&] { present = devices(); });
  nb::list names;
  for (const Device& device : present) names.append(device.name().c_str());
  return names;
}

void set_threads(nb::handle n) {
  const std::int64_t threads = parse_integer(n, "n");
  if (threads < 0) throw InvalidArgument("n is " + std::to_string(threads) + ", and must be at least 0");
  detail::set_default_threads(std::min<std::int64_t>(threads, std::numeric_limits<int>::max()));
}

/// The stream to pass to `__dlpack__`, so that the producer orders its work before ours.
nb::object own_stream(int type, int number) {
  const Device device = device_from_dlpack(type, number);
  if (device == Device()) return nb::none();
  return nb::int_(reinterpret_cast<std::uintptr_t>(detail::Access::handle(device.queue())));
}

int run_command(const nb::list& words) {
  search_wheels();
  std::vector<const char*> arguments;
  for (const nb::handle word : words) arguments.push_back(nb::cast<nb::bytes>(word).c_str());
  const Unlocked unlocked;
  return cli::run(static_cast<int>(arguments.size()), arguments.data());
}

void define_module(nb::module_& module) {
  nb::set_leak_warnings(false);  // Other libraries may hold our arrays to the end.
  nb::register_exception_translator(translate);
  track_process();
  const nb::exception<Explained> explained(module, "Explained");
  nb::class_<Explaining>(module, "Explaining").def(nb::init<nb::object>(), nb::arg().none());
  define_array(module);
  define_gathers(module);
  define_groups(module);
  define_scans(module);
  define_search(module);
  define_selection(module);
  define_sorts(module);
  define_torch(module);
  define_xla(module);
  module.attr("version") = LANESORT_VERSION;
  module.def("devices", device_names);
  module.def("set_threads", set_threads, nb::arg().none());
  module.def("release_memory", [] { without_gil(false, release_memory); });
  module.def("flag", parse_flag, nb::arg().none(), nb::arg());
  module.def("own_stream", own_stream);
  module.def("run_command", run_command);
}

}  // namespace
}  // namespace lanesort::python

NB_MODULE(_core, module) {
  lanesort::detail::show_compile_progress();
  lanesort::python::define_module(module);
}
