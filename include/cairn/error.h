#pragma once

#include <stdexcept>
#include <string>

namespace cairn {

// The one exception that the library throws. Its message is a single line.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    kInput,   // The caller can fix it: a file, an option or an argument is wrong.
    kSystem,  // Anything else, such as a full disk.
  };

  explicit Error(const std::string& message, Kind kind = Kind::kInput)
      : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace cairn
