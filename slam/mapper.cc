#include "slam/mapper.h"

#include <utility>

#include "descriptors/histogram.h"
#include "geometry/lie.h"
#include "loop/redundancy.h"
#include "slam/drift.h"
#include "submaps/spacing.h"

namespace cairn {

Mapper::Mapper(const Options& options, int classes, MapFile file, StageClock& clock)
    : options_(options),
      classes_(classes),
      clock_(clock),
      atlas_(std::move(file), options.places.pool_m),
      first_scan_(atlas_.scans().size()),
      first_node_(atlas_.nodes().size()),
      finer_nodes_(
          options.map.point_voxel_m > atlas_.file().ReadSettings().point_voxel_m ? first_node_ : 0),
      places_(options, atlas_),
      detector_(options.loop, places_, atlas_),
      placer_(options.map),
      layer_(options.map.point_voxel_m) {}

void Mapper::Add(Frame& frame) {
  const size_t scan = first_scan_ + frame.index;
  if (frame.index > 0) drift_ = Drifted(drift_, atlas_.scans()[scan - 1], frame);
  atlas_.AddScan(frame.result);
  if (frame.starts_piece) {
    placer_ = NodePlacer(options_.map);
    odom_from_kept_.reset();
  }
  if (frame.starts_piece || (frame.is_mapped && frame.downsampled.is_key)) Map(frame);
  for (NodeFix& fix : fixes_.Add(frame)) {
    fix.node = atlas_.nodes().size() - 1;
    fix.antenna = atlas_.nodes().back().odom_from_node.inverse() * fix.antenna;
    clock_.Time(Stage::kClose, [&] { atlas_.AddFix(fix); });
  }
  Level(leveller_.Observe(frame));
  clock_.Time(Stage::kStore, [&] {
    atlas_.submaps().Store(Renumbered(std::move(frame.unloaded)),
                           scan - (frame.starts_piece ? 1 : 0));
    if (frame.snapshot) Save(*frame.snapshot);
  });
  frame.result.map_from_scan = MapFromOdom() * frame.result.odom_from_scan;
  frame.result.map_covariance = drift_ + frame.result.covariance;
}

void Mapper::Map(const Frame& frame) {
  bool place = false;
  clock_.Time(Stage::kDescribe, [&] { place = ConsiderForNode(frame); });
  clock_.Time(Stage::kStore, [&] {
    if (place) {
      PlaceNode(frame.starts_piece);
      places_.Commit();
    }
    KeepPoints(frame);
  });
  if (place && options_.loop.enabled) clock_.Time(Stage::kClose, [&] { CloseLoops(); });
}

void Mapper::Keep(const Frame& frame, Candidate& candidate) const {
  const ScanResult& scan = frame.result;
  candidate.node = {.scan = first_scan_ + frame.index,
                    .voxels = frame.downsampled.points.size(),
                    .travel_m = scan.travel_m,
                    .odom_from_node = scan.odom_from_scan,
                    .fit = scan.fit,
                    .covariance = frame.lidar_covariance};
  candidate.scan.points = frame.downsampled.points;
  candidate.scan.cells = frame.downsampled.cells;
}

bool Mapper::ConsiderForNode(const Frame& frame) {
  const ScanResult& scan = frame.result;
  places_.Observe(frame.AsPlace());
  Keep(frame, last_);
  if (!placer_.WantsView(scan.travel_m)) return false;
  const NodePlacer::Decision decision =
      placer_.Observe(scan.travel_m, Describe(frame.view, classes_).Entropy());
  if (decision.is_candidate) {
    places_.Hold(frame.AsPlace());
    Keep(frame, candidate_);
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
    atlas_.graph().AddNode(OdometryEdgeTo(node, atlas_));
  }
  atlas_.submaps().AddNode(node);
  atlas_.file().AddPoints(id, PointSet::kOwnScan,
                          layer_.Begin(candidate_.scan.points, node.odom_from_node));
}

// A run that ends where it has been before, as a robot's does at its dock, may only just have
// arrived.
void Mapper::PlaceLastNode() {
  if (atlas_.nodes().size() == first_node_ ||
      last_.node.travel_m - atlas_.nodes().back().travel_m < kPointStepM) {
    return;
  }
  candidate_ = std::move(last_);
  PlaceNode(false);
  places_.CommitLast();
  if (options_.loop.enabled) CloseLoops();
}

void Mapper::CloseLoops() {
  const size_t id = atlas_.nodes().size() - 1;
  const Keyframe keyframe(candidate_.scan, candidate_.node.fit, candidate_.node.covariance);
  if (!detector_.Close(id, keyframe, id).empty()) {
    const std::vector<Relation> closed = atlas_.graph().RelationsTo(id);
    const auto first =
        std::ranges::find_if(closed, [](const auto& to) { return std::isfinite(to.path_m); });
    const Pose scan_from_node = atlas_.scans()[atlas_.scans().size() - 1].odom_from_scan.inverse() *
                                atlas_.nodes()[id].odom_from_node;
    drift_ = TransformCovariance(scan_from_node, first->covariance);
  }
  DropRedundant(atlas_, {id, finer_nodes_});
}

void Mapper::KeepPoints(const Frame& frame) {
  const Pose& pose = frame.result.odom_from_scan;
  if (odom_from_kept_ && !IsPointStep(odom_from_kept_->inverse() * pose)) return;
  odom_from_kept_ = pose;
  has_new_points_ = true;
  layer_.Add(NeedsRawPoints(options_.map.point_voxel_m) ? frame.downsampled.raw_points
                                                        : frame.downsampled.points,
             pose);
}

void Mapper::FlushPoints() {
  if (std::exchange(has_new_points_, false))
    atlas_.file().ReplaceLaterPoints(atlas_.nodes().size() - 1, layer_.Later());
}

void Mapper::Level(const std::optional<Pose>& level_from_odom) {
  if (!level_from_odom || first_node_ > 0 || atlas_.nodes().empty()) return;
  const Pose change = *level_from_odom * atlas_.MapFromOdom(0).inverse();
  if (AngleOf(change) > 1e-9) atlas_.graph().Move(atlas_.graph().Parts(), 0, change);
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
    PlaceLastNode();
    FlushPoints();  // What follows must find the same points, whenever the last save was.
    atlas_.Settle();
    if (options_.loop.enabled && atlas_.nodes().size() > first_node_)
      DropRedundant(atlas_, {atlas_.nodes().size() - 1, finer_nodes_, true});
    if (first_node_ > 0) atlas_.SetApart(first_node_);
  });
  clock_.Time(Stage::kStore, [&] {
    Save(loaded);
    atlas_.file().Finish();
  });
}

SlamResult Mapper::Result(const Slam::Sink& sink) const {
  SlamResult result = atlas_.Result(first_scan_, sink);
  detector_.Annotate(result, first_scan_);
  for (size_t id = first_node_ + 1; id < atlas_.nodes().size(); ++id) {
    result.restarts += atlas_.nodes()[id].piece == id ? 1 : 0;
  }
  return result;
}

}  // namespace cairn
