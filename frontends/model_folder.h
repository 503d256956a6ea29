// The files that a model may name: those in its own folder.
#pragma once

#include <filesystem>
#include <string>

namespace tenon {

class ModelFolder {
 public:
  // The path of a model's file, or of a folder with a '/' at its end. It is empty for a model that
  // came from memory alone, which may then name nothing.
  explicit ModelFolder(const std::filesystem::path& model)
      : model_(model.empty() ? model : std::filesystem::absolute(model)) {}

  // Both give the file with links followed, and throw if that is outside.
  std::filesystem::path file_at(const std::string& relative_path) const;
  std::filesystem::path expect_inside(const std::filesystem::path& path) const;

 private:
  std::filesystem::path folder() const;

  std::filesystem::path model_;
};

}  // namespace tenon
