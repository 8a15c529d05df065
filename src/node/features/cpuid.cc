#include "node/features/cpuid.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstring>
#include <map>

#include "base/text.h"

namespace gpumuster::node {
namespace {

enum Register : std::uint8_t { Eax, Ebx, Ecx, Edx };

struct FlagRow {
  std::uint32_t leaf;
  std::uint32_t subleaf;
  Register in;
  /// Flags from earlier rows, or the lower-case conditions of Decoder::conditions(), that must all hold.
  std::string_view needs;
  /// "bit:NAME ...".
  std::string_view bits;
};

constexpr auto kFlagRows = std::to_array<FlagRow>({
    {1, 0, Edx, "", "0:X87 8:CMPXCHG8 11:SYSEE 15:CMOV 23:MMX 24:FXSR 25:SSE 25:FXSROPT 26:SSE2"},
    {1, 0, Edx, "threads", "28:HTT"},
    {1, 0, Ecx, "",
     "0:SSE3 1:CLMUL 5:VMX 9:SSSE3 13:CX16 19:SSE4 20:SSE42 22:MOVBE 23:POPCNT 25:AESNI 26:XSAVE 27:OSXSAVE 29:F16C "
     "30:RDRAND 31:HYPERVISOR"},
    {1, 0, Ecx, "OSXSAVE", "12:FMA3"},
    {1, 0, Ecx, "XSAVE OSXSAVE ymm", "28:AVX"},
    {7, 0, Ebx, "", "2:SGX 3:BMI1 4:HLE 9:ERMS 11:RTM 14:MPX 18:RDSEED 19:ADX 29:SHA"},
    {7, 0, Ebx, "AVX", "5:AVX2"},
    {7, 0, Ebx, "BMI1", "8:BMI2"},
    {7, 0, Ebx, "zmm",
     "16:AVX512F 17:AVX512DQ 21:AVX512IFMA 26:AVX512PF 27:AVX512ER 28:AVX512CD 30:AVX512BW 31:AVX512VL"},
    {7, 0, Ecx, "",
     "5:WAITPKG 7:CETSS 8:GFNI 9:VAES 10:VPCLMULQDQ 13:TME 23:KEYLOCKER 25:CLDEMOTE 27:MOVDIRI 28:MOVDIR64B 29:ENQCMD "
     "30:SGXLC"},
    // Bit 3 is really PKU. NFD publishes it as AMXFP8, and a swap must not change a label.
    {7, 0, Ecx, "zmm", "1:AVX512VBMI 3:AMXFP8 6:AVX512VBMI2 11:AVX512VNNI 12:AVX512BITALG 14:AVX512VPOPCNTDQ"},
    {7, 0, Edx, "",
     "4:FSRM 9:SRBDS_CTRL 10:MD_CLEAR 11:RTM_ALWAYS_ABORT 14:SERIALIZE 15:HYBRID_CPU 16:TSXLDTRK 18:PCONFIG 20:CETIBT "
     "26:IBPB 27:STIBP 28:FLUSH_L1D 29:IA32_ARCH_CAP 30:IA32_CORE_CAP 31:SPEC_CTRL_SSBD"},
    {7, 0, Edx, "zmm", "8:AVX512VP2INTERSECT 22:AMXBF16 23:AVX512FP16 24:AMXTILE 25:AMXINT8"},
    {7, 1, Eax, "",
     "1:SM3_X86 2:SM4_X86 7:CMPCCXADD 10:MOVSB_ZL 11:STOSB_SHORT 12:CMPSB_SCADBS_SHORT 22:HRESET 23:AVXIFMA 26:LAM"},
    {7, 1, Eax, "AVX", "4:AVXVNNI"},
    {7, 1, Eax, "zmm", "5:AVX512BF16 19:WRMSRNS 21:AMXFP16 27:MSRLIST"},
    {7, 1, Edx, "",
     "4:AVXVNNIINT8 5:AVXNECONVERT 6:AMXTRANSPOSE 7:AMXTF32 8:AMXCOMPLEX 10:AVXVNNIINT16 14:PREFETCHI 19:AVX10 "
     "21:APX_F"},
    {7, 2, Edx, "", "0:PSFD 1:IDPRED_CTRL 2:RRSBA_CTRL 4:BHI_CTRL 5:MCDT_NO"},
    {0xd, 1, Eax, "XSAVE", "0:XSAVEOPT 1:XSAVEC 2:XGETBV1 3:XSAVES"},
    {0x12, 0, Eax, "SGX", "12:SGXPQC"},
    {0x24, 0, Ebx, "AVX10", "16:AVX10_128 17:AVX10_256 18:AVX10_512"},
    {0x80000001, 0, Ecx, "", "0:LAHF 2:SVM 5:LZCNT 5:POPCNT 6:SSE4A 10:IBS 22:TOPEXT"},
    {0x80000001, 0, Ecx, "AVX", "11:XOP 16:FMA4"},
    {0x80000001, 0, Edx, "",
     "11:SYSCALL 20:NX 22:MMXEXT 23:MMX 24:FXSR 25:FXSROPT 27:RDTSCP 30:AMD3DNOWEXT 31:AMD3DNOW"},
    {0x80000007, 0, Ebx, "", "0:MCAOVERFLOW 1:SUCCOR 2:HWA"},
    {0x80000007, 0, Edx, "", "9:CPBOOST"},
    {0x80000008, 0, Ebx, "",
     "0:CLZERO 1:MSRIRC 3:INVLPGB 4:RDPRU 8:MCOMMIT 9:WBNOINVD 12:IBPB 13:INT_WBINVD 14:IBRS 15:STIBP "
     "17:STIBP_ALWAYSON "
     "18:IBRS_PREFERRED 19:IBRS_PROVIDES_SMP 20:EFER_LMSLE_UNS 21:TLB_FLUSH_NESTED 23:PPIN 24:SPEC_CTRL_SSBD 27:CPPC "
     "28:PSFD"},
    {0x8000000a, 0, Edx, "SVM",
     "0:SVMNP 1:LBRVIRT 2:SVML 3:NRIPS 4:TSCRATEMSR 5:VMCBCLEAN 6:SVMFBASID 7:SVMDA 10:SVMPF 12:SVMPFT"},
    {0x8000001a, 0, Eax, "", "0:FP128 1:MOVU 2:FP256"},
    {0x8000001b, 0, Eax, "IBS",
     "0:IBSFFV 1:IBSFETCHSAM 2:IBSOPSAM 3:IBSRDWROPCNT 4:IBSOPCNT 5:IBSBRNTRGT 6:IBSOPCNTEXT 7:IBSRIPINVALIDCHK "
     "8:IBS_OPFUSE 9:IBS_FETCH_CTLX 10:IBS_OPDATA4 11:IBS_ZEN4"},
    {0x8000001f, 0, Eax, "amd",
     "0:SME 1:SEV 2:MSR_PAGEFLUSH 3:SEV_ES 4:SEV_SNP 5:VMPL 10:SME_COHERENT 11:SEV_64BIT 12:SEV_RESTRICTED "
     "13:SEV_ALTERNATIVE 14:SEV_DEBUGSWAP 15:IBS_PREVENTHOST 16:VTE 24:VMSA_REGPROT"},
    {0x80000021, 0, Eax, "amd",
     "5:TSA_VERW_CLEAR 23:AVX512BMM 27:SBPB 28:IBPB_BRTYPE 29:SRSO_NO 30:SRSO_USER_KERNEL_NO 31:SRSO_MSR_FIX"},
    {0x80000021, 0, Ecx, "amd", "1:TSA_L1_NO 2:TSA_SQ_NO"},
});

// What each of X86_64_V1 to V4 adds to the one before.
constexpr std::array kLevels{"CMOV CMPXCHG8 X87 FXSR MMX SSE SSE2", "CX16 LAHF POPCNT SSE3 SSE4 SSE42 SSSE3",
                             "AVX AVX2 BMI1 BMI2 F16C FMA3 LZCNT MOVBE OSXSAVE",
                             "AVX512F AVX512BW AVX512CD AVX512DQ AVX512VL"};

std::string signature(std::uint32_t first, std::uint32_t second, std::uint32_t third) {
  std::string text;
  for (const std::uint32_t word : {first, second, third}) {
    for (int shift = 0; shift < 32; shift += 8) text += static_cast<char>(word >> shift);
  }
  return std::string(trim(text));
}

std::string vendorName(std::string_view text) {
  const Labels names{{"GenuineIntel", "Intel"}, {"AuthenticAMD", "AMD"}, {"AMDisbetter!", "AMD"},
                     {"HygonGenuine", "Hygon"}, {"CentaurHauls", "VIA"}, {"VIA VIA VIA", "VIA"}};
  return std::string(names.contains(text) ? labelValue(names, text) : "VendorUnknown");
}

std::string hypervisorName(std::string_view text) {
  const Labels names{{"KVMKVMKVM", "kvm"},     {"Linux KVM Hv", "kvm"},    {"TCGTCGTCGTCG", "qemu"},
                     {"Microsoft Hv", "msvm"}, {"VMwareVMware", "vmware"}, {"XenVMMXenVMM", "xenhvm"},
                     {"bhyve bhyve", "bhyve"}, {"ACRNACRNACRN", "acrn"},   {"QNXQVMBSQG", "qnx"},
                     {"SRESRESRESRE", "sre"},  {"Apple VZ", "apple"},      {"", "unknown"}};
  return names.contains(text) ? std::string(labelValue(names, text)) : asLabelValue(text, "_");
}

class Decoder {
 public:
  explicit Decoder(const Cpuid& cpuid) : cpuid_(cpuid) {
    vendor_ = vendorName(signature(raw(0)[Ebx], raw(0)[Edx], raw(0)[Ecx]));
    const std::uint32_t version = leaf(1)[Eax];
    const std::uint32_t base = (version >> 8) & 0xf;
    family_ = base + (base == 0xf ? (version >> 20) & 0xff : 0);
    model_ = ((version >> 4) & 0xf) + (base == 6 || base == 0xf ? (version >> 12) & 0xf0 : 0);
  }

  CpuIdentity run() {
    CpuIdentity identity{.flags = flags(), .rdt = rdt(), .baseMegahertz = leaf(0x16)[Eax] & 0xffff};
    const auto& hypervisor = raw(0x40000000);
    identity.model = {{"vendor_id", vendor_},
                      {"family", std::to_string(family_)},
                      {"id", std::to_string(model_)},
                      {"hypervisor", identity.flags.contains("HYPERVISOR")
                                         ? hypervisorName(signature(hypervisor[Ebx], hypervisor[Ecx], hypervisor[Edx]))
                                         : "none"}};
    if (const std::uint32_t version = identity.flags.contains("AVX10") ? leaf(0x24)[Ebx] & 0xff : 0; version > 0) {
      identity.attributes.emplace("AVX10_VERSION", std::to_string(version));
    }
    for (std::uint32_t section = 2; identity.flags.contains("SGX") && section < 10; ++section) {
      const auto enclave = leaf(0x12, section);
      if ((enclave[Eax] & 0xf) == 0) break;
      identity.sgxEnclaveBytes += (enclave[Ecx] & 0xfffff000) + (std::uint64_t{enclave[Edx] & 0xfffff} << 32);
    }
    return identity;
  }

 private:
  // In a virtual machine each query traps, so none is made twice.
  const Cpuid::Registers& raw(std::uint32_t number, std::uint32_t subleaf = 0) {
    const auto [entry, added] = answers_.try_emplace({number, subleaf});
    if (added) entry->second = cpuid_.query(number, subleaf);
    return entry->second;
  }

  // Beyond its highest leaf a processor repeats another one's answer.
  Cpuid::Registers leaf(std::uint32_t number, std::uint32_t subleaf = 0) {
    return number <= raw(number & 0x80000000)[Eax] ? raw(number, subleaf) : Cpuid::Registers();
  }

  bool bit(std::uint32_t number, std::uint32_t subleaf, Register in, std::int64_t position) {
    return ((leaf(number, subleaf).at(in) >> position) & 1) != 0;
  }

  bool hasSeveralThreadsPerCore() {
    if (vendor_ != "Intel" && vendor_ != "AMD") return false;
    if (const std::uint32_t threads = leaf(0xb)[Ebx] & 0xffff; threads != 0) return threads > 1;
    if (vendor_ == "AMD") return family_ >= 23 && ((leaf(0x8000001e)[Ebx] >> 8) & 0xff) > 0;
    return ((leaf(1)[Ebx] >> 16) & 0xff) / ((leaf(4)[Eax] >> 26) + 1) > 1;
  }

  Names conditions() {
    Names holding;
    if (vendor_ == "AMD") holding.insert("amd");
    if (hasSeveralThreadsPerCore()) holding.insert("threads");
    if ((cpuid_.savedState & 0x06) == 0x06) holding.insert("ymm");
    if ((cpuid_.savedState & 0xe6) == 0xe6 && bit(1, 0, Ecx, 26) && bit(1, 0, Ecx, 27)) holding.insert("zmm");
    return holding;
  }

  Names flags() {
    const Names given = conditions();
    Names found;
    const auto allHold = [&](std::string_view needs) {
      return std::ranges::all_of(split(needs, " "),
                                 [&](auto one) { return found.contains(one) || given.contains(one); });
    };
    for (const auto& row : kFlagRows) {
      if (!allHold(row.needs)) continue;
      for (const auto entry : split(row.bits, " ")) {
        const auto [position, name] = cut(entry, ":");
        if (bit(row.leaf, row.subleaf, row.in, parseInteger(position).value_or(0))) found.emplace(name);
      }
    }
    for (std::size_t level = 0; level < kLevels.size() && allHold(kLevels.at(level)); ++level) {
      found.insert(fmt::format("X86_64_V{}", level + 1));
    }
    addDerived(found);
    return found;
  }

  void addDerived(Names& found) {
    const bool amd = vendor_ == "AMD";
    const bool halfWidth =
        amd ? family_ < 23 || (family_ == 23 && model_ < 49) : vendor_ == "Intel" && family_ == 6 && model_ < 60;
    if (found.contains("AVX") && halfWidth) found.insert("AVXSLOW");
    if (amd && (family_ < 0x19 || (family_ == 0x1a && (model_ <= 0x4f || (model_ >= 0x60 && model_ <= 0x7f))))) {
      found.insert({"TSA_L1_NO", "TSA_SQ_NO"});
    }
    if (found.contains("KEYLOCKER") && (leaf(0x19)[Ebx] & 5) == 5) found.insert("KEYLOCKERW");
    const auto trustDomain = leaf(0x21);
    const bool underParavisor = found.contains("HYPERVISOR") && raw(0x4000000c)[Ebx] == 0xbe3;
    if (signature(trustDomain[Ebx], trustDomain[Edx], trustDomain[Ecx]) == "IntelTDX" || underParavisor) {
      found.insert("TDX_GUEST");
    }
  }

  Labels rdt() {
    Labels found;
    const auto note = [&](const char* name, bool present) {
      if (present) found.emplace(name, "true");
    };
    const bool monitors = bit(7, 0, Ebx, 12) && bit(0xf, 0, Edx, 1);
    note("RDTMON", monitors);
    note("RDTCMT", monitors && bit(0xf, 1, Edx, 0));
    note("RDTMBM", monitors && bit(0xf, 1, Edx, 1) && bit(0xf, 1, Edx, 2));
    const bool allocates = bit(7, 0, Ebx, 15);
    note("RDTL3CA", allocates && bit(0x10, 0, Ebx, 1));
    note("RDTL2CA", allocates && bit(0x10, 0, Ebx, 2));
    note("RDTMBA", allocates && bit(0x10, 0, Ebx, 3));
    return found;
  }

  const Cpuid& cpuid_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Cpuid::Registers> answers_;
  std::string vendor_;
  std::uint32_t family_ = 0;
  std::uint32_t model_ = 0;
};

}  // namespace

std::optional<Cpuid> Cpuid::ofThisProcessor() {
#if defined(__x86_64__)
  Cpuid cpuid{[](std::uint32_t leaf, std::uint32_t subleaf) {
    Registers answer{};
    __cpuid_count(leaf, subleaf, answer[Eax], answer[Ebx], answer[Ecx], answer[Edx]);
    return answer;
  }};
  if ((cpuid.query(1, 0)[Ecx] & bit_OSXSAVE) != 0) {
    std::uint32_t low = 0;
    __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    cpuid.savedState = low;
  }
  return cpuid;
#else
  return std::nullopt;
#endif
}

CpuIdentity identifyX86(const Cpuid& cpuid) { return Decoder(cpuid).run(); }

}  // namespace gpumuster::node
