#pragma once

#include <string>
#include <string_view>

namespace gpumuster {

/// A directory that lasts as long as the object.
class TempTree {
 public:
  TempTree();
  TempTree(const TempTree&) = delete;
  ~TempTree();
  /// Returns the file's path.
  std::string write(const std::string& relative, std::string_view content) const;
  void link(const std::string& relative, const std::string& target) const;
  void remove(const std::string& relative) const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace gpumuster
