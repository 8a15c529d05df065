// libFuzzer's way into the target that FUZZ_TARGET names.

#include <sanitizer/common_interface_defs.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "targets.h"

namespace {

using gpumuster::fuzz::kTargets;
using gpumuster::fuzz::Target;

const Target* chosen = nullptr;

// Standard error is closed against the product's warnings, but the sanitizers keep a copy of it.
[[noreturn]] void reportException() {
  try {
    if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    __sanitizer_report_error_summary(error.what());
  } catch (...) {
    __sanitizer_report_error_summary("an exception of the project's own was not caught");
  }
  std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("FUZZ_TARGET");
  chosen = std::ranges::find(kTargets, name != nullptr ? name : "", &Target::name);
  if (chosen == kTargets.end()) {
    std::fputs("Set FUZZ_TARGET to one of the targets in tests/fuzz/targets.h\n", stderr);
    std::exit(2);
  }
  std::set_terminate(reportException);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
