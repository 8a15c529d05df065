#include <filesystem>

#include "base/files.h"
#include "base/subprocess.h"
#include "model/report_json.h"
#include "node/change_listener.h"
#include "node/features/cpuid.h"
#include "node/features/feature_file.h"
#include "node/features/reader.h"
#include "node/observation.h"
#include "node/vgpu.h"
#include "support.h"

namespace gpumuster::node {
namespace {

using namespace std::string_literals;
using Answers = std::map<std::pair<std::uint32_t, std::uint32_t>, Cpuid::Registers>;

CpuIdentity identify(Answers answers, std::uint64_t savedState = 0xe7) {
  return identifyX86({[&](std::uint32_t leaf, std::uint32_t subleaf) { return answers[{leaf, subleaf}]; }, savedState});
}

// The first processor of a dump with lines "CPUID 00000007: EAX-EBX-ECX-EDX [SL 01]".
Answers parseDump(std::string_view dump) {
  Answers answers;
  const auto hex = [](std::string_view digits) {
    return static_cast<std::uint32_t>(parseInteger(digits, 16).value_or(0));
  };
  for (const auto line : split(dump, "\n")) {
    if (!line.starts_with("CPUID ") || line.size() < 51 || line[14] != ':') continue;
    answers.try_emplace({hex(line.substr(6, 8)), hex(cut(line, "[SL ").second.substr(0, 2))},
                        Cpuid::Registers{hex(line.substr(16, 8)), hex(line.substr(25, 8)), hex(line.substr(34, 8)),
                                         hex(line.substr(43, 8))});
  }
  return answers;
}

TEST(Cpuid, FlagsNeedTheirLeafAndTheOperatingSystemsSupport) {
  Answers answers{{{0, 0}, {7, 0x756e6547, 0x6c65746e, 0x49656e69}},
                  {{1, 0}, {0x806f8, 0, 1U << 26 | 1U << 27 | 1U << 28 | 1U << 31, 0}},
                  {{7, 0}, {0, 1U << 5 | 1U << 8 | 1U << 16, 0, 0}},
                  {{0xd, 1}, {0xf, 0, 0, 0}},
                  {{0x40000000, 0}, {0, 0x4b4d564b, 0x564b4d56, 0x4d}}};
  EXPECT_THAT(identify(answers).flags, ElementsAre("AVX", "AVX2", "AVX512F", "HYPERVISOR", "OSXSAVE", "XSAVE"));
  EXPECT_THAT(identify(answers, 0x7).flags, Not(Contains("AVX512F")));
  EXPECT_THAT(identify(answers, 0x3).flags, Not(Contains("AVX2")));
  EXPECT_THAT(identify(answers).model, ElementsAre(Pair("family", "6"), Pair("hypervisor", "kvm"), Pair("id", "143"),
                                                   Pair("vendor_id", "Intel")));
}

TEST(Cpuid, RealServersHaveTheFlagsOfTheirGenerations) {
  const std::string archive = SHARED_DATA_DIR "/hosts/cpuid-x86-servers.tar.gz";
  if (!std::filesystem::exists(archive)) GTEST_SKIP() << "the third-party captures in ../shared/data are not here";
  for (const auto& [name, model, present, absent] : std::vector<std::array<std::string, 4>>{
           {"Rome", "AMD 23 49", "X86_64_V3 SEV_ES SHA TSA_L1_NO HTT", "AVX512F SEV_SNP AVXSLOW VAES"},
           {"Milan", "AMD 25 1", "X86_64_V3 SEV_SNP VAES INVLPGB", "X86_64_V4 TSA_L1_NO"},
           {"Genoa", "AMD 25 17", "X86_64_V4 AVX512BF16 GFNI IBS_ZEN4", "AVX512VP2INTERSECT AMXTILE"},
           {"Turin", "AMD 26 2", "X86_64_V4 AVX512VP2INTERSECT AVXVNNI MOVDIRI", "AMXTILE"},
           {"ICX", "Intel 6 106", "X86_64_V4 AVX512VNNI AMXFP8 VMX", "AMXTILE AVX512BF16 SVM"},
           {"SapphireRapids", "Intel 6 143", "AMXTILE AMXINT8 AVX512FP16 SERIALIZE", "AVX10 SEV"}}) {
    const auto dump = must(
        SubprocessRunner().run({{"tar", "-xzOf", archive, "--wildcards", "*" + name + "*"}}, Deadline::after(1min)));
    CpuIdentity cpu = identify(parseDump(dump.output));
    EXPECT_EQ(join({cpu.model["vendor_id"], cpu.model["family"], cpu.model["id"]}, " "), model);
    for (const auto flag : split(present, " ")) EXPECT_TRUE(cpu.flags.contains(flag)) << name << ' ' << flag;
    for (const auto flag : split(absent, " ")) EXPECT_FALSE(cpu.flags.contains(flag)) << name << ' ' << flag;
  }
}

TEST(FeatureFile, DirectivesGovernTheLinesAfterThem) {
  const FeatureFile file = FeatureFile::parse(
      "plain\r\n both=a=b \nhidden=1\n# +no-label\n# +expiry-time=2020-01-01T00:00:00Z\nold\n"
      "# +expiry-time=2030-01-01T01:00:00+01:00\nhidden=2\n# +expiry-time=soon\n# +no-feature\nshown=\n# +shout\n",
      ManualClock().wallTime());
  EXPECT_THAT(file.labels, ElementsAre(Pair("both", "a=b"), Pair("plain", "true"), Pair("shown", "")));
  EXPECT_THAT(file.features, ElementsAre(Pair("both", "a=b"), Pair("hidden", "2"), Pair("plain", "true")));
  EXPECT_EQ(FeatureFile::parse("# old Mac\ra\rb", {}).labels.size(), 2U);
  EXPECT_EQ(file.expires, parseTimestamp("2030-01-01T00:00:00Z"));
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr("line 9"), HasSubstr("line 12: there is no directive +shout")));
}

TEST(Features, SurviveTheReportWhetherPlainOrCompressed) {
  forAll([] {
    const auto text =
        rc::gen::map(rc::gen::arbitrary<std::string>(), [](const std::string& any) { return printable(any); });
    const auto pairs = *rc::gen::container<std::map<std::string, std::string>>(text, text);
    const Labels map(pairs.begin(), pairs.end());
    const Feature feature{Names{*text, "}"}, map, std::vector<Labels>{{}, map, {}}};
    const NodeReport report{.features = FeatureSection{{StoredFeature::compact("a.b", featureJson(feature))}}};
    const NodeReport read = must(decodeReport(encodeReport(report)));
    RC_ASSERT(read == report);
    RC_ASSERT(must(read.features->items[0].unpack()) == feature);
  });
}

TEST(Features, ASourceThatFailsKeepsItsLastValueAndSaysSo) {
  const TempTree tree;
  tree.write("sys/block/sda/queue/rotational", "0\n");
  const auto update = [&](const NodeReport& previous) {
    return updateReport(previous, {.features = FeatureReader({}).read(HostRoot(tree.path()), {}).section}, {});
  };
  const NodeReport good = update({});
  tree.remove("sys/block");
  tree.write("sys/kernel/other", "");
  const NodeReport carried = update(good);
  EXPECT_EQ(carried.features, good.features);
  EXPECT_THAT(carried.problemWith("features")->reason, HasSubstr("storage.block"));
  EXPECT_EQ(update(carried), carried);
  EXPECT_THAT(update({}).features->unread, Contains("storage.block"));
}

TEST(Vgpu, IsKnownByItsCapabilityAndABrokenChainEnds) {
  std::string config(kPciConfigBytes, '\0');
  config[0x06] = 0x10;
  config[0x34] = 0x40;
  config.replace(0x40, 2, "\x05\x40");
  EXPECT_EQ(parseVgpu(config), Vgpu());
  const std::string capability = "\x09\x00\x1fVF\x07\x04??\x00\x16"s + "550.90\0\0\0\0r550_00\0\0\0"s;
  config.replace(0x40, 2, "\x05\x60").replace(0x60, capability.size(), capability);
  EXPECT_EQ(parseVgpu(config), (Vgpu{true, "550.90", "r550_00"}));
  EXPECT_EQ(parseVgpu(config.substr(0, 64)), std::nullopt);
}

TEST(Uevents, PodsInterfacesAreNoHardware) {
  EXPECT_TRUE(isHardwareEvent("add@/module/nvidia\0ACTION=add\0SUBSYSTEM=module\0"s));
  EXPECT_TRUE(isHardwareEvent("add@/devices/pci0000:00/0000:00:03.0/net/eth1\0SUBSYSTEM=net\0"s));
  EXPECT_FALSE(isHardwareEvent("add@/devices/virtual/net/veth1\0SUBSYSTEM=net\0"s));
  EXPECT_FALSE(isHardwareEvent("add@/kernel/slab/x\0SUBSYSTEM=slab\0"s));
}

}  // namespace
}  // namespace gpumuster::node
