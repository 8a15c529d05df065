#include "inputs.h"

#include <filesystem>
#include <fstream>

#include "base/files.h"
#include "base/text.h"
#include "invariants.h"

namespace gpumuster::fuzz {
namespace {

struct ScratchDirectory {
  std::string path = std::filesystem::temp_directory_path() / "gpumuster-fuzz-XXXXXX";

  ScratchDirectory() { require(mkdtemp(path.data()) != nullptr, "a temporary directory can be made"); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

void dispatch(std::string_view bytes, std::initializer_list<Target> parts) {
  const auto [name, rest] = cut(bytes, "\n");
  for (const Target& part : parts) {
    if (part.name == name) part.run(rest);
  }
}

std::vector<std::string_view> piecesOf(std::string_view bytes) {
  std::vector<std::string_view> pieces;
  while (!bytes.empty()) {
    pieces.push_back(bytes.substr(0, 1 + (static_cast<unsigned char>(bytes.front()) + bytes.size()) % 7));
    bytes.remove_prefix(pieces.back().size());
  }
  return pieces;
}

Sections sectionsOf(std::string_view bytes) {
  Sections sections;
  for (bytes = cut(bytes, "== ").second; !bytes.empty();) {
    const auto [section, rest] = cut(bytes, "\n== ");
    sections.insert(cut(section, "\n"));
    bytes = rest;
  }
  return sections;
}

std::string readSeed(std::string_view name) { return readFile(fmt::format("{}/{}", FUZZ_SEEDS_DIR, name)).value(); }

std::string scratchPath(std::string_view relative) {
  static const ScratchDirectory directory;
  return fmt::format("{}/{}", directory.path, relative);
}

std::string writeScratch(std::string_view relative, std::string_view content) {
  std::string path = scratchPath(relative);
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  require(static_cast<bool>(std::ofstream(path) << content << std::flush), "a temporary file can be written");
  return path;
}

}  // namespace gpumuster::fuzz
