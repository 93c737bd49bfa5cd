#include "io/packets/packet_bag.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "io/number_table.h"
#include "io/packets/ouster.h"
#include "io/packets/velodyne.h"
#include "io/ros/outgoing.h"

namespace cairn {
namespace {

constexpr size_t kMostSweepPackets = 4096;

std::string NamespaceOf(const std::string& topic) {
  return WithoutSlash(topic.substr(0, topic.rfind('/') + 1));
}

// The messages that it makes are put together when they are read.
class PacketBag : public BagFile {
 public:
  explicit PacketBag(std::unique_ptr<BagFile> file) : file_(std::move(file)) {
    is_whole = file_->is_whole;
    for (const auto& [id, channel] : file_->channels) {
      if (!IsPackets(KindOf(channel.type))) channels[channels.size()] = channel;
    }
  }

  const char* container() const override { return file_->container(); }

  void Read(const Entry& entry, size_t most_bytes, std::string& bytes) const override {
    const uint32_t maker = entry.chunk - kFirstMade;
    if (maker >= makers_.size()) return file_->Read(entry, most_bytes, bytes);
    bytes = makers_[maker](entry.place, most_bytes);
  }

  const std::map<uint32_t, Channel>& originals() const { return file_->channels; }

  // A message that is damaged gives none.
  std::vector<Packet> PacketsOf(const Channel& channel, const Entry& entry,
                                std::string& bytes) const try {
    const double received_s = 1e-9 * static_cast<double>(entry.received_ns);
    file_->ReadUnpacked(entry, channel.encoding, SIZE_MAX, bytes);
    const MessageKind kind = KindOf(channel.type);
    if (kind == MessageKind::kDatagram) return {{received_s, bytes}};
    WireReader message(bytes, channel.encoding);
    if (kind == MessageKind::kOusterPacket) return {{received_s, message.Bytes()}};
    return kind == MessageKind::kVelodyneScan ? DecodeVelodyneScan(message, received_s)
                                              : std::vector<Packet>();
  } catch (const Error&) {
    return {};
  }

  // Of a few messages, the first packet of the first that has one.
  std::string SampleOf(const Channel& channel) const {
    std::string bytes;
    for (size_t i = 0; i < std::min<size_t>(channel.entries.size(), 5); ++i) {
      const std::vector<Packet> packets = PacketsOf(channel, channel.entries[i], bytes);
      if (!packets.empty()) return std::string(packets.front().bytes);
    }
    return "";
  }

  void AddVelodyne(const Channel& channel) {
    std::string frame = "velodyne";
    std::vector<size_t> firsts;
    std::string bytes;
    if (KindOf(channel.type) == MessageKind::kVelodyneScan) {
      file_->ReadUnpacked(channel.entries.front(), channel.encoding, SIZE_MAX, bytes);
      frame = DecodeHeader(WireReader(bytes, channel.encoding)).frame;
      for (size_t i = 0; i < channel.entries.size(); ++i) firsts.push_back(i);
    } else {
      constexpr int kTurn = 36000;
      constexpr double kLongestGapS = 0.25;
      int last_azimuth = 0;
      int turned = 0;
      double last_s = -INFINITY;
      firsts = SweepsOf(channel, [&](const Packet& packet) {
        if (!IsVelodynePacket(packet.bytes)) return false;
        const int azimuth = VelodyneAzimuth(packet.bytes);
        const int step = (azimuth - std::exchange(last_azimuth, azimuth) + kTurn) % kTurn;
        const bool is_gap =
            packet.received_s - std::exchange(last_s, packet.received_s) > kLongestGapS;
        // A packet that is late steps back a little.
        turned = is_gap ? kTurn : turned + (step > kTurn - kTurn / 20 ? step - kTurn : step);
        return std::exchange(turned, turned >= kTurn ? turned - kTurn : turned) >= kTurn;
      });
    }
    AddClouds(channel, frame, std::move(firsts), DecodeVelodyne);
  }

  void AddOusterLidar(const Channel& channel, const std::shared_ptr<const Ouster>& ouster) {
    std::array<std::optional<uint32_t>, 2> recent;  // A packet that is late starts no sweep.
    std::vector<size_t> firsts = SweepsOf(channel, [&](const Packet& packet) {
      if (!ouster->IsLidarPacket(packet.bytes)) return false;
      const uint32_t frame = ouster->FrameOf(packet.bytes);
      if (frame == recent[0] || frame == recent[1]) return false;
      recent = {frame, recent[0]};
      return true;
    });
    AddClouds(channel, "os_sensor", std::move(firsts), std::bind_front(&Ouster::Decode, ouster));
  }

  void AddOusterImu(const Channel& channel, const std::shared_ptr<const Ouster>& ouster) {
    const size_t each = ouster->readings_per_packet();
    std::vector<uint64_t> received_ns;
    for (const Entry& entry : channel.entries)
      received_ns.insert(received_ns.end(), each, entry.received_ns);
    Add(channel.topic, "sensor_msgs/Imu", received_ns, [=, this, &channel](size_t i, size_t) {
      std::string bytes;
      const std::vector<Packet> packets = PacketsOf(channel, channel.entries[i / each], bytes);
      ImuMessage reading = ouster->Reading(packets.empty() ? "" : packets.front().bytes, i % each);
      reading.frame = "os_imu";
      return encoder_.Imu(reading);
    });
    Add(channel.topic + "/tf_static", "tf2_msgs/TFMessage", std::span(received_ns).first(1),
        [=, this](size_t, size_t) {
          const StampedPose mounting{0, "os_sensor", "os_imu", ouster->sensor_from_imu()};
          return encoder_.Transforms({&mounting, 1});
        });
  }

 private:
  // No file has this many chunks, and its own mark for none is higher still.
  static constexpr uint32_t kFirstMade = UINT32_MAX / 2;
  using Maker = std::function<std::string(size_t index, size_t most_bytes)>;
  using Decoder = std::function<void(std::span<const Packet>, size_t enough_points, Scan&)>;

  void Add(const std::string& topic, const char* type, std::span<const uint64_t> received_ns,
           Maker make) {
    Channel channel{topic, type};
    for (size_t i = 0; i < received_ns.size(); ++i)
      channel.Add({received_ns[i], i, static_cast<uint32_t>(kFirstMade + makers_.size())});
    channels[channels.size()] = std::move(channel);
    makers_.push_back(std::move(make));
  }

  // The first message of each.
  template <class Starts>
  std::vector<size_t> SweepsOf(const Channel& channel, const Starts& starts_sweep) const {
    std::vector<size_t> firsts;
    std::string bytes;
    for (size_t i = 0; i < channel.entries.size(); ++i) {
      const std::vector<Packet> packets = PacketsOf(channel, channel.entries[i], bytes);
      if ((!packets.empty() && starts_sweep(packets.front())) || firsts.empty() ||
          i - firsts.back() == kMostSweepPackets)
        firsts.push_back(i);
    }
    return firsts;
  }

  void AddClouds(const Channel& channel, const std::string& frame, std::vector<size_t> firsts,
                 const Decoder& decode) {
    firsts.push_back(channel.entries.size());
    std::vector<uint64_t> received_ns;
    for (const size_t end : std::span(firsts).subspan(1))
      received_ns.push_back(channel.entries[end - 1].received_ns);
    const auto make = [=, this, &channel](size_t sweep, size_t most_bytes) {
      std::deque<std::string> messages;
      std::vector<Packet> packets;
      for (size_t i = firsts[sweep]; i < firsts[sweep + 1]; ++i)
        std::ranges::copy(PacketsOf(channel, channel.entries[i], messages.emplace_back()),
                          std::back_inserter(packets));
      Scan scan;
      // Only the header is read in part. It gets the whole sweep's stamp, and few of its points.
      decode(packets, most_bytes / sizeof(Eigen::Vector3f), scan);
      return encoder_.Sweep(frame, scan);
    };
    Add(channel.topic, "sensor_msgs/PointCloud2", received_ns, make);
  }

  std::unique_ptr<BagFile> file_;
  MessageEncoder encoder_{Encoding::kRos1};
  std::vector<Maker> makers_;
};

// Empty if the packet tells none.
std::string MakerOf(const std::string& type, std::string_view packet) {
  const std::string name = Lowercase(type);
  if (name.contains("pandar") || name.starts_with("hesai") || packet.starts_with("\xEE\xFF"))
    return "Hesai";
  if (name.starts_with("rslidar") || name.starts_with("robosense") ||
      packet.starts_with("\x55\xAA"))
    return "RoboSense";
  return "";
}

}  // namespace

bool PacketDriver::IsWanted(const BagFile& file) const {
  bool has_packets = false;
  bool has_clouds = false;
  for (const auto& [id, channel] : file.channels) {
    const MessageKind kind = KindOf(channel.type);
    if (channel.messages == 0) continue;
    const auto is_this = [&, &topic = channel.topic](const std::string& name) {
      return WithoutSlash(name) == WithoutSlash(topic);
    };
    if (IsPackets(kind) && std::ranges::any_of(topics_, is_this)) return true;
    has_packets |= IsPackets(kind);
    has_clouds |= kind == MessageKind::kCloud || kind == MessageKind::kLivox;
  }
  return has_packets && !has_clouds;
}

void PacketDriver::ReadMetadata(const BagFile& file, const Path& path) {
  constexpr size_t kMostBytes = size_t{16} << 20;
  const auto add = [&](const std::string& key, const std::string& source, const auto& read) {
    try {
      ousters_[key] = std::make_shared<Ouster>(read());
    } catch (const Error& error) {
      metadata_fault_ = fmt::format(" ({}: {})", source, error.what());
    }
  };
  for (const auto& [id, channel] : file.channels) {
    if (KindOf(channel.type) != MessageKind::kText || !channel.topic.ends_with("metadata") ||
        channel.entries.empty())
      continue;
    add(NamespaceOf(channel.topic), channel.topic, [&, &metadata = channel] {
      std::string bytes;
      file.ReadUnpacked(metadata.entries.front(), metadata.encoding, SIZE_MAX, bytes);
      return std::string(WireReader(bytes, metadata.encoding).String());
    });
  }
  if (!ousters_.empty()) return;
  // That of its own name, else those that begin with it, else the only one.
  std::vector<Path> files = ListFiles(absolute(path).parent_path(), {".json"});
  const std::string stem = path.stem();
  const auto is_named = [&](const Path& json) { return json.stem() == stem; };
  if (std::ranges::any_of(files, is_named)) std::erase_if(files, std::not_fn(is_named));
  if (files.size() > 1)
    std::erase_if(files, [&](const Path& json) { return !json.stem().string().starts_with(stem); });
  for (const Path& json : files)
    add(json.filename(), json.filename(), [&] { return ReadFile(json, kMostBytes); });
}

std::unique_ptr<BagFile> PacketDriver::Decode(std::unique_ptr<BagFile> file, const Path& path) {
  if (!IsWanted(*file)) return file;
  ReadMetadata(*file, path);
  const bool has_imu = std::ranges::any_of(file->channels, [](const auto& entry) {
    return KindOf(entry.second.type) == MessageKind::kImu && entry.second.messages > 0;
  });
  auto bag = std::make_unique<PacketBag>(std::move(file));
  bool has_lidar = false;
  std::string maker;
  for (const auto& [id, channel] : bag->originals()) {
    if (!IsPackets(KindOf(channel.type)) || channel.entries.empty()) continue;
    const std::string sample = bag->SampleOf(channel);
    std::vector<std::shared_ptr<const Ouster>> fitting;
    for (const auto& [key, ouster] : ousters_) {
      const bool is_own =
          key == NamespaceOf(channel.topic) || !ousters_.contains(NamespaceOf(channel.topic));
      if (is_own && (ouster->IsLidarPacket(sample) || ouster->IsImuPacket(sample)))
        fitting.push_back(ouster);
    }
    if (IsVelodynePacket(sample)) {
      CheckVelodyneModel(sample);
      bag->AddVelodyne(channel);
      has_lidar = true;
    } else if (fitting.empty()) {
      if (maker.empty()) maker = MakerOf(channel.type, sample);
    } else if (fitting.front()->IsLidarPacket(sample)) {
      if (fitting.size() > 1)
        throw Error("several files of metadata fit its packets; keep only one beside it");
      bag->AddOusterLidar(channel, fitting.front());
      has_lidar = true;
    } else if (!has_imu) {
      bag->AddOusterImu(channel, fitting.front());
    }
  }
  if (has_lidar) return bag;
  if (!maker.empty())
    throw Error(
        fmt::format("has the packets of a {} lidar, which Cairn cannot read; record the clouds "
                    "that its driver makes",
                    maker));
  throw Error(fmt::format(
      "has no packets of a Velodyne, or of an Ouster whose metadata is in it or in {}{}",
      path.filename().replace_extension(".json").string(), metadata_fault_));
}

}  // namespace cairn
