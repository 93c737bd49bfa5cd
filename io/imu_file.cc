#include "io/imu_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "io/number_table.h"
#include "io/pose_files.h"
#include "sensors/rig.h"

namespace cairn {
namespace {

constexpr std::array<std::string_view, 7> kImuColumns = {"time_s", "wx", "wy", "wz",
                                                         "ax",     "ay", "az"};
constexpr const char* kMountingName = "lidar_from_imu.txt";

}  // namespace

ImuFile::ImuFile(const Path& path) {
  ReadRows(path, kImuColumns, [this](std::span<const double> row) {
    const ImuMessage reading{row[0], "", {row[1], row[2], row[3]}, {row[4], row[5], row[6]}};
    if (!IsPossible(reading)) throw Error("is no reading that an IMU can give");
    readings_.push_back(reading);
  });
  if (readings_.empty()) throw FileError(path, "has no readings");
  std::ranges::stable_sort(readings_, {}, &ImuMessage::time_s);
  if (const Path mounting = path.parent_path() / kMountingName; exists(mounting)) {
    lidar_from_imu_ = ReadMounting(mounting);
  }
}

void ImuFile::Shift(double seconds) {
  for (ImuMessage& reading : readings_) reading.time_s += seconds;
}

void ImuFile::Attach(double gap_s, Scan& scan) const {
  scan.lidar_from_imu = lidar_from_imu_;
  const Rig::Window window = Rig::WindowOf(scan.time_s, gap_s);
  SetImu({std::ranges::lower_bound(readings_, window.from_s, {}, &ImuMessage::time_s),
          std::ranges::upper_bound(readings_, window.to_s, {}, &ImuMessage::time_s)},
         scan);
}

void WriteImuFile(const Path& path, std::span<const ImuMessage> readings,
                  const Pose& lidar_from_imu) {
  std::string text = fmt::format("{}\n", fmt::join(kImuColumns, ","));
  for (const ImuMessage& reading : readings) {
    text +=
        fmt::format("{:.6f},{:.6f},{:.6f}\n", reading.time_s,
                    fmt::join(reading.angular_velocity, ","), fmt::join(reading.acceleration, ","));
  }
  WriteFile(path, text);
  WriteFile(path.parent_path() / kMountingName, KittiRow(lidar_from_imu) + '\n');
}

}  // namespace cairn
