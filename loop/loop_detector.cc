#include "loop/loop_detector.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/lie.h"

namespace cairn {
namespace {

constexpr double kSearchSigmas = 3;
constexpr double kGateSigmas = 5;  // In six dimensions, chance exceeds this once in 3,000.
// Of the path between two nodes. A place that seems to need a larger correction is a look-alike.
constexpr double kMostDrift = 0.1;
constexpr double kMostDriftRad = 30 * kDegree;

// How many agreeing matches make a loop.
constexpr size_t kExpectedSupport = 2;
constexpr size_t kOutgrownSupport = 4;

constexpr size_t kSupportNodes = 3;  // Matches that support each other are at most so far apart.
constexpr double kWellKnownM = 3;
constexpr double kCloselyKnownM = 0.5;  // No look-alike lies so near.

double SigmaAlong(const Eigen::Vector3d& way, const PoseGraph::Relation& relation) {
  return std::sqrt(way.dot(relation.covariance.topLeftCorner<3, 3>() * way));
}

}  // namespace

std::vector<float> LoopDetector::InSearchRange(const Query& query, std::vector<float> row) const {
  const std::vector<Pose>& poses = atlas_.graph().map_from_nodes();
  const Pose query_from_map = poses[query.node].inverse();
  for (size_t id = 0; id < row.size(); ++id) {
    const Eigen::Vector3d offset = query_from_map * poses[id].translation();
    const double sigma_m = SigmaAlong(offset.normalized(), query.relations[id]);
    // Any place on the old route is at most half a spacing from one of its nodes.
    if (!query.relations[id].is_measured ||
        offset.norm() > options_.map.max_node_spacing_m / 2 + kSearchSigmas * sigma_m) {
      row[id] = PlaceIndex::kExcluded;
    }
  }
  return row;
}

std::vector<Pose> LoopDetector::Guesses(size_t node, const PlaceCandidate& candidate) const {
  if (candidate.has_position) return {*candidate.place_from_query};
  const std::vector<Pose>& poses = atlas_.graph().map_from_nodes();
  const Pose expected = poses[candidate.place].inverse() * poses[node];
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
  if (!relation.is_measured) return Drift::kOutgrown;
  const Vector6d error = atlas_.graph().Disagreement(match);
  if (Mahalanobis2(error, relation.covariance + match.covariance) < kGateSigmas * kGateSigmas) {
    return Drift::kExpected;
  }
  const bool possible = error.head<3>().norm() < kMostDrift * relation.path_m &&
                        error.tail<3>().norm() < kMostDriftRad;
  return possible ? Drift::kOutgrown : Drift::kImpossible;
}

std::optional<Edge> LoopDetector::Register(const Query& query,
                                           const PlaceCandidate& candidate) const {
  const std::optional<Registration> match =
      Validate(query.keyframe, atlas_.submaps().Reload(candidate.place),
               atlas_.nodes()[candidate.place].odom_from_node, Guesses(query.node, candidate),
               options_.loop);
  if (!match) return std::nullopt;
  return Edge{candidate.place, query.node, match->target_from_source, match->covariance,
              Edge::Kind::kLoop};
}

bool LoopDetector::FoundOnlyLookAlikes(const Query& query) const {
  bool found = false;
  for (const auto& [node, match] : tried_) {
    if (match && DriftOf(*match, query.relations[node]) == Drift::kExpected) return false;
    found |= match.has_value();
  }
  return found;
}

std::optional<Edge> LoopDetector::Match(const Query& query, std::span<const float> row,
                                        Drift kind) {
  std::optional<Edge> best;
  for (const PlaceCandidate& candidate : places_.Query(query.node, row)) {
    if (candidate.score < places_.least_score()) break;
    if (best && candidate.has_position &&
        Agree(*best, {candidate.place, best->newer, *candidate.place_from_query})) {
      continue;  // A neighbouring node, which says the same.
    }
    if (!tried_.contains(candidate.place)) tried_[candidate.place] = Register(query, candidate);
    const std::optional<Edge>& match = tried_[candidate.place];
    if (!match || DriftOf(*match, query.relations[candidate.place]) > kind) continue;
    if (!best) best = match;
    // Unconnected maps may both hold this place.
    if (std::isfinite(query.relations[best->older].path_m) !=
        std::isfinite(query.relations[match->older].path_m)) {
      continue;
    }
    if (!Agree(*best, *match)) return std::nullopt;
  }
  return best;
}

std::vector<Edge> LoopDetector::Detect(const Query& query) {
  tried_.clear();
  const std::vector<Node>& nodes = atlas_.nodes();
  const Node& own = nodes[query.node];
  std::vector<float> row(query.candidates);
  places_.Row(query.node, row);
  for (size_t id = 0; id < row.size(); ++id) {
    const bool is_recent = nodes[id].piece == own.piece &&
                           own.travel_m - nodes[id].travel_m < options_.loop.min_travel_m;
    if (is_recent || !atlas_.graph().IsKept(id)) row[id] = PlaceIndex::kExcluded;
  }
  std::optional<Edge> expected = Match(query, InSearchRange(query, row), Drift::kExpected);
  // Where places repeat or are symmetric, the descriptors' pose may be a room or half a turn off.
  if (!expected && FoundOnlyLookAlikes(query)) expected = MatchNearest(query, row, kCloselyKnownM);
  if (expected) return Confirm(*expected, kExpectedSupport);
  if (const auto match = Match(query, row, Drift::kOutgrown)) {
    return Confirm(*match, kOutgrownSupport);
  }
  return {};
}

std::optional<Edge> LoopDetector::MatchNearest(const Query& query) const {
  return MatchNearest(query, std::vector<float>(query.candidates), kWellKnownM);
}

std::optional<Edge> LoopDetector::MatchNearest(const Query& query, std::vector<float> row,
                                               double sigma_m) const {
  const std::vector<Pose>& poses = atlas_.graph().map_from_nodes();
  for (size_t id = 0; id < row.size(); ++id) {
    const PoseGraph::Relation& relation = query.relations[id];
    const double distance_m = (poses[id].translation() - poses[query.node].translation()).norm();
    const bool counts = row[id] != PlaceIndex::kExcluded && relation.is_measured &&
                        distance_m < kSubmapReachM &&
                        relation.covariance.diagonal().head<3>().maxCoeff() < sigma_m * sigma_m;
    row[id] = counts ? static_cast<float>(-distance_m) : PlaceIndex::kExcluded;
  }
  for (PlaceCandidate nearest : TopOf(row, 1)) {
    nearest.place_from_query = poses[nearest.place].inverse() * poses[query.node];
    nearest.has_position = true;
    std::optional<Edge> match = Register(query, nearest);
    if (match && DriftOf(*match, query.relations[nearest.place]) == Drift::kExpected) return match;
  }
  return std::nullopt;
}

bool LoopDetector::Agree(const Edge& a, const Edge& b) const {
  const std::vector<Pose>& poses = atlas_.graph().map_from_nodes();
  return cairn::Agree(
      poses[a.older] * a.older_from_newer * poses[a.newer].inverse() * poses[b.newer],
      poses[b.older] * b.older_from_newer);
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
