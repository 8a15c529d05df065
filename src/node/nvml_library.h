#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <string>

#include "base/text.h"
#include "base/time.h"
#include "node/host_root.h"
#include "node/nvml_abi.h"

namespace gpumuster::node {

/// An opened libnvidia-ml.so.1. For a child only.
class Library {
 public:
  explicit Library(void* handle) : handle_(handle) {}

  /// Any function may be missing from an older driver.
  template <class... Args>
  int call(const char* name, Args... args) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(handle_, name));
    const int code = function != nullptr ? function(args...) : nvml::kFunctionNotFound;
    showProgress();
    return code;
  }

  /// For functions that end in a buffer and its size.
  template <class... Args>
  int text(const char* name, auto& result, Args... args) const {
    std::array<char, nvml::kTextBufferSize + 1> buffer{};
    const int code = call(name, args..., buffer.data(), nvml::kTextBufferSize);
    if (code == nvml::kSuccess) result = reportText(buffer.data());
    return code;
  }

  [[nodiscard]] std::string describe(int code) const {
    const auto function = reinterpret_cast<const char* (*)(int)>(dlsym(handle_, "nvmlErrorString"));
    const char* text = function != nullptr ? function(code) : nullptr;
    return fmt::format("{} (NVML error {})", printable(text != nullptr ? text : "failed", 100), code);
  }

 private:
  // The parent takes silence for a hang.
  void showProgress() const {
    const Instant now = systemClock().now();
    if (now - shownAt_ < 20ms) return;
    shownAt_ = now;
    std::putchar('\n');
    std::fflush(stdout);
  }

  void* handle_;
  mutable Instant shownAt_;
};

}  // namespace gpumuster::node
