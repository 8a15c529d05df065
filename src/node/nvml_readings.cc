#include "node/nvml_readings.h"

#include <algorithm>
#include <bit>
#include <cstdio>

#include "base/base64.h"
#include "base/function_ref.h"
#include "node/nvml_library.h"

namespace gpumuster::node {
namespace {

constexpr std::string_view kReadingsTag = "gpumuster-readings";
constexpr std::string_view kCompletionTag = "gpumuster-complete";
constexpr std::string_view kStartFailureTag = "gpumuster-start-failure";

double valueOf(const nvml::FieldValue& field) {
  constexpr int kDouble = 0;
  constexpr int kUnsigned = 1;
  constexpr int kLong = 4;
  constexpr int kInt = 5;
  constexpr int kShort = 6;
  if (field.type == kDouble) return std::bit_cast<double>(field.bits);
  if (field.type == kUnsigned || field.type == kInt) return static_cast<std::int32_t>(field.bits);
  if (field.type == kLong) return static_cast<double>(static_cast<std::int64_t>(field.bits));
  return static_cast<double>(field.type == kShort ? field.bits & 0xffff : field.bits);
}

class Sampler {
 public:
  explicit Sampler(const Library& library) : library_(library) {}

  CardSample run(unsigned index) && {
    if (const int code = library_.call("nvmlDeviceGetHandleByIndex_v2", index, &handle_); code != nvml::kSuccess) {
      readings_.set(Gauge::DriverError, code);
      return {.readings = readings_};
    }
    heatAndLoad();
    memory();
    repairs();
    pcie();
    links();
    fabric();
    field(Gauge::RecoveryAction, nvml::kFieldRecoveryAction);
    license();
    const CardIdentity known = identity();
    return {.readings = readings_, .identity = known};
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
      if (code == nvml::kUnknown || code == nvml::kTimeout) readings_.markFailed(gauge);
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

  void readScaled(Gauge gauge, double factor, const char* function, auto... args) {
    unsigned value = 0;
    if (note(library_.call(function, handle_, args..., &value), {gauge})) readings_.set(gauge, value * factor);
  }

  // Of a function and its successor, the one that the driver lacks has nothing to say.
  static int either(int code, FunctionRef<int()> other) {
    if (code == nvml::kSuccess) return code;
    const int second = other();
    return second == nvml::kFunctionNotFound ? code : second;
  }

  CardIdentity identity() {
    CardIdentity known;
    library_.text("nvmlDeviceGetSerial", known.serial, handle_);
    library_.text("nvmlDeviceGetVbiosVersion", known.vbiosVersion, handle_);
    library_.text("nvmlDeviceGetBoardPartNumber", known.partNumber, handle_);
    if (unsigned id = 0; library_.call("nvmlDeviceGetModuleId", handle_, &id) == nvml::kSuccess) known.moduleId = id;
    return known;
  }

  void license() {
    int mode = 0;
    nvml::Licenses licenses{};
    if (!note(library_.call("nvmlDeviceGetVirtualizationMode", handle_, &mode), {Gauge::Licensed})) return;
    if (mode != nvml::kVirtualGpu) return readings_.markInapplicable(Gauge::Licensed);
    if (!note(library_.call("nvmlDeviceGetGridLicensableFeatures_v4", handle_, &licenses), {Gauge::Licensed})) return;
    if (licenses.isSupported == 0 || licenses.count == 0) return readings_.markInapplicable(Gauge::Licensed);
    readings_.set(Gauge::NeedsLicense, 1);
    readings_.set(Gauge::Licensed,
                  std::ranges::any_of(licenses.features, [](auto& one) { return one.isLicensed != 0; }) ? 1 : 0);
  }

  void field(Gauge gauge, unsigned id, unsigned scope = 0) {
    nvml::FieldValue value{.id = id, .scope = scope};
    if (note(library_.call("nvmlDeviceGetFieldValues", handle_, 1, &value), {gauge}) && note(value.status, {gauge}))
      readings_.add(gauge, valueOf(value));
  }

  void heatAndLoad() {
    nvml::Temperature heat{nvml::versionOf<nvml::Temperature>(1)};
    if (note(either(library_.call("nvmlDeviceGetTemperature", handle_, 0, &heat.celsius),
                    [&] { return library_.call("nvmlDeviceGetTemperatureV", handle_, &heat); }),
             {Gauge::Temperature}))
      readings_.set(Gauge::Temperature, heat.celsius);
    field(Gauge::SlowdownMargin, nvml::kFieldSlowdownMargin);
    read(Gauge::SlowdownTemperature, "nvmlDeviceGetTemperatureThreshold", 1);
    read(Gauge::MaxMemoryTemperature, "nvmlDeviceGetTemperatureThreshold", 2);
    read(Gauge::MaxTemperature, "nvmlDeviceGetTemperatureThreshold", 3);
    nvml::Margin margin{nvml::versionOf<nvml::Margin>(1)};
    if (note(library_.call("nvmlDeviceGetMarginTemperature", handle_, &margin), {Gauge::TemperatureMargin}))
      readings_.set(Gauge::TemperatureMargin, margin.celsius);
    field(Gauge::MemoryTemperature, nvml::kFieldMemoryTemperature);
    unsigned long long reasons = 0;
    if (note(either(library_.call("nvmlDeviceGetCurrentClocksEventReasons", handle_, &reasons),
                    [&] { return library_.call("nvmlDeviceGetCurrentClocksThrottleReasons", handle_, &reasons); }),
             {Gauge::ClockReasons}))
      readings_.set(Gauge::ClockReasons, static_cast<double>(reasons));
    readScaled(Gauge::Power, 1e-3, "nvmlDeviceGetPowerUsage");
    readScaled(Gauge::PowerLimit, 1e-3, "nvmlDeviceGetEnforcedPowerLimit");
    readScaled(Gauge::SmClock, 1e6, "nvmlDeviceGetClockInfo", 1);
    readScaled(Gauge::MemoryClock, 1e6, "nvmlDeviceGetClockInfo", 2);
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

constexpr auto kIdentityTexts = std::to_array<std::pair<std::string_view, Symbol CardIdentity::*>>(
    {{"serial", &CardIdentity::serial}, {"vbios", &CardIdentity::vbiosVersion}, {"part", &CardIdentity::partNumber}});

void readWord(std::string_view key, std::string_view value, CardSample& sample) {
  for (const auto& [name, member] : kIdentityTexts) {
    if (key == name) sample.identity.*member = reportText(base64Decode(value).value_or(""));
  }
  if (key == "module") sample.identity.moduleId = reportNumber(value);
  const std::int64_t number = parseInteger(key).value_or(-1);
  if (number < 0 || number >= static_cast<std::int64_t>(kGauges)) return;
  const auto gauge = static_cast<Gauge>(number);
  if (value == "none") sample.readings.markInapplicable(gauge);
  if (value == "failed") sample.readings.markFailed(gauge);
  sample.readings.set(gauge, leadingNumber(value));
}

}  // namespace

CardSample askSample(const Library& library, unsigned index) { return Sampler(library).run(index); }

// Both ends are the same program, so a gauge goes by its number.
void printSample(unsigned index, const CardSample& sample) {
  const Readings& readings = sample.readings;
  std::string line = fmt::format("{} {}", kReadingsTag, index);
  for (std::size_t number = 0; number < kGauges; ++number) {
    const auto gauge = static_cast<Gauge>(number);
    if (const auto value = readings[gauge] ? readings[gauge] : readings.impossible(gauge))
      line += fmt::format(" {}={}", number, *value);
    if (readings.isInapplicable(gauge)) line += fmt::format(" {}=none", number);
    if (readings.hasFailed(gauge)) line += fmt::format(" {}=failed", number);
  }
  for (const auto& [name, member] : kIdentityTexts)
    line += fmt::format(" {}={}", name, base64Encode(sample.identity.*member));
  if (sample.identity.moduleId) line += fmt::format(" module={}", *sample.identity.moduleId);
  printLine(line);
}

void printStartFailure(int code) { printLine(fmt::format("{} {}", kStartFailureTag, code)); }

void printCompletion() { printLine(std::string(kCompletionTag)); }

ChildReadings parseChildReadings(std::string_view output) {
  ChildReadings parsed;
  for (const auto line : split(output, "\n")) {
    if (!line.starts_with("gpumuster-") || !line.ends_with(" end")) continue;
    const auto words = split(line, " ");
    const auto first = parseInteger(words[1]);
    if (words[0] == kStartFailureTag) parsed.startFailure = first;
    if (words[0] == kCompletionTag) parsed.isComplete = true;
    if (words[0] != kReadingsTag || !first) continue;
    CardSample& sample = parsed.cards[*first];
    for (const auto word : words) readWord(cut(word, "=").first, cut(word, "=").second, sample);
  }
  return parsed;
}

}  // namespace gpumuster::node
