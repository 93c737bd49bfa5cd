#pragma once

#include <span>
#include <vector>

#include "cairn/registration.h"
#include "ndt/downsampled_scan.h"
#include "ndt/pair_cost.h"

namespace cairn {

// Semantic distribution-to-distribution NDT: a cell of the source is matched with the nearest
// cell of its own class in the target, from the coarsest level to the finest.
class SeNdt {
 public:
  // The squared Mahalanobis distance at which a pair scores half.
  static constexpr float kScoreWidth = 4;

  // Both must outlive this object.
  SeNdt(const CellLevels& source, const GridLevels& target) : source_(source), target_(target) {}

  // From now on, the source's cells are corrected by this.
  void SetCorrection(const Correction& correction) { correction_ = correction; }

  // Follows every guess on the coarsest level, and the best results on the middle one. Along a
  // direction that the scene leaves free, the result stays at its guess.
  Registration Search(std::span<const Pose> guesses);

  // From `level` down to the finest.
  Registration Refine(const Pose& guess, int level = 0) {
    const Registration result = Descend(level, guess);
    return level == 0 ? result : Refine(result.target_from_source, level - 1);
  }

  Registration Register(const Pose& guess) { return Refine(guess, kGridLevels - 1); }

  // What the last matches say about the sweep motion, whatever the pose: the derivatives of the
  // cost for a change of that twist, with the pose eliminated.
  PairCost SweepEvidence(const Pose& target_from_source) const;

  // The last matches, with the target's side relative to its origin.
  std::vector<Pair> LastPairs() const;

 private:
  enum Kind { kSound, kDoubtful, kGround };

  PairCost Evaluate(const Pose& grid_from_source, int phase_power) const;
  Registration Descend(int level, const Pose& guess);
  void Match(int level, const Pose& grid_from_source);

  const CellLevels& source_;
  const GridLevels& target_;
  Correction correction_;
  std::array<Pairs, 3> pairs_;  // By Kind.
  double ground_weight_ = 0;    // Of those matched.
};

// What competing results are compared by.
inline double Score(const Registration& match) {
  return std::sqrt(match.fit * match.structure_fit);
}

// A guess, and turns and shifts around it of about the coarsest level's reach.
std::vector<Pose> Spread(const Pose& guess, double shift_m);

}  // namespace cairn
