#include "tracker/filter.h"

namespace wideep {
namespace {

// The chance that is kept for every place, so that none is ever ruled out.
constexpr float kAnywhere = 1e-6f;
// This much surprise ends a track, and less does after a silence, in which the device could go far.
constexpr float kLost = 8;
// A scan that surprises more than this counts for no more, and is ignored unless it ends the track.
constexpr float kFreak = 5;

// Within 0.005, for x above 0; -88 for 0. Unlike the library's, it vectorises.
WIDEEP_INLINE float logarithm(float x) {
  const int32_t bits = four_bytes(&x);
  const float fraction = float(bits & 0x7fffff) * 0x1p-23f;
  return 0.69314718f * (float(bits) * 0x1p-23f - 127 + 0.3466f * fraction * (1 - fraction));
}

}  // namespace

void MotionFilter::update(Belief& belief, const Evidence& evidence, const float* rss_dbm, int sources,
                          float elapsed_s) {
  const int count = cells_.count();
  belief.gait.observe(rss_dbm, sources, elapsed_s);
  if (!belief.posterior.empty()) {
    float* predicted = belief.posterior.data();
    const float* prior = cells_.prior.data();
#pragma omp simd
    for (int i = 0; i < count; ++i) predicted[i] += kAnywhere * (prior[i] - predicted[i]);
    const Stride stride = belief.gait.stride(elapsed_s);
    motion_.spread(stride.variance_m2, predicted);

    const float news = surprise(predicted, evidence);
    belief.surprise = std::max(0.0f, belief.surprise + std::min(news, kFreak));
    // A track that rests on one scan is no more to be believed than this one.
    const float lost = (belief.scans < 1.5f ? kLost / 2 : kLost) / std::sqrt(std::max(elapsed_s, 1.0f));
    if (belief.surprise < lost) {
      if (news > kFreak) return;
      belief.scans = belief.scans * stride.remembered + 1;
      const float past = 1 - 1 / belief.scans;
      return pool(predicted, evidence, past, 1 + (stride.sharpness - 1) * past);
    }
    belief.gait = {};
    belief.gait.observe(rss_dbm, sources, kInfinity);
  }
  belief.scans = 1, belief.surprise = 0;
  cells_.posterior(evidence, at_least(belief.posterior, count));
}

// The log-odds of the scan from anywhere over the scan from where the device should be.
float MotionFilter::surprise(const float* predicted, const Evidence& evidence) {
  const int count = cells_.count();
  const float* prior = cells_.prior.data();
  float* likelihood = likelihood_.data();
  cells_.log_likelihood(evidence.distance, cells_.width(evidence.variance), likelihood);
  cells_.kernel->exponentiate(likelihood, count, kEveryCell / 2);
  float anywhere = std::numeric_limits<float>::min(), there = anywhere;
#pragma omp simd reduction(+ : anywhere, there)
  for (int i = 0; i < count; ++i) anywhere += prior[i] * likelihood[i], there += predicted[i] * likelihood[i];
  return std::log(anywhere / there);
}

// Bayes' rule would multiply prior and likelihood, as if each scan's error were new. Much of it belongs to
// the spot and stays, so the product grows sure of a wrong cell. Their weighted geometric mean does not.
void MotionFilter::pool(float* predicted, const Evidence& evidence, float past, float sharpness) const {
  const float *start = cells_.log_start.data(), *offset = cells_.offset.data(), *distance = evidence.distance;
  const float rate = sharpness / cells_.width(evidence.variance), now = 1 - past;
  const int count = cells_.count();
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    predicted[i] =
        past * logarithm(predicted[i]) + now * (start[i] + (sharpness - 1) * offset[i] - rate * distance[i]);
  }
  cells_.normalise(predicted);
}

void LastScans::update(const Cells& cells, size_t last_n, const Evidence& evidence, int sources,
                       Aligned<float>& posterior) {
  const size_t count = cells.count();
  if (scans_.size() < last_n) {
    scans_.emplace_back();
  } else {
    std::rotate(scans_.begin(), scans_.begin() + 1, scans_.end());
  }
  int sum = 0, online = 0;
  for (int source = 0; source < sources; ++source) {
    if (evidence.level[source] != kOffline) sum += evidence.level[source], ++online;
  }
  Scan& latest = scans_.back();
  latest.distance.assign(evidence.distance, evidence.distance + count);
  latest.mean = float(sum) / online / kOne, latest.variance = evidence.variance;

  const size_t n = scans_.size();
  float mean = 0, power = 0;
  for (const Scan& scan : scans_) mean += scan.mean / n, power += (scan.mean * scan.mean + scan.variance) / n;
  const float rate = 1 / cells.width(power - mean * mean);
  thread_local Aligned<float> scratch;
  float* weights = at_least(scratch, n * count);
  for (size_t row = 0; row < n; ++row) {
    for (size_t i = 0; i < count; ++i)
      weights[row * count + i] = cells.log_start[i] - scans_[row].distance[i] * rate;
  }
  const float share = 1 / cells.kernel->exponentiate(weights, int(n * count), kEveryCell);
  posterior.assign(count, 0);
  for (size_t row = 0; row < n; ++row) {
    for (size_t i = 0; i < count; ++i) posterior[i] += share * weights[row * count + i];
  }
}

}  // namespace wideep
