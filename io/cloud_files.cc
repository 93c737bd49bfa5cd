#include "io/cloud_files.h"

#include <fmt/format.h>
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

// What a header says.
struct CloudLayout {
  enum class Form { kText, kBinary, kCompressed };

  PointTable table;
  std::vector<size_t> columns;  // Where each field stands in a row of text.
  Form form = Form::kBinary;
};

void ParseRow(std::string_view line, const CloudLayout& layout, size_t points_before,
              std::vector<double>& values) {
  const Words words = SplitFields(line);
  if (words.empty()) return;
  for (const size_t column : layout.columns) {
    const std::string_view word = column < words.size() ? words[column] : "";
    if (std::from_chars(word.begin(), word.end(), values.emplace_back()).ec != std::errc()) {
      throw Error(fmt::format("point {} lacks a number",
                              points_before + (values.size() - 1) / layout.columns.size()));
    }
  }
}

PointTable TableOfRows(PointTable table, const std::vector<double>& values) {
  for (size_t i = 0; i < table.fields.size(); ++i) {
    table.fields[i] = {table.fields[i].name, i * sizeof(double), FieldType::kFloat64};
  }
  table.step = table.fields.size() * sizeof(double);
  table.data = AsBytes(values);
  return table;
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
PointTable Decompressed(std::string_view body, PointTable table, size_t most_bytes,
                        std::string& data) {
  constexpr size_t kBestRatio = 100;
  WireReader reader(body);
  const auto packed_size = reader.Read<uint32_t>();
  const auto size = reader.Read<uint32_t>();
  const std::string_view packed = reader.Take(packed_size);
  if (size != table.width * table.step || size > kBestRatio * packed_size || size > most_bytes) {
    throw Error("has compressed data of the wrong size");
  }
  data.resize(size);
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
  return table;
}

CloudLayout TakePcdHeader(std::string_view& file) {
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
  const std::string form = header["data"].empty() ? "" : Lowercase(std::string(header["data"][0]));
  if (form == "ascii") return {table, columns, CloudLayout::Form::kText};
  if (form == "binary_compressed") return {table, columns, CloudLayout::Form::kCompressed};
  if (form != "binary") throw Error(fmt::format("has DATA of the unknown kind '{}'", form));
  return {table, columns};
}

CloudLayout TakePlyHeader(std::string_view& file) {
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
  if (form == "ascii") return {table, columns, CloudLayout::Form::kText};
  table.is_big_endian = form == "binary_big_endian";
  if (!table.is_big_endian && form != "binary_little_endian") throw Error("has an unknown format");
  return {table, columns};
}

void DecodeBody(std::string_view body, CloudLayout layout, Scan& scan) {
  CheckPointCount(layout.table.width);
  if (layout.form == CloudLayout::Form::kText) {
    std::vector<double> values;
    while (!body.empty() && values.size() < layout.table.width * layout.columns.size())
      ParseRow(TakeLine(body), layout, 0, values);
    DecodePointTable(TableOfRows(layout.table, values), scan);
  } else if (layout.form == CloudLayout::Form::kCompressed) {
    std::string data;
    DecodePointTable(Decompressed(body, layout.table, kMaxMessageBytes, data), scan);
  } else {
    layout.table.data = body;
    DecodePointTable(layout.table, scan);
  }
}

constexpr size_t kPartBytes = size_t{16} << 20;

Error CutShort(size_t points, size_t promised) {
  return Error(fmt::format("is cut short: it holds {} of {} points", points, promised));
}

// Calls `next(first, count)` for the table of each part in turn.
template <class Next>
void ReadParts(size_t points, size_t point_bytes, const Next& next, const CloudSink& take) {
  if (points == 0 || point_bytes == 0) throw Error("has no points");
  const size_t most = kPartBytes / std::max<size_t>(point_bytes, 16) + 1;
  CloudPart part;
  for (size_t first = 0; first < points; first += most) {
    const size_t count = std::min(most, points - first);
    PointTable table = next(first, count);
    table.width = count;
    DecodePointTable(table, part);
    take(part, static_cast<double>(first + count) / static_cast<double>(points));
  }
}

void ReadRows(std::istream& file, const CloudLayout& layout, const CloudSink& take) {
  const size_t columns = layout.columns.size();
  std::vector<double> values;
  std::string line;
  const auto next = [&](size_t first, size_t count) {
    values.clear();
    while (values.size() < count * columns) {
      if (!std::getline(file, line))
        throw CutShort(first + values.size() / columns, layout.table.width);
      std::string_view rest = line;
      ParseRow(TakeLine(rest), layout, first, values);
    }
    return TableOfRows(layout.table, values);
  };
  ReadParts(layout.table.width, columns * sizeof(double), next, take);
}

// LZF is one block, which has to fit in memory.
void ReadCompressed(const Path& path, size_t header_bytes, const PointTable& table,
                    const CloudSink& take) {
  constexpr size_t kMostBytes = size_t{1} << 31;
  if (table.width * table.step > kMostBytes)
    throw Error("holds over 2 GB as binary_compressed; save it as binary");
  std::string data;
  const PointTable whole =
      Decompressed(std::string_view(ReadFile(path, 2 * kMostBytes)).substr(header_bytes), table,
                   kMostBytes, data);
  const auto next = [&](size_t first, size_t /*count*/) {
    PointTable part = whole;
    for (PointField& field : part.fields) field.offset += first * field.step;
    return part;
  };
  ReadParts(table.width, table.step, next, take);
}

}  // namespace

void DecodePcd(std::string_view file, Scan& scan) {
  const CloudLayout layout = TakePcdHeader(file);
  DecodeBody(file, layout, scan);
}

void DecodePly(std::string_view file, Scan& scan) {
  const CloudLayout layout = TakePlyHeader(file);
  DecodeBody(file, layout, scan);
}

void ReadRecords(std::istream& file, PointTable table, const CloudSink& take) {
  std::string data;
  const auto next = [&](size_t first, size_t count) {
    data.resize(count * table.step);
    if (!file.read(data.data(), std::ssize(data)))
      throw CutShort(first + file.gcount() / table.step, table.width);
    table.data = data;
    return table;
  };
  ReadParts(table.width, table.step, next, take);
}

void ReadCloudFile(const Path& path, const CloudSink& take) {
  std::ifstream file = OpenFile(path);
  std::string start(1 << 20, '\0');
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  AboutFile(path, [&] {
    if (start.empty()) throw Error("is empty");
    std::string_view rest = start;
    const CloudLayout layout =
        Lowercase(path.extension()) == ".ply" ? TakePlyHeader(rest) : TakePcdHeader(rest);
    file.clear();
    file.seekg(std::ssize(start) - std::ssize(rest));
    if (layout.form == CloudLayout::Form::kText) return ReadRows(file, layout, take);
    if (layout.form == CloudLayout::Form::kBinary) return ReadRecords(file, layout.table, take);
    ReadCompressed(path, start.size() - rest.size(), layout.table, take);
  });
}

}  // namespace cairn
