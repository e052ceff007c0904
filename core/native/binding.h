// From NumPy arrays to the core's own types.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <optional>
#include <thread>

#include "localizer.h"

namespace wideep {

template <class T>
using Array = pybind11::array_t<T, pybind11::array::c_style | pybind11::array::forcecast>;

// Releases the GIL while it lives.
//
// Before 3.14, an exiting Python ends any daemon thread that asks for the GIL by unwinding its stack, which
// through pybind11's own guard aborts the process. This one parks the thread instead, as 3.14 does.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

// Checks the shapes. The arrays must outlive the batch.
Batch batch_of(const Localizer&, const Array<float>& rss_dbm, const std::optional<Array<bool>>& offline,
               const std::optional<Array<float>>& distance);

void bind_tracker(pybind11::module_&);

}  // namespace wideep
