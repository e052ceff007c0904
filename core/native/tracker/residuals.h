// How a scan differs from the radio map at the place where it was found.
#pragma once

#include "kernels/kernel.h"

namespace wideep {

struct RadioMap {
  int support_size;
  Aligned<int32_t> support;     // [N][K]
  Aligned<float> expected_dbm;  // [N][K]
  Aligned<float> low_dbm;       // [M]: the level that stands for unheard
  float usual_excess_db;        // core/model.py's Fusion says what it means
};

// Of a source that should have heard the device well.
struct Residual {
  int source;
  bool heard;
  float db;  // beyond the scan's excess; if unheard, as though it had read `low_dbm`
};

class Residuals {
 public:
  explicit Residuals(RadioMap);

  // Log-weights of the cells by the scan's shape, whatever its overall level. The bank would explain a weak
  // device by a far corner, and there its scans would not look weak.
  void place_by_shape(const float* rss_dbm, float offset_db, float* out);

  // False if the scan says too little, or is too unlike the map, to judge a device or a source by.
  bool measure(const float* posterior, const float* rss_dbm, const bool* offline, float offset_db);

  float excess_db() const { return excess_db_ - map_.usual_excess_db; }  // over the survey's device
  const std::vector<Residual>& each() const { return each_; }

 private:
  struct Sum {
    float mass, dbm;
  };
  // What one source is expected to read, above its `low_dbm`, at consecutive cells that have it in support.
  struct Run {
    int first;
    std::vector<float> db;
  };

  RadioMap map_;
  std::vector<std::vector<Run>> runs_;  // [M]
  Aligned<float> totals_db_;            // [N]
  std::vector<Sum> sums_;               // [M]
  std::vector<Residual> each_;
  std::vector<float> heard_db_;
  float excess_db_ = 0;  // the median of reading less map
};

}  // namespace wideep
