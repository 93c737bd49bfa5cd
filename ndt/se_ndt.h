#pragma once

#include <cmath>
#include <vector>

#include "ndt/downsampled_scan.h"
#include "ndt/observability.h"
#include "ndt/pair_cost.h"

namespace cairn {

// As Registration::fit and Registration::structure_fit.
struct Fit {
  double all = 0;
  double structure = 0;
  // Of the cells off the ground that have a match: their weight, and their summed score.
  double matched = 0;
  double matched_score = 0;

  // What competing poses are compared by.
  double Score() const { return std::sqrt(all * structure); }
  // The mean score of those cells. Where they are few, it tends to `expected`.
  double Precision(double expected) const {
    constexpr double kFewCells = 10;
    return (matched_score + kFewCells * expected) / (matched + kFewCells);
  }
};

// Semantic distribution-to-distribution NDT, as a measurement: a cell of the source is associated
// with the nearest cell of its own class in the target, and the pairs' cost is linearised.
class SeNdt {
 public:
  enum class Use {
    // The information is that of the pose in the target, with all of that one's errors.
    kRegistration,
    // Errors that the next scan shares are left out, since the map's frame takes them up. Both
    // sides' detail is used.
    kFilter,
  };

  // Both must outlive this object.
  SeNdt(const CellLevels& source, const GridLevels& target, Use use = Use::kRegistration)
      : source_(source), target_(target), use_(use) {}

  const GridLevels& target() const { return target_; }

  // The associations that follow correct the source's cells by this.
  void SetCorrection(const Correction& correction) { correction_ = correction; }

  // After the source's cells have been replaced.
  void ForgetMatches() { matched_cells_ = nullptr; }

  void Associate(int level, const Pose& target_from_source);

  // Of the last association, for a motion of the source in its own frame.
  struct Linearization {
    Matrix6d information = Matrix6d::Zero();
    Vector6d gradient = Vector6d::Zero();
    Fit fit;
  };
  // `phase_power` is as for EvaluatePairs.
  Linearization Linearize(const Pose& target_from_source, int phase_power = 0) const;

  // The same for Use::kRegistration. The last association must have been on the finest level.
  Linearization LinearizePlainly(const Pose& target_from_source);

  // Which motions the last association can tell. It must have been on the finest level.
  Observability Observe(const Pose& target_from_source) const;

  // The last association, with the target's side relative to its origin.
  std::vector<Pair> LastPairs() const;

 private:
  enum Kind { kStructure, kGround };

  // A source cell's nearest in the target's grid, and in its detail.
  struct Candidates {
    NdtGrid::Index cell = NdtGrid::kNone;
    NdtGrid::Index detail = NdtGrid::kNone;

    bool operator==(const Candidates&) const = default;
  };

  struct Found {
    Pair pair;
    const Distribution* target = nullptr;  // Without one, there is no pair.
    Candidates among;  // While they stay the same, so does all but the source's mean.
  };

  void Shape(int level, const Cell& cell, const Distribution& target, bool is_line,
             Pair& pair) const;
  void Pick(int level, const Cell& cell, Found& found) const;
  // For these of the matched cells, each by itself.
  void FindPairs(int level, const Eigen::Isometry3f& pose, size_t first, size_t end);
  double Overconfidence() const;
  Pose InGrid(const Pose& target_from_source) const {
    return Eigen::Translation3d(-target_.origin) * target_from_source;
  }

  const CellLevels& source_;
  const GridLevels& target_;
  Use use_;
  Correction correction_;
  std::array<Pairs, 2> pairs_;                              // By Kind.
  std::array<std::vector<const Distribution*>, 2> shapes_;  // The pairs' cells in the target.
  // Of each of the source's cells: its mean in the target, its match there, and its pair.
  std::vector<Eigen::Vector3f> moved_;
  std::vector<NdtGrid::Match> matches_;
  std::vector<NdtGrid::Match> detail_matches_;
  std::vector<Found> found_;
  const std::vector<Cell>* matched_cells_ = nullptr;
  // Of the cells that count in the fit: ground only where it has a match.
  double weight_ = 0;
  double structure_weight_ = 0;
  double matched_weight_ = 0;
};

}  // namespace cairn
