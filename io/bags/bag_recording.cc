#include "io/bags/bag_recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/bags/compression.h"
#include "io/number_table.h"
#include "io/scan_range.h"

namespace cairn {
namespace {

constexpr double kMostLagS = 2;  // Stamps that differ more on arrival are on different clocks.
constexpr size_t kMostMessagesPerScan = 5000;

std::string TopicName(std::string_view name) { return fmt::format("/{}", WithoutSlash(name)); }

// What the splits of one bag have in common.
std::string SeriesOf(const Path& file) {
  std::string name = file.filename();
  for (const char* ending : {".zstd", ".active"}) {
    if (name.ends_with(ending)) name.resize(name.rfind('.'));
  }
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return name;
}

}  // namespace

std::vector<Path> FindBagFiles(const Path& path) {
  if (path.filename() == "metadata.yaml") return FindBagFiles(absolute(path).parent_path());
  if (!is_directory(path)) return {path};
  std::vector<Path> files = ListFiles(path, {".bag", ".active", ".db3", ".mcap", ".zstd"});
  // Playing a compressed bag leaves its unpacked files beside it.
  std::erase_if(files, [](const Path& file) {
    return file.extension() == ".zstd" && exists(Path(file).replace_extension());
  });
  for (const Path& file : files) {
    if (SeriesOf(file) == SeriesOf(files.front())) continue;
    throw FileError(path, fmt::format("holds several recordings, such as {} and {}; name one",
                                      files.front().filename().string(), file.filename().string()));
  }
  return files;
}

template <class Decode>
auto BagRecording::Decoded(const Message& message, const Decode& decode) const {
  // Fresh memory for each cloud would cost as much as reading it.
  thread_local std::string bytes;
  files_[message.file]->Read(message.entry, bytes);
  if (message.encoding == Encoding::kCdr && bytes.starts_with(kZstdMagic)) {
    bytes = Decompress("zstd", bytes, kMaxMessageBytes);
  }
  return decode(WireReader(bytes, message.encoding));
}

BagRecording::BagRecording(Path path, const std::vector<Path>& files,
                           const RecordingOptions& options)
    : path_(std::move(path)), rig_(options.base_frame, options.mount) {
  for (const Path& file : files) {
    OpenFile(file);
    try {
      files_.push_back(AboutFile(file, [&] { return BagFile::Open(file); }));
      if (files_.back()->is_whole) continue;
      warnings_.push_back(file.string() + ": is cut short or damaged; what is whole is used");
    } catch (const Error& error) {
      // A recorder that is killed can leave its last split without any content.
      if (files_.empty() || error.kind() == Error::Kind::kSystem) throw;
      warnings_.push_back(fmt::format("{}; it is left out", error.what()));
    }
  }
  Topics topics = ListTopics();
  const std::string lidar =
      Choose(topics, options.topic, {MessageKind::kCloud, MessageKind::kLivox});
  kind_ = KindOf(topics[lidar].type);
  all_scans_ = topics[lidar].messages.size();
  clouds_ = Select(options.range, topics[lidar].messages, path_);
  description_ = fmt::format("{}, with clouds on {}", files_.front()->container(), lidar);
  if (Lowercase(options.imu_topic) != "none") {
    if (const std::string imu = Choose(topics, options.imu_topic, {MessageKind::kImu});
        !imu.empty()) {
      imu_ = std::move(topics[imu].messages);
      description_ += ", an IMU on " + imu;
    }
  }
  if (!options.odom_topic.empty()) {
    const std::string odometry = Choose(topics, options.odom_topic, {MessageKind::kOdometry});
    odometry_ = std::move(topics[odometry].messages);
    description_ += ", odometry on " + odometry;
  }
  for (const auto& [name, topic] : topics) {
    if (KindOf(topic.type) != MessageKind::kTransforms) continue;
    for (const Message& message : topic.messages) {
      try {
        rig_.AddStatic(Decoded(message, DecodeTransforms));
      } catch (const Error& error) {
        warnings_.push_back(
            fmt::format("{}: a message on {} is left out: {}", path_.string(), name, error.what()));
        break;
      }
    }
  }
  CheckFrames(options);
}

BagRecording::Topics BagRecording::ListTopics() {
  Topics topics;
  for (uint32_t file = 0; file < files_.size(); ++file) {
    for (const auto& [id, channel] : std::exchange(files_[file]->channels, {})) {
      if (channel.messages == 0) continue;
      Topic& topic = topics[TopicName(channel.topic)];
      if (topic.type.empty()) topic.type = channel.type;
      if (topic.type != channel.type) continue;
      topic.count += channel.messages;
      for (const BagFile::Entry& entry : channel.entries)
        topic.messages.push_back({entry, file, channel.encoding});
    }
  }
  for (auto& [name, topic] : topics) {
    std::ranges::stable_sort(topic.messages, {}, [](const Message& message) {
      return std::pair(message.file, message.entry.received_ns);
    });
  }
  return topics;
}

std::string BagRecording::Choose(const Topics& topics, const std::string& name,
                                 std::initializer_list<MessageKind> kinds) const {
  std::vector<std::string> fitting;
  std::vector<std::string> all;
  for (const auto& [own, topic] : topics) {
    all.push_back(fmt::format("{} ({}, {} messages)", own, topic.type, topic.count));
    if (std::ranges::count(kinds, KindOf(topic.type)) > 0) fitting.push_back(own);
  }
  if (!name.empty()) {
    if (std::ranges::count(fitting, TopicName(name)) > 0) return TopicName(name);
    throw FileError(
        path_, fmt::format("has no such topic as '{}'; it has {}", name, fmt::join(all, ", ")));
  }
  if (fitting.size() == 1) return fitting.front();
  if (*kinds.begin() != MessageKind::kCloud) return "";
  if (fitting.empty()) {
    throw FileError(
        path_, fmt::format("has no whole point cloud; its topics are: {}", fmt::join(all, ", ")));
  }
  throw FileError(path_, fmt::format("has several cloud topics; choose with --topic: {}",
                                     fmt::join(fitting, ", ")));
}

// What was asked for by name must not go unused silently.
void BagRecording::CheckFrames(const RecordingOptions& options) {
  if (options.base_frame.empty() && odometry_.empty()) return;
  Scan scan;
  std::string lidar;
  std::string child;
  try {
    lidar = Decoded(clouds_[size() / 2],
                    [&](WireReader cloud) { return DecodeCloud(kind_, cloud, scan); });
    child = odometry_.empty() ? lidar : Decoded(odometry_.front(), DecodeOdometry).child;
  } catch (const Error&) {
    return;  // It is reported when its scan is read.
  }
  if (child.empty()) child = rig_.base_frame();
  for (const std::string& frame : {options.base_frame.empty() ? lidar : rig_.base_frame(), child}) {
    if (rig_.FrameFromLidar(frame, lidar)) continue;
    throw FileError(
        path_,
        fmt::format(
            "has no /tf_static from '{}' to '{}'; give it as sensor.mount, with --base-frame {}",
            frame, lidar, frame));
  }
  if (!odometry_.empty() && !Fill(size() / 2, scan) && !scan.prior) {
    warnings_.push_back(path_.string() + ": the odometry's stamps don't match the clouds'");
  }
}

std::string BagRecording::Name(size_t index) const { return fmt::format("{:06}", index); }

template <class Decode>
auto BagRecording::Around(const std::vector<Message>& messages, const Message& cloud,
                          const Rig::Window& window, const Decode& decode) const {
  std::vector<std::invoke_result_t<Decode, WireReader>> found;
  if (messages.empty()) return found;
  const auto key = [](const Message& message) {
    return std::pair(message.file, message.entry.received_ns);
  };
  const ptrdiff_t nearest =
      std::min(std::ranges::lower_bound(messages, key(cloud), {}, key) - messages.begin(),
               std::ssize(messages) - 1);
  for (const int way : {-1, 1}) {
    ptrdiff_t at = way < 0 ? nearest - 1 : nearest;
    for (size_t read = 0; at >= 0 && at < std::ssize(messages) && read < kMostMessagesPerScan;
         at += way, ++read) {
      try {
        found.push_back(Decoded(messages[at], decode));
      } catch (const Error&) {
        continue;  // Its neighbours stand in.
      }
      const double time_s = found.back().time_s;
      if (time_s < window.from_s - (way < 0 ? 0 : kMostLagS) ||
          time_s > window.to_s + (way > 0 ? 0 : kMostLagS))
        break;
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& message) { return message.time_s; });
  return found;
}

std::optional<Error> BagRecording::Fill(size_t index, Scan& scan) const {
  const Message& cloud = clouds_[index];
  const auto received_s = [&](size_t i) {
    return 1e-9 * static_cast<double>(clouds_[i].entry.received_ns);
  };
  scan.time_s = received_s(index);
  try {
    const std::string frame =
        Decoded(cloud, [&](WireReader message) { return DecodeCloud(kind_, message, scan); });
    if (scan.time_s == 0 && received_s(index) > kMostLagS)
      scan.time_s = received_s(index);  // Not stamped.
    const Rig::Window window =
        Rig::WindowOf(scan.time_s, received_s(index) - received_s(index > 0 ? index - 1 : 0));
    rig_.Attach(frame, Around(imu_, cloud, window, DecodeImu),
                Around(odometry_, cloud, window, DecodeOdometry), scan);
  } catch (const Error& fault) {
    return FileError(path_, fmt::format("the cloud: {}", fault.what()));
  }
  return std::nullopt;
}

}  // namespace cairn
