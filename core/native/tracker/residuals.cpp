#include "tracker/residuals.h"

namespace wideep {
namespace {

// Nearer than this to `low_dbm`, only the lucky packets are heard, and their mean is too high.
constexpr float kAudibleDb = 12;
// Two sources go to the position and one to the offset. It takes more to check them.
constexpr size_t kLeastHeard = 4;
constexpr float kMostScatterDb = 8;
constexpr float kShapeDb = 4;         // how far a reading usually is from the map
constexpr float kLevelDb = 5;         // and a device from the offset known so far
constexpr float kNegligible = 0.02f;  // of the likeliest cell's posterior

float median(std::vector<float>& values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Residuals::Residuals(RadioMap map)
    : map_(std::move(map)),
      runs_(map_.low_dbm.size()),
      totals_db_(map_.support.size() / map_.support_size),
      sums_(map_.low_dbm.size()) {
  for (size_t k = 0; k < map_.support.size(); ++k) {
    const int source = map_.support[k], cell = int(k / map_.support_size);
    std::vector<Run>& runs = runs_[source];
    if (runs.empty() || runs.back().first + int(runs.back().db.size()) != cell) runs.push_back({cell, {}});
    runs.back().db.push_back(map_.expected_dbm[k] - map_.low_dbm[source]);
  }
}

void Residuals::place_by_shape(const float* rss_dbm, float offset_db, float* out) {
  const int cells = int(totals_db_.size());
  float* totals_db = totals_db_.data();
  std::fill_n(totals_db, cells, 0.0f), std::fill_n(out, cells, 0.0f);
  float heard = 0, total_db = 0;
  for (size_t source = 0; source < runs_.size(); ++source) {
    if (!(rss_dbm[source] > kSilenceDbm)) continue;
    const float read_db = rss_dbm[source] - offset_db - map_.usual_excess_db - map_.low_dbm[source];
    ++heard, total_db += read_db;
    for (const Run& run : runs_[source]) {
      const float* db = run.db.data();
      float *total = totals_db + run.first, *squares = out + run.first;  // less what all cells share
      const int count = int(run.db.size());
#pragma omp simd
      for (int i = 0; i < count; ++i) total[i] += db[i], squares[i] += db[i] * (db[i] - 2 * read_db);
    }
  }
  // A Gaussian likelihood, with a Gaussian level that all readings share integrated out.
  const float shared = 1 / (heard + kShapeDb * kShapeDb / (kLevelDb * kLevelDb));
#pragma omp simd
  for (int i = 0; i < cells; ++i) {
    const float level_db = total_db - totals_db[i];
    out[i] = (shared * level_db * level_db - out[i]) * (0.5f / (kShapeDb * kShapeDb));
  }
}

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
