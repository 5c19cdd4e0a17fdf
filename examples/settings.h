#pragma once

#include <spoolgrad/core/error.h>

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "common/files.h"

namespace examples {

/// A JSON file of a model's folder.
class Settings {
 public:
  explicit Settings(const std::string& path, bool is_needed = true) : path_(path) {
    if (!is_needed && !std::filesystem::exists(examples::to_path(path))) return;
    try {
      values_ = nlohmann::json::parse(read_file(path));
    } catch (const nlohmann::json::exception& error) {
      SPOOLGRAD_CHECK(false, path, " is not JSON in UTF-8: ", error.what());
    }
    SPOOLGRAD_CHECK(values_.is_object(), path, " is not a JSON object");
  }

  const std::string& path() const { return path_; }
  const nlohmann::json& values() const { return values_; }
  bool has(const char* key) const { return values_.contains(key) && !values_[key].is_null(); }

  double number(const char* key) const {
    SPOOLGRAD_CHECK(has(key) && values_[key].is_number(), path_, " has no number '", key, "'");
    return values_[key];
  }
  int64_t size(const char* key, int64_t most = INT32_MAX) const {
    const double value = number(key);
    SPOOLGRAD_CHECK(value >= 1 && value <= most && value == std::floor(value), path_, " has ",
                    value, " for '", key, "', and no whole number from 1 to ", most);
    return static_cast<int64_t>(value);
  }

  /// Another value would ask for a model that the example does not build.
  void expect(const char* key, const nlohmann::json& only) const {
    SPOOLGRAD_CHECK(!has(key) || values_[key] == only, path_, " has another '", key, "' than ",
                    only, ", the only one that this example handles");
  }

 private:
  std::string path_;
  nlohmann::json values_ = nlohmann::json::object();
};

}  // namespace examples
