#include "node/features/arm_identity.h"

#include "base/text.h"

namespace gpumuster::node {
namespace {

// Those that NFD has names for. A newer kernel lists more.
constexpr std::string_view kCapabilities =
    "FP ASIMD EVTSTRM AES PMULL SHA1 SHA2 CRC32 ATOMICS FPHP ASIMDHP CPUID ASIMDRDM JSCVT FCMA LRCPC DCPOP SHA3 SM3 "
    "SM4 "
    "ASIMDDP SHA512 SVE ASIMDFHM DIT USCAT ILRCPC FLAGM SSBS SB PACA PACG DCPODP SVE2 SVEAES SVEPMULL SVEBITPERM "
    "SVESHA3 "
    "SVESM4 FLAGM2 FRINT SVEI8MM SVEF32MM SVEF64MM SVEBF16 I8MM BF16 DGH RNG BTI MTE ECV AFP RPRES MTE3 SME SMEI16I64 "
    "SMEF64F64 SMEI8I32 SMEF16F32 SMEB16F32 SMEF32F32 SMEFA64 WFXT EBF16 SVEEBF16";

}  // namespace

CpuIdentity identifyArm(std::string_view cpuinfo) {
  Labels fields;
  for (const auto line : split(cpuinfo, "\n")) fields.emplace(trim(cut(line, ":").first), trim(cut(line, ":").second));
  const auto number = [&](std::string_view key) {
    const auto text = labelValue(fields, key);
    return (text.starts_with("0x") ? parseInteger(text.substr(2), 16) : parseInteger(text)).value_or(0) & 0xfff;
  };

  CpuIdentity identity;
  const auto listed = split(labelValue(fields, "Features"), " ");
  for (const auto name : split(kCapabilities, " ")) {
    if (isAmong(listed, lowerCase(name))) identity.flags.emplace(name);
  }

  const Labels vendors{{"0x41", "ARM"},     {"0x42", "Broadcom"}, {"0x43", "Cavium"},   {"0x44", "DEC"},
                       {"0x46", "Fujitsu"}, {"0x49", "Infineon"}, {"0x4d", "Motorola"}, {"0x4e", "NVIDIA"},
                       {"0x50", "AMCC"},    {"0x51", "Qualcomm"}, {"0x56", "Marvell"},  {"0x69", "Intel"},
                       {"0xc0", "Ampere"}};
  const auto vendor = labelValue(vendors, labelValue(fields, "CPU implementer"));
  // NFD's family is the MIDR's variant and architecture, the latter always 15; its id is the part and revision.
  identity.model = {{"vendor_id", std::string(vendor.empty() ? "VendorUnknown" : vendor)},
                    {"family", std::to_string(number("CPU variant") << 4 | 0xf)},
                    {"id", std::to_string(number("CPU part") << 4 | number("CPU revision"))},
                    {"hypervisor", "none"}};
  return identity;
}

}  // namespace gpumuster::node
