#include "tracker/exchanges.h"

#include <numeric>

namespace wideep {
namespace {

// A place votes each time that it has seen this much more, and then keeps this share of its past.
constexpr float kWeighedS = 4, kKept = 0.65f;
// After an exchange the fixes may never come to a place again, and its old votes must not stand in the way.
constexpr double kVotesLastS = 3600;
constexpr size_t kMostOnTrial = 12;
// What it costs to explain a scan by one bad source instead. An exchange can half explain that too.
constexpr float kBadSourceOdds = 1;
constexpr float kMostOdds = 3;    // from one place
constexpr float kProvenOdds = 8;  // another phone's leaning between two access points has reached 7

}  // namespace

ExchangeWatch::ExchangeWatch(int sources) : occupants_(sources) {
  std::iota(occupants_.begin(), occupants_.end(), 0);
}

void ExchangeWatch::exchange(Pair pair) {
  std::swap(occupants_[pair.first], occupants_[pair.second]);
  places_ = {};
}

std::optional<ExchangeWatch::Pair> ExchangeWatch::observe(const Kernel& kernel, const RadioMap& map,
                                                          double time_s, float elapsed_s, Spot spot,
                                                          const float* rss_dbm, float offset_db) {
  if (Place* here = places_.at(time_s, spot))
    here->add(weight_at_place_s(elapsed_s), rss_dbm, map.sources(), offset_db);
  if (!weighing_.allows(time_s)) return {};
  Place& place = *std::max_element(places_.begin(), places_.end(), [](const Place& a, const Place& b) {
    return a.unweighed_s < b.unweighed_s;
  });
  if (place.unweighed_s < kWeighedS) return {};
  place.weigh(kernel, map);
  place.fade();
  place.voted_s = time_s;
  return verdict(place);
}

// The pair with the best odds over all places, if they are enough. Only one that has just gained can be new.
std::optional<ExchangeWatch::Pair> ExchangeWatch::verdict(const Place& latest) {
  std::optional<Pair> found;
  float best = kProvenOdds;
  for (const Vote& own : latest.votes) {
    if (own.odds <= 0) continue;
    int places = 0;
    float odds = 0;
    for (const Place& place : places_) {
      if (std::abs(latest.voted_s - place.voted_s) > kVotesLastS) continue;
      const auto vote = std::lower_bound(place.votes.begin(), place.votes.end(), own,
                                         [](const Vote& a, const Vote& b) { return a.pair < b.pair; });
      if (vote != place.votes.end() && vote->pair == own.pair) ++places, odds += vote->odds;
    }
    if (places >= kLeastPlaces && odds > best) found = own.pair, best = odds;
  }
  return found;
}

void ExchangeWatch::Place::add(float weight_s, const float* rss_dbm, int sources, float offset_db) {
  seen_s += weight_s, unweighed_s += weight_s;
  heard_s.resize(sources), sum_dbm.resize(sources);
  float *heard = heard_s.data(), *sum = sum_dbm.data();
#pragma omp simd
  for (int source = 0; source < sources; ++source) {
    const float dbm = rss_dbm[source];
    heard[source] += dbm > kSilenceDbm ? weight_s : 0;
    sum[source] += dbm > kSilenceDbm ? weight_s * (dbm - offset_db) : 0;
  }
}

void ExchangeWatch::Place::fade() {
  seen_s *= kKept, unweighed_s = 0;
  for (float& value : heard_s) value *= kKept;
  for (float& value : sum_dbm) value *= kKept;
}

// Those on trial here, in the order of their columns.
std::vector<int> ExchangeWatch::Place::strongest() const {
  std::vector<int> found;
  for (int source = 0; source < int(heard_s.size()); ++source) {
    if (heard_s[source] > seen_s / 2) found.push_back(source);
  }
  std::stable_sort(found.begin(), found.end(), [this](int a, int b) { return mean_dbm(a) > mean_dbm(b); });
  found.resize(std::min(found.size(), kMostOnTrial));
  std::sort(found.begin(), found.end());
  return found;
}

void ExchangeWatch::Place::weigh(const Kernel& kernel, const RadioMap& map) {
  votes.clear();
  const std::vector<int> tried = strongest();
  if (tried.size() < kLeastHeard) return;

  // The mean scan less the map, for each source and cell; and each cell's sum of those, and of their squares.
  const int cells = map.cells(), count = int(tried.size());
  thread_local Aligned<float> scratch;
  float *sums = at_least(scratch, (3 + count) * cells), *squares = sums + cells, *fits = squares + cells;
  const auto errors_of = [&](int k) { return sums + (3 + k) * cells; };
  std::fill_n(sums, 2 * cells, 0.0f);
  for (int k = 0; k < count; ++k) {
    float* errors = errors_of(k);
    std::fill_n(errors, cells, mean_dbm(tried[k]) - map.usual_excess_db - map.low_dbm[tried[k]]);
    for (const RadioMap::Run& run : map.runs[tried[k]]) {
      for (size_t i = 0; i < run.db.size(); ++i) errors[run.first + i] -= run.db[i];
    }
    for (int i = 0; i < cells; ++i) sums[i] += errors[i], squares[i] += errors[i] * errors[i];
  }

  const ShapeFit all(count), but_one(count - 1);
  std::array<float, kMostOnTrial> without;  // the best fit if this source is bad
  for (int a = 0; a < count; ++a) {
    const float* own = errors_of(a);
    for (int i = 0; i < cells; ++i) fits[i] = but_one(sums[i] - own[i], squares[i] - own[i] * own[i]);
    without[a] = kernel.largest(fits, cells) - kBadSourceOdds;
  }
  for (int i = 0; i < cells; ++i) fits[i] = all(sums[i], squares[i]);
  const float as_is = kernel.largest(fits, cells);
  for (int a = 0; a < count; ++a) {
    for (int b = a + 1; b < count; ++b) {
      // Moving this from a's error to b's adds 2 moved (moved + b's - a's) to a cell's squares.
      const float moved_db = mean_dbm(tried[a]) - mean_dbm(tried[b]),
                  share = 2 * moved_db * ShapeFit::kPerSquare;
      const float exchanged =
          kernel.best_blend(fits, share, errors_of(a), errors_of(b), cells) - share * moved_db;
      const float odds =
          std::clamp(exchanged - std::max({as_is, without[a], without[b]}), -kMostOdds, kMostOdds);
      votes.push_back({{tried[a], tried[b]}, odds});
    }
  }
}

}  // namespace wideep
