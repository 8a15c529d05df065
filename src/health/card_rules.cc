#include "health/card_rules.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "health/meaning.h"

namespace gpumuster::health {
namespace {

constexpr std::uint64_t kHardwareSlowdown = 0x8;
constexpr std::uint64_t kSoftwareThermal = 0x20;
constexpr std::uint64_t kHardwareThermal = 0x40;
constexpr std::uint64_t kPowerBrake = 0x80;

constexpr const char* kCheckCooling = "check the fans, the airflow and the inlet temperature";
constexpr const char* kCheckFabricManager = "check that Fabric Manager runs in the driver's version, and read its log";

std::uint64_t maskOf(std::optional<double> value) { return value > 0 ? static_cast<std::uint64_t>(*value) : 0; }

// Such a card is wired to its neighbours. On any other, links are down unless someone has fitted a bridge.
bool isOnLinkedBoard(std::string_view product) {
  const std::string name = lowerCase(product);
  const auto has = [&](const char* word) { return contains(name, word); };
  return !has("pcie") && !has("nvl") && !has("gh200") &&
         std::ranges::any_of(std::array{"sxm", "hbm3", "h20", "h800", "b200", "b300"}, has);
}

class CardJudge {
 public:
  CardJudge(const CardSample& sample, const Limits& limits)
      : sample_(sample), read_(sample.readings), limits_(limits) {}

  std::vector<Fault> judge(std::span<const CardSample> neighbours) && {
    driver();
    clocks();
    temperature();
    power();
    memoryErrors();
    memoryRepair();
    pcie();
    links(neighbours);
    fabric();
    return std::move(faults_);
  }

 private:
  void add(Severity severity, const char* code, std::string summary, std::string evidence, std::string action) {
    faults_.push_back({code, severity, std::move(summary), std::move(action), {std::move(evidence)}, sample_.id});
  }
  [[nodiscard]] double number(Gauge gauge) const { return read_[gauge].value_or(0); }

  void driver() {
    constexpr int kNoPower = 8;
    constexpr int kNoInterrupts = 11;
    constexpr int kGone = 28;
    const double code = number(Gauge::DriverError);
    const std::string said = sample_.error.empty() ? fmt::format("NVML error {}", code) : sample_.error;
    if (code == kErrorLost || code == kGone)
      add(Severity::Failed, "card-lost", "the driver has lost the card", said, adviceFor(Remedy::Reboot));
    if (code == kErrorResetRequired)
      add(Severity::Failed, "recovery-action", meaningOfRecoveryAction(1).text, said, adviceFor(Remedy::Reset));
    if (code == kNoPower || code == kNoInterrupts)
      add(Severity::Failed, "card-unusable",
          code == kNoPower ? "a power cable is not attached" : "its interrupts do not arrive", said,
          adviceFor(Remedy::Inspect));
    if (code == kErrorCorruptInforom)
      add(Severity::Warning, "inforom-corrupt", "its InfoROM is corrupt", said, "contact the vendor");
    if (const auto action = std::llround(number(Gauge::RecoveryAction)); action > 0) {
      const Meaning meaning = meaningOfRecoveryAction(action);
      add(meaning.fails() ? Severity::Failed : Severity::Warning, "recovery-action", meaning.text,
          fmt::format("recovery action {}", action),
          meaning.fails() ? adviceFor(meaning.remedy) : "do as the driver asks");
    }
    if (read_[Gauge::Healthy] == 0)
      add(Severity::Failed, "card-unusable", "AMD's exporter calls it unhealthy", "gpu_health is 0",
          "read the exporter's log and the node's kernel log");
  }

  void clocks() {
    constexpr std::uint64_t kKnown = 0x1ff;
    constexpr double kLastingMinutes = 6;
    const std::uint64_t mask = maskOf(read_[Gauge::ClockReasons]);
    const std::string said =
        fmt::format("clock reasons {:#x}: {}", mask, join(clockReasonNames(number(Gauge::ClockReasons)), ", "));
    if ((mask & kPowerBrake) != 0)
      add(Severity::Failed, "power-brake", "the hardware power brake has cut its clocks", said,
          "check the power supplies, their feeds and the card's power cables");
    if ((mask & (kHardwareThermal | kSoftwareThermal)) != 0) {
      const bool byHardware = (mask & kHardwareThermal) != 0;
      add(byHardware ? Severity::Failed : Severity::Warning, "thermal-slowdown",
          byHardware ? "the hardware has cut its clocks for heat" : "the driver has lowered its clocks for heat", said,
          kCheckCooling);
    }
    if ((mask & (kHardwareSlowdown | kHardwareThermal | kPowerBrake)) == kHardwareSlowdown) {
      add(number(Gauge::SlowdownMinutes) >= kLastingMinutes ? Severity::Failed : Severity::Warning, "hardware-slowdown",
          "the hardware has cut its clocks", said, "if it lasts, check the cooling and the power supplies");
    }
    if ((mask & ~kKnown) != 0)
      add(Severity::Info, "clock-reason-unknown", "its clocks are held down for a reason that gpumuster does not know",
          said, "see 'nvidia-smi -q -d PERFORMANCE'");
  }

  void temperature() {
    const auto celsius = read_[Gauge::Temperature];
    const auto warn = [&](bool fails, const std::string& limit) {
      add(fails ? Severity::Failed : Severity::Warning, "temperature",
          fails ? "the card is hot enough to be slowed down" : "the card runs hot",
          celsius ? fmt::format("{:.0f} C, and {}", *celsius, limit) : limit, kCheckCooling);
    };
    const auto margin = read_[Gauge::TemperatureMargin];
    // Some cool cards give a margin of zero for "not measured".
    constexpr double kLowestRealLimit = 70;
    const bool hasMargin = margin && (margin > 0 || celsius >= kLowestRealLimit);
    const double slowdown = number(Gauge::SlowdownTemperature);
    const double highest = number(Gauge::MaxTemperature);
    if (hasMargin) {
      if (margin <= 0)
        warn(margin <= -2, fmt::format("a margin of {:.0f} C to its highest operating temperature", *margin));
    } else if (slowdown > 0 && celsius >= slowdown - (highest > 0 ? 0 : 3)) {
      warn(celsius >= slowdown, fmt::format("it slows down at {:.0f} C", slowdown));
    } else if (highest > 0 && celsius >= highest) {
      warn(false, fmt::format("its highest operating temperature is {:.0f} C", highest));
    } else if (highest <= 0 && slowdown <= 0 && celsius >= limits_.fallbackCelsius) {
      warn(false,
           fmt::format("its own limits are not known, so --warn-temperature {:.0f} applies", limits_.fallbackCelsius));
    }
    if (const double most = number(Gauge::MaxMemoryTemperature); most > 0 && number(Gauge::MemoryTemperature) >= most) {
      add(Severity::Warning, "memory-temperature", "its memory runs hot",
          fmt::format("{:.0f} C, and the limit is {:.0f} C", number(Gauge::MemoryTemperature), most), kCheckCooling);
    }
  }

  // A card that works at its cap overshoots it a little all the time.
  void power() {
    const double limit = number(Gauge::PowerLimit);
    if (limit <= 0 || number(Gauge::Power) <= limit * 1.2) return;
    add(Severity::Warning, "power", "it draws well over its power limit",
        fmt::format("{:.0f} W of {:.0f} W", number(Gauge::Power), limit),
        "if it lasts, check the power supply's headroom and the card's sensor");
  }

  void memoryErrors() {
    const auto errors = [&](Gauge gauge) { return counted(std::llround(number(gauge)), "uncorrected error"); };
    if (number(Gauge::EccUncorrected) > 0) {
      add(Severity::Failed, "ecc-uncorrected", "its memory has had uncorrectable ECC errors",
          errors(Gauge::EccUncorrected) + " since the last reset", adviceFor(Remedy::Reset));
    } else if (number(Gauge::EccUncorrectedEver) > 0) {
      add(Severity::Info, "ecc-history", "its memory has had uncorrectable ECC errors in the past",
          errors(Gauge::EccUncorrectedEver) + " in its life", adviceFor(Remedy::None));
    }
    if (number(Gauge::SramExceeded) > 0)
      add(Severity::Failed, "memory-worn-out", "its SRAM has had too many errors", "the SRAM threshold is exceeded",
          adviceFor(Remedy::Replace));
    if (number(Gauge::Unrepairable) > 0)
      add(Severity::Failed, "memory-worn-out", "its memory cannot be repaired",
          "the flag for unrepairable memory is set", adviceFor(Remedy::Replace));
  }

  void memoryRepair() {
    constexpr double kManyRows = 512;
    constexpr double kMostPages = 63;
    constexpr double kManyPages = 15;
    const std::string rows =
        counted(std::llround(number(Gauge::RowsUncorrected)), "row") + " remapped for uncorrected errors";
    const std::string pages = fmt::format("{:.0f} pages retired for corrected errors, and {:.0f} for uncorrected ones",
                                          number(Gauge::PagesCorrected), number(Gauge::PagesUncorrected));
    if (number(Gauge::RemapFailed) > 0) {
      add(Severity::Failed, "row-remap-failed", "a bad row of its memory could not be remapped", rows,
          adviceFor(Remedy::Replace));
    } else if (number(Gauge::RemapPending) > 0) {
      add(Severity::Failed, "row-remap-pending", "a row remap is pending, so a bad row is still in use", rows,
          adviceFor(Remedy::Reset));
    }
    if (number(Gauge::PagesPending) > 0)
      add(Severity::Failed, "page-retirement-pending", "a page retirement is pending, so a bad page is still in use",
          pages, adviceFor(Remedy::Reset));
    if (number(Gauge::RepairPending) > 0)
      add(Severity::Failed, "repair-pending", "the repair of a memory channel or TPC is pending",
          "the repair flag is set", adviceFor(Remedy::Reset));
    if (number(Gauge::PagesCorrected) + number(Gauge::PagesUncorrected) >= kMostPages) {
      add(Severity::Failed, "memory-worn-out", "it can retire no more pages", pages, adviceFor(Remedy::Replace));
    } else if (number(Gauge::PagesUncorrected) > kManyPages || number(Gauge::RowsUncorrected) >= kManyRows) {
      add(Severity::Warning, "memory-wearing", "much of its memory has been taken out of use",
          number(Gauge::RowsUncorrected) >= kManyRows ? rows : pages, "contact the vendor if the number grows");
    }
  }

  void pcie() {
    constexpr std::array kReplaysPerLane{0.15, 0.3, 0.48, 0.96, 1.92, 3.84};
    constexpr double kBusyPercent = 50;
    constexpr const char* kReseat = "unless the slot is wired that way, reseat the card and its riser";
    const double lanes = number(Gauge::PcieWidth);
    const double generation = number(Gauge::PcieGeneration);
    if (lanes > 0 && lanes < number(Gauge::PcieMaxWidth))
      add(Severity::Warning, "pcie-width", "its PCIe link is narrower than it could be",
          fmt::format("x{:.0f} of x{:.0f}", lanes, number(Gauge::PcieMaxWidth)), kReseat);
    // An idle card lowers its generation to save power.
    if (generation > 0 && generation < number(Gauge::PcieMaxGeneration) && number(Gauge::Utilization) >= kBusyPercent) {
      add(Severity::Warning, "pcie-speed", "its PCIe link is slow under load",
          fmt::format("generation {:.0f} of {:.0f}", generation, number(Gauge::PcieMaxGeneration)), kReseat);
    }
    // Where the link is not known, the allowance is that of generation 5 x16.
    const double row = std::clamp(read_[Gauge::PcieMaxGeneration].value_or(generation > 0 ? generation : 5), 1.0, 6.0);
    const double allowed = std::ceil((lanes > 0 ? lanes : 16) * kReplaysPerLane.at(static_cast<std::size_t>(row) - 1));
    if (number(Gauge::PcieReplayRate) > allowed) {
      add(Severity::Warning, "pcie-replays", "its PCIe link repeats many packets",
          fmt::format("{:.0f} replays a minute, and {:.0f} are normal", number(Gauge::PcieReplayRate), allowed),
          "reseat the card and its riser");
    }
  }

  void links(std::span<const CardSample> neighbours) {
    constexpr double kFatalCrcRate = 100 * 60;
    const double crc = number(Gauge::LinkCrcRate);
    if (const double all = crc + number(Gauge::LinkErrorRate); all > 0) {
      add(crc >= kFatalCrcRate ? Severity::Failed : Severity::Warning, "nvlink-errors", "its NVLinks have new errors",
          fmt::format("{:.1f} a minute, of which {:.1f} are CRC errors", all, crc),
          adviceFor(crc >= kFatalCrcRate ? Remedy::Inspect : Remedy::Watch));
    }
    const auto up = read_[Gauge::LinksUp];
    if (!up || !isOnLinkedBoard(sample_.product)) return;
    double most = 0;
    std::int64_t alike = 0;
    for (const CardSample& other : neighbours) {
      if (other.product != sample_.product || !other.readings[Gauge::LinksUp]) continue;
      most = std::max(most, *other.readings[Gauge::LinksUp]);
      ++alike;
    }
    if (up < most) {
      add(up == 0 ? Severity::Failed : Severity::Warning, "nvlink-down",
          up == 0 ? "all of its NVLinks are down" : "some of its NVLinks are down",
          fmt::format("{:.0f} links are up, and {:.0f} on a neighbour", *up, most), adviceFor(Remedy::Reset));
    } else if (most == 0 && alike > 1) {
      add(Severity::Warning, "nvlink-down", "no card of this board has an NVLink up", "0 links are up",
          "unless this is a virtual machine without its NVSwitches, check that Fabric Manager runs");
    }
  }

  void fabric() {
    constexpr double kJoined = 3;
    constexpr std::uint64_t kTrue = 1;
    const double state = number(Gauge::FabricState);
    const std::uint64_t mask = maskOf(read_[Gauge::FabricMask]);
    const double summary = number(Gauge::FabricSummary);
    const std::string said = fmt::format("fabric state {:.0f}, status {:.0f}, summary {:.0f}, mask {:#x}", state,
                                         number(Gauge::FabricStatus), summary, mask);
    const auto says = [&](int bit) { return (mask >> bit & 3) == kTrue; };
    if (state > 0 && state < kJoined) {
      add(Severity::Warning, "fabric-not-ready", "it has not joined the NVLink fabric, so CUDA cannot start", said,
          kCheckFabricManager);
    } else if (state == kJoined && (number(Gauge::FabricStatus) != 0 || summary == 2)) {
      add(Severity::Failed, "fabric-unhealthy", "its NVLink fabric is unhealthy", said, kCheckFabricManager);
    } else if (summary == 3 || says(0) || says(2) || says(4) || says(6) || (mask >> 8 & 0xf) > kTrue) {
      add(Severity::Warning, "fabric-degraded", "its NVLink fabric is degraded", said, kCheckFabricManager);
    }
  }

  const CardSample& sample_;
  const Readings& read_;
  const Limits& limits_;
  std::vector<Fault> faults_;
};

}  // namespace

std::vector<std::string> clockReasonNames(double mask) {
  constexpr std::array kNames{
      "idle",          "application clocks",        "software power cap",        "hardware slowdown",
      "sync boost",    "software thermal slowdown", "hardware thermal slowdown", "hardware power brake",
      "display clocks"};
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < 64; ++bit) {
    if ((maskOf(mask) >> bit & 1) != 0)
      names.push_back(bit < kNames.size() ? kNames.at(bit) : fmt::format("{:#x}", 1ULL << bit));
  }
  return names;
}

std::vector<Fault> cardFaults(const CardSample& sample, std::span<const CardSample> neighbours, const Limits& limits) {
  return CardJudge(sample, limits).judge(neighbours);
}

}  // namespace gpumuster::health
