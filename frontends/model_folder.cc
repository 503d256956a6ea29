#include "frontends/model_folder.h"

#include <algorithm>

#include "core/error.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

fs::path followed(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) invalid("cannot follow the path: ", error.message());
  return target;
}

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

}  // namespace

fs::path ModelFolder::folder() const {
  if (model_.empty()) invalid("the model came from memory, so name the folder that has its data");
  return followed(model_.parent_path());
}

fs::path ModelFolder::file_at(const std::string& relative_path) const {
  const fs::path base = folder();
  const fs::path relative(relative_path);
  if (relative.empty() || relative.is_absolute() ||
      std::count(relative.begin(), relative.end(), "..") > 0) {
    invalid("the location must be a path inside the model's folder");
  }
  return expect_inside(base / relative);
}

// In a hub's cache the model and its data are both links into one other folder. So the data may be
// under the folder of the model as it was named, or under that of the file behind the link.
fs::path ModelFolder::expect_inside(const fs::path& path) const {
  const fs::path base = folder();
  // The system would end the path there.
  if (path.native().find('\0') != std::string::npos) invalid("the path has a NUL in it");
  fs::path target = followed(path);
  if (is_within(target, base)) return target;
  if (model_.has_filename() && is_within(target, followed(model_).parent_path())) return target;
  invalid(is_within(path.lexically_normal(), base) ? "a link" : "the path",
          " leads out of the model's folder; move the file into ", base.string());
}

}  // namespace tenon
