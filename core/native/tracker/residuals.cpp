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
      kernel_.add_reading(read_db, run.db.data(), int(run.db.size()), totals_db + run.first, out + run.first);
    }
  }
  const ShapeFit fit(heard);
#pragma omp simd
  for (int i = 0; i < cells; ++i) out[i] = fit(total_db - totals_db[i], out[i]);
}

bool Residuals::measure(const float* posterior, const float* rss_dbm, const uint8_t* offline,
                        float offset_db) {
  const size_t width = map_.support_size, cells = map_.cells();
  const float top = kernel_.largest(posterior, map_.cells());
  float mass = 0;
  const bool whole = width == mass_.size();  // then a support is all the sources, in order
  float *own_mass = mass_.data(), *own_dbm = sum_dbm_.data();
  std::fill_n(own_mass, mass_.size(), 0.0f), std::fill_n(own_dbm, mass_.size(), 0.0f);
  for (size_t cell = 0; cell < cells; ++cell) {
    const float weight = posterior[cell], *expected_dbm = &map_.expected_dbm[cell * width];
    if (weight < kNegligible * top) continue;
    mass += weight;
    const int32_t* support = &map_.support[cell * width];
    if (whole) {
#pragma omp simd
      for (size_t k = 0; k < width; ++k) own_mass[k] += weight, own_dbm[k] += weight * expected_dbm[k];
    } else {
      for (size_t k = 0; k < width; ++k)
        own_mass[support[k]] += weight, own_dbm[support[k]] += weight * expected_dbm[k];
    }
  }

  each_.clear(), heard_db_.clear();
  for (int source = 0; source < map_.sources(); ++source) {
    if (own_mass[source] < mass / 2 || offline[source]) continue;
    const float expected_dbm = own_dbm[source] / own_mass[source], low_dbm = map_.low_dbm[source];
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
