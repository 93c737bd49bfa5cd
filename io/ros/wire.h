#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "cairn/error.h"

namespace cairn {

// Also of a chunk in a bag, and of a cloud file.
inline constexpr size_t kMaxMessageBytes = size_t{1} << 29;

// ROS 1 packs its values, little-endian. ROS 2's CDR starts with four bytes that give the byte
// order, aligns each value to its size, and ends strings with a NUL.
enum class Encoding { kRos1, kCdr };

template <class T>
T ByteSwapped(T value) {
  auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

// The value at an offset, which must lie within the bytes.
template <class T>
T LittleEndian(std::string_view bytes, size_t offset) {
  T value{};
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

// Reading past the end throws.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes, Encoding encoding = Encoding::kRos1)
      : bytes_(bytes), is_cdr_(encoding == Encoding::kCdr) {
    if (!is_cdr_) return;
    const std::string_view header = Take(4);
    if (header[0] != 0 || static_cast<uint8_t>(header[1]) > 1) throw Error("is not plain CDR");
    is_swapped_ = header[1] == 0;
    bytes_.remove_prefix(4);
    at_ = 0;
  }

  bool is_cdr() const { return is_cdr_; }
  bool is_swapped() const { return is_swapped_; }
  size_t position() const { return at_; }
  size_t left() const { return bytes_.size() - at_; }

  std::string_view Take(size_t size) {
    if (size > left()) throw Error("is cut short");
    at_ += size;
    return bytes_.substr(at_ - size, size);
  }

  template <class T>
  T Read() {
    if (is_cdr_) Take(-at_ % sizeof(T));
    T value{};
    Take(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return is_swapped_ ? ByteSwapped(value) : value;
  }

  std::string_view Bytes() { return Take(Read<uint32_t>()); }
  std::string_view String() {
    const std::string_view text = Bytes();
    return is_cdr_ ? text.substr(0, text.find('\0')) : text;
  }

 private:
  std::string_view bytes_;
  size_t at_ = 0;
  bool is_cdr_;
  bool is_swapped_ = false;
};

class WireWriter {
 public:
  explicit WireWriter(Encoding encoding) : is_cdr_(encoding == Encoding::kCdr) {
    if (is_cdr_) bytes_.assign("\0\1\0\0", 4);
  }

  bool is_cdr() const { return is_cdr_; }

  template <class T, class... Values>
  WireWriter& Write(Values... values) {
    if (is_cdr_) bytes_.append((4 - bytes_.size()) % sizeof(T), '\0');
    const std::array<T, sizeof...(values)> all = {static_cast<T>(values)...};
    return Append({reinterpret_cast<const char*>(all.data()), sizeof all});
  }

  WireWriter& Append(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }
  WireWriter& Bytes(std::string_view bytes) { return Write<uint32_t>(bytes.size()).Append(bytes); }
  WireWriter& String(std::string_view text) {
    return is_cdr_ ? Write<uint32_t>(text.size() + 1).Append(text).Write<char>(0) : Bytes(text);
  }

  std::string Finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
  bool is_cdr_;
};

}  // namespace cairn
