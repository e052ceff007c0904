// Watches each source's residual, to find one that was moved or blocked.
#pragma once

#include "tracker/places.h"
#include "tracker/residuals.h"

namespace wideep {

struct Drift {
  float residual_db = 0;  // its typical size over the places, with the sign of their sum
  int places = 0;
  bool drifted = false, masked = false;
};

class DriftWatch {
 public:
  explicit DriftWatch(int sources) : records_(sources), masked_(sources) {}

  void observe(double time_s, float elapsed_s, Spot, const std::vector<Residual>&);
  void clear(int source) { records_[source] = {}, masked_[source] = false; }

  const Drift& of(int source) const { return records_[source].drift; }
  const std::vector<uint8_t>& masked() const { return masked_; }

 private:
  struct Place {
    Spot spot;
    float seen_s = 0, heard_s = 0, heard_db = 0, unheard_db = 0;
  };
  struct Record {
    Places<Place> places;
    Throttle judging;
    Drift drift;
  };

  static void summarise(Record&);
  void judge(int source, const std::vector<Residual>& peers);

  std::vector<Record> records_;
  std::vector<uint8_t> masked_;
};

}  // namespace wideep
