#include "operand.hpp"

#include <fmt/format.h>

#include <lanesort/error.hpp>

#include "devices.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"
#include "torch.hpp"

namespace lanesort::python {
namespace {

Operand read_own(nb::handle object) {
  const auto& array = nb::cast<const OwnArray&>(object);
  Operand operand{nb::borrow(object), array.view, array.type(), Operand::Maker::lanesort};
  if (!operand.on_host()) operand.queue = array.view.device.queue();
  return operand;
}

Operand read_foreign(nb::handle object, const nb::object& library, const char* name, bool writing) {
  Operand operand = read_dlpack(library.attr("export")(object, name, writing), name);
  operand.object = nb::borrow(object);
  operand.library = library;
  operand.maker = nb::cast<bool>(library.attr("allocates")) ? Operand::Maker::foreign : Operand::Maker::lanesort;
  if (operand.on_host()) return operand;
  const Device& device = operand.view.device;
  operand.queue = operand.maker == Operand::Maker::foreign
                      ? stream_queue(device, nb::cast<std::uintptr_t>(library.attr("stream")(object)))
                      : device.queue();
  if (const nb::object why = library.attr("why_no_graphs");
      !why.is_none() && detail::is_stream_captured(*operand.queue)) {
    throw InvalidArgument(
        fmt::format("the stream of {} is being captured in a graph, and {}", name, nb::str(why).c_str()));
  }
  return operand;
}

Operand read_any(nb::handle object, const char* name, bool writing) {
  if (numpy::is_plain_array(object)) return numpy::read(object);
  if (nb::isinstance<OwnArray>(object)) return read_own(object);
  if (auto tensor = writing ? std::nullopt : torch::read(object, name)) return std::move(*tensor);
  if (const nb::object library = helper("library_of")(object); !library.is_none()) {
    return read_foreign(object, library, name, writing);
  }
  return numpy::read(helper("as_numpy")(object, name, writing));
}

}  // namespace

nb::object helper(const char* name) {
  static nb::handle module;  // Never released. The GIL guards it.
  if (!module) module = nb::module_::import_("lanesort._libraries").release();
  return module.attr(name);
}

std::string to_utf8(nb::handle text) {
  const auto bytes = nb::borrow<nb::bytes>(text.attr("encode")("utf-8", "backslashreplace"));
  return {bytes.c_str(), bytes.size()};
}

nb::tuple to_tuple(const Shape& shape) {
  nb::list sizes;
  for (const std::int64_t size : shape) sizes.append(size);
  return nb::tuple(sizes);
}

Operand read(nb::handle object, const char* name, bool writing) {
  Operand operand = read_any(object, name, writing);
  if (writing && !operand.view.writable) refuse_type(fmt::format("{} is read-only", name));
  return operand;
}

Operand allocate_like(const Operand& like, const Type& type, const Shape& shape) {
  if (like.maker == Operand::Maker::numpy) return numpy::allocate(type, shape);
  if (auto tensor = torch::allocate(like, type, shape)) return std::move(*tensor);
  Operand result;
  if (like.maker == Operand::Maker::foreign) {
    const nb::str type_name(type.name.data(), type.name.size());
    const nb::object array = like.library.attr("empty")(like.object, to_tuple(shape), type_name);
    result = read_dlpack(like.library.attr("capsule")(array), "the result");
    result.object = array;
    result.maker = like.maker;
    result.queue = like.queue;
  } else {
    detail::Allocation memory = detail::allocate(like.view.device, type.element, shape);
    result = read_own(nb::cast(OwnArray{std::move(memory.owner), memory.array, type.name}));
  }
  result.library = like.library;
  return result;
}

nb::object hand_over(const Operand& result) {
  const bool converted = result.maker == Operand::Maker::lanesort && result.library;
  return converted ? result.library.attr("adopt")(result.object) : result.object;
}

DType default_integer(const Operand& like) {
  if (!like.library || torch::owns(like)) return DType::i64;
  return nb::cast<int>(like.library.attr("integer_bits")()) == 32 ? DType::i32 : DType::i64;
}

void require_keys(const Operand& operand, const char* name) {
  if (operand.type.element.type != DType::opaque) return;
  const std::string advice =
      nb::str(helper("advice_for")(operand.type.numpy ? operand.type.numpy : nb::none())).c_str();
  refuse_type(fmt::format("{} holds {}, and lanesort takes bools, integers and floats of up to 64 bits, and times; {}",
                          name, operand.type.text(), advice));
}

}  // namespace lanesort::python
