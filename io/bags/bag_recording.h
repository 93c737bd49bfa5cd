#pragma once

#include <memory>
#include <vector>

#include "cairn/recording.h"
#include "io/bags/bag_file.h"
#include "sensors/rig.h"

namespace cairn {

// The files of the bag at this path, in order. Empty if it is a folder without any.
std::vector<Path> FindBagFiles(const Path& path);

// The clouds of one topic, with what the other sensors add to them.
class BagRecording : public Recording {
 public:
  BagRecording(Path path, const std::vector<Path>& files, const RecordingOptions& options);

  size_t size() const override { return clouds_.size(); }
  std::string Name(size_t index) const override;

 private:
  struct Message {
    BagFile::Entry entry;
    uint32_t file = 0;
    Encoding encoding = Encoding::kRos1;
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
  void CheckFrames(const RecordingOptions& options);

  std::optional<Error> Fill(size_t index, Scan& scan) const override;
  template <class Decode>
  auto Decoded(const Message& message, const Decode& decode) const;
  // The messages with stamps in the window, and one more on each side.
  template <class Decode>
  auto Around(const std::vector<Message>& messages, const Message& cloud, const Rig::Window& window,
              const Decode& decode) const;

  Path path_;
  std::vector<std::unique_ptr<BagFile>> files_;
  Rig rig_;
  MessageKind kind_ = MessageKind::kCloud;
  std::vector<Message> clouds_;
  std::vector<Message> imu_;
  std::vector<Message> odometry_;
};

}  // namespace cairn
