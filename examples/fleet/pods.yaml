# The fleet's pods. A finished one holds nothing, and finetune-0 is stuck.
---
apiVersion: v1
kind: Pod
metadata: {namespace: research, name: pretrain-0}
spec:
  nodeName: h100-1
  containers:
    - name: main
      image: example
      resources: {limits: {cpu: "160", memory: 1500Gi, nvidia.com/gpu: "8"}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {namespace: research, name: finetune-0}
spec:
  nodeName: h100-2
  containers:
    - name: main
      image: example
      resources: {limits: {cpu: "48", memory: 400Gi, nvidia.com/gpu: "2"}}
status:
  phase: Running
  containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: research, name: evaluate-0}
spec:
  nodeName: h100-2
  containers:
    - name: main
      image: example
      resources: {limits: {cpu: "16", memory: 100Gi, nvidia.com/gpu: "1"}}
status: {phase: Succeeded}
---
apiVersion: v1
kind: Pod
metadata: {namespace: serving, name: chat-0}
spec:
  nodeName: mi300x-1
  containers:
    - name: main
      image: example
      resources: {limits: {cpu: "32", memory: 256Gi, amd.com/gpu: "2"}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {namespace: serving, name: embed-0}
spec:
  nodeName: t4-1
  containers:
    - name: main
      image: example
      resources: {limits: {cpu: "3500m", memory: 12Gi, nvidia.com/gpu: "1"}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {namespace: kube-system, name: coredns-0}
spec:
  nodeName: control-1
  containers:
    - name: main
      image: example
      resources: {limits: {cpu: "100m", memory: 128Mi}}
status: {phase: Running}
