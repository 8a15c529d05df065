// Client::exec is apart from the rest, so that a program which does not call it does not carry the WebSocket code.

#include "kube/pod_exec.h"

#include "base/files.h"
#include "base/json_reader.h"
#include "base/text.h"
#include "kube/collection.h"
#include "model/features.h"
#include "net/websocket.h"

namespace gpumuster::kube {
namespace {

// The first byte of each message.
constexpr char kOutputChannel = 1;
constexpr char kErrorsChannel = 2;
constexpr char kStatusChannel = 3;

std::string execTarget(const ExecRequest& request) {
  std::string target =
      fmt::format("{}/exec?stdout=true&stderr=true&container={}",
                  pathOf(kindOf<Pod>(), request.namespaceName, request.pod), net::percentEncode(request.container));
  for (const auto& word : request.command) target += "&command=" + net::percentEncode(word);
  return target;
}

Result<> readExecStatus(std::string_view status, ExecOutcome& outcome) {
  if (status.empty()) return unavailable("the connection ended before the command did");
  const auto readCause = [&](json::Value cause) {
    Labels fields = readLabels(cause);
    if (fields["reason"] == "ExitCode") outcome.exitCode = parseInteger(fields["message"]);
  };
  const auto parsed = json::read(status, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) {
      if (key == "status" && value.text() == "Success") outcome.exitCode = 0;
      if (key == "message") outcome.failure = value.text();
      if (key == "details") value.field("causes", [&](json::Value causes) { causes.items(readCause); });
    });
  });
  if (!parsed) return unavailable("the command's status cannot be read: {}", parsed.error().message);
  return {};
}

}  // namespace

Result<> ExecChannels::receive(std::string_view message) {
  if (message.empty() || message[0] < kOutputChannel || message[0] > kStatusChannel) return {};
  std::string& channel = message[0] == kOutputChannel   ? outcome_.output
                         : message[0] == kErrorsChannel ? outcome_.errors
                                                        : status_;
  return appendWithin(kSmallFileBytes, channel, message.substr(1)).in("the command's output");
}

Result<ExecOutcome> ExecChannels::finish() && {
  TRY(readExecStatus(status_, outcome_));
  return std::move(outcome_);
}

Result<ExecOutcome> Client::exec(const ExecRequest& request, const std::stop_token& stop) {
  const Session session = TRY(currentSession(stop));
  net::HttpRequest upgrade{.target = session.http->endpoint().url.target + execTarget(request),
                           .headers = session.headers};
  // Version 5 adds only what standard input needs, and has the API server translate instead of passing it through.
  upgrade.headers.emplace_back("Sec-WebSocket-Protocol", "v4.channel.k8s.io");

  ExecChannels channels;
  const auto receive = [&](std::string_view message) { return channels.receive(message); };
  const auto response = net::readWebSocket(*session.http, upgrade, receive, Deadline::after(request.timeout, stop));
  if (!response) return unavailable("{}", response.error().message);
  if (response->status != 101) {
    noteOutcome(session, response);
    return errorFromStatus(response->status, response->body);
  }
  return std::move(channels).finish();
}

}  // namespace gpumuster::kube
