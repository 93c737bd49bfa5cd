#include "io/bags/chunked_bag.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "io/bags/compression.h"

namespace cairn {

std::string ChunkedBag::Source::Read(uint64_t start, uint64_t size, std::string bytes) const {
  if (start > size_ || size > size_ - start) throw Error("is cut short");
  if (size > kMaxMessageBytes) {
    throw Error(fmt::format("has a record of {} bytes; the limit is {}", size, kMaxMessageBytes));
  }
  bytes.resize(size);
  if (bytes_) {
    bytes_->copy(bytes.data(), size, start);
  } else if (pread(fileno(file_), bytes.data(), size, static_cast<off_t>(start)) !=
             std::ssize(bytes)) {
    throw Error("cannot be read");
  }
  return bytes;
}

ChunkedBag::ChunkedBag(const Path& path)
    : handle_(std::fopen(path.c_str(), "rbe"), std::fclose),
      whole_(handle_.get(), file_size(path)) {
  if (!handle_) throw Error("cannot be opened");
}

ChunkedBag::Source ChunkedBag::Unpack(uint32_t chunk) const {
  constexpr size_t kKeptChunks = 6;
  if (chunk == kNoChunk) return whole_;
  std::unique_lock lock(mutex_);
  auto found = std::ranges::find(recent_, chunk, &std::pair<uint32_t, Unpacked>::first);
  if (found == recent_.end()) {
    if (recent_.size() == kKeptChunks) recent_.pop_front();
    // Whichever thread needs it first unpacks it, outside the lock.
    found = recent_.emplace(
        recent_.end(), chunk, std::async(std::launch::deferred, [this, chunk] {
          const Record& record = chunks_[chunk];
          return std::make_shared<const std::string>(Decompress(
              record.text,
              whole_.Read(record.start, std::min(record.size, whole_.size() - record.start)),
              std::min(record.unpacked_size, kMaxMessageBytes)));
        }));
  }
  const Unpacked unpacked = found->second;
  lock.unlock();
  return Source(unpacked.get());
}

void ChunkedBag::Read(const Entry& entry, size_t most_bytes, std::string& bytes) const {
  const Source source = Unpack(entry.chunk);
  const Record record = RecordAt(source, entry.place);
  if (record.kind != Record::Kind::kMessage) throw Error("has a damaged index");
  bytes = source.Read(record.start, std::min<uint64_t>(record.size, most_bytes), std::move(bytes));
}

bool ChunkedBag::IsDefined(uint32_t channel) const {
  const auto found = channels.find(channel);
  return found != channels.end() && !found->second.type.empty();
}

template <class Visit>
void ChunkedBag::ForEachRecord(size_t chunk, const Visit& visit) {
  const Record& whole = chunks_[chunk];
  const bool is_plain = whole.text.empty();
  const uint32_t id = is_plain ? kNoChunk : chunk;
  try {
    const Source source = Unpack(id);
    const uint64_t end = is_plain ? whole.end : source.size();
    for (uint64_t position = is_plain ? whole.start : 0; position < end;) {
      const Record record = RecordAt(source, position);
      visit(source, record, position, id);
      position = record.end;
    }
  } catch (const Error&) {
    if (channels.empty()) throw;
    is_whole = false;
  }
}

// A channel is mostly defined in the chunk of its first message, but any before it will do.
void ChunkedBag::FindDefinition(uint32_t channel) {
  for (; !IsDefined(channel) && !passed_over_.empty(); passed_over_.pop_back()) {
    ForEachRecord(passed_over_.back(), [this](const Source& source, const Record& record,
                                              uint64_t /*position*/, uint32_t /*chunk*/) {
      if (record.kind == Record::Kind::kDefinition)
        Define(record, source.Read(record.start, record.size));
    });
  }
}

void ChunkedBag::Note(const Source& source, const Record& record, uint64_t position,
                      uint32_t chunk) {
  if (record.end > source.size()) throw Error("is cut short");
  if (record.kind == Record::Kind::kDefinition)
    Define(record, source.Read(record.start, record.size));
  if (record.kind != Record::Kind::kMessage) return;
  FindDefinition(record.channel);
  if (IsDefined(record.channel))
    channels[record.channel].Add({record.received_ns, position, chunk});
}

void ChunkedBag::Walk() {
  ForEachRecord(chunks_.size() - 1, [this](const auto&... found) { Note(found...); });
}

bool ChunkedBag::UseIndices(const std::vector<Record>& indices) {
  const auto is_known = [this](const Record& index) { return IsDefined(index.channel); };
  if (indices.empty() || !std::ranges::all_of(indices, is_known)) return false;
  passed_over_.push_back(chunks_.size() - 1);
  const Record& chunk = chunks_.back();
  for (const Record& index : indices) {
    const std::string bytes = whole_.Read(index.start, index.size);
    for (WireReader rows(bytes); rows.left() > 0;) {
      Entry entry = ReadIndexRow(rows);
      entry.chunk = chunk.text.empty() ? kNoChunk : chunks_.size() - 1;
      entry.place += chunk.text.empty() ? chunk.start : 0;
      channels[index.channel].Add(entry);
    }
  }
  return true;
}

bool ChunkedBag::Index(uint64_t first) {
  std::vector<Record> indices;
  bool in_chunk = false;
  bool has_ended = false;
  try {
    for (uint64_t position = first; position < whole_.size() && !has_ended;) {
      const Record record = RecordAt(whole_, position);
      if (record.kind == Record::Kind::kIndex) {
        indices.push_back(record);
      } else {
        if (std::exchange(in_chunk, false) && !UseIndices(indices)) Walk();
        indices.clear();
      }
      if (record.kind == Record::Kind::kChunk && record.size > 0 && record.start <= whole_.size()) {
        chunks_.push_back(record);
        in_chunk = true;
      }
      Note(whole_, record, position, kNoChunk);
      position = record.end;
      has_ended = record.kind == Record::Kind::kEnd;
    }
  } catch (const Error&) {
    if (channels.empty() && !in_chunk) throw;
  }
  if (in_chunk) Walk();  // Its indices may be incomplete.
  return has_ended;
}

}  // namespace cairn
