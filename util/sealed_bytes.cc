#include "util/sealed_bytes.h"

#include <fmt/format.h>
#include <zlib.h>

#include <cstring>

#include "cairn/error.h"

namespace cairn {

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string SealedWriter::Sealed(const Seal& seal) const {
  SealedWriter head;
  head.Put(seal.version);
  head.Put(Checksum(body_));
  return std::string(seal.magic) + head.body_ + body_;
}

SealedReader::SealedReader(std::string_view bytes, const Seal& seal)
    : rest_(bytes), name_(seal.name) {
  if (!rest_.starts_with(seal.magic)) throw Error(fmt::format("is not a Cairn {}", name_));
  rest_.remove_prefix(seal.magic.size());
  if (const uint32_t version = Take(); version != seal.version) {
    throw Error(
        fmt::format("the {} has version {}; this Cairn reads {}", name_, version, seal.version));
  }
  if (const uint32_t checksum = Take(); checksum != Checksum(rest_)) {
    throw Error(fmt::format("the {} is damaged: its checksum is wrong", name_));
  }
}

uint32_t SealedReader::Take() {
  uint32_t value = 0;
  std::memcpy(&value, TakeBytes(sizeof value).data(), sizeof value);
  return value;
}

std::string_view SealedReader::TakeBytes(size_t size) {
  if (size > rest_.size()) throw Error(fmt::format("the {} is damaged: it is cut short", name_));
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

}  // namespace cairn
