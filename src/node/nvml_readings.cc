#include "node/nvml_readings.h"

#include <algorithm>
#include <bit>
#include <cstdio>

#include "node/nvml_library.h"

namespace gpumuster::node {
namespace {

constexpr std::string_view kReadingsTag = "gpumuster-readings";
constexpr std::string_view kStartFailureTag = "gpumuster-start-failure";

double valueOf(const nvml::FieldValue& field) {
  constexpr int kDouble = 0;
  constexpr int kUnsigned = 1;
  constexpr int kInt = 5;
  constexpr int kShort = 6;
  if (field.type == kDouble) return std::bit_cast<double>(field.bits);
  if (field.type == kUnsigned || field.type == kInt) return static_cast<std::int32_t>(field.bits);
  return static_cast<double>(field.type == kShort ? field.bits & 0xffff : field.bits);
}

class Sampler {
 public:
  explicit Sampler(const Library& library) : library_(library) {}

  Readings run(unsigned index) && {
    if (const int code = library_.call("nvmlDeviceGetHandleByIndex_v2", index, &handle_); code != nvml::kSuccess) {
      readings_.set(Gauge::DriverError, code);
      return readings_;
    }
    heatAndLoad();
    memory();
    repairs();
    pcie();
    links();
    fabric();
    field(Gauge::RecoveryAction, nvml::kFieldRecoveryAction);
    return readings_;
  }

 private:
  // Any failure but these leaves the gauge unknown.
  bool note(int code, std::initializer_list<Gauge> gauges) {
    constexpr std::array kOfTheCard{
        8, 11, nvml::kCorruptInforom, nvml::kGpuIsLost, nvml::kResetRequired, nvml::kGpuNotFound};
    if (std::ranges::find(kOfTheCard, code) != kOfTheCard.end()) readings_.set(Gauge::DriverError, code);
    for (const Gauge gauge : gauges) {
      if (code == nvml::kNotSupported || code == nvml::kFunctionNotFound || code == nvml::kInvalidArgument)
        readings_.markInapplicable(gauge);
    }
    return code == nvml::kSuccess;
  }

  template <class Value = unsigned, class... Args>
  bool read(Gauge gauge, const char* function, Args... args) {
    Value value = 0;
    const bool isRead = note(library_.call(function, handle_, args..., &value), {gauge});
    if (isRead) readings_.add(gauge, static_cast<double>(value));
    return isRead;
  }

  void scale(Gauge gauge, double factor) {
    if (const auto value = readings_[gauge]) readings_.set(gauge, *value * factor);
  }

  void field(Gauge gauge, unsigned id, unsigned scope = 0) {
    nvml::FieldValue value{.id = id, .scope = scope};
    if (note(library_.call("nvmlDeviceGetFieldValues", handle_, 1, &value), {gauge}) && note(value.status, {gauge}))
      readings_.add(gauge, valueOf(value));
  }

  void heatAndLoad() {
    read(Gauge::Temperature, "nvmlDeviceGetTemperature", 0);
    read(Gauge::SlowdownTemperature, "nvmlDeviceGetTemperatureThreshold", 1);
    read(Gauge::MaxMemoryTemperature, "nvmlDeviceGetTemperatureThreshold", 2);
    read(Gauge::MaxTemperature, "nvmlDeviceGetTemperatureThreshold", 3);
    nvml::Margin margin{nvml::versionOf<nvml::Margin>(1)};
    if (note(library_.call("nvmlDeviceGetMarginTemperature", handle_, &margin), {Gauge::TemperatureMargin}))
      readings_.set(Gauge::TemperatureMargin, margin.celsius);
    field(Gauge::MemoryTemperature, nvml::kFieldMemoryTemperature);
    if (!read<unsigned long long>(Gauge::ClockReasons, "nvmlDeviceGetCurrentClocksEventReasons"))
      read<unsigned long long>(Gauge::ClockReasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    read(Gauge::Power, "nvmlDeviceGetPowerUsage");
    read(Gauge::PowerLimit, "nvmlDeviceGetEnforcedPowerLimit");
    read(Gauge::SmClock, "nvmlDeviceGetClockInfo", 1);
    read(Gauge::MemoryClock, "nvmlDeviceGetClockInfo", 2);
    for (const Gauge gauge : {Gauge::Power, Gauge::PowerLimit}) scale(gauge, 1e-3);
    for (const Gauge gauge : {Gauge::SmClock, Gauge::MemoryClock}) scale(gauge, 1e6);
    std::array<unsigned, 2> percent{};
    if (!note(library_.call("nvmlDeviceGetUtilizationRates", handle_, percent.data()), {Gauge::Utilization})) return;
    readings_.set(Gauge::Utilization, percent[0]);
    readings_.set(Gauge::MemoryUtilization, percent[1]);
  }

  void memory() {
    read<unsigned long long>(Gauge::EccCorrected, "nvmlDeviceGetTotalEccErrors", 0, 0);
    read<unsigned long long>(Gauge::EccUncorrected, "nvmlDeviceGetTotalEccErrors", 1, 0);
    read<unsigned long long>(Gauge::EccUncorrectedEver, "nvmlDeviceGetTotalEccErrors", 1, 1);
    nvml::SramStatus sram{nvml::versionOf<nvml::SramStatus>(1)};
    if (note(library_.call("nvmlDeviceGetSramEccErrorStatus", handle_, &sram), {Gauge::SramExceeded}))
      readings_.set(Gauge::SramExceeded, sram.thresholdExceeded);

    // The first version counts what the driver reserves as used.
    nvml::Memory2 bytes{nvml::versionOf<nvml::Memory2>(2)};
    if (library_.call("nvmlDeviceGetMemoryInfo_v2", handle_, &bytes) != nvml::kSuccess) {
      nvml::Memory first{};
      if (!note(library_.call("nvmlDeviceGetMemoryInfo", handle_, &first), {Gauge::MemoryUsed})) return;
      bytes = {.total = first.total, .free = first.free, .used = first.used};
    }
    readings_.set(Gauge::MemoryTotal, static_cast<double>(bytes.total));
    readings_.set(Gauge::MemoryFree, static_cast<double>(bytes.free));
    readings_.set(Gauge::MemoryUsed, static_cast<double>(bytes.used));
  }

  void repairs() {
    std::array<unsigned, 4> rows{};
    constexpr std::array kRowGauges{Gauge::RowsCorrected, Gauge::RowsUncorrected, Gauge::RemapPending,
                                    Gauge::RemapFailed};
    if (note(library_.call("nvmlDeviceGetRemappedRows", handle_, &rows[0], &rows[1], &rows[2], &rows[3]),
             {Gauge::RemapPending})) {
      for (std::size_t i = 0; i < rows.size(); ++i) readings_.set(kRowGauges.at(i), rows.at(i));
    }
    read(Gauge::PagesPending, "nvmlDeviceGetRetiredPagesPendingStatus");
    for (const int cause : {0, 1}) {
      const Gauge gauge = cause == 0 ? Gauge::PagesCorrected : Gauge::PagesUncorrected;
      std::array<unsigned long long, 64> addresses{};
      unsigned count = addresses.size();
      const int code = library_.call("nvmlDeviceGetRetiredPages", handle_, cause, &count, addresses.data());
      if (code == nvml::kInsufficientSize || note(code, {gauge})) readings_.set(gauge, count);
    }
    nvml::RepairStatus repair{nvml::versionOf<nvml::RepairStatus>(1)};
    if (note(library_.call("nvmlDeviceGetRepairStatus", handle_, &repair), {Gauge::RepairPending}))
      readings_.set(Gauge::RepairPending, (repair.channelPending | repair.tpcPending) != 0 ? 1 : 0);
    // Its argument is a struct of one unsigned.
    read(Gauge::Unrepairable, "nvmlDeviceGetUnrepairableMemoryFlag_v1");
  }

  void pcie() {
    read(Gauge::PcieWidth, "nvmlDeviceGetCurrPcieLinkWidth");
    read(Gauge::PcieMaxWidth, "nvmlDeviceGetMaxPcieLinkWidth");
    read(Gauge::PcieGeneration, "nvmlDeviceGetCurrPcieLinkGeneration");
    read(Gauge::PcieMaxGeneration, "nvmlDeviceGetMaxPcieLinkGeneration");
    read(Gauge::PcieReplays, "nvmlDeviceGetPcieReplayCounter");
  }

  void links() {
    constexpr std::array kCounters{Gauge::LinkReplays, Gauge::LinkRecoveries, Gauge::LinkFlitErrors,
                                   Gauge::LinkDataErrors};
    // MIG turns them off.
    unsigned mig = 0;
    unsigned pending = 0;
    library_.call("nvmlDeviceGetMigMode", handle_, &mig, &pending);
    for (unsigned link = 0; link < nvml::kMaxLinks && mig == 0; ++link) {
      const double before = readings_[Gauge::LinksUp].value_or(0);
      if (!read(Gauge::LinksUp, "nvmlDeviceGetNvLinkState", link) || readings_[Gauge::LinksUp] == before) continue;
      bool hasCounters = false;
      for (std::size_t kind = 0; kind < kCounters.size(); ++kind)
        hasCounters |= read<unsigned long long>(kCounters.at(kind), "nvmlDeviceGetNvLinkErrorCounter", link,
                                                static_cast<int>(kind));
      if (hasCounters) continue;
      field(Gauge::LinkRecoveries, nvml::kFieldFailedLinkRecoveries, link);
      field(Gauge::LinkDataErrors, nvml::kFieldEffectiveLinkErrors, link);
    }
    if (mig != 0) readings_.markInapplicable(Gauge::LinksUp);
    if (readings_[Gauge::LinksUp] == 0 || readings_.isInapplicable(Gauge::LinksUp))
      readings_.markInapplicable(Gauge::LinkRecoveries);
  }

  void fabric() {
    nvml::FabricInfo3 fabric{{nvml::versionOf<nvml::FabricInfo3>(3)}};
    int code = library_.call("nvmlDeviceGetGpuFabricInfoV", handle_, &fabric);
    fabric.earlier.version = nvml::versionOf<nvml::FabricInfo2>(2);
    if (code != nvml::kSuccess) code = library_.call("nvmlDeviceGetGpuFabricInfoV", handle_, &fabric.earlier);
    if (code != nvml::kSuccess) code = library_.call("nvmlDeviceGetGpuFabricInfo", handle_, &fabric.earlier.info);
    if (code == nvml::kSuccess && fabric.earlier.info.state == 0) code = nvml::kNotSupported;
    if (!note(code, {Gauge::FabricState})) return;
    readings_.set(Gauge::FabricState, fabric.earlier.info.state);
    readings_.set(Gauge::FabricStatus, fabric.earlier.info.status);
    readings_.set(Gauge::FabricMask, fabric.earlier.healthMask);
    readings_.set(Gauge::FabricSummary, fabric.healthSummary);
  }

  const Library& library_;
  nvml::Device handle_ = nullptr;
  Readings readings_;
};

void printLine(const std::string& line) {
  std::puts(("\n" + line + " end").c_str());
  std::fflush(stdout);
}

}  // namespace

Readings askReadings(const Library& library, unsigned index) { return Sampler(library).run(index); }

// Both ends are the same program, so a gauge goes by its number.
void printReadings(unsigned index, const Readings& readings) {
  std::string line = fmt::format("{} {}", kReadingsTag, index);
  for (std::size_t number = 0; number < kGauges; ++number) {
    const auto gauge = static_cast<Gauge>(number);
    if (const auto value = readings[gauge]) line += fmt::format(" {}={}", number, *value);
    if (readings.isInapplicable(gauge)) line += fmt::format(" {}=none", number);
  }
  printLine(line);
}

void printStartFailure(int code) { printLine(fmt::format("{} {}", kStartFailureTag, code)); }

ChildReadings parseChildReadings(std::string_view output) {
  ChildReadings parsed;
  for (const auto line : split(output, "\n")) {
    if (!line.starts_with("gpumuster-") || !line.ends_with(" end")) continue;
    const auto words = split(line, " ");
    const auto first = parseInteger(words[1]);
    if (words[0] == kStartFailureTag) parsed.startFailure = first;
    if (words[0] != kReadingsTag || !first) continue;
    Readings& readings = parsed.cards[*first];
    for (const auto word : words) {
      const auto [key, value] = cut(word, "=");
      const std::int64_t number = parseInteger(key).value_or(-1);
      if (value.empty() || number < 0 || number >= static_cast<std::int64_t>(kGauges)) continue;
      const auto gauge = static_cast<Gauge>(number);
      value == "none" ? readings.markInapplicable(gauge) : readings.set(gauge, leadingNumber(value));
    }
  }
  return parsed;
}

}  // namespace gpumuster::node
