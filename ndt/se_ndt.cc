#include "ndt/se_ndt.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <vector>

#include "geometry/lie.h"

namespace cairn {
namespace {

struct LevelSettings {
  float noise;     // Added to every pair's deviation, in cell sizes.
  float stretch;   // The gain of Stretched, per squared cell size.
  int rounds;      // Of matching, at most.
  double settled;  // Matching ends when a round moves the scene by less, in cell sizes.
};

constexpr std::array<LevelSettings, kGridLevels> kLevels = {
    {{0.04F, 600, 4, 0.02}, {0.06F, 30, 5, 0.05}, {0.1F, 30, 10, 0.04}}};

constexpr int kStepsPerRound = 5;  // A step costs a tenth of a matching.
constexpr double kLeverM = 15;     // Makes turns comparable with shifts.
// Neighbouring cells share their errors, so the Hessian overstates what is known by about this.
constexpr double kOverconfidence = 10;

// The mean of a patch of wall says where the wall is, but along the wall only where the grid cut
// it. Adding the covariance's square stretches its long axes and leaves the short ones alone.
Symmetric3f Stretched(const Distribution& shape, float gain) {
  const Symmetric3f c = shape.Covariance();
  const Eigen::Matrix3f matrix = Unpack(c);
  return c + gain * Pack(matrix * matrix);
}

// With the trace and the determinant, this tells a shape without an eigensolver.
float SumOfMinors(const Symmetric3f& s) {
  return s[0] * (s[3] + s[5]) + s[3] * s[5] - s[1] * s[1] - s[2] * s[2] - s[4] * s[4];
}

bool IsLine(const Symmetric3f& s) {
  const float trace = s[0] + s[3] + s[5];
  return SumOfMinors(s) < 0.1F * trace * trace;
}

// Whether a cell holds just the line that one beam drew on some surface. The next scan draws its
// line elsewhere, so matching the two would hold the sensor back. Upright lines are real poles.
bool IsTrace(const Symmetric3f& s) { return IsLine(s) && s[5] < s[0] + s[3]; }

// The determinant over the minors is a patch's squared thickness.
bool IsPatch(const Distribution& shape) {
  constexpr float kThinM = 0.04F;
  return shape.count >= 6 && !IsLine(shape.scatter) &&
         Unpack(shape.scatter).determinant() <
             kThinM * kThinM * shape.count * SumOfMinors(shape.scatter);
}

// Cells grow with the gaps between the beams: a larger one may show the surface that a thin one of
// the finest level cannot. If so, it becomes the pair's target.
bool Widen(const GridLevels& map, const Cell& source, float gain, Pair& pair) {
  for (int level = 1; level < kGridLevels; ++level) {
    const NdtGrid& grid = map.grids[level];
    NdtGrid::Index index =
        NdtGrid::Cursor(grid).First(VoxelOf(pair.target_mean, 1 / grid.cell_m()));
    while (index != NdtGrid::kNone &&
           !(MayBeSameClass(grid[index].label, source.label) && IsPatch(grid[index].shape))) {
      index = grid[index].next;
    }
    if (index == NdtGrid::kNone) continue;
    // Walls are plane. Real ground is not, and the beams' errors of elevation bend it further.
    const float noise_m = kLevels[level].noise * grid.cell_m() * (source.is_ground ? 2 : 0.5F);
    pair.target_mean = grid[index].shape.mean;
    pair.target_covariance = Stretched(grid[index].shape, gain) + Ball(noise_m * noise_m);
    return true;
  }
  return false;
}

double Reach(const Vector6d& motion) {
  return motion.head<3>().norm() + kLeverM * motion.tail<3>().norm();
}

// A weak hold on the first guess. It decides only what the matches leave free.
Matrix6d GuessInformation() {
  Vector6d diagonal;
  diagonal << 1, 1, 1, 100, 100, 100;
  return (0.5 * diagonal).asDiagonal();
}

}  // namespace

std::vector<Pose> Spread(const Pose& guess, double shift_m) {
  std::vector<Pose> guesses = {guess};
  for (int axis = 0; axis < 6; ++axis) {
    for (const double sign : {-1, 1}) {
      const double size = axis < 3 ? shift_m : 12 * kDegree;
      if (axis != 2) guesses.push_back(guess * Exp(sign * size * Vector6d::Unit(axis)));
      if (axis == 5) guesses.push_back(guess * Exp(2.5 * sign * size * Vector6d::Unit(axis)));
    }
  }
  return guesses;
}

void SeNdt::Match(int level, const Pose& grid_from_source) {
  const NdtGrid& grid = target_.grids[level];
  const Eigen::Isometry3f pose = grid_from_source.cast<float>();
  const float area = grid.cell_m() * grid.cell_m();
  const float gain = kLevels[level].stretch / area;
  const float noise = kLevels[level].noise * kLevels[level].noise * area;
  NdtGrid::Cursor cursor(grid);
  const Symmetric3f along_ground =
      3 * area * (Symmetric3f(1, 0, 0, 1, 0, 1) - Outer(source_.ground_normal));
  for (Pairs& pairs : pairs_) pairs.Clear();
  ground_weight_ = 0;
  for (const Cell& cell : source_[level]) {
    const Eigen::Vector3f mean = correction_(cell.shape.mean, cell.phase);
    const Eigen::Vector3f moved = pose * mean;
    const NdtGrid::Index match = grid.Nearest(moved, cell.label, cursor);
    if (match == NdtGrid::kNone) continue;
    const Distribution& target = grid[match].shape;
    const bool is_trace = IsTrace(target.scatter);
    // A cell with a point or two has no shape yet. It counts as a ball that shrinks as it fills.
    const float ball = noise + 0.3F * area / (target.count * target.count) +
                       (is_trace ? (cell.is_ground ? 0.03F : 0.1F) * area : 0);
    Pair pair{mean,        cell.shape.Covariance(),
              target.mean, Stretched(target, gain) + Ball(ball),
              cell.phase,  cell.weight};
    const bool is_widened = level == 0 && (IsLine(target.scatter) || target.count < 3) &&
                            Widen(target_, cell, gain, pair);
    const bool is_doubtful = (is_trace || target.count < 3) && !is_widened;
    if (cell.is_ground && is_doubtful) pair.source_covariance += along_ground;
    if (cell.is_ground) ground_weight_ += cell.weight;
    pairs_[cell.is_ground ? kGround : is_doubtful ? kDoubtful : kSound].Add(pair);
  }
}

std::vector<Pair> SeNdt::LastPairs() const {
  std::vector<Pair> all;
  for (const Pairs& pairs : pairs_) {
    for (size_t i = 0; i < pairs.size(); ++i) all.push_back(pairs[i]);
  }
  return all;
}

PairCost SeNdt::Evaluate(const Pose& grid_from_source, int phase_power) const {
  PairCost sum;
  for (const Pairs& pairs : pairs_)
    sum = sum + EvaluatePairs(pairs, grid_from_source, kScoreWidth, phase_power);
  return sum;
}

Registration SeNdt::Descend(int level, const Pose& guess) {
  const Pose start = Eigen::Translation3d(-target_.origin) * guess;
  const double settled_m = kLevels[level].settled * target_.grids[level].cell_m();
  const Matrix6d hold = GuessInformation();
  Pose pose = start;
  std::array<PairCost, 3> costs;
  PairCost cost;
  for (int round = 0; round < kLevels[level].rounds; ++round) {
    Match(level, pose);
    Vector6d moved = Vector6d::Zero();
    for (int i = 0; i < kStepsPerRound; ++i) {
      for (const Kind kind : {kSound, kDoubtful, kGround})
        costs[kind] = EvaluatePairs(pairs_[kind], pose, kScoreWidth);
      cost = costs[kSound] + costs[kDoubtful] + costs[kGround];
      const Vector6d step =
          -(cost.hessian + hold).ldlt().solve(cost.gradient + hold * Log(start.inverse() * pose));
      pose = pose * Exp(step);
      moved += step;
      if (Reach(step) < settled_m / 30) break;
    }
    if (Reach(moved) < settled_m) break;
  }

  Registration result;
  result.target_from_source = Normalized(Eigen::Translation3d(target_.origin) * pose);
  result.covariance = (cost.hessian / kOverconfidence + hold).ldlt().solve(Matrix6d::Identity());
  constexpr double kDoubt = 20;  // Cells that count as half fitting, so that a few decide nothing.
  double structure = 0;
  for (const Cell& cell : source_[level]) structure += cell.is_ground ? 0 : cell.weight;
  result.fit = cost.score / std::max(structure + ground_weight_, 1.0);
  result.structure_fit = (cost.score - costs[kGround].score + kDoubt / 2) / (structure + kDoubt);
  result.hold = cost.hessian.topLeftCorner<3, 3>();
  const Eigen::Matrix3d across_ground =
      (source_.ground_normal * source_.ground_normal.transpose()).cast<double>();
  result.sound_hold = costs[kSound].hessian.topLeftCorner<3, 3>() +
                      across_ground * costs[kGround].hessian.topLeftCorner<3, 3>() * across_ground;
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> holds;
  holds.computeDirect(result.sound_hold, Eigen::EigenvaluesOnly);
  result.weakest_share = holds.eigenvalues()[0] / std::max(holds.eigenvalues().sum(), 1e-9);
  return result;
}

Registration SeNdt::Search(std::span<const Pose> guesses) {
  constexpr size_t kFinalists = 3;
  std::vector<Registration> results;
  for (const Pose& guess : guesses) results.push_back(Descend(kGridLevels - 1, guess));
  std::stable_sort(results.begin(), results.end(),
                   [](const auto& a, const auto& b) { return Score(a) > Score(b); });
  std::vector<Pose> followed;
  Registration best;
  for (const Registration& result : results) {
    const Pose& pose = result.target_from_source;
    const auto is_same = [&](const Pose& other) {
      return Reach(Log(other.inverse() * pose)) < target_.grids[1].cell_m() / 4;
    };
    if (std::any_of(followed.begin(), followed.end(), is_same)) continue;
    const Registration finer = Descend(1, pose);
    if (followed.empty() || Score(finer) > Score(best)) best = finer;
    followed.push_back(pose);
    if (followed.size() == kFinalists) break;
  }
  return best;
}

PairCost SeNdt::SweepEvidence(const Pose& target_from_source) const {
  const Pose pose = Eigen::Translation3d(-target_.origin) * target_from_source;
  const PairCost still = Evaluate(pose, 0);
  const PairCost mixed = Evaluate(pose, 1);
  const PairCost swept = Evaluate(pose, 2);
  const Matrix6d follows = (still.hessian + GuessInformation()).ldlt().solve(mixed.hessian);
  return {still.score, mixed.gradient - follows.transpose() * still.gradient,
          swept.hessian - mixed.hessian * follows};
}

}  // namespace cairn
