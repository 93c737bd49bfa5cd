#pragma once

#include <map>
#include <memory>

#include "io/bags/bag_file.h"

namespace cairn {

class Ouster;

// Does a driver's work on the files of one recording: a topic of a lidar's packets becomes one of
// clouds, and an Ouster's IMU gives readings and its mounting.
class PacketDriver {
 public:
  // `topics` are those that the user has named. Without any, a file that has clouds is left alone.
  explicit PacketDriver(std::vector<std::string> topics) : topics_(std::move(topics)) {}

  // Throws if the packets are those of a lidar that Cairn cannot read.
  std::unique_ptr<BagFile> Decode(std::unique_ptr<BagFile> file, const Path& path);

 private:
  bool IsWanted(const BagFile& file) const;
  void ReadMetadata(const BagFile& file, const Path& path);

  std::vector<std::string> topics_;
  // By the namespace of their topics, or by their file's name. Later splits don't repeat them.
  std::map<std::string, std::shared_ptr<const Ouster>> ousters_;
  std::string metadata_fault_;
};

}  // namespace cairn
