#include "io/pose_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "geometry/lie.h"
#include "io/number_table.h"

namespace cairn {
namespace {

using KittiMatrix = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

constexpr double kRoundingTolerance = 0.02;
constexpr std::string_view kDecimalHint = "(decimals need a point, not a comma)";

Pose PoseFromMatrix(std::span<const double> values) {
  Pose pose = Pose::Identity();
  pose.affine() = KittiMatrix::Map(values.data());
  if (!pose.linear().isUnitary(kRoundingTolerance) || pose.linear().determinant() < 0) {
    throw Error("the 3x4 matrix holds no rotation");
  }
  pose.linear() = Eigen::Quaterniond(pose.linear()).normalized().toRotationMatrix();
  return pose;
}

}  // namespace

Pose PoseFromQuaternion(std::span<const double> values) {
  const Eigen::Quaterniond rotation(&values[3]);
  if (std::abs(rotation.norm() - 1) > kRoundingTolerance) {
    throw Error("the quaternion's length is not 1");
  }
  return Eigen::Translation3d(values[0], values[1], values[2]) * rotation.normalized();
}

Pose PoseFromRow(std::span<const double> values) {
  if (values.size() == 12) return PoseFromMatrix(values);
  if (values.size() == 8) return PoseFromQuaternion(values.subspan(1));
  throw Error(fmt::format("has {} numbers; a pose is KITTI's 12 or TUM's 8 {}", values.size(),
                          kDecimalHint));
}

std::vector<Pose> ReadPoses(const Path& path, size_t scans) {
  std::vector<Pose> poses;
  NumberReader reader(path);
  while (const std::optional<NumberRow> row = reader.Next()) {
    poses.push_back(AboutLine(path, row->line, [&] { return PoseFromRow(row->values); }));
    if (poses.size() <= scans) continue;
    size_t count = poses.size();
    while (reader.Next()) ++count;
    throw FileError(path, fmt::format("has {} poses for {} scans", count, scans));
  }
  return poses;
}

std::optional<Pose> ParsePose(std::string_view text) {
  std::vector<double> values = ParseNumbers(text).value_or(std::vector<double>());
  if (values.size() == 3) values = {values[0], values[1], 0, 0, 0, values[2]};
  if (values.size() == 6) {
    return FromAngles(Eigen::Vector3d(values.data()), kDegree * Eigen::Vector3d(&values[3]));
  }
  if (values.size() == 7 &&
      std::abs(Eigen::Vector4d(&values[3]).norm() - 1) <= kRoundingTolerance) {
    return PoseFromQuaternion(values);
  }
  return std::nullopt;
}

std::vector<double> ReadTimes(const Path& path) {
  std::vector<double> times_s;
  NumberReader reader(path);
  while (const std::optional<NumberRow> row = reader.Next()) {
    if (row->values.size() != 1) {
      throw LineError(path, row->line,
                      fmt::format("has {} numbers, not one {}", row->values.size(), kDecimalHint));
    }
    times_s.push_back(row->values.front());
  }
  return times_s;
}

std::vector<double> ReadCalibrationRow(const Path& path, const std::string& name) {
  std::string content = ReadText(path);
  std::replace_if(content.begin(), content.end(), [](char c) { return c == ':' || c == '='; }, ' ');
  std::string_view text = content;
  for (size_t line = 1; !text.empty(); ++line) {
    const std::vector<std::string_view> fields = SplitFields(TakeLine(text));
    if (fields.empty() || Lowercase(std::string(fields.front())) != Lowercase(name)) continue;
    return AboutLine(path, line, [&] {
      std::vector<double> values;
      for (const std::string_view field : std::span(fields).subspan(1)) {
        if (const auto value = ParseNumber(field)) values.push_back(*value);
      }
      if (values.size() != 12 || fields.size() != 13) {
        throw Error(fmt::format("{} needs 12 numbers {}", name, kDecimalHint));
      }
      return values;
    });
  }
  return {};
}

Pose ReadCalibration(const Path& path) {
  const std::vector<double> values = ReadCalibrationRow(path, "Tr");
  if (values.empty()) return Pose::Identity();
  return AboutFile(path.string() + ": Tr", [&] { return PoseFromMatrix(values); });
}

std::vector<Pose> Reframed(std::span<const Pose> poses, const Pose& a_from_b) {
  std::vector<Pose> reframed(poses.begin(), poses.end());
  for (Pose& pose : reframed) pose = a_from_b * pose * a_from_b.inverse();
  return reframed;
}

std::string KittiRow(const Pose& pose) {
  const KittiMatrix matrix = pose.affine();
  return fmt::format("{:.9f}", fmt::join(std::span(matrix.data(), 12), " "));
}

std::string QuaternionRow(const Pose& pose, char separator) {
  const Eigen::Vector3d t = pose.translation();
  const Eigen::Quaterniond q(pose.linear());
  const std::array values = {t.x(), t.y(), t.z(), q.x(), q.y(), q.z(), q.w()};
  return fmt::format("{:.9f}", fmt::join(values, std::string(1, separator)));
}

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

std::vector<double> ReadCalendarTimes(const Path& path) {
  const std::string content = ReadFile(path, size_t{64} << 20);
  std::string_view text = content;
  std::vector<double> times_s;
  for (size_t line = 1; !text.empty(); ++line) {
    const std::string_view row = TakeLine(text);
    if (SplitFields(row).empty()) continue;
    std::istringstream stream{std::string(row)};
    std::tm date{};
    double fraction = 0;
    if (!(stream >> std::get_time(&date, "%Y-%m-%d %H:%M:%S") >> fraction)) {
      throw LineError(path, line, "is not a time like 2011-09-26 13:02:25.964");
    }
    times_s.push_back(static_cast<double>(timegm(&date)) + fraction);
  }
  return times_s;
}

}  // namespace cairn
