#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cairn/error.h"
#include "cairn/options.h"
#include "cairn/pose.h"
#include "cairn/scan.h"

namespace cairn {

enum class TrackingState {
  kTracking,
  kDegenerate,  // The scene leaves a direction free, as a tunnel does.
  kLost,        // The scan fits the map far worse than those before it.
  kSkipped,     // The scan has too few usable points. Its pose is extrapolated.
};

// What is known of a scan when it has been registered. Poses hold at the middle of the sweep.
struct ScanResult {
  TrackingState state = TrackingState::kTracking;
  double time_s = 0;
  // The odom frame is that of the first scan. It drifts, and never jumps.
  Pose odom_from_scan = Pose::Identity();
  // The map frame takes the loops found so far into account.
  Pose map_from_scan = Pose::Identity();
  Matrix6d covariance = Matrix6d::Identity();  // Of this scan's step.
  double fit = 0;                              // As Registration::fit.
  double travel_m = 0;                         // Since the first scan.
};

// An accepted loop between two scans, as it was measured.
struct Loop {
  size_t query = 0;
  size_t match = 0;
  Pose match_from_query = Pose::Identity();
};

struct SlamResult {
  std::vector<ScanResult> scans;  // With every loop's correction in `map_from_scan`.
  std::vector<Loop> loops;
  size_t nodes = 0;
  // For scans without point times: the sweep time that they were deskewed with, positive for
  // clockwise, negative for counterclockwise, and zero if they were left alone.
  double azimuth_sweep_s = 0;
  double elevation_correction_deg = 0;  // What was added to the beams' elevation in the end.
  std::map<std::string, double> stage_seconds;  // Stages overlap, so these exceed the wall time.
};

// Semantic lidar SLAM.
//
//   cairn::Slam slam({}, "map.cairn");
//   for (const cairn::Scan& scan : scans) Use(slam.Add(scan).map_from_scan);
//   const cairn::SlamResult result = slam.Finish();
class Slam {
 public:
  // Fills in the scan with this index. It is called from several threads at once.
  using Source = std::function<void(size_t index, Scan& scan)>;
  // Receives each result, in order, from one thread at a time.
  using Sink = std::function<void(size_t index, const ScanResult& result)>;

  // `map_file` must not exist yet. Without one, the map goes to a temporary file.
  explicit Slam(const Options& options = {}, const std::filesystem::path& map_file = {});
  ~Slam();
  Slam(Slam&&) noexcept;
  Slam& operator=(Slam&&) noexcept;

  ScanResult Add(const Scan& scan);

  // The same result as adding `count` scans one by one, sooner, because the stages overlap. If it
  // throws, this Slam has finished.
  void AddAll(size_t count, const Source& source, const Sink& sink = {});

  // Completes and closes the map file. Nothing can be added afterwards.
  SlamResult Finish();

 private:
  struct Pipeline;

  Pipeline& Running();

  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace cairn
