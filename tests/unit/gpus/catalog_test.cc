#include "base/files.h"
#include "base/json.h"
#include "gpus/naming.h"
#include "support.h"

namespace gpumuster {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

TEST(Catalog, TheBuiltInOneNamesEveryCardAsAkashDoes) {
  const auto text = readFile(SHARED_DATA_DIR "/akash/gpus.json");
  if (!text) GTEST_SKIP() << "Akash's catalog is not here: " << text.error().message;
  int compared = 0;
  const Json vendors = Json::parse(*text);
  for (const auto& [vendorId, vendor] : vendors.items()) {
    for (const auto& [deviceId, device] : vendor["devices"].items()) {
      const CatalogEntry* entry = Catalog::builtIn().find(vendorId, deviceId);
      ASSERT_NE(entry, nullptr) << deviceId;
      const auto word = [](const auto& value) { return value.template get<std::string>(); };
      EXPECT_EQ(catalogLine(*entry), catalogLine({vendorId, deviceId, word(vendor["name"]), word(device["name"]),
                                                  word(device["interface"]), word(device["memory_size"])}));
      ++compared;
    }
  }
  EXPECT_GT(compared, 90);
  EXPECT_THAT(must(Catalog().addAkashJson(*text)), IsEmpty());
}

TEST(Catalog, TheBuiltInOneHasTheNewerCards) {
  for (const char* name : {"b200", "b300", "gb200", "h200"}) {
    EXPECT_THAT(Catalog::builtIn().named("nvidia", name), Not(IsEmpty())) << name;
  }
}

TEST(Catalog, AnOperatorsEntriesWinAndABadOneCostsOnlyItself) {
  Catalog catalog = Catalog::builtIn();
  const CatalogEntry mine{"10de", "2330", "nvidia", "mine", "PCIe", "1Gi"};
  const auto skipped = must(catalog.addAkashJson(catalogLine(mine) + "\n" +
                                                 catalogLine({"10de", "1eb8", "nvidia", "t 4", "PCIe", "16Gi"}) +
                                                 catalogLine({"0x10DE", "FE01", "nvidia", "x", "PCIe", "1Gi"}) +
                                                 catalogLine({"10de", "fe02", "nvidia", "y", "PCIe", "?Gi"})));
  EXPECT_EQ(*catalog.find("10de", "2330"), mine);
  EXPECT_EQ(catalog.find("10de", "1eb8")->name, "t4");
  EXPECT_EQ(catalog.find("10de", "fe01")->name, "x");
  EXPECT_THAT(skipped, ElementsAre(HasSubstr("10de:1eb8"), HasSubstr("memory_size")));
}

TEST(Catalog, ATruncatedFileAddsNothing) {
  Catalog catalog;
  EXPECT_THAT(errorOf(catalog.addAkashJson(catalogLine({"10de", "fe01", "nvidia", "x", "PCIe", "1Gi"}) + "{")),
              HasSubstr("truncated"));
  EXPECT_EQ(catalog.find("10de", "fe01"), nullptr);
}

TEST(Naming, ProductsFindTheirEntries) {
  const auto match = [](const char* product, std::int64_t mebibytes) {
    const CatalogEntry* entry = matchNvidiaProduct(Catalog::builtIn(), product, mebibytes * kMebibyte);
    return entry != nullptr ? fmt::format("{} {} {}", entry->name, entry->interface, entry->memorySize) : "none";
  };
  EXPECT_EQ(match("NVIDIA-H100-80GB-HBM3", 81559), "h100 SXM5 80Gi");
  EXPECT_EQ(match("NVIDIA-H100-PCIe", 81559), "h100 PCIe 80Gi");
  EXPECT_EQ(match("NVIDIA-A100-SXM4-40GB-SHARED", 40960), "a100 SXM4 40Gi");
  EXPECT_EQ(match("NVIDIA-GeForce-RTX-4080-SUPER", 16376), "rtx4080s PCIe 16Gi");
  EXPECT_EQ(match("NVIDIA-RTX-A5000", 24564), "a5000 PCIe 24Gi");
  EXPECT_EQ(match("NVIDIA-L4", 23034), "l4 PCIe 24Gi");
  EXPECT_EQ(match("Tesla-T4", 4096), "none");
}

TEST(Naming, ACardWithNoNameAtAllIsNamedByItsId) {
  EXPECT_EQ(guessEntry("10de", "fe01", "", std::nullopt),
            (CatalogEntry{"10de", "fe01", "nvidia", "pcife01", "PCIe", ""}));
  EXPECT_EQ(guessEntry("10de", "fe01", "NVIDIA X9", 32607 * kMebibyte).memorySize, "32Gi");
}

}  // namespace
}  // namespace gpumuster
