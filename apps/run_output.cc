#include "apps/run_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "apps/console.h"
#include "apps/run_score.h"
#include "eval/report.h"
#include "io/config.h"
#include "io/pose_files.h"
#include "io/result_files.h"
#include "maps/object_files.h"
#include "slam/ordered_stages.h"
#include "submaps/map_reader.h"

namespace cairn {
namespace {

// getrusage would count what the parent held when it started this program.
double PeakMegabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes / 1024;
}

nlohmann::ordered_json SummarizeImu(const ImuCalibration& imu) {
  const auto list = [](const auto& values) {
    return std::vector<double>(values.begin(), values.end());
  };
  const Eigen::Matrix<double, 4, 3> by_rows = imu.lidar_from_imu.affine().transpose();
  return {{"gyroscope_scale", imu.gyroscope_scale},
          {"accelerometer_scale", imu.accelerometer_scale},
          {"delay_s", imu.delay_s},
          {"gyroscope_bias", list(imu.gyroscope_bias)},
          {"accelerometer_bias", list(imu.accelerometer_bias)},
          {"lidar_from_imu", list(by_rows.reshaped())},
          {"findings", imu.findings}};
}

nlohmann::ordered_json Summarize(const SlamResult& result, double seconds) {
  nlohmann::ordered_json summary = {{"nodes", result.nodes},
                                    {"loops", result.loops.size()},
                                    {"loops_by_method", result.loops_by_method},
                                    {"restarts", result.restarts},
                                    {"azimuth_sweep_s", result.azimuth_sweep_s},
                                    {"sweep_start_deg", result.sweep_start_deg},
                                    {"elevation_correction_deg", result.elevation_correction_deg},
                                    {"seconds", seconds},
                                    {"stage_seconds", result.stage_seconds},
                                    {"peak_memory_mb", PeakMegabytes()}};
  if (result.fixes > 0) summary["gnss"] = {{"fixes", result.fixes}, {"used", result.fixes_used}};
  if (result.imu) summary["imu"] = SummarizeImu(*result.imu);
  return summary;
}

void SayWhatWasFound(const SlamResult& result) {
  if (result.restarts > 0) {
    Warn(
        fmt::format("Tracking started anew {} times; only loops tie those pieces together exactly.",
                    result.restarts));
  }
  if (result.imu)
    std::ranges::for_each(result.imu->findings, [](const std::string& finding) { Warn(finding); });
  if (2 * result.fixes_used < result.fixes) {
    Warn(fmt::format(
        "Only {} of {} fixes fit the route. Are latitude and longitude swapped, the clocks "
        "apart, or the standard deviations too small?",
        result.fixes_used, result.fixes));
  }
  if (result.azimuth_sweep_s != 0) {
    Say(fmt::format("Deskewed by azimuth: {} in {:.3f} s, starting at {:.0f} degrees.",
                    result.azimuth_sweep_s > 0 ? "clockwise" : "counterclockwise",
                    std::abs(result.azimuth_sweep_s), result.sweep_start_deg));
  }
  if (result.elevation_correction_deg != 0) {
    Say(fmt::format("Corrected the beams' elevation by {:+.2f} degrees.",
                    result.elevation_correction_deg));
  }
}

}  // namespace

// Takes the scans' final results in order, and keeps little of them.
class RunOutput::ScanFiles {
 public:
  ScanFiles(const RunOutput& output, const Context& context)
      : report(output.command_, context.input, nlohmann::ordered_json::object()),
        is_scored_(!context.reference.empty()),
        poses_(output.folder_, context.camera_from_lidar),
        status_(output.folder_ / "status.csv") {
    status_.Write(kStatusHeader);
  }

  void Add(const ScanResult& scan) {
    poses_.Add(scan);
    status_.Write(StatusRow(count++, scan));
    report.AddScan(scan);
    ++by_state_[std::to_underlying(scan.state)];
    travel_m_ = scan.travel_m;
    if (!is_scored_) return;
    track.poses.push_back(scan.map_from_scan);
    track.states.push_back(scan.state);
  }

  // Returns the summary's first figures.
  nlohmann::ordered_json Finish() {
    poses_.Finish();
    status_.Finish();
    nlohmann::ordered_json summary = {{"version", CAIRN_VERSION}, {"scans", count}};
    for (size_t state = 0; state < by_state_.size(); ++state)
      summary[NameOf(static_cast<TrackingState>(state))] = by_state_[state];
    summary["travel_m"] = travel_m_;
    return summary;
  }

  size_t count = 0;
  Report report;
  ScoredTrack track;

 private:
  bool is_scored_;
  PoseFiles poses_;
  WholeFile status_;
  std::array<size_t, 4> by_state_{};
  double travel_m_ = 0;
};

RunOutput::RunOutput(std::string command, const OutputArguments& arguments, std::vector<Path> maps,
                     Use use)
    : command_(std::move(command)),
      folder_(arguments.folder),
      maps_(std::move(maps)),
      use_(use),
      results_{"poses_kitti.txt", "poses_tum.txt",     "status.csv",
               "loops.csv",       "summary.json",      "config.yaml",
               "report.html",     "poses_imu_tum.txt", "poses_geo.csv"} {
  if (makes_map())
    results_.insert(results_.end(), {"map.cairn", "map.cairn-wal", "map.cairn-shm", "changes.csv"});
  for (const Path& map : maps_) {
    if (std::error_code absent; makes_map() && equivalent(map, map_file(), absent)) {
      throw FileError(map, "would be replaced by the result; choose another --out");
    }
  }
  arguments.Prepare(results_);
  if (!makes_map()) map_from_reference_ = ReadMapFromReference(maps_.front());
}

void RunOutput::Begin(const Options& options, const std::function<void()>& start) const {
  const TemporaryFolder earlier(folder_);
  for (const std::string& name : results_) {
    if (exists(folder_ / name)) rename(folder_ / name, earlier / name);
  }
  try {
    start();
    WriteFile(folder_ / "config.yaml", ConfigText(options));
  } catch (...) {
    for (const std::string& name : results_) {
      remove(folder_ / name);
      if (exists(earlier / name)) rename(earlier / name, folder_ / name);
    }
    throw;
  }
}

void RunOutput::Write(const SlamResult& result, const Context& context) const {
  ScanFiles scans(*this, context);
  for (const ScanResult& scan : result.scans) scans.Add(scan);
  Conclude(scans, result, context);
}

void RunOutput::Finish(Slam& slam, const Context& context) const {
  ScanFiles scans(*this, context);
  WholeFile imu_poses(folder_ / "poses_imu_tum.txt");
  const SlamResult result =
      slam.Finish([&](size_t /*index*/, const ScanResult& scan) { scans.Add(scan); },
                  [&](double time_s, const Pose& pose) { imu_poses.Write(TumRow(time_s, pose)); });
  if (result.imu) imu_poses.Finish();
  Conclude(scans, result, context);
}

void RunOutput::Conclude(ScanFiles& scans, const SlamResult& result, const Context& context) const {
  nlohmann::ordered_json summary = scans.Finish();
  WriteLoops(folder_ / "loops.csv", result.loops);
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
  summary.update(Summarize(result, spent.count()));
  summary.update(context.figures);
  Say(fmt::format("{} {} scans and {:.0f} m in {:.1f} s: {}{} degenerate, {} lost, {} skipped.",
                  makes_map() ? "Mapped" : "Followed", scans.count,
                  summary["travel_m"].get<double>(), spent.count(),
                  makes_map() ? fmt::format("{} loops; ", result.loops.size()) : "",
                  summary["degenerate"].dump(), summary["lost"].dump(), summary["skipped"].dump()));
  SayWhatWasFound(result);
  if (use_ == Use::kExtend) {
    summary["links"] = result.links;
    if (result.links == 0)
      Warn("No loop connects this run with " + maps_.front().string() +
           "; it is set down beside it.");
  }
  if (use_ == Use::kExtend || (use_ == Use::kMake && maps_.size() > 1)) {
    const std::vector<ObjectChange> changes = FindChanges(map_file(), maps_);
    WriteChanges(folder_ / "changes.csv", changes);
    const auto appeared = std::ranges::count_if(changes, &ObjectChange::has_appeared);
    summary["objects_appeared"] = appeared;
    summary["objects_went"] = std::ssize(changes) - appeared;
    if (!changes.empty()) {
      Say(fmt::format("{} objects appeared and {} went; changes.csv lists them.", appeared,
                      std::ssize(changes) - appeared));
    }
  }
  Report& report = scans.report;
  if (!context.reference.empty()) {
    const Pose map_from_reference = makes_map() ? FitReference(context.reference, scans.track.poses)
                                                : map_from_reference_.value_or(Pose::Identity());
    summary["reference"] =
        makes_map() ? ScoreMapping(scans.track.poses, result.loops, context.reference,
                                   context.camera_from_lidar)
                    : ScoreLocalizing(scans.track, context.reference, map_from_reference_);
    if (makes_map() || map_from_reference_)
      summary["reference"][kAlignmentKey] = QuaternionRow(map_from_reference, ' ');
    report.SetReference(context.reference, map_from_reference);
  }

  const auto report_start = std::chrono::steady_clock::now();
  report.AddFigures(summary);
  const Path path = makes_map() ? map_file() : maps_.front();
  report.AddMap(path, makes_map());
  // This run's scans are the map's last.
  const MapReader map(path);
  report.SetLoops(
      result.loops,
      [&](size_t scan) { return map.MapFromScan(map.file().CountScans() - scans.count + scan); },
      context.recording, spent);
  MakeArena(context.threads).execute([&] { report.Write(folder_ / "report.html"); });
  summary["report_seconds"] =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - report_start).count();
  summary["peak_memory_mb"] = PeakMegabytes();
  WriteFile(folder_ / "summary.json",
            summary.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  Say(fmt::format("The results are in {}; open report.html to see them.", folder_.string()));
}

RunOutput SlamArguments::MakeOutput(const std::string& command) const {
  using enum RunOutput::Use;
  if (!map.empty()) return {command, output, {MapPath(map)}, kLocalize};
  if (!extend.empty()) return {command, output, {MapPath(extend)}, kExtend};
  return {command, output, {}, kMake};
}

Slam SlamArguments::Start(const Options& options, const RunOutput& run_output) const {
  std::optional<Slam> slam;
  run_output.Begin(options, [&] {
    if (!map.empty()) {
      slam = Slam::Localize(MapPath(map), options);
    } else if (!extend.empty()) {
      slam = Slam::Extend(MapPath(extend), options, run_output.map_file());
    } else {
      slam.emplace(options, run_output.map_file());
    }
    if (!start.empty()) slam->Suggest(ParseStart(start));
  });
  return *std::move(slam);
}

}  // namespace cairn
