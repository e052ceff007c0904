// The motion prior: spreads a posterior over the cells that a device may have walked to since.
#pragma once

#include <array>

#include "cells.h"

namespace wideep {

class Motion {
 public:
  explicit Motion(const Cells&);

  // In place; the variance is along one axis. Rooms without coordinates have no neighbours, and stay as they
  // are.
  void spread(float variance_m2, float* posterior);

 private:
  // A blur in eight products a cell, however wide: each cell gives its mass to the corners of its square of
  // a lattice, and each corner shares it out again. It keeps all mass on its storey, and the prior as it is.
  struct Lattice {
    struct Stencil {
      std::array<int32_t, 4> corner;
      std::array<float, 4> give, take;
    };
    std::vector<Stencil> stencils;  // [N]
    int corners, squares;
    float variance_m2;
  };

  static Lattice lattice_of(const Cells&, float pitch_m);

  std::vector<Lattice> lattices_;  // each with twice the variance of the last
  Aligned<float> at_corners_;
};

}  // namespace wideep
