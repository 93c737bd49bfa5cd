#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cairn/recording.h"
#include "io/bags/bag_file.h"
#include "sensors/rig.h"

namespace cairn {

// The files of the bag at this path, in order. Empty if it is a folder without any.
std::vector<Path> FindBagFiles(const Path& path);

// Whether a topic's name asks for none.
bool IsNone(const std::string& topic);

// The clouds of some topics, joined into scans, with what the other sensors add to them.
class BagRecording : public Recording {
 public:
  BagRecording(Path path, const std::vector<Path>& files, const RecordingOptions& options);

  size_t size() const override { return scans_.size(); }
  std::string Name(size_t index) const override;

  // As CameraStream::Open.
  std::unique_ptr<CameraStream> OpenCamera(const std::string& topic) const;

 private:
  class Camera;

  struct Message {
    BagFile::Entry entry;
    uint32_t file = 0;
    Encoding encoding = Encoding::kRos1;
    MessageKind kind = MessageKind::kOther;

    double received_s() const { return 1e-9 * static_cast<double>(entry.received_ns); }
    auto order() const { return std::pair(file, entry.received_ns); }
  };

  struct Topic {
    std::string type;
    size_t count = 0;
    std::vector<Message> messages;
  };
  using Topics = std::map<std::string, Topic>;

  Topics ListTopics();
  // Empty if `name` is, and there isn't exactly one of these kinds.
  std::string Choose(const Topics& topics, const std::string& name,
                     std::initializer_list<MessageKind> kinds) const;
  // Returns the frame of each topic.
  std::vector<std::string> ChooseClouds(const Topics& topics, const std::string& names);
  void CheckSplits() const;
  void ChooseImu(Topics& topics, const std::string& name);
  void ReadFixes(const Topics& topics, const std::string& name);
  // Until the base and these frames are all joined, if they can be.
  void ReadMountings(const Topics& topics, const std::vector<std::string>& frames);
  void JoinClouds(const RecordingOptions& options);
  void MatchClocks();
  // One that is damaged is taken for the first lidar's, at its arrival.
  MessageHeader HeaderOf(const Message& message) const;
  // Returns its frame.
  std::string ReadCloud(const Message& cloud, Scan& scan) const;
  // On the lidar's clock.
  ImuMessage ReadImu(const Message& message) const;
  double SecondsBefore(size_t index) const override;
  void CheckFrames(const RecordingOptions& options);

  std::optional<Error> Fill(size_t index, Scan& scan) const override;
  template <class Decode>
  auto Decoded(const Message& message, const Decode& decode, size_t most_bytes = SIZE_MAX) const {
    // Fresh memory for each cloud would cost as much as reading it.
    thread_local std::string bytes;
    files_[message.file]->ReadUnpacked(message.entry, message.encoding, most_bytes, bytes);
    return decode(WireReader(bytes, message.encoding));
  }
  // The messages with stamps in the window, and one more on each side.
  template <class Decode>
  auto Around(const std::vector<Message>& messages, const Message& cloud, const Rig::Window& window,
              const Decode& decode) const;

  Path path_;
  std::vector<std::unique_ptr<BagFile>> files_;
  std::vector<std::string> file_names_;
  Rig rig_;
  std::vector<Message> clouds_;
  std::vector<std::span<const Message>> scans_;  // Of those.
  std::string lidar_frame_;                      // That of all scans.
  double imu_offset_s_ = 0;
  std::vector<Message> imu_;
  std::vector<Message> odometry_;
  Topics camera_topics_;
};

}  // namespace cairn
