#include "graph/graph_solver.h"

#include <ceres/autodiff_cost_function.h>
#include <ceres/loss_function.h>
#include <ceres/manifold.h>
#include <ceres/normal_prior.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "graph/earth.h"
#include "graph/factors.h"
#include "graph/relation.h"

namespace cairn {
namespace {

// A factor that may be wrong: least squares with a weight, which SolveRobustly sets.
struct Suspect : ceres::LossFunction {
  void Evaluate(double square, double* rho) const override {
    rho[0] = share * weight * tail * square;
    rho[1] = share * weight * tail;
    rho[2] = 0;
  }

  bool holds() const { return weight >= 0.5; }

  double share = 1;  // What it counts for if it is right.
  ceres::ResidualBlockId block = nullptr;
  double weight = 1;
  double tail = 1;  // What WeighTails leaves of a fix.
};

// The weight under the truncated quadratic's surrogate, which is convex for a small `mu`.
double GraduatedWeight(double square, double mu) {
  return std::clamp(std::sqrt(kGate2 * mu * (mu + 1) / square) - mu, 0.0, 1.0);
}

bool SolveLeastSquares(ceres::Problem& problem) {
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  options.sparse_linear_algebra_library_type = ceres::EIGEN_SPARSE;  // No BLAS, so no threads.
  options.initial_trust_region_radius = 1e12;  // Damping stalls the bending of a long chain.
  options.function_tolerance = 1e-4;
  options.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  return summary.IsSolutionUsable();
}

double SquareOf(const ceres::Problem& problem, const Suspect* suspect) {
  double cost = 0;
  problem.EvaluateResidualBlock(suspect->block, false, &cost, nullptr, nullptr);
  return 2 * cost;
}

// A receiver's stated deviation must cover its reflections, so the gate lets many of those in. Past
// the gate that the scatter of its other fixes gives, a fix pulls the less the farther off it is.
void WeighTails(const ceres::Problem& problem, std::span<Suspect* const> fixes) {
  constexpr double kMedianSquare = 2.37;  // Of three normal errors.
  std::vector<double> squares;
  for (const Suspect* fix : fixes) squares.push_back(SquareOf(problem, fix));
  std::vector<double> sorted = squares;
  std::ranges::sort(sorted);
  // A few fixes can all be met closely, and then tell nothing of their scatter.
  const double gate = std::max(kGate2 * sorted[sorted.size() / 2] / kMedianSquare, kMedianSquare);
  for (size_t i = 0; i < fixes.size(); ++i) fixes[i]->tail = gate / std::max(squares[i], gate);
}

bool SolveRobustly(ceres::Problem& problem, std::span<Suspect* const> suspects) {
  constexpr int kMostRounds = 60;
  if (!SolveLeastSquares(problem)) return false;
  double worst = 0;
  for (const Suspect* suspect : suspects) worst = std::max(worst, SquareOf(problem, suspect));
  if (worst <= kGate2) return true;
  double mu = kGate2 / (2 * worst - kGate2);
  for (int round = 0; round < kMostRounds; ++round, mu *= 2) {
    bool has_changed = false;
    for (Suspect* suspect : suspects) {
      const double weight = GraduatedWeight(SquareOf(problem, suspect), mu);
      has_changed |= std::exchange(suspect->weight, weight) != weight;
    }
    if (!has_changed) break;
    if (!SolveLeastSquares(problem)) return false;
  }
  return true;
}

// A pose as Ceres varies it.
struct Block {
  Pose pose() const { return Eigen::Translation3d(position) * rotation.normalized(); }

  Eigen::Vector3d position;
  Eigen::Quaterniond rotation;
};

class GraphProblem {
 public:
  // The unknown place of one connected set of nodes on the Earth.
  struct Anchor {
    size_t CountUsed() const { return std::ranges::count_if(fixes, &Suspect::holds); }
    bool Holds() const { return 2 * CountUsed() > fixes.size(); }
    Pose EarthFromMap() const {
      return earth_from_local * block.pose() * Eigen::Translation3d(-pivot);
    }

    Pose earth_from_local;
    Eigen::Vector3d pivot;
    Block block;
    std::vector<Suspect*> fixes;
    Eigen::Vector3d lever_error = Eigen::Vector3d::Zero();
  };

  GraphProblem(std::span<const Pose> poses, const std::vector<bool>& is_free)
      : poses_(poses), is_free_(is_free) {}

  // Returns a loop's weight.
  const Suspect* AddEdge(const Edge& edge) {
    return Add(new ceres::AutoDiffCostFunction<RelativePoseFactor, RelativePoseFactor::kResiduals,
                                               3, 4, 3, 4>(new RelativePoseFactor(edge)),
               edge.kind == Edge::Kind::kLoop ? new Suspect : nullptr, BlockOf(edge.older),
               BlockOf(edge.newer));
  }

  const Anchor& AddFixes(std::span<const NodeFix> fixes) {
    Anchor& anchor = anchors_.emplace_back(FirstGuess(fixes));
    Declare(anchor.block);
    problem_.AddResidualBlock(
        new ceres::AutoDiffCostFunction<UprightFactor, UprightFactor::kResiduals, 4>(
            new UprightFactor(anchor.block.rotation)),
        nullptr, anchor.block.rotation.coeffs().data());
    constexpr double kLeverSigmaM = 0.5;
    problem_.AddResidualBlock(
        new ceres::NormalPrior(Eigen::Matrix3d::Identity() / kLeverSigmaM, Eigen::Vector3d::Zero()),
        nullptr, anchor.lever_error.data());
    for (const NodeFix& fix : fixes) {
      auto* suspect = new Suspect;
      suspect->share = fix.weight;
      anchor.fixes.push_back(
          Add(new ceres::AutoDiffCostFunction<FixFactor, FixFactor::kResiduals, 3, 4, 3, 4, 3>(
                  new FixFactor(fix, anchor.pivot, anchor.earth_from_local.inverse())),
              suspect, BlockOf(fix.node), anchor.block, anchor.lever_error.data()));
    }
    return anchor;
  }

  bool Solve() {
    constexpr int kTailRounds = 2;
    if (!SolveRobustly(problem_, suspects_)) return false;
    for (int round = 0; round < kTailRounds && !anchors_.empty(); ++round) {
      for (const Anchor& anchor : anchors_) WeighTails(problem_, anchor.fixes);
      if (!SolveLeastSquares(problem_)) return false;
    }
    return true;
  }

  void WriteTo(std::vector<Pose>& poses) const {
    for (const auto& [node, block] : blocks_) {
      if (is_free_[node]) poses[node] = block.pose();
    }
  }

 private:
  // At the median fix, and at the heading that most directions from there agree on.
  Anchor FirstGuess(std::span<const NodeFix> fixes) const {
    const auto in_map = [this](const NodeFix& fix) { return poses_[fix.node] * fix.antenna; };
    Eigen::Vector3d median;
    std::vector<double> values(fixes.size());
    for (int axis = 0; axis < 3; ++axis) {
      std::ranges::transform(fixes, values.begin(),
                             [&](const auto& fix) { return fix.in_earth[axis]; });
      std::ranges::sort(values);
      median[axis] = values[values.size() / 2];
    }
    const NodeFix& middle = *std::ranges::min_element(
        fixes, {}, [&](const NodeFix& fix) { return (fix.in_earth - median).squaredNorm(); });
    Anchor anchor{EarthFromLocal(middle.in_earth), in_map(middle), {}, {}};
    const Pose local_from_earth = anchor.earth_from_local.inverse();
    Eigen::Vector2d heading = Eigen::Vector2d::Zero();
    for (const NodeFix& fix : fixes) {
      const Eigen::Vector3d own = in_map(fix) - anchor.pivot;
      const Eigen::Vector3d seen = (local_from_earth * fix.in_earth).normalized();
      heading += Eigen::Vector2d(own.head<2>().dot(seen.head<2>()), own.cross(seen).z());
    }
    anchor.block.position.setZero();
    anchor.block.rotation =
        Eigen::AngleAxisd(std::atan2(heading.y(), heading.x()), Eigen::Vector3d::UnitZ());
    return anchor;
  }

  void Declare(Block& block) {
    problem_.AddParameterBlock(block.position.data(), 3);
    problem_.AddParameterBlock(block.rotation.coeffs().data(), 4,
                               new ceres::EigenQuaternionManifold);
  }

  Block& BlockOf(size_t node) {
    const auto [entry, is_new] = blocks_.try_emplace(node);
    Block& block = entry->second;
    if (!is_new) return block;
    block.position = poses_[node].translation();
    block.rotation = poses_[node].linear();
    Declare(block);
    if (is_free_[node]) return block;
    problem_.SetParameterBlockConstant(block.position.data());
    problem_.SetParameterBlockConstant(block.rotation.coeffs().data());
    return block;
  }

  // The problem takes over both pointers.
  template <class... More>
  Suspect* Add(ceres::CostFunction* cost, Suspect* suspect, Block& a, Block& b, More*... more) {
    ceres::ResidualBlockId block =
        problem_.AddResidualBlock(cost, suspect, a.position.data(), a.rotation.coeffs().data(),
                                  b.position.data(), b.rotation.coeffs().data(), more...);
    if (suspect != nullptr) suspects_.emplace_back(suspect)->block = block;
    return suspect;
  }

  std::span<const Pose> poses_;
  const std::vector<bool>& is_free_;
  std::map<size_t, Block> blocks_;
  std::deque<Anchor> anchors_;
  ceres::Problem problem_;
  std::vector<Suspect*> suspects_;
};

}  // namespace

std::vector<size_t> SolveGraph(std::span<const Edge> edges, std::vector<std::vector<NodeFix>> fixes,
                               const std::vector<bool>& is_free, std::vector<Pose>& poses) {
  for (;;) {
    GraphProblem problem(poses, is_free);
    std::vector<const Suspect*> loops(edges.size());
    for (size_t i = 0; i < edges.size(); ++i) {
      if (is_free[edges[i].older] || is_free[edges[i].newer]) loops[i] = problem.AddEdge(edges[i]);
    }
    std::vector<const GraphProblem::Anchor*> anchors(fixes.size());
    for (size_t i = 0; i < fixes.size(); ++i) anchors[i] = &problem.AddFixes(fixes[i]);
    if (!problem.Solve()) return {};
    const auto unfit = std::ranges::find_if_not(anchors, &GraphProblem::Anchor::Holds);
    if (unfit != anchors.end()) {
      fixes.erase(fixes.begin() + (unfit - anchors.begin()));
      continue;
    }
    problem.WriteTo(poses);
    std::vector<size_t> outliers;
    for (size_t i = 0; i < loops.size(); ++i) {
      if (loops[i] != nullptr && !loops[i]->holds()) outliers.push_back(i);
    }
    return outliers;
  }
}

std::optional<Georeference> FitToEarth(std::span<const NodeFix> fixes,
                                       std::span<const Pose> poses) {
  const std::vector<bool> none_is_free(poses.size());
  GraphProblem problem(poses, none_is_free);
  const GraphProblem::Anchor& anchor = problem.AddFixes(fixes);
  if (!problem.Solve() || !anchor.Holds()) return std::nullopt;
  return Georeference{anchor.EarthFromMap(), anchor.CountUsed()};
}

}  // namespace cairn
