#include <array>
#include <span>

#include "base/text.h"
#include "gpus/catalog.h"
#include "model/report.h"

namespace gpumuster {
namespace {

struct Model {
  std::string_view name;
  std::string_view interface;
  int gibibytes;
  std::string_view deviceIds;
};

// Leases are pinned to labels made of these values. Where Akash's catalog lists an id, the values are Akash's even if
// the maker's differ, and no released row may change.
// clang-format off
constexpr auto kNvidia = std::to_array<Model>({
    // Data centre: Blackwell, Hopper, Ada, Ampere, and older.
    {"b200", "SXM6", 180, "2901"},          {"b300", "SXM6", 270, "3182"},
    {"gb200", "SXM", 186, "2941"},          {"gb300", "SXM", 279, "31c2"},
    {"h100", "SXM5", 80, "2330"},           {"h100", "SXM5", 94, "2339"},
    {"h100", "PCIe", 80, "2331"},           {"h100nvl", "PCIe", 94, "2321"},
    {"h200", "SXM5", 141, "2335"},          {"h200nvl", "PCIe", 141, "233b"},
    {"h800", "SXM5", 80, "2324"},           {"h800", "PCIe", 80, "2322"},
    {"h20", "SXM5", 96, "2329"},            {"h20", "SXM5", 141, "232c"},
    {"gh200", "SXM", 96, "2342"},           {"gh200", "SXM", 144, "2348"},
    {"l4", "PCIe", 24, "27b8"},             {"l20", "PCIe", 48, "26ba"},
    {"l40", "PCIe", 48, "26b5"},            {"l40s", "PCIe", 48, "26b9"},
    {"a100", "SXM4", 40, "20b0"},           {"a100", "SXM4", 80, "20b2 147f"},
    {"a100", "SXM", 64, "20b3"},            {"a100", "PCIe", 40, "20b1 20f1"},
    {"a100", "PCIe", 80, "20b5"},           {"a800", "SXM4", 80, "20f3"},
    {"a800", "PCIe", 80, "20f5"},           {"a40", "PCIe", 48, "2235"},
    {"a30", "PCIe", 24, "20b7"},            {"a10", "PCIe", 24, "2236"},
    {"a10g", "PCIe", 24, "2237"},           {"t4", "PCIe", 16, "1eb8"},
    {"v100", "SXM2", 16, "1db1"},           {"v100", "SXM2", 32, "1db5"},
    {"v100", "SXM3", 32, "1db8"},           {"v100", "PCIe", 16, "1db4"},
    {"v100", "PCIe", 32, "1df0 1db6"},      {"p100", "PCIe", 16, "15f8"},
    {"p40", "PCIe", 24, "1b38"},            {"p4", "PCIe", 8, "1bb3"},

    // Workstation.
    {"pro6000se", "PCIe", 96, "2bb5"},      {"pro6000we", "PCIe", 96, "2bb1"},
    {"pro6000mq", "PCIe", 96, "2bb4"},      {"rtx6000ada", "PCIe", 48, "26b1"},
    {"rtx5000ada", "PCIe", 32, "26b2"},     {"rtx4500ada", "PCIe", 24, "27b1"},
    {"rtx4000ada", "PCIe", 20, "27b2"},     {"rtx4000sada", "PCIe", 20, "27b0"},
    {"rtx2000eada", "PCIe", 16, "28b0"},    {"rtxa6000", "PCIe", 48, "2230"},
    {"a5000", "PCIe", 24, "2231"},          {"rtxa4500", "PCIe", 20, "2232"},
    {"rtxa4000", "PCIe", 16, "24b0"},       {"rtxa2000", "PCIe", 6, "2531"},
    {"rtx8000", "PCIe", 48, "1e78"},        {"rtx6000", "PCIe", 24, "1e30"},
    {"rtx5000", "PCIe", 16, "1eb5"},        {"rtx4000", "PCIe", 8, "1eb1"},
    {"p6000", "PCIe", 24, "1b30"},          {"p5000", "PCIe", 16, "1bb0"},
    {"p4000", "PCIe", 8, "1bb1"},           {"p2000", "PCIe", 5, "1c30"},
    {"p2000", "PCIe", 4, "1cba"},           {"m4000", "PCIe", 8, "13f1"},

    // GeForce.
    {"rtx5090", "PCIe", 32, "2b85"},        {"rtx5090m", "PCIe", 24, "2c58"},
    {"rtx5080", "PCIe", 16, "2c02"},        {"rtx5070ti", "PCIe", 16, "2c05"},
    {"rtx5070", "PCIe", 12, "2f04"},        {"rtx4090", "PCIe", 24, "2684 f297"},
    {"rtx4080s", "PCIe", 16, "2702"},       {"rtx4080", "PCIe", 16, "2704"},
    {"rtx4070tis", "PCIe", 16, "2705"},     {"rtx4070ti", "PCIe", 12, "2782"},
    {"rtx4070s", "PCIe", 12, "2783"},       {"rtx4070", "PCIe", 12, "2786"},
    {"rtx4060ti", "PCIe", 16, "2803 2805"}, {"rtx4060", "PCIe", 8, "2882"},
    {"rtx3090ti", "PCIe", 24, "2203"},      {"rtx3090", "PCIe", 24, "2204"},
    {"rtx3080ti", "PCIe", 12, "2208"},      {"rtx3080", "PCIe", 10, "2206 2216"},
    {"rtx3070ti", "PCIe", 8, "2482"},       {"rtx3070", "PCIe", 8, "2484 2488"},
    {"rtx3060ti", "PCIe", 8, "2486 2489"},  {"rtx3060", "PCIe", 12, "2487 2503 2504"},
    {"rtx3060m", "PCIe", 6, "2520 2560"},   {"rtx2080ti", "PCIe", 11, "1e04 1e07"},
    {"rtx2080s", "PCIe", 8, "1e81"},        {"rtx2080", "PCIe", 8, "1e87"},
    {"rtx2070s", "PCIe", 8, "1e84"},        {"rtx2070", "PCIe", 8, "1f02"},
    {"rtx2060s", "PCIe", 8, "1f06"},        {"rtx2060", "PCIe", 6, "1e89"},
    {"gtx1660ti", "PCIe", 6, "2182"},       {"gtx1660", "PCIe", 6, "2184"},
    {"gtx1650ti", "PCIe", 4, "1f95"},       {"gtx1650s", "PCIe", 4, "2187"},
    {"gtx1080ti", "PCIe", 11, "1b06"},      {"gtx1080", "PCIe", 8, "1b80"},
    {"gtx1070ti", "PCIe", 8, "1b82"},       {"gtx1070", "PCIe", 8, "1b81"},
    {"gtx1060", "PCIe", 6, "1c03 1c06"},    {"gtx1060", "PCIe", 5, "1c04"},
    {"gtx1060", "PCIe", 3, "1c02"},         {"gtx1050ti", "PCIe", 4, "1c82"},
    {"gtx1050", "PCIe", 3, "1c83"},         {"gtx1050", "PCIe", 2, "1c81"},
    {"gt1030", "PCIe", 2, "1d01"},          {"mx150", "PCIe", 2, "1d10"},
    {"gtx980ti", "PCIe", 6, "17c8"},        {"gtx980", "PCIe", 4, "13c0"},
    {"gtx970", "PCIe", 4, "13c2"},          {"gtx960", "PCIe", 4, "1406"},
    {"gtx960", "PCIe", 2, "1401"},
});

constexpr auto kAmd = std::to_array<Model>({
    {"mi355x", "OAM", 288, "75a3"},         {"mi350x", "OAM", 288, "75a0"},
    {"mi325x", "OAM", 256, "74a5"},         {"mi300x", "OAM", 192, "74a1"},
    {"mi210", "PCIe", 64, "740f"},          {"mi100", "PCIe", 32, "738c"},
    {"mi60", "PCIe", 32, "66a1"},
});
// clang-format on

void addModels(Catalog& catalog, const std::string& vendorId, std::span<const Model> models) {
  for (const auto& model : models) {
    for (const auto id : split(model.deviceIds, " ")) {
      catalog.add({vendorId, std::string(id), vendorName(vendorId), std::string(model.name),
                   std::string(model.interface), fmt::format("{}Gi", model.gibibytes)});
    }
  }
}

}  // namespace

const Catalog& Catalog::builtIn() {
  static const Catalog catalog = [] {
    Catalog built;
    addModels(built, std::string(kNvidiaVendorId), kNvidia);
    addModels(built, std::string(kAmdVendorId), kAmd);
    return built;
  }();
  return catalog;
}

}  // namespace gpumuster
