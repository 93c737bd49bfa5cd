#include "loop/loop_detector.h"

#include <algorithm>
#include <cmath>

#include "descriptors/alignment.h"
#include "ndt/lie.h"

namespace cairn {
namespace {

constexpr double kSearchDeviations = 3;
constexpr double kGateDeviations = 5;  // In six dimensions, chance exceeds this once in 3,000.
constexpr size_t kMostCandidates = 2;

// Two matches agree if they are this few nodes apart and put the newer node this near.
constexpr size_t kSupportNodes = 3;
constexpr double kAgreementM = 0.75;
constexpr double kAgreementRad = 0.035;

}  // namespace

std::vector<LoopDetector::Candidate> LoopDetector::Search(const Submaps& submaps,
                                                          const PoseGraph& graph) const {
  const std::vector<Node>& nodes = submaps.nodes();
  const std::vector<Pose>& poses = graph.map_from_nodes();
  const std::vector<Matrix6d> covariances = graph.RelativeCovariances(nodes.size() - 1);
  const AlignedHistogram local(nodes.back().histogram, DivergenceFor(classes_));
  // Any place on the old route is at most this far from one of its nodes.
  const double reach_m = options_.map.max_node_spacing_m / 2;
  std::vector<Candidate> candidates;
  for (size_t id = 0; nodes.back().travel_m - nodes[id].travel_m >= options_.loop.min_travel_m;
       ++id) {
    const Pose expected = poses[id].inverse() * poses.back();
    const Eigen::Vector3d offset = expected.inverse().translation();
    const Eigen::Vector3d way = offset.normalized();
    const double deviation_m = std::sqrt(way.dot(covariances[id].topLeftCorner<3, 3>() * way));
    if (offset.norm() > reach_m + kSearchDeviations * deviation_m) continue;
    const PlaceMatch match =
        AlignedHistogram(nodes[id].histogram, DivergenceFor(classes_)).Compare(local);
    if (match.distance > options_.loop.max_divergence) continue;
    // Drift spoils the position long before the rotation.
    Candidate candidate{id,
                        match.distance,
                        covariances[id],
                        {expected, Pose(expected.linear()), Pose(match.map_from_local)}};
    for (const double shift_m : {-reach_m / 2, reach_m / 2}) {
      candidate.guesses.push_back(Eigen::Translation3d(shift_m, 0, 0) * Pose(expected.linear()));
    }
    candidates.push_back(candidate);
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.divergence < b.divergence; });
  candidates.resize(std::min(candidates.size(), kMostCandidates));
  return candidates;
}

std::vector<Edge> LoopDetector::Detect(const Sighting& sighting, const Submaps& submaps,
                                       const PoseGraph& graph) {
  for (const Candidate& candidate : Search(submaps, graph)) {
    const std::optional<Edge> match =
        Validate(sighting, submaps, candidate.node, candidate.guesses, options_.loop);
    if (match &&
        Mahalanobis2(graph.Disagreement(*match), candidate.covariance + match->covariance) <
            kGateDeviations * kGateDeviations) {
      return Confirm(*match, graph);
    }
  }
  return {};
}

std::vector<Edge> LoopDetector::Confirm(const Edge& match, const PoseGraph& graph) {
  std::vector<Edge> loops;
  if (previous_ && match.newer - previous_->newer <= kSupportNodes) {
    const std::vector<Pose>& poses = graph.map_from_nodes();
    const Pose through_previous = poses[previous_->older] * previous_->older_from_newer *
                                  poses[previous_->newer].inverse() * poses[match.newer];
    const Pose gap = through_previous.inverse() * poses[match.older] * match.older_from_newer;
    if (gap.translation().norm() < kAgreementM && AngleOf(gap) < kAgreementRad) {
      if (!previous_is_closed_) loops.push_back(*previous_);
      loops.push_back(match);
    }
  }
  previous_ = match;
  previous_is_closed_ = !loops.empty();
  return loops;
}

}  // namespace cairn
