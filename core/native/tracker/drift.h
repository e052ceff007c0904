// Watches each source's residual, to find one that was moved, swapped or blocked.
//
// One spot can be 15 dB off the map for as long as a device stands on it, so the evidence is counted in
// places, not in scans.
#pragma once

#include <array>

#include "tracker/residuals.h"
#include "tracker/spot.h"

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
  static constexpr int kPlaces = 12;

  struct Place {
    Spot spot;
    float seen_s = 0, heard_s = 0, heard_db = 0, unheard_db = 0;
  };
  struct Record {
    std::array<Place, kPlaces> places;  // the latest
    int oldest = 0;
    double admitted_s = -kInfinity, judged_s = -kInfinity;
    Drift drift;
  };

  static Place* place_at(Record&, double time_s, Spot);
  static void summarise(Record&);
  void judge(int source, const std::vector<Residual>& peers);

  std::vector<Record> records_;
  std::vector<uint8_t> masked_;
};

}  // namespace wideep
