#pragma once

#include "odometry/search.h"

namespace cairn {

// What a scan was found to say.
struct Verdict : Finding {
  bool is_lost = false;
  bool may_be_right = false;           // Even if it is lost, the match is then the best guess.
  bool is_uncertain = false;           // It has rivals, or fits worse than right poses do.
  bool is_sudden = false;              // It fits well, far from where the motion should have led.
  Matrix6d rivals = Matrix6d::Zero();  // Their spread.
};

// Picks the winner, and weighs it against its rivals and against the scan not being in the map.
// `first` is the likeliest account of the motion.
Verdict Judge(const Findings& found, const MotionHypothesis& first, const UsualFit& usual,
              const Pose& odom_from_fitted);

}  // namespace cairn
