#include "slam/drift.h"

#include "geometry/lie.h"

namespace cairn {
namespace {

// Drift that no single registration reveals: a random walk over this much travel.
Matrix6d DriftOver(double travel_m) { return travel_m * Variances(0.02, 4e-4); }

// Where tracking broke, the sensor may have gone anywhere nearby. `last` is the scan before.
Matrix6d GapAfter(const ScanResult& last) { return last.covariance + Variances(3, 0.3); }

// Of the newer node, relative to the older.
Matrix6d CovarianceBetween(const Node& older, const Node& newer, const ScanTable& scans) {
  const Pose scan_from_odom = scans[newer.scan].odom_from_scan.inverse();
  Matrix6d covariance = DriftOver(newer.travel_m - older.travel_m);
  for (size_t i = older.scan + 1; i <= newer.scan; ++i) {
    const ScanResult step = scans[i];
    if (step.state == TrackingState::kSkipped || step.state == TrackingState::kLost) continue;
    // Scans are registered to the map and not to each other, so their errors don't add up. Where
    // the map cannot constrain a scan, they do.
    const double share = step.state == TrackingState::kTracking
                             ? 1 / static_cast<double>(newer.scan - older.scan)
                             : 1;
    covariance +=
        TransformCovariance(scan_from_odom * step.odom_from_scan, share * step.covariance);
  }
  return covariance;
}

}  // namespace

Matrix6d Drifted(const Matrix6d& covariance, const ScanResult& last, const Frame& frame) {
  const ScanResult& scan = frame.result;
  Matrix6d next =
      TransformCovariance(scan.odom_from_scan.inverse() * last.odom_from_scan, covariance) +
      DriftOver(scan.travel_m - last.travel_m);
  if (scan.state == TrackingState::kDegenerate) next += scan.covariance;
  if (scan.state == TrackingState::kLost && frame.starts_piece) next += GapAfter(last);
  return next;
}

Edge OdometryEdgeTo(const Node& next, const Atlas& atlas) {
  const Node& last = atlas.nodes().back();
  Edge edge{atlas.nodes().size() - 1, atlas.nodes().size(),
            last.odom_from_node.inverse() * next.odom_from_node,
            CovarianceBetween(last, next, atlas.scans())};
  if (next.piece != last.piece) {
    edge.kind = Edge::Kind::kGap;
    edge.covariance += GapAfter(atlas.scans()[next.scan - 1]);
  }
  return edge;
}

}  // namespace cairn
