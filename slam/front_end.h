#pragma once

#include <tbb/task_arena.h>

#include <functional>

#include "slam/input_check.h"
#include "slam/key_scans.h"
#include "slam/odometry_pass.h"
#include "slam/preprocessor.h"
#include "slam/scan_log.h"
#include "slam/stage_clock.h"

namespace cairn {

// Steps 1 to 3: segments, registers and maps, in the odom frame.
//
// A calibration is found some way into a run, and should hold from its first scan. So the first
// scans are kept, and when odometry asks for it they all pass through again.
class FrontEnd {
 public:
  // Takes the frames in order, repeats included.
  using Then = std::function<void(Frame& frame)>;
  // Takes a scan's result in the odom frame, as soon as there is one.
  using Early = std::function<void(const ScanResult& result)>;

  FrontEnd(const Options& options, StageClock& clock);

  // From now on, scans that repeat the last are registered by their geometry alone.
  void UseKeyScans() { keys_.emplace(); }

  // Returns the scan's own frame, which is valid until the next call. Readings of the IMU may come
  // apart from the scan. If it throws before `scans` has grown, nothing has changed.
  Frame& Add(const Scan& scan, const Then& then, ImuPredictor* imu = nullptr, Early early = {});

  // The same for `count` scans, with the stages overlapped.
  void AddAll(size_t count, const Slam::Source& source, const Then& then,
              const std::function<bool()>& stop = {});

  // After the last scan: repeats the run if it is short, and its last evidence calls for that.
  void Finish(const Then& then);

  UnloadedCells Snapshot() const { return pass_.map().Snapshot(); }
  // From now on, a frame carries one every second.
  void TakeSnapshots();

  const Frame& last_frame() const { return last_; }
  // Its points. Unless it is a key scan, they have the classes of the map.
  std::vector<ScanPoint> LastPoints() const;
  size_t scans() const { return received_; }

  const Preprocessor& preprocessor() const { return preprocessor_; }
  const Odometry& odometry() const { return pass_.odometry(); }
  // Adds the calibration that it has found, and the stages' times.
  void Report(SlamResult& result) const;

 private:
  struct InFlight;

  void Voxelize(const Scan& scan, bool is_key, Preprocessor::Workspace& workspace);
  void Segment(const Scan& scan, Preprocessor::Workspace& workspace, Frame& frame);
  // Each returns false if the frame has to wait for the next pass.
  bool Receive(Frame& frame, const Early& early = {});
  bool RegisterAndMap(Frame& frame, const Early& early = {});
  void TryNewElevation();
  void Continue(Frame& frame);
  bool MustRewind() const;
  void PassOn(InFlight& done, const Then& then);
  // Until all scans that were received have passed.
  void CatchUp(const Then& then);

  StageClock& clock_;
  Preprocessor preprocessor_;
  InputCheck check_;
  OdometryPass pass_;
  tbb::task_arena arena_;
  std::optional<KeyScans> keys_;
  Preprocessor::Workspace workspace_;  // Of Add.
  Frame last_;
  std::optional<ScanLog> log_ = ScanLog();
  int rewinds_ = 0;
  size_t received_ = 0;
  size_t answered_ = 0;  // Scans that have had a result.
  ScanResult last_answer_;
  Continuation continuation_;
  std::chrono::steady_clock::time_point next_snapshot_ =
      std::chrono::steady_clock::time_point::max();
};

}  // namespace cairn
