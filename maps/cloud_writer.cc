#include "maps/cloud_writer.h"

#include <fmt/format.h>

#include <utility>

#include "io/number_table.h"
#include "semantics/classes.h"

namespace cairn {

CloudWriter::CloudWriter(const Path& path, std::vector<std::string> fields)
    : is_ply_(Lowercase(path.extension()) == ".ply"), fields_(std::move(fields)), file_(path) {
  fields_.insert(fields_.begin(), {"x", "y", "z"});
  file_.Write(Header());
}

std::string CloudWriter::Header() const {
  const std::string padding((is_ply_ ? 1 : 2) * (20 - std::to_string(count_).size()), '.');
  if (is_ply_) {
    return fmt::format(
        "ply\nformat binary_little_endian 1.0\ncomment Cairn{}\nelement vertex {}\n"
        "property float {}\nproperty uchar red\nproperty uchar green\nproperty uchar blue\n"
        "property uint label\nend_header\n",
        padding, count_, fmt::join(fields_, "\nproperty float "));
  }
  const auto each = [&](const char* word) {
    return fmt::to_string(fmt::join(std::vector(fields_.size() + 1, word), " "));
  };
  return fmt::format(
      "# Cairn{0}\nVERSION 0.7\nFIELDS {1} rgb label\nSIZE {2} 4\nTYPE {3} U\nCOUNT {4} 1\n"
      "WIDTH {5}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {5}\nDATA binary\n",
      padding, fmt::join(fields_, " "), each("4"), each("F"), each("1"), count_);
}

void CloudWriter::Add(const Eigen::Vector3f& position, std::span<const float> values,
                      uint16_t label) {
  const auto append = [this](const void* bytes, size_t size) {
    rows_.append(static_cast<const char*>(bytes), size);
  };
  append(position.data(), sizeof position);
  append(values.data(), values.size_bytes());
  const uint32_t colour = is_ply_ ? __builtin_bswap32(ColourOf(label) << 8) : ColourOf(label);
  append(&colour, is_ply_ ? 3 : 4);
  const uint32_t id = label;
  append(&id, sizeof id);
  ++count_;
  if (rows_.size() < 1 << 20) return;
  file_.Write(rows_);
  rows_.clear();
}

void CloudWriter::Finish() {
  file_.Write(rows_);
  file_.Restart(Header());
  file_.Finish();
}

}  // namespace cairn
