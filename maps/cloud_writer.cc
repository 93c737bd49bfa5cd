#include "maps/cloud_writer.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "io/number_table.h"

namespace cairn {

CloudWriter::CloudWriter(const Path& path, std::vector<std::string> fields, bool is_precise)
    : is_ply_(Lowercase(path.extension()) == ".ply"),
      is_precise_(is_precise),
      fields_(std::move(fields)),
      file_(path) {
  file_.Write(Header());
}

std::string CloudWriter::Header() const {
  constexpr size_t kSlack = 100;
  const auto each = [&](const char* word) {
    std::string words;
    for (const std::string& field : fields_) words += fmt::format(fmt::runtime(word), field);
    return words;
  };
  const std::string count = std::to_string(count_);
  if (is_ply_) {
    const std::string faces =
        triangles_ == 0
            ? ""
            : fmt::format("element face {}\nproperty list uchar int vertex_indices\n", triangles_);
    // Open3D's tensor reader drops a property of type uint.
    return fmt::format(
        "ply\nformat binary_little_endian 1.0\ncomment Cairn{0}\nelement vertex {1}\n"
        "property {2} x\nproperty {2} y\nproperty {2} z\n{3}"
        "property uchar red\nproperty uchar green\nproperty uchar blue\n"
        "property int label\n{4}end_header\n",
        std::string(kSlack - count.size() - faces.size(), '.'), count,
        is_precise_ ? "double" : "float", each("property float {}\n"), faces);
  }
  return fmt::format(
      "# Cairn{0}\nVERSION 0.7\nFIELDS x y z {1}rgb label\nSIZE {2} {2} {2} {3}4 4\n"
      "TYPE F F F {4}F U\nCOUNT 1 1 1 {5}1 1\n"
      "WIDTH {6}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {6}\nDATA binary\n",
      std::string(kSlack - 2 * count.size(), '.'), each("{} "), is_precise_ ? 8 : 4, each("4 "),
      each("F "), each("1 "), count);
}

void CloudWriter::Append(const void* bytes, size_t size) {
  rows_.append(static_cast<const char*>(bytes), size);
  if (rows_.size() < 1 << 20) return;
  file_.Write(rows_);
  rows_.clear();
}

void CloudWriter::Add(const Eigen::Vector3d& position, std::span<const float> values,
                      uint16_t label, uint32_t rgb) {
  if (is_precise_) {
    Append(position.data(), sizeof position);
  } else {
    const Eigen::Vector3f rounded = position.cast<float>();
    Append(rounded.data(), sizeof rounded);
  }
  if (!values.empty()) Append(values.data(), values.size_bytes());
  const uint32_t colour = is_ply_ ? std::byteswap(rgb << 8) : rgb;
  Append(&colour, is_ply_ ? 3 : 4);
  const uint32_t id = label;
  Append(&id, sizeof id);
  ++count_;
}

void CloudWriter::AddTriangle(const std::array<int32_t, 3>& corners) {
  Append("\3", 1);
  Append(corners.data(), sizeof corners);
  ++triangles_;
}

void CloudWriter::Finish() {
  file_.Write(rows_);
  file_.Restart(Header());
  file_.Finish();
}

}  // namespace cairn
