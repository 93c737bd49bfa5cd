#include "slam/front_end.h"

#include <atomic>
#include <utility>

#include "slam/ordered_stages.h"

namespace cairn {
namespace {

constexpr int kMostRewinds = 8;
constexpr std::chrono::seconds kSnapshotPeriod{1};
// A key scan takes as long as several others, which keep the other threads busy meanwhile.
constexpr size_t kScansInFlight = 8;

}  // namespace

// A scan on its way through the stages. Each part is freed once it has served, so that a thin scan
// doesn't hold on to a key scan's memory.
struct FrontEnd::InFlight {
  Scan scan;
  std::optional<Preprocessor::Workspace> voxelized;
  bool is_lone_key = false;  // Whether it is a key scan, and the one before was not.
  Frame frame;
  bool has_passed = false;
};

FrontEnd::FrontEnd(const Options& options, StageClock& clock)
    : clock_(clock),
      preprocessor_(options),
      check_(options.sensor.max_range_m),
      pass_(options),
      arena_(MakeArena(options.threads)) {}

void FrontEnd::Voxelize(const Scan& scan, bool is_key, Preprocessor::Workspace& workspace) {
  clock_.Time(Stage::kSegment, [&] { preprocessor_.Voxelize(scan, is_key, workspace); });
}

void FrontEnd::Segment(const Scan& scan, Preprocessor::Workspace& workspace, Frame& frame) {
  clock_.Time(Stage::kSegment, [&] { preprocessor_.Segment(scan, workspace, frame.downsampled); });
}

std::vector<ScanPoint> FrontEnd::LastPoints() const {
  std::vector<ScanPoint> points = last_frame().downsampled.points;
  if (!last_frame().downsampled.is_key)
    pass_.map().Classify(pass_.odometry().state().state.pose, points);
  return points;
}

void FrontEnd::Continue(Frame& frame) {
  const ScanResult& result = frame.result;
  frame.is_repeat = frame.index < answered_;
  if (frame.index + 1 == answered_) continuation_ = Continuation::Between(last_answer_, result);
  frame.continuation = continuation_;
  if (frame.is_repeat) return;
  check_.Observe(frame.downsampled.raw_shape, result);
  ++answered_;
  last_answer_ = continuation_.Apply(result);
}

bool FrontEnd::MustRewind() const {
  return log_ && pass_.scans() <= log_->limit() && rewinds_ < kMostRewinds &&
         pass_.odometry().wants_rewind();
}

// The trial is a pass that no back end sees, and mostly a short one. So a correction that fails it
// costs no rewind.
void FrontEnd::TryNewElevation() {
  Odometry& odometry = pass_.odometry();
  if (!odometry.has_new_elevation()) return;
  OdometryPass trial = pass_.Rewound();
  Frame frame;
  while (log_ && trial.scans() < pass_.scans() &&
         !trial.odometry().imu_agreement().IsToldFrom(odometry.imu_agreement())) {
    log_->Read(trial.scans(), frame.downsampled);
    trial.Register(frame);
    if (frame.is_mapped) trial.Map(frame);
  }
  odometry.JudgeElevation(trial.odometry().imu_agreement());
}

bool FrontEnd::RegisterAndMap(Frame& frame, const Early& early) {
  if (MustRewind()) return false;
  frame.snapshot.reset();
  clock_.Time(Stage::kRegister, [&] {
    pass_.Register(frame);
    if (early) early(continuation_.Apply(frame.result));
    pass_.odometry().Calibrate();
    if (log_ && pass_.scans() == log_->limit()) pass_.odometry().Conclude();
    TryNewElevation();
  });
  if (MustRewind()) return false;
  if (frame.is_mapped) clock_.Time(Stage::kMap, [&] { pass_.Map(frame); });
  Continue(frame);
  if (const auto now = std::chrono::steady_clock::now();
      now >= next_snapshot_ && !frame.is_repeat) {
    frame.snapshot = pass_.map().Snapshot();
    next_snapshot_ = now + kSnapshotPeriod;
  }
  return true;
}

bool FrontEnd::Receive(Frame& frame, const Early& early) {
  ++received_;
  if (log_ && !MustRewind() &&
      (pass_.scans() >= log_->limit() || !pass_.odometry().is_calibrating()))
    log_.reset();
  if (log_) clock_.Time(Stage::kRegister, [&] { log_->Add(frame.downsampled); });
  return RegisterAndMap(frame, early);
}

void FrontEnd::PassOn(InFlight& done, const Then& then) {
  if (done.has_passed) then(done.frame);
  last_ = std::exchange(done.frame, {});
}

void FrontEnd::CatchUp(const Then& then) {
  while (MustRewind()) {
    ++rewinds_;
    preprocessor_.FreeMemory();
    pass_ = pass_.Rewound();
    Slots<InFlight> slots(kScansInFlight);
    std::atomic<bool> is_stopped = false;
    RunStagesWhile([&](size_t i) { return i < received_ && !is_stopped; }, slots.size(),
                   AnyOrder([&](size_t i) { log_->Read(i, slots[i].frame.downsampled); }),
                   InOrder([&](size_t i) {
                     slots[i].has_passed = RegisterAndMap(slots[i].frame);
                     if (!slots[i].has_passed) is_stopped = true;
                   }),
                   InOrder([&](size_t i) { PassOn(slots[i], then); }));
  }
}

void FrontEnd::Report(SlamResult& result) const {
  const Odometry& odometry = pass_.odometry();
  result.azimuth_sweep_s = odometry.calibration().azimuth_sweep_s();
  result.sweep_start_deg = odometry.calibration().sweep_start_deg();
  result.elevation_correction_deg = odometry.calibration().elevation_rad() / kDegree;
  result.imu = odometry.imu().Report(odometry.state().state);
  result.stage_seconds = clock_.Seconds();
}

void FrontEnd::TakeSnapshots() {
  next_snapshot_ = std::chrono::steady_clock::now() + kSnapshotPeriod;
}

Frame& FrontEnd::Add(const Scan& scan, const Then& then, ImuPredictor* imu, Early early) {
  std::optional<std::vector<ImuSample>> readings;
  const auto prepare = [&](bool is_key) {
    Voxelize(scan, is_key, workspace_);
    Segment(scan, workspace_, last_);
    if (!readings) readings = imu != nullptr ? imu->Take(scan.time_s) : std::vector<ImuSample>();
    for (ImuSample sample : *readings) {
      sample.time_s -= static_cast<float>(last_.downsampled.time_s - scan.time_s);
      last_.downsampled.imu.push_back(sample);
    }
  };
  arena_.execute([&] {
    std::optional<KeyScans> keys = keys_;
    const bool is_key = !keys || keys->Takes(scan.time_s);
    if (early && is_key && preprocessor_.IsSlowAsKey(scan)) {
      // A copy of the odometry takes it as it would a scan between key scans.
      prepare(/*is_key=*/false);
      const ScanResult rough =
          Odometry(pass_.odometry()).Track(last_.downsampled, pass_.map().levels());
      std::exchange(early, {})(continuation_.Apply(rough));
    }
    prepare(is_key);
    if (keys && is_key) keys->SetVoxels(workspace_.cloud.size());
    keys_ = keys;
    if (Receive(last_, early)) then(last_);
    CatchUp(then);
  });
  return last_;
}

// What runs on several scans at once depends on nothing but its scan. So the result is the same for
// any number of threads.
void FrontEnd::AddAll(size_t count, const Slam::Source& source, const Then& then,
                      const std::function<bool()>& stop) {
  const size_t before = received_;
  size_t first = 0;
  std::atomic<bool> is_paused = false;
  Slots<InFlight> slots(kScansInFlight);
  const auto read = [&](size_t i) {
    clock_.Time(Stage::kRead, [&] { source(first + i, slots[i].scan); });
  };
  bool was_key = false;
  const auto choose = [&](size_t i) {
    InFlight& next = slots[i];
    const bool is_key = keys_ && keys_->Takes(next.scan.time_s);
    next.is_lone_key = !std::exchange(was_key, is_key) && is_key;
    if (!is_key) return;
    Voxelize(next.scan, /*is_key=*/true, next.voxelized.emplace());
    keys_->SetVoxels(next.voxelized->cloud.size());
  };
  const auto segment = [&](InFlight& next) {
    if (!next.voxelized) Voxelize(next.scan, /*is_key=*/!keys_, next.voxelized.emplace());
    Segment(next.scan, *next.voxelized, next.frame);
    next.scan = {};
    next.voxelized.reset();
  };
  // Key scans that lie apart are large, and seldom need the network at once. In turn, they need
  // its memory only once.
  const auto segment_at_once = [&](size_t i) {
    if (!slots[i].is_lone_key) segment(slots[i]);
  };
  const auto segment_in_turn = [&](size_t i) {
    if (slots[i].is_lone_key) segment(slots[i]);
  };
  const auto receive = [&](size_t i) {
    slots[i].has_passed = Receive(slots[i].frame);
    if (!slots[i].has_passed) is_paused = true;
  };
  arena_.execute([&] {
    do {
      is_paused = false;
      first = received_ - before;
      RunStagesWhile([&](size_t i) { return first + i < count && !is_paused && !(stop && stop()); },
                     slots.size(), AnyOrder(read), InOrder(choose), AnyOrder(segment_at_once),
                     InOrder(segment_in_turn), InOrder(receive),
                     InOrder([&](size_t i) { PassOn(slots[i], then); }));
      CatchUp(then);
    } while (is_paused);
  });
}

void FrontEnd::Finish(const Then& then) {
  preprocessor_.FreeMemory();
  workspace_ = {};
  pass_.odometry().Conclude();
  arena_.execute([&] {
    clock_.Time(Stage::kRegister, [&] { TryNewElevation(); });
    CatchUp(then);
  });
}

}  // namespace cairn
