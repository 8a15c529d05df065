#include "cmd/common/process.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <span>

#include "base/log.h"
#include "base/memory_limit.h"
#include "base/outputs.h"
#include "base/text.h"

namespace gpumuster::cmd {
namespace {

// Much of what starting has touched is not needed again: the loader's tables, initialisers and the parsing of flags.
// The pages are clean, so those that are needed come back from the file.
int unmapReadOnlySegments(dl_phdr_info* object, std::size_t /*size*/, void* /*context*/) {
  const auto pageSize = static_cast<ElfW(Addr)>(getpagesize());
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const ElfW(Addr) start = object->dlpi_addr + segment.p_vaddr;
    // A page that is shared with another segment stays.
    const ElfW(Addr) first = (start + pageSize - 1) / pageSize * pageSize;
    const ElfW(Addr) end = (start + segment.p_memsz) / pageSize * pageSize;
    if (end > first) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
  }
  return 0;
}

sigset_t terminationSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

int exitStatus(const Result<>& outcome) {
  if (outcome) return 0;
  const Error& error = outcome.error();
  log::write(log::Level::Error, error.message);
  return error.kind == ErrorKind::Invalid || error.kind == ErrorKind::Unconfigured ? kExitBadUsage : kExitUnknown;
}

void reserveStandardOutput() {
  if (struct stat status{}; fstat(STDOUT_FILENO, &status) == 0)
    reserveOutput(status, "standard output goes to a file that is also an input; put another name after the > or >>");
}

void exitWhenOutOfMemory(const std::string& inputs) {
  // It is made now, while there is memory for it.
  static const std::string message = fmt::format("error: {} is too large for {}; raise that, or give a part of it\n",
                                                 printable(inputs), MemoryLimit::now().text());
  static const std::terminate_handler otherwise = std::set_terminate([] {
    try {
      if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::bad_alloc&) {
      std::fputs(message.c_str(), stderr);
      std::_Exit(kExitBadUsage);
    } catch (...) {
      otherwise();
    }
    otherwise();
  });
}

Result<> print(std::string_view text) {
  TRY(checkOutputs());
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  // A reader such as `head` may stop early.
  if (!written && errno != EPIPE) return invalid("cannot write the output: {}", errnoText(errno));
  return {};
}

void becomeDaemon() {
  const sigset_t signals = terminationSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The threads mostly wait, and even a second arena holds on to a tenth more memory than is in use.
  mallopt(M_ARENA_MAX, 1);
  // Some container runtimes allow 1,024 by default, which clients could use up and leave none for the API server.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 16384));
    setrlimit(RLIMIT_NOFILE, &files);
  }
  log::showTimestamps();
}

void waitForTermination() {
  const sigset_t signals = terminationSignals();
  int received = 0;
  sigwait(&signals, &received);
  log::info("stopping");
}

void economizeOnMemory(int slackBytes) {
  // By default glibc raises both to fit the largest block that was freed, and then keeps that much.
  mallopt(M_MMAP_THRESHOLD, slackBytes);
  mallopt(M_TRIM_THRESHOLD, slackBytes);
  mallopt(M_TOP_PAD, 0);
  dl_iterate_phdr(unmapReadOnlySegments, nullptr);
}

}  // namespace gpumuster::cmd
