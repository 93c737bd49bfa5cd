#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "cairn/registration.h"
#include "geometry/lie.h"
#include "ndt/se_ndt.h"

namespace cairn {

// Gauss-Newton on SE-NDT's cost, from the coarsest level to the finest.

// A normal distribution of a pose, over motions in its own frame.
struct PosePrior {
  Pose mean = Pose::Identity();
  Matrix6d information = Matrix6d::Zero();
};

// How far a motion moves the scene.
inline double Reach(const Vector6d& motion) {
  constexpr double kLeverM = 15;
  return motion.head<3>().norm() + kLeverM * motion.tail<3>().norm();
}

// Associates and descends in turns, until the pose settles on this level. `linearize(pose)` gives
// the last association's cost, and `conclude(pose)` may adjust the pose after each descent. That
// returns how far it has moved the scene apart from the pose.
template <class Linearize, class Conclude>
Fit Descend(SeNdt& ndt, int level, const PosePrior& prior, Pose& pose, const Linearize& linearize,
            const Conclude& conclude) {
  constexpr std::array<int, kGridLevels> kRounds = {4, 5, 10};
  constexpr std::array<double, kGridLevels> kSettledCells = {0.02, 0.05, 0.04};
  constexpr int kStepsPerRound = 5;  // A step costs a tenth of an association.
  const double settled_m = kSettledCells[level] * ndt.target().grids[level].cell_m();
  Fit fit;
  for (int round = 0; round < kRounds[level]; ++round) {
    const Pose start = pose;
    ndt.Associate(level, pose);
    for (int i = 0; i < kStepsPerRound; ++i) {
      const SeNdt::Linearization cost = linearize(pose);
      const Vector6d step =
          -Solve(cost.information + prior.information,
                 cost.gradient + prior.information * Log(prior.mean.inverse() * pose));
      pose = pose * Exp(step);
      fit = cost.fit;
      if (Reach(step) < settled_m / 30) break;
    }
    const double also_m = conclude(pose);
    if (Reach(Log(start.inverse() * pose)) + also_m < settled_m) break;
  }
  pose = Normalized(pose);
  return fit;
}

// Of a registration with this information. It is finite along a free direction too.
Matrix6d CovarianceOf(const Matrix6d& information);

struct ScoredPose {
  Pose target_from_source = Pose::Identity();
  double score = 0;
};

// The best few, without those that a better one lies too near to be told from.
std::vector<ScoredPose> Finalists(std::vector<ScoredPose> candidates, size_t most, double apart_m);

// For two clouds with no prior but guesses. Along a direction that the scene leaves free, the
// result stays at its guess.

// On the finest level alone.
Registration Refine(SeNdt& ndt, const Pose& guess);

// Follows every guess on the coarsest level, the best results on the middle one, and the best of
// those on the finest.
Registration Register(SeNdt& ndt, std::span<const Pose> guesses);

}  // namespace cairn
