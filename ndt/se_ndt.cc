#include "ndt/se_ndt.h"

#include <tbb/parallel_for.h>

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <utility>
#include <vector>

namespace cairn {
namespace {

struct LevelSettings {
  float noise;    // Added to every pair's standard deviation, in cell sizes.
  float stretch;  // The gain of Stretched, per squared cell size.
};

constexpr std::array<LevelSettings, kGridLevels> kLevels = {
    {{0.04F, 600}, {0.06F, 30}, {0.1F, 30}}};

constexpr float kLeastPatchPoints = 6;
constexpr float kLeastDetailPoints = 8;
// Within this range, a view is only a few cells high, so most lie at the rim of the map.
constexpr float kCrampedM = 5;
constexpr float kTracedCellPoints = 2;  // A scan with fewer for each cell has been thinned.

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

// A line that is not upright is the trace of one beam on some surface. The next scan draws its line
// elsewhere, so matching the two would hold the sensor back.
bool IsUpright(const Symmetric3f& s) { return s[5] >= s[0] + s[3]; }

// The determinant over the minors is a patch's squared thickness.
bool IsPatch(const Distribution& shape) {
  constexpr float kThinM = 0.04F;
  return shape.count >= kLeastPatchPoints && !IsLine(shape.scatter) &&
         Unpack(shape.scatter).determinant() <
             kThinM * kThinM * shape.count * SumOfMinors(shape.scatter);
}

// At the rim of what is mapped, a cell holds only a strip of its wall, whose mean draws back a
// sensor that sees beyond it. This lets a flat shape go on past its points.
Symmetric3f AlongPlane(const Distribution& shape) {
  constexpr float kFlatShare = 0.3F;  // Of the variance across it, in the lesser one along it.
  constexpr float kAlongM2 = 3;
  if (shape.count < kLeastPatchPoints) return Symmetric3f::Zero();
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> solver;
  solver.computeDirect(Unpack(shape.Covariance() + Ball(kRangeNoiseM * kRangeNoiseM)));
  if (solver.eigenvalues()[0] >= kFlatShare * solver.eigenvalues()[1]) return Symmetric3f::Zero();
  return kAlongM2 * (Ball(1) - Outer(solver.eigenvectors().col(0)));
}

// Cells grow with the gaps between the beams: a larger one may show the surface that a thin one of
// the finest level cannot. If so, it becomes the pair's target, and is returned.
const Distribution* Widen(const GridLevels& map, const Cell& source, float gain, Pair& pair) {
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
    return &grid[index].shape;
  }
  return nullptr;
}

}  // namespace

// Gives a pair the covariances that suit its target.
void SeNdt::Shape(int level, const Cell& cell, const Distribution& target, bool is_line,
                  Pair& pair) const {
  const float area = target_.grids[level].cell_m() * target_.grids[level].cell_m();
  const float noise = kLevels[level].noise * kLevels[level].noise * area;
  const bool is_trace = is_line && !IsUpright(target.scatter);
  // A cell with a point or two has no shape yet. It counts as a ball that shrinks as it fills.
  const float ball = noise + 0.3F * area / (target.count * target.count) +
                     (is_trace ? (cell.is_ground ? 0.03F : 0.1F) * area : 0);
  pair.target_covariance = Stretched(target, kLevels[level].stretch / area) + Ball(ball);
  if (!is_trace && target.count >= 3) return;
  if (cell.is_ground) {
    pair.source_covariance +=
        3 * area * (Symmetric3f(1, 0, 0, 1, 0, 1) - Outer(source_.ground.normal()));
  } else if (use_ == Use::kFilter && source_.points_per_cell > kTracedCellPoints) {
    // A wall goes on above and below the trace that a beam draws on it.
    pair.source_covariance[5] += 3 * area;
  }
}

// Gives the pair its target, if there is one, and both sides' covariances.
void SeNdt::Pick(int level, const Cell& cell, Found& found) const {
  const NdtGrid& grid = target_.grids[level];
  const float area = grid.cell_m() * grid.cell_m();
  const float gain = kLevels[level].stretch / area;
  const float noise = kLevels[level].noise * kLevels[level].noise * area;
  auto& [pair, target, among] = found;
  target = nullptr;
  pair.source_covariance = cell.shape.Covariance();
  pair.phase = cell.phase;
  pair.weight = cell.weight;
  if (among.detail != NdtGrid::kNone) {
    const Distribution& near = target_.detail[among.detail].shape;
    if (near.count >= kLeastDetailPoints && !IsLine(near.scatter)) {
      target = &near;
      pair.target_mean = near.mean;
      pair.target_covariance = Stretched(near, 2 * gain) + Ball(noise / 4);
      return;
    }
  }
  if (among.cell == NdtGrid::kNone) return;
  const Distribution& nearest = grid[among.cell].shape;
  const bool is_line = IsLine(nearest.scatter);
  pair.target_mean = nearest.mean;
  if (level == 0 && (is_line || nearest.count < 3)) target = Widen(target_, cell, gain, pair);
  if (target != nullptr) return;
  Shape(level, cell, nearest, is_line, pair);
  target = &nearest;
}

[[gnu::flatten]] void SeNdt::FindPairs(int level, const Eigen::Isometry3f& pose, size_t first,
                                       size_t end) {
  const std::vector<Cell>& cells = *matched_cells_;
  const bool is_detailed = &cells == &source_.detail;
  const bool is_cramped = is_detailed && source_.mean_range_m < kCrampedM;
  for (size_t i = first; i < end; ++i) {
    found_[i].pair.source_mean = correction_(cells[i].shape.mean, cells[i].phase);
    moved_[i] = pose * found_[i].pair.source_mean;
  }
  const auto part = [&](auto& all) { return std::span(all).subspan(first, end - first); };
  target_.grids[level].MatchAll(part(moved_), part(cells), part(matches_));
  if (is_detailed) target_.detail.MatchAll(part(moved_), part(cells), part(detail_matches_));
  for (size_t i = first; i < end; ++i) {
    Candidates among{matches_[i].index, is_detailed ? detail_matches_[i].index : NdtGrid::kNone};
    if (among.detail != NdtGrid::kNone &&
        target_.detail[among.detail].FacesAwayFrom(pose.translation())) {
      among = {};
    }
    if (std::exchange(found_[i].among, among) == among) continue;
    Pick(level, cells[i], found_[i]);
    if (is_cramped && found_[i].target != nullptr && !cells[i].is_ground)
      found_[i].pair.target_covariance += AlongPlane(*found_[i].target);
  }
}

void SeNdt::Associate(int level, const Pose& target_from_source) {
  constexpr size_t kCellsPerTask = 400;
  const Eigen::Isometry3f pose = InGrid(target_from_source).cast<float>();
  const bool is_detailed = level == 0 && use_ == Use::kFilter && !source_.detail.empty();
  const std::vector<Cell>& cells = is_detailed ? source_.detail : source_[level];
  if (std::exchange(matched_cells_, &cells) != &cells) {
    moved_.resize(cells.size());
    matches_.assign(cells.size(), {});
    detail_matches_.assign(is_detailed ? cells.size() : 0, {});
    found_.assign(cells.size(), {});
  }
  if (use_ == Use::kFilter) {  // The next scan waits for this one.
    tbb::parallel_for(tbb::blocked_range<size_t>(0, cells.size(), kCellsPerTask),
                      [&](const auto& some) { FindPairs(level, pose, some.begin(), some.end()); });
  } else {
    FindPairs(level, pose, 0, cells.size());
  }
  for (Pairs& pairs : pairs_) pairs.Clear();
  for (auto& shapes : shapes_) shapes.clear();
  weight_ = matched_weight_ = structure_weight_ = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Cell& cell = cells[i];
    structure_weight_ += cell.is_ground ? 0 : cell.weight;
    if (found_[i].target == nullptr) continue;
    const Kind kind = cell.is_ground ? kGround : kStructure;
    (cell.is_ground ? weight_ : matched_weight_) += cell.weight;
    pairs_[kind].Add(found_[i].pair);
    shapes_[kind].push_back(found_[i].target);
  }
  weight_ += structure_weight_;
}

// Neighbouring cells share their errors, so the Hessian overstates what is known by about this.
// The noise that each pair is given is cautious, so a few cells know more than it says.
double SeNdt::Overconfidence() const {
  return use_ == Use::kRegistration ? 10 : 0.3 + weight_ / 2500;
}

SeNdt::Linearization SeNdt::Linearize(const Pose& target_from_source, int phase_power) const {
  constexpr double kDoubt = 20;  // Cells that count as half fitting, so that a few decide nothing.
  const Pose pose = InGrid(target_from_source);
  const PairCost structure = EvaluatePairs(pairs_[kStructure], pose, kScoreWidth, phase_power);
  const PairCost ground = EvaluatePairs(pairs_[kGround], pose, kScoreWidth, phase_power);
  PairCost all = structure + ground;
  // The ground is smoother than what stands on it, much of which is foliage. So it counts twice for
  // the height and the tilt, which are all that it tells.
  if (use_ == Use::kFilter) {
    const Eigen::Vector3d normal = source_.ground.normal().cast<double>();
    Matrix6d across = Matrix6d::Zero();
    across.topLeftCorner<3, 3>() = normal * normal.transpose();
    across.bottomRightCorner<3, 3>() = Eigen::Matrix3d::Identity() - normal * normal.transpose();
    all.hessian += across * ground.hessian * across;
    all.gradient += across * ground.gradient;
  }
  return {all.hessian / Overconfidence(),
          all.gradient / Overconfidence(),
          {all.score / std::max(weight_, 1.0),
           (structure.score + kDoubt / 2) / (structure_weight_ + kDoubt), matched_weight_,
           structure.score}};
}

SeNdt::Linearization SeNdt::LinearizePlainly(const Pose& target_from_source) {
  const Use use = std::exchange(use_, Use::kRegistration);
  if (!source_.detail.empty()) Associate(0, target_from_source);
  Linearization plain = Linearize(target_from_source);
  use_ = use;
  return plain;
}

std::vector<Pair> SeNdt::LastPairs() const {
  std::vector<Pair> all;
  for (const Pairs& pairs : pairs_) {
    for (size_t i = 0; i < pairs.size(); ++i) all.push_back(pairs[i]);
  }
  return all;
}

Observability SeNdt::Observe(const Pose& target_from_source) const {
  constexpr size_t kSamples = 1000;
  const size_t stride = (pairs_[kStructure].size() + pairs_[kGround].size()) / kSamples + 1;
  Observability observability(target_.grids[0], InGrid(target_from_source));
  for (const Kind kind : {kStructure, kGround}) {
    for (size_t i = 0; i < pairs_[kind].size(); i += stride) {
      Pair pair = pairs_[kind][i];
      pair.weight *= static_cast<float>(stride / Overconfidence());
      if (kind == kGround) {
        observability.AddPlane(pair, source_.ground.normal());
      } else {
        observability.Add(pair, *shapes_[kind][i]);
      }
    }
  }
  return observability;
}

}  // namespace cairn
