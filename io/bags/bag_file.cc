#include "io/bags/bag_file.h"

#include "io/bags/compression.h"
#include "io/number_table.h"

namespace cairn {
namespace {

std::unique_ptr<BagFile> OpenPlain(const Path& path) {
  if (StartsWith(path, "#ROSBAG V2.0\n")) return OpenRos1Bag(path);
  if (StartsWith(path, "\x89MCAP0\r\n")) return OpenMcap(path);
  if (StartsWith(path, "SQLite format 3")) return OpenSqliteBag(path);
  const std::string ending = Lowercase(path.extension());
  const char* advice = "give a bag, or a folder with a .pcd, .ply or .bin file for each scan";
  if (ending.starts_with(".pcap")) return OpenCapture(path);
  if (ending == ".zip" || ending == ".gz" || ending == ".tar" || ending == ".tgz") {
    advice = "unpack it first";
  }
  throw Error(std::string("is no ROS 1 bag of version 2.0, and no SQLite or MCAP file; ") + advice);
}

}  // namespace

void BagFile::Channel::Add(const Entry& entry) {
  ++messages;
  if (KindOf(type) != MessageKind::kOther) entries.push_back(entry);
}

void BagFile::ReadUnpacked(const Entry& entry, Encoding encoding, size_t most_bytes,
                           std::string& bytes) const {
  Read(entry, most_bytes, bytes);
  if (encoding != Encoding::kCdr || !bytes.starts_with(kZstdMagic)) return;
  if (bytes.size() == most_bytes) Read(entry, SIZE_MAX, bytes);
  bytes = Decompress("zstd", bytes, kMaxMessageBytes);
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
