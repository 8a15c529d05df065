"""The Helm chart: what it renders, and both programs under its own service accounts and arguments."""

import json
import platform
import re
import shutil
from pathlib import Path, PurePosixPath

import pytest
import yaml

from harness.callers import IS_ROOT, curl
from harness.chart import (CHART, IMAGE, NODE_NAMESPACE, BareControlPlane, Installation, documented_commands, render,
                           template)
from harness.control_plane import REPORTS
from harness.machine import Machine, write_atomically
from harness.metrics import RULES, Prometheus, install_rule_crd
from harness.nfd import CRDS, OPERATOR_WORKER_CONF, PREFIX, add_rules, install_nfd_crds, install_policy_crd
from harness.objects import STORAGE_CLASSES, add_node, add_pod, add_storage_class, h100_labels
from harness.program import GPUMUSTER, GPUMUSTER_NODE, ROOT, output_of, run
from harness.waiting import becomes, eventually
from pod_resources import PodResources

NFD = ("-f", CHART / "values-nfd.yaml")
AKASH = ("-f", CHART / "values-akash.yaml", "--namespace", "akash-services")
CRD = f"{CRDS}/nodereports.gpumuster.dev"
AKASH_SERVICES = "/api/v1/namespaces/akash-services/services"
FOUND_BY_PROVIDER = {f"app.kubernetes.io/{key}": value for key, value in {
    "name": "inventory", "instance": "inventory-service", "component": "operator", "part-of": "provider"}.items()}
REVIEWS = {"create tokenreviews", "create subjectaccessreviews"}
WRITING = REVIEWS | {"patch nodes", "patch nodes/status", "create events", "create leases", "create cardhistories",
                     "update cardhistories", "delete cardhistories", "create repairbudgets", "update repairbudgets"} | {
    f"{verb} leases gpumuster-controller gpumuster-akash gpumuster-nfd gpumuster-gfd gpumuster-amd "
    "gpumuster-condition gpumuster-taint gpumuster-repair" for verb in ("get", "patch")}


def grants(objects, account):
    """'VERB RESOURCE' for all that the chart's roles give a service account, on any object or on named ones."""
    roles = [objects[f"{one['roleRef']['kind']}/{one['roleRef']['name']}"] for one in objects.values()
             if "roleRef" in one and one["subjects"][0]["name"] == account]
    return {" ".join([verb, resource, *rule.get("resourceNames", [])]) for role in roles for rule in role["rules"]
            for verb in rule["verbs"] for resource in rule.get("resources") or rule["nonResourceURLs"]}


def beyond_reading(objects, account="gpumuster"):
    return {grant for grant in grants(objects, account) if grant.split()[0] not in ("list", "watch")}


def container_of(objects, workload="Deployment/gpumuster"):
    [container] = objects[workload]["spec"]["template"]["spec"]["containers"]
    return container


def host_mounts(objects):
    """The daemon's mounts of the host, by their paths there."""
    volumes = objects["DaemonSet/gpumuster-node"]["spec"]["template"]["spec"]["volumes"]
    paths = {volume["name"]: volume["hostPath"]["path"] for volume in volumes if "hostPath" in volume}
    return {paths[mount["name"]]: mount for mount in container_of(objects, "DaemonSet/gpumuster-node")["volumeMounts"]
            if mount["name"] in paths}


def test_the_chart_lints_and_has_the_programs_version():
    output_of("helm", "lint", "--strict", CHART, "--set", f"image.repository={IMAGE}")
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == output_of(
        GPUMUSTER, "--version").split()[-1]
    assert render("-f", CHART / "values-read-only.yaml") == render()


@pytest.mark.parametrize("flags, complaint", [
    (["--set", "image.repository="], "set image.repository"),
    (["--set", f"image.repository={IMAGE}:1"], "repository"),
    (["--set", "labelFamilies={nfd,gdf}"], "labelFamilies"),
    (["--set", "health.taintfailed=true"], "taintfailed"),
    (["--set", "server.replicas=2"], "the same accounts"),
    (["--set", "labelFamilies={akash}"], "server.namespace=akash-services"),
    ([*AKASH, "--set", "server.tlsSecret=tls"], "plain HTTP"),
    (["--set", "node.extraHostPaths={/var/lib/}"], "other pods' volumes"),
    (["--set", "node.extraHostPaths={/opt/..}"], "other pods' volumes"),
    (["--set", "repair.level=reset,node.hostPID=false"], "takes node.hostPID"),
    (["--set", "repair.level=drain,repair.inTotal=200%"], "inTotal"),
    (["--set", "repair.level=drain,repair.job=job.yaml"], "--set-file"),
    (["--kube-version", "1.24.17"], "1.25"),
    (["--set", "prometheusRule.enabled=true,prometheusRule.disabled.GpuFaild=true"], "no alert GpuFaild"),
    (["--set", "prometheusRule.enabled=true,prometheusRule.alertLabels.node=a"], "node tells one alert from another"),
    (["--set", "prometheusRule.alertLabels.on-call=a"], "on-call"),
    (["--set", "prometheusRule.runbookUrl=https://wiki.example/gpus#top"], "runbookUrl"),
])
def test_a_wrong_setting_is_refused_by_name(flags, complaint):
    result = template(*flags)
    assert result.returncode != 0 and complaint in result.stderr


def test_the_daemonset_has_what_a_real_node_needs():
    objects = render("--api-versions", "security.openshift.io/v1", "--set", "node.kubeletDir=/var/lib/k0s/kubelet")
    daemons = objects["DaemonSet/gpumuster-node"]
    pod = daemons["spec"]["template"]["spec"]
    [container] = pod["containers"]
    flags = dict(word.split("=", 1) for word in container["args"])
    assert container["securityContext"] == {"privileged": True, "runAsUser": 0, "readOnlyRootFilesystem": True}

    assert flags["--kubelet-dir"] == "/var/lib/k0s/kubelet"
    assert "/var/lib/k0s/kubelet/pod-resources" in host_mounts(objects)

    assert pod["tolerations"] == [{"operator": "Exists"}]
    assert pod["priorityClassName"] == "system-node-critical"
    assert "runtimeClassName" not in pod and {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"} in container["env"]
    assert set(container["resources"]["requests"]) == {"cpu", "memory"}
    namespace = objects[f"Namespace/{daemons['metadata']['namespace']}"]
    assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "privileged"
    constraints = objects["SecurityContextConstraints/gpumuster-node"]
    assert constraints["allowPrivilegedContainer"] and constraints["allowHostDirVolumePlugin"]
    assert constraints["allowHostPID"] == pod["hostPID"]
    assert {key for volume in pod["volumes"] for key in volume} - {"name"} <= set(constraints["volumes"])
    assert beyond_reading(objects, "gpumuster-node") == {
        "create nodereports", "update nodereports", "delete nodereports", "create leases", "patch leases",
        "use securitycontextconstraints gpumuster-node"}


def test_the_host_is_mounted_in_parts_and_recursively_read_only_where_kubernetes_can():
    mounts = host_mounts(render())
    for path, mount in mounts.items():
        assert mount["readOnly"] and mount["mountPath"] == f"/host{path}"
        assert (mount.get("mountPropagation"), mount.get("recursiveReadOnly")) == (
            ("HostToContainer", None) if path == "/run/nvidia" else (None, "IfPossible"))
    for private in ("/var/lib/kubelet/pods", "/var/lib/kubelet/pki", "/run/containerd", "/var/lib/containerd",
                    "/etc/kubernetes/pki", "/etc/shadow", "/var/log", "/root", "/home/user"):
        assert not any(PurePosixPath(private).is_relative_to(path) for path in mounts), private
    assert "recursiveReadOnly" not in str(render("--kube-version", "1.30.9"))
    for gke in (("--kube-version", "1.33.5-gke.1080000"), ("--api-versions", "networking.gke.io/v1")):
        assert set(host_mounts(render(*gke))) - set(mounts) == {"/home/kubernetes/bin/nvidia"}
    changed = host_mounts(render("--set", "node.driverContainer=false,node.extraHostPaths={/opt/a_b/,/opt/a.b,/usr}"))
    assert set(changed) ^ set(mounts) == {"/run/nvidia", "/opt/a_b", "/opt/a.b"}


@pytest.fixture
def in_container(machine, tmp_path):
    """Runs `gpumuster-node --once` as its container would see that machine: through the chart's mounts alone."""
    if not IS_ROOT or run("unshare", "--mount", "true").returncode != 0:
        pytest.skip("this takes the privilege to mount")
    view = tmp_path / "host"
    if tmp_path.stat().st_dev != Path("/").stat().st_dev:
        pytest.skip("a container's /host is on its root's filesystem, and the tests' directory is not")

    def report():
        script = [f"mkdir -p {view}/sys", f"mount -t tmpfs sys {view}/sys", f"cp -a {machine.root}/sys {view}"]
        for path in sorted(host_mounts(render("--kube-version", "1.34.0-gke.1")).keys() - {"/sys"}):
            source, target = machine.root / path[1:], view / path[1:]
            if source.exists():
                script += [f"mkdir -p {target.parent}", f"{'touch' if source.is_file() else 'mkdir -p'} {target}",
                           f"mount --bind -o ro {source} {target}"]
        script.append(f"{GPUMUSTER_NODE} --once --host-root {view}")
        return json.loads(output_of("unshare", "--mount", "sh", "-ec", "\n".join(script), env=machine.env))["spec"]

    return report


def without_times(report):
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "", json.dumps(report, indent=1))


@pytest.mark.parametrize("driver", ["usr/lib64", "run/nvidia/driver/usr/lib64", "home/kubernetes/bin/nvidia/lib64",
                                    f"usr/lib/{platform.machine()}-linux-gnu/nvidia/current"])
def test_through_those_mounts_the_daemon_sees_what_it_would_of_the_whole_host(machine, in_container, request, driver):
    root = machine.boot().root
    (root / "usr/lib64/libnvidia-ml.so.1").unlink()
    machine.install_driver(driver)
    for path, text in {"usr/lib/os-release": "ID=example\n", "proc/sys/kernel/osrelease": "6.1.0\n",
                       "boot/config-6.1.0": "CONFIG_NO_HZ=y\n", "proc/modules": "nvidia 1 0\n",
                       "usr/lib/modules/6.1.0/modules.builtin": "kernel/fs/ext4/ext4.ko\n",
                       "etc/kubernetes/node-feature-discovery/features.d/rack": "rack=7\n"}.items():
        write_atomically(root / path, text)
    (root / "lib").symlink_to("usr/lib")
    (root / "etc/os-release").symlink_to("../usr/lib/os-release")
    kubelet = PodResources(machine)
    request.addfinalizer(kubelet.close)
    kubelet.give("train", "nvidia.com/gpu", ["GPU-5"])
    whole = json.loads(output_of(GPUMUSTER_NODE, "--once", "--host-root", root, env=machine.env))["spec"]
    assert len(whole["nvml"]["devices"]) == 8 and "train" in str(whole["kubelet"])
    assert without_times(in_container()) == without_times(whole)


def test_a_feature_file_that_links_to_beyond_the_mounts_is_unread_and_not_absent(machine, in_container):
    write_atomically(machine.root / "opt/rack", "rack=7\n")
    folder = machine.root / "etc/kubernetes/node-feature-discovery/features.d"
    folder.mkdir(parents=True)
    (folder / "rack").symlink_to("/opt/rack")
    features = in_container()["features"]
    assert "local.label" in features["unread"] and "features.d/rack is a link" in str(features["warnings"])


def test_each_mode_gets_only_the_permissions_that_it_uses():
    read_only = render()
    assert beyond_reading(read_only) == beyond_reading(render(*NFD, "--set", "dryRun=true")) == REVIEWS
    assert "list configmaps" not in grants(read_only, "gpumuster")
    akash = render(*AKASH)
    assert {"list daemonsets", "watch daemonsets"} <= grants(read_only, "gpumuster")
    assert beyond_reading(akash) == WRITING
    assert not {"list configmaps", "list nodefeatures"} & grants(akash, "gpumuster")
    nfd = render(*NFD, "--set", "gfd.devicePluginConfigMap=gpu-operator/sharing:any,inspect.enabled=true")
    assert beyond_reading(nfd) == WRITING | {"delete nodefeatures", "patch nodefeaturegroups/status", "get pods",
                                             "get pods/exec", "create pods/exec"}
    assert {"list configmaps", "list configmaps sharing"} & grants(nfd, "gpumuster") == {"list configmaps sharing"}


@pytest.mark.parametrize("level, rights, on_the_node", [
    ("plan", set(), []), ("drain", {"create pods/eviction"}, []),
    ("reset", {"create pods/eviction"}, ["--repair=reset"]), ("reboot", {"create pods/eviction"}, ["--repair=reboot"])])
def test_each_level_of_repair_gets_only_its_own_rights(level, rights, on_the_node):
    def daemons_flags(objects):
        return [word for word in container_of(objects, "DaemonSet/gpumuster-node")["args"] if "repair" in word]

    objects = render("--set", f"repair.level={level}")
    assert f"--repair={level}" in container_of(objects)["args"]
    assert (beyond_reading(objects), daemons_flags(objects)) == (WRITING | rights, on_the_node)
    assert grants(objects, "gpumuster-node") == grants(render(), "gpumuster-node")
    preview = render("--set", f"repair.level={level},dryRun=true")
    assert (beyond_reading(preview), daemons_flags(preview)) == (REVIEWS, [])


def test_the_proof_job_is_allowed_only_in_its_own_namespace_and_a_bare_off_is_off():
    objects = render("--set", "repair.level=drain", "--set-file", f"repair.job={ROOT / 'examples/repair-job.yaml'}")
    assert objects["Role/gpumuster-proof"]["metadata"]["namespace"] == "gpu-operator"
    assert render("--set", "repair.level=false") == render()


def test_services_probes_policies_and_monitors_reach_the_ports_that_are_served():
    objects = render(*AKASH, "--set", "serviceMonitor.enabled=true,node.port=9000,bindAddress=::")
    for name, kind in (("gpumuster", "Deployment"), ("gpumuster-node", "DaemonSet")):
        pod = objects[f"{kind}/{name}"]["spec"]["template"]
        [container] = pod["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        for probe in ("livenessProbe", "readinessProbe"):
            assert f"--http-address=[::]:{ports[container[probe]['httpGet']['port']]}" in container["args"]
        service, policy, monitor = (objects[f"{one}/{name}"] for one in ("Service", "NetworkPolicy", "ServiceMonitor"))
        assert service["spec"]["selector"] == policy["spec"]["podSelector"]["matchLabels"]
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        assert {port["targetPort"] for port in service["spec"]["ports"]} == set(ports)
        assert {rule["ports"][0]["port"] for rule in policy["spec"]["ingress"] if rule["from"]} == set(ports.values())
        assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
        [endpoint] = monitor["spec"]["endpoints"]
        assert bool(endpoint.pop("authorization", None)) == (name == "gpumuster")
        assert endpoint == {"port": "http", "interval": "30s", "honorLabels": True}


@pytest.mark.parametrize("values, flags", [
    ("health.taintFailed=true", {"--taint-failed"}), ("health.condition=true", set()),
    ("health.taintFailed=true,health.condition=false", {"--taint-failed", "--no-health-condition"})])
def test_the_condition_and_the_taint_need_no_label_family(values, flags):
    objects, read_only = render("--set", values), render()
    assert container_of(read_only)["args"][0] == "serve"
    assert container_of(objects)["args"][0] == "controller"
    assert set(container_of(objects)["args"][1:]) == set(container_of(read_only)["args"][1:]) | flags
    assert (beyond_reading(objects), objects["Deployment/gpumuster"]["spec"]["replicas"]) == (WRITING, 2)
    preview = render("--set", f"{values},dryRun=true")
    assert "--dry-run" in container_of(preview)["args"] and beyond_reading(preview) == REVIEWS
    assert render("--set", "health.condition=false") == read_only


def test_the_shipped_scrape_job_finds_every_replica_and_the_monitor_finds_each_once():
    objects = render(*NFD, "--set", "serviceMonitor.enabled=true")
    shipped = CHART.parent / "monitoring/prometheus.yaml"
    output_of("promtool", "check", "config", "--syntax-only", shipped)
    [lookup] = yaml.safe_load(shipped.read_text())["scrape_configs"][0]["dns_sd_configs"]
    name, namespace, _ = lookup["names"][0].split(".")
    service, pod = objects[f"Service/{name}"], objects["Deployment/gpumuster"]["spec"]["template"]
    assert service["metadata"]["namespace"] == namespace
    assert service["spec"]["clusterIP"] == "None" and service["spec"]["publishNotReadyAddresses"]
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert f"--http-address=0.0.0.0:{lookup['port']}" in container_of(objects)["args"]
    [daemons] = yaml.safe_load(shipped.read_text())["scrape_configs"][1]["dns_sd_configs"]
    found = render()["Service/gpumuster-node"]
    assert (daemons["names"], daemons["port"]) == (
        ["{name}.{namespace}.svc".format(**found["metadata"])], found["spec"]["ports"][0]["port"])
    monitored = objects["ServiceMonitor/gpumuster"]["spec"]["selector"]["matchLabels"]
    assert not monitored.items() <= service["metadata"]["labels"].items()


def test_the_scrapes_account_may_only_get_metrics_and_is_left_out_if_they_are_public():
    assert grants(render("--set", "serviceMonitor.enabled=true"), "gpumuster-metrics") == {"get /metrics"}
    public = render("--set", "serviceMonitor.enabled=true,server.publicMetrics=true")
    assert "--public-metrics" in container_of(public)["args"] and "gpumuster-metrics" not in str(public)


def test_prometheus_gets_its_credentials_and_on_openshift_its_roles():
    objects = render("--set", "prometheus.url=auto,prometheus.tokenSecret=reader,prometheus.caConfigMap=authority")
    pod = objects["Deployment/gpumuster"]["spec"]["template"]["spec"]
    [container], [volume] = pod["containers"], pod["volumes"]
    files = {about["name"]: f"{container['volumeMounts'][0]['mountPath']}/{item['path']}"
             for source in volume["projected"]["sources"] for about in source.values()
             for item in about.get("items", [])}
    assert {"--prometheus=auto", f"--prometheus-token-file={files['reader']}",
            f"--prometheus-ca={files['authority']}"} <= set(container["args"])
    assert objects.pop("ClusterRoleBinding/gpumuster-monitoring")["roleRef"]["name"] == "cluster-monitoring-view"
    assert beyond_reading(objects) == REVIEWS | {"get routes thanos-querier", "get configmaps default-ingress-cert"}


def test_below_1_30_the_admission_policy_is_left_out():
    policy = {"ValidatingAdmissionPolicy/gpumuster-node", "ValidatingAdmissionPolicyBinding/gpumuster-node"}
    assert set(render("--kube-version", "1.30.0-eks-1")) - set(render("--kube-version", "1.29.9")) == policy


@pytest.fixture(scope="module")
def bare_cluster(tmp_path_factory):
    """A control plane of the chart's own, whose namespaces allow no privilege."""
    with BareControlPlane(tmp_path_factory.mktemp("chart")) as plane:
        for name in ("gpumuster", "akash-services"):
            plane.call("POST", "/api/v1/namespaces", {
                "metadata": {"name": name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
        install_nfd_crds(plane)
        install_policy_crd(plane)
        yield plane


@pytest.fixture
def site(bare_cluster, start, tmp_path):
    """That cluster with the node gpu-1, and nothing of gpumuster's."""
    add_node(bare_cluster, "gpu-1")
    installation = Installation(bare_cluster, tmp_path, start)
    yield installation
    installation.remove()
    for path in ("/api/v1/nodes", REPORTS, STORAGE_CLASSES, AKASH_SERVICES):
        bare_cluster.send("DELETE", path)
    bare_cluster.call("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")


@pytest.fixture
def h100s(machine):
    machine.install_driver("run/nvidia/driver/usr/lib64")
    machine.describe_h100s(*["ok"] * 8)
    return machine


def node_of(site):
    return site.cluster.call("GET", "/api/v1/nodes/gpu-1")


def has_admission_policies(site):
    return int(site.cluster.call("GET", "/version")["minor"]) >= 30


def start_daemon(site, machine, node="gpu-1"):
    return site.run_pod(site.daemon_pod(node), machine).wait_until_ready()


def start_server(site, **options):
    return site.run_pod(site.server_pod(), **options).wait_until_ready()


def test_by_default_the_fleet_is_served_and_no_node_is_written(site, h100s):
    before = node_of(site)
    [install] = documented_commands("install.md", "The chart")
    notes = site.shell(install)
    assert "only reads" in notes and ("WARNING" in notes) != has_admission_policies(site)
    add_pod(site.cluster, "train", "gpu-1", {"nvidia.com/gpu": "1"})
    kubelet = PodResources(h100s)
    kubelet.give("train", "nvidia.com/gpu", ["GPU-5"])
    daemon = start_daemon(site, h100s)
    kubelet.close()
    server = start_server(site)

    assert server.get_json("/api/v1/nodes")["nodes"][0]["report"]["status"] == "fresh"
    cards = server.get_json("/api/v1/gpus")["gpus"]
    assert (len(cards), [card["uuid"] for card in cards if card["holders"]]) == (8, ["GPU-5"])
    assert "nvidia.com/gpu.product" in str(server.get_json("/api/v1/why/gpu-1"))
    for program in (daemon, server):
        assert program.get("/healthz")[0] == program.get("/metrics")[0] == 200
        assert program.stop() == 0
    assert (node_of(site), site.refusals()) == (before, set())


def test_the_documented_takeover_from_nfd_then_an_upgrade_and_an_uninstall(site, h100s):
    cluster = site.cluster
    write_atomically(site.directory / "nfd-worker.conf", OPERATOR_WORKER_CONF)
    write_atomically(site.directory / "nfd-master.conf", "denyLabelNs: [denied.example]\n")
    add_rules(cluster, "marks", {"name": "marks", "labels": {"x.io/mark": "1", "denied.example/mark": "1"}})
    install, audit, enable = documented_commands("migration.md", "Taking over from NFD")

    site.shell(install)
    daemon = start_daemon(site, h100s)
    preview = start_server(site)
    eventually(lambda: "pci-10de.present" in preview.output)
    assert "takeover-adds-labels" in site.shell(audit)
    assert (preview.stop(), cluster.labels("gpu-1")) == (0, {})

    site.shell(enable)
    server = start_server(site)
    wanted = {f"{PREFIX}pci-10de.present": "true", "nvidia.com/gpu.count": "8", "x.io/mark": "1"}
    eventually(lambda: wanted.items() <= cluster.labels("gpu-1").items())
    eventually(lambda: "GPUHealthy" in str(node_of(site)["status"]["conditions"]))
    eventually(lambda: "denied.example" in str(cluster.call("GET", "/apis/events.k8s.io/v1/events")))
    labels = cluster.labels("gpu-1")
    assert "denied.example/mark" not in labels
    assert (server.stop(), daemon.stop(), site.refusals()) == (0, 0, set())

    # An earlier release's CRD.
    versions = cluster.call("GET", CRD)["spec"]["versions"]
    cluster.call("PATCH", CRD, {"spec": {"versions": [versions[0] | {"additionalPrinterColumns": []}]}})
    assert "Helm does not upgrade CRDs" in site.try_shell(enable).stderr
    site.shell(*documented_commands("install.md", "Upgrading"))
    assert cluster.call("GET", CRD)["spec"]["versions"] == versions
    assert "--labels=nfd,gfd,amd" in site.server_pod()["spec"]["containers"][0]["args"]

    uninstall, prune = documented_commands("install.md", "Uninstalling")
    site.shell(uninstall)
    assert cluster.labels("gpu-1") == labels and cluster.call("GET", f"{REPORTS}/gpu-1")
    assert "gpumuster" not in cluster.kubectl("get", "clusterroles,clusterrolebindings,daemonsets,deployments", "-A")
    # The GPU operator is not here to depend on its label.
    site.shell(prune.replace("--apply", "--apply --force"))
    assert cluster.labels("gpu-1") == {} and cluster.send("GET", CRD)[0] == 404


def test_the_server_moves_with_all_that_it_needs_and_a_release_in_akash_services_is_the_same():
    settings = ("--set", "serviceMonitor.enabled=true,prometheus.url=auto,akash.ceph.enabled=true")
    moved, at_home = render(*AKASH[:2], *settings), render(*AKASH, *settings)
    assert {name for name in moved if moved[name] != at_home[name]} == {
        "NetworkPolicy/gpumuster", "NetworkPolicy/gpumuster-node"}
    assert moved["Deployment/gpumuster"]["metadata"]["namespace"] == "akash-services"


@pytest.mark.parametrize("is_installed", [False, True])
def test_the_documented_swap_keeps_the_operators_service_and_a_new_provider_gets_one(site, h100s, is_installed):
    cluster, site.server_namespace = site.cluster, "akash-services"
    if is_installed:
        site.shell(*documented_commands("install.md", "The chart"))
        second = site.try_shell(f"helm install gpumuster deploy/chart -n akash-services --set image.repository={IMAGE}")
        assert "upgrade that release, with --namespace gpumuster" in second.stderr
    ports = [{"name": "rest", "port": 8080, "targetPort": "rest"}, {"name": "grpc", "port": 8081, "targetPort": "grpc"}]
    operators = cluster.call("POST", AKASH_SERVICES, {
        "metadata": {"name": "operator-inventory", "labels": FOUND_BY_PROVIDER},
        "spec": {"selector": FOUND_BY_PROVIDER, "ports": ports}})
    site.shell("kubectl --namespace akash-services create deployment operator-inventory --image operator")
    write_atomically(site.directory / "config.yaml", "version: v1\ncluster_storage: [beta2]\n")
    add_storage_class(cluster, "beta2")
    install, audit, swap = documented_commands("akash.md", "Replacing the inventory operator")

    def found_by_provider(pod):
        """The one Service with the four labels, if it leads to this pod."""
        [service] = [one for one in cluster.call("GET", AKASH_SERVICES)["items"]
                     if FOUND_BY_PROVIDER.items() <= one["metadata"].get("labels", {}).items()]
        return service["spec"]["selector"].items() <= pod["metadata"]["labels"].items() and service

    site.shell(install)
    start_daemon(site, h100s)
    assert not found_by_provider(site.server_pod())
    assert "takeover-adds-labels" in site.shell(audit)

    site.shell(swap)
    pod = site.server_pod()
    assert found_by_provider(pod)["metadata"]["uid"] == operators["metadata"]["uid"]
    [container] = pod["spec"]["containers"]
    assert FOUND_BY_PROVIDER.items() <= pod["metadata"]["labels"].items() and container["name"] == "operator-inventory"
    assert [(port["name"], port["containerPort"]) for port in container["ports"]] == [("rest", 8080), ("grpc", 8081)]
    server = site.run_pod(pod).wait_until_ready()
    becomes(lambda: cluster.labels("gpu-1"), h100_labels(8) | {"akash.network/capabilities.storage.class.beta2": "1"})
    answer = output_of("grpcurl", "-plaintext", server.grpc_address, "akash.inventory.v1.ClusterRPC/QueryCluster")
    assert len(json.loads(answer)["nodes"][0]["resources"]["gpu"]["info"]) == 8
    assert (server.stop(), site.refusals()) == (0, set())
    assert "gpumuster" not in cluster.kubectl("get", "deployments", "--namespace", "gpumuster", "-o", "name")

    site.shell("kubectl --namespace akash-services delete service,deployment operator-inventory")
    site.install("-f deploy/chart/values-akash.yaml")
    assert found_by_provider(site.server_pod())["spec"]["ports"] == [port | {"protocol": "TCP"} for port in ports]


def test_both_programs_take_the_flags_of_every_setting(site, h100s):
    write_atomically(site.directory / "all.yaml", json.dumps({
        "labelFamilies": ["akash", "nfd", "gfd", "amd"],
        "compatMetrics": ["volcano", "dcgm"],
        "nfd": {"instance": "blue", "enableTaints": True},
        "gfd": {"migStrategy": "mixed", "devicePluginConfigMap": "default/sharing:any"},
        "akash": {"createService": False, "offerUncatalogued": True, "ceph": {"enabled": True, "namespace": "default"}},
        "catalog": {"text": json.dumps({"10de": {"name": "nvidia", "devices": {
            "2330": {"name": "x900", "interface": "PCIe", "memory_size": "32Gi"}}}})},
        "health": {"condition": False, "taintFailed": True, "maxWithheldPercent": 100, "warnTemperature": 80,
                   "expectGpus": 9, "expectIbPorts": 0, "expectIbRate": 400},
        "repair": {"level": "reboot", "onRequest": True, "atOnce": 1, "inTotal": "5%", "stopAt": 10,
                   "evicts": ["local-data", "akash-lease"], "drainTimeout": "2h", "stepTimeout": "1h",
                   "quietPeriod": "90s", "job": (ROOT / "examples/repair-job.yaml").read_text().replace(
                       "gpu-operator", "default")},
        "prometheus": {"url": "none", "selector": 'cluster="prod"'},
        "node": {"interval": "1m30s", "hostNetwork": True},
        "admissionPolicy": {"enabled": False},
    }))
    assert "WARNING: the admission policy is left out" in site.install("-f all.yaml")
    daemon = start_daemon(site, h100s)
    server = start_server(site)
    eventually(lambda: "akash.network/capabilities.gpu.vendor.nvidia.model.x900" in site.cluster.labels("gpu-1"))
    # For the ninth card.
    eventually(lambda: node_of(site)["spec"].get("taints"))
    assert "GPUHealthy" not in str(node_of(site)["status"])
    assert "DCGM_FI_" in daemon.get("/metrics")[1]
    assert (server.stop(), site.refusals()) == (0, set())


def test_a_daemon_can_write_only_its_own_report_and_heartbeat(site, tmp_path):
    if not has_admission_policies(site):
        pytest.skip("this API server is older than 1.30")
    cluster = site.cluster
    site.install()
    # The second is too long for a Lease's name.
    for node in ("gpu-2", ".".join(["n" * 60] * 4)):
        add_node(cluster, node)
        start_daemon(site, Machine(tmp_path / f"machine-{len(node)}"), node).stop()
    own = site.kubeconfig_of(site.daemon_pod("gpu-1"))
    unbound = cluster.write_kubeconfig(
        tmp_path / "unbound", {"token": cluster.account_token(NODE_NAMESPACE, "gpumuster-node")})

    def refusal(kubeconfig, about, verb=("apply", "--server-side", "--force-conflicts", "--validate=false")):
        return run("kubectl", "--kubeconfig", kubeconfig, "--cache-dir", cluster.directory / "kubectl", *verb,
                   "--dry-run=server", "-f", "-", stdin=json.dumps(about)).stderr

    def report(name):
        return {"apiVersion": "gpumuster.dev/v1alpha1", "kind": "NodeReport", "metadata": {"name": name}, "spec": {}}

    def lease(name, holder, namespace=NODE_NAMESPACE):
        return {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
                "metadata": {"name": name, "namespace": namespace}, "spec": {"holderIdentity": holder}}

    create = ["create", "--validate=false"]
    eventually(lambda: "may use only its own NodeReport" in refusal(own, report("gpu-2"), ["delete"]))
    assert "may use only its own NodeReport" in refusal(own, report("gpu-3"), create)
    stored = cluster.call("GET", "/apis/gpumuster.dev/v1alpha1/nodereports/gpu-2")
    assert "may use only its own NodeReport" in refusal(own, stored, ["replace", "--validate=false"])
    assert "cannot patch" in refusal(own, report("gpu-1"))
    assert "may write only its own heartbeat" in refusal(own, lease("gpumuster-node-gpu-2", "gpu-1"))
    assert "may write only its own heartbeat" in refusal(own, lease("gpumuster-node-gpu-1", "gpu-2"))
    assert "forbidden" in refusal(own, lease("gpumuster-controller", "gpu-1", "gpumuster"))
    assert "names no node" in refusal(unbound, report("gpu-2"), ["delete"])
    for reading in (["get", "nodereports"], ["get", "nodereport", "gpu-2"]):
        assert "forbidden" in run("kubectl", "--kubeconfig", own, "--cache-dir", cluster.directory / "kubectl",
                                  *reading).stderr
    assert refusal(own, report("gpu-1"), create) == refusal(own, lease("gpumuster-node-gpu-1", "gpu-1")) == ""


def test_an_upgrade_from_a_chart_whose_condition_was_on_by_default_writes_nothing(site):
    earlier = shutil.copytree(CHART, site.directory / "earlier", ignore=shutil.ignore_patterns("templates"))
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    values["health"]["condition"] = True
    del values["node"]["driverContainer"]
    (earlier / "values.yaml").write_text(json.dumps(values))
    site.shell(f"helm install gpumuster earlier --namespace gpumuster --set image.repository={IMAGE}")
    refused = site.try_shell("helm upgrade gpumuster deploy/chart --namespace gpumuster --reuse-values")
    assert refused.returncode != 0 and "use --reset-then-reuse-values" in refused.stderr
    assert "only reads" in site.shell(*documented_commands("install.md", "Upgrading"))
    assert site.server_pod()["spec"]["containers"][0]["args"][0] == "serve"


def test_with_tls_the_probes_pass_and_prometheus_scrapes_as_the_monitor_says(site, tmp_path, request):
    cluster = site.cluster
    pair = cluster.issue_certificate("page", "/CN=page", "subjectAltName=DNS:gpumuster.gpumuster.svc")
    cluster.kubectl("--namespace", "gpumuster", "create", "secret", "generic", "tls", f"--from-file=tls.crt={pair}.crt",
                    f"--from-file=tls.key={pair}.key", f"--from-file=ca.crt={cluster.authority}")
    values = "server.tlsSecret=tls,server.requireToken=true"
    site.install(f"--set {values}")
    # This cluster lacks the operator's CRD.
    monitoring = render("--set", f"{values},serviceMonitor.enabled=true")
    account = [one for name, one in monitoring.items() if name.endswith("/gpumuster-metrics")]
    write_atomically(tmp_path / "account.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": account}))
    cluster.kubectl("apply", "-f", tmp_path / "account.json")
    add_pod(cluster, "train", "gpu-1", {"nvidia.com/gpu": "1"})
    pod = site.server_pod()
    server = site.run_pod(pod)
    for probe in ("livenessProbe", "readinessProbe"):
        asked = pod["spec"]["containers"][0][probe]["httpGet"]
        becomes(lambda: curl(f"{asked['scheme']}://{server.http_address}{asked['path']}", "--insecure")[0], 200)

    [endpoint] = monitoring["ServiceMonitor/gpumuster"]["spec"]["endpoints"]
    secret = monitoring[f"Secret/{endpoint['authorization']['credentials']['name']}"]
    token = cluster.account_token("gpumuster", secret["metadata"]["annotations"]["kubernetes.io/service-account.name"])
    assert endpoint["tlsConfig"]["ca"] == {"secret": {"name": "tls", "key": "ca.crt"}}
    prometheus = Prometheus({"scrape_configs": [{
        "job_name": "gpumuster", "scrape_interval": "500ms", "scheme": endpoint["scheme"],
        "authorization": {"credentials": token}, "static_configs": [{"targets": [server.http_address]}],
        "tls_config": {"ca_file": str(cluster.authority), "server_name": endpoint["tlsConfig"]["serverName"]}}]},
        tmp_path)
    request.addfinalizer(prometheus.program.kill)
    becomes(lambda: prometheus.values('gpumuster_pod_gpu_allocated_ratio{pod="train"}'), [1])
    assert [curl(f"https://{server.http_address}/api/v1/pods", "--insecure", token=one)[0] for one in ("", token)] == [
        401, 403]


def test_the_api_server_keeps_the_rules_and_the_dashboard_as_they_are_rendered(site):
    install_rule_crd(site.cluster)
    values = "prometheusRule.enabled=true,grafanaDashboard.enabled=true"
    assert "prometheusRule.runbookUrl" in site.install(f"--set {values}")
    rendered = render("--set", values)
    assert site.cluster.call("GET", f"{RULES}/gpumuster")["spec"] == rendered["PrometheusRule/gpumuster"]["spec"]
    [stored] = site.cluster.call("GET", "/api/v1/configmaps?labelSelector=grafana_dashboard%3D1")["items"]
    assert stored["data"] == {"gpumuster.json": (CHART / "files/dashboard.json").read_text()}


def test_beyond_loopback_the_api_and_mcp_need_a_token(site):
    addresses = [address for address in run("hostname", "-I").stdout.split() if "." in address]
    if not addresses:
        pytest.skip("this machine has no IPv4 address but loopback")
    site.install()
    server = start_server(site, host=addresses[0])
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()

    def statuses(token=None):
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        return server.get("/api/v1/status", headers)[0], server.post("/mcp", listing, headers)[0]

    assert statuses() == statuses("not-a-token") == (401, 401)
    assert statuses(site.cluster.token) == (200, 200)
    assert statuses(site.cluster.account_token(NODE_NAMESPACE, "gpumuster-node"))[0] == 403
    assert [server.get(path)[0] for path in ("/", "/metrics", "/v1/inventory")] == [200] * 3
    assert site.refusals() == set()
