// From NumPy arrays to the core's own types.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "localizer.h"

namespace wideep {

template <class T>
using Array = pybind11::array_t<T, pybind11::array::c_style | pybind11::array::forcecast>;

// Checks the shapes. The arrays must outlive the batch.
Batch batch_of(const Localizer&, const Array<float>& rss_dbm, const std::optional<Array<bool>>& offline,
               const std::optional<Array<float>>& distance);

void bind_tracker(pybind11::module_&);

}  // namespace wideep
