#include "loop/loop_detector.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ndt/lie.h"

namespace cairn {
namespace {

constexpr double kSearchDeviations = 3;
constexpr double kGateDeviations = 5;  // In six dimensions, chance exceeds this once in 3,000.
// Of the path between two nodes. A place that seems to need a larger correction is a look-alike.
constexpr double kMostDrift = 0.1;
constexpr double kMostDriftRad = 30 * kDegree;

// How many agreeing matches make a loop.
constexpr size_t kExpectedSupport = 2;
constexpr size_t kOutgrownSupport = 4;

// Two matches agree if they are this few nodes apart and put the newer node this near.
constexpr size_t kSupportNodes = 3;
constexpr double kAgreementM = 0.75;
constexpr double kAgreementRad = 2 * kDegree;

}  // namespace

std::vector<float> LoopDetector::InSearchRange(
    std::vector<float> row, const std::vector<PoseGraph::Relation>& relations) const {
  const std::vector<Pose>& poses = graph_.map_from_nodes();
  const Pose newest_from_map = poses.back().inverse();
  for (size_t id = 0; id < row.size(); ++id) {
    const Eigen::Vector3d offset = newest_from_map * poses[id].translation();
    const Eigen::Vector3d way = offset.normalized();
    const double deviation_m =
        std::sqrt(way.dot(relations[id].covariance.topLeftCorner<3, 3>() * way));
    // Any place on the old route is at most half a spacing from one of its nodes.
    if (offset.norm() > options_.map.max_node_spacing_m / 2 + kSearchDeviations * deviation_m) {
      row[id] = PlaceIndex::kExcluded;
    }
  }
  return row;
}

std::vector<Pose> LoopDetector::Guesses(const PlaceCandidate& candidate) const {
  const std::vector<Pose>& poses = graph_.map_from_nodes();
  const Pose expected = poses[candidate.place].inverse() * poses.back();
  if (candidate.place_from_query && !candidate.place_from_query->translation().isZero(0)) {
    return {*candidate.place_from_query};
  }
  // Drift spoils the position long before the rotation.
  std::vector<Pose> guesses = {expected};
  for (const double spacings : {0.0, -0.25, 0.25}) {
    guesses.emplace_back(Eigen::Translation3d(spacings * options_.map.max_node_spacing_m, 0, 0) *
                         Pose(expected.linear()));
  }
  if (candidate.place_from_query) guesses.push_back(*candidate.place_from_query);
  return guesses;
}

LoopDetector::Drift LoopDetector::DriftOf(const Edge& match,
                                          const PoseGraph::Relation& relation) const {
  const Vector6d error = graph_.Disagreement(match);
  if (Mahalanobis2(error, relation.covariance + match.covariance) <
      kGateDeviations * kGateDeviations) {
    return Drift::kExpected;
  }
  const bool possible = error.head<3>().norm() < kMostDrift * relation.path_m &&
                        error.tail<3>().norm() < kMostDriftRad;
  return possible ? Drift::kOutgrown : Drift::kImpossible;
}

std::optional<Edge> LoopDetector::Match(const Sighting& sighting, std::span<const float> row,
                                        const std::vector<PoseGraph::Relation>& relations,
                                        Drift kind) const {
  std::optional<Edge> best;
  for (const PlaceCandidate& candidate : places_.Query(places_.size() - 1, row)) {
    if (candidate.score < places_.least_score()) break;
    if (best && candidate.place_from_query &&
        Agree(*best, {candidate.place, best->newer, *candidate.place_from_query})) {
      continue;  // A neighbouring node, which says the same.
    }
    const std::optional<Edge> match =
        Validate(sighting, submaps_, candidate.place, Guesses(candidate), options_.loop);
    if (!match || DriftOf(*match, relations[candidate.place]) > kind) continue;
    if (best && !Agree(*best, *match)) return std::nullopt;
    if (!best) best = match;
  }
  return best;
}

std::vector<Edge> LoopDetector::Detect(const Sighting& sighting) {
  const std::vector<Node>& nodes = submaps_.nodes();
  const auto recent = std::partition_point(nodes.begin(), nodes.end(), [&](const Node& node) {
    return nodes.back().travel_m - node.travel_m >= options_.loop.min_travel_m;
  });
  std::vector<float> row(recent - nodes.begin());
  places_.Row(nodes.size() - 1, row);
  const std::vector<PoseGraph::Relation> relations = graph_.RelationsTo(nodes.size() - 1);
  if (const auto match =
          Match(sighting, InSearchRange(row, relations), relations, Drift::kExpected)) {
    return Confirm(*match, kExpectedSupport);
  }
  if (const auto match = Match(sighting, row, relations, Drift::kOutgrown)) {
    return Confirm(*match, kOutgrownSupport);
  }
  return {};
}

bool LoopDetector::Agree(const Edge& a, const Edge& b) const {
  const std::vector<Pose>& poses = graph_.map_from_nodes();
  const Pose through_a =
      poses[a.older] * a.older_from_newer * poses[a.newer].inverse() * poses[b.newer];
  const Pose gap = through_a.inverse() * poses[b.older] * b.older_from_newer;
  return gap.translation().norm() < kAgreementM && AngleOf(gap) < kAgreementRad;
}

std::vector<Edge> LoopDetector::Confirm(const Edge& match, size_t support) {
  if (!previous_ || match.newer - previous_->newer > kSupportNodes || !Agree(*previous_, match)) {
    group_size_ = 0;
    waiting_.clear();
  }
  previous_ = match;
  waiting_.push_back(match);
  return ++group_size_ >= support ? std::exchange(waiting_, {}) : std::vector<Edge>();
}

}  // namespace cairn
