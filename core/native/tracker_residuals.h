// How a scan differs from the radio map at the place where it was found.
#pragma once

#include "kernel.h"

namespace wideep {

struct RadioMap {
  int support_size;
  Aligned<int32_t> support;     // [N][K]
  Aligned<float> expected_dbm;  // [N][K]
  Aligned<float> low_dbm;       // [M]: the level that stands for unheard
};

// Of a source that should have heard the device well.
struct Residual {
  int source;
  bool heard;
  float db;  // beyond the scan's excess; if unheard, as though it had read `low_dbm`
};

class Residuals {
 public:
  explicit Residuals(RadioMap map) : map_(std::move(map)), sums_(map_.low_dbm.size()) {}

  // False if the scan says too little, or is too unlike the map, to judge a device or a source by.
  bool measure(const float* posterior, const float* rss_dbm, const bool* offline, float offset_db);

  float excess_db() const { return excess_db_; }  // the median of reading less map
  const std::vector<Residual>& each() const { return each_; }

 private:
  struct Sum {
    float mass, dbm;
  };

  RadioMap map_;
  std::vector<Sum> sums_;  // [M]
  std::vector<Residual> each_;
  std::vector<float> heard_db_;
  float excess_db_ = 0;
};

}  // namespace wideep
