#include "io/number_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace cairn {
namespace {

// A damaged first row must not pass for a header, or every later row would move up by one.
bool IsWord(std::string_view field) {
  double value = 0;
  return field.front() != '-' && field.front() != '+' && field.front() != '.' &&
         std::from_chars(field.begin(), field.end(), value).ptr == field.begin();
}

std::string_view CheckedText(const Path& path, std::string_view text) {
  if (text.contains('\0')) throw FileError(path, "is not UTF-8 text");
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

}  // namespace

std::string_view TakeLine(std::string_view& text) {
  const size_t end =
      std::find_if(text.begin(), text.end(), [](char c) { return c == '\r' || c == '\n'; }) -
      text.begin();
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end);
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

std::vector<std::string_view> SplitFields(std::string_view line) {
  constexpr std::string_view kSeparators = " \t,;|\"";
  line = line.substr(0, line.find('#'));
  std::vector<std::string_view> fields;
  for (size_t end = 0, start = 0;
       (start = line.find_first_not_of(kSeparators, end)) != std::string_view::npos;) {
    end = std::min(line.find_first_of(kSeparators, start), line.size());
    fields.push_back(line.substr(start, end - start));
  }
  return fields;
}

std::optional<double> ParseNumber(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  if (error != std::errc() || end != field.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<std::vector<double>> ParseNumbers(std::string_view line) {
  std::vector<double> values;
  for (const std::string_view field : SplitFields(line)) {
    const std::optional<double> value = ParseNumber(field);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::string ReadText(const Path& path) {
  const std::string text = ReadFile(path, size_t{1} << 20);
  return std::string(CheckedText(path, text));
}

NumberReader::NumberReader(const Path& path) : path_(path), file_(OpenFile(path)) {}

std::optional<NumberRow> NumberReader::Next() {
  while (true) {
    if (rest_.empty()) {
      if (!std::getline(file_, text_)) return std::nullopt;
      rest_ = CheckedText(path_, text_);
    }
    NumberRow row{++line_, {}};
    const std::vector<std::string_view> fields = SplitFields(TakeLine(rest_));
    if (fields.empty()) continue;
    if (!in_rows_ && IsWord(fields.front())) {
      header_.assign(fields.begin(), fields.end());
      continue;
    }
    in_rows_ = true;
    for (const std::string_view field : fields) {
      const std::optional<double> value = ParseNumber(field);
      if (!value) {
        throw LineError(path_, line_, fmt::format("'{}' is not a number", field.substr(0, 40)));
      }
      row.values.push_back(*value);
    }
    return row;
  }
}

std::vector<NumberRow> ReadColumns(const Path& path, const std::vector<std::string>& names) {
  NumberReader reader(path);
  std::vector<NumberRow> rows;
  while (std::optional<NumberRow> row = reader.Next()) rows.push_back(std::move(*row));
  std::vector<std::string> header = reader.header();
  std::transform(header.begin(), header.end(), header.begin(), Lowercase);
  std::vector<size_t> columns;
  for (const std::string& name : names) {
    columns.push_back(std::find(header.begin(), header.end(), name) - header.begin());
    if (columns.back() == header.size()) throw FileError(path, "has no column '" + name + "'");
  }
  for (NumberRow& row : rows) {
    const std::vector<double> all = std::exchange(row.values, {});
    if (all.size() != header.size()) {
      throw LineError(path, row.line,
                      fmt::format("has {} numbers for {} columns", all.size(), header.size()));
    }
    for (const size_t column : columns) row.values.push_back(all[column]);
  }
  return rows;
}

std::string Lowercase(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char c) { return std::tolower(c); });
  return text;
}

Error LineError(const Path& path, size_t line, std::string_view cause) {
  return FileError(path, fmt::format("line {}: {}", line, cause));
}

void ReadRows(const Path& path, std::span<const std::string_view> names,
              const std::function<void(std::span<const double>)>& take) {
  NumberReader reader(path);
  std::optional<NumberRow> row = reader.Next();
  if (!row) return;
  const size_t columns = row->values.size();
  std::vector<std::string> header = reader.header();
  for (std::string& name : header) name = Lowercase(name);
  std::vector<size_t> places(names.size());
  bool is_named = header.size() == columns;
  bool is_in_order = columns == names.size();
  for (size_t i = 0; i < places.size(); ++i) {
    places[i] = std::ranges::find(header, names[i]) - header.begin();
    is_named &= places[i] < header.size();
    is_in_order &= places[i] == i || places[i] == header.size();
  }
  if (!is_named && !is_in_order) {
    throw LineError(
        path, row->line,
        fmt::format("has {} numbers; the columns must be {}", columns, fmt::join(names, ",")));
  }
  std::vector<double> values(names.size());
  for (; row; row = reader.Next()) {
    if (row->values.size() != columns) {
      throw LineError(
          path, row->line,
          fmt::format("has {} numbers, and the first row has {}", row->values.size(), columns));
    }
    for (size_t i = 0; i < values.size(); ++i) values[i] = row->values[is_named ? places[i] : i];
    AboutLine(path, row->line, [&] { take(values); });
  }
}

}  // namespace cairn
