#include "io/bags/bag_file.h"

#include "io/bags/compression.h"

namespace cairn {
namespace {

std::unique_ptr<BagFile> OpenPlain(const Path& path) {
  if (StartsWith(path, "#ROSBAG V2.0\n")) return OpenRos1Bag(path);
  if (StartsWith(path, "\x89MCAP0\r\n")) return OpenMcap(path);
  if (StartsWith(path, "SQLite format 3")) return OpenSqliteBag(path);
  throw Error("is no ROS 1 bag of version 2.0, and no SQLite or MCAP file");
}

}  // namespace

void BagFile::Channel::Add(const Entry& entry) {
  ++messages;
  const MessageKind kind = KindOf(type);
  if (kind == MessageKind::kTransforms ? topic.ends_with("tf_static")
                                       : kind != MessageKind::kOther) {
    entries.push_back(entry);
  }
}

std::unique_ptr<BagFile> BagFile::Open(const Path& path) {
  if (!StartsWith(path, kZstdMagic)) return OpenPlain(path);
  // The unpacked file lasts as long as it is open.
  const TemporaryFolder folder;
  const bool is_complete = DecompressFile(path, folder / "unpacked");
  std::unique_ptr<BagFile> file = OpenPlain(folder / "unpacked");
  file->is_whole &= is_complete;
  return file;
}

}  // namespace cairn
