
#include "akash/sdl/parse.h"
#include "akash/sdl/render.h"
#include "akash/sdl/wire.h"
#include "api/records/diagnostics.h"
#include "base/base64.h"
#include "base/files.h"
#include "model/scheduling.h"
#include "support.h"

namespace gpumuster::sdl {
namespace {

using Edits = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// The GPU service is written first, and comes second by name.
constexpr std::string_view kTwoServices = R"(version: "2.0"
services:
  obtaingpu:
    image: cuda:12
    expose: [{port: 80, to: [{global: true}]}]
  nogpu:
    image: nginx
profiles:
  compute:
    big:
      resources:
        cpu: {units: 2}
        memory: {size: 4Gi}
        storage: {size: 2Gi}
        gpu: {units: 1, attributes: {vendor: {nvidia: }}}
    small:
      resources: {cpu: {units: 100m}, memory: {size: 512Mi}, storage: {size: 1Gi}}
  placement:
    here:
      pricing: {big: {denom: uakt, amount: 100}, small: {denom: uakt, amount: 0.5}}
deployment:
  obtaingpu: {here: {profile: big, count: 1}}
  nogpu: {here: {profile: small, count: 1}}
)";

std::string edited(Edits edits, std::string_view original = kTwoServices) {
  std::string text(original);
  for (const auto& [from, to] : edits) text.replace(text.find(from), from.size(), to);
  return text;
}

std::string reportOn(const std::string& text, const Options& options = {}) {
  return api::diagnosticsText(parse(text, options).diagnostics, "f");
}

Deployment deploymentOf(const std::string& text, const Options& options = {}) {
  Outcome outcome = parse(text, options);
  if (!outcome.deployment) throw std::runtime_error(reportOn(text, options));
  return std::move(*outcome.deployment);
}

Service gpuService(Edits edits, const Options& options = {}) {
  return deploymentOf(edited(edits), options).groups.at(0).services.at(1);
}
std::string hashOf(const std::string& text) { return versionOf(deploymentOf(text), Dialect::Go); }

TEST(Sdl, IdsFollowTheServicesNamesAndAMissingGpuIsZero) {
  const Json units = groupsJson(deploymentOf(edited({})))[0]["resources"];
  EXPECT_EQ(units[0].dump(),
            R"({"resource":{"id":1,"cpu":{"units":{"val":"100"}},"memory":{"size":{"val":"536870912"}},)"
            R"("storage":[{"name":"default","size":{"val":"1073741824"}}],"gpu":{"units":{"val":"0"}},"endpoints":[]},)"
            R"("count":1,"price":{"denom":"uakt","amount":"0.500000000000000000"}})");
  EXPECT_EQ(units[1]["resource"]["gpu"].dump(),
            R"({"units":{"val":"1"},"attributes":[{"key":"vendor/nvidia/model/*","value":"true"}]})");
  EXPECT_EQ(reportOn(edited({})), "");
}

TEST(Sdl, EveryErrorIsListedWithItsPlaceItsLineAndASuggestion) {
  const std::string report = reportOn(edited({{"port: 80", "port: 70000"},
                                              {"size: 4Gi", "size: lots"},
                                              {"profile: small", "profile: smal"},
                                              {"image: nginx", "image: nginx\n    image: again"},
                                              {"units: 1, ", "units: 1, unit: 2, "}}));
  EXPECT_EQ(report, R"(f:5:21: error: 'port' is 70000, which is too large
    5 |     expose: [{port: 70000, to: [{global: true}]}]
      |                     ^
      -> use a value from 1 to 65535
f:8:5: error: the key 'image' appears twice
    8 |     image: again
      |     ^
      -> remove or rename the duplicate
f:14:24: error: this is not a size, or is far too large
   14 |         memory: {size: lots}
      |                        ^
      -> write a number and Mi, Gi or Ti with no space between, as in 512Mi
f:16:25: error: unknown key 'unit'
   16 |         gpu: {units: 1, unit: 2, attributes: {vendor: {nvidia: }}}
      |                         ^
      -> did you mean 'units'?
f:24:27: error: there is no compute profile 'smal'
   24 |   nogpu: {here: {profile: smal, count: 1}}
      |                           ^
      -> did you mean 'small'?
)");
}

TEST(Sdl, WhatTheGoParserRefusesIsRefused) {
  const std::vector<std::tuple<std::string_view, std::string_view, std::string_view>> cases{
      {"\"2.0\"", "\"2.0.1\"", "no SDL version"},
      {"units: 2", "units: 0.001", "too little"},
      {"units: 2", "units: 4294967.396", "too much"},
      {"size: 4Gi", "size: 99999999999Ei", "far too large"},
      {"size: 4Gi", "size: -4Gi", "not a size"},
      {"size: 2Gi", "size: 1Mi", "too little"},
      {"units: 1,", "units: 25,", "too large"},
      {"units: 1,", "units: 0,", "but no GPUs"},
      {"nvidia: ", "nvidia: [{model: t4}, {model: t4}]", "listed twice"},
      {"nvidia: ", "nvidia: [{model: '*', ram: 16Gi}]", "cannot have 'ram'"},
      {"nvidia: ", "nvidia: [{model: t4, interface: PCIe}]", "did you mean 'pcie'"},
      {"big, count: 1", "big, count: 1201", "1200 GPUs"},
      {"big, count: 1", "big, count: 99999999999999999999", "whole number"},
      {"amount: 100", "amount: 10000000.5", "too high"},
      {"amount: 100", "amount: 0", "zero"},
      {"big: {denom: uakt", "big: {denom: uact", "one denomination"},
      {"global: true", "service: nogpu", "no service can be reached"},
      {"global: true", "global: true, ip: front", "no endpoint 'front'"},
      {"to: [", "accept: [a.example], to: [{service: nogpu}, ", "more than once"},
      {"to: [", "http_options: {read_timeout: 60001}, to: [", "too large"},
      {"image: nginx", "image: nginx\n    env: [1A=b]", "name is not valid"},
      {"size: 2Gi", "size: 2Gi, attributes: {class: beta2}", "must be persistent"},
      {"size: 2Gi", "size: 2Gi, attributes: {class: ram, persistent: no}", "cannot be persistent"},
      {"size: 2Gi", "size: 2Gi, attributes: {persistent: true}", "not mounted"},
      {"    image: nginx", "\timage: nginx", "tab"},
      {"deployment:", "---\ndeployment:", "second document"},
  };
  for (const auto& [from, to, message] : cases) {
    EXPECT_FALSE(parse(edited({{from, to}})).deployment) << to;
    EXPECT_THAT(reportOn(edited({{from, to}})), HasSubstr(message)) << to;
  }
}

TEST(Sdl, TheDialectsRoundDifferentlyAndCheckSaysSo) {
  const Edits edits{
      {"units: 2", "units: 1.005"}, {"size: 4Gi", "size: 1.1Gi"}, {"nvidia: ", "nvidia: [{model: t4, ram: 16384Mi}]"}};
  const Needs go = gpuService(edits).needs;
  const Needs ts = gpuService(edits, {Dialect::Ts}).needs;
  EXPECT_EQ(std::tie(go.millicores, go.memoryBytes, go.gpuAttributes[0].key),
            std::tuple(1004, 1181116006, "vendor/nvidia/model/t4/ram/16Gi"));
  EXPECT_EQ(std::tie(ts.millicores, ts.memoryBytes, ts.gpuAttributes[0].key),
            std::tuple(1005, 1181116007, "vendor/nvidia/model/t4/ram/16384Mi"));
  EXPECT_THAT(reportOn(edited(edits)), HasSubstr(R"(cpu.units.val is "1004" in Go and "1005" in TypeScript)"));
}

TEST(Sdl, GoSortsVolumesBySizeAndBreaksTiesItsOwnWay) {
  std::vector<std::string> names;
  const Service service =
      gpuService({{"\"2.0\"", "\"2.1\""}, {"{size: 2Gi}", R"([{name: z, size: 2Gi, attributes: {persistent: true}},
      {name: a, size: 2Gi}, {name: y, size: 2Gi, attributes: {persistent: yes}}, {name: r, size: 2Gi, attributes: {class: ram}},
      {name: b, size: 2Gi}, {name: tiny, size: 1Gi}])"}});
  for (const auto& volume : service.needs.volumes) names.push_back(volume.name);
  EXPECT_THAT(names, ElementsAre("tiny", "b", "a", "r", "y", "z"));
}

TEST(Sdl, InGoALocalPortTakesALeasedIpsNumberAndOnly21SharesUnits) {
  const Edits edits{{"services:", "endpoints: {front: {kind: ip}}\nservices:"},
                    {"global: true", "global: true, ip: front}, {service: nogpu"},
                    {"profile: small", "profile: big"}};
  EXPECT_EQ(gpuService(edits).exposes[0].ipNumber, 2);
  EXPECT_EQ(gpuService(edits, {Dialect::Ts}).exposes[0].ipNumber, 1);
  EXPECT_EQ(deploymentOf(edited(edits)).groups[0].units.size(), 2);
  EXPECT_EQ(deploymentOf(edited({{"2.0", "2.1"}}, edited(edits))).groups[0].units.at(0).count, 2);
}

TEST(Sdl, SizesSuchAs4GBAreReadWithAWarningUnlessStrict) {
  EXPECT_EQ(gpuService({{"4Gi", "4GB"}}).needs.memoryBytes, 4'000'000'000);
  EXPECT_EQ(hashOf(edited({{"4Gi", "4gib"}})), hashOf(edited({})));
  EXPECT_THAT(reportOn(edited({{"4Gi", "4GB"}})),
              testing::AllOf(HasSubstr("warning: the Go parser refuses"), HasSubstr("write 4G, or 4Gi")));
  EXPECT_FALSE(parse(edited({{"4Gi", "4GB"}}), {.strict = true}).deployment);
}

TEST(Sdl, AmdMeansAmdAlthoughTheManifestFollowsGo) {
  for (const char* vendor : {"{amd: [{model: mi100}]}", "amd"}) {
    const Needs needs = gpuService({{"{nvidia: }", vendor}}).needs;
    EXPECT_EQ(needs.gpuAttributes.at(0).key, "vendor/nvidia/model/*");
    EXPECT_THAT(needs.gpuChoices, ElementsAre(testing::Field(&GpuChoice::vendor, "amd")));
    EXPECT_THAT(reportOn(edited({{"{nvidia: }", vendor}})), HasSubstr("orders any NVIDIA card instead"));
  }
}

TEST(Sdl, OtherWaysToWriteTheSameFileGiveTheSameHash) {
  const std::string clean = hashOf(edited({}));
  EXPECT_EQ(hashOf(edited({{"\"2.0\"", "2.0"},
                           {"port: 80", "port: '80'"},
                           {"count: 1", "count: \"1\""},
                           {"units: 2", "units: \"2\""},
                           {"true", "yes"}})),
            clean);
  EXPECT_EQ(hashOf(edited({{"{profile: big", "&first {profile: big"},
                           {"{profile: small, count: 1}", "{<<: *first, profile: small}"}})),
            clean);
  std::string windows = "\xff\xfe";
  for (const char c : kTwoServices) windows += c == '\n' ? std::string("\r\0\n\0", 4) : std::string{c, '\0'};
  EXPECT_EQ(hashOf(must(decodeSavedText(windows))), clean);
}

TEST(Sdl, WhatWouldGrowPastALimitIsRefused) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  EXPECT_THAT(reportOn(bomb), HasSubstr("aliases expand to more than 8 MiB"));
  EXPECT_THAT(reportOn(std::string(5000, '[')), HasSubstr("100 levels deep"));
  EXPECT_THAT(reportOn(std::string(kMaxFileBytes + 1, '#')), HasSubstr("larger than 1 MiB"));
  std::string targets;
  for (int count = 0; count < 500; ++count) targets += "{global: true}, ";
  const std::string manyCases =
      fmt::format("http_options: {{next_cases: [{}]}}, to: [{}", std::string(20'000, 'x'), targets);
  EXPECT_THAT(reportOn(edited({{"to: [", manyCases}})), HasSubstr("larger than 4 MiB"));
}

TEST(Sdl, NoMessageShowsAPassword) {
  for (const char* block :
       {"{host: h, username: u, password: hunter2, mail: x}",
        "\n      host: h\n      password: hunter2\n      password: hunter2", "\n      pasword: hunter2",
        "\n      password:\n        - hunter2", "\n      password: *hunter2",
        "\n      password: \"hunter2\n      host: h", "\n      password:hunter2\n      host: h",
        "\n\tpassword: hunter2", "{password: one,hunter2}", "\n      password: hunter2: x",
        "\n      password: |\n        hunter2\n       hunter2", "u:hunter2", "{}\n    env: [1_TOKEN=hunter2]",
        "{}\n    env: [1URL=db://u:hunter2@h]"}) {
    const std::string report =
        reportOn(edited({{"image: nginx", fmt::format("image: nginx\n    credentials: {}", block)}}));
    EXPECT_THAT(report, testing::AllOf(HasSubstr(" | "), Not(HasSubstr("hunter2"))));
  }
  EXPECT_THAT(reportOn(edited({{"image: cuda:12", "image: [&word hunter2]"},
                               {"image: nginx", "image: nginx\n    credentials: {password: *word}"}})),
              Not(HasSubstr("hunter2")));
}

TEST(SdlJson, AManifestIsReadInAnyOrderWithItsGpuMissingOrNull) {
  const Deployment original = deploymentOf(edited({}));
  for (const bool erased : {false, true}) {
    Json manifest = manifestJson(original);
    Json& services = manifest[0]["services"];
    erased ? void(services[0]["resources"].erase("gpu")) : void(services[0]["resources"]["gpu"] = nullptr);
    std::swap(services[0], services[1]);
    const Deployment read = deploymentOf(manifest.dump(1, '\t'), {.groups = &original});
    EXPECT_EQ(manifestJson(read), manifestJson(original));
    EXPECT_EQ(groupsJson(read), groupsJson(original));
  }
}

TEST(SdlJson, ServicesAreMatchedToGroupsByIdAndNeverByPosition) {
  const Deployment original = deploymentOf(edited({}));
  Json groups = groupsJson(original);
  std::swap(groups[0]["resources"][0], groups[0]["resources"][1]);
  EXPECT_EQ(groupsJson(deploymentOf(Json{{"manifest", manifestJson(original)}, {"groups", groups}}.dump())),
            groupsJson(original));
  std::swap(groups[0]["resources"][0]["resource"]["id"], groups[0]["resources"][1]["resource"]["id"]);
  EXPECT_THAT(reportOn(Json{{"manifest", manifestJson(original)}, {"groups", groups}}.dump()),
              HasSubstr("'nogpu' asks for other resources than the group's id 1"));
}

TEST(SdlJson, OtherClientsSpellingsAreRead) {
  const Deployment read =
      deploymentOf(R"({"groups": [{"group_spec": {"Name": "g", "Resources": [{"count": 2, "resources": {
      "cpu": {"units": {"val": "MTUwMA=="}}, "memory": {"quantity": {"val": {"0": 52, "1": 50}}}, "endpoints": [{"kind": "LEASED_IP"}]}}]}}]})");
  const Needs& needs = read.groups.at(0).units.at(0).needs;
  EXPECT_EQ(std::tie(needs.id, needs.millicores, needs.memoryBytes, needs.endpoints.at(0).kind),
            std::tuple(1, 1500, 42, Endpoint::Kind::LeasedIp));
  EXPECT_THAT(
      reportOn(R"([{"name": "g", "resources": [{"count": 1, "resource": {"cpu": {"units": {"val": "-1"}}}}]}])"),
      testing::AllOf(HasSubstr("whole number"), HasSubstr("'memory' is missing")));
}

TEST(SdlRender, AsksForTheLabelsOfRamAndInterfaceAndKeepsThePasswordInTheSecret) {
  const Rendering rendering =
      must(render(deploymentOf(must(readFile(FUZZ_SEEDS_DIR "/deployments/rich.yaml"))), {"tenant"}));
  std::map<std::string, Json> objects;
  for (const Json& object : rendering.objects)
    objects[object.value("kind", "") + ' ' + object["metadata"].value("name", "")] = object;
  const Json pod = objects.at("StatefulSet db")["spec"]["template"]["spec"];
  EXPECT_EQ(pod["runtimeClassName"], "nvidia");
  EXPECT_EQ(pod["containers"][0]["resources"]["limits"].dump(),
            R"({"cpu":"4000m","memory":"10Gi","ephemeral-storage":"1Gi","nvidia.com/gpu":"1"})");
  const Json terms = pod["affinity"]["nodeAffinity"][std::string(kRequiredAffinity)]["nodeSelectorTerms"];
  ASSERT_EQ(terms.size(), 2);
  for (const char* key : {"model.h100\"", "model.h100.ram.80Gi", "model.h100.interface.sxm", "storage.class.beta3"})
    EXPECT_THAT(terms[1].dump(), HasSubstr(key));
  EXPECT_THAT(terms[0].dump(), testing::AllOf(HasSubstr("model.a100"), Not(HasSubstr(".ram."))));
  EXPECT_EQ(objects.at("Ingress web")["spec"]["rules"][0]["host"], "example.com");
  EXPECT_EQ(objects.at("Service web-np")["spec"]["ports"].dump(),
            R"([{"name":"udp-53","port":53,"targetPort":53,"protocol":"UDP"}])");
  EXPECT_THAT(base64Decode(objects.at("Secret web-pull")["data"].value(".dockerconfigjson", "")).value(),
              HasSubstr("not-a-password"));
  EXPECT_THAT(Json(rendering.objects).dump(), Not(HasSubstr("not-a-password")));
  EXPECT_THAT(rendering.warnings, ElementsAre(HasSubstr("trusted execution")));
}

}  // namespace
}  // namespace gpumuster::sdl
