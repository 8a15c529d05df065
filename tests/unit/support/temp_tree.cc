#include "temp_tree.h"

#include <filesystem>
#include <fstream>

namespace gpumuster {

namespace fs = std::filesystem;

TempTree::TempTree() : path_(fs::temp_directory_path() / "gpumuster-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TempTree::~TempTree() { fs::remove_all(path_); }

std::string TempTree::write(const std::string& relative, std::string_view content) const {
  const fs::path file = fs::path(path_) / relative;
  fs::create_directories(file.parent_path());
  std::ofstream(file) << content;
  return file;
}

void TempTree::link(const std::string& relative, const std::string& target) const {
  const fs::path file = fs::path(path_) / relative;
  fs::create_directories(file.parent_path());
  fs::create_symlink(target, file);
}

void TempTree::remove(const std::string& relative) const { fs::remove_all(fs::path(path_) / relative); }

}  // namespace gpumuster
