#include "io/point_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "cairn/error.h"
#include "io/number_table.h"
#include "io/ros/wire.h"
#include "sensors/sweep.h"

namespace cairn {
namespace {

const PointField* Find(const PointTable& table, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const PointField& field : table.fields) {
      if (Lowercase(field.name) == name) return &field;
    }
  }
  return nullptr;
}

template <class T, class Take>
void ForEachAs(const PointTable& table, const PointField& field, const Take& take) {
  // Local copies, because the compiler must assume that `take` writes to the table.
  const size_t step = field.step != 0 ? field.step : table.step;
  const size_t width = table.width;
  const bool is_big_endian = table.is_big_endian;
  for (size_t row = 0; row < table.height; ++row) {
    const char* at = table.data.data() + row * table.row_step + field.offset;
    for (size_t column = 0; column < width; ++column, at += step) {
      T value;
      std::memcpy(&value, at, sizeof(T));
      if (is_big_endian) [[unlikely]]
        value = ByteSwapped(value);
      take(row * width + column, value);
    }
  }
}

// Calls `take(index, value)` for each point.
template <class Take>
void ForEach(const PointTable& table, const PointField& field, const Take& take) {
  switch (field.type) {
    case FieldType::kInt8:
      return ForEachAs<int8_t>(table, field, take);
    case FieldType::kUint8:
      return ForEachAs<uint8_t>(table, field, take);
    case FieldType::kInt16:
      return ForEachAs<int16_t>(table, field, take);
    case FieldType::kUint16:
      return ForEachAs<uint16_t>(table, field, take);
    case FieldType::kInt32:
      return ForEachAs<int32_t>(table, field, take);
    case FieldType::kUint32:
      return ForEachAs<uint32_t>(table, field, take);
    case FieldType::kFloat32:
      return ForEachAs<float>(table, field, take);
    case FieldType::kFloat64:
      return ForEachAs<double>(table, field, take);
    case FieldType::kInt64:
      return ForEachAs<int64_t>(table, field, take);
    case FieldType::kUint64:
      return ForEachAs<uint64_t>(table, field, take);
  }
}

void CheckField(const PointTable& table, const PointField& field) {
  if (SizeOf(field.type) == 0)
    throw Error(fmt::format("field '{}' has an unknown type", field.name));
  const size_t step = field.step != 0 ? field.step : table.step;
  const size_t end = field.offset + SizeOf(field.type);
  if ((field.step == 0 && end > step) ||
      (table.height - 1) * table.row_step + (table.width - 1) * step + end > table.data.size()) {
    throw Error(
        fmt::format("is cut short: field '{}' of {} points lies outside the {} bytes of data",
                    field.name, table.width * table.height, table.data.size()));
  }
}

void DecodePositions(const PointTable& table, const std::array<const PointField*, 3>& axes,
                     Scan& scan) {
  bool is_packed = !table.is_big_endian;  // As nearly all are: three floats in a row.
  for (size_t axis = 0; axis < 3; ++axis) {
    is_packed &= axes[axis]->type == FieldType::kFloat32 && axes[axis]->step == 0 &&
                 axes[axis]->offset == axes[0]->offset + axis * sizeof(float);
  }
  if (is_packed) {
    return ForEachAs<std::array<float, 3>>(table, *axes[0], [&](size_t i, const auto& xyz) {
      scan.points[i] = Eigen::Vector3f(xyz.data());
    });
  }
  for (int axis = 0; axis < 3; ++axis) {
    ForEach(table, *axes[axis],
            [&](size_t i, auto value) { scan.points[i][axis] = static_cast<float>(value); });
  }
}

std::array<const PointField*, 3> AxesOf(const PointTable& table) {
  const std::array axes = {Find(table, {"x"}), Find(table, {"y"}), Find(table, {"z"})};
  for (const PointField* axis : axes) {
    if (axis == nullptr) throw Error("lacks one of the fields x, y and z");
    CheckField(table, *axis);
  }
  return axes;
}

// Leaves the list empty if there are none.
void DecodeIntensities(const PointTable& table, std::vector<float>& intensities) {
  intensities.clear();
  const PointField* field =
      Find(table, {"intensity", "reflectivity", "reflectance", "scalar_intensity", "i"});
  if (field == nullptr) return;
  CheckField(table, *field);
  intensities.resize(table.width * table.height);
  ForEach(table, *field, [&](size_t i, auto value) { intensities[i] = static_cast<float>(value); });
}

// Drivers give a point without a return any time at all.
bool IsReturn(const Eigen::Vector3f& point) { return point.squaredNorm() > 0; }

void DecodeTimes(const PointTable& table, const PointField& field, Scan& scan) {
  std::vector<double> sample;
  const size_t stride = scan.points.size() / 256 | 1;
  size_t next = 0;
  ForEach(table, field, [&](size_t i, auto value) {
    if (i < next || !IsReturn(scan.points[i]) || !std::isfinite(static_cast<double>(value))) return;
    sample.push_back(static_cast<double>(value));
    next = i + stride;
  });
  if (sample.empty()) return;
  const auto [low, high] = BulkOf(sample);
  const double span = high - low;
  // Units differ by a thousand, and only one makes a sweep last from 2 ms to 2 s.
  double unit_s = 1;
  while (span * unit_s > 2 && unit_s > 2e-9) unit_s /= 1000;
  if (span == 0 || span * unit_s > 2) return;
  // The times count from the stamp, or on its clock. On any other, the stamp is the sweep's start.
  double origin = *std::lower_bound(sample.begin(), sample.end(), low - span / 4);
  // A cropped view may begin many of its own spans away from the stamp.
  if (std::abs(low) < 3 * span ||
      std::abs(low * unit_s) < std::min(0.25, std::abs(low * unit_s - scan.time_s))) {
    origin = 0;
  } else if (std::abs(low * unit_s - scan.time_s) < 1) {
    origin = scan.time_s / unit_s;
  }
  scan.point_times_s.resize(scan.points.size());
  ForEach(table, field, [&](size_t i, auto value) {
    scan.point_times_s[i] = IsReturn(scan.points[i])
                                ? static_cast<float>((static_cast<double>(value) - origin) * unit_s)
                                : NAN;
  });
}

void DecodeSplitTimes(const PointTable& table, const PointField& seconds,
                      const PointField& nanoseconds, Scan& scan) {
  CheckField(table, seconds);
  CheckField(table, nanoseconds);
  std::vector<double> times_s(scan.points.size());
  ForEach(table, seconds, [&](size_t i, auto value) { times_s[i] = static_cast<double>(value); });
  ForEach(table, nanoseconds,
          [&](size_t i, auto value) { times_s[i] += 1e-9 * static_cast<double>(value); });
  DecodePointTimes(times_s, scan);
}

}  // namespace

size_t SizeOf(FieldType type) {
  constexpr std::array<size_t, 11> kSizes = {0, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8};
  return static_cast<size_t>(type) < kSizes.size() ? kSizes[static_cast<size_t>(type)] : 0;
}

void CheckPointCount(uint64_t points) {
  if (points > kMaxPointsPerScan) {
    throw Error(fmt::format("has {} points; the limit is {}", points, kMaxPointsPerScan));
  }
}

size_t CountRecords(uint64_t bytes, size_t record_bytes) {
  if (bytes % record_bytes != 0) {
    throw Error(
        fmt::format("is cut short: {} bytes are not whole records of {}", bytes, record_bytes));
  }
  CheckPointCount(bytes / record_bytes);
  return bytes / record_bytes;
}

void DecodePointTimes(const std::vector<double>& times, Scan& scan) {
  DecodeTimes({.fields = {}, .step = sizeof(double), .width = times.size(), .data = AsBytes(times)},
              {"", 0, FieldType::kFloat64}, scan);
}

void DecodePointTable(const PointTable& table, CloudPart& part) {
  const std::array axes = AxesOf(table);
  part.points.resize(table.width * table.height);
  for (int axis = 0; axis < 3; ++axis) {
    ForEach(table, *axes[axis],
            [&](size_t i, auto value) { part.points[i][axis] = static_cast<double>(value); });
  }
  DecodeIntensities(table, part.intensities);
  part.intensities.resize(part.points.size());
}

void DecodePointTable(const PointTable& table, Scan& scan) {
  CheckPointCount(std::max(table.width, table.height));
  CheckPointCount(table.width * table.height);
  if (table.width * table.height == 0) throw Error("is empty");
  const std::array axes = AxesOf(table);
  scan.points.resize(table.width * table.height);
  DecodePositions(table, axes, scan);
  DecodeIntensities(table, scan.intensities);
  scan.point_times_s.clear();
  if (const PointField* field = Find(table, {"time", "t", "timestamp", "offset_time", "time_offset",
                                             "time_stamp", "timestamps", "stamps"})) {
    CheckField(table, *field);
    DecodeTimes(table, *field, scan);
  } else if (const auto* whole = Find(table, {"time_sec"}), *rest = Find(table, {"time_nsec"});
             whole != nullptr && rest != nullptr) {
    DecodeSplitTimes(table, *whole, *rest, scan);
  }
}

}  // namespace cairn
