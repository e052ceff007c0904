#include "tracker/drift.h"

namespace wideep {
namespace {

constexpr float kMemoryS = 30;
// Packets get lost anywhere. A source counts as deaf at a place only if it hears less than this share.
constexpr float kDeaf = 0.15f;

constexpr float kDriftedDb = 6;
constexpr float kEnoughPlaces = 9;  // fewer must show more
constexpr float kMaskedDb = 7;
constexpr float kMendedDb = 4;
// If more of a scan's sources than this share disagree, the map is at fault and masking cannot help.
constexpr float kMostMasked = 0.25f;

}  // namespace

void DriftWatch::observe(double time_s, float elapsed_s, Spot spot, const std::vector<Residual>& residuals) {
  const float weight_s = weight_at_place_s(elapsed_s), keeps = 1 - weight_s / kMemoryS;
  for (const Residual& residual : residuals) {
    Record& record = records_[residual.source];
    Place* place = record.places.at(time_s, spot);
    if (!place) continue;
    place->seen_s = place->seen_s * keeps + weight_s, place->heard_s *= keeps;
    if (residual.heard) {
      place->heard_s += weight_s;
      place->heard_db += (residual.db - place->heard_db) * weight_s / place->heard_s;
    } else {
      place->unheard_db = residual.db;
    }
    if (!record.judging.allows(time_s)) continue;
    summarise(record);
    judge(residual.source, residuals);
  }
}

void DriftWatch::summarise(Record& record) {
  std::array<float, Places<Place>::kCount> sizes_db;
  int count = 0;
  float sum_db = 0;
  for (const Place& place : record.places) {
    if (place.seen_s < kLeastStayS) continue;
    const float db = place.heard_s < kDeaf * place.seen_s ? place.unheard_db : place.heard_db;
    sizes_db[count++] = std::abs(db), sum_db += db;
  }
  record.drift.places = count;
  if (count == 0) return;
  // The size, not the mean: a source that was moved is too strong in some places and too weak in others.
  const auto middle = sizes_db.begin() + (count - 1) / 2;
  std::nth_element(sizes_db.begin(), middle, sizes_db.begin() + count);
  record.drift.residual_db = std::copysign(*middle, sum_db);
}

void DriftWatch::judge(int source, const std::vector<Residual>& peers) {
  Drift& drift = records_[source].drift;
  const float size_db = std::abs(drift.residual_db);
  if (drift.places < kLeastPlaces) return;
  if (size_db < kMendedDb) drift.drifted = drift.masked = false;
  if (size_db > kDriftedDb * std::sqrt(std::max(1.0f, kEnoughPlaces / drift.places)) && !drift.masked) {
    int masked = 1;
    for (const Residual& peer : peers) {
      const Drift& other = of(peer.source);
      // A worse source pulls the fixes astray, and may be the only cause.
      if (!other.drifted && other.places >= kLeastPlaces && std::abs(other.residual_db) > size_db) return;
      masked += other.masked;
    }
    drift.drifted = true;
    drift.masked = size_db > kMaskedDb && masked <= kMostMasked * peers.size();
  }
  masked_[source] = drift.masked;
}

}  // namespace wideep
