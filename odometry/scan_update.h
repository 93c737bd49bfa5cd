#pragma once

#include <vector>

#include "ndt/alignment.h"
#include "odometry/deskew.h"

namespace cairn {

// A pose and twist on which a scan and a prediction agree best, among those nearby.
struct Hypothesis {
  Pose odom_from_scan = Pose::Identity();
  Vector12d change = Vector12d::Zero();       // From the prediction.
  Matrix12d information = Matrix12d::Zero();  // The scan's, without what is false.
  Matrix6d claimed = Matrix6d::Zero();        // On the pose, with what is false.
  // As a plain registration would have them, which loops are compared with.
  double plain_fit = 0;
  Matrix6d plain_covariance = Matrix6d::Identity();
  std::vector<Observability::WeakMotion> weak;
  Fit fit;
  Vector6d innovation = Vector6d::Zero();  // To where the scan alone would put the pose.
  double chi2 = 0;                         // Of that.
  // The logarithm of the density that the prediction gives it, relative to a perfect one.
  double log_prior = 0;
};

// A measurement whose covariance grows by `slack` has its information and gradient multiplied by
// this.
Eigen::MatrixXd Loosening(const Eigen::MatrixXd& information, const Eigen::MatrixXd& slack);

// Deskews a scan in place. If that bends its cells, it makes new ones.
void ApplyDeskew(const State& state, const SweepModel& sweep, DownsampledScan& scan);

// What the scans before have settled.
struct History {
  bool is_twist_known = true;  // Until it is, all scans are deskewed alike, and match as they are.
  bool was_constrained = true;
  bool is_map_young = false;
  std::optional<Pose> odom_from_last = {};
};

// The iterated Kalman update by one scan. The scan measures the twist too, through its skew.
class ScanUpdate {
 public:
  // All but `sweep` and `history` must outlive this object.
  ScanUpdate(const DownsampledScan& scan, const GridLevels& map, const Belief& predicted,
             const SweepModel& sweep, const History& history);

  // From the predicted pose, starting on this level.
  Hypothesis Follow(int level);
  // From each of these motions away from it. Gives the best few that differ.
  std::vector<Hypothesis> Search(std::span<const Vector6d> seeds);

  // Along a weak motion, the cost is least where the beams' pattern repeats, and the coarse levels
  // lead there. This looks along it for a pose at which clearly more surfaces face that way and
  // fit.
  std::optional<Hypothesis> Slide(const Hypothesis& from);

 private:
  Observability::WeakMotion WeakestAt(const Pose& pose);
  void DeskewAs(const Vector12d& change);
  Correction CorrectionFor(const Vector12d& change) const;
  void Correct(const Vector12d& change) { ndt_.SetCorrection(CorrectionFor(change)); }
  // With the twist that is likeliest for this pose.
  Vector12d ChangeTo(const Pose& pose) const;
  // Returns the logarithm of its posterior.
  double DescendCoarsely(SeNdt& ndt, int level, Pose& pose) const;
  // What the covariance of the scan's measurement is larger by than its cost says.
  Matrix12d Slack(const Hypothesis& hypothesis) const;
  void DescendFinely(Hypothesis& hypothesis);
  double LeastShare(const Hypothesis& hypothesis) const;
  Hypothesis Conclude(const Pose& pose);

  const DownsampledScan& scan_;
  const Belief& predicted_;
  SweepModel sweep_;
  double measured_sweep_s_;
  History history_;
  PosePrior prior_;
  Matrix12d prior_information_;
  Vector6d deskewed_for_ = Vector6d::Zero();  // The change of the twist that `cells_` have.
  CellLevels cells_;
  SeNdt ndt_;
};

// Scores are sums over cells whose errors are not independent. They count as this many.
inline double LogLikelihood(double score) {
  constexpr double kIndependentCells = 100;
  return kIndependentCells * std::log(score + 1e-9);
}

}  // namespace cairn
