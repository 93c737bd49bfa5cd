#pragma once

#include <vector>

#include "cairn/pose.h"

namespace cairn {

// Motions from a predicted pose, such that registration reaches the true one from one of them.
struct Seeds {
  // `cell_m` is the size of the coarsest cells.
  Seeds(const Matrix6d& covariance, double cell_m, size_t most);

  std::vector<Vector6d> motions;  // The likeliest first.
  bool is_complete = true;        // Whether they cover three standard deviations.
  double extent = 0;              // Of those, in reaches of the coarsest level.
};

}  // namespace cairn
