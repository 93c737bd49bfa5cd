#include "io/yaml_file.h"

#include "io/number_table.h"

namespace cairn {

YAML::Node ReadYaml(const Path& path) {
  const std::string content = ReadText(path);
  std::string lines;  // yaml-cpp does not end a line at a lone CR.
  for (std::string_view text = content; !text.empty();) (lines += TakeLine(text)) += '\n';
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(lines);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1) throw LineError(path, LineOf(documents[1]), "a second document");
    return documents.empty() ? YAML::Node() : documents.front();
  } catch (const YAML::Exception& error) {
    const char* hint = lines.contains("\n\t") ? " (indent with spaces)" : "";
    throw LineError(path, error.mark.line + 1, "is not YAML: " + error.msg + hint);
  }
}

}  // namespace cairn
