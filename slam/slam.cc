// The whole method, after Zaganidis, Zerntev, Duckett and Cielniak (IROS 2019). For each scan:
//
//   FrontEnd, in the odom frame
//   1. Segment.   PointNet++ gives every point a class.                        Preprocessor
//   2. Register.  SE-NDT aligns the scan with the local map, class by class.   Odometry
//   3. Map.       Its cells update the distributions and their occupancy,      LocalMap
//                 and cells out of range scroll out to their nodes.
//   Mapper, the back end, which changes nothing but the nodes' poses
//   4. Describe.  A node is placed where the NDT histogram's entropy has a     NodePlacer
//                 local minimum.
//   5. Compare.   Its place is compared with the nodes in a range that the     LoopDetector
//                 accumulated uncertainty gives.
//   6. Close.     A candidate's submap is reloaded and registered against. If  Validate, PoseGraph
//                 that holds, the edge is added and the graph is optimised.
//
// In a saved map, the Localizer takes the Mapper's place.

#include "cairn/slam.h"

#include <utility>

#include "geometry/lie.h"
#include "slam/background.h"
#include "slam/front_end.h"
#include "slam/localizer.h"
#include "slam/mapper.h"

namespace cairn {
namespace {

Options WithCellsOf(const MapFile& map, Options options) {
  options.map.cell_m = map.ReadSettings().cell_m;
  return options;
}

}  // namespace

struct Slam::Pipeline {
  explicit Pipeline(Options chosen) : options(std::move(chosen)), front_end(options, clock) {}

  MapSettings Settings() const {
    MapSettings settings{options.map.cell_m, options.map.point_voxel_m, options.sensor.max_range_m};
    if (options.semantics != Semantics::kOff) {
      settings.classes = front_end.preprocessor().classes().classes();
    }
    return settings;
  }

  // The map's settings, once this run is part of it.
  MapSettings SettingsIn(const MapFile& map) const {
    MapSettings settings = map.ReadSettings();
    AboutFile(map.path(), [&] { settings.Admit(Settings()); });
    return settings;
  }

  void MapInto(MapFile file, bool is_kept) {
    mapper.emplace(options, front_end.preprocessor().class_count(), std::move(file), clock);
    if (is_kept) front_end.TakeSnapshots();
  }

  // Waits for the frames that Track has left to the other thread.
  Pipeline& CatchUp() {
    if (background) std::exchange(background, {})->Finish();
    return *this;
  }

  BackEnd& back_end() { return mapper ? static_cast<BackEnd&>(*mapper) : *localizer; }

  Options options;
  StageClock clock;
  FrontEnd front_end;
  std::optional<Mapper> mapper;
  std::optional<Localizer> localizer;
  std::unique_ptr<Background> background;
};

Slam::Slam(const Options& options, const Path& map_file)
    : pipeline_(std::make_unique<Pipeline>(options)) {
  pipeline_->MapInto(MapFile::Create(map_file, pipeline_->Settings()), !map_file.empty());
}

Slam Slam::Extend(const Path& earlier, const Options& options, const Path& map_file) {
  if (options.places.method != PlaceMethod::kBest || !options.loop.enabled) {
    throw Error("a map is extended by loops: they must be on, with places.method 'best'");
  }
  const MapFile original = MapFile::Open(earlier);
  original.Verify();
  auto pipeline = std::make_unique<Pipeline>(WithCellsOf(original, options));
  const MapSettings settings = pipeline->SettingsIn(original);
  MapFile copy = MapFile::Copy(original, map_file);
  copy.SetSettings(settings);
  pipeline->MapInto(std::move(copy), !map_file.empty());
  return Slam(std::move(pipeline));
}

Slam Slam::Localize(const Path& map_file, const Options& options) {
  MapFile map = MapFile::Open(map_file);
  auto pipeline = std::make_unique<Pipeline>(WithCellsOf(map, options));
  pipeline->SettingsIn(map);
  pipeline->localizer.emplace(pipeline->options, std::move(map), pipeline->clock);
  return Slam(std::move(pipeline));
}

Slam::Slam(std::unique_ptr<Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}
Slam::~Slam() = default;
Slam::Slam(Slam&&) noexcept = default;
Slam& Slam::operator=(Slam&&) noexcept = default;

Slam::Pipeline& Slam::Running() const {
  if (!pipeline_) throw Error("this Slam has finished");
  return *pipeline_;
}

void Slam::Suggest(const Pose& map_from_scan) {
  if (!Running().localizer) throw Error("a pose can be suggested only when localizing");
  if (!IsRigid(map_from_scan)) throw Error("the suggested pose is not a rigid transform");
  pipeline_->localizer->Suggest(Normalized(map_from_scan));
}

void Slam::NoteCamera(const Pose& camera_from_lidar) {
  Running().CatchUp();
  if (pipeline_->mapper) pipeline_->mapper->NoteCamera(camera_from_lidar);
}

ScanResult Slam::Add(const Scan& scan) {
  Frame& frame = Running().front_end.Add(scan);
  pipeline_->CatchUp().back_end().Add(frame);
  return frame.result;
}

ScanResult Slam::Track(const Scan& scan) {
  Pipeline& pipeline = Running();
  if (pipeline.localizer) return Add(scan);
  if (!pipeline.background) {
    pipeline.background =
        std::make_unique<Background>(*pipeline.mapper, pipeline.mapper->MapFromOdom());
  }
  Frame& frame = pipeline.front_end.Add(scan);
  frame.result.map_from_scan = pipeline.background->Add(frame) * frame.result.odom_from_scan;
  return frame.result;
}

void Slam::AddAll(size_t count, const Source& source, const Sink& sink,
                  const std::function<bool()>& stop) {
  BackEnd& back_end = Running().CatchUp().back_end();
  // Scans under way when a stage throws are half added, so the run cannot go on.
  std::unique_ptr<Pipeline> held = std::move(pipeline_);
  const auto follow = [&](size_t index, Frame& frame) {
    back_end.Add(frame);
    if (sink) sink(index, frame.result);
  };
  held->front_end.AddAll(count, source, follow, stop);
  pipeline_ = std::move(held);
}

Scan Slam::LastCloud() const {
  const FrontEnd& front_end = Running().front_end;
  Scan cloud =
      ScanOf(front_end.last_frame().downsampled.points, front_end.preprocessor().classes());
  cloud.time_s = front_end.last_frame().downsampled.time_s;
  return cloud;
}

SlamResult Slam::Result() {
  SlamResult result = Running().CatchUp().back_end().Result();
  result.azimuth_sweep_s = pipeline_->front_end.calibration().azimuth_sweep_s();
  result.sweep_start_deg = pipeline_->front_end.calibration().sweep_start_deg();
  result.elevation_correction_deg = pipeline_->front_end.calibration().elevation_rad() / kDegree;
  result.stage_seconds = pipeline_->clock.Seconds();
  return result;
}

void Slam::Save() {
  Running().CatchUp();
  if (pipeline_->mapper) pipeline_->mapper->Save(pipeline_->front_end.Snapshot());
}

SlamResult Slam::Finish() {
  Running().CatchUp();
  if (pipeline_->mapper)
    pipeline_->mapper->Finish(pipeline_->front_end.Snapshot(), pipeline_->front_end.calibration());
  SlamResult result = Result();
  pipeline_.reset();
  return result;
}

}  // namespace cairn
