#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <type_traits>
#include <vector>

namespace cairn {

// A nameless file in TMPDIR or /var/tmp, for what would otherwise fill the memory. Threads may read
// at once.
class Spool {
 public:
  size_t size() const { return size_; }
  void Clear() { size_ = 0; }

  void Append(const void* data, size_t bytes);
  // Advances `offset`.
  void Read(size_t& offset, void* data, size_t bytes) const;

  // For plain values, and lists of them.
  template <class T>
  void Put(const T& value) {
    static_assert(std::is_trivially_destructible_v<T>);
    Append(&value, sizeof value);
  }
  template <class T>
  void Put(const std::vector<T>& values) {
    Put(values.size());
    Append(values.data(), values.size() * sizeof(T));
  }
  template <class T>
  void Get(size_t& offset, T& value) const {
    Read(offset, &value, sizeof value);
  }
  template <class T>
  void Get(size_t& offset, std::vector<T>& values) const {
    size_t count = 0;
    Get(offset, count);
    values.resize(count);
    Read(offset, values.data(), count * sizeof(T));
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  size_t size_ = 0;
};

}  // namespace cairn
