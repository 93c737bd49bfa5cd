#include "maps/las_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "io/number_table.h"
#include "maps/laszip.h"

namespace cairn {
namespace {

constexpr double kLasStepM = 0.001;
constexpr uint16_t kWktRecord = 2112;
constexpr std::string_view kProjectionUser = "LASF_Projection";

#pragma pack(push, 1)
struct LasHeader {
  std::array<char, 4> signature = {'L', 'A', 'S', 'F'};
  uint16_t source = 0;
  uint16_t encoding = 1 << 4;  // A CRS is WKT.
  std::array<char, 16> project = {};
  uint8_t major = 1;
  uint8_t minor = 4;
  std::array<char, 32> system = {"OTHER"};
  std::array<char, 32> software = {"Cairn"};
  uint16_t day = 0;  // Not given, so that the same map always gives the same bytes.
  uint16_t year = 0;
  uint16_t header_bytes = 375;
  uint32_t points_offset = 0;
  uint32_t records = 0;
  uint8_t format = 6;  // LASzip sets the top bit.
  uint16_t point_bytes = 0;
  uint32_t legacy_count = 0;
  std::array<uint32_t, 5> legacy_by_return = {};
  std::array<double, 3> scale = {kLasStepM, kLasStepM, kLasStepM};
  std::array<double, 3> offset = {};
  std::array<double, 6> extremes = {};  // The greatest and the least of each axis.
  // From version 1.3 on.
  uint64_t waveforms_offset = 0;
  // From 1.4 on.
  uint64_t extended_records_offset = 0;
  uint32_t extended_records = 0;
  uint64_t count = 0;
  uint64_t first_returns = 0;
  std::array<uint64_t, 14> later_returns = {};
};

// `Length` is 16 bits before the points, and 64 after them.
template <class Length>
struct LasRecord {
  uint16_t reserved = 0;
  std::array<char, 16> user = {};
  uint16_t id = 0;
  Length bytes = 0;
  std::array<char, 32> description = {};
};

struct LasExtraField {
  uint16_t reserved = 0;
  uint8_t type = 3;  // uint16
  uint8_t options = 0;
  std::array<char, 32> name = {"label"};
  std::array<char, 124> unused = {};
  std::array<char, 32> description = {"Class id"};
};

struct LasPoint {
  int32_t x = 0;
  int32_t y = 0;
  int32_t z = 0;
  uint16_t intensity = 0;
  uint8_t returns = 0x11;  // The first of one.
  uint8_t flags = 0;
  uint8_t classification = 0;
  uint8_t user_data = 0;
  int16_t scan_angle = 0;
  uint16_t source = 0;
  double time_s = 0;
};
#pragma pack(pop)
static_assert(sizeof(LasHeader) == 375 && sizeof(LasExtraField) == 192 && sizeof(LasPoint) == 30);

template <class T>
std::string PackedBytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string RecordOf(std::string_view user, uint16_t id, const std::string& content) {
  LasRecord<uint16_t> record{.id = id, .bytes = static_cast<uint16_t>(content.size())};
  std::ranges::copy(user, record.user.begin());
  return PackedBytes(record) + content;
}

uint8_t AsprsClassOf(const SemanticClass& entry) {
  constexpr std::array<std::pair<const char*, uint8_t>, 5> kByName = {
      {{"low vegetation", 3}, {"vegetation", 5}, {"trunk", 5}, {"building", 6}, {"water", 9}}};
  if (entry.role == Role::kGround) return 2;
  for (const auto& [word, asprs] : kByName) {
    if (Lowercase(entry.name).contains(word)) return asprs;
  }
  return 1;
}

LasHeader ReadLasHeader(std::istream& file) {
  constexpr std::streamsize kOldestBytes = 227;
  LasHeader header;
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (file.gcount() == 0) throw Error("is empty");
  if (header.signature != LasHeader().signature) throw Error("is no LAS file");
  if (file.gcount() < (header.minor < 4 ? kOldestBytes : std::streamsize{sizeof header}))
    throw Error("is cut short in its header");
  if (header.minor < 4 || header.count == 0) header.count = header.legacy_count;
  if (header.minor < 4) header.extended_records = 0;
  file.clear();
  return header;
}

template <class Length>
std::string FindWkt(std::istream& file, uint64_t offset, uint32_t records) {
  LasRecord<Length> record;
  for (uint32_t i = 0; i < records; ++i, offset += sizeof record + record.bytes) {
    file.clear();
    file.seekg(static_cast<std::streamoff>(offset));
    if (!file.read(reinterpret_cast<char*>(&record), sizeof record)) break;
    if (record.id != kWktRecord || record.bytes >= UINT16_MAX ||
        !std::string_view(record.user.data(), record.user.size()).starts_with(kProjectionUser)) {
      continue;
    }
    std::string wkt(record.bytes, '\0');
    file.read(wkt.data(), std::ssize(wkt));
    return wkt.substr(0, wkt.find('\0'));
  }
  return "";
}

void ReadLasPoints(std::istream& file, const CloudSink& take) {
  const LasHeader header = ReadLasHeader(file);
  Eigen::Array3d scale;
  Eigen::Array3d offset;
  std::memcpy(scale.data(), &header.scale, sizeof scale);
  std::memcpy(offset.data(), &header.offset, sizeof offset);
  file.seekg(header.points_offset);
  CloudPart scaled;
  const PointTable table{{{"x", 0, FieldType::kInt32},
                          {"y", 4, FieldType::kInt32},
                          {"z", 8, FieldType::kInt32},
                          {"intensity", 12, FieldType::kUint16}},
                         header.point_bytes,
                         header.count};
  ReadRecords(file, table, [&](const CloudPart& part, double share) {
    scaled = part;
    for (Eigen::Vector3d& point : scaled.points) point = point.array() * scale + offset;
    take(scaled, share);
  });
}

}  // namespace

LasWriter::LasWriter(const Path& path, const ClassSet& classes, std::string crs, bool is_painted)
    : path_(path), classes_(classes), crs_(std::move(crs)), is_painted_(is_painted) {
  if (Lowercase(path.extension()) == ".laz") {
    RequireLaszip();
    uncompressed_ = Path(path) += ".las.partial";
  }
  file_.emplace(uncompressed_.empty() ? path : uncompressed_).Write(Header());
}

LasWriter::~LasWriter() {
  std::error_code absent;
  remove(uncompressed_, absent);
  remove(Path(path_) += ".partial", absent);
}

std::string LasWriter::Header() const {
  std::string records = RecordOf("LASF_Spec", 4, PackedBytes(LasExtraField()));
  if (!crs_.empty()) records += RecordOf(kProjectionUser, kWktRecord, crs_ + '\0');
  const auto extreme = [&](const Eigen::Vector3i& corner, int axis) {
    return count_ == 0 ? 0 : offset_[axis] + kLasStepM * corner[axis];
  };
  return PackedBytes(LasHeader{
             .points_offset = static_cast<uint32_t>(sizeof(LasHeader) + records.size()),
             .records = crs_.empty() ? 1U : 2U,
             .format = static_cast<uint8_t>(is_painted_ ? 7 : 6),
             .point_bytes = static_cast<uint16_t>(sizeof(LasPoint) + (is_painted_ ? 8 : 2)),
             .offset = {offset_.x(), offset_.y(), offset_.z()},
             .extremes = {extreme(bounds_.max(), 0), extreme(bounds_.min(), 0),
                          extreme(bounds_.max(), 1), extreme(bounds_.min(), 1),
                          extreme(bounds_.max(), 2), extreme(bounds_.min(), 2)},
             .count = count_,
             .first_returns = count_}) +
         records;
}

void LasWriter::Add(std::span<const PlacedPoint> points) {
  if (points.empty()) return;
  if (count_ == 0) offset_ = (points.front().position / 1000).array().round() * 1000 + 0.0;
  if (intensity_scale_ == 0) {
    // LAS wants 16 bits of range. Sensors give fractions, bytes or that.
    const float most = std::ranges::max(points, {}, &PlacedPoint::intensity).intensity;
    if (most > 0) intensity_scale_ = most <= 1 ? 65535 : most < 256 ? 257 : 1;
  }
  std::array<uint8_t, 256> asprs{};
  asprs.fill(1);
  for (size_t label = 0; label < classes_.size(); ++label)
    asprs[label] = AsprsClassOf(classes_[label]);
  std::string rows;
  const auto append = [&](const auto& value) {
    rows.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  for (const PlacedPoint& point : points) {
    const Eigen::Array3d steps = ((point.position - offset_) / kLasStepM).array().round();
    if (!(steps.abs() < INT32_MAX).all()) throw FileError(path_, "cannot span over 2,000 km");
    const Eigen::Vector3i at = steps.cast<int>();
    bounds_.extend(at);
    const float intensity = std::fmin(std::fmax(point.intensity * intensity_scale_, 0.F), 65535.F);
    append(LasPoint{.x = at.x(),
                    .y = at.y(),
                    .z = at.z(),
                    .intensity = static_cast<uint16_t>(std::lround(intensity)),
                    .classification = asprs[point.label],
                    .time_s = point.time_s});
    for (int shift = 16; is_painted_ && shift >= 0; shift -= 8)
      append(static_cast<uint16_t>((point.ColourOrGrey() >> shift & 255) * 257));
    append(classes_.IdOf(point.label));
  }
  file_->Write(rows);
  count_ += points.size();
}

void LasWriter::Finish() {
  file_->Restart(Header());
  file_->Finish();
  if (uncompressed_.empty()) return;
  const Path compressed = Path(path_) += ".partial";
  try {
    Transcode(uncompressed_, compressed, count_, true);
  } catch (const Error& error) {
    throw FileError(path_, error.what(), Error::Kind::kSystem);
  }
  rename(compressed, path_);
}

void ReadLasFile(const Path& path, const CloudSink& take) {
  std::ifstream file = OpenFile(path);
  AboutFile(path, [&] {
    const LasHeader header = ReadLasHeader(file);
    file.seekg(0);
    if (header.format < 128 || header.count == 0) return ReadLasPoints(file, take);
    RequireLaszip();
    const TemporaryFolder folder;
    try {
      Transcode(path, folder / "points.las", header.count, false);
    } catch (const Error& error) {
      throw Error(std::string("is damaged or cut short, or TMPDIR is full: ") + error.what());
    }
    file = OpenFile(folder / "points.las");
    remove(folder / "points.las");
    ReadLasPoints(file, take);
  });
}

std::string ReadLasCrs(const Path& path) {
  std::ifstream file = OpenFile(path);
  const LasHeader header = AboutFile(path, [&] { return ReadLasHeader(file); });
  const std::string wkt = FindWkt<uint16_t>(file, header.header_bytes, header.records);
  return wkt.empty()
             ? FindWkt<uint64_t>(file, header.extended_records_offset, header.extended_records)
             : wkt;
}

}  // namespace cairn
