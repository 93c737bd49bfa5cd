#include "ndt/alignment.h"

namespace cairn {
namespace {

// It decides only what the pairs leave free.
Matrix6d Damping() { return Vector6d(0.05, 0.05, 0.05, 5, 5, 5).asDiagonal(); }

Fit DescendFromGuess(SeNdt& ndt, int level, Pose& pose) {
  return Descend(
      ndt, level, {pose, Damping()}, pose, [&](const Pose& at) { return ndt.Linearize(at); },
      [](Pose& /*at*/) { return 0.0; });
}

}  // namespace

Matrix6d CovarianceOf(const Matrix6d& information) {
  return InverseOf(information + 10 * Damping());
}

std::vector<ScoredPose> Finalists(std::vector<ScoredPose> candidates, size_t most, double apart_m) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });
  std::vector<ScoredPose> finalists;
  for (const ScoredPose& candidate : candidates) {
    const auto is_same = [&](const ScoredPose& other) {
      return Reach(Log(other.target_from_source.inverse() * candidate.target_from_source)) <
             apart_m;
    };
    if (finalists.size() == most) break;
    if (std::none_of(finalists.begin(), finalists.end(), is_same)) finalists.push_back(candidate);
  }
  return finalists;
}

Registration Refine(SeNdt& ndt, const Pose& guess) {
  Pose pose = guess;
  const Fit fit = DescendFromGuess(ndt, 0, pose);
  return {pose, CovarianceOf(ndt.Linearize(pose).information), fit.all, fit.structure,
          ndt.Observe(pose).WeakestShareOfPosition()};
}

Registration Register(SeNdt& ndt, std::span<const Pose> guesses) {
  std::vector<ScoredPose> candidates;
  for (const Pose& guess : guesses) candidates.push_back({guess});
  for (int level = kGridLevels - 1; level > 0; --level) {
    for (auto& [pose, score] : candidates) score = DescendFromGuess(ndt, level, pose).Score();
    candidates = Finalists(candidates, 3, ndt.target().grids[1].cell_m() / 4);
  }
  return Refine(ndt, candidates.front().target_from_source);
}

}  // namespace cairn
