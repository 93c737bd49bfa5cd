#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "cairn/map.h"
#include "cairn/recording.h"
#include "io/files.h"

namespace cairn {

// report.html: one page that needs nothing else. Each part is optional.
class Report {
 public:
  static constexpr size_t kMostClouds = 150;

  Report(const std::string& command, const std::string& input,
         const nlohmann::ordered_json& summary);

  void AddFigures(const nlohmann::ordered_json& figures) { data_["summary"].update(figures); }

  void NameClasses(std::vector<std::pair<uint16_t, std::string>> names) {
    class_names_ = std::move(names);
  }
  // Adds to the view from above.
  void AddCloud(const Pose& map_from_cloud, const Scan& cloud);
  // Its clouds, and how alike its nodes are.
  void AddMap(const Map& map);

  // `reference` has the lidar's pose for every scan, or none.
  void SetScans(std::span<const ScanResult> scans, std::span<const Pose> reference);

  // After SetScans. The loops' scans are read again, an even sample first, for a hundredth of the
  // time that the run took.
  void SetLoops(std::span<const Loop> loops, std::span<const ScanResult> scans,
                const Recording* recording, std::chrono::duration<double> run);

  // Rows and columns both stand for `unit`s from 0 to `extent`.
  void SetMatrix(const Eigen::MatrixXf& similarity, const std::string& unit, double extent);

  void Write(const Path& path);

 private:
  nlohmann::ordered_json data_;
  std::vector<MapPoint> points_;
  std::vector<std::pair<uint16_t, std::string>> class_names_;
};

}  // namespace cairn
