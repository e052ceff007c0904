// Where a fix was, as far as the radio's errors go: nearby spots share theirs, and distant ones do not.
#pragma once

namespace wideep {

struct Spot {
  float x = 0, y = 0;  // NaN in a model of rooms alone
  int area = -1;       // the storey, or there the room

  bool is_near(const Spot& other) const {
    constexpr float kApartM = 3;
    const float dx = x - other.x, dy = y - other.y;
    return area == other.area && !(dx * dx + dy * dy > kApartM * kApartM);
  }
};

}  // namespace wideep
