#include "slam/back_end.h"

#include <utility>

#include "ndt/lie.h"
#include "slam/recognizers.h"

namespace cairn {
namespace {

// Drift that no single registration reveals, as a random walk per root metre of travel.
constexpr double kDriftM = 0.02;
constexpr double kDriftRad = 4e-4;
// A lost scan's step may be anything.
constexpr double kLostStepM = 2;
constexpr double kLostStepRad = 0.2;

Matrix6d Variances(double metres, double radians) {
  Vector6d deviations;
  deviations << metres, metres, metres, radians, radians, radians;
  return deviations.cwiseAbs2().asDiagonal();
}

}  // namespace

BackEnd::BackEnd(const Options& options, const Preprocessor& preprocessor, const Path& map_file,
                 StageClock& clock)
    : options_(options),
      classes_(preprocessor.class_count()),
      clock_(clock),
      places_(MakeLoopRecognizer(options, classes_)),
      file_(map_file, options, preprocessor.classes()),
      submaps_(file_, options.map),
      placer_(options.map),
      detector_(options, *places_, submaps_, graph_) {}

void BackEnd::Add(Frame& frame) {
  scans_.push_back(frame.result);
  bool place = false;
  clock_.Time(Stage::kDescribe, [&] { place = frame.IsMapped() && ConsiderForNode(frame); });
  clock_.Time(Stage::kStore, [&] {
    file_.AddScan(frame.index, frame.result);
    if (place) PlaceNode();
    submaps_.Store(frame.unloaded, frame.index);
    if (frame.IsMapped()) submaps_.AddPoints(frame.thin.points, frame.result);
    if (place) file_.Commit();
  });
  clock_.Time(Stage::kClose, [&] {
    if (!place || !options_.loop.enabled) return;
    places_->Commit();
    const std::vector<Edge> loops = detector_.Detect(candidate_.sighting);
    if (!loops.empty()) graph_.Close(loops);
  });
  frame.result.map_from_scan = MapFromScan(frame.index);
}

bool BackEnd::ConsiderForNode(const Frame& frame) {
  const ScanResult& scan = frame.result;
  if (options_.loop.enabled) places_->Observe(frame.AsPlace());
  if (!placer_.WantsView(scan.travel_m)) return false;
  Histogram histogram = Describe(frame.view, classes_);
  const NodePlacer::Decision decision = placer_.Observe(scan.travel_m, histogram.Entropy());
  if (decision.is_candidate) {
    if (options_.loop.enabled) places_->Hold(frame.AsPlace());
    candidate_ = {{frame.index, scan.travel_m, scan.odom_from_scan, std::move(histogram)},
                  {frame.thin.cells, scan.fit, scan.covariance}};
  }
  return decision.place;
}

void BackEnd::PlaceNode() {
  const Node& node = candidate_.node;
  if (submaps_.nodes().empty()) {
    graph_.AddFirstNode(node.odom_from_node);
  } else {
    graph_.AddNode(OdometryEdge(submaps_.nodes().back(), node));
    file_.AddEdge(graph_.edges().back());
  }
  submaps_.AddNode(node, graph_.map_from_nodes().back());
}

Edge BackEnd::OdometryEdge(const Node& older, const Node& newer) const {
  const Pose newer_from_odom = newer.odom_from_node.inverse();
  Edge edge{submaps_.nodes().size() - 1, submaps_.nodes().size(),
            older.odom_from_node.inverse() * newer.odom_from_node,
            (newer.travel_m - older.travel_m) * Variances(kDriftM, kDriftRad)};
  for (size_t i = older.scan + 1; i <= newer.scan; ++i) {
    const ScanResult& scan = scans_[i];
    if (scan.state == TrackingState::kSkipped) continue;
    // Scans are registered to the map and not to each other, so their errors don't add up. Where
    // the map cannot hold a scan, they do.
    const double share = scan.state == TrackingState::kTracking
                             ? 1 / static_cast<double>(newer.scan - older.scan)
                             : 1;
    Matrix6d step = share * scan.covariance;
    if (scan.state == TrackingState::kLost) step += Variances(kLostStepM, kLostStepRad);
    edge.covariance += TransformCovariance(newer_from_odom * scan.odom_from_scan, step);
  }
  return edge;
}

Pose BackEnd::MapFromScan(size_t scan) const {
  if (submaps_.nodes().empty()) return scans_[scan].odom_from_scan;
  const size_t node = submaps_.NodeOf(scan);
  return graph_.map_from_nodes()[node] * submaps_.nodes()[node].odom_from_node.inverse() *
         scans_[scan].odom_from_scan;
}

SlamResult BackEnd::Finish(const UnloadedCells& rest) {
  clock_.Time(Stage::kStore, [&] {
    submaps_.FlushPoints();
    submaps_.Store(rest, scans_.size());
    file_.SetGraph(graph_.map_from_nodes(), graph_.edges());
    file_.Finish();
  });
  SlamResult result;
  const std::vector<Node>& nodes = submaps_.nodes();
  for (const Edge& edge : graph_.edges()) {
    if (!edge.is_loop) continue;
    result.loops.push_back({nodes[edge.newer].scan, nodes[edge.older].scan, edge.older_from_newer});
  }
  for (size_t i = 0; i < scans_.size(); ++i) scans_[i].map_from_scan = MapFromScan(i);
  result.scans = std::move(scans_);
  result.nodes = nodes.size();
  return result;
}

}  // namespace cairn
