// The whole method, after Zaganidis, Zerntev, Duckett and Cielniak (IROS 2019). For each scan:
//
//   FrontEnd, in the odom frame
//   1. Segment.   PointNet++ gives every point a class. Of a dense sensor,     Preprocessor
//                 it sees only the key scans.
//   2. Register.  SE-NDT aligns the scan with the local map, class by class,   Odometry
//                 as the measurement of a Kalman filter that fuses any IMU.
//   3. Map.       Its cells update the distributions and their occupancy,      LocalMap
//                 and cells out of range scroll out to their nodes.
//   Mapper, the back end, which changes nothing but the nodes' poses
//   4. Describe.  A node is placed where the NDT histogram's entropy has a     NodePlacer
//                 local minimum.
//   5. Compare.   Its semantic NDT histogram is compared with those of the     Places
//                 nodes in a range that the accumulated uncertainty gives.
//                 Projections of landmarks, which are not the paper's and
//                 resemble RING (Lu and others, 2022), propose too, and search
//                 the whole map.
//   6. Close.     A candidate's submap is reloaded and registered against. If  PlaceSearch,
//                 the evidence holds, the graph gets the loop, and keeps the   PoseGraph
//                 largest set of loops that agree.
//
// In a saved map, the Localizer takes the Mapper's place.

#include "cairn/slam.h"

#include <mutex>
#include <utility>

#include "geometry/lie.h"
#include "sensors/messages.h"
#include "slam/background.h"
#include "slam/front_end.h"
#include "slam/imu_track.h"
#include "slam/localizer.h"
#include "slam/mapper.h"

namespace cairn {
namespace {

Options WithCellsOf(const MapFile& map, Options options) {
  options.map.cell_m = map.ReadSettings().cell_m;
  return options;
}

}  // namespace

// What outlives the pipeline, or is used while AddAll has it.
struct Slam::Imu {
  ImuPredictor predictor;
  ImuTrack track;
  std::string failure;  // That has finished the Slam, if one has.
};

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

  // The back end.
  void Add(Frame& frame) {
    if (mapper && frame.index == 0 && std::exchange(has_frames, true)) {
      MapFile file = std::move(*mapper).TakeFile();
      file.Reset(original ? &*original : nullptr);
      MapInto(std::move(file), false);
    }
    (mapper ? static_cast<BackEnd&>(*mapper) : *localizer).Add(frame);
    imu->track.Add(frame);
    frame.Continue();
    if (frame.is_repeat) return;
    const std::lock_guard lock(latest_mutex);
    latest = frame.result;
  }

  SlamResult Result(const Sink& sink = {}) const {
    SlamResult result = mapper ? mapper->Result(sink) : localizer->Result(sink);
    front_end.Report(result);
    return result;
  }

  // Gives a result its pose in the map, by the last that the other thread has placed.
  ScanResult InMap(ScanResult result) {
    const std::lock_guard lock(latest_mutex);
    const Pose latest_from_scan = latest.odom_from_scan.inverse() * result.odom_from_scan;
    result.map_from_scan = latest.map_from_scan * latest_from_scan;
    result.map_covariance =
        TransformCovariance(latest_from_scan.inverse(), latest.map_covariance) + result.covariance;
    return result;
  }

  // `then` gives the frames to the back end, now or later.
  ScanResult Take(const Scan& scan, const FrontEnd::Then& then, const FrontEnd::Early& early) {
    Frame& frame = front_end.Add(scan, then, scan.imu.empty() ? &imu->predictor : nullptr, early);
    frame.Continue();
    if (background) frame.result = InMap(frame.result);
    imu->predictor.Correct(front_end.odometry().state(), frame.result);
    return frame.result;
  }

  // Waits for the frames that Track has left to the other thread.
  void CatchUp() {
    if (background) std::exchange(background, {})->Finish();
  }

  // Runs `work`. If that throws, the graph, the file and the front end may disagree, so the
  // pipeline is dropped, and with it what the file has not committed. Unless `is_whole` says
  // otherwise.
  template <class Work>
  static auto OrFinish(std::unique_ptr<Pipeline>& pipeline, const Work& work,
                       const std::function<bool()>& is_whole = {}) {
    try {
      return work();
    } catch (const std::exception& thrown) {
      if (!is_whole || !is_whole()) {
        const std::shared_ptr<Imu> imu = std::exchange(pipeline, {})->imu;
        imu->failure = AsError(thrown).what();
      }
      if (dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr) throw AsError(thrown);
      throw;
    }
  }

  // The same, once the other thread has caught up.
  template <class Work>
  static auto InTurn(std::unique_ptr<Pipeline>& pipeline, const Work& work) {
    return OrFinish(pipeline, [&] {
      pipeline->CatchUp();
      return work();
    });
  }

  static ScanResult TakeOrFinish(std::unique_ptr<Pipeline>& pipeline, const Scan& scan,
                                 const FrontEnd::Then& then, const FrontEnd::Early& early = {}) {
    const size_t before = pipeline->front_end.scans();
    return OrFinish(
        pipeline, [&] { return pipeline->Take(scan, then, early); },
        [&] { return pipeline->front_end.scans() == before; });
  }

  Options options;
  StageClock clock;
  FrontEnd front_end;
  std::optional<MapFile> original;  // Of a map that is extended.
  std::optional<Mapper> mapper;
  std::optional<Localizer> localizer;
  bool has_frames = false;
  std::shared_ptr<Imu> imu = std::make_shared<Imu>();
  std::mutex latest_mutex;
  ScanResult latest;  // The last that the back end has placed in the map.
  std::unique_ptr<Background> background;
};

Slam::Slam(const Options& options, const Path& map_file)
    : Slam(std::make_unique<Pipeline>(options)) {
  pipeline_->front_end.UseKeyScans();
  pipeline_->MapInto(MapFile::Create(map_file, pipeline_->Settings()), !map_file.empty());
}

Slam Slam::Extend(const Path& earlier, const Options& options, const Path& map_file) {
  if (!options.loop.enabled) throw Error("a map is extended by loops: they must be on");
  MapFile original = MapFile::Open(earlier);
  original.Verify();
  auto pipeline = std::make_unique<Pipeline>(WithCellsOf(original, options));
  const MapSettings settings = pipeline->SettingsIn(original);
  MapFile copy = MapFile::Copy(original, map_file);
  copy.SetSettings(settings);
  pipeline->front_end.UseKeyScans();
  pipeline->MapInto(std::move(copy), !map_file.empty());
  pipeline->original = std::move(original);
  return Slam(std::move(pipeline));
}

Slam Slam::Localize(const Path& map_file, const Options& options) {
  MapFile map = MapFile::Open(map_file);
  auto pipeline = std::make_unique<Pipeline>(WithCellsOf(map, options));
  pipeline->SettingsIn(map);
  pipeline->localizer.emplace(pipeline->options, std::move(map), pipeline->clock);
  return Slam(std::move(pipeline));
}

Slam::Slam(std::unique_ptr<Pipeline> pipeline)
    : pipeline_(std::move(pipeline)), imu_(pipeline_->imu) {}
Slam::~Slam() = default;
Slam::Slam(Slam&&) noexcept = default;
Slam& Slam::operator=(Slam&&) noexcept = default;

Slam::Pipeline& Slam::Running() const {
  if (pipeline_) return *pipeline_;
  const bool has_failed = imu_ && !imu_->failure.empty();
  throw Error("this Slam has finished" + (has_failed ? ", by a failure: " + imu_->failure : ""));
}

void Slam::Suggest(const Pose& map_from_scan) {
  if (!Running().localizer) throw Error("a pose can be suggested only when localizing");
  if (!IsRigid(map_from_scan)) throw Error("the suggested pose is not a rigid transform");
  pipeline_->localizer->Suggest(Normalized(map_from_scan));
}

void Slam::NoteCamera(const Pose& camera_from_lidar) {
  Pipeline& pipeline = Running();
  if (!IsRigid(camera_from_lidar)) throw Error("the camera's pose is not a rigid transform");
  Pipeline::InTurn(pipeline_, [&] {
    if (pipeline.mapper) pipeline.mapper->NoteCamera(camera_from_lidar);
  });
}

ScanResult Slam::Add(const Scan& scan) {
  Pipeline& pipeline = Running();
  Pipeline::OrFinish(pipeline_, [&] { pipeline.CatchUp(); });
  return Pipeline::TakeOrFinish(pipeline_, scan, [&](Frame& frame) { pipeline.Add(frame); });
}

ScanResult Slam::Track(const Scan& scan, const std::function<void(const ScanResult&)>& at_once) {
  Pipeline& pipeline = Running();
  if (pipeline.localizer) {
    ScanResult result = Add(scan);
    if (at_once) at_once(result);
    return result;
  }
  if (!pipeline.background) {
    pipeline.background = std::make_unique<Background>([&](Frame& frame) { pipeline.Add(frame); });
  }
  FrontEnd::Early early;
  if (at_once) early = [&](const ScanResult& result) { at_once(pipeline.InMap(result)); };
  return Pipeline::TakeOrFinish(
      pipeline_, scan, [&](const Frame& frame) { pipeline.background->Add(frame); }, early);
}

void Slam::AddAll(size_t count, const Source& source, const Sink& sink,
                  const std::function<bool()>& stop) {
  const size_t first = Running().front_end.scans();
  // The caller's functions must not reach the pipeline while its stages run.
  std::unique_ptr<Pipeline> held = std::move(pipeline_);
  const auto follow = [&](Frame& frame) {
    held->Add(frame);
    if (sink && !frame.is_repeat) sink(frame.index - first, frame.result);
  };
  Pipeline::InTurn(held, [&] { held->front_end.AddAll(count, source, follow, stop); });
  pipeline_ = std::move(held);
}

std::optional<Motion> Slam::AddImu(double time_s, const Eigen::Vector3d& angular_velocity,
                                   const Eigen::Vector3d& acceleration) {
  if (!IsPossible({time_s, "", angular_velocity, acceleration})) {
    throw Error("this is no reading that an IMU can give");
  }
  return imu_->predictor.Add(time_s, angular_velocity, acceleration);
}

void Slam::ReadImuPoses(const SlamResult& result, const PoseSink& use) {
  if (pipeline_) Pipeline::OrFinish(pipeline_, [&] { pipeline_->CatchUp(); });
  imu_->track.Read(result.scans, use);
}

Scan Slam::LastCloud() const {
  const FrontEnd& front_end = Running().front_end;
  Scan cloud = ScanOf(front_end.LastPoints(), front_end.preprocessor().classes());
  cloud.time_s = front_end.last_frame().downsampled.time_s;
  return cloud;
}

SlamResult Slam::Result() {
  Pipeline& pipeline = Running();
  Pipeline::OrFinish(pipeline_, [&] { pipeline.CatchUp(); });
  return Pipeline::OrFinish(pipeline_, [&] { return pipeline.Result(); }, [] { return true; });
}

void Slam::Save() {
  Pipeline& pipeline = Running();
  Pipeline::InTurn(pipeline_, [&] {
    if (pipeline.mapper) pipeline.mapper->Save(pipeline.front_end.Snapshot());
  });
}

SlamResult Slam::Finish() { return Finish({}); }

SlamResult Slam::Finish(const Sink& sink, const PoseSink& imu_sink) {
  Pipeline& pipeline = Running();
  size_t offset = 0;
  const auto take = [&](size_t index, const ScanResult& scan) {
    sink(index, scan);
    if (imu_sink) imu_->track.ReadNext(offset, index, scan, imu_sink);
  };
  SlamResult result = Pipeline::InTurn(pipeline_, [&] {
    pipeline.front_end.Finish([&](Frame& frame) { pipeline.Add(frame); });
    if (pipeline.mapper) pipeline.mapper->Finish(pipeline.front_end.Snapshot());
    return pipeline.Result(sink ? take : Sink());
  });
  pipeline_.reset();
  return result;
}

}  // namespace cairn
