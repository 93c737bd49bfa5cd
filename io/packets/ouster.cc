#include "io/packets/ouster.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "geometry/lie.h"
#include "io/pose_files.h"
#include "io/ros/wire.h"

namespace cairn {
namespace {

constexpr size_t kOusterHeaderBytes = 32;  // And as many in the footer.
constexpr size_t kNmeaBytes = 100;
constexpr size_t kReadingBytes = 36;
constexpr size_t kLegacyImuBytes = 48;

// Firmware has moved the keys about between sections, but kept their names.
class OusterMetadata {
 public:
  explicit OusterMetadata(std::string_view text) : root_(nlohmann::json::parse(text)) {}

  template <class T>
  T Get(const char* key, const T& otherwise) const {
    if (root_.contains(key)) return root_[key].get<T>();
    for (const nlohmann::json& section : root_) {
      if (section.contains(key)) return section[key].get<T>();
    }
    return otherwise;
  }

  // A 4x4 matrix in millimetres.
  Pose GetPose(const char* key, const Pose& otherwise) const {
    const auto values = Get<std::vector<double>>(key, {});
    if (values.empty()) return otherwise;
    if (values.size() != 16) throw Error(fmt::format("{} must have 16 numbers", key));
    Pose pose = PoseFromRow(std::span(values).first(12));
    pose.translation() /= 1000;
    return pose;
  }

 private:
  nlohmann::json root_;
};

Ouster::Profile ProfileNamed(const std::string& name) {
  constexpr uint32_t kBits15 = 0x7FFF;
  constexpr uint32_t kBits19 = 0x7FFFF;
  constexpr std::array<std::pair<std::string_view, Ouster::Profile>, 13> kProfiles = {{
      {"LEGACY", {12, 0xFFFFF, 0.001F, 4}},
      {"RNG19_RFL8_SIG16_NIR16", {12, kBits19, 0.001F, 4}},
      {"RNG19_RFL8_SIG16_NIR16_ZONE16", {12, kBits19, 0.001F, 4}},
      {"RNG19_RFL8_SIG16_NIR16_DUAL", {16, kBits19, 0.001F, 3}},
      {"RNG19_RFL8_SIG16_ZONE16_DUAL", {16, kBits19, 0.001F, 3}},
      {"RNG19_RFL8_SIG16_NIR16_RGB16", {16, kBits19, 0.001F, 3}},
      {"RNG19_RFL8_SIG16_NIR16_RGB16_DUAL", {20, kBits19, 0.001F, 3}},
      {"FIVE_WORD_PIXEL", {20, kBits19, 0.001F, 3}},
      {"RNG15_RFL8_NIR8", {4, kBits15, 0.008F, 2}},
      {"RNG15_RFL8_WIN8", {4, kBits15, 0.008F, 2}},
      {"RNG15_RFL8_NIR8_ZONE16", {8, kBits15, 0.008F, 2}},
      {"RNG15_RFL8_NIR8_DUAL", {8, kBits15, 0.008F, 2}},
      {"FUSA_RNG15_RFL8_NIR8_DUAL", {8, kBits15, 0.008F, 2}},
  }};
  for (const auto& [known, profile] : kProfiles) {
    if (name == known) return profile;
  }
  throw Error(fmt::format("its udp_profile_lidar is {}, which Cairn cannot read", name));
}

// Old ROS drivers send a byte more.
bool HasSize(std::string_view bytes, size_t size) { return bytes.size() - size <= 1; }

}  // namespace

Ouster::Ouster(std::string_view metadata) try {
  constexpr size_t kMost = 8192;
  const OusterMetadata json(metadata);
  const auto profile = json.Get<std::string>("udp_profile_lidar", "LEGACY");
  profile_ = ProfileNamed(profile);
  is_legacy_ = profile == "LEGACY";
  is_fusa_ = !is_legacy_ && json.Get<std::string>("header_type", profile).starts_with("FUSA");
  const auto mode = json.Get<std::string>("lidar_mode", "");  // Such as 1024x10.
  columns_per_frame_ =
      json.Get<size_t>("columns_per_frame", std::strtoul(mode.c_str(), nullptr, 10));
  columns_per_packet_ = json.Get<size_t>("columns_per_packet", 16);
  if (json.Get<std::string>("udp_profile_imu", "") == "ACCEL32_GYRO32_NMEA")
    imu_readings_ = json.Get<size_t>("imu_measurements_per_packet", 0);
  const auto elevations_deg = json.Get<std::vector<double>>("beam_altitude_angles", {});
  const auto azimuths_deg = json.Get<std::vector<double>>("beam_azimuth_angles", {});
  const auto [least, most] =
      std::minmax({elevations_deg.size(), columns_per_frame_, columns_per_packet_});
  if (least == 0 || std::max(most, imu_readings_) > kMost ||
      azimuths_deg.size() != elevations_deg.size())
    throw Error("it lacks the beams' angles or the lidar_mode, so it is no Ouster's");
  for (size_t i = 0; i < azimuths_deg.size(); ++i) {
    directions_.emplace_back(
        (Eigen::AngleAxisd(-azimuths_deg[i] * kDegree, Eigen::Vector3d::UnitZ()) *
         Eigen::AngleAxisd(-elevations_deg[i] * kDegree, Eigen::Vector3d::UnitY()) *
         Eigen::Vector3d::UnitX())
            .cast<float>());
  }
  // What the oldest firmware leaves out is as the first generation has it.
  const double radius_m = json.Get("lidar_origin_to_beam_origin_mm", 12.163) / 1000;
  beam_origin_ = json.GetPose("beam_to_lidar_transform", Pose(Eigen::Translation3d(radius_m, 0, 0)))
                     .translation()
                     .cast<float>();
  sensor_from_lidar_ = json.GetPose("lidar_to_sensor_transform",
                                    Eigen::Translation3d(0, 0, 0.03618) *
                                        Eigen::AngleAxisd(180 * kDegree, Eigen::Vector3d::UnitZ()))
                           .cast<float>();
  sensor_from_imu_ = json.GetPose("imu_to_sensor_transform",
                                  Pose(Eigen::Translation3d(0.006253, -0.011775, 0.007645)));
} catch (const nlohmann::json::exception& error) {
  throw Error(fmt::format("it is no Ouster's metadata: {}", error.what()));
}

size_t Ouster::ColumnBytes() const {
  return directions_.size() * profile_.bytes + (is_legacy_ ? 20 : 12);
}

bool Ouster::IsLidarPacket(std::string_view bytes) const {
  return HasSize(bytes,
                 columns_per_packet_ * ColumnBytes() + (is_legacy_ ? 0 : 2 * kOusterHeaderBytes));
}

bool Ouster::IsImuPacket(std::string_view bytes) const {
  return HasSize(bytes, imu_readings_ == 0
                            ? kLegacyImuBytes
                            : 2 * kOusterHeaderBytes + kNmeaBytes + imu_readings_ * kReadingBytes);
}

uint32_t Ouster::FrameOf(std::string_view packet) const {
  return is_fusa_ ? LittleEndian<uint32_t>(packet, 4)
                  : LittleEndian<uint16_t>(packet, is_legacy_ ? 10 : 2);
}

// A column begins with its time and its number, and has a bit that says whether it is valid.
void Ouster::AppendColumn(std::string_view column, uint64_t& first_ns, Scan& scan) const {
  const auto number = LittleEndian<uint16_t>(column, 8);
  if ((column[is_legacy_ ? column.size() - 4 : 10] & 1) == 0 || number >= columns_per_frame_)
    return;
  const auto time_ns = LittleEndian<uint64_t>(column, 0);
  if (first_ns == 0) first_ns = time_ns;
  const float time_s = 1e-9F * static_cast<float>(static_cast<int64_t>(time_ns - first_ns));
  const auto encoder =
      static_cast<float>(-360 * kDegree * number / static_cast<double>(columns_per_frame_));
  const Eigen::Isometry3f pose =
      sensor_from_lidar_ * Eigen::AngleAxisf(encoder, Eigen::Vector3f::UnitZ());
  const float inside_m = beam_origin_.norm();  // A range counts from the lidar's origin.
  for (size_t beam = 0, at = is_legacy_ ? 16 : 12; beam < directions_.size();
       ++beam, at += profile_.bytes) {
    const uint32_t range = LittleEndian<uint32_t>(column, at) & profile_.range_mask;
    if (range == 0) continue;
    const float range_m = profile_.range_step_m * static_cast<float>(range) - inside_m;
    scan.points.emplace_back(pose * (beam_origin_ + range_m * directions_[beam]));
    scan.intensities.push_back(LittleEndian<uint8_t>(column, at + profile_.reflectivity_at));
    scan.point_times_s.push_back(time_s);
  }
}

void Ouster::Decode(std::span<const Packet> packets, size_t enough_points, Scan& scan) const {
  uint64_t first_ns = 0;
  for (const Packet& packet : packets) {
    if (first_ns != 0 && scan.points.size() >= enough_points) break;
    if (!IsLidarPacket(packet.bytes)) continue;
    const std::string_view columns = packet.bytes.substr(is_legacy_ ? 0 : kOusterHeaderBytes);
    for (size_t i = 0; i < columns_per_packet_; ++i)
      AppendColumn(columns.substr(i * ColumnBytes(), ColumnBytes()), first_ns, scan);
  }
  scan.time_s = 1e-9 * static_cast<double>(first_ns);
}

ImuMessage Ouster::Reading(std::string_view packet, size_t index) const {
  constexpr double kGravityMps2 = 9.80665;
  if (!IsImuPacket(packet)) throw Error("is cut short");
  // The legacy packet has three times, and g and degrees.
  const bool is_legacy = imu_readings_ == 0;
  const std::string_view bytes =
      packet.substr(is_legacy ? 16 : kOusterHeaderBytes + kNmeaBytes + index * kReadingBytes);
  if (!is_legacy && (bytes[10] & 1) == 0) throw Error("is marked as not valid");
  const auto values = LittleEndian<std::array<float, 6>>(bytes, is_legacy ? 8 : 12);
  return {1e-9 * static_cast<double>(LittleEndian<uint64_t>(bytes, 0)), "",
          Eigen::Vector3f(&values[3]).cast<double>() * (is_legacy ? kDegree : 1),
          Eigen::Vector3f(values.data()).cast<double>() * (is_legacy ? kGravityMps2 : 1)};
}

}  // namespace cairn
