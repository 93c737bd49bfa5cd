#pragma once

#include <cstddef>
#include <vector>

#include "cairn/pose.h"
#include "geometry/distribution.h"

namespace cairn {

// Two matched distributions, each in its own frame. Their covariances' sum is positive definite.
struct Pair {
  Eigen::Vector3f source_mean;
  Symmetric3f source_covariance;
  Eigen::Vector3f target_mean;
  Symmetric3f target_covariance;
  float phase = 0;
  float weight = 1;
};

// Pairs, with one column of each quantity for the vector unit.
class Pairs {
 public:
  static constexpr size_t kChunk = 16;  // Pairs whose columns lie together.
  enum Column : size_t {
    kSourceMean = 0,
    kSourceCovariance = 3,
    kTargetMean = 9,
    kTargetCovariance = 12,
    kPhase = 18,
    kWeight = 19,  // Zero in an unused lane.
    kColumns = 20,
  };

  void Clear() {
    values_.clear();
    size_ = 0;
  }

  void Add(const Pair& pair);
  Pair operator[](size_t index) const;

  size_t size() const { return size_; }
  const std::vector<float>& values() const { return values_; }

 private:
  std::vector<float> values_;
  size_t size_ = 0;
};

// The squared Mahalanobis distance at which a pair scores half.
inline constexpr float kScoreWidth = 4;

// The distribution-to-distribution score. With r the difference of the means, both in the source's
// frame, and m = r^T (C_source + C_target)^-1 r, a pair scores its weight times 1 / (1 + m / k).
// That has the peak of NDT's Gaussian and longer tails, which draw in a poor first guess.
struct PairCost {
  double score = 0;
  // Of -k/2 times the score, for a motion Exp(delta) of the source in its own frame. The gradient
  // is exact; the Hessian is Gauss-Newton's.
  Vector6d gradient = Vector6d::Zero();
  Matrix6d hessian = Matrix6d::Zero();

  PairCost operator+(const PairCost& other) const {
    return {score + other.score, gradient + other.gradient, hessian + other.hessian};
  }
};

// With a `phase_power` of 1 or 2, each pair's terms are also multiplied by its phase or by its
// square. Those sums are the derivatives for a motion that grows through the sweep.
PairCost EvaluatePairs(const Pairs& pairs, const Pose& target_from_source, float k,
                       int phase_power = 0);

}  // namespace cairn
