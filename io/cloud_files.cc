#include "io/cloud_files.h"

#include <fmt/core.h>
#include <lzf.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "io/number_table.h"
#include "io/point_table.h"
#include "io/ros/wire.h"

namespace cairn {
namespace {

using Words = std::vector<std::string_view>;

// Binary data may begin with a line end of its own, so exactly one is taken.
Words TakeHeaderLine(std::string_view& file) {
  const size_t end = file.find('\n');
  if (end > 1 << 16) throw Error("has no complete header");
  std::string_view line = file.substr(0, end);
  file.remove_prefix(end + 1);
  return SplitFields(TakeLine(line));
}

size_t CountOf(const Words& words, size_t at) {
  const std::optional<double> value = at < words.size() ? ParseNumber(words[at]) : std::nullopt;
  if (!value || *value < 0 || *value > UINT32_MAX) throw Error("has a header that lacks a number");
  return static_cast<size_t>(*value);
}

// `columns` tells where each field stands in a row.
void DecodeText(std::string_view text, PointTable table, const std::vector<size_t>& columns,
                Scan& scan) {
  CheckPointCount(table.width);
  std::vector<double> values;
  while (!text.empty() && values.size() < table.width * columns.size()) {
    const Words words = SplitFields(TakeLine(text));
    if (words.empty()) continue;
    for (const size_t column : columns) {
      const std::string_view word = column < words.size() ? words[column] : "";
      if (std::from_chars(word.begin(), word.end(), values.emplace_back()).ec != std::errc()) {
        throw Error(fmt::format("point {} lacks a number", (values.size() - 1) / columns.size()));
      }
    }
  }
  for (size_t i = 0; i < table.fields.size(); ++i) {
    table.fields[i] = {table.fields[i].name, i * sizeof(double), FieldType::kFloat64};
  }
  table.step = columns.size() * sizeof(double);
  table.data = AsBytes(values);
  DecodePointTable(table, scan);
}

FieldType TypeNamed(const std::string& name) {
  using enum FieldType;
  static const std::map<std::string, FieldType> types = {
      {"i1", kInt8},         {"char", kInt8},     {"int8", kInt8},      {"u1", kUint8},
      {"uchar", kUint8},     {"uint8", kUint8},   {"i2", kInt16},       {"short", kInt16},
      {"int16", kInt16},     {"u2", kUint16},     {"ushort", kUint16},  {"uint16", kUint16},
      {"i4", kInt32},        {"int", kInt32},     {"int32", kInt32},    {"u4", kUint32},
      {"uint", kUint32},     {"uint32", kUint32}, {"f4", kFloat32},     {"float", kFloat32},
      {"float32", kFloat32}, {"f8", kFloat64},    {"double", kFloat64}, {"float64", kFloat64},
      {"i8", kInt64},        {"u8", kUint64}};
  const auto found = types.find(Lowercase(name));
  if (found == types.end()) throw Error(fmt::format("has a field of the unknown type '{}'", name));
  return found->second;
}

void AddField(std::string_view name, const std::string& type, size_t count, PointTable& table) {
  if (table.fields.size() == kMostFields || count == 0 || count > 1 << 16)
    throw Error("has too many fields");
  table.fields.push_back({std::string(name), table.step, TypeNamed(type)});
  table.step += count * SizeOf(table.fields.back().type);
}

// LZF of one field after another, each for all points.
void DecodeCompressed(std::string_view body, PointTable table, Scan& scan) {
  constexpr size_t kBestRatio = 100;
  WireReader reader(body);
  const auto packed_size = reader.Read<uint32_t>();
  const auto size = reader.Read<uint32_t>();
  const std::string_view packed = reader.Take(packed_size);
  if (size != table.width * table.step || size > kBestRatio * packed_size ||
      size > kMaxMessageBytes) {
    throw Error("has compressed data of the wrong size");
  }
  std::string data(size, '\0');
  if (size > 0 && lzf_decompress(packed.data(), packed_size, data.data(), size) != size) {
    throw Error("has damaged compressed data");
  }
  for (size_t i = 0; i < table.fields.size(); ++i) {
    PointField& field = table.fields[i];
    field.step =
        (i + 1 < table.fields.size() ? table.fields[i + 1].offset : table.step) - field.offset;
    field.offset *= table.width;
  }
  table.data = data;
  DecodePointTable(table, scan);
}

}  // namespace

void DecodePcd(std::string_view file, Scan& scan) {
  std::map<std::string, Words> header;
  while (!header.contains("data")) {
    const Words words = TakeHeaderLine(file);
    if (header.size() > kMostFields) throw Error("is no PCD file");
    if (!words.empty()) header[Lowercase(std::string(words[0]))] = {words.begin() + 1, words.end()};
  }
  const Words& names = header["fields"];
  if (names.empty() || header["type"].size() != names.size() ||
      header["size"].size() != names.size()) {
    throw Error("has a header whose FIELDS, SIZE and TYPE don't match");
  }
  PointTable table;
  std::vector<size_t> columns = {0};
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t count = header.contains("count") ? CountOf(header["count"], i) : 1;
    AddField(names[i], fmt::format("{}{}", header["type"][i], header["size"][i]), count, table);
    columns.push_back(columns.back() + count);
  }
  columns.pop_back();
  table.width = header.contains("points")
                    ? CountOf(header["points"], 0)
                    : CountOf(header["width"], 0) * CountOf(header["height"], 0);
  CheckPointCount(table.width);
  const std::string form = header["data"].empty() ? "" : Lowercase(std::string(header["data"][0]));
  if (form == "ascii") return DecodeText(file, table, columns, scan);
  if (form == "binary_compressed") return DecodeCompressed(file, table, scan);
  if (form != "binary") throw Error(fmt::format("has DATA of the unknown kind '{}'", form));
  table.data = file;
  DecodePointTable(table, scan);
}

void DecodePly(std::string_view file, Scan& scan) {
  if (TakeHeaderLine(file) != Words{"ply"}) throw Error("is no PLY file");
  PointTable table;
  std::vector<size_t> columns;
  std::string_view form;
  bool in_vertex = false;
  for (Words words; words = TakeHeaderLine(file), words != Words{"end_header"};) {
    if (words.size() < 3) continue;
    if (words[0] == "format") form = words[1];
    if (words[0] == "element") {
      in_vertex = words[1] == "vertex";
      if (in_vertex) table.width = CountOf(words, 2);
      if (!in_vertex && columns.empty() && CountOf(words, 2) > 0) {
        throw Error("has other elements before its vertices");
      }
    } else if (words[0] == "property" && in_vertex) {
      AddField(words[2], std::string(words[1]), 1, table);
      columns.push_back(columns.size());
    }
  }
  if (form == "ascii") return DecodeText(file, table, columns, scan);
  table.is_big_endian = form == "binary_big_endian";
  if (!table.is_big_endian && form != "binary_little_endian") throw Error("has an unknown format");
  table.data = file;
  DecodePointTable(table, scan);
}

}  // namespace cairn
