// Finds sources that have changed places, and says which column each one's readings now belong in.
//
// Their residuals often do not show it, because the fixes move to suit them. So each pair is put on trial:
// at several places, does some cell fit the scans better with the two exchanged than any does without?
#pragma once

#include <optional>

#include "tracker/places.h"
#include "tracker/radio_map.h"

namespace wideep {

class ExchangeWatch {
 public:
  using Pair = std::pair<int, int>;  // of columns

  explicit ExchangeWatch(int sources);

  // The source that now stands where this column's was surveyed.
  int occupant(int column) const { return occupants_[column]; }
  // Exchanges two columns' occupants, and drops all evidence.
  void exchange(Pair);

  // Takes a scan that has each occupant's reading in its column. Returns two that should be exchanged.
  std::optional<Pair> observe(const Kernel&, const RadioMap&, double time_s, float elapsed_s, Spot,
                              const float* rss_dbm, float offset_db);

 private:
  struct Vote {
    Pair pair;
    float odds;  // the log-odds for exchanging it
  };
  struct Place {
    Spot spot;
    float seen_s = 0, unweighed_s = 0;
    std::vector<float> heard_s{}, sum_dbm{};  // [M]; their ratio is the mean scan
    double voted_s = 0;
    std::vector<Vote> votes{};  // in the order of their pairs

    void add(float weight_s, const float* rss_dbm, int sources, float offset_db);
    float mean_dbm(int source) const { return sum_dbm[source] / heard_s[source]; }
    std::vector<int> strongest() const;
    void weigh(const Kernel&, const RadioMap&);
    void fade();
  };

  std::optional<Pair> verdict(const Place& latest);

  std::vector<int> occupants_;
  Places<Place> places_;
  Throttle weighing_;
};

}  // namespace wideep
