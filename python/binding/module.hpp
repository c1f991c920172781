// The topics of the extension module.
#pragma once

#include <nanobind/nanobind.h>

namespace lanesort::python {

void define_array(nanobind::module_& module);
void define_gathers(nanobind::module_& module);
void define_groups(nanobind::module_& module);
void define_scans(nanobind::module_& module);
void define_search(nanobind::module_& module);
void define_selection(nanobind::module_& module);
void define_sorts(nanobind::module_& module);
void define_torch(nanobind::module_& module);
void define_xla(nanobind::module_& module);

/// A function whose arguments are any objects, given by position.
template <class... Handles>
void define(nanobind::module_& module, const char* name, nanobind::object (*function)(Handles...)) {
  module.def(name, function, (static_cast<void>(sizeof(Handles)), nanobind::arg().none())...);
}

}  // namespace lanesort::python
