// The tracker's binding. core/tracker.py is its only user, and checks what users give.
#include "binding.h"
#include "tracker/tracker.h"

namespace py = pybind11;

namespace wideep {
namespace {

template <class T>
Aligned<T> flat(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

Overrides overrides_of(py::handle record) {
  const auto field = [&](const char* name) { return record.attr(name).cast<std::optional<float>>(); };
  return {field("offset_db"), field("stale_s"), field("away_s")};
}

std::unique_ptr<Tracker> tracker_of(const Localizer& localizer, const Array<int32_t>& support,
                                    const Array<float>& expected_dbm, const Array<float>& low_dbm,
                                    float usual_excess_db, int last_n, py::handle defaults) {
  RadioMap map{int(support.shape(1)), flat(support), flat(expected_dbm), flat(low_dbm), usual_excess_db};
  return std::make_unique<Tracker>(localizer, std::move(map), last_n, overrides_of(defaults));
}

Array<Fix> update(Tracker& self, const Array<int32_t>& slots, const Array<double>& time_s,
                  const Array<float>& rss_dbm, const std::optional<Array<bool>>& offline,
                  const std::optional<Array<bool>>& ends, const std::optional<py::function>& score) {
  const Rows rows{batch_of(self.localizer(), rss_dbm, offline, {}), slots.data(), time_s.data(),
                  ends ? ends->data() : nullptr};
  Array<float> distance;
  Tracker::Scorer scorer;
  if (score) {
    scorer = [&](const Batch& batch) {
      py::gil_scoped_acquire locked;
      const std::vector<size_t> shape{batch.count, batch.offline_stride};
      distance = (*score)(Array<float>(shape, batch.rss_dbm), Array<bool>(shape, batch.offline));
      return distance.data();
    };
  }
  Array<Fix> fixes(rows.scans.count);
  Fix* out = fixes.mutable_data();
  {
    const WithoutGil unlocked;
    self.update(rows, scorer, out);
  }
  return fixes;
}

py::tuple expire(Tracker& self, double now_s) {
  std::vector<int32_t> slots;
  std::vector<Fix> fixes;
  self.expire(now_s, slots, fixes);
  return py::make_tuple(Array<int32_t>(slots.size(), slots.data()), Array<Fix>(fixes.size(), fixes.data()));
}

std::optional<Array<float>> posterior(Tracker& self, size_t slot) {
  const Aligned<float>& values = self.device(slot).track.belief.posterior;
  if (values.empty()) return {};
  return Array<float>(values.size(), values.data());
}

py::tuple drift(Tracker& self, int column) {
  const Drift& found = self.drift(column);
  return py::make_tuple(found.residual_db, found.places, found.drifted, found.masked, self.occupant(column));
}

}  // namespace

void bind_tracker(py::module_& module) {
  py::class_<Tracker>(module, "Tracker")
      .def(py::init(&tracker_of), py::keep_alive<1, 2>())
      .def("update", update)
      .def("expire", expire)
      .def("posterior", posterior)
      .def("drift", drift)
      .def("clear_drift", &Tracker::clear_drift)
      .def("configure", [](Tracker& self, size_t slot,
                           py::handle record) { self.device(slot).overrides = overrides_of(record); })
      .def("forget", [](Tracker& self, size_t slot) { self.device(slot) = {}; })
      .def("offset_db", [](Tracker& self, size_t slot) { return self.device(slot).offset.learned_db(); })
      .def("rhythm_s", [](Tracker& self, size_t slot) { return self.device(slot).rhythm.period_s(); })
      .def("inherit", [](Tracker& self, Tracker& old, const Array<int32_t>& heir, bool same_map) {
        self.inherit(old, heir.data(), same_map);
      });
}

}  // namespace wideep
