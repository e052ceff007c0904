#include "tracker_motion.h"

#include <map>
#include <numeric>
#include <set>

namespace wideep {
namespace {

struct Gait {
  float spread_m;  // of one second's step, along one axis
  float lasts_s;   // until the gait is drawn afresh
  float share;     // of those draws
};
constexpr Gait kGait[kGaits] = {{0, 10, 0.2f}, {0.8f, 20, 0.65f}, {2, 15, 0.15f}};

// How often a device turns up where no walk leads: out of a lift, or after we were wrong.
constexpr float kJumpsPerS = 1e-3f;
// The same for a moving device among rooms whose layout is not known.
constexpr float kRoomsPerS = 0.02f;

constexpr float kFinestPitchM = 1.4f;
constexpr float kCoarsestPitchM = 200;

}  // namespace

Motion::Motion(const Cells& cells) : cells_(cells), before_(cells.count()) {
  if (std::isnan(cells.table.x[0])) return;
  // A lattice that is finer than the cells would join none of them.
  float pitch_m = kFinestPitchM;
  while (pitch_m < kCoarsestPitchM && lattice_of(pitch_m).squares > 0.7f * cells.count()) pitch_m *= 1.25f;
  do {
    lattices_.push_back(lattice_of(pitch_m));
  } while ((pitch_m *= 2) < kCoarsestPitchM);
}

Motion::Lattice Motion::lattice_of(float pitch_m) const {
  const CellTable& table = cells_.table;
  Lattice lattice{std::vector<Lattice::Stencil>(table.count), 0, 0, pitch_m * pitch_m / 3};
  std::map<std::tuple<int, double, double>, int32_t> numbers;
  std::set<int32_t> squares;
  std::vector<float> prior_at(4 * table.count, std::numeric_limits<float>::min());
  for (int cell = 0; cell < table.count; ++cell) {
    Lattice::Stencil& stencil = lattice.stencils[cell];
    const double u = table.x[cell] / pitch_m, v = table.y[cell] / pitch_m;
    for (int k = 0; k < 4; ++k) {
      const double column = std::floor(u) + k % 2, row = std::floor(v) + k / 2;
      stencil.corner[k] = numbers.try_emplace({table.storeys.label[cell], column, row}, numbers.size()).first->second;
      stencil.give[k] = float((1 - std::abs(u - column)) * (1 - std::abs(v - row)));
      prior_at[stencil.corner[k]] += stencil.take[k] = stencil.give[k] * cells_.prior[cell];
    }
    squares.insert(stencil.corner[0]);
  }
  for (Lattice::Stencil& stencil : lattice.stencils) {
    for (int k = 0; k < 4; ++k) stencil.take[k] /= prior_at[stencil.corner[k]];
  }
  lattice.corners = int(numbers.size()), lattice.squares = int(squares.size());
  return lattice;
}

void Motion::begin(const float* posterior, float* belief) const {
  for (const Gait& gait : kGait) {
    for (int cell = 0; cell < cells_.count(); ++cell) *belief++ = gait.share * posterior[cell];
  }
}

void Motion::advance(float elapsed_s, float* belief) {
  const int cells = cells_.count();
  const float* prior = cells_.prior.data();
  const float stays = std::exp(-kJumpsPerS * elapsed_s);
  float keeps[kGaits];
  for (int gait = 0; gait < kGaits; ++gait) keeps[gait] = stays * std::exp(-elapsed_s / kGait[gait].lasts_s);
#pragma omp simd
  for (int i = 0; i < cells; ++i) {
    float redrawn = (1 - stays) * prior[i];
    WIDEEP_UNROLL
    for (int gait = 0; gait < kGaits; ++gait) redrawn += (stays - keeps[gait]) * belief[gait * cells + i];
    WIDEEP_UNROLL
    for (int gait = 0; gait < kGaits; ++gait) {
      belief[gait * cells + i] = keeps[gait] * belief[gait * cells + i] + kGait[gait].share * redrawn;
    }
  }
  for (int gait = 1; gait < kGaits; ++gait) {
    float* mass = belief + gait * cells;
    if (!lattices_.empty()) {
      blur(kGait[gait].spread_m * kGait[gait].spread_m * elapsed_s, mass);
      continue;
    }
    const float remains = std::exp(-kRoomsPerS * elapsed_s);
    const float leaving = (1 - remains) * std::accumulate(mass, mass + cells, 0.0f);
    for (int i = 0; i < cells; ++i) mass[i] = remains * mass[i] + leaving * prior[i];
  }
}

// Mixes the two blurs that bracket the variance. Below the finest, the other is no blur at all.
void Motion::blur(float variance_m2, float* mass) {
  size_t wider = 0;
  while (wider + 1 < lattices_.size() && lattices_[wider].variance_m2 < variance_m2) ++wider;
  const float least_m2 = wider ? lattices_[wider - 1].variance_m2 : 0;
  const float share = std::min(1.0f, (variance_m2 - least_m2) / (lattices_[wider].variance_m2 - least_m2));
  const float unmoved = wider ? 0 : 1 - share;
  const int cells = cells_.count();
  float* before = before_.data();
#pragma omp simd
  for (int i = 0; i < cells; ++i) before[i] = mass[i], mass[i] *= unmoved;
  add_blurred(lattices_[wider], share, before, mass);
  if (wider) add_blurred(lattices_[wider - 1], 1 - share, before, mass);
}

void Motion::add_blurred(const Lattice& lattice, float share, const float* mass, float* out) {
  float* at_corner = at_least(at_corners_, lattice.corners);
  std::fill_n(at_corner, lattice.corners, 0.0f);
  for (const Lattice::Stencil& stencil : lattice.stencils) {
    const float given = share * *mass++;
    for (int k = 0; k < 4; ++k) at_corner[stencil.corner[k]] += given * stencil.give[k];
  }
  for (const Lattice::Stencil& stencil : lattice.stencils) {
    float taken = 0;
    for (int k = 0; k < 4; ++k) taken += at_corner[stencil.corner[k]] * stencil.take[k];
    *out++ += taken;
  }
}

}  // namespace wideep
