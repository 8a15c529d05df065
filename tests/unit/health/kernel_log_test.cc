
#include "health/diagnosis.h"
#include "health/log_digest.h"
#include "health/parsers/captures.h"
#include "support.h"

namespace gpumuster::health {
namespace {

std::vector<Finding> faultsInLog(const std::vector<std::string>& lines) {
  return diagnose(readCaptures(join(lines, "\n")).samples, {}, {}, {}).findings;
}

// "failed xid-hardware 62".
std::vector<std::string> gistOfLog(const std::vector<std::string>& lines) {
  std::vector<std::string> gist;
  for (const Finding& one : faultsInLog(lines))
    gist.push_back(
        fmt::format("{} {} {}", severityName(one.severity), one.code, one.xid.value_or(one.sxid.value_or(0))));
  return gist;
}

std::string xidAt(int second, int code, const std::string& text = "text", const char* bus = "3b") {
  return fmt::format("[{}.000001] NVRM: Xid (PCI:0000:{}:00): {}, {}", second, bus, code, text);
}

TEST(KernelLog, ReadsEveryPrefixAndEveryShapeOfLine) {
  for (const std::string prefix :
       {"", "[6781741.548779] ", "[    1.5][ T123] ", "<4>[  12.1] ", "[Sun Feb 23 16:24:18 2025] ",
        "2024-11-15T12:02:03,470068+00:00 ", "kern  :warn  : 2024-11-15T12:02:03,470068+00:00 ",
        "Feb 23 16:24:18 host kernel: ", "Feb  3 16:24:18 host kernel: [ 5.1] ",
        "2025-02-23T16:24:18+0000 host kernel: ", "Sun 2025-02-23 16:24:18 UTC host kernel: ",
        "1740327858.123 host kernel: ", "[ 5.100000] host kernel: ", "4,3964,206764307,-;", "4,1,2,-,caller=T1;",
        "\x1b[32m[ 5.1] \x1b[0m"}) {
    for (const char* message :
         {"NVRM: Xid (PCI:0009:9b:00): 79, pid='<unknown>', name=<unknown>, gone",
          "NVRM: Xid (PCI:0009:9b:00): 79, pid=12, name=a b, gone",
          "NVRM: Xid (PCI:0009:9b:00 GPU-I:05 GPU-CI:00): 79, pid=12, gone", "NVRM: Xid (0009:9b:00): 79, gone",
          "NVRM: GPU 0009:9b:00.0: GPU has fallen off the bus.",
          ("NVRM: The NVIDIA GPU 0009:9b:00.0\\x0aNVRM: (PCI ID: 10de:26b5) installed in this system has\\x0aNVRM: "
           "fallen off the bus")}) {
      const auto findings = faultsInLog({prefix + message});
      ASSERT_EQ(findings.size(), 1) << prefix << message;
      EXPECT_EQ(findings[0].card.pciAddress.str() + findings[0].code, "0009:9b:00.0card-lost") << prefix << message;
    }
  }
}

TEST(KernelLog, ACardThatWasGoneAtProbeTakesThreeLines) {
  const std::string first = "[1.0] NVRM: The NVIDIA GPU 0000:b3:00.0";
  EXPECT_THAT(gistOfLog({first, "      NVRM: (PCI ID: 10de:26b5) installed in this system has",
                         "      NVRM: fallen off the bus and is not responding"}),
              ElementsAre("failed card-lost 79"));
  EXPECT_THAT(gistOfLog({first, "[1.0] NVRM: installed in this system is not supported", xidAt(9, 48)}),
              ElementsAre("failed xid-hardware 48"));
}

TEST(KernelLog, OnlyTheKernelIsBelieved) {
  const std::string forged = "NVRM: Xid (PCI:0000:3b:00): 79, forged";
  EXPECT_THAT(gistOfLog({"12,1,5,-;" + forged, "Feb 23 16:24:18 host app[7]: " + forged,
                         "Feb 23 16:24:18 host app: kernel: " + forged, "user  :notice: [ 1.0] " + forged,
                         "[2.0] audit: comm=\"" + forged + '"', "[3.0] eth0: up"}),
              IsEmpty());
}

TEST(KernelLog, ABurstIsReducedToItsCause) {
  const auto findings = faultsInLog({xidAt(10, 62), xidAt(10, 45, "pid=9, name=trainer, Ch 1")});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].xid, 62);
  EXPECT_THAT(findings[0].action, HasSubstr("reset"));
  EXPECT_THAT(findings[0].evidence,
              testing::IsSupersetOf({"with XID 45: a channel was torn down", "in pid 9 trainer"}));
  EXPECT_THAT(gistOfLog({xidAt(10, 45), xidAt(11, 62)}), ElementsAre("failed xid-hardware 62"));
  EXPECT_THAT(gistOfLog({xidAt(10, 62), xidAt(900, 31), xidAt(10, 45, "", "4c")}),
              ElementsAre("failed xid-hardware 62", "warning xid-application 31", "info xid-notice 45"));
  EXPECT_THAT(
      faultsInLog({xidAt(1, 119), xidAt(2, 154, "GPU recovery action changed from 0x0 (None) to 0x2 (OS Reboot)")})
          .at(0)
          .action,
      HasSubstr("drain and reboot"));
}

TEST(KernelLog, ApplicationFaultsAgeAndNeverFail) {
  EXPECT_THAT(gistOfLog({xidAt(1, 31), "[7200.0] later"}), ElementsAre("info xid-application 31"));
  const std::string here = "Exception on (GPC 1, TPC 2, SM 0)";
  EXPECT_THAT(gistOfLog({xidAt(1, 13, here), xidAt(2, 13, here)}), ElementsAre("warning xid-application 13"));
  EXPECT_THAT(gistOfLog({xidAt(1, 13, here), xidAt(999, 13, here)}), ElementsAre("warning xid-repeated 13"));
  EXPECT_THAT(gistOfLog({xidAt(1, 13, here), xidAt(2, 13, "Exception on (GPC 4, TPC 2, SM 0)"), xidAt(999, 13, here)}),
              ElementsAre("warning xid-application 13"));
  EXPECT_THAT(gistOfLog({xidAt(1, 31), xidAt(999, 31)}), ElementsAre("warning xid-repeated 31"));
  EXPECT_THAT(gistOfLog({xidAt(1, 31), xidAt(500, 31, "", "4c"), xidAt(999, 31)}),
              testing::Each("warning xid-application 31"));
  EXPECT_THAT(gistOfLog({xidAt(1, 9999)}), ElementsAre("warning xid-unknown 9999"));
}

TEST(KernelLog, AFailureStandsUntilSomethingEndsIt) {
  const std::string reload = "[500.0] NVRM: loading NVIDIA UNIX x86_64 Kernel Module";
  const std::string boot = "[0.000000] Linux version 6.8.0";
  EXPECT_THAT(gistOfLog({xidAt(1, 119), "[9999999.0] much later"}), ElementsAre("failed xid-driver 119"));
  EXPECT_THAT(gistOfLog({xidAt(1, 119), xidAt(9, 154, "GPU recovery action changed from 0x1 (PF FLR) to 0x0 (None)")}),
              ElementsAre("info cleared 119"));
  EXPECT_THAT(gistOfLog({xidAt(1, 119), reload}), ElementsAre("info cleared 119"));
  EXPECT_THAT(gistOfLog({xidAt(1, 79), reload}), ElementsAre("failed card-lost 79"));
  EXPECT_THAT(gistOfLog({xidAt(1, 79), boot}), ElementsAre("warning cleared 79"));
  EXPECT_THAT(faultsInLog({xidAt(1, 79), boot, xidAt(1, 79), boot, xidAt(1, 79)}).at(0).action, HasSubstr("inspected"));
}

TEST(KernelLog, NothingMilderEndsAFailure) {
  const auto action = [](int second, int from, int to, const char* name = "a") {
    return xidAt(
        second, 154,
        fmt::format("pid=1, name={}, GPU recovery action changed from {:#x} (a) to {:#x} (b)", name, from, to));
  };
  EXPECT_THAT(gistOfLog({xidAt(1, 119), action(500, 0, 3), action(900, 3, 0)}), ElementsAre("failed xid-driver 119"));
  EXPECT_THAT(gistOfLog({xidAt(1, 64), action(900, 1, 0)}), ElementsAre("failed xid-hardware 64"));
  EXPECT_THAT(gistOfLog({xidAt(1, 95), action(2, 0, 1, ", a to 0x0 (")}), ElementsAre("failed xid-hardware 95"));
  EXPECT_THAT(gistOfLog({xidAt(1, 149, "NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 0x0)"),
                         xidAt(400, 149, "NETIR_LINK_EVT Fatal XC0 i0 Link 09 (0x026005c6 0x0)")}),
              ElementsAre("failed xid-link 149"));
  EXPECT_THAT(gistOfLog({xidAt(1, 147, "pid=1, name=a,  Fatal XC, TREX Nonfatal XC0 i0 Link -1 (0x00000004 0x2)")}),
              ElementsAre("info xid-link 147"));
}

TEST(KernelLog, AJournalInReverseReadsAsInOrder) {
  EXPECT_THAT(gistOfLog({"2026-03-02T10:00:00+0000 n1 kernel: NVRM: Xid (PCI:0000:3b:00): 79, gone",
                         "2026-03-02T09:00:00+0000 n1 kernel: Linux version 6.8.0",
                         "2026-03-01T09:00:00+0000 n1 kernel: NVRM: Xid (PCI:0000:4b:00): 119, timeout"}),
              ElementsAre("failed card-lost 79", "info cleared 119"));
}

TEST(KernelLog, LinksAndSwitchesAreJudgedByWhatTheLineSays) {
  const auto one = [](int code, const char* text) { return gistOfLog({xidAt(1, code, text)}).at(0); };
  EXPECT_EQ(one(74, "NVLink: fatal error detected on link 14(0x0, 0x1)"), "failed xid-link 74");
  EXPECT_EQ(one(74, "NVLink: non-fatal error detected on link 14(0x0, 0x1)"), "warning xid-link 74");
  EXPECT_EQ(one(149, "pid=1, name=a, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 0x00000000"),
            "failed xid-link 149");
  EXPECT_EQ(one(149, "NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x026005c6 0x00000000)"), "warning xid-link 149");
  EXPECT_EQ(one(145, "RLW_REMAP Fatal XC0 i0 Link 00 (0x00000004 0x00000002)"), "info xid-link 145");
  EXPECT_EQ(one(147, "TREX Nonfatal XC0 i0 Link -1 (0x00000004 0x00000002)"), "info xid-link 147");
  const auto sxid = [](const char* text) {
    return fmt::format("[1.0] nvidia-nvswitch1: SXid (PCI:0000:06:00.0): {}", text);
  };
  EXPECT_THAT(
      gistOfLog({sxid("12028, Non-fatal, Link 1"), sxid("11012, Non-fatal, Link 2"), sxid("20034, Severity 1")}),
      ElementsAre("warning sxid 12028", "info sxid 11012"));
  EXPECT_THAT(gistOfLog({sxid("10004, Non-fatal, hot"), sxid("10005, Non-fatal, cool")}),
              ElementsAre("info sxid 10005"));
  EXPECT_TRUE(faultsInLog({sxid("23001, Fatal, Link 1")}).at(0).allCards);
  EXPECT_FALSE(faultsInLog({sxid("20034, Fatal, Link 1")}).at(0).allCards);
}

TEST(KernelLog, AmdsMessagesHaveTheirOwnMeanings) {
  const auto said = [](const char* text) { return fmt::format("[1.0] amdgpu 0000:03:00.0: amdgpu: {}", text); };
  EXPECT_THAT(gistOfLog({said("[gfxhub] retry page fault (src_id:0, for process GPU reset failed)")}),
              ElementsAre("warning amd-page-fault 0"));
  EXPECT_THAT(
      gistOfLog({said("ring gfx timeout, signaled seq=1"), said("GPU reset begin!"), said("GPU reset(2) succeeded!")}),
      ElementsAre("warning amd-timeout 0"));
  EXPECT_THAT(gistOfLog({said("GPU reset begin!"), said("GPU reset(2) failed")}),
              ElementsAre("failed amd-reset-failed 0"));
  EXPECT_THAT(gistOfLog({said("2 uncorrectable hardware errors detected in umc block")}),
              ElementsAre("failed amd-uncorrectable 0"));
  EXPECT_THAT(gistOfLog({said("0 uncorrectable hardware errors detected in umc block")}), IsEmpty());
}

TEST(KernelLog, AStormChangesTheDigestOnceInABurstAndNoFloodHidesAFailure) {
  LogDigest digest;
  int changes = 0;
  const auto add = [&](const std::string& message, int second) {
    changes += record(digest, readLogMessage(message).value(), message, WallTime(second * 1s)) != Change::None ? 1 : 0;
  };
  for (int line = 0; line < 6000; ++line)
    add(fmt::format("NVRM: Xid (PCI:0000:3b:00): 31, pid={}, name=a, fault", line), line / 10);
  EXPECT_EQ(changes, 4);
  add("NVRM: Xid (PCI:0000:3b:00): 48, first", 1000);
  for (int code = 1000; code < 1500; ++code) add(fmt::format("NVRM: Xid (PCI:0000:4c:00): {}, odd", code), 1000);
  add("NVRM: Xid (PCI:0000:5d:00): 79, last", 1000);
  EXPECT_EQ(digest.incidents.size(), kMaxIncidents);
  EXPECT_THAT(digest.incidents,
              testing::IsSupersetOf({testing::Field(&Incident::code, 48), testing::Field(&Incident::code, 79)}));
}

TEST(KernelLog, ASharedSyslogKeepsItsHostsApart) {
  const auto logs = readCaptures(
                        "Feb 23 16:24:18 a kernel: NVRM: Xid (PCI:0000:3b:00): 79, gone\nFeb 23 "
                        "16:25:00 b kernel: Linux version 6\n")
                        .samples;
  ASSERT_EQ(logs.size(), 2);
  EXPECT_THAT(logs[0].hostNames, ElementsAre("a"));
  EXPECT_EQ(logs[0].log->incidents.at(0).clearedBy, "");
}

}  // namespace
}  // namespace gpumuster::health
