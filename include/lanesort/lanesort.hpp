// lanesort: sorts and scans of arrays where they live, with the same bits on every device.
#pragma once

#include <lanesort/array.hpp>
#include <lanesort/callable.hpp>
#include <lanesort/compact.hpp>
#include <lanesort/device.hpp>
#include <lanesort/error.hpp>
#include <lanesort/merge.hpp>
#include <lanesort/options.hpp>
#include <lanesort/plan.hpp>
#include <lanesort/reduce.hpp>
#include <lanesort/scan.hpp>
#include <lanesort/sort.hpp>
#include <lanesort/take.hpp>
#include <lanesort/types.hpp>
#include <lanesort/view.hpp>
