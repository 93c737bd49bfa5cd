#pragma once

#include <span>
#include <vector>

#include "odometry/scan_update.h"
#include "odometry/usual_fit.h"

namespace cairn {

// One account of how the sensor may have moved since the last scan.
struct MotionHypothesis {
  Prediction prediction;
  const InertialMotion* imu = nullptr;  // If it rests on the readings.
  bool is_measured = false;             // By the IMU or other odometry.
  double log_weight = 0;                // How likely it is beforehand.
  double trust = 0;  // The log odds that its error is normal, and has no long tails.
};

// A pose that a scan may have, weighed by fit and prior together.
struct Finding {
  const MotionHypothesis* motion = nullptr;
  Hypothesis match;

  double LogPrior() const {
    return motion->log_weight + match.log_prior - std::min(motion->trust, match.chi2 / 2);
  }
  double LogPosterior() const {
    return LogPrior() + LogLikelihood(match.fit.Score() * match.fit.Precision(0.5));
  }
};

struct Findings {
  const Finding& best() const { return *std::ranges::max_element(all, {}, &Finding::LogPosterior); }

  std::vector<Finding> all;
  // Of the first account of the motion: as Seeds::extent, and whether it may hold look-alikes.
  double extent = 0;
  bool is_wide = false;
};

// Registers the scan where each account of the motion puts it, in their order, and then ever more
// widely across their covariances, until it fits as usual.
Findings Search(const DownsampledScan& scan, const GridLevels& map,
                std::span<const MotionHypothesis> motions, SweepModel sweep, const History& history,
                const UsualFit& usual);

}  // namespace cairn
