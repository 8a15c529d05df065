"""Use by pod: the daemon's counters, `top` and the findings about processes."""

import json
import os
import uuid

import pytest
from pytest import approx

from harness.machine import Machine, address_of, write_atomically
from harness.metrics import Prometheus, samples, scraping
from harness.objects import add_node, add_pod, health_state
from harness.program import ANY_PORTS, GPUMUSTER, GPUMUSTER_NODE, ROOT, output_of, run
from harness.waiting import becomes, eventually

A, B = (str(uuid.UUID(int=n)) for n in (10, 11))
CONTAINER = "c0ffee" * 10 + "abcd"
LOAD, MEMORY = "gpumuster_use_utilization_percent", "gpumuster_use_memory_bytes"


def h100(slot, state="ok"):
    return f"gpu {address_of(slot)} 2330 GPU-{slot} 81559 {state} NVIDIA H100 80GB HBM3"


def run_in_pod(machine, pid, uid):
    path = f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice/cri-containerd-{CONTAINER}.scope"
    write_atomically(machine.root / f"proc/{pid}/cgroup", f"0::/../../{path if uid else 'system.slice/x.service'}\n")


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "machine", 2).boot()
    (machine.root / "proc/1/ns").mkdir(parents=True)
    (machine.root / "proc/1/ns/pid").symlink_to(os.readlink("/proc/self/ns/pid"))
    for pid, uid in {100: A, 101: A, 200: B, 300: ""}.items():
        run_in_pod(machine, pid, uid)
    return machine


@pytest.fixture
def daemon(cluster, machine, start):
    def start_daemon(*lines, interval="1s", prefix=()):
        if lines:
            machine.describe_to_nvml(*lines)
        add_node(cluster, "gpu-1", gpus=2)
        return start(*prefix, GPUMUSTER_NODE, "--node-name", "gpu-1", "--host-root", machine.root, "--interval",
                     interval,
                     "--kubeconfig", cluster.kubeconfig, "--http-address", "127.0.0.1:0", env=machine.env)

    return start_daemon


def read(program, name, key="pod_uid"):
    return samples(program.get("/metrics")[1], name, key)


def holds_nvml(program):
    def name_of(pid):
        with open(f"/proc/{pid}/comm") as file:
            return file.read()

    return "gpumuster-use\n" in map(name_of, program.children())


def test_pods_that_share_a_card_are_each_credited_their_own(daemon, machine):
    node = daemon(h100(0), "process 100 1000 20", "process 101 500 10", "process 200 4000 60", "process 300 7 0",
                  h100(1))
    becomes(lambda: read(node, LOAD), {A: 30, B: 60, "": 0})
    assert read(node, MEMORY) == {A: 1500 << 20, B: 4000 << 20, "": 7 << 20}
    assert read(node, "gpumuster_card_processes", "gpu") == {"GPU-0": 4, "GPU-1": 0}
    eventually(lambda: read(node, "gpumuster_card_attributed_seconds_total", "gpu")["GPU-0"] > 2)
    text = node.get("/metrics")[1]
    seconds = samples(text, "gpumuster_card_attributed_seconds_total", "gpu")["GPU-0"]
    assert samples(text, "gpumuster_use_busy_seconds_total", "pod_uid") == approx(
        {A: 0.3 * seconds, B: 0.6 * seconds, "": 0}, abs=0.01)
    assert sum(samples(text, "gpumuster_use_energy_joules_total", "pod_uid").values()) == approx(
        samples(text, "gpumuster_card_energy_joules_total", "gpu")["GPU-0"], abs=0.01)

    machine.describe_h100s("ok", "ok")
    becomes(lambda: read(node, LOAD), {})
    assert read(node, "gpumuster_use_busy_seconds_total")[B] > 0
    eventually(lambda: not holds_nvml(node))


@pytest.mark.parametrize("lines, loads", [
    ([h100(0, "mig"), "instance MIG-a 3 3 40000 3g", "process 100 1 70", "instance MIG-b 1 1 9000 1g",
      "process 200 1 0"],
     {A: 30, B: 0}),
    ([h100(0, "mig"), "call nvmlGpmMigSampleGet returns 3", "instance MIG-a 3 3 40000 3g", "process 100 1 70"], {}),
    ([h100(0), "call nvmlDeviceGetProcessUtilization returns 3", "process 100 1 20", "process 101 1 30"], {A: 50}),
    ([h100(0), "call nvmlDeviceGetProcessUtilization returns 3", "process 100 1 20", "process 200 1 30"], {}),
    ([h100(0), "process 300 1 50", "process 100 1 0 mps", "process 200 1 0 mps"], {})],
    ids=["mig", "mig without gpm", "no samples and one pod", "no samples and two pods", "mps"])
def test_a_load_that_cannot_be_divided_is_unknown_and_not_zero(daemon, lines, loads):
    node = daemon(*lines, h100(1))
    eventually(lambda: read(node, "gpumuster_card_attributed_seconds_total", "gpu").get("GPU-1", 0) > 0)
    assert read(node, LOAD) == approx(loads, abs=0.001) and A in read(node, MEMORY)
    assert (read(node, "gpumuster_card_attributed_seconds_total", "gpu")["GPU-0"] > 0) == bool(loads)


def test_without_the_hosts_pids_an_empty_list_is_unknown(daemon):
    apart = ("unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc")
    if run(*apart, "true").returncode != 0:
        pytest.skip("no PID namespace can be made here")
    node = daemon(h100(0), h100(1), prefix=apart)
    eventually(lambda: read(node, "gpumuster_card_energy_joules_total", "gpu").get("GPU-0", 0) > 0)
    assert read(node, "gpumuster_card_processes", "gpu") == {} and "set hostPID" in node.log
    assert read(node, "gpumuster_card_attributed_seconds_total", "gpu") == {"GPU-0": 0, "GPU-1": 0}


def test_an_event_shows_a_lost_card_at_once_and_a_pause_lets_nvml_go(daemon, machine, cluster, start, tmp_path):
    start(GPUMUSTER, "controller", "--kubeconfig", cluster.kubeconfig, *ANY_PORTS)
    node = daemon(h100(0), "process 100 1 20", h100(1), "process 200 1 20", f"xid {tmp_path}/xid", interval="1h")
    becomes(lambda: health_state(cluster, "gpu-1"), ("True", "NoFailure"))
    becomes(lambda: len(read(node, LOAD)), 2)
    machine.describe_to_nvml(h100(0), "process 100 1 20", h100(1, "lost"))
    (tmp_path / "xid").touch()
    becomes(lambda: health_state(cluster, "gpu-1")[0], "False")
    eventually(lambda: holds_nvml(node))
    cluster.set_labels("gpu-1", {"nvidia.com/gpu.deploy.gpu-feature-discovery": "paused-for-driver-upgrade"})
    eventually(lambda: not holds_nvml(node), timeout=8)


def test_amds_processes_come_from_kfd(daemon, machine):
    files = {"topology/nodes/1/gpu_id": 77, "topology/nodes/1/properties": f"location_id {0x1c << 8}\ndomain 0",
             "proc/100/vram_77": 4096, "proc/100/stats_77/cu_occupancy": 30, "proc/200/vram_77": 1024,
             "proc/200/stats_77/cu_occupancy": 10, "proc/300/vram_77": 0}
    for name, value in files.items():
        write_atomically(machine.root / "sys/class/kfd/kfd" / name, f"{value}\n")
    write_atomically(machine.plug(2, "1002:74a1", "120000", "amdgpu") / "gpu_busy_percent", "80\n")
    node = daemon()
    becomes(lambda: (read(node, LOAD), read(node, MEMORY)), ({A: 60, B: 20}, {A: 4096, B: 1024}))


def test_top_and_the_audit_name_the_pods_through_a_real_prometheus(daemon, machine, cluster, tmp_path, request):
    node = daemon(h100(0), h100(1))
    for pid, name, limits in ((100, "holder", {"nvidia.com/gpu": "2"}), (200, "stowaway", {"cpu": "1"})):
        path = add_pod(cluster, name, "gpu-1", limits)
        run_in_pod(machine, pid, cluster.call("GET", path)["metadata"]["uid"])
    machine.describe_to_nvml(h100(0), "process 100 1000 40", "process 200 30 5", h100(1), "process 300 1 0")
    prometheus = Prometheus(scraping(node=node.http_address), tmp_path)
    request.addfinalizer(prometheus.close)

    def ask(command, *flags):
        return json.loads(run(GPUMUSTER, command, "--kubeconfig", cluster.kubeconfig, "-o", "json", *flags).stdout)

    def top(*flags):
        answer = ask("top", *flags)
        return [[(one["pod"], one["gpu"], one["held"], one["utilization_percent"]) for one in answer[key]]
                for key in ("pods", "unowned")]

    becomes(lambda: top("--prometheus", prometheus.url),
            [[("holder", "GPU-0", 1, 40), ("holder", "GPU-1", 1, 0)],
             [("stowaway", "GPU-0", 0, 5), (None, "GPU-1", 0, 0)]])
    assert top() == [[("holder", "GPU-0", 1, None), ("holder", "GPU-1", 1, None)], []]
    findings = ask("audit", "--prometheus", prometheus.url)["findings"]
    assert [(one["pod"], one["gpu"]) for one in findings
            if one["code"] == "use-without-grant"] == [("stowaway", "GPU-0")]


def test_the_audit_names_the_nodes_of_which_some_cards_processes_are_not_known(tmp_path):
    def audit(*sources):
        flags = [word for source in sources for word in ("--from", source)]
        answer = json.loads(run(GPUMUSTER, "audit", *flags, "-o", "json").stdout)
        return answer["verdict"], [one for one in answer["unchecked"] if one["check"] == "processes"]

    def nodes_left_out(*cards):
        (tmp_path / "node.prom").write_text("# TYPE gpumuster_card_processes gauge\n" + "".join(
            f'gpumuster_card_processes{{node="h100-1",gpu="{card}"}} 0\n' for card in cards))
        _, [entry] = audit(fleet, *([tmp_path / "node.prom"] if cards else []))
        return set(entry["nodes"])

    fleet, example = ROOT / "examples/fleet", ROOT / "examples/use"
    gpus = json.loads(output_of(GPUMUSTER, "gpus", "--from", fleet, "-o", "json"))["gpus"]
    nodes, cards = {one["node"] for one in gpus}, [one["uuid"] for one in gpus if one["node"] == "h100-1"]
    assert nodes_left_out() == nodes_left_out(*cards[1:]) == nodes_left_out(*cards[1:], "GPU-ffffffff") == nodes
    assert nodes_left_out(*cards) == nodes - {"h100-1"}
    verdict, [entry] = audit(example / "objects.yaml")
    assert verdict == "ok" and "hostPID" in entry["reason"] and audit(example) == ("warning", [])


def test_history_reads_what_the_programs_themselves_export(daemon, machine, cluster, start, tmp_path, request):
    node = daemon(h100(0), h100(1))
    path = add_pod(cluster, "trainer", "gpu-1", {"nvidia.com/gpu": "1"})
    run_in_pod(machine, 100, cluster.call("PATCH", path, {"metadata": {"labels": {"team": "eyes"}}})["metadata"]["uid"])
    machine.describe_to_nvml(h100(0), "process 100 1000 40", h100(1))
    cluster.kubectl("cordon", "gpu-1")
    server = start(GPUMUSTER, "serve", "--kubeconfig", cluster.kubeconfig, *ANY_PORTS).wait_until_ready()
    prometheus = Prometheus(scraping(node=node.http_address, server=server.http_address), tmp_path)
    request.addfinalizer(prometheus.close)

    def has_a_steady_time():
        result = run(GPUMUSTER, "usage", "--since", "14s", "--until", "2s", "--by", "label:team", "--prometheus",
                     prometheus.url, "-o", "json")
        assert result.returncode == 0, result.stderr
        answer = json.loads(result.stdout)
        assert answer["coverage"] == 1 and [row["label"] for row in answer["rows"]] == ["eyes"]
        seconds = {name: (answer["total"][f"{name}_hours"] or 0) * 3600
                   for name in ("gpu", "used_gpu", "unavailable_gpu", "idle_gpu", "card")}
        assert seconds == approx({"gpu": 12, "used_gpu": 4.8, "unavailable_gpu": 12, "idle_gpu": 0, "card": 24},
                                 abs=0.5)
        return True

    eventually(has_a_steady_time, timeout=90)


def test_a_pod_beyond_its_share_of_memory():
    flags = ("--from", ROOT / "examples/use", "-o", "json")
    top = json.loads(output_of(GPUMUSTER, "top", *flags))
    assert [(one["pod"], one["container"], one["held"], one["utilization_percent"]) for one in top["pods"]] == [
        ("chat-0", "server", 0.5, 62), ("notebook-0", "lab", 0.25, 0)]
    findings = json.loads(run(GPUMUSTER, "audit", *flags).stdout)["findings"]
    assert [one["pod"] for one in findings if one["code"] == "beyond-memory-share"] == ["notebook-0"]
    assert "research/notebook-0" in run(GPUMUSTER, "audit", *flags[:2]).stdout
