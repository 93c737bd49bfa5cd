#include "io/bags/chunked_bag.h"

namespace cairn {
namespace {

enum class Ros1Op : uint8_t { kMessage = 2, kFileHeader, kIndex, kChunk, kChunkInfo, kConnection };

// The value of `name` in a run of name=value fields. Empty if there is none.
std::string_view FieldOf(std::string_view header, std::string_view name) {
  for (WireReader fields(header); fields.left() > 0;) {
    const std::string_view field = fields.Bytes();
    if (field.starts_with(name) && field.substr(name.size()).starts_with('=')) {
      return field.substr(name.size() + 1);
    }
  }
  return {};
}

uint64_t ReadTime(WireReader& reader) {
  const uint64_t seconds = reader.Read<uint32_t>();
  return seconds * 1'000'000'000 + reader.Read<uint32_t>();
}

class Ros1Bag final : public ChunkedBag {
 public:
  explicit Ros1Bag(const Path& path) : ChunkedBag(path) {
    constexpr uint64_t kMagicBytes = 13;
    if (!FieldOf(HeaderAt(file(), kMagicBytes), "encryptor").empty()) throw Error("is encrypted");
    const bool has_ended = Index(kMagicBytes);
    is_whole &= has_ended;
  }

  const char* container() const override { return "a ROS 1 bag"; }

 private:
  static uint32_t LengthAt(const Source& source, uint64_t position) {
    return WireReader(source.Read(position, 4)).Read<uint32_t>();
  }

  static std::string HeaderAt(const Source& source, uint64_t position) {
    return source.Read(position + 4, LengthAt(source, position));
  }

  Record RecordAt(const Source& source, uint64_t position) const override {
    const std::string header = HeaderAt(source, position);
    const auto field = [&](std::string_view name) { return WireReader(FieldOf(header, name)); };
    Record record;
    record.start = position + 8 + header.size();
    record.size = LengthAt(source, record.start - 4);
    record.end = record.start + record.size;
    using enum Ros1Op;
    const auto op = field("op").Read<Ros1Op>();
    if (op == kMessage || op == kIndex || op == kConnection)
      record.channel = field("conn").Read<uint32_t>();
    if (op == kMessage) {
      record.kind = Record::Kind::kMessage;
      WireReader time = field("time");
      record.received_ns = ReadTime(time);
    } else if (op == kChunk) {
      record.kind = Record::Kind::kChunk;
      record.unpacked_size = field("size").Read<uint32_t>();
      if (FieldOf(header, "compression") != "none") record.text = FieldOf(header, "compression");
      // The chunk that was open when recording stopped has no sizes, and runs to the end.
      if (record.size == 0) {
        record.end = source.size();
        record.size = record.end - record.start;
        record.unpacked_size = kMaxMessageBytes;
      }
    } else if (op == kConnection) {
      record.kind = Record::Kind::kDefinition;
      record.text = FieldOf(header, "topic");
    } else if (op == kIndex || op == kChunkInfo) {
      record.kind = op == kIndex ? Record::Kind::kIndex : Record::Kind::kEnd;
    }
    return record;
  }

  void Define(const Record& record, std::string_view payload) override {
    channels.try_emplace(record.channel,
                         Channel{record.text, std::string(FieldOf(payload, "type"))});
  }

  Entry ReadIndexRow(WireReader& rows) const override {
    return {ReadTime(rows), rows.Read<uint32_t>()};
  }
};

}  // namespace

std::unique_ptr<BagFile> OpenRos1Bag(const Path& path) { return std::make_unique<Ros1Bag>(path); }

}  // namespace cairn
