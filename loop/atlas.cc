#include "loop/atlas.h"

#include <algorithm>
#include <map>
#include <utility>

#include "geometry/lie.h"

namespace cairn {
namespace {

// A pass replaces what lies this far behind it. Loops that are newer may yet be contradicted.
constexpr double kNearestBehindM = 15;
constexpr double kFarthestBehindM = 65;
// It must have seen the same things: from nearly the same poses, which are known to each other,
// and with no poorer a sensor.
constexpr double kSameWayM = 1.5;
constexpr double kSameWayRad = 45 * kDegree;
constexpr double kMostSigmaM = 0.6;
constexpr double kLeastVoxelShare = 0.6;

double DistanceToStep(const Eigen::Vector3d& point, const Pose& from, const Pose& to) {
  const Eigen::Vector3d step = to.translation() - from.translation();
  const Eigen::Vector3d offset = point - from.translation();
  return (offset - std::clamp(offset.dot(step) / (step.squaredNorm() + 1e-9), 0., 1.) * step)
      .norm();
}

}  // namespace

Atlas::Atlas(MapFile file, double pool_m)
    : file_(std::move(file)),
      submaps_(file_),
      stored_(file_.ReadGraph()),
      graph_(stored_.map_from_nodes, stored_.edges),
      places_(pool_m),
      scans_(file_.ReadScans()),
      loops_(stored_.loops) {
  for (size_t node = 0; node < nodes().size(); ++node) places_.Add(file_.ReadLandmarks(node));
  MeasureTravel();
}

void Atlas::MeasureTravel() {
  for (size_t scan = 1; scan < scans_.size() && !nodes().empty(); ++scan) {
    const bool is_step =
        nodes()[submaps_.NodeOf(scan)].piece == nodes()[submaps_.NodeOf(scan - 1)].piece;
    const Eigen::Vector3d step =
        scans_[scan].odom_from_scan.translation() - scans_[scan - 1].odom_from_scan.translation();
    scans_[scan].travel_m = scans_[scan - 1].travel_m + (is_step ? step.norm() : 0);
  }
}

void Atlas::AddScan(const ScanResult& scan) {
  file_.AddScan(scans_.size(), scan);
  scans_.push_back(scan);
}

void Atlas::Import(const MapFile& other) {
  const size_t first_scan = scans_.size();
  const size_t first_node = nodes().size();
  for (const ScanResult& scan : other.ReadScans()) AddScan(scan);
  for (Node node : other.ReadNodes()) {
    const size_t id = nodes().size();
    node.scan += first_scan;
    node.first_scan += first_scan;
    node.piece += first_node;
    submaps_.AddNode(node);
    places_.Add(other.ReadLandmarks(id - first_node));
    file_.AddLandmarks(id, places_.landmarks(id));
    for (const PointSet set : {PointSet::kOwnScan, PointSet::kLater}) {
      file_.AddPoints(id, set, other.ReadPoints(id - first_node, set));
    }
  }
  submaps_.Import(other, first_node, first_scan);
  const MapGraph graph = other.ReadGraph();
  graph_.Append(graph.map_from_nodes, graph.edges);
  MeasureTravel();
  for (const Loop& loop : graph.loops) {
    loops_.push_back({first_scan + loop.query, first_scan + loop.match, loop.match_from_query});
  }
}

Pose Atlas::MapFromOdom(size_t node) const {
  return graph_.map_from_nodes()[node] * nodes()[node].odom_from_node.inverse();
}

Pose Atlas::MapFromScan(size_t scan) const {
  if (nodes().empty()) return scans_[scan].odom_from_scan;
  return MapFromOdom(submaps_.NodeOf(scan)) * scans_[scan].odom_from_scan;
}

void Atlas::Close(const std::vector<Edge>& loops) {
  if (loops.empty()) return;
  for (const Edge& edge : loops) {
    loops_.push_back({nodes()[edge.newer].scan, nodes()[edge.older].scan, edge.older_from_newer});
  }
  for (const Edge& edge : graph_.Close(loops)) {
    std::erase_if(loops_, [&](const Loop& loop) { return loop.query == nodes()[edge.newer].scan; });
  }
}

bool Atlas::IsCovered(size_t node, std::span<const Pose> path) const {
  const size_t end = node + 1 < nodes().size() ? nodes()[node + 1].first_scan : scans_.size();
  const Pose map_from_odom = MapFromOdom(node);
  for (size_t scan = nodes()[node].scan; scan < end; ++scan) {
    const Pose pose = map_from_odom * scans_[scan].odom_from_scan;
    const auto passes = [&](const Pose& from, const Pose& to) {
      return DistanceToStep(pose.translation(), from, to) < kSameWayM &&
             AngleOf(pose.inverse() * to) < kSameWayRad;
    };
    if (std::adjacent_find(path.begin(), path.end(), passes) == path.end()) return false;
  }
  return true;
}

void Atlas::ReplaceCovered(size_t node, std::span<const PoseGraph::Relation> relations) {
  // The pass is that of the nodes from `first` up to but excluding `end`.
  const auto is_within = [&](size_t other, double behind_m) {
    return nodes()[other].piece == nodes()[node].piece && graph_.IsKept(other) &&
           nodes()[node].travel_m - nodes()[other].travel_m < behind_m;
  };
  size_t first = node;
  while (first > 0 && is_within(first - 1, kFarthestBehindM)) --first;
  size_t end = first;
  while (end < node && !is_within(end + 1, kNearestBehindM)) ++end;
  std::vector<Pose> path;
  for (size_t scan = nodes()[first].scan; scan < nodes()[end].scan; ++scan) {
    if (scans_[scan].state == TrackingState::kLost) return;
    const Pose pose = MapFromScan(scan);
    // A sensor that stands still adds nothing.
    if (path.empty() || Log(path.back().inverse() * pose).norm() > 0.2) path.push_back(pose);
  }
  const std::vector<Pose>& poses = graph_.map_from_nodes();
  for (size_t old = 0; old < first && first < end; ++old) {
    const PoseGraph::Relation& relation = relations[old];
    if (!graph_.IsKept(old) || !relation.is_measured ||
        relation.covariance.topLeftCorner<3, 3>().trace() > kMostSigmaM * kMostSigmaM) {
      continue;
    }
    const auto nearest = std::min_element(&poses[first], &poses[end], [&](auto& a, auto& b) {
      return (a.translation() - poses[old].translation()).norm() <
             (b.translation() - poses[old].translation()).norm();
    });
    const size_t by = nearest - poses.data();
    if (static_cast<double>(nodes()[by].voxels) <
            kLeastVoxelShare * static_cast<double>(nodes()[old].voxels) ||
        !IsCovered(old, path)) {
      continue;
    }
    graph_.Replace(old, by);
    places_.Forget(old);
    submaps_.Strip(old, [this](size_t other) { return graph_.IsKept(other); });
  }
}

void Atlas::SetApart(size_t first_node) {
  const double margin_m = 2 * file_.ReadSettings().range_m + 50;
  const std::vector<size_t> parts = graph_.Parts();
  std::map<size_t, Eigen::AlignedBox3d> bounds;
  for (size_t node = 0; node < parts.size(); ++node) {
    bounds[parts[node]].extend(graph_.map_from_nodes()[node].translation());
  }
  Eigen::AlignedBox3d taken;
  for (auto& [part, box] : bounds) {
    if (part >= first_node && !taken.isEmpty()) {
      const Eigen::Vector3d shift(taken.max().x() + margin_m - box.min().x(), 0, 0);
      graph_.Move(parts, part, Pose(Eigen::Translation3d(shift)));
      box.translate(shift);
    }
    taken.extend(box);
  }
}

SlamResult Atlas::Result(size_t first_scan) const {
  SlamResult result;
  result.scans.assign(scans_.begin() + static_cast<ptrdiff_t>(first_scan), scans_.end());
  for (size_t i = 0; i < result.scans.size(); ++i) {
    result.scans[i].map_from_scan = MapFromScan(first_scan + i);
  }
  for (const auto& [query, match, match_from_query] : loops_) {
    if (match >= first_scan) {
      result.loops.push_back({query - first_scan, match - first_scan, match_from_query});
    } else if (query >= first_scan) {
      ++result.links;
    }
  }
  for (size_t node = 0; node < nodes().size(); ++node) result.nodes += graph_.IsKept(node) ? 1 : 0;
  return result;
}

void Atlas::Save() {
  MapGraph graph{graph_.map_from_nodes(), graph_.replacements(), loops_};
  graph.edges.insert(graph.edges.end(), graph_.edges().begin(), graph_.edges().end());
  file_.SetGraph(graph, stored_);
  stored_ = std::move(graph);
  file_.Commit();
}

}  // namespace cairn
