#include "io/bags/bag_recording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/number_table.h"
#include "io/packets/packet_bag.h"
#include "io/scan_range.h"
#include "sensors/sweep.h"
#include "sensors/sweep_joiner.h"

namespace cairn {
namespace {

constexpr double kMostLagS = 2;  // Stamps that differ more on arrival are on different clocks.
constexpr size_t kMostMessagesPerScan = 200000;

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

bool IsNone(const std::string& topic) { return Lowercase(topic) == "none"; }

std::vector<Path> FindBagFiles(const Path& path) {
  if (path.filename() == "metadata.yaml") return FindBagFiles(absolute(path).parent_path());
  if (!is_directory(path)) return {path};
  std::vector<Path> files =
      ListFiles(path, {".bag", ".active", ".db3", ".mcap", ".zstd", ".pcap", ".pcapng"});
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

BagRecording::BagRecording(Path path, const std::vector<Path>& files,
                           const RecordingOptions& options)
    : path_(std::move(path)), rig_(options.base_frame, options.mount) {
  const std::vector<std::string_view> asked = SplitFields(options.topic);
  PacketDriver driver({asked.begin(), asked.end()});
  for (const Path& file : files) {
    OpenFile(file);
    try {
      files_.push_back(AboutFile(file, [&] { return driver.Decode(BagFile::Open(file), file); }));
      file_names_.push_back(file.filename());
      if (files_.back()->is_whole) continue;
      warnings_.push_back(file.string() + ": is cut short or damaged; what is whole is used");
    } catch (const Error& error) {
      // A recorder that is killed can leave its last split without any content.
      if (files_.empty() || error.kind() == Error::Kind::kSystem) throw;
      warnings_.push_back(fmt::format("{}; it is left out", error.what()));
    }
  }
  Topics topics = ListTopics();
  std::vector<std::string> frames = ChooseClouds(topics, options.topic);
  CheckSplits();
  if (!IsNone(options.imu_topic) && options.imu.empty()) ChooseImu(topics, options.imu_topic);
  if (!options.odom_topic.empty()) {
    const std::string odometry = Choose(topics, options.odom_topic, {MessageKind::kOdometry});
    odometry_ = std::move(topics[odometry].messages);
    description_ += ", odometry on " + odometry;
  }
  if (!imu_.empty()) frames.push_back(HeaderOf(imu_.front()).frame);
  ReadMountings(topics, frames);
  if (!IsNone(options.gnss_topic) && options.gnss.empty()) ReadFixes(topics, options.gnss_topic);
  JoinClouds(options);
  MatchClocks();
  CheckFrames(options);
  std::erase_if(topics, [](const auto& topic) {
    const MessageKind kind = KindOf(topic.second.type);
    return kind != MessageKind::kImage && kind != MessageKind::kCompressedImage &&
           kind != MessageKind::kCameraInfo;
  });
  camera_topics_ = std::move(topics);
}

std::vector<std::string> BagRecording::ChooseClouds(const Topics& topics,
                                                    const std::string& names) {
  std::vector<std::string> chosen;
  std::vector<std::string_view> asked = SplitFields(names);
  if (asked.empty()) asked.emplace_back();
  std::vector<std::string> frames;
  for (const std::string_view name : asked) {
    const std::string topic =
        Choose(topics, std::string(name), {MessageKind::kCloud, MessageKind::kLivox});
    if (std::ranges::count(chosen, topic) > 0) continue;
    chosen.push_back(topic);
    const std::vector<Message>& messages = topics.at(topic).messages;
    clouds_.insert(clouds_.end(), messages.begin(), messages.end());
    // One topic may carry two lidars.
    for (size_t i = 0; i < std::min<size_t>(messages.size(), 2); ++i)
      frames.push_back(HeaderOf(messages[i]).frame);
  }
  // The first whole cloud of the first topic tells the frame.
  Scan scan;
  for (size_t i = 0; i < clouds_.size() && scan.points.empty(); ++i) {
    try {
      lidar_frame_ = ReadCloud(clouds_[i], scan);
    } catch (const Error&) {
      scan.points.clear();  // It is reported when its scan is read.
    }
  }
  std::ranges::stable_sort(clouds_, {}, &Message::order);
  description_ =
      fmt::format("{}, with clouds on {}", files_.front()->container(), fmt::join(chosen, " and "));
  return frames;
}

// Names alone don't tell splits from recordings that are numbered. One split begins about where the
// last has ended, unless the recorder was paused, and then its metadata lists both.
void BagRecording::CheckSplits() const {
  const Path metadata = (is_directory(path_) ? path_ : path_.parent_path()) / "metadata.yaml";
  const std::string listed =
      files_.size() > 1 && exists(metadata) ? ReadFile(metadata, kMaxMessageBytes) : "";
  std::span<const Message> last;
  for (auto first = clouds_.begin(); first != clouds_.end();) {
    const auto end = std::ranges::upper_bound(clouds_, first->file, {}, &Message::file);
    const std::span<const Message> next(std::exchange(first, end), end);
    const std::span<const Message> before = std::exchange(last, next);
    if (before.empty()) continue;
    const std::string& one = file_names_[before.front().file];
    const std::string& other = file_names_[next.front().file];
    if (listed.contains(one) && listed.contains(other)) continue;
    const double overlap_s = std::min(before.back().received_s(), next.back().received_s()) -
                             std::max(before.front().received_s(), next.front().received_s());
    const double shorter_s = std::min(before.back().received_s() - before.front().received_s(),
                                      next.back().received_s() - next.front().received_s());
    if (overlap_s > -Rig::kLongestStepS && overlap_s < std::max(0.5, shorter_s / 2)) continue;
    throw FileError(
        path_, fmt::format("holds several recordings: {} and {} {} {:.0f} s; name one", one, other,
                           overlap_s > 0 ? "overlap by" : "lie apart by", std::abs(overlap_s)));
  }
}

void BagRecording::ChooseImu(Topics& topics, const std::string& name) {
  const std::string topic = Choose(topics, name, {MessageKind::kImu});
  if (topic.empty()) return;
  std::vector<Message>& messages = topics[topic].messages;
  std::string cause;
  for (const size_t i : {messages.size() / 2, size_t{0}, messages.size() - 1}) {
    try {
      ReadImu(messages[i]);
      imu_ = std::move(messages);
      description_ += ", an IMU on " + topic;
      return;
    } catch (const Error& error) {
      cause = error.what();
    }
  }
  warnings_.push_back(
      fmt::format("{}: the IMU is left out: a message on {} {}", path_.string(), topic, cause));
}

void BagRecording::ReadFixes(const Topics& topics, const std::string& name) {
  const std::string topic = Choose(topics, name, {MessageKind::kFix});
  if (topic.empty()) return;
  const std::vector<Message>& messages = topics.at(topic).messages;
  std::string cause = "has no fix";
  for (const Message& message : messages) {
    try {
      if (const std::optional<FixMessage> decoded = Decoded(message, DecodeFix)) {
        Fix& fix = fixes_.emplace_back(rig_.Mounted(*decoded, lidar_frame_));
        fix.time_s = StampOrArrival(fix.time_s, message.received_s());
      }
    } catch (const Error& error) {
      cause = error.what();
    }
  }
  std::ranges::stable_sort(fixes_, {}, &Fix::time_s);
  if (!fixes_.empty()) description_ += ", fixes on " + topic;
  if (fixes_.size() == messages.size()) return;
  warnings_.push_back(fmt::format("{}: {} of {} messages on {} are left out, such as: {}",
                                  path_.string(), messages.size() - fixes_.size(), messages.size(),
                                  topic, cause));
}

void BagRecording::ReadMountings(const Topics& topics, const std::vector<std::string>& frames) {
  const auto read = [&](bool is_static, const auto& is_wanted) {
    for (const auto& [name, topic] : topics) {
      if (KindOf(topic.type) != MessageKind::kTransforms || name.ends_with("_static") != is_static)
        continue;
      std::optional<Error> fault;
      for (const Message& message : topic.messages) {
        if (!is_wanted(topic, message)) continue;
        try {
          const Transforms transforms = Decoded(message, DecodeTransforms);
          is_static ? rig_.AddStatic(transforms.edges) : rig_.AddDynamic(transforms.edges);
          if (transforms.fault) fault = transforms.fault;
        } catch (const Error& error) {
          fault = error;
        }
      }
      if (!fault) continue;
      warnings_.push_back(
          fmt::format("{}: part of {} is left out: {}", path_.string(), name, fault->what()));
    }
  };
  read(true, [](const Topic& /*topic*/, const Message& /*message*/) { return true; });
  const auto is_joined = [&](const std::string& frame) {
    return rig_.FrameFromLidar(frame, lidar_frame_).has_value();
  };
  if (is_joined(rig_.base_frame()) && std::ranges::all_of(frames, is_joined)) return;
  // All of /tf would unpack the whole bag. A joint that moves shows it in three short stretches.
  read(false, [](const Topic& topic, const Message& message) {
    constexpr double kStretchS = 2;
    const std::vector<Message>& all = topic.messages;
    return std::abs(message.received_s() - all.front().received_s()) < kStretchS ||
           std::abs(message.received_s() - all[all.size() / 2].received_s()) < kStretchS / 4 ||
           std::abs(message.received_s() - all.back().received_s()) < kStretchS / 4;
  });
}

void BagRecording::JoinClouds(const RecordingOptions& options) {
  Scan cloud;
  const auto continues = [&](SweepJoiner& joiner, const Message& message, bool by_points) {
    const MessageHeader header = HeaderOf(message);
    try {
      if (by_points) ReadCloud(message, cloud);
    } catch (const Error&) {
      cloud = {.time_s = header.time_s};
    }
    const bool is_part = by_points ? joiner.Continues(header.frame, cloud)
                                   : joiner.Continues(header.frame, header.time_s);
    if (is_part) AboutFile(path_, [&] { return rig_.FirstFrom(lidar_frame_, header.frame); });
    return is_part;
  };
  // A few tell whether any are joined, and whether that takes their points, as sectors do.
  constexpr size_t kTried = 8;
  const size_t middle = clouds_.size() / 2;
  bool are_joined = false;
  bool are_sectors = false;
  std::array<SweepJoiner, 2> trials;
  for (size_t i = middle; i < std::min(clouds_.size(), middle + kTried); ++i) {
    const bool is_part = continues(trials[0], clouds_[i], true);
    are_joined |= is_part;
    are_sectors |= is_part != continues(trials[1], clouds_[i], false);
  }
  // A prior may have a row for each scan of the whole bag.
  const size_t needed =
      are_joined && options.prior.empty() ? options.range.end.value_or(SIZE_MAX) : SIZE_MAX;
  SweepJoiner joiner;
  std::vector<std::span<const Message>> scans;
  for (size_t i = 0; i < clouds_.size() && scans.size() <= needed; ++i) {
    if (!(are_joined && continues(joiner, clouds_[i], are_sectors)))
      scans.emplace_back(&clouds_[i], 0);
    scans.back() = {scans.back().data(), scans.back().size() + 1};
  }
  all_scans_ = scans.size();
  scans_ = Select(options.range, scans, path_);
  if (!are_joined) return;
  description_ += fmt::format(", {} of them joined into {} scans",
                              &scans_.back().back() + 1 - scans_.front().data(), scans_.size());
}

void BagRecording::MatchClocks() {
  // The median of a few, of how far the end of a measurement is ahead of its arrival.
  const auto ahead_s = [](const std::vector<Message>& messages, const auto& end_of) {
    constexpr size_t kSamples = 3;
    std::vector<double> all;
    for (size_t i = 0; i < kSamples; ++i) {
      const Message& message = messages[(messages.size() / 2 + i) % messages.size()];
      try {
        all.push_back(end_of(message) - message.received_s());
      } catch (const Error&) {
        continue;
      }
    }
    std::sort(all.begin(), all.end());
    return all.empty() ? NAN : all[all.size() / 2];
  };
  if (imu_.empty()) return;
  Scan scan;
  const auto end_of_sweep = [&](const Message& cloud) {
    ReadCloud(cloud, scan);
    return scan.time_s + MeasureSweep(scan.point_times_s).end_s;
  };
  imu_offset_s_ =
      ClockOffset(ahead_s(clouds_, end_of_sweep),
                  ahead_s(imu_, [&](const Message& message) { return ReadImu(message).time_s; }));
  if (imu_offset_s_ != 0) warnings_.push_back(ClockOffsetWarning(imu_offset_s_));
}

MessageHeader BagRecording::HeaderOf(const Message& message) const {
  constexpr size_t kMostHeaderBytes = 1024;
  try {
    MessageHeader header = Decoded(message, DecodeHeader, kMostHeaderBytes);
    header.time_s = StampOrArrival(header.time_s, message.received_s());
    return header;
  } catch (const Error&) {
    return {message.received_s(), lidar_frame_};
  }
}

std::string BagRecording::ReadCloud(const Message& cloud, Scan& scan) const {
  scan.time_s = cloud.received_s();
  std::string frame =
      Decoded(cloud, [&](WireReader message) { return DecodeCloud(cloud.kind, message, scan); });
  scan.time_s = StampOrArrival(scan.time_s, cloud.received_s());
  return frame;
}

ImuMessage BagRecording::ReadImu(const Message& message) const {
  ImuMessage reading = Decoded(message, DecodeImu);
  reading.time_s = StampOrArrival(reading.time_s, message.received_s()) + imu_offset_s_;
  return reading;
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
        topic.messages.push_back({entry, file, channel.encoding, KindOf(channel.type)});
    }
  }
  for (auto& [name, topic] : topics) {
    std::ranges::stable_sort(topic.messages, {}, &Message::order);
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
        path_, fmt::format("has no whole point cloud; its topics are: {}. Cairn needs a 3D lidar's "
                           "PointCloud2 or CustomMsg, or a Velodyne's or an Ouster's packets",
                           fmt::join(all, ", ")));
  }
  throw FileError(path_, fmt::format("has several cloud topics; choose with --topic: {}",
                                     fmt::join(fitting, ", ")));
}

// What was asked for by name must not go unused silently.
void BagRecording::CheckFrames(const RecordingOptions& options) {
  if (options.base_frame.empty() && odometry_.empty()) return;
  Scan scan;
  const std::string& lidar = lidar_frame_;
  std::string child;
  try {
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
  std::vector<std::invoke_result_t<Decode, Message>> found;
  if (messages.empty()) return found;
  const ptrdiff_t nearest = std::min(
      std::ranges::lower_bound(messages, cloud.order(), {}, &Message::order) - messages.begin(),
      std::ssize(messages) - 1);
  for (const int way : {-1, 1}) {
    ptrdiff_t at = way < 0 ? nearest - 1 : nearest;
    for (size_t read = 0; at >= 0 && at < std::ssize(messages) && read < kMostMessagesPerScan;
         at += way, ++read) {
      try {
        found.push_back(decode(messages[at]));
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

double BagRecording::SecondsBefore(size_t index) const {
  return scans_[index].front().received_s() -
         scans_[index > 0 ? index - 1 : 0].front().received_s();
}

std::optional<Error> BagRecording::Fill(size_t index, Scan& scan) const {
  const Message& first = scans_[index].front();
  std::optional<Error> fault;
  thread_local Scan part;
  for (const Message& cloud : scans_[index]) {
    try {
      const std::string frame = ReadCloud(cloud, part);
      if (!part.points.empty()) JoinCloud(rig_.FirstFrom(lidar_frame_, frame), part, scan);
    } catch (const Error& error) {
      fault = FileError(path_, fmt::format("the cloud: {}", error.what()));
    }
  }
  if (scan.points.empty()) {  // A sector alone may well be.
    scan.time_s = part.time_s;
    if (!fault) fault = FileError(path_, "the cloud: is empty");
  }
  const Rig::Window window = Rig::WindowOf(scan.time_s, SecondsBefore(index));
  const std::vector<ImuMessage> imu =
      Around(imu_, first, window, [&](const Message& message) { return ReadImu(message); });
  SetImu(imu, scan);
  rig_.Attach(lidar_frame_, imu.empty() ? std::nullopt : std::optional(imu.front().frame),
              Around(odometry_, first, Rig::WindowOf(scan.time_s, 0),
                     [&](const Message& message) { return Decoded(message, DecodeOdometry); }),
              scan);
  return fault;
}

}  // namespace cairn
