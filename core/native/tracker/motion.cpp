#include "tracker/motion.h"

#include <map>
#include <set>
#include <tuple>

namespace wideep {
namespace {

constexpr float kFinestPitchM = 1.4f;
constexpr float kCoarsestPitchM = 40;
// A lattice with nearly a square for each cell is too fine to join them.
constexpr float kMostSquaresPerCell = 0.7f;

}  // namespace

Motion::Motion(const Cells& cells) {
  if (std::isnan(cells.table.x[0])) return;
  for (float pitch_m = kFinestPitchM; pitch_m < kCoarsestPitchM; pitch_m *= std::sqrt(2.0f)) {
    Lattice lattice = lattice_of(cells, pitch_m);
    if (lattice.squares <= kMostSquaresPerCell * cells.count()) lattices_.push_back(std::move(lattice));
  }
}

Motion::Lattice Motion::lattice_of(const Cells& cells, float pitch_m) {
  const CellTable& table = cells.table;
  Lattice lattice{std::vector<Lattice::Stencil>(table.count), 0, 0, pitch_m * pitch_m / 3};
  std::map<std::tuple<int, double, double>, int32_t> numbers;
  std::set<int32_t> squares;
  std::vector<float> prior_at(4 * table.count, std::numeric_limits<float>::min());
  for (int cell = 0; cell < table.count; ++cell) {
    Lattice::Stencil& stencil = lattice.stencils[cell];
    const double u = table.x[cell] / pitch_m, v = table.y[cell] / pitch_m;
    for (int k = 0; k < 4; ++k) {
      const double column = std::floor(u) + k % 2, row = std::floor(v) + k / 2;
      stencil.corner[k] =
          numbers.try_emplace({table.storeys.label[cell], column, row}, numbers.size()).first->second;
      stencil.give[k] = float((1 - std::abs(u - column)) * (1 - std::abs(v - row)));
      prior_at[stencil.corner[k]] += stencil.take[k] = stencil.give[k] * cells.prior[cell];
    }
    squares.insert(stencil.corner[0]);
  }
  for (Lattice::Stencil& stencil : lattice.stencils) {
    for (int k = 0; k < 4; ++k) stencil.take[k] /= prior_at[stencil.corner[k]];
  }
  lattice.corners = int(numbers.size()), lattice.squares = int(squares.size());
  return lattice;
}

// The finest lattice that is wide enough moves just the share of the mass that gives the variance.
void Motion::spread(float variance_m2, float* posterior) {
  if (lattices_.empty()) return;
  const Lattice& lattice = *std::find_if(lattices_.begin(), lattices_.end() - 1,
                                         [&](const Lattice& one) { return one.variance_m2 >= variance_m2; });
  const float moved = std::min(1.0f, variance_m2 / lattice.variance_m2);
  float* at_corner = at_least(at_corners_, lattice.corners);
  std::fill_n(at_corner, lattice.corners, 0.0f);
  const float* mass = posterior;
  for (const Lattice::Stencil& stencil : lattice.stencils) {
    const float given = *mass++;
    for (int k = 0; k < 4; ++k) at_corner[stencil.corner[k]] += given * stencil.give[k];
  }
  for (const Lattice::Stencil& stencil : lattice.stencils) {
    float taken = 0;
    for (int k = 0; k < 4; ++k) taken += at_corner[stencil.corner[k]] * stencil.take[k];
    *posterior += moved * (taken - *posterior), ++posterior;
  }
}

}  // namespace wideep
