#pragma once

#include <cstdint>

#include "geometry/distribution.h"

namespace cairn {

// An index into the class set, or one of the two values below.
using Label = uint8_t;
inline constexpr Label kAnyClass = 255;  // Not known: matches by geometry alone.
inline constexpr Label kIgnored = 254;   // Left out of registration and the map.

inline bool MayBeSameClass(Label a, Label b) { return a == b || a == kAnyClass || b == kAnyClass; }

// Boyer and Moore's vote: `leader` ends as the label of the majority, if there is one.
template <class Count>
void Vote(Label label, Count weight, Label& leader, Count& lead) {
  lead += label == leader ? weight : -weight;
  if (lead >= 0) return;
  leader = label;
  lead = -lead;
}

// What one view says of a point, however unsure: its likeliest class, and by how much that raises
// the class's log odds. Views add up.
struct ClassVote {
  static constexpr int kSure = 32;  // The evidence of the option `min_confidence`.

  Label label = kAnyClass;
  uint8_t evidence = 0;
};

// What SE-NDT, the map and the histograms work on: the points of one class in one voxel.
struct Cell {
  Distribution shape;
  Label label = kAnyClass;
  bool is_ground = false;  // In a scan: whether it lies in the GroundPlane.
  float phase = 0;         // In a scan: when in the sweep it was measured, from -0.5 to 0.5.
  float weight = 1;        // In a scan: how much it counts in registration.
};

}  // namespace cairn
