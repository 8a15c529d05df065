#include <algorithm>

#include "base/text.h"
#include "node/features/arm_identity.h"
#include "node/features/cpuid.h"
#include "node/features/sources.h"

namespace gpumuster::node {
namespace {

const std::string kCpus = "sys/devices/system/cpu/";

// The CPUID instruction speaks of the processor that runs it, so it is not asked about another architecture's tree.
std::optional<CpuIdentity> identify(const HostRoot& root) {
  const std::string cpuinfo = root.head("proc/cpuinfo", 4096);
  if (contains(cpuinfo, "CPU implementer")) return identifyArm(cpuinfo);
  if (contains(cpuinfo, "IBM/S390") || contains(cpuinfo, ": POWER")) return std::nullopt;
  const auto cpuid = Cpuid::ofThisProcessor();
  return cpuid ? std::optional(identifyX86(*cpuid)) : std::nullopt;
}

bool isOn(const HostRoot& root, std::string_view file) {
  const std::string text = root.text(file);
  return text.starts_with('1') || text.starts_with('Y');
}

void collectIdleStates(Collector& collector) {
  const auto driver = collector.root.read(kCpus + "cpuidle/current_driver");
  if (!driver) return;
  if (trim(*driver) != "intel_idle") return collector.putAttributes("cpu.cstate", {});
  const auto deepest = collector.root.number("sys/module/intel_idle/parameters/max_cstate");
  if (!deepest) return collector.markUnread("cpu.cstate");
  collector.putAttributes("cpu.cstate", {{"enabled", trueOrFalse(*deepest > 0)}});
}

Labels performanceStates(const HostRoot& root) {
  const std::string status = root.text(kCpus + "intel_pstate/status");
  if (status.empty() || status == "off") return {};
  Labels found{{"status", status}};
  if (const std::string noTurbo = root.text(kCpus + "intel_pstate/no_turbo"); !noTurbo.empty()) {
    found.emplace("turbo", trueOrFalse(noTurbo.starts_with('0')));
  }
  if (status != "active") return found;
  Names governors;
  for (const auto& name : root.list(kCpus + "cpufreq").value_or(std::vector<std::string>())) {
    const std::string policy = fmt::format("{}cpufreq/{}/", kCpus, name);
    if (!root.text(policy + "affected_cpus").empty()) governors.insert(root.text(policy + "scaling_governor"));
  }
  governors.erase("");
  if (governors.size() == 1) found.emplace("scaling_governor", *governors.begin());
  return found;
}

Labels security(const HostRoot& root, const CpuIdentity& identity) {
  Labels found;
  const auto note = [&](const char* name, bool present) { return present && found.emplace(name, "true").second; };
  const auto noteCapacity = [&](const char* name, std::string_view resource) {
    const std::string text =
        root.read("sys/fs/cgroup/misc.capacity").value_or(root.content("sys/fs/cgroup/misc/misc.capacity"));
    for (const auto line : split(text, "\n")) {
      if (cut(line, " ").first == resource) found.emplace(name, reportText(cut(line, " ").second));
    }
  };
  if (note("sgx.enabled", identity.sgxEnclaveBytes > 0))
    found.emplace("sgx.epc", std::to_string(identity.sgxEnclaveBytes));
  if (note("tdx.enabled", isOn(root, "sys/module/kvm_intel/parameters/tdx"))) noteCapacity("tdx.total_keys", "tdx");
  note("tdx.protected", identity.flags.contains("TDX_GUEST"));
  if (note("sev.enabled", isOn(root, "sys/module/kvm_amd/parameters/sev"))) noteCapacity("sev.asids", "sev");
  if (note("sev.es.enabled", isOn(root, "sys/module/kvm_amd/parameters/sev_es"))) {
    noteCapacity("sev.encrypted_state_ids", "sev_es");
  }
  note("sev.snp.enabled", isOn(root, "sys/module/kvm_amd/parameters/sev_snp"));
  note("se.enabled", isOn(root, "sys/firmware/uv/prot_virt_host"));
  return found;
}

bool hasPriorityCores(const HostRoot& root, std::int64_t baseMegahertz) {
  return baseMegahertz > 0 && std::ranges::any_of(root.numbered(kCpus, "cpu"), [&](std::int64_t cpu) {
           return root.number(fmt::format("{}cpu{}/cpufreq/base_frequency", kCpus, cpu)).value_or(0) / 1000 >
                  baseMegahertz;
         });
}

// An offline CPU has no topology, and is passed over.
void collectTopology(Collector& collector) {
  Names sockets;
  bool siblings = false;
  for (const auto cpu : collector.root.numbered(kCpus, "cpu")) {
    const std::string topology = fmt::format("{}cpu{}/topology/", kCpus, cpu);
    sockets.insert(collector.root.text(topology + "physical_package_id"));
    siblings =
        siblings || collector.root.text(topology + "thread_siblings_list").find_first_of(",-") != std::string::npos;
  }
  sockets.erase("");
  if (sockets.empty()) return collector.markUnread("cpu.topology");
  collector.putAttributes("cpu.topology", {{"hardware_multithreading", trueOrFalse(siblings)},
                                           {"socket_count", std::to_string(sockets.size())}});
}

}  // namespace

void collectCpu(Collector& collector) {
  const HostRoot& root = collector.root;
  const auto known = identify(root);
  CpuIdentity identity = known.value_or(CpuIdentity());
  if (known) {
    collector.put("cpu.cpuid", {identity.flags, identity.attributes, std::nullopt});
    collector.putAttributes("cpu.model", identity.model);
  } else {
    collector.markUnread("cpu.cpuid");
    collector.markUnread("cpu.model");
  }
  const auto classes = root.number("sys/fs/resctrl/info/L3/num_closids");
  if (classes && identity.rdt.contains("RDTL3CA"))
    identity.rdt.emplace("RDTL3CA_NUM_CLOSID", std::to_string(*classes - 1));
  collector.putAttributes("cpu.rdt", identity.rdt);

  collectTopology(collector);
  if (!collector.hasSysfs) {
    for (const char* name : {"cpu.coprocessor", "cpu.cstate", "cpu.hybrid", "cpu.pstate", "cpu.security", "cpu.sst"}) {
      collector.markUnread(name);
    }
    return;
  }
  const auto onlyIf = [](bool present, const char* name) { return present ? Labels{{name, "true"}} : Labels(); };
  collectIdleStates(collector);
  collector.putAttributes("cpu.pstate", performanceStates(root));
  collector.putAttributes("cpu.security", security(root, identity));
  collector.putAttributes("cpu.sst", onlyIf(hasPriorityCores(root, identity.baseMegahertz), "bf.enabled"));
  collector.putAttributes("cpu.coprocessor",
                          onlyIf(root.exists("sys/devices/vio/ibm,compression-v1/nx_gzip_caps"), "nx_gzip"));
  Names coreTypes;
  for (const std::string type : {"cpu_atom", "cpu_core"}) {
    if (root.exists(fmt::format("sys/devices/{}/cpus", type))) coreTypes.insert(type);
  }
  if (!coreTypes.empty()) collector.put("cpu.hybrid", {.flags = coreTypes});
}

}  // namespace gpumuster::node
