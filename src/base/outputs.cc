#include "base/outputs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <atomic>
#include <filesystem>
#include <list>
#include <optional>

#include "base/descriptor.h"

namespace gpumuster {
namespace {

struct ReservedOutput {
  dev_t device;
  ino_t inode;
  std::string refusal;
  std::atomic<bool> isInput = false;
};

std::list<ReservedOutput>& reservedOutputs() {
  static std::list<ReservedOutput> outputs;
  return outputs;
}

// Where a chain of links ends, whether or not a file is there. Null if it leads through /proc, as /dev/stdout does:
// such a link stands for an open descriptor, and not for a name.
std::optional<std::filesystem::path> finalName(std::filesystem::path path) {
  constexpr int kMaxLinks = 40;
  for (int links = 0; links <= kMaxLinks; ++links) {
    std::error_code isNoLink;
    const std::filesystem::path target = std::filesystem::read_symlink(path, isNoLink);
    if (isNoLink) return path;
    if (struct statfs system{};
        statfs((path.parent_path() / ".").c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
      break;
    path = path.parent_path() / target;
  }
  return std::nullopt;
}

bool writeWhole(const Descriptor& file, std::string_view bytes) {
  while (file && !bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return static_cast<bool>(file);
}

}  // namespace

void reserveOutput(const struct stat& file, std::string refusal) {
  if (S_ISREG(file.st_mode)) reservedOutputs().emplace_back(file.st_dev, file.st_ino, std::move(refusal));
}

Result<> checkInput(const struct stat& file) {
  for (ReservedOutput& output : reservedOutputs()) {
    if (output.device != file.st_dev || output.inode != file.st_ino) continue;
    output.isInput = true;
    return invalid("{}", output.refusal);
  }
  return {};
}

Result<> checkOutputs() {
  for (const ReservedOutput& output : reservedOutputs()) {
    if (output.isInput) return invalid("{}", output.refusal);
  }
  return {};
}

Result<> replaceFile(const std::string& path, std::string_view bytes) {
  TRY(checkOutputs());
  const auto failure = [&] { return invalid("cannot write {}: {}", path, errnoText(errno)); };
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  // That includes a link which the kernel forbids this user to follow.
  if (!exists && errno != ENOENT) return failure();

  const auto target = exists && !S_ISREG(status.st_mode) ? std::nullopt : finalName(path);
  if (!target) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    return writeWhole(file, bytes) ? Result<>() : failure();
  }
  std::string draft = target->parent_path() / ".gpumuster-XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (writeWhole(file, bytes) && fsync(file.get()) == 0 && rename(draft.c_str(), target->c_str()) == 0) return {};
  const Error error = failure();
  if (file) unlink(draft.c_str());
  return error;
}

}  // namespace gpumuster
