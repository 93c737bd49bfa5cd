#include "apps/run_output.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "apps/console.h"
#include "eval/revisits.h"
#include "eval/trajectory.h"
#include "io/config.h"
#include "io/pose_files.h"
#include "io/result_files.h"

namespace cairn {
namespace {

double PeakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

nlohmann::ordered_json Summarize(const SlamResult& result, double seconds) {
  nlohmann::ordered_json summary = {{"version", CAIRN_VERSION}, {"scans", result.scans.size()}};
  for (const TrackingState state : {TrackingState::kTracking, TrackingState::kDegenerate,
                                    TrackingState::kLost, TrackingState::kSkipped}) {
    summary[NameOf(state)] = std::count_if(result.scans.begin(), result.scans.end(),
                                           [&](const auto& scan) { return scan.state == state; });
  }
  summary.update({{"travel_m", result.scans.back().travel_m},
                  {"nodes", result.nodes},
                  {"loops", result.loops.size()},
                  {"azimuth_sweep_s", result.azimuth_sweep_s},
                  {"elevation_correction_deg", result.elevation_correction_deg},
                  {"seconds", seconds},
                  {"stage_seconds", result.stage_seconds},
                  {"peak_memory_mb", PeakMegabytes()}});
  return summary;
}

}  // namespace

RunOutput::RunOutput(const OutputArguments& arguments, const Options& options)
    : folder_(arguments.folder) {
  const Slam trial(options);  // A bad model or vocabulary must not cost an earlier result.
  const std::array<std::string, 9> results = {"poses_kitti.txt", "poses_tum.txt", "status.csv",
                                              "loops.csv",       "summary.json",  "config.yaml",
                                              "map.cairn",       "map.cairn-wal", "map.cairn-shm"};
  arguments.Prepare(results);
  for (const std::string& name : results) remove(folder_ / name);
  WriteFile(folder_ / "config.yaml", ConfigText(options));
}

void RunOutput::Write(const SlamResult& result, const Pose& camera_from_lidar,
                      std::span<const Pose> reference) const {
  WriteKittiPoses(folder_ / "poses_kitti.txt", result.scans, camera_from_lidar);
  WriteTumPoses(folder_ / "poses_tum.txt", result.scans);
  WriteStatus(folder_ / "status.csv", result.scans);
  WriteLoops(folder_ / "loops.csv", result.loops);
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
  nlohmann::ordered_json summary = Summarize(result, spent.count());
  Say(fmt::format(
      "Mapped {} scans and {:.0f} m in {:.1f} s: {} loops; {} degenerate, {} lost, {} "
      "skipped.",
      result.scans.size(), result.scans.back().travel_m, spent.count(), result.loops.size(),
      summary["degenerate"].dump(), summary["lost"].dump(), summary["skipped"].dump()));
  if (result.azimuth_sweep_s != 0) {
    Say(fmt::format("Deskewed by azimuth: {} in {:.3f} s.",
                    result.azimuth_sweep_s > 0 ? "clockwise" : "counterclockwise",
                    std::abs(result.azimuth_sweep_s)));
  }
  if (result.elevation_correction_deg != 0) {
    Say(fmt::format("Corrected the beams' elevation by {:+.2f} degrees.",
                    result.elevation_correction_deg));
  }
  if (!reference.empty()) {
    summary["reference"] = ScoreTrajectory(
        Reframed(reference, camera_from_lidar),
        Reframed(PosesOf(result.scans, &ScanResult::map_from_scan), camera_from_lidar));
    summary["reference"].update(ScoreLoops(reference, result.loops));
    Say(fmt::format("Against the reference poses: ATE {:.2f} m.",
                    summary["reference"]["ate_m"].get<double>()));
  }
  WriteFile(folder_ / "summary.json", summary.dump(2) + '\n');
  Say(fmt::format("The results are in {}", folder_.string()));
}

}  // namespace cairn
