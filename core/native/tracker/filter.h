// One device's posterior over time, by the motion prior or by the paper's mean of the last n likelihoods.
#pragma once

#include "tracker/gait.h"
#include "tracker/motion.h"

namespace wideep {

struct Belief {
  Aligned<float> posterior;  // [N]; empty before the first scan
  float scans = 0;           // how many it rests on, the older ones counting for less
  float surprise = 0;        // the log-odds that the device is no longer where we think
  Gait gait;
};

class MotionFilter {
 public:
  explicit MotionFilter(const Cells& cells) : cells_(cells), motion_(cells), likelihood_(cells.count()) {}

  // `rss_dbm` is the scan as it was heard, with kSilenceDbm for a masked source.
  void update(Belief&, const Evidence&, const float* rss_dbm, int sources, float elapsed_s);

 private:
  float surprise(const float* predicted, const Evidence&);
  void pool(float* predicted, const Evidence&, float past, float sharpness) const;

  const Cells& cells_;
  Motion motion_;
  Aligned<float> likelihood_;
};

// Distances are kept, not likelihoods, because the kernel's width depends on all n scans.
class LastScans {
 public:
  void update(const Cells&, size_t last_n, const Evidence&, int sources, Aligned<float>& posterior);

 private:
  struct Scan {
    Aligned<float> distance;
    float mean, variance;  // of its scaled levels
  };
  std::vector<Scan> scans_;  // the oldest first
};

}  // namespace wideep
