// Evidence on the sources is counted in places, not in scans: one spot can be 15 dB off the map for as long
// as a device stands on it.
#pragma once

#include <array>
#include <utility>

#include "kernels/kernel.h"
#include "tracker/spot.h"

namespace wideep {

constexpr int kLeastPlaces = 6;  // for any finding
constexpr float kLeastStayS = 2;

inline float weight_at_place_s(float elapsed_s) { return std::min(elapsed_s, kLeastStayS / 2); }

// Lets something happen once in the least stay, however many devices ask. A file's time may step back.
class Throttle {
 public:
  bool allows(double time_s) {
    if (std::abs(time_s - last_s_) < kLeastStayS) return false;
    last_s_ = time_s;
    return true;
  }

 private:
  double last_s_ = -kInfinity;
};

// Thins a crowd's scans evenly, since a place remembers only its last few dozen.
class Sampler {
 public:
  bool takes(double time_s) {
    if (recount_.allows(time_s)) stride_ = std::exchange(scans_, 0) / kMostScans + 1;
    return scans_++ % stride_ == 0;
  }

 private:
  static constexpr size_t kMostScans = 200;  // in the least stay

  Throttle recount_;
  size_t scans_ = 0, stride_ = 1;
};

// The latest places where devices have been. A Place begins with its `spot`.
template <class Place>
class Places {
 public:
  static constexpr int kCount = 12;

  // Null if it is new and has to wait: a crowd must not push each place out before it has said anything.
  Place* at(double time_s, Spot spot) {
    for (Place& place : places_) {
      if (place.spot.is_near(spot)) return &place;
    }
    if (!admission_.allows(time_s)) return nullptr;
    Place& place = places_[oldest_] = {spot};
    oldest_ = (oldest_ + 1) % kCount;
    return &place;
  }

  auto begin() { return places_.begin(); }
  auto end() { return places_.end(); }

 private:
  std::array<Place, kCount> places_;
  int oldest_ = 0;
  Throttle admission_;
};

}  // namespace wideep
