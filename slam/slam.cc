// The whole method, after Zaganidis, Zerntev, Duckett and Cielniak (IROS 2019).

#include "cairn/slam.h"

#include <tbb/enumerable_thread_specific.h>

#include <utility>

#include "ndt/lie.h"
#include "slam/back_end.h"
#include "slam/odometry.h"
#include "slam/ordered_stages.h"
#include "slam/preprocessor.h"

namespace cairn {

class Slam::Pipeline {
 public:
  Pipeline(const Options& options, const Path& map_file)
      : preprocessor_(options),
        odometry_(options.sensor),
        map_(static_cast<float>(options.map.cell_m),
             static_cast<float>(options.sensor.max_range_m)),
        back_end_(options, preprocessor_.classes(), map_file, clock_),
        arena_(MakeArena(
            std::min(options.threads > 0 ? options.threads : kMostThreads, kMostThreads))) {}

  ScanResult Add(const Scan& scan) {
    Frame& frame = frames_.front();
    arena_.execute([&] { tbb::this_task_arena::isolate([&] { Segment(scan, frame); }); });
    RegisterAndMap(frame);
    back_end_.Add(frame);
    return frame.result;
  }

  // Only segmenting runs on several scans at once, and it depends on nothing but its scan. So the
  // result is the same for any number of threads.
  void AddAll(size_t count, const Source& source, const Sink& sink) {
    const auto frame = [&](size_t i) -> Frame& { return frames_[i % frames_.size()]; };
    const auto read_and_segment = [&](size_t i) {
      Scan& scan = workspaces_.local().scan;
      clock_.Time(Stage::kRead, [&] { source(i, scan); });
      Segment(scan, frame(i));
    };
    const auto front_end = [&](size_t i) { RegisterAndMap(frame(i)); };
    const auto back_end = [&](size_t i) {
      back_end_.Add(frame(i));
      if (sink) sink(i, frame(i).result);
    };
    arena_.execute(
        [&] { RunOrderedStages(count, frames_.size(), read_and_segment, front_end, back_end); });
  }

  SlamResult Finish() {
    SlamResult result = back_end_.Finish(map_.UnloadAll());
    result.azimuth_sweep_s = odometry_.calibration().azimuth_sweep_s();
    result.elevation_correction_deg = odometry_.calibration().elevation_rad() / kDegree;
    result.stage_seconds = clock_.Seconds();
    return result;
  }

 private:
  // Registering is serial, so more threads would add memory and no speed.
  static constexpr int kMostThreads = 4;
  static constexpr size_t kFramesInFlight = 6;
  static constexpr double kScrollStepM = 10;

  struct Workspace : Preprocessor::Workspace {
    Scan scan;
  };

  // 1. PointNet++ gives every point a class.
  void Segment(const Scan& scan, Frame& frame) {
    clock_.Time(Stage::kSegment,
                [&] { preprocessor_.Process(scan, workspaces_.local(), frame.thin); });
  }

  // 2. SE-NDT aligns the scan with the map, class by class.
  // 3. The scan updates the cells' distributions and occupancy, and the map scrolls.
  // Steps 4 to 6, describing, comparing and closing, follow in BackEnd::Add.
  void RegisterAndMap(Frame& frame) {
    frame.index = scans_++;
    frame.unloaded.cells.clear();
    ScanResult& result = frame.result;
    clock_.Time(Stage::kRegister, [&] { result = odometry_.Track(frame.thin, map_.levels()); });
    if (!frame.IsMapped()) return;
    clock_.Time(Stage::kMap, [&] {
      map_.Insert(frame.thin.points, result.odom_from_scan, frame.index, result.travel_m);
      map_.ViewOfLastScan(frame.view);
      if (result.travel_m - scrolled_at_m_ < kScrollStepM) return;
      frame.unloaded = map_.Scroll();
      scrolled_at_m_ = result.travel_m;
    });
  }

  StageClock clock_;
  Preprocessor preprocessor_;
  Odometry odometry_;
  LocalMap map_;
  BackEnd back_end_;
  tbb::task_arena arena_;
  tbb::enumerable_thread_specific<Workspace> workspaces_;
  std::array<Frame, kFramesInFlight> frames_;
  size_t scans_ = 0;
  double scrolled_at_m_ = 0;
};

Slam::Slam(const Options& options, const Path& map_file)
    : pipeline_(std::make_unique<Pipeline>(options, map_file)) {}
Slam::~Slam() = default;
Slam::Slam(Slam&&) noexcept = default;
Slam& Slam::operator=(Slam&&) noexcept = default;

Slam::Pipeline& Slam::Running() {
  if (!pipeline_) throw Error("this Slam has finished");
  return *pipeline_;
}

ScanResult Slam::Add(const Scan& scan) { return Running().Add(scan); }

void Slam::AddAll(size_t count, const Source& source, const Sink& sink) {
  Pipeline& pipeline = Running();
  // Scans under way when a stage throws are half added, so the run cannot go on.
  std::unique_ptr<Pipeline> held = std::move(pipeline_);
  pipeline.AddAll(count, source, sink);
  pipeline_ = std::move(held);
}

SlamResult Slam::Finish() {
  SlamResult result = Running().Finish();
  pipeline_.reset();
  return result;
}

}  // namespace cairn
