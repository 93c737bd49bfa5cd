// What passes a map's recording through the front end once more: refining, and the full cloud.

#include <fmt/format.h>
#include <tsl/robin_set.h>

#include <algorithm>

#include "cairn/map.h"
#include "geometry/lie.h"
#include "io/option_table.h"
#include "maps/painter.h"
#include "maps/point_export.h"
#include "maps/refiner.h"
#include "maps/taken_voxels.h"
#include "slam/front_end.h"
#include "slam/imu_track.h"
#include "slam/ordered_stages.h"

namespace cairn {
namespace {

// The share of a node's own points that lie where this scan has some.
double ShareSeenAgain(std::span<const ScanPoint> stored, std::span<const ScanPoint> points) {
  const auto voxel = [](const ScanPoint& point) { return PackVoxel(VoxelOf(point.position, 1)); };
  tsl::robin_set<VoxelKey, VoxelKeyHash> seen;
  for (const ScanPoint& point : points) seen.insert(voxel(point));
  const auto again = std::ranges::count_if(
      stored, [&](const ScanPoint& point) { return seen.contains(voxel(point)); });
  return static_cast<double>(again) / static_cast<double>(stored.size());
}

Options ForReplay(const SavedMap& map, Options options) {
  options.map.cell_m = map.settings.cell_m;
  options.map.point_voxel_m = VoxelCloud::kVoxelM / 2;  // So that frames keep their raw points.
  if (map.settings.classes.empty()) options.semantics = Semantics::kOff;
  return options;
}

// Gives `then` each of the map's scans, labelled and corrected; from the first again, whenever a
// calibration has been found. Returns what the front end knows, with the map's own scans.
SlamResult Replay(const SavedMap& map, const Recording& recording, const Options& options,
                  const FrontEnd::Then& then, const ProgressSink& progress) {
  constexpr double kSameTimeS = 1e-3;
  constexpr double kLeastShare = 0.8;
  const Atlas& atlas = map.atlas;
  const Path& path = atlas.file().path();
  const auto refusal = [&](const std::string& cause) {
    return FileError(path, "was not made from this recording alone: " + cause);
  };
  if (atlas.nodes().empty()) throw FileError(path, "is an empty map");
  if (IsImported(atlas, 0)) throw refusal("it was imported");
  const size_t count = atlas.scans().size();
  if (recording.size() < count)
    throw refusal(fmt::format("it has {} scans, and the recording {}", count, recording.size()));

  StageClock clock;
  FrontEnd front_end(ForReplay(map, options), clock);
  if (!map.settings.classes.empty() && options.semantics != Semantics::kOff &&
      front_end.preprocessor().classes().classes() != map.settings.classes) {
    throw FileError(path, "has other classes; use the model or class map of its run");
  }
  SlamResult result = atlas.Result();
  std::vector<double> shares;
  const FrontEnd::Then check = [&](Frame& frame) {
    ScanResult& scan = result.scans[frame.index];
    if (scan.state != TrackingState::kSkipped) {
      if (frame.result.state == TrackingState::kSkipped)
        throw refusal(fmt::format("scan {} is now empty or damaged", frame.index));
      if (std::abs(frame.result.time_s - scan.time_s) > kSameTimeS) {
        throw refusal(fmt::format("its scan {} is at {:.3f} s, and the recording's at {:.3f} s",
                                  frame.index, scan.time_s, frame.result.time_s));
      }
    }
    if (frame.index == 0) shares.clear();
    if (const size_t node = atlas.submaps().NodeOf(frame.index);
        atlas.nodes()[node].scan == frame.index) {
      const std::vector<ScanPoint> stored = atlas.file().ReadPoints(node, PointSet::kOwnScan);
      if (!stored.empty()) shares.push_back(ShareSeenAgain(stored, frame.downsampled.points));
    }
    const TrackingState state = scan.state;
    scan = frame.result;
    scan.state = state;
    then(frame);
    if (!frame.is_repeat)
      progress(static_cast<double>(frame.index + 1) / static_cast<double>(count));
  };
  // As in the run, a scan that cannot be read is skipped.
  front_end.AddAll(
      count, [&](size_t index, Scan& scan) { std::ignore = recording.Read(index, scan); }, check);
  front_end.Finish(check);
  if (2 * std::ranges::count_if(shares, [](double share) { return share < kLeastShare; }) >
      std::ssize(shares))
    throw refusal("the scans show other things, or the run had other options");
  front_end.Report(result);
  return result;
}

// For the work from one share of the whole to another.
ProgressSink Between(double from, double to, const ProgressSink& progress) {
  return [=, &progress](double share) {
    if (progress) progress(from + share * (to - from));
  };
}

}  // namespace

void ExportRecording(const Path& map_file, const Recording& recording, const Path& file,
                     const ExportOptions& export_options, const Options& options,
                     const ProgressSink& progress) {
  if (export_options.cells) throw Error("cells come from the map, and not from a recording");
  const SavedMap map(map_file);
  const Atlas& atlas = map.atlas;
  const double voxel_m = export_options.mesh ? 0 : export_options.voxel_m;
  if (voxel_m != 0) CheckRange("voxel", voxel_m, 0.001, 100);
  std::optional<PointExport> writer(std::in_place, map, file, export_options);
  std::optional<TakenVoxels> taken;
  std::vector<PlacedPoint> placed;
  Painter painter;
  const auto write = [&](const Frame& frame) {
    if (frame.index == 0) {
      writer.emplace(map, file, export_options);
      if (voxel_m != 0) taken.emplace(voxel_m);
      painter = {};
    }
    if (!IsMapped(atlas, frame.index)) return;
    const DownsampledScan& scan = frame.downsampled;
    const Pose map_from_scan = atlas.MapFromScan(frame.index);
    if (std::optional<Image> image = export_options.images
                                         ? export_options.images(frame.index, scan.time_s)
                                         : std::nullopt) {
      const Pose map_from_camera = map_from_scan *
                                   Exp((image->time_s - scan.time_s) * frame.result.velocity) *
                                   image->camera_from_lidar.inverse();
      painter.Add(*std::move(image), map_from_camera, scan.raw_points, map_from_scan);
    }
    placed.clear();
    for (const ScanPoint& point : scan.raw_points) {
      const Eigen::Vector3d position = map_from_scan * point.position.cast<double>();
      if (taken && !taken->Take(position)) continue;
      placed.push_back({position, point.intensity, point.label,
                        scan.time_s + point.phase * scan.sweep_s, painter.ColourAt(position)});
    }
    writer->Add(placed, {map_from_scan.translation()});
    if (taken && frame.index % 100 == 0) {
      taken->KeepNear(
          std::span(atlas.graph().map_from_nodes()).subspan(atlas.submaps().NodeOf(frame.index)),
          2 * map.settings.range_m);
    }
  };
  Replay(map, recording, options, write, Between(0, 1, progress));
  writer->Finish();
}

SlamResult RefineMap(const Path& original, const Recording& recording, const Path& map_file,
                     const Options& options, const ProgressSink& progress,
                     const Slam::PoseSink& imu_poses) {
  const SavedMap map(original);
  map.atlas.file().Verify();
  SlamResult result;
  ImuTrack imu_track;
  MakeWholeMap(map_file, "", [&](const Path& unfinished) {
    Refiner refiner(map, !options.sensor.elevation_correction_deg);
    const auto take = [&](const Frame& frame) {
      refiner.Add(frame.index, frame.downsampled);
      imu_track.Add(frame);
    };
    result = Replay(map, recording, options, take, Between(0, 0.5, progress));
    const SlamResult rebuilt = MakeArena(options.threads).execute([&] {
      result.elevation_correction_deg += refiner.Adjust(Between(0.5, 0.85, progress)) / kDegree;
      return refiner.Rebuild(unfinished, Between(0.85, 1, progress));
    });
    for (size_t i = 0; i < result.scans.size(); ++i) {
      result.scans[i].odom_from_scan = rebuilt.scans[i].odom_from_scan;
      result.scans[i].map_from_scan = rebuilt.scans[i].map_from_scan;
      result.scans[i].travel_m = rebuilt.scans[i].travel_m;
    }
  });
  if (imu_poses) imu_track.Read(result.scans, imu_poses);
  return result;
}

}  // namespace cairn
