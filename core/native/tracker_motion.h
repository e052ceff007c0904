// The motion prior: where a device may be now, given where it may have been a moment ago.
#pragma once

#include <array>

#include "cells.h"

namespace wideep {

// A belief is [gait][N], of sum 1. The first gait is standing.
constexpr int kGaits = 3;

class Motion {
 public:
  explicit Motion(const Cells&);

  // The belief about a device that has only been seen to be somewhere in `posterior`.
  void begin(const float* posterior, float* belief) const;
  void advance(float elapsed_s, float* belief);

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
    float variance_m2;  // along one axis
  };

  Lattice lattice_of(float pitch_m) const;
  void blur(float variance_m2, float* mass);
  void add_blurred(const Lattice&, float share, const float* mass, float* out);

  const Cells& cells_;
  std::vector<Lattice> lattices_;  // each twice as coarse as the last; none without coordinates
  Aligned<float> at_corners_, before_;
};

}  // namespace wideep
