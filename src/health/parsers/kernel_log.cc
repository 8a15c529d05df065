#include <map>

#include "base/text.h"
#include "health/log_digest.h"
#include "health/log_line.h"
#include "health/parsers/captures.h"
#include "health/parsers/lines.h"

namespace gpumuster::health {
namespace {

constexpr std::size_t kMaxHosts = 10'000;

bool isKernelLog(std::string_view text) {
  // A clean excerpt has only its stamps to show what it is.
  int lines = 0;
  int stamped = 0;
  for (std::string_view rest = headOf(text); !rest.empty();) {
    const std::string_view raw = takeLine(rest);
    const LogLine line = splitLogLine(raw);
    if (readLogMessage(line.message) || line.message.starts_with("NVRM: ") || raw.starts_with("-- No entries"))
      return true;
    if (raw.empty() || raw.starts_with(' ')) continue;
    ++lines;
    const bool isSyslog = raw.size() > 16 && raw[3] == ' ' && raw[9] == ':' && raw[12] == ':';
    stamped += isSyslog || (line.time() && !line.message.empty()) ? 1 : 0;
  }
  return stamped > 0 && 3 * stamped >= lines;
}

// Without stamps, the driver's messages may begin only far into the file.
bool hasBareMessage(std::string_view text) { return contains(text, "\nNVRM: ") || contains(text, "\namdgpu 0"); }

std::string withoutColours(std::string_view line) {
  std::string plain;
  for (std::size_t start = 0; (start = line.find("\x1b[")) != std::string_view::npos;) {
    plain += line.substr(0, start);
    const std::size_t end = std::min(line.find_first_not_of("0123456789;", start + 2), line.size() - 1);
    if (line[end] != 'm') plain += line.substr(start, end + 1 - start);
    line.remove_prefix(end + 1);
  }
  return plain.append(line);
}

// As 'journalctl -r' writes it. Read in that order, a boot would end the faults that came after it.
bool isNewestFirst(std::string_view text) {
  int rises = 0;
  std::optional<WallTime> previous;
  for (std::string_view rest = headOf(text); !rest.empty();) {
    const auto time = splitLogLine(takeLine(rest)).time();
    if (!time || !isDate(*time)) continue;
    if (previous && time != previous) rises += time > previous ? 1 : -1;
    previous = time;
  }
  return rises < 0;
}

std::string_view takeLastLine(std::string_view& text) {
  const std::size_t end = text.rfind('\n');
  std::string_view line = text.substr(end + 1);
  text = text.substr(0, end == std::string_view::npos ? 0 : end);
  return takeLine(line);
}

class LogReader {
 public:
  Result<> add(std::string_view raw) {
    if (!pending_.empty()) return continueProbeMessage(raw);
    const LogLine line = splitLogLine(raw);
    if (line.isForeign) return {};
    if (line.message.starts_with("NVRM: The NVIDIA GPU ") && !contains(line.message, "\\x0a")) {
      pending_ = raw;
      pendingLines_ = 0;
      return {};
    }
    return fold(raw, line);
  }

  HealthSamples finish(std::string_view lastLine) && {
    const WallTime end = splitLogLine(lastLine).time().value_or(latest_);
    if (hosts_.size() > 1 && hosts_.contains("") && hosts_[""].incidents.empty() && hosts_[""].cards.empty())
      hosts_.erase("");
    if (hosts_.empty()) hosts_[std::string(splitLogLine(lastLine).host)];
    HealthSamples all;
    for (auto& [host, digest] : hosts_) {
      HealthSample& one = all.emplace_back(HealthSample{.log = std::move(digest), .asOf = std::max(end, latest_)});
      if (!host.empty()) one.hostNames = {printable(host, 253)};
    }
    return all;
  }

 private:
  // The driver says in three lines that a card was gone when it was probed.
  Result<> continueProbeMessage(std::string_view raw) {
    const bool isGone = contains(raw, "NVRM: fallen off the bus");
    if (!isGone && ++pendingLines_ < 2 && contains(raw, "NVRM: (PCI ID")) return {};
    const std::string whole = std::exchange(pending_, {}) + (isGone ? " has fallen off the bus" : "");
    TRY(fold(whole, splitLogLine(whole)));
    return isGone ? Result<>() : add(raw);
  }

  Result<> fold(std::string_view raw, const LogLine& line) {
    const auto message = readLogMessage(line.message);
    if (!message) return {};
    // A storm's lines share their second, and parsing a date is most of the work.
    if (const auto second = cut(line.stamp, line.sequence ? ";" : ",").first; second != stamp_) {
      stamp_ = second;
      latest_ = line.time().value_or(latest_);
    }
    // The journal's own marks name no host, and it holds only one.
    auto host = line.host.empty() && hosts_.size() == 1 ? hosts_.begin() : hosts_.find(line.host);
    if (host == hosts_.end() && hosts_.size() == kMaxHosts) return invalid("it names more than {} hosts", kMaxHosts);
    if (host == hosts_.end() && line.host.empty() && message->type == LogMessage::Type::Boot) return {};
    if (host == hosts_.end()) host = hosts_.emplace(line.host, LogDigest()).first;
    record(host->second, *message, line.sequence ? line.message : raw, latest_);
    return {};
  }

  std::map<std::string, LogDigest, std::less<>> hosts_;
  std::string stamp_;
  WallTime latest_;
  std::string pending_;
  int pendingLines_ = 0;
};

}  // namespace

Capture readKernelLog(std::string_view text) {
  if (trim(headOf(text)).starts_with('{')) return std::nullopt;
  const bool isColoured = contains(headOf(text), "\x1b[");
  if (!isKernelLog(withoutColours(headOf(text))) && !hasBareMessage(text)) return std::nullopt;
  LogReader reader;
  std::string_view last;
  const bool isReversed = isNewestFirst(text);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = isReversed ? takeLastLine(rest) : takeLine(rest);
    if (line.empty()) continue;
    TRY(isColoured ? reader.add(withoutColours(line)) : reader.add(line));
    last = line;
  }
  return std::move(reader).finish(withoutColours(last));
}

}  // namespace gpumuster::health
