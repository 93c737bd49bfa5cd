#include "slam/mapper.h"

#include <utility>

#include "descriptors/histogram.h"
#include "geometry/lie.h"
#include "slam/recognizers.h"

namespace cairn {
namespace {

// Drift that no single registration reveals, as a random walk per root metre of travel.
constexpr double kDriftM = 0.02;
constexpr double kDriftRad = 4e-4;
// Where tracking broke, the sensor may have gone anywhere nearby.
constexpr double kGapM = 3;
constexpr double kGapRad = 0.3;

// A scan's points are kept after this much travel or turn.
constexpr double kPointStepM = 1;
constexpr double kPointStepRad = 0.35;

}  // namespace

Mapper::Mapper(const Options& options, int classes, MapFile file, StageClock& clock)
    : options_(options),
      classes_(classes),
      clock_(clock),
      atlas_(std::move(file), options.places.pool_m),
      first_scan_(atlas_.scans().size()),
      first_node_(atlas_.nodes().size()),
      other_places_(options.places.method == PlaceMethod::kBest
                        ? nullptr
                        : MakeLoopRecognizer(options, classes)),
      detector_(options, other_places_ ? *other_places_ : atlas_.places(), atlas_),
      placer_(options.map),
      layer_(options.map.point_voxel_m) {}

void Mapper::Add(Frame& frame) {
  const size_t scan = first_scan_ + frame.index;
  atlas_.AddScan(frame.result);
  Drift(frame);
  if (frame.starts_piece) {
    placer_ = NodePlacer(options_.map);
    odom_from_kept_.reset();
  }
  if (frame.is_mapped) Map(frame);
  Level(leveller_.Observe(frame));
  clock_.Time(Stage::kStore, [&] {
    atlas_.submaps().Store(Renumbered(std::move(frame.unloaded)),
                           scan - (frame.starts_piece ? 1 : 0));
    if (frame.snapshot) Save(*frame.snapshot);
  });
  frame.result.map_from_scan = MapFromOdom() * frame.result.odom_from_scan;
  frame.result.map_covariance = drift_ + frame.result.covariance;
}

void Mapper::Drift(const Frame& frame) {
  if (frame.index == 0) return;
  const ScanResult& scan = frame.result;
  const ScanResult& last = atlas_.scans()[first_scan_ + frame.index - 1];
  drift_ = TransformCovariance(scan.odom_from_scan.inverse() * last.odom_from_scan, drift_) +
           (scan.travel_m - last.travel_m) * Variances(kDriftM, kDriftRad);
  if (scan.state == TrackingState::kDegenerate) drift_ += scan.covariance;
  if (scan.state == TrackingState::kLost && frame.starts_piece)
    drift_ += last.covariance + Variances(kGapM, kGapRad);
}

void Mapper::Map(const Frame& frame) {
  bool place = false;
  clock_.Time(Stage::kDescribe, [&] { place = ConsiderForNode(frame); });
  clock_.Time(Stage::kStore, [&] {
    if (place) PlaceNode(frame.starts_piece);
    KeepPoints(frame);
  });
  if (place && options_.loop.enabled) clock_.Time(Stage::kClose, [&] { CloseLoops(); });
}

bool Mapper::ConsiderForNode(const Frame& frame) {
  const ScanResult& scan = frame.result;
  atlas_.places().Observe(frame.AsPlace());
  if (other_places_) other_places_->Observe(frame.AsPlace());
  if (!placer_.WantsView(scan.travel_m)) return false;
  const NodePlacer::Decision decision =
      placer_.Observe(scan.travel_m, Describe(frame.view, classes_).Entropy());
  if (decision.is_candidate) {
    atlas_.places().Hold(frame.AsPlace());
    if (other_places_) other_places_->Hold(frame.AsPlace());
    candidate_.node = {.scan = first_scan_ + frame.index,
                       .voxels = frame.downsampled.points.size(),
                       .travel_m = scan.travel_m,
                       .odom_from_node = scan.odom_from_scan,
                       .fit = scan.fit,
                       .covariance = frame.lidar_covariance};
    candidate_.keyframe = frame.AsKeyframe();
    candidate_.points = frame.downsampled.points;
  }
  return decision.place;
}

void Mapper::PlaceNode(bool starts_piece) {
  FlushPoints();
  const size_t id = atlas_.nodes().size();
  Node& node = candidate_.node;
  node.first_scan = id == first_node_ ? first_scan_ : node.scan;
  node.piece = starts_piece ? id : atlas_.nodes().back().piece;
  if (id == first_node_) {
    atlas_.graph().AddFirstNode(node.odom_from_node);
  } else {
    atlas_.graph().AddNode(OdometryEdge(atlas_.nodes().back(), node));
  }
  atlas_.submaps().AddNode(node);
  atlas_.places().Commit();
  if (other_places_) other_places_->Commit();
  atlas_.file().AddLandmarks(id, atlas_.places().landmarks(id));
  atlas_.file().AddPoints(id, PointSet::kOwnScan, candidate_.points);
  layer_.Clear();
  if (!NeedsRawPoints(options_.map.point_voxel_m)) layer_.Add(candidate_.points, Pose::Identity());
  layer_.TakeNew();
}

void Mapper::CloseLoops() {
  const size_t id = atlas_.nodes().size() - 1;
  const std::vector<PoseGraph::Relation> relations = atlas_.graph().RelationsTo(id);
  const std::vector<Edge> loops = detector_.Detect({id, candidate_.keyframe, relations, id});
  atlas_.Close(loops);
  if (!loops.empty()) {
    const std::vector<PoseGraph::Relation> closed = atlas_.graph().RelationsTo(id);
    const auto first =
        std::ranges::find_if(closed, [](const auto& to) { return std::isfinite(to.path_m); });
    const Pose scan_from_node =
        atlas_.scans().back().odom_from_scan.inverse() * atlas_.nodes()[id].odom_from_node;
    drift_ = TransformCovariance(scan_from_node, first->covariance);
  }
  atlas_.ReplaceCovered(id, relations);
}

void Mapper::KeepPoints(const Frame& frame) {
  const Pose& pose = frame.result.odom_from_scan;
  if (odom_from_kept_) {
    const Pose step = odom_from_kept_->inverse() * pose;
    if (step.translation().norm() < kPointStepM && AngleOf(step) < kPointStepRad) return;
  }
  odom_from_kept_ = pose;
  layer_.Add(NeedsRawPoints(options_.map.point_voxel_m) ? frame.downsampled.raw_points
                                                        : frame.downsampled.points,
             atlas_.nodes().back().odom_from_node.inverse() * pose);
}

void Mapper::FlushPoints() {
  atlas_.file().AddPoints(atlas_.nodes().size() - 1, PointSet::kLater, layer_.TakeNew());
}

void Mapper::Level(const std::optional<Pose>& level_from_odom) {
  if (!level_from_odom || first_node_ > 0 || atlas_.nodes().empty()) return;
  const Pose change = *level_from_odom * atlas_.MapFromOdom(0).inverse();
  if (AngleOf(change) > 1e-9) atlas_.graph().Move(atlas_.graph().Parts(), 0, change);
}

Matrix6d Mapper::CovarianceSinceNode(size_t scan, double travel_m) const {
  const Node& node = atlas_.nodes().back();
  const Pose scan_from_odom = atlas_.scans()[scan].odom_from_scan.inverse();
  Matrix6d covariance = (travel_m - node.travel_m) * Variances(kDriftM, kDriftRad);
  for (size_t i = node.scan + 1; i <= scan; ++i) {
    const ScanResult& step = atlas_.scans()[i];
    if (step.state == TrackingState::kSkipped || step.state == TrackingState::kLost) continue;
    // Scans are registered to the map and not to each other, so their errors don't add up. Where
    // the map cannot constrain a scan, they do.
    const double share =
        step.state == TrackingState::kTracking ? 1 / static_cast<double>(scan - node.scan) : 1;
    covariance +=
        TransformCovariance(scan_from_odom * step.odom_from_scan, share * step.covariance);
  }
  return covariance;
}

Edge Mapper::OdometryEdge(const Node& older, const Node& newer) const {
  Edge edge{atlas_.nodes().size() - 1, atlas_.nodes().size(),
            older.odom_from_node.inverse() * newer.odom_from_node,
            CovarianceSinceNode(newer.scan, newer.travel_m)};
  if (newer.piece != older.piece) {
    edge.kind = Edge::Kind::kGap;
    edge.covariance += Variances(kGapM, kGapRad) + atlas_.scans()[newer.scan - 1].covariance;
  }
  return edge;
}

UnloadedCells Mapper::Renumbered(UnloadedCells unloaded) const {
  for (UnloadedCell& cell : unloaded.cells) cell.first_scan += first_scan_;
  return unloaded;
}

Pose Mapper::MapFromOdom() const {
  const size_t nodes = atlas_.nodes().size();
  return nodes == first_node_ ? Pose::Identity() : atlas_.MapFromOdom(nodes - 1);
}

void Mapper::NoteCamera(const Pose& camera_from_lidar) {
  if (first_scan_ > 0) return;
  MapSettings settings = atlas_.file().ReadSettings();
  settings.camera_from_lidar = camera_from_lidar;
  atlas_.file().SetSettings(settings);
}

void Mapper::Save(const UnloadedCells& loaded) {
  FlushPoints();
  atlas_.submaps().StoreSnapshot(Renumbered(loaded), atlas_.scans().size() - 1);
  atlas_.Save();
}

void Mapper::Finish(const UnloadedCells& loaded) {
  clock_.Time(Stage::kClose, [&] {
    Level(leveller_.LevelFromOdom());
    atlas_.graph().Settle();
    if (first_node_ > 0) atlas_.SetApart(first_node_);
  });
  clock_.Time(Stage::kStore, [&] {
    Save(loaded);
    atlas_.file().Finish();
  });
}

SlamResult Mapper::Result() const {
  SlamResult result = atlas_.Result(first_scan_);
  for (size_t id = first_node_ + 1; id < atlas_.nodes().size(); ++id) {
    result.restarts += atlas_.nodes()[id].piece == id ? 1 : 0;
  }
  return result;
}

}  // namespace cairn
