#include "slam/front_end.h"

#include <atomic>
#include <utility>

#include "slam/ordered_stages.h"
#include "util/pool.h"

namespace cairn {
namespace {

constexpr int kMostRewinds = 8;
constexpr std::chrono::seconds kSnapshotPeriod{1};

// A scan between being read and being registered.
struct Incoming {
  Scan scan;
  std::shared_ptr<Preprocessor::Workspace> voxelized;  // Until it is segmented.
  bool is_segmented = false;
};

}  // namespace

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
  if (frame.index + 1 == answered_) {
    first_odom_from_odom_ =
        Normalized(last_answer_.odom_from_scan * result.odom_from_scan.inverse());
    travel_offset_m_ = last_answer_.travel_m - result.travel_m;
  }
  frame.first_odom_from_odom = first_odom_from_odom_;
  frame.travel_offset_m = travel_offset_m_;
  if (frame.is_repeat) return;
  check_.Observe(frame.downsampled.raw_shape, result);
  ++answered_;
  last_answer_.odom_from_scan = first_odom_from_odom_ * result.odom_from_scan;
  last_answer_.travel_m = result.travel_m + travel_offset_m_;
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

bool FrontEnd::RegisterAndMap(Frame& frame) {
  if (MustRewind()) return false;
  frame.snapshot.reset();
  clock_.Time(Stage::kRegister, [&] {
    pass_.Register(frame);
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

bool FrontEnd::Receive(Frame& frame) {
  ++received_;
  if (log_ && !MustRewind() &&
      (pass_.scans() >= log_->limit() || !pass_.odometry().is_calibrating()))
    log_.reset();
  if (log_) clock_.Time(Stage::kRegister, [&] { log_->Add(frame.downsampled); });
  return RegisterAndMap(frame);
}

void FrontEnd::CatchUp(const Then& then) {
  while (MustRewind()) {
    ++rewinds_;
    pass_ = pass_.Rewound();
    std::array<bool, kFramesInFlight> has_passed{};
    // The last scan ends up in the first frame, where Add has it.
    const auto slot = [&](size_t i) { return (received_ - 1 - i) % frames_.size(); };
    std::atomic<bool> is_stopped = false;
    RunStagesWhile([&](size_t i) { return i < received_ && !is_stopped; }, frames_.size(),
                   AnyOrder([&](size_t i) { log_->Read(i, frames_[slot(i)].downsampled); }),
                   InOrder([&](size_t i) {
                     has_passed[slot(i)] = RegisterAndMap(frames_[slot(i)]);
                     if (!has_passed[slot(i)]) is_stopped = true;
                   }),
                   InOrder([&](size_t i) {
                     if (has_passed[slot(i)]) then(frames_[slot(i)]);
                   }));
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

Frame& FrontEnd::Add(const Scan& scan, const Then& then, ImuPredictor* imu) {
  Frame& frame = frames_.front();
  arena_.execute([&] {
    std::optional<KeyScans> keys = keys_;
    Voxelize(scan, !keys || keys->Takes(scan.time_s), in_turn_);
    if (keys && in_turn_.is_key) keys->SetVoxels(in_turn_.cloud.size());
    Segment(scan, in_turn_, frame);
    keys_ = keys;
    for (ImuSample sample : imu != nullptr ? imu->Take(scan.time_s) : std::vector<ImuSample>()) {
      sample.time_s -= static_cast<float>(frame.downsampled.time_s - scan.time_s);
      frame.downsampled.imu.push_back(sample);
    }
    if (Receive(frame)) then(frame);
    CatchUp(then);
  });
  return frame;
}

// What runs on several scans at once depends on nothing but its scan. So the result is the same for
// any number of threads.
void FrontEnd::AddAll(size_t count, const Slam::Source& source, const Then& then,
                      const std::function<bool()>& stop) {
  const size_t before = received_;
  size_t first = 0;
  std::atomic<bool> is_paused = false;
  std::array<bool, kFramesInFlight> has_passed{};
  const auto slot = [&](size_t i) { return i % frames_.size(); };
  Pool<Preprocessor::Workspace> workspaces;
  std::array<Incoming, kFramesInFlight> incoming;
  const auto read = [&](size_t i) {
    clock_.Time(Stage::kRead, [&] { source(first + i, incoming[slot(i)].scan); });
  };
  bool was_key = false;
  const auto choose = [&](size_t i) {
    auto& [scan, voxelized, is_segmented] = incoming[slot(i)];
    const bool is_key = keys_ && keys_->Takes(scan.time_s);
    // Key scans that lie apart are large, and seldom need the network at once. In turn, they need
    // its memory, and that of their voxels, only once.
    is_segmented = !std::exchange(was_key, is_key) && is_key;
    if (!is_key) return;
    Preprocessor::Workspace& used = is_segmented ? in_turn_ : *(voxelized = workspaces.Borrow());
    Voxelize(scan, /*is_key=*/true, used);
    keys_->SetVoxels(used.cloud.size());
    if (is_segmented) Segment(scan, used, frames_[slot(i)]);
  };
  const auto segment = [&](size_t i) {
    auto& [scan, voxelized, is_segmented] = incoming[slot(i)];
    if (is_segmented) return;
    if (!voxelized) Voxelize(scan, /*is_key=*/!keys_, *(voxelized = workspaces.Borrow()));
    Segment(scan, *std::exchange(voxelized, {}), frames_[slot(i)]);
  };
  const auto receive = [&](size_t i) {
    has_passed[slot(i)] = Receive(frames_[slot(i)]);
    if (!has_passed[slot(i)]) is_paused = true;
  };
  const auto pass_on = [&](size_t i) {
    if (has_passed[slot(i)]) then(frames_[slot(i)]);
  };
  arena_.execute([&] {
    do {
      is_paused = false;
      first = received_ - before;
      RunStagesWhile([&](size_t i) { return first + i < count && !is_paused && !(stop && stop()); },
                     frames_.size(), AnyOrder(read), InOrder(choose), AnyOrder(segment),
                     InOrder(receive), InOrder(pass_on));
      CatchUp(then);
    } while (is_paused);
  });
}

void FrontEnd::Finish(const Then& then) {
  preprocessor_.FreeMemory();
  in_turn_ = {};
  pass_.odometry().Conclude();
  arena_.execute([&] {
    clock_.Time(Stage::kRegister, [&] { TryNewElevation(); });
    CatchUp(then);
  });
}

}  // namespace cairn
