// The reference's scan tree, for tests of their own operators.
#pragma once

#include "measure/scan_tree.hpp"

namespace lanesort::test {

using cli::reduce_in_tree;
using cli::scan_in_tree;

}  // namespace lanesort::test
