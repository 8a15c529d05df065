#include "witness/captures.h"

#include "base/text.h"
#include "health/diagnosis.h"
#include "mcp/bounds.h"
#include "model/report_json.h"
#include "targets.h"
#include "triage/hearing.h"
#include "views/health.h"

namespace gpumuster::fuzz {
namespace {

void judgeCapture(const witness::Capture& capture) {
  if (!capture || !*capture) return;
  const WallTime now(1'800'000'000s);
  for (const Testimony& testimony : **capture) {
    NodeReport report{
        .health = HealthSection{health::diagnose({&testimony, 1}, {}, {}, now), testimony.log.value_or(LogDigest())}};
    const auto stored = decodeReport(encodeReport(report));
    require(stored && stored->health->diagnosis.faults.size() == report.health->diagnosis.faults.size(),
            "a report holds any diagnosis");
  }
  Fleet fleet;
  fleet.witnesses = triage::Hearing({}).hear({**capture}, fleet, now);
  const views::Picture picture{std::make_shared<const Fleet>(fleet), std::make_shared<const akash::Settings>(), "input",
                               now};
  for (const auto render : {views::renderHealth, views::renderUtilization}) {
    render(picture, views::Format::Json);
    const std::string table = render(picture, views::Format::Table);
    for (const auto line : split(table, "\n")) require(printable(line) == line, "a terminal gets only plain text");
  }
}

}  // namespace

void kernelLog(std::string_view bytes) { judgeCapture(witness::readKernelLog(bytes)); }
void nvidiaSmi(std::string_view bytes) { judgeCapture(witness::readNvidiaSmi(bytes)); }
void exporters(std::string_view bytes) { judgeCapture(witness::readCapture(bytes)); }

void mcpMessage(std::string_view bytes) {
  const mcp::Server server({{"echo", "", "", {{"text", "string", "", true}}}}, "");
  const auto echo = [](const mcp::Tool&, const Json& arguments) {
    return mcp::bounded(arguments.value("text", ""), arguments);
  };
  const mcp::HttpHeaders headers{"2026-07-28", "tools/call", "=?base64?ZWNobw==?="};
  for (const mcp::HttpHeaders* transport : {&headers, static_cast<const mcp::HttpHeaders*>(nullptr)}) {
    const mcp::Answer answer = server.answer(mcp::parseMessage(bytes), transport, echo);
    require(answer.status != 500, "no message is an internal error");
    require(answer.body.empty() || (Json::accept(answer.body) && !contains(answer.body, "\n")),
            "an answer is one line of JSON");
  }
}

}  // namespace gpumuster::fuzz
