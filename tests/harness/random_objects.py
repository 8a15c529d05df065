"""Valid Pods and Nodes in which each field that gpumuster reads is there, empty or missing by the luck of a seed."""

import random
from typing import Any

TEXTS = ["", "a", 'a "quoted" \\ line\nand <a> tab\t', "grüße 😀  ", "x" * 300]
TIME = "2026-03-04T05:06:07Z"
Object = dict[str, Any]


class Maker(random.Random):
    def some(self, **members: Any) -> Object:
        return {name: value for name, value in members.items() if self.random() < 0.6}

    def few(self, items: list[Any], least: int = 0) -> list[Any]:
        return self.sample(items, self.randint(least, len(items)))

    def labels(self) -> Object:
        return dict(self.few([("app", "web"), ("empty", ""), ("pod-template-hash", "5d8"), ("example.com/a", "B_1")]))

    def expressions(self) -> list[Object]:
        return self.few([{"key": "zone", "operator": "In", "values": ["a", ""]},
                         {"key": "b", "operator": "DoesNotExist"},
                         {"key": "akash.network/capabilities.gpu.vendor.nvidia.model.h100", "operator": "Exists"}], 1)

    def selector(self) -> Object:
        return self.some(matchLabels=self.labels(), matchExpressions=self.expressions())

    def affinity(self) -> Object:
        def of(required: Any, preferred: Object) -> Object:
            return self.some(requiredDuringSchedulingIgnoredDuringExecution=required,
                             preferredDuringSchedulingIgnoredDuringExecution=[{"weight": 7, **preferred}])

        def pod_term() -> Object:
            return {"topologyKey": "kubernetes.io/hostname", "labelSelector": self.selector(), **self.some(
                namespaces=["a", "b"], namespaceSelector=self.selector(),
                matchLabelKeys=["m"], mismatchLabelKeys=["n"])}

        term = self.some(matchExpressions=self.expressions(),
                         matchFields=[{"key": "metadata.name", "operator": "NotIn", "values": ["gpu-9"]}])
        return self.some(nodeAffinity=of({"nodeSelectorTerms": [term]}, {"preference": term}),
                         podAffinity=of([pod_term()], {"podAffinityTerm": pod_term()}),
                         podAntiAffinity=of([pod_term()], {"podAffinityTerm": pod_term()}))

    def amounts(self) -> Object:
        return self.some(cpu=self.choice(["0", "250m", "2"]), memory=self.choice(["1Gi", "1e9", "1500M"]))

    def container(self, name: str, claims: list[Object], is_on_host: bool) -> Object:
        limits = self.amounts() | self.some(**{"nvidia.com/gpu": self.choice("012")})
        port = self.randint(1, 65535)
        return {"name": name, "image": "workload", **self.some(
            ports=[{"containerPort": port, **({} if is_on_host else self.some(hostPort=port))}],
            resources={"limits": limits, **self.some(
                requests=limits, claims=[{"name": one["name"], **self.some(request="big")} for one in claims])})}

    def pod_spec(self) -> Object:
        claims = self.few([{"name": "a", "resourceClaimName": "made"}, {"name": "b", "resourceClaimTemplateName": "t"}])
        is_on_host = self.random() < 0.2
        spread = {"maxSkew": 2, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
                  "labelSelector": self.selector(), **self.some(
                      minDomains=3, nodeAffinityPolicy="Honor", nodeTaintsPolicy="Ignore", matchLabelKeys=["k"])}
        return {
            "containers": [self.container(name, claims, is_on_host) for name in self.few(["main", "side"], 1)],
            "resourceClaims": claims, "hostNetwork": is_on_host,
            **self.choice([{"nodeName": "gpu-1"}, {}, {"schedulingGates": [{"name": "example.com/wait"}]}]),
            **self.some(
                initContainers=[self.container("init", claims, is_on_host) | self.some(restartPolicy="Always")],
                volumes=self.few([{"name": "a", "emptyDir": self.some(medium="Memory", sizeLimit="1Gi")},
                                  {"name": "b", "persistentVolumeClaim": {"claimName": "data"}},
                                  {"name": "c", "hostPath": {"path": "/data"}}]),
                nodeSelector=self.labels(), affinity=self.affinity(), schedulerName="volcano",
                topologySpreadConstraints=[spread], priorityClassName=self.choice(["low", "high"]),
                runtimeClassName="heavy", resources={"requests": {"cpu": "64"}, "limits": {"memory": "1Ti"}},
                tolerations=self.few([{"operator": "Exists"}, {"key": "a", "value": "b", "effect": "NoSchedule"},
                                      {"key": "c", "effect": "NoExecute", "tolerationSeconds": self.choice([0, -1])}]))}

    def metadata(self, name: str) -> Object:
        owners = [{"apiVersion": "apps/v1", "kind": self.choice(["ReplicaSet", "DaemonSet"]), "name": "web-5d8",
                   "uid": "1", **self.some(controller=self.random() < 0.8)},
                  {"apiVersion": "v1", "kind": "ConfigMap", "name": "other", "uid": "2"}]
        keys = self.few(["note", "hami.io/vgpu-node", "gpumuster.dev/repair"])
        return {"name": name, **self.some(labels=self.labels(), annotations={key: self.choice(TEXTS) for key in keys},
                                          ownerReferences=self.few(owners))}

    def condition(self, name: str) -> Object:
        return {"type": name, "status": self.choice(["True", "False"]), "lastTransitionTime": TIME,
                **self.some(reason=self.choice(["Infeasible", "Unschedulable"]), message=self.choice(TEXTS))}

    def pod_status(self, spec: Object) -> Object:
        def of(container: Object) -> Object:
            ended = {"exitCode": self.choice([0, 137, -1]), **self.some(reason="OOMKilled")}
            state = self.choice([{"running": {}}, {"waiting": self.some(reason="Pulling", message=self.choice(TEXTS))},
                                 {"terminated": ended}])
            return {"name": container["name"], "image": "workload", **self.some(
                state=state, containerID="containerd://0123456789abcdef", allocatedResources=self.amounts(),
                resources=self.some(requests=self.amounts()))}

        mapping = {"containerName": spec["containers"][0]["name"], "resourceName": "nvidia.com/gpu", "requestName": "r"}
        return self.some(
            phase=self.choice(["Pending", "Running", "Failed"]), startTime=TIME, message=self.choice(TEXTS),
            reason=self.choice(["UnexpectedAdmissionError", "Evicted"]),
            conditions=[self.condition(name) for name in self.few(["PodScheduled", "PodResizePending", "Ready"])],
            containerStatuses=list(map(of, spec["containers"])),
            initContainerStatuses=list(map(of, spec.get("initContainers", []))),
            resourceClaimStatuses=[{"name": one["name"], **self.some(resourceClaimName="made-1")}
                                   for one in spec["resourceClaims"]],
            extendedResourceClaimStatus={"resourceClaimName": "extended", "requestMappings": [mapping]},
            **({} if "nodeName" in spec else {"nominatedNodeName": "gpu-2"}))

    def node(self, name: str) -> Object:
        capacity = self.amounts() | self.some(**{"nvidia.com/gpu": "8", "pods": "110"})
        taints = [{"key": "a", "effect": "NoSchedule", **self.some(value="b")},
                  {"key": "c", "effect": "NoExecute", **self.some(timeAdded=TIME)}]
        return {"metadata": self.metadata(name),
                "spec": self.some(unschedulable=self.random() < 0.7, taints=self.few(taints)),
                "status": self.some(capacity=capacity, allocatable=self.amounts(), conditions=[
                    self.condition(kind) for kind in self.few(["Ready", "GPUHealthy", "MemoryPressure"])])}
