#pragma once

#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "cairn/map.h"
#include "cairn/recording.h"
#include "eval/matrix_preview.h"
#include "eval/report_track.h"
#include "io/files.h"
#include "submaps/map_reader.h"

namespace cairn {

// report.html: one page that needs nothing else. Each part is optional. eval/page/ has the page's
// code, and its data.ts describes what is written here.
class Report {
 public:
  static constexpr size_t kMostClouds = 150;

  Report(const std::string& command, const std::string& input,
         const nlohmann::ordered_json& summary);

  void AddFigures(const nlohmann::ordered_json& figures) { data_["summary"].update(figures); }

  // In order.
  void AddScan(const ScanResult& scan) { track_.Add(scan); }
  // After those: the lidar's pose for every scan.
  void SetReference(std::span<const Pose> reference, const Pose& map_from_reference) {
    track_.SetReference(reference, map_from_reference);
  }
  // Both at once. `reference` may be empty, and is aligned.
  void SetScans(std::span<const ScanResult> scans, std::span<const Pose> reference);

  // After the scans: its points, objects, fixes and breaks, and how alike its nodes are. If it
  // `has_scans`, they are its last. Otherwise they were localized in it.
  void AddMap(const Path& map_file, bool has_scans);

  // Without a map: the id and name of each class, and then scans to draw in its place.
  void NameClasses(std::span<const std::pair<uint16_t, std::string>> names);
  void AddCloud(size_t scan, const Pose& map_from_scan, std::span<const ScanPoint> points);

  // After any map. Those of the loops' scans that it lacks are read again, an even sample first,
  // for a hundredth of the time that the run took.
  void SetLoops(std::span<const Loop> loops, const std::function<Pose(size_t)>& map_from_scan,
                const Recording* recording, std::chrono::duration<double> run);
  void SetLoops(std::span<const Loop> loops, std::span<const ScanResult> scans,
                const Recording* recording, std::chrono::duration<double> run) {
    SetLoops(loops, [scans](size_t scan) { return scans[scan].map_from_scan; }, recording, run);
  }

  // Its rows and columns both stand for these scans.
  void SetMatrix(const MatrixPreview& similarity, std::span<const size_t> scans);

  void Write(const Path& path) const;

 private:
  void AddBreaks();
  void AddFixes();
  void ReadLoopScans(std::span<const Loop> loops, const Recording& recording,
                     std::chrono::duration<double> allowed);

  nlohmann::ordered_json data_;
  ReportTrack track_;
  std::vector<std::string> clouds_;  // Elements of the page.
  std::optional<MapReader> map_;
  std::vector<Node> nodes_;               // The map's.
  std::optional<size_t> first_scan_ = 0;  // Of the run, among the map's. None when localizing.
};

}  // namespace cairn
