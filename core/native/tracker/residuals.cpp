#include "tracker/residuals.h"

namespace wideep {
namespace {

// Nearer than this to `low_dbm`, only the lucky packets are heard, and their mean is too high.
constexpr float kAudibleDb = 12;
constexpr float kMostScatterDb = 8;
constexpr float kNegligible = 0.02f;  // of the likeliest cell's posterior

float median(std::vector<float>& values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

void Residuals::place_by_shape(const float* rss_dbm, float offset_db, float* out) {
  const int cells = map_.cells();
  float* totals_db = totals_db_.data();
  std::fill_n(totals_db, cells, 0.0f), std::fill_n(out, cells, 0.0f);
  float heard = 0, total_db = 0;
  for (int source = 0, sources = map_.sources(); source < sources; ++source) {
    if (!(rss_dbm[source] > kSilenceDbm)) continue;
    const float read_db = rss_dbm[source] - offset_db - map_.usual_excess_db - map_.low_dbm[source];
    ++heard, total_db += read_db;
    for (const RadioMap::Run& run : map_.runs[source]) {
      const float* db = run.db.data();
      float *total = totals_db + run.first, *squares = out + run.first;  // less what all cells share
      const int count = int(run.db.size());
#pragma omp simd
      for (int i = 0; i < count; ++i) total[i] += db[i], squares[i] += db[i] * (db[i] - 2 * read_db);
    }
  }
  const ShapeFit fit(heard);
#pragma omp simd
  for (int i = 0; i < cells; ++i) out[i] = fit(total_db - totals_db[i], out[i]);
}

bool Residuals::measure(const float* posterior, const float* rss_dbm, const uint8_t* offline,
                        float offset_db) {
  const size_t width = map_.support_size, cells = map_.cells();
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
      sum = {sum.mass + weight, sum.dbm + weight * map_.expected_dbm[k]};  // one vector add
    }
  }

  each_.clear(), heard_db_.clear();
  for (int source = 0; source < int(sums_.size()); ++source) {
    if (sums_[source].mass < mass / 2 || offline[source]) continue;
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
