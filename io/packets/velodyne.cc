#include "io/packets/velodyne.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "geometry/lie.h"
#include "io/ros/wire.h"

namespace cairn {
namespace {

// A packet has 12 blocks, and then the microseconds since the hour, the return mode and the model.
// A block has a flag, the azimuth, and 32 returns of a distance and an intensity.
constexpr int kBlocks = 12;
constexpr int kReturns = 32;
constexpr size_t kFiringBytes = 100;
constexpr int kAzimuthSteps = 36000;
constexpr uint8_t kDualReturn = 0x39;

struct VelodyneBeam {
  float cos_elevation = 1;
  float sin_elevation = 0;
  float azimuth_deg = 0;  // Added to the block's.
  float delay_s = 0;      // After the block's first firing.
};

struct VelodyneModel {
  float step_m = 0;
  float block_s = 0;
  std::array<VelodyneBeam, kReturns> beams;
};

// `describe(i)` gives a return's elevation and azimuth in degrees, and its delay in microseconds.
template <class Describe>
VelodyneModel ModelOf(float step_m, double block_us, const Describe& describe) {
  VelodyneModel model{step_m, static_cast<float>(1e-6 * block_us), {}};
  for (int i = 0; i < kReturns; ++i) {
    const Eigen::Array3d beam = describe(i);
    const Eigen::Array4f values =
        Eigen::Array4d(std::cos(beam[0] * kDegree), std::sin(beam[0] * kDegree), beam[1],
                       1e-6 * beam[2])
            .cast<float>();
    model.beams[i] = {values[0], values[1], values[2], values[3]};
  }
  return model;
}

// A block holds two firings of the 16 lasers, which take turns between the lower and upper half.
VelodyneModel Puck(double spacing_deg) {
  return ModelOf(0.002F, 110.592, [=](int i) {
    const int laser = i % 16;
    const int firing = i / 16;
    const int ring = laser / 2 + 8 * (laser % 2);
    return Eigen::Array3d(spacing_deg * (ring - 7.5), 0, 55.296 * firing + 2.304 * laser);
  });
}

VelodyneModel Hdl32() {
  return ModelOf(0.002F, 46.08, [](int i) {
    const int ring = i / 2 + 16 * (i % 2);
    return Eigen::Array3d(std::round((ring - 23) * 400.0 / 3) / 100, 0, 1.152 * i);
  });
}

VelodyneModel Vlp32() {
  constexpr std::array<double, kReturns> kElevations = {
      -25,    -1,     -1.667, -15.639, -11.31, 0,      -0.667, -8.843, -7.254, 0.333,  -0.333,
      -6.148, -5.333, 1.333,  0.667,   -4,     -4.667, 1.667,  1,      -3.667, -3.333, 3.333,
      2.333,  -2.667, -3,     7,       4.667,  -2.333, -2,     15,     10.333, -1.333};
  constexpr std::array<int, kReturns> kAzimuths = {// In steps of 1.4 degrees.
                                                   1,  -3, 1,  -1, 1,  -1, 3,  -1, 1,  -3, 1,
                                                   -1, 3,  -1, 3,  -1, 1,  -3, 1,  -3, 3,  -1,
                                                   1,  -1, 1,  -1, 1,  -3, 3,  -1, 1,  -1};
  return ModelOf(0.004F, 55.296, [&](int i) {
    const int pair = i / 2;
    return Eigen::Array3d(kElevations[i], 1.4 * kAzimuths[i], 2.304 * pair);
  });
}

const VelodyneModel& ModelOf(std::string_view packet) {
  static const std::array<VelodyneModel, 4> kModels = {Hdl32(), Puck(2), Puck(4.0 / 3), Vlp32()};
  constexpr std::string_view kIds = "\x21\x22\x24\x28";
  const char id = packet.back();
  // Only those with more lasers have blocks of another bank.
  const bool has_banks = packet[kFiringBytes + 1] != '\xEE';
  if (!has_banks && kIds.contains(id)) return kModels[kIds.find(id)];
  std::string name = fmt::format("Velodyne of product id 0x{:02X}", static_cast<uint8_t>(id));
  if (has_banks) name = id == '\xA1' ? "Velodyne VLS-128" : "Velodyne HDL-64E";
  throw Error(fmt::format(
      "has the packets of a {}; Cairn reads those of the VLP-16, Puck Hi-Res, HDL-32E and VLP-32C. "
      "Record the clouds that its driver makes",
      name));
}

// Seconds since the hour.
double ClockOf(std::string_view packet) {
  return 1e-6 * LittleEndian<uint32_t>(packet, kBlocks * kFiringBytes);
}

void AppendPacket(std::string_view packet, float start_s, Scan& scan) {
  const VelodyneModel& model = ModelOf(packet);
  // With two returns, blocks come in pairs.
  const int echoes = static_cast<uint8_t>(packet[kVelodynePacketBytes - 2]) == kDualReturn ? 2 : 1;
  const auto azimuth = [&](int block) {
    return LittleEndian<uint16_t>(packet, block * kFiringBytes + 2);
  };
  // The median, since a narrowed field of view makes the azimuth jump.
  std::vector<int> steps;
  for (int block = echoes; block < kBlocks; block += echoes)
    steps.push_back((azimuth(block) - azimuth(block - echoes) + 2 * kAzimuthSteps) % kAzimuthSteps);
  std::ranges::sort(steps);
  const float degrees_per_s = 0.01F * static_cast<float>(steps[steps.size() / 2]) / model.block_s;
  for (int block = 0; block < kBlocks; ++block) {
    const int firing = block / echoes;
    for (int i = 0; i < kReturns; ++i) {
      const size_t at = block * kFiringBytes + 4 + size_t{3} * i;
      const auto distance = LittleEndian<uint16_t>(packet, at);
      const bool is_repeat =
          block % echoes == 1 && distance == LittleEndian<uint16_t>(packet, at - kFiringBytes);
      if (distance == 0 || is_repeat) continue;
      const VelodyneBeam& beam = model.beams[i];
      const float clockwise =
          static_cast<float>(kDegree) * (0.01F * static_cast<float>(azimuth(block)) +
                                         beam.azimuth_deg + degrees_per_s * beam.delay_s);
      scan.points.emplace_back(model.step_m * static_cast<float>(distance) *
                               Eigen::Vector3f(beam.cos_elevation * std::cos(clockwise),
                                               -beam.cos_elevation * std::sin(clockwise),
                                               beam.sin_elevation));
      scan.intensities.push_back(LittleEndian<uint8_t>(packet, at + 2));
      scan.point_times_s.push_back(start_s + static_cast<float>(firing) * model.block_s +
                                   beam.delay_s);
    }
  }
}

}  // namespace

bool IsVelodynePacket(std::string_view bytes) {
  return bytes.size() == kVelodynePacketBytes && bytes.starts_with("\xFF\xEE");
}

void CheckVelodyneModel(std::string_view packet) { ModelOf(packet); }

int VelodyneAzimuth(std::string_view packet) {
  return LittleEndian<uint16_t>(packet, 2) % kAzimuthSteps;
}

void DecodeVelodyne(std::span<const Packet> packets, size_t enough_points, Scan& scan) {
  constexpr double kHourS = 3600;
  constexpr double kLongestGapS = 0.25;
  scan.time_s = INFINITY;
  const Packet* last = nullptr;
  double since_first_s = 0;
  for (const Packet& packet : packets) {
    if (!IsVelodynePacket(packet.bytes)) continue;
    if (last != nullptr) {
      // The clock jumps when it finds or loses the satellites.
      const double step_s = std::remainder(ClockOf(packet.bytes) - ClockOf(last->bytes), kHourS);
      since_first_s +=
          std::abs(step_s) < kLongestGapS ? step_s : packet.received_s - last->received_s;
    }
    last = &packet;
    scan.time_s = std::min(scan.time_s, packet.received_s - since_first_s);
    if (scan.points.size() < enough_points)
      AppendPacket(packet.bytes, static_cast<float>(since_first_s), scan);
  }
  if (last == nullptr) throw Error("has no whole packet");
}

}  // namespace cairn
