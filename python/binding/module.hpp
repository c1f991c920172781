// The topics of the extension module.
#pragma once

#include <nanobind/nanobind.h>

namespace lanesort::python {

void define_array(nanobind::module_& module);
void define_calls(nanobind::module_& module);
void define_torch(nanobind::module_& module);
void define_xla(nanobind::module_& module);

}  // namespace lanesort::python
