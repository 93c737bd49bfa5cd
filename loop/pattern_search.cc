#include "loop/pattern_search.h"

#include <span>

#include "descriptors/correlation.h"

namespace cairn {
namespace {

// Of one call. A dense sensor's nodes hold so many points that it gets to fewer.
constexpr size_t kMostNodes = 8;
constexpr size_t kEnoughPoints = 300'000;

std::vector<Eigen::Vector3f> Positions(std::span<const ScanPoint> points,
                                       const Eigen::Isometry3f& to_frame) {
  std::vector<Eigen::Vector3f> positions;
  positions.reserve(points.size());
  for (const ScanPoint& point : points) positions.push_back(to_frame * point.position);
  return positions;
}

}  // namespace

std::vector<PlaceCandidate> PatternSearch::NextNodes(size_t near, const Beliefs& beliefs) {
  constexpr double kNearM = 100;  // A node this far off is tried half as often.
  const std::vector<Pose>& poses = atlas_.graph().map_from_nodes();
  tries_.resize(poses.size());
  std::vector<float> row(beliefs.size(), PlaceIndex::kExcluded);
  for (size_t node = 0; node < row.size(); ++node) {
    if (!beliefs[node] || beliefs[node]->is_measured) continue;
    const double distance_m = (poses[node].translation() - poses[near].translation()).norm();
    row[node] = -static_cast<float>((kNearM + distance_m) * static_cast<double>(1 + tries_[node]));
  }
  return TopOf(row, kMostNodes);
}

std::optional<Proposal> PatternSearch::Propose(const Keyframe& keyframe, const LookAlike& like,
                                               const Beliefs& beliefs, const IsNew& is_new) {
  const std::vector<PlaceCandidate> nodes = NextNodes(like.node, beliefs);
  if (nodes.empty()) return std::nullopt;
  const auto level_from = [&](size_t node) -> Eigen::Isometry3f {
    return Eigen::Isometry3f(atlas_.places().landmarks(node).level_from_scan);
  };
  // The look-alike has the scan's tilt right.
  const Eigen::Isometry3f level_from_scan =
      level_from(like.node) * Eigen::Quaternionf(like.node_from_scan.linear().cast<float>());
  const Correlation correlation(Positions(keyframe.sample, level_from_scan));

  std::optional<Proposal> best;
  float most = 0;
  size_t points_read = 0;
  for (const PlaceCandidate& next : nodes) {
    if (points_read >= kEnoughPoints) break;
    const size_t node = next.place;
    ++tries_[node];
    const std::vector<ScanPoint> points = PointsAround(atlas_, node);
    points_read += points.size();
    const Eigen::Isometry3f level_from_node = level_from(node);
    const auto [contrast, place_from_scan] = correlation.Search(Positions(points, level_from_node));
    if (contrast <= most) continue;
    const Pose guess =
        Normalized((level_from_node.inverse() * place_from_scan * level_from_scan).cast<double>());
    if (!is_new(node, guess)) continue;
    most = contrast;
    best = {node, {guess}, true, {}};
  }
  return best;
}

}  // namespace cairn
