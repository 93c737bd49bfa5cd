#include "io/imu_file.h"

#include <fmt/format.h>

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

// By name if the header has all the names, and otherwise in the usual order.
std::array<size_t, 7> PlacesOfColumns(const NumberReader& reader, size_t line, size_t values) {
  std::vector<std::string> header = reader.header();
  for (std::string& name : header) name = Lowercase(name);
  std::array<size_t, 7> places{};
  bool is_named = header.size() == values;
  bool is_in_order = true;
  for (size_t i = 0; i < places.size(); ++i) {
    places[i] = std::ranges::find(header, kImuColumns[i]) - header.begin();
    is_named &= places[i] < header.size();
    is_in_order &= places[i] == i || places[i] == header.size();
  }
  if (is_named) return places;
  if (values == places.size() && is_in_order) return {0, 1, 2, 3, 4, 5, 6};
  throw LineError(
      reader.path(), line,
      fmt::format("has {} numbers; the columns must be {}", values, fmt::join(kImuColumns, ",")));
}

// Three or four rows of a matrix, or a row of a pose file.
Pose ReadMounting(const Path& path) {
  std::vector<double> values;
  NumberReader reader(path);
  for (std::optional<NumberRow> row; values.size() <= 16 && (row = reader.Next());) {
    values.insert(values.end(), row->values.begin(), row->values.end());
  }
  if (values.size() == 16 &&
      std::ranges::equal(std::span(values).last(4), std::array{0., 0., 0., 1.}))
    values.resize(12);
  if (values.size() != 12) throw FileError(path, "must hold the 12 numbers of a 3x4 matrix");
  return AboutFile(path, [&] { return PoseFromRow(values); });
}

}  // namespace

ImuFile::ImuFile(const Path& path) {
  NumberReader reader(path);
  std::array<size_t, 7> places{};
  size_t columns = 0;
  while (const std::optional<NumberRow> row = reader.Next()) {
    if (columns == 0) places = PlacesOfColumns(reader, row->line, columns = row->values.size());
    if (row->values.size() != columns) {
      throw LineError(
          path, row->line,
          fmt::format("has {} numbers, and the first row has {}", row->values.size(), columns));
    }
    const auto at = [&](int column) { return row->values[places[column]]; };
    const ImuMessage reading{at(0), "", {at(1), at(2), at(3)}, {at(4), at(5), at(6)}};
    if (!IsPossible(reading))
      throw LineError(path, row->line, "is no reading that an IMU can give");
    readings_.push_back(reading);
  }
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
