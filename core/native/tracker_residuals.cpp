#include "tracker_residuals.h"

namespace wideep {
namespace {

// Nearer than this to `low_dbm`, only the lucky packets are heard, and their mean is too high.
constexpr float kAudibleDb = 12;
// Two sources go to the position and one to the offset. It takes more to check them.
constexpr size_t kLeastHeard = 4;
constexpr float kMostScatterDb = 8;
constexpr float kNegligible = 0.02f;  // of the likeliest cell's posterior

float median(std::vector<float>& values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

bool Residuals::measure(const float* posterior, const float* rss_dbm, const bool* offline, float offset_db) {
  const size_t width = map_.support_size, cells = map_.support.size() / width;
  float top = 0, mass = 0;
#pragma omp simd reduction(max : top)
  for (size_t i = 0; i < cells; ++i) top = posterior[i] > top ? posterior[i] : top;
  std::fill(sums_.begin(), sums_.end(), Sum{});
  for (size_t cell = 0; cell < cells; ++cell) {
    const float weight = posterior[cell];
    if (weight < kNegligible * top) continue;
    mass += weight;
    for (size_t k = cell * width; k < (cell + 1) * width; ++k) {
      Sum& sum = sums_[map_.support[k]];
      sum.mass += weight, sum.dbm += weight * map_.expected_dbm[k];
    }
  }

  each_.clear(), heard_db_.clear();
  for (int source = 0; source < int(sums_.size()); ++source) {
    if (sums_[source].mass < mass / 2 || (offline && offline[source])) continue;
    const float expected_dbm = sums_[source].dbm / sums_[source].mass, low_dbm = map_.low_dbm[source];
    const bool heard = rss_dbm[source] > kSilenceDbm;
    if (expected_dbm + (heard ? 0 : std::min(offset_db, 0.0f)) < low_dbm + kAudibleDb) continue;
    each_.push_back({source, heard, (heard ? rss_dbm[source] : low_dbm) - expected_dbm});
    if (heard) heard_db_.push_back(each_.back().db);
  }
  if (heard_db_.size() < std::max(kLeastHeard, each_.size() / 2)) return false;

  excess_db_ = median(heard_db_);
  for (Residual& residual : each_) residual.db -= excess_db_;
  for (float& db : heard_db_) db = std::abs(db - excess_db_);
  return median(heard_db_) < kMostScatterDb;
}

}  // namespace wideep
