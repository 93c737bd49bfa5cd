#include "maps/refiner.h"

#include <algorithm>

#include "geometry/lie.h"
#include "submaps/point_layer.h"
#include "submaps/spacing.h"

namespace cairn {
namespace {

constexpr size_t kWindowClusters = 1'500'000;
constexpr size_t kWindowScans = 4000;
constexpr size_t kHoldingClusters = kWindowClusters / 2;  // Of earlier scans.

// Fills a map with the cells and points of scans whose poses are final, as a run would.
class Remapper {
 public:
  Remapper(Submaps& submaps, MapFile& file, const MapSettings& settings, const PoseGraph& graph)
      : submaps_(submaps),
        file_(file),
        graph_(graph),
        is_raw_(NeedsRawPoints(settings.point_voxel_m)),
        cells_(static_cast<float>(settings.cell_m), static_cast<float>(settings.range_m)),
        layer_(settings.point_voxel_m) {}

  void Add(size_t index, const ScanResult& scan, std::span<const ScanPoint> points,
           std::span<const ScanPoint> raw_points) {
    const size_t id = submaps_.NodeOf(index);
    const Node& node = submaps_.nodes()[id];
    const Pose& pose = scan.odom_from_scan;
    if (node.scan == index) {
      if (node.piece == id && id > 0) Unload(index - 1);
      FlushPoints();
      node_ = id;
      const std::vector<ScanPoint> own = layer_.Begin(points, pose);
      if (graph_.IsKept(id)) file_.AddPoints(id, PointSet::kOwnScan, own);
    }
    cells_.Insert(points, pose, index, scan.travel_m);
    if (scan.travel_m - scrolled_at_m_ >= kScrollStepM) {
      submaps_.Store(cells_.Scroll(), index);
      scrolled_at_m_ = scan.travel_m;
    }
    if (node.scan != index && !IsPointStep(odom_from_kept_.inverse() * pose)) return;
    odom_from_kept_ = pose;
    layer_.Add(is_raw_ ? raw_points : points, pose);
  }

  void Finish(size_t last_scan) {
    Unload(last_scan);
    FlushPoints();
    for (size_t node = 0; node < submaps_.nodes().size(); ++node) {
      if (!graph_.IsKept(node))
        submaps_.Strip(node, [&](size_t other) { return graph_.IsKept(other); });
    }
  }

 private:
  void Unload(size_t last_scan) { submaps_.Store(cells_.UnloadAll(), last_scan); }
  void FlushPoints() {
    if (graph_.IsKept(node_)) file_.AddPoints(node_, PointSet::kLater, layer_.Later());
  }

  Submaps& submaps_;
  MapFile& file_;
  const PoseGraph& graph_;
  bool is_raw_;
  LocalMap cells_;
  double scrolled_at_m_ = 0;
  size_t node_ = 0;  // Whose layer it is.
  PointLayer layer_;
  Pose odom_from_kept_ = Pose::Identity();
};

}  // namespace

Refiner::Refiner(const SavedMap& map, bool is_elevation_free)
    : map_(map), is_elevation_free_(is_elevation_free) {}

void Refiner::Add(size_t index, const DownsampledScan& scan) {
  if (index == 0) {
    spool_.Clear();
    scans_.clear();
  }
  std::vector<PointCluster> clusters;
  if (IsMapped(map_.atlas, index))
    clusters = ClustersOf(scan.raw_points, map_.atlas.MapFromScan(index));
  scans_.push_back({spool_.size(), clusters.size()});
  spool_.Put(clusters);
  spool_.Put(scan.points);
  if (NeedsRawPoints(map_.settings.point_voxel_m)) spool_.Put(scan.raw_points);
}

void Refiner::AddTo(Bundle& bundle, size_t scan) const {
  std::vector<PointCluster> clusters;
  size_t offset = scans_[scan].offset;
  spool_.Get(offset, clusters);
  for (PointCluster& cluster : clusters) {
    cluster.scan = bundle.map_from_scans.size();
    cluster.shape.mean +=
        static_cast<float>(scans_[scan].elevation_rad) * Upwards(cluster.shape.mean);
  }
  bundle.clusters.insert(bundle.clusters.end(), clusters.begin(), clusters.end());
  bundle.map_from_scans.push_back(map_from_scans_[scan]);
}

std::vector<size_t> Refiner::EarlierScansNear(const Bundle& bundle, size_t first) const {
  constexpr double kNearM = 25;
  std::vector<size_t> near;
  size_t clusters = 0;
  for (size_t scan = 0; scan < first; ++scan) {
    const auto is_near = [&](const Pose& pose) {
      return (pose.translation() - map_from_scans_[scan].translation()).squaredNorm() <
             kNearM * kNearM;
    };
    if (std::ranges::none_of(bundle.map_from_scans, is_near)) continue;
    near.push_back(scan);
    clusters += scans_[scan].clusters;
  }
  const size_t stride = std::max(clusters / kHoldingClusters, near.size() / kWindowScans) + 1;
  std::vector<size_t> sample;
  for (size_t i = 0; i < near.size(); i += stride) sample.push_back(near[i]);
  return sample;
}

double Refiner::Adjust(const ProgressSink& progress) {
  const size_t count = scans_.size();
  for (size_t scan = 0; scan < count; ++scan)
    map_from_scans_.push_back(map_.atlas.MapFromScan(scan));
  double elevation_rad = 0;
  for (size_t first = 0, end = 0; first < count; first = end) {
    Bundle bundle;
    bundle.is_elevation_free = is_elevation_free_;
    bundle.clusters.reserve(2 * kWindowClusters);
    while (end < count && end - first < kWindowScans && bundle.clusters.size() < kWindowClusters)
      AddTo(bundle, end++);
    bundle.free_scans = end - first;
    for (const size_t scan : EarlierScansNear(bundle, first)) AddTo(bundle, scan);
    cairn::Adjust(bundle);
    // The last scans have seen only half of their surroundings, and come again in the next window.
    if (end < count) end -= (end - first) / 10;
    for (size_t scan = first; scan < end; ++scan) {
      map_from_scans_[scan] = bundle.map_from_scans[scan - first];
      scans_[scan].elevation_rad = bundle.elevation_rad;
      elevation_rad += bundle.elevation_rad / static_cast<double>(count);
    }
    progress(static_cast<double>(end) / static_cast<double>(count));
  }
  return elevation_rad;
}

MapGraph Refiner::Graph() const {
  MapGraph graph = map_.atlas.file().ReadGraph();
  const std::vector<Pose> before = graph.map_from_nodes;
  std::vector<Pose>& after = graph.map_from_nodes;
  for (size_t node = 0; node < after.size(); ++node)
    after[node] = map_from_scans_[map_.atlas.nodes()[node].scan];
  // Each edge keeps its residual, so the graph is at its optimum still, and a loop can be undone.
  for (Edge& edge : graph.edges) {
    edge.older_from_newer =
        Normalized(after[edge.older].inverse() * after[edge.newer] * before[edge.newer].inverse() *
                   before[edge.older] * edge.older_from_newer);
  }
  return graph;
}

SlamResult Refiner::Rebuild(const Path& map_file, const ProgressSink& progress) const {
  const Atlas& old = map_.atlas;
  MapFile file = MapFile::Create(map_file, map_.settings);
  Submaps submaps(file);
  // The new odom frame has the axes of the map, which may have its origin far away.
  const Eigen::Translation3d odom_from_map(-map_from_scans_.front().translation());
  for (Node node : old.nodes()) {
    const size_t id = submaps.nodes().size();
    node.odom_from_node = odom_from_map * map_from_scans_[node.scan];
    submaps.AddNode(node);
    if (old.graph().IsKept(id)) file.AddLandmarks(id, old.places().landmarks(id));
  }
  file.SetGraph(Graph(), {});
  Remapper remapper(submaps, file, map_.settings, old.graph());
  std::vector<PointCluster> clusters;
  std::array<std::vector<ScanPoint>, 2> points;  // Thinned and raw.
  for (size_t index = 0; index < scans_.size(); ++index) {
    ScanResult scan = old.scans()[index];
    scan.odom_from_scan = odom_from_map * map_from_scans_[index];
    file.AddScan(index, scan);
    if (!IsMapped(map_.atlas, index)) continue;
    size_t offset = scans_[index].offset;
    spool_.Get(offset, clusters);
    spool_.Get(offset, points[0]);
    if (NeedsRawPoints(map_.settings.point_voxel_m)) spool_.Get(offset, points[1]);
    const auto elevation_rad = static_cast<float>(scans_[index].elevation_rad);
    for (std::vector<ScanPoint>& list : points) {
      for (ScanPoint& point : list) point.position += elevation_rad * Upwards(point.position);
    }
    remapper.Add(index, scan, points[0], points[1]);
    progress(static_cast<double>(index + 1) / static_cast<double>(scans_.size()));
  }
  remapper.Finish(scans_.size() - 1);
  file.Finish();
  return Atlas(std::move(file)).Result();
}

}  // namespace cairn
