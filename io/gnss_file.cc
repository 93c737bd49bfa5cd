#include "io/gnss_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/number_table.h"
#include "io/pose_files.h"
#include "sensors/messages.h"

namespace cairn {
namespace {

// The R and T of calib_imu_to_velo.txt, which lies beside the day's drives. T alone places the
// unit.
Eigen::Vector3d OxtsAntenna(const Path& drive) {
  const Path file = canonical(drive).parent_path() / "calib_imu_to_velo.txt";
  const std::string text = exists(file) ? ReadText(file) : "";
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = TakeLine(rest);
    if (!line.starts_with("T:")) continue;
    const auto values = ParseNumbers(line.substr(2));
    if (!values || values->size() != 3) throw FileError(file, "its T must have 3 numbers");
    return Eigen::Vector3d::Map(values->data());
  }
  return Eigen::Vector3d::Zero();
}

}  // namespace

std::vector<Fix> ReadGnssFile(const Path& path, std::vector<std::string>& warnings) {
  constexpr std::array<std::string_view, 5> kColumns = {"time_s", "lat", "lon", "alt", "sigma_m"};
  const Path mounting = path.parent_path() / "lidar_from_gnss.txt";
  const Pose lidar_from_gnss = exists(mounting) ? ReadMounting(mounting) : Pose::Identity();
  std::vector<Fix> fixes;
  size_t without = 0;
  ReadRows(path, kColumns, [&](std::span<const double> row) {
    const Fix fix{row[0], row[1], row[2], row[3], row[4], lidar_from_gnss.translation()};
    if (IsNoFix(fix)) {
      ++without;
    } else {
      CheckFix(fix);
      fixes.push_back(fix);
    }
  });
  if (fixes.empty()) throw FileError(path, "has no fix; a position of 0, 0 stands for none");
  if (without > 0) {
    warnings.push_back(
        fmt::format("{}: {} rows at 0, 0 are left out, as having no fix", path.string(), without));
  }
  std::ranges::stable_sort(fixes, {}, &Fix::time_s);
  return fixes;
}

std::vector<Fix> ReadOxts(const Path& folder) {
  constexpr size_t kAccuracyColumn = 23;
  const Eigen::Vector3d antenna = OxtsAntenna(folder.parent_path());
  const std::vector<Path> files = ListFiles(folder / "data", {".txt"});
  const std::vector<double> times_s = ReadCalendarTimes(folder / "timestamps.txt");
  if (times_s.size() != files.size())
    throw FileError(folder / "timestamps.txt", "must have a time for each file in data/");
  std::vector<Fix> fixes;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::optional<NumberRow> row = NumberReader(files[i]).Next();
    if (!row || row->values.size() <= kAccuracyColumn) throw FileError(files[i], "is cut short");
    const std::vector<double>& values = row->values;
    const Fix fix{times_s[i], values[0], values[1], values[2], values[kAccuracyColumn], antenna};
    if (IsNoFix(fix)) continue;
    AboutFile(files[i], [&] { CheckFix(fix); });
    fixes.push_back(fix);
  }
  return fixes;
}

}  // namespace cairn
