#pragma once

#include "cairn/options.h"
#include "cairn/pose.h"
#include "cairn/scan.h"

namespace cairn {

// The result of SE-NDT, with its evidence.
struct Registration {
  Pose target_from_source = Pose::Identity();
  // Of a motion of the source in its own frame.
  Matrix6d covariance = Matrix6d::Identity();
  // From 0 to 1: how well the source's cells lie on the target's. Cells without a match count 0,
  // unless they are ground.
  double fit = 0;
  // The same without the ground. That fits at a wrong place too, so this tells a wrong match
  // better.
  double structure_fit = 0;
  // From 0 to 1/3: the share of the surfaces' information on the position that lies in its weakest
  // direction. It is near 0 in a tunnel or on a plain.
  double weakest_share = 0;
};

// Labels both scans as `options` say, and aligns them class by class, starting from `guess`.
Registration RegisterScans(const Scan& source, const Scan& target,
                           const Pose& guess = Pose::Identity(), const Options& options = {});

}  // namespace cairn
