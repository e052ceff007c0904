#include "tracker.h"

#include <utility>

namespace wideep {
namespace {

constexpr size_t kRound = 96;  // scans that are scored together

// Scans this close share their errors, so each counts for less than a whole.
constexpr float kCorrelatedS = 1;
// One second's scan can make a place no less likely than e to the minus this: it may be a freak.
constexpr float kMostEvidence = 9;
// A level that drops and is back within this time is a fade.
constexpr float kFadeS = 0.75f;
constexpr float kMisfitS = 2;
constexpr float kLeastStepS = 0.05f;
constexpr float kJitterS = 0.5f;  // a longer step back in time begins a new track
constexpr float kTrackRadius = 1;

// Each second adds the log-odds of the likeliest label over the held one, less `margin`, to the evidence.
struct Hysteresis {
  float margin, threshold;
};
constexpr Hysteresis kStorey = {1, 6};
constexpr Hysteresis kZone = {0.3f, 0.5f};
constexpr float kLeastShare = 0.005f;  // bounds the odds of one scan
constexpr float kLongestVoteS = 5;

void vote(Held& held, const Labelling& labelling, const float* posterior, Hysteresis rule, float elapsed_s,
          float* mass) {
  std::fill_n(mass, labelling.labels(), 0.0f);
  for (const Labelling::Run& run : labelling.runs) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = run.begin; i < run.end; ++i) sum += posterior[i];
    mass[run.label] += sum;
  }
  const int best = int(std::max_element(mass, mass + labelling.labels()) - mass);
  if (held.label >= 0 && mass[held.label] > 0) {
    const float odds = std::log(mass[best] / std::max(mass[held.label], kLeastShare * mass[best]));
    held.evidence = std::max(0.0f, held.evidence + std::min(elapsed_s, kLongestVoteS) * (odds - rule.margin));
    if (held.evidence <= rule.threshold) return;
  }
  held = {best, 0};
}

// The moving mean of two levels in milliwatts, where a fade counts for little.
float fill_fade(float now_dbm, float before_dbm, float carried) {
  constexpr float kPerDb = 0.23025851f;  // ln(10) / 10
  return now_dbm + std::log(1 - carried + carried * std::exp((before_dbm - now_dbm) * kPerDb)) / kPerDb;
}

float elapsed_s(const Device& device, double time_s) {
  return device.track.scans ? std::max(float(time_s - device.heard_s), kLeastStepS) : kInfinity;
}

}  // namespace

Tracker::Tracker(const Localizer& localizer, RadioMap map, int last_n, Overrides defaults)
    : localizer_(localizer),
      last_n_(last_n),
      defaults_(defaults),
      motion_(cells()),
      residuals_(std::move(map)),
      drift_(localizer.sources()),
      posterior_(cells().count()),
      weights_(size_t(std::max(last_n, 1)) * cells().count()),
      rss_dbm_(kRound * localizer.sources()),
      offline_(kRound * localizer.sources()) {}

Device& Tracker::device(size_t slot) {
  if (slot >= devices_.size()) devices_.resize(slot + 1);
  return devices_[slot];
}

float Tracker::offset_db(const Device& device) const {
  return device.overrides.offset_db.value_or(defaults_.offset_db.value_or(device.offset.applied_db()));
}

// Whether the silence up to now changes the device's state.
bool Tracker::age(Device& device, double now_s) const {
  if (!device.track.present()) return false;
  const Overrides& own = device.overrides;
  const float stale_s = own.stale_s.value_or(defaults_.stale_s.value_or(device.rhythm.stale_s()));
  const float away_s = own.away_s.value_or(defaults_.away_s.value_or(std::max(device.rhythm.away_s(), stale_s)));
  Fix& fix = device.track.fix;
  if (now_s - device.heard_s > away_s) {
    device.track = {};
    fix = nowhere(kAway);
    return true;
  }
  if (now_s - device.heard_s <= stale_s || fix.state == kStale) return false;
  fix.state = kStale, fix.sources = 0;
  return true;
}

void Tracker::expire(double now_s, std::vector<int32_t>& slots, std::vector<Fix>& fixes) {
  for (size_t slot = 0; slot < devices_.size(); ++slot) {
    if (age(devices_[slot], now_s)) slots.push_back(int32_t(slot)), fixes.push_back(devices_[slot].track.fix);
  }
}

// A scan is prepared with what the device's last one taught, so a round holds no device twice.
void Tracker::update(const Rows& rows, const Scorer& scorer, Fix* out) {
  const size_t sources = localizer_.sources();
  bool* offline = reinterpret_cast<bool*>(offline_.data());
  for (size_t first = 0, count; first < rows.scans.count; first += count) {
    ++round_;
    for (count = 0; count < kRound && first + count < rows.scans.count; ++count) {
      if (std::exchange(device(rows.slot[first + count]).round, round_) == round_) break;
      prepare(rows, first + count, &rss_dbm_[count * sources], offline + count * sources);
    }
    Batch batch{count, rss_dbm_.data(), offline, sources, nullptr};
    if (scorer) batch.distance = scorer(batch);
    localizer_.score_each(batch, kInfinity, [&](size_t scan, const Evidence& evidence) {
      const size_t row = first + scan;
      out[row] = step(rows, row, evidence);
      if (rows.ends && rows.ends[row]) devices_[rows.slot[row]].track = {};
    });
  }
}

// The scan as the bank should see it: fades filled, at the survey's strength, and drifted sources masked.
void Tracker::prepare(const Rows& rows, size_t row, float* rss_dbm, bool* offline) {
  const int sources = localizer_.sources();
  Device& device = devices_[rows.slot[row]];
  age(device, rows.time_s[row]);
  if (rows.time_s[row] < device.heard_s - kJitterS) device.track = {};

  const float* given_dbm = rows.scans.rss_dbm + row * sources;
  const bool* said = rows.scans.offline ? rows.scans.offline + row * rows.scans.offline_stride : nullptr;
  const float carried = last_n_ ? 0 : std::exp(-elapsed_s(device, rows.time_s[row]) / kFadeS);
  const float offset = offset_db(device);
  // A device that only drifted sources hear is still present.
  const std::vector<uint8_t>& masked = drift_.masked();
  bool may_mask = false;
  for (int source = 0; source < sources && !may_mask; ++source) {
    may_mask = given_dbm[source] > kSilenceDbm && !masked[source] && !(said && said[source]);
  }
  float* before_dbm = at_least(device.track.rss_dbm, sources);
  for (int source = 0; source < sources; ++source) {
    offline[source] = (may_mask && masked[source]) || (said && said[source]);
    float dbm = offline[source] ? kSilenceDbm : given_dbm[source];
    if (carried > 0.02f && dbm > kSilenceDbm && before_dbm[source] > kSilenceDbm) {
      dbm = fill_fade(dbm, before_dbm[source], carried);
    }
    before_dbm[source] = dbm;
    rss_dbm[source] = dbm > kSilenceDbm ? dbm - offset : kSilenceDbm;
  }
}

Fix Tracker::step(const Rows& rows, size_t row, const Evidence& evidence) {
  Device& device = devices_[rows.slot[row]];
  Track& track = device.track;
  if (evidence.heard == 0) {
    track.fix.sources = 0;
    return track.fix;
  }
  const double time_s = rows.time_s[row];
  const float elapsed = elapsed_s(device, time_s);
  if (time_s > device.heard_s) device.rhythm.learn(float(time_s - device.heard_s));
  device.heard_s = time_s;
  if (last_n_) {
    remember(track, evidence);
    return track.fix = cells().fix(posterior(track), evidence);
  }
  filter(track, evidence, elapsed);
  posterior(track);
  track.fix = steady_fix(track, evidence, elapsed);
  learn(device, rows, row, elapsed);
  return track.fix;
}

// Bayes' rule, with the last belief, moved on, as the prior.
void Tracker::filter(Track& track, const Evidence& evidence, float elapsed_s) {
  const int count = cells().count();
  float *belief = at_least(track.belief, kGaits * count), *weight = weights_.data();
  if (track.scans++ == 0) {
    cells().posterior(evidence, weight);
    motion_.begin(weight, belief);
    return;
  }
  motion_.advance(elapsed_s, belief);
  const float power = -std::expm1(-elapsed_s / kCorrelatedS);
  const float least = std::exp(-kMostEvidence * std::clamp(elapsed_s, 1.0f, 3.0f));
  cells().log_likelihood(evidence.distance, cells().width(evidence.variance), weight);
#pragma omp simd
  for (int i = 0; i < count; ++i) weight[i] *= power;
  cells().kernel->exponentiate(weight, count, kEveryCell);
  float sum = 0;
  for (float* mass = belief; mass < belief + kGaits * count; mass += count) {
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; ++i) sum += mass[i] *= weight[i] + least;
  }
  const float share = 1 / sum;
#pragma omp simd
  for (int i = 0; i < kGaits * count; ++i) belief[i] *= share;
}

// Distances are kept, not likelihoods, because the kernel's width depends on all n scans.
void Tracker::remember(Track& track, const Evidence& evidence) const {
  const size_t count = cells().count();
  float* kept = at_least(track.belief, last_n_ * (count + 2)) + track.scans++ % last_n_ * (count + 2);
  std::copy_n(evidence.distance, count, kept);
  int sum = 0, online = 0;
  for (int source = 0; source < localizer_.sources(); ++source) {
    if (evidence.level[source] != kOffline) sum += evidence.level[source], ++online;
  }
  kept[count] = float(sum) / online / kOne, kept[count + 1] = evidence.variance;
}

const float* Tracker::posterior(const Track& track) {
  if (track.belief.empty()) return nullptr;
  const size_t count = cells().count();
  float* out = posterior_.data();
  const float* parts = track.belief.data();
  size_t rows = kGaits;
  float share = 1;
  if (last_n_) {
    rows = size_t(std::min<int64_t>(track.scans, last_n_));
    float mean = 0, power = 0;
    for (const float* moments = parts + count; moments < parts + rows * (count + 2); moments += count + 2) {
      mean += moments[0] / rows, power += (moments[0] * moments[0] + moments[1]) / rows;
    }
    const float rate = 1 / cells().width(power - mean * mean);
    const float* start = cells().log_start.data();
    for (size_t row = 0; row < rows; ++row) {
      const float* distance = parts + row * (count + 2);
      for (size_t i = 0; i < count; ++i) weights_[row * count + i] = start[i] - distance[i] * rate;
    }
    share = 1 / cells().kernel->exponentiate(weights_.data(), int(rows * count), kEveryCell);
    parts = weights_.data();
  }
  std::fill_n(out, count, 0.0f);
  for (size_t row = 0; row < rows; ++row, parts += count) {
#pragma omp simd
    for (size_t i = 0; i < count; ++i) out[i] += share * parts[i];
  }
  return out;
}

// The fix for `posterior_`, with the storey, zone and state held against flicker.
Fix Tracker::steady_fix(Track& track, const Evidence& evidence, float elapsed_s) {
  const CellTable& table = cells().table;
  float* posterior = posterior_.data();
  const int storey_before = track.storey.label;
  vote(track.storey, table.storeys, posterior, kStorey, elapsed_s, weights_.data());
  if (track.storey.label != storey_before) track.zone = {};
  for (const Labelling::Run& run : table.storeys.runs) {
    if (run.label != track.storey.label) std::fill(posterior + run.begin, posterior + run.end, 0.0f);
  }
  vote(track.zone, table.zones, posterior, kZone, elapsed_s, weights_.data());

  Fix fix = cells().fix(posterior, evidence);
  fix.zone_cell = table.zones.first[track.zone.label];
  fix.radius_m *= kTrackRadius;
  track.misfit += ((fix.state == kUnknown) - track.misfit) * -std::expm1(-elapsed_s / kMisfitS);
  fix.state = track.misfit > (track.fix.state == kUnknown ? 0.3f : 0.7f) ? kUnknown : kLive;
  return fix;
}

void Tracker::learn(Device& device, const Rows& rows, size_t row, float elapsed_s) {
  const Batch& scans = rows.scans;
  const bool* offline = scans.offline ? scans.offline + row * scans.offline_stride : nullptr;
  const float* rss_dbm = scans.rss_dbm + row * localizer_.sources();
  if (!residuals_.measure(posterior_.data(), rss_dbm, offline, offset_db(device))) return;
  device.offset.learn(residuals_.excess_db(), elapsed_s);
  const Fix& fix = device.track.fix;
  const int area = std::isnan(fix.x) ? fix.zone_cell : fix.storey_cell;
  const DriftWatch::Spot spot{float(fix.x - cells().origin_x), float(fix.y - cells().origin_y), area};
  drift_.observe(rows.time_s[row], elapsed_s, spot, residuals_.each());
}

void Tracker::inherit(Tracker& old, const int32_t* heir) {
  const int count = cells().count(), old_count = old.cells().count();
  const CellTable& table = cells().table;
  devices_ = std::move(old.devices_), round_ = old.round_;
  for (Device& device : devices_) {
    const Track before = std::exchange(device.track, {});
    Track& track = device.track;
    track.fix = before.fix, track.misfit = before.misfit;
    if (!before.present()) continue;
    // The cell that has the most of the held zone's mass stands for the zone, which may have been redrawn.
    const Aligned<int32_t>& old_zone = old.cells().table.zones.label;
    const float* posterior = old.posterior(before);
    int anchor = before.fix.zone_cell;
    for (int i = 0; posterior && i < old_count; ++i) {
      if (old_zone[i] == old_zone[anchor] && posterior[i] > posterior[anchor]) anchor = i;
    }
    const int cell = track.fix.storey_cell = track.fix.zone_cell = heir[anchor];
    track.storey.label = table.storeys.label[cell], track.zone.label = table.zones.label[cell];
    if (last_n_ || old.last_n_ || !posterior) continue;
    track.scans = before.scans;
    track.belief.resize(kGaits * count);
    for (int gait = 0; gait < kGaits; ++gait) {
      for (int i = 0; i < old_count; ++i) track.belief[gait * count + heir[i]] += before.belief[gait * old_count + i];
    }
  }
}

}  // namespace wideep
