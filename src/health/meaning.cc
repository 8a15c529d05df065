#include "health/meaning.h"

#include <array>
#include <span>

#include "base/text.h"

namespace gpumuster::health {
namespace {

struct MeaningRow {
  /// Codes and ranges of them, or a kind.
  std::string_view keys;
  Blame blame;
  Remedy remedy;
  std::string_view text;
};

// The remedy is the first step in NVIDIA's catalogue of October 2025.
constexpr auto kXids = std::to_array<MeaningRow>({
    {"8", Blame::Application, Remedy::RestartApplication, "a channel stalled past its timeout"},
    {"11 25 32 80", Blame::Application, Remedy::RestartApplication, "a malformed command stream"},
    {"13", Blame::Application, Remedy::RestartApplication, "a kernel used a bad address or instruction"},
    {"31", Blame::Application, Remedy::RestartApplication, "a GPU page fault"},
    {"37-38", Blame::Driver, Remedy::Watch, "a firmware error or watchdog"},
    {"39-41 70-72 75-77 85 126-135", Blame::Application, Remedy::RestartApplication, "a copy engine fault"},
    {"43", Blame::Application, Remedy::None, "a channel was halted after its own fault"},
    {"44", Blame::Driver, Remedy::Watch, "a fault during a context switch"},
    {"45", Blame::Nobody, Remedy::None, "a channel was torn down"},
    {"46", Blame::Driver, Remedy::Reset, "the GPU timed out"},
    {"48", Blame::Hardware, Remedy::Reset, "an uncorrectable ECC error"},
    {"54", Blame::Hardware, Remedy::Inspect, "an auxiliary power cable is missing"},
    {"60 65 68 82-84 86 88-89 96-105 139", Blame::Application, Remedy::RestartApplication,
     "a video, JPEG or optical-flow engine fault"},
    {"61", Blame::Driver, Remedy::Watch, "a microcontroller breakpoint"},
    {"62", Blame::Hardware, Remedy::Reset, "a microcontroller halted"},
    {"63", Blame::Nobody, Remedy::None, "a row or page will be taken out of use at the next reset"},
    {"64", Blame::Hardware, Remedy::Replace, "a bad row or page could not be taken out of use"},
    {"66-67", Blame::Driver, Remedy::Watch, "the driver made a forbidden access"},
    {"69", Blame::Application, Remedy::RestartApplication, "the graphics engine rejected a command"},
    {"74", Blame::Link, Remedy::Watch, "an NVLink error"},
    {"78", Blame::Driver, Remedy::Watch, "a vGPU did not start; align the host's and the guest's driver versions"},
    {"79", Blame::Hardware, Remedy::Reboot, "the GPU has fallen off the bus"},
    {"92", Blame::Hardware, Remedy::Watch, "corrected ECC errors at a high rate"},
    {"93", Blame::Nobody, Remedy::None, "the InfoROM is written too often"},
    {"94", Blame::Hardware, Remedy::RestartApplication, "a memory error, confined to one application"},
    {"95", Blame::Hardware, Remedy::Reset, "a memory error that was not confined"},
    {"106-107", Blame::Nobody, Remedy::None, "a management bus test message"},
    {"109", Blame::Driver, Remedy::Reset, "a context switch timed out"},
    {"110", Blame::Hardware, Remedy::Reset, "a security fault"},
    {"119", Blame::Driver, Remedy::Reset, "the GSP firmware does not answer"},
    {"120", Blame::Driver, Remedy::Reset, "the GSP firmware crashed"},
    {"121", Blame::Link, Remedy::None, "a corrected error on the C2C link"},
    {"136", Blame::Link, Remedy::Reset, "link training failed"},
    {"137", Blame::Application, Remedy::None, "an NVLink access was refused for want of privilege"},
    {"140", Blame::Hardware, Remedy::Reset, "an ECC error that the driver could not handle"},
    {"141 152-153", Blame::Nobody, Remedy::None, "a CUDA fast path or DLA notice"},
    {"142", Blame::Hardware, Remedy::Watch, "a video encoder fault"},
    {"143", Blame::Hardware, Remedy::Reset, "the GPU failed to initialise"},
    {"144-150", Blame::Link, Remedy::None, "an NVLink error"},
    {"151", Blame::Driver, Remedy::Reboot, "confidential computing's key rotation failed"},
    {"155", Blame::Link, Remedy::Reset, "an NVLink error raised by software"},
    {"156", Blame::Hardware, Remedy::Reset, "a compute unit was retired"},
    {"157", Blame::Hardware, Remedy::Watch, "a compute unit could not be retired"},
    {"158", Blame::Hardware, Remedy::Reset, "a fatal GPU timeout"},
    {"159", Blame::Link, Remedy::Watch, "a C2C protocol error"},
    {"160", Blame::Hardware, Remedy::Watch, "a memory channel was retired"},
    {"161", Blame::Hardware, Remedy::Watch, "a memory channel could not be retired"},
    {"162-165", Blame::Nobody, Remedy::None, "power smoothing changed its state"},
    {"166 170", Blame::Link, Remedy::Watch, "an encrypted NVLink fault"},
    {"167", Blame::Hardware, Remedy::Reset, "a fatal PCIe timeout"},
    {"168", Blame::Hardware, Remedy::Reboot, "less memory is usable than expected"},
    {"169", Blame::Hardware, Remedy::Reset, "the security processor halted"},
    {"171", Blame::Hardware, Remedy::Reset, "an uncorrectable error in DRAM"},
    {"172", Blame::Hardware, Remedy::Reset, "an uncorrectable error in SRAM"},
    {"173", Blame::Hardware, Remedy::Reset, "the C2C link was lost"},
    {"174", Blame::Nobody, Remedy::None, "a process was killed silently"},
    {"175", Blame::Hardware, Remedy::Reset, "a fault in the memory subsystem"},
    {"176", Blame::Nobody, Remedy::None, "a correctable PCIe fault"},
});

constexpr auto kSxids = std::to_array<MeaningRow>({
    {"10003 12020 22003 22011 23001-23017", Blame::Hardware, Remedy::ResetAll,
     "an error that is fatal to the whole fabric"},
    {"11001 11009 11013 11018-11020 12001-12002 12022 12024-12027 12030-12032 14017 15001 15006 15009-15010 "
     "15012-15013 19047-19048 19054 19056 19058 19060-19061 19063-19064 19066-19067 19069-19070 20034 22012 "
     "24004-24007",
     Blame::Link, Remedy::Reset, "an error that is fatal to the link's users"},
    {"11012 11021-11023 12021 12023 15008 15011 19049 19055 19057 19059 19062 19065 19068 19071 24001-24003",
     Blame::Nobody, Remedy::None, "a corrected ECC error"},
    {"11004 12028 19084 20001 20009 20012 22013", Blame::Link, Remedy::Watch, "an error that is not fatal"},
    {"10001-10002", Blame::Driver, Remedy::Watch, "the host's access failed"},
    {"10004", Blame::Hardware, Remedy::Watch, "the switch is too hot; check its cooling"},
    {"10005", Blame::Nobody, Remedy::None, "the switch is cool again"},
});

constexpr auto kMessages = std::to_array<MeaningRow>({
    {kInitFailed, Blame::Driver, Remedy::Reboot, "the driver could not start the card"},
    // Any tenant's image can cause it.
    {kApiMismatch, Blame::Driver, Remedy::Watch,
     "a program's NVIDIA library differs in version from the kernel module"},
    {kLinkDiscovery, Blame::Link, Remedy::Reboot, "NVLink discovery is stuck"},
    {kAmdPageFault, Blame::Application, Remedy::RestartApplication, "a GPU page fault"},
    {kAmdTimeout, Blame::Driver, Remedy::Watch, "a ring timed out"},
    {kAmdReset, Blame::Driver, Remedy::Watch, "the driver reset the card"},
    {kAmdResetFailed, Blame::Hardware, Remedy::Reboot, "the driver could not reset the card"},
    {kAmdUncorrectable, Blame::Hardware, Remedy::Reset, "uncorrectable hardware errors"},
});

bool hasCode(std::string_view keys, std::int64_t code) {
  while (!keys.empty()) {
    const auto [range, rest] = cut(keys, " ");
    const auto [first, last] = cut(range, "-");
    if (parseInteger(first) <= code && code <= parseInteger(last.empty() ? first : last)) return true;
    keys = rest;
  }
  return false;
}

Meaning lookUp(std::span<const MeaningRow> rows, std::int64_t code) {
  for (const MeaningRow& row : rows) {
    if (hasCode(row.keys, code)) return {row.blame, row.remedy, std::string(row.text)};
  }
  return {.text = "a code that gpumuster does not know"};
}

Meaning meaningOfLinkDown(std::int64_t subCode, Meaning meaning) {
  if (subCode == 38 || subCode == 40) meaning.remedy = Remedy::Watch;
  if (hasCode("2 4 10 42 43", subCode)) meaning.text += ", in the signal or a cable";
  if (hasCode("21 32-37", subCode)) meaning.text += ", at the link's other end";
  if (hasCode("15 17 22", subCode)) meaning.text += ", caused by software";
  if (hasCode("16 18", subCode)) meaning.text += ", caused by software or the signal";
  meaning.isFallout = subCode == 0;
  return meaning;
}

Meaning meaningOfXid(const Incident& incident) {
  if (incident.code == kXidRecoveryAction && incident.detail) return meaningOfRecoveryAction(*incident.detail);
  if (incident.code == kXidRecoveryAction)
    return {Blame::Driver, Remedy::Watch, "the driver changed the recovery action that it asks for", true};
  Meaning meaning = lookUp(kXids, incident.code);
  meaning.isFallout = hasCode("43 45 63 159 171 172", incident.code);
  if (incident.fatal) meaning = {Blame::Link, Remedy::Reset, "a fatal NVLink error"};
  // Only the line says whether it was fatal, and a gauge has none.
  if (!incident.fatal && !incident.detail && hasCode("144-150", incident.code)) meaning.remedy = Remedy::Watch;
  return incident.code == 149 && incident.fatal && incident.detail ? meaningOfLinkDown(*incident.detail, meaning)
                                                                   : meaning;
}

}  // namespace

Meaning meaningOfRecoveryAction(std::int64_t action) {
  constexpr auto kActions = std::to_array<std::pair<Remedy, const char*>>({
      {Remedy::None, "no recovery"},
      {Remedy::Reset, "a reset"},
      {Remedy::Reboot, "a reboot"},
      {Remedy::Watch, "peer-to-peer work to be drained"},
      {Remedy::Reset, "work to be drained, and then a reset"},
      {Remedy::Watch, "the IMEX domain to be recovered"},
  });
  if (action < 0 || action >= std::ssize(kActions))
    return {Blame::Unknown, Remedy::Watch, fmt::format("the driver asks for recovery action {}", action), true};
  const auto& [remedy, text] = kActions.at(static_cast<std::size_t>(action));
  return {Blame::Driver, remedy, fmt::format("the driver asks for {}", text), true};
}

Meaning meaningOf(const Incident& incident) {
  if (isXid(incident)) return meaningOfXid(incident);
  if (incident.kind == kSxid) {
    const Meaning meaning = lookUp(kSxids, incident.code);
    return incident.fatal && !meaning.fails() ? Meaning{Blame::Link, Remedy::Reset, "a fatal error"} : meaning;
  }
  for (const MeaningRow& row : kMessages) {
    if (row.keys == incident.kind) return {row.blame, row.remedy, std::string(row.text), row.keys == kAmdReset};
  }
  return {.text = "a message that this version does not know"};
}

std::string_view blameName(Blame blame) {
  constexpr std::array kNames{"notice", "application", "driver", "hardware", "link", "unknown"};
  return kNames.at(static_cast<std::size_t>(blame));
}

std::string adviceFor(Remedy remedy) {
  constexpr std::array kAdvice{"nothing needs doing",
                               "restart the application; the card can stay in use",
                               "keep the card in use, and report it to the vendor if it recurs",
                               "stop the card's workloads and reset it, or reboot the node",
                               "stop all GPU workloads, and reset every GPU and NVSwitch, or reboot the node",
                               "drain and reboot the node; contact the vendor if it returns",
                               "drain the node, and have the card, its slot and its cables inspected",
                               "reset the card, and ask the vendor for a replacement"};
  return kAdvice.at(static_cast<std::size_t>(remedy));
}

}  // namespace gpumuster::health
