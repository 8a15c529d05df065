"""Clusters with very many of one thing. Each has a pending pod called default/waiting."""

from typing import Any, Callable, Optional

Object = dict[str, Any]
CARDS = [f"GPU-{card}" for card in range(8)]
GPU = {"nvidia.com/gpu": "1"}
T4 = {"nvidia.com/gpu.product": "Tesla-T4", "nvidia.com/gpu.count": "8", "nvidia.com/gpu.memory": "15360"}
AKASH_MODEL = "akash.network/capabilities.gpu.vendor.nvidia.model"
HAMI_NODE = {"hami.io/node-nvidia-register": "".join(f"{card},65536,81920,100,NVIDIA-A100,0,true:" for card in CARDS)}
VOLCANO_NODE = {"volcano.sh/node-vgpu-register": "".join(f"{card},65536,81920,NVIDIA-A100,true:" for card in CARDS)}
HAMI_SHARE = {"nvidia.com/gpu": "1", "nvidia.com/gpumem": "1"}
VOLCANO_SHARE = {"volcano.sh/vgpu-number": "1", "volcano.sh/vgpu-memory": "1"}


def node(name: str = "n", resources: Optional[dict[str, str]] = None, **metadata: Any) -> Object:
    amounts = {"cpu": "64", "memory": "1Ti", "ephemeral-storage": "1Ti", "pods": "1M"}
    amounts |= {"nvidia.com/gpu": "8"} if resources is None else resources
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name} | metadata,
            "status": {"capacity": amounts, "allocatable": amounts,
                       "conditions": [{"type": "Ready", "status": "True"}]}}


def container(limits: dict[str, str], name: str = "main") -> Object:
    return {"name": name, "image": "job", "resources": {"limits": limits}}


def pod(name: str, limits: dict[str, str], metadata: Optional[Object] = None, **spec: Any) -> Object:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"} | (metadata or {}),
            "spec": {"containers": [container(limits)]} | spec}


def names(count: int, prefix: str = "r") -> dict[str, str]:
    """In descending order, which is the worst for a sorted list."""
    return {f"a.io/{prefix}{number:06}": "1" for number in reversed(range(count))}


def affinity(terms: list[list[Object]]) -> Object:
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
        "nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}}}


def zone_terms(count: int, prefix: str = "z") -> list[list[Object]]:
    return [[{"key": "zone", "operator": "In", "values": [f"{prefix}{number}"]}] for number in range(count)]


def idle_nodes(count: int) -> list[Object]:
    return [node(f"n{number}", labels=T4 | {"zone": "a"}) for number in range(count)]


def resource_names(count: int) -> list[Object]:
    return [node(labels=T4), pod("waiting", names(count) | GPU), pod("bound", names(count) | GPU, nodeName="n")]


def names_over_pods(count: int) -> list[Object]:
    return [node(labels=T4), pod("waiting", GPU),
            *(pod(f"p{number}", names(4, f"r{count - number:06}-"), nodeName="n") for number in range(count))]


def mig_names(count: int) -> list[Object]:
    return [node(labels=T4), pod("waiting", {f"nvidia.com/mig-1g.5gb.x{number}": "1" for number in range(count)}),
            *(pod(f"p{number}", {f"nvidia.com/mig-1g.5gb.x{number}": "1"}, nodeName="n") for number in range(count))]


def containers(count: int) -> list[Object]:
    def some(prefix: str) -> list[Object]:
        return [container(names(2, f"{prefix}{count - number:06}-") | GPU, f"{prefix}{number}")
                for number in range(count)]

    sidecars = [one | {"restartPolicy": "Always"} for one in some("i")]
    spec: Object = {"containers": some("c"), "initContainers": sidecars}
    status = {"containerStatuses": [{"name": f"c{number}", "allocatedResources": {"cpu": "1m"}}
                                    for number in range(count)]}
    return [node(labels=T4), pod("waiting", {}, **spec),
            pod("bound", {}, nodeName="n", **spec) | {"status": status}]


def containers_with_shares(count: int) -> list[Object]:
    accepted = ",".join(CARDS + [f"GPU-x{number}" for number in range(count // 10)])
    annotations = {"nvidia.com/use-gpuuuid": accepted, "volcano.sh/vgpu-use-gpuuuid": accepted,
                   "volcano.sh/vgpu-ids-new": "GPU-0,NVIDIA,1,0:;" * count}
    hami, volcano = ([container(share, f"c{number}") for number in range(count)]
                     for share in (HAMI_SHARE | {"nvidia.com/gpumem": "90000"}, VOLCANO_SHARE))
    return [node("h", annotations=HAMI_NODE), node("v", {"volcano.sh/vgpu-number": "80"}, annotations=VOLCANO_NODE),
            pod("waiting", {}, {"annotations": annotations}, containers=hami),
            pod("bound", {}, {"annotations": annotations}, containers=volcano, nodeName="v"),
            *(pod(f"p{number}", GPU) for number in range(count))]


def shares(host: Object, limits: dict[str, str], metadata: Callable[[int], Object], count: int) -> list[Object]:
    return [host, pod("waiting", limits, metadata(0)),
            *(pod(f"p{number}", limits, metadata(number), nodeName="n") for number in range(count))]


def time_slices(count: int) -> list[Object]:
    labels = T4 | {"nvidia.com/gpu.count": "1", "nvidia.com/gpu.replicas": "65536"}
    return shares(node("n", {"nvidia.com/gpu": "65536"}, labels=labels), GPU, lambda _: {}, count)


def hami_shares(count: int) -> list[Object]:
    return shares(node(annotations=HAMI_NODE), HAMI_SHARE, lambda number: {"annotations": {
        "hami.io/vgpu-devices-allocated": f"{CARDS[number % 8]},NVIDIA,1,0:;"}}, count)


def volcano_shares(count: int) -> list[Object]:
    return shares(node("n", {"volcano.sh/vgpu-number": "80"}, annotations=VOLCANO_NODE), VOLCANO_SHARE,
                  lambda number: {"annotations": {"volcano.sh/vgpu-ids-new": f"{CARDS[number % 8]},NVIDIA,1,0:;"}},
                  count)


def unassigned_shares(count: int) -> list[Object]:
    return shares(node("n", {"volcano.sh/vgpu-number": "80"}, annotations=VOLCANO_NODE), VOLCANO_SHARE,
                  lambda _: {}, count)


def gpushare_shares(count: int) -> list[Object]:
    return shares(node("n", {"volcano.sh/gpu-number": "8", "volcano.sh/gpu-memory": "655360"}),
                  {"volcano.sh/gpu-memory": "1"},
                  lambda number: {"annotations": {"volcano.sh/gpu-index": str(number % 8)}}, count)


def kai_shares(count: int) -> list[Object]:
    reservation = {"namespace": "kai-resource-reservation", "labels": {"runai-gpu-group": "g"},
                   "annotations": {"run.ai/reserve_for_gpu_index": CARDS[0]}}
    share = {"labels": {"runai-gpu-group": "g"}, "annotations": {"gpu-fraction": "0.00001"}}
    return [pod("reservation", GPU, reservation, nodeName="n"), *shares(node(labels=T4), {}, lambda _: share, count)]


def claim(name: str, device: str) -> Object:
    grant = {"request": "gpu", "driver": "gpu.nvidia.com", "pool": "n", "device": device,
             "consumedCapacity": {"memory": "1Mi"}}
    return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim",
            "metadata": {"name": name, "namespace": "default"},
            "spec": {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu.nvidia.com"}}]}},
            "status": {"allocation": {"devices": {"results": [grant]}}}}


def resource_slice(cards: list[str]) -> Object:
    devices = [{"name": card.lower(), "attributes": {"uuid": {"string": card}}, "allowMultipleAllocations": True,
                "capacity": {"memory": {"value": "80Gi"}}} for card in cards]
    return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": cards[0].lower()},
            "spec": {"driver": "gpu.nvidia.com", "nodeName": "n", "pool": {"name": "n"}, "devices": devices}}


def claiming(name: str, claims: list[str], **spec: Any) -> Object:
    uses = {"name": "main", "resources": {"claims": [{"name": one} for one in claims]}}
    return pod(name, {}, containers=[uses], resourceClaims=[{"name": one, "resourceClaimName": one} for one in claims],
               **spec)


def dra_shares(count: int) -> list[Object]:
    return [node("n", {}), resource_slice(CARDS), pod("waiting", GPU),
            *(claim(f"c{number}", f"gpu-{number % 8}") for number in range(count)),
            *(claiming(f"p{count - number}", [f"c{number}"], nodeName="n") for number in range(count))]


def claims_of_one_pod(count: int) -> list[Object]:
    claims = [f"c{number}" for number in range(count)]
    return [node("n", {}), resource_slice(CARDS), *(claim(name, "gpu-0") for name in claims),
            claiming("waiting", claims), claiming("bound", claims, nodeName="n")]


def models(count: int) -> list[Object]:
    return [pod("waiting", {"nvidia.com/gpu": "9"}),
            *(node(f"n{number}", labels={f"{AKASH_MODEL}.m{number}": "1"} if number % 2 else
                   {"nvidia.com/gpu.product": f"M{number}", "nvidia.com/gpu.count": "1"},
                   resources=GPU) for number in range(count))]


def report(name: str, spec: Object) -> Object:
    return {"apiVersion": "gpumuster.dev/v1alpha1", "kind": "NodeReport", "metadata": {"name": name}, "spec": spec}


def reported_models(count: int) -> list[Object]:
    def card(number: int) -> Object:
        return {"address": "0000:1a:00.0", "role": "gpu", "vendorId": "10de", "deviceId": f"{0x4000 + number:04x}"}

    return [pod("waiting", {"nvidia.com/gpu": "9"}), *(node(f"n{number}", GPU) for number in range(count)),
            *(report(f"n{number}", {"pci": {"devices": [card(number)]}}) for number in range(count))]


def shares_of_a_lost_card(count: int) -> list[Object]:
    lost = {"pciAddress": "0000:1a:00.0", "deviceId": "1eb8", "uuid": "GPU-0", "lost": True, "error": "GPU is lost"}
    return [*time_slices(count), report("n", {"nvml": {"devices": [lost]}})]


def affinity_terms(count: int) -> list[Object]:
    return [*idle_nodes(count // 10), pod("waiting", GPU, affinity=affinity(zone_terms(1))),
            *(pod(f"p{number}", GPU, affinity=affinity(zone_terms(count, f"z{number}-"))) for number in range(4))]


def selectors(count: int) -> list[Object]:
    term = [{"key": f"k{number}", "operator": "Exists"} for number in range(count)]
    return [node(labels=T4), pod("waiting", GPU, nodeSelector=names(count), affinity=affinity([term]))]


def tolerations(count: int) -> list[Object]:
    tainted = [one | {"spec": {"taints": [{"key": "t", "value": one["metadata"]["name"], "effect": "NoSchedule"}]}}
               for one in idle_nodes(count // 10)]
    return [*tainted, pod("waiting", GPU),
            *(pod(f"p{one}", GPU, tolerations=[{"key": "t", "value": f"v{one}-{number}"} for number in range(count)])
              for one in range(4))]


def annotations(count: int) -> list[Object]:
    metadata = {"annotations": {f"hami.io/a{number}": "x" for number in range(count)} | {"gpu-fraction": "0.5"},
                "labels": {f"runai-gpu-group/g{number}": "x" for number in range(count)}}
    return [node(labels=T4), pod("waiting", GPU, metadata), pod("bound", GPU, metadata, nodeName="n")]


CROWDS: dict[str, Callable[[int], list[Object]]] = {crowd.__name__: crowd for crowd in (
    resource_names, names_over_pods, mig_names, containers, containers_with_shares, time_slices, hami_shares,
    volcano_shares, unassigned_shares, gpushare_shares, kai_shares, dra_shares, claims_of_one_pod, models,
    reported_models, shares_of_a_lost_card, affinity_terms, selectors, tolerations, annotations)}
