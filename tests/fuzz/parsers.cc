// libFuzzer targets for the parsers; CAIRN_FUZZ names one. Any outcome but an Error is a fault.

#include <cstdlib>
#include <map>

#include "cairn/recording.h"
#include "io/cloud_files.h"
#include "io/files.h"
#include "io/ros/incoming.h"

namespace cairn {
namespace {

// The first byte chooses the decoder and the encoding.
void Messages(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto choice = static_cast<uint8_t>(bytes[0]);
  const WireReader message(bytes.substr(1), choice % 2 == 0 ? Encoding::kRos1 : Encoding::kCdr);
  Scan scan;
  switch (choice / 2 % 6) {
    case 0:
      DecodeCloud(MessageKind::kCloud, message, scan);
      break;
    case 1:
      DecodeCloud(MessageKind::kLivox, message, scan);
      break;
    case 2:
      DecodeImu(message);
      break;
    case 3:
      DecodeOdometry(message);
      break;
    case 4:
      DecodeInitialPose(message);
      break;
    default:
      DecodeTransforms(message);
  }
}

void Clouds(std::string_view bytes) {
  Scan scan;
  bytes.starts_with("ply") ? DecodePly(bytes, scan) : DecodePcd(bytes, scan);
}

void ReadScans(const Path& path) {
  const std::unique_ptr<Recording> recording = Recording::Open(path);
  Scan scan;
  for (size_t i = 0; i < std::min<size_t>(recording->size(), 20); ++i)
    static_cast<void>(recording->Read(i, scan));
}

void Bags(std::string_view bytes) {
  static const TemporaryFolder folder;
  WriteFile(folder / "bag", bytes);
  ReadScans(folder / "bag");
}

// An Ouster's metadata, a NUL, and a capture.
void Packets(std::string_view bytes) {
  static const TemporaryFolder folder;
  const size_t end = bytes.find('\0');
  WriteFile(folder / "a.json", bytes.substr(0, end));
  WriteFile(folder / "a.pcap", bytes.substr(end + 1));
  ReadScans(folder / "a.pcap");
}

}  // namespace
}  // namespace cairn

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto target = std::map<std::string, void (*)(std::string_view)>{
      {"messages", cairn::Messages},
      {"clouds", cairn::Clouds},
      {"packets", cairn::Packets},
      {"bags", cairn::Bags}}.at(std::getenv("CAIRN_FUZZ"));
  try {
    target({data, size});
  } catch (const cairn::Error&) {
    return 0;
  }
  return 0;
}
