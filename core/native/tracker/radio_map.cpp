#include "tracker/radio_map.h"

namespace wideep {

RadioMap::RadioMap(int support_size, const Aligned<int32_t>& support, const Aligned<float>& expected_dbm,
                   const Aligned<float>& low_dbm, float usual_excess_db)
    : support_size(support_size),
      support(support),
      expected_dbm(expected_dbm),
      low_dbm(low_dbm),
      usual_excess_db(usual_excess_db),
      runs(low_dbm.size()) {
  for (size_t k = 0; k < support.size(); ++k) {
    const int source = support[k], cell = int(k / support_size);
    std::vector<Run>& own = runs[source];
    if (own.empty() || own.back().first + int(own.back().db.size()) != cell) own.push_back({cell, {}});
    own.back().db.push_back(expected_dbm[k] - low_dbm[source]);
  }
}

}  // namespace wideep
