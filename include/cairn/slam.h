#pragma once

#include <bitset>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cairn/error.h"
#include "cairn/options.h"
#include "cairn/pose.h"
#include "cairn/scan.h"

namespace cairn {

enum class TrackingState {
  kTracking,
  kDegenerate,  // The scene leaves a direction free, as a tunnel does, or fits several poses.
  kLost,        // The scan doesn't fit the map. Its pose is a guess.
  kSkipped,     // The scan has too few usable points. Its pose is extrapolated.
};

// What is known of a scan when it has been registered. Poses hold at the middle of the sweep.
struct ScanResult {
  TrackingState state = TrackingState::kTracking;
  double time_s = 0;
  // The odom frame is that of the first scan, or of its base. It drifts, and never jumps.
  Pose odom_from_scan = Pose::Identity();
  // The map frame takes the loops found so far into account.
  Pose map_from_scan = Pose::Identity();
  Matrix6d covariance = Matrix6d::Identity();  // Of this scan's step.
  // Of `map_from_scan`, as it was when the scan was added.
  Matrix6d map_covariance = Matrix6d::Zero();
  double fit = 0;       // As Registration::fit.
  double travel_m = 0;  // Since the first scan.
  // What a degenerate scan leaves free, in its own frame: x, y, z, roll, pitch, yaw.
  std::bitset<6> free_axes = {};
  double sweep_s = 0;  // The span of its point times. Zero if it has none, or all the same.
  Vector6d velocity = Vector6d::Zero();  // Per second, in its own frame, since the last scan.
  // In a result whose map has fixes: the lidar's latitude, longitude and altitude, as a Fix's.
  std::optional<Eigen::Vector3d> geodetic = {};
};

// An accepted loop between two scans, as it was measured.
struct Loop {
  size_t query = 0;
  size_t match = 0;
  Pose match_from_query = Pose::Identity();
  // The natural log of the odds in its favour. NaN for a loop that was read from a map.
  double evidence = std::numeric_limits<double>::quiet_NaN();
};

// The lidar's motion at one moment.
struct Motion {
  double time_s = 0;
  Pose odom_from_lidar = Pose::Identity();
  Pose map_from_lidar = Pose::Identity();
  Vector6d velocity = Vector6d::Zero();  // Per second, in its own frame.
};

// What was found of an IMU, from its agreement with the lidar.
struct ImuCalibration {
  // What its readings are multiplied by to give rad/s and m/s^2. Zero if they are left out.
  double gyroscope_scale = 1;
  double accelerometer_scale = 0;
  Pose lidar_from_imu = Pose::Identity();
  double delay_s = 0;  // By which its stamps are late.
  // In the lidar's axes, after scaling.
  Eigen::Vector3d gyroscope_bias = Eigen::Vector3d::Zero();
  Eigen::Vector3d accelerometer_bias = Eigen::Vector3d::Zero();
  // A sentence for each way in which it is not as it was declared.
  std::vector<std::string> findings = {};
};

struct SlamResult {
  std::vector<ScanResult> scans;  // With every loop's correction in `map_from_scan`.
  std::vector<Loop> loops;
  // For each place method, how many of the loops and links that were found it proposed.
  std::map<std::string, size_t> loops_by_method;
  size_t nodes = 0;
  // How often tracking had to start anew, in a piece of map that only a loop can place exactly.
  size_t restarts = 0;
  // When extending a map: the loops into it. With none, the new part is set down beside the old.
  size_t links = 0;
  // The fixes that the map has taken, about one a second, and how many of them agree with it.
  size_t fixes = 0;
  size_t fixes_used = 0;
  // For scans without point times: the sweep time that they were deskewed with, positive for
  // clockwise, negative for counterclockwise, and zero if they were left alone.
  double azimuth_sweep_s = 0;
  double sweep_start_deg = 180;         // The azimuth at which the last of those sweeps started.
  double elevation_correction_deg = 0;  // What was added to the beams' elevation in the end.
  std::optional<ImuCalibration> imu;    // If there were readings.
  std::map<std::string, double> stage_seconds;  // Stages overlap, so these exceed the wall time.
};

// Semantic lidar SLAM.
//
//   cairn::Slam slam({}, "map.cairn");
//   for (const cairn::Scan& scan : scans) Use(slam.Add(scan).map_from_scan);
//   const cairn::SlamResult result = slam.Finish();
//
// After an exception it is whole or finished. A scan or an argument that is refused by itself
// changes nothing. Any other failure, such as a full disk, finishes it: later calls throw and name
// that failure, and the map file stays as it was last saved.
class Slam {
 public:
  // Fills in the scan with this index. It is called from several threads at once.
  using Source = std::function<void(size_t index, Scan& scan)>;
  // Receives each result, in order, from one thread at a time.
  using Sink = std::function<void(size_t index, const ScanResult& result)>;

  // Makes a new map. `map_file` must not exist yet. Without one, the map is temporary.
  explicit Slam(const Options& options = {}, const std::filesystem::path& map_file = {});

  // Goes on in a copy of `earlier`, which it finds its way into by loops.
  static Slam Extend(const std::filesystem::path& earlier, const Options& options = {},
                     const std::filesystem::path& map_file = {});

  // Finds and tracks the sensor in a map, and never writes to it. Scans are kLost until it is sure.
  // Here and in Extend, the map's folder will do.
  static Slam Localize(const std::filesystem::path& map_file, const Options& options = {});

  ~Slam();
  Slam(Slam&&) noexcept;
  Slam& operator=(Slam&&) noexcept;

  // When localizing: roughly where the next scan is taken. Otherwise it throws.
  void Suggest(const Pose& map_from_scan);

  // When mapping: KITTI's `Tr`, which the map keeps for writing poses after a merge.
  void NoteCamera(const Pose& camera_from_lidar);

  ScanResult Add(const Scan& scan);

  // For live use: returns once the scan is registered. Storing and loops follow on another thread,
  // and `map_from_scan` takes those into account that are done. The final result is that of Add.
  //
  // `at_once` gets a result sooner, before the local map is updated, and must not call this Slam.
  // For a large scan that the network has yet to label, that is one by its geometry alone.
  ScanResult Track(const Scan& scan, const std::function<void(const ScanResult&)>& at_once = {});

  // The same result as adding `count` scans one by one, sooner, because the stages overlap. It ends
  // early once `stop` returns true. If it throws, this Slam has finished.
  void AddAll(size_t count, const Source& source, const Sink& sink = {},
              const std::function<bool()>& stop = {});

  // Takes one reading of the IMU, on the scans' clock, for the scans that bring none themselves.
  // Returns the motion at that time, carried on from the last scan, if there has been one. Any
  // thread may call it, also while a scan is being added.
  std::optional<Motion> AddImu(double time_s, const Eigen::Vector3d& angular_velocity,
                               const Eigen::Vector3d& acceleration);

  // The lidar's pose in the map at each reading of the IMU between the scans of `result`, which
  // came from Result or Finish.
  using PoseSink = std::function<void(double time_s, const Pose& map_from_lidar)>;
  void ReadImuPoses(const SlamResult& result, const PoseSink& use);

  // The scan that was last given to Add or Track: thinned, deskewed and labelled.
  Scan LastCloud() const;

  // The result so far.
  SlamResult Result();

  // Makes the map file hold everything so far. Adding scans does so once a second.
  void Save();

  // Completes and closes the map file. Nothing can be added afterwards.
  SlamResult Finish();
  // The same for a run of any length: each scan's final result goes to `sink`, and not into
  // `scans`, where it would take a kilobyte. The poses at the IMU's rate go to `imu_sink`.
  SlamResult Finish(const Sink& sink, const PoseSink& imu_sink = {});

 private:
  struct Imu;
  struct Pipeline;

  explicit Slam(std::unique_ptr<Pipeline> pipeline);
  Pipeline& Running() const;

  std::unique_ptr<Pipeline> pipeline_;
  std::shared_ptr<Imu> imu_;
};

}  // namespace cairn
