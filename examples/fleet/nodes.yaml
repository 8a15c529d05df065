# A made-up fleet, as `kubectl get nodes -o yaml` would show it, cut down to the fields that gpumuster reads.
# control-1 has a label for GPUs that it lacks, and h100-2 lacks that label.
---
apiVersion: v1
kind: Node
metadata:
  name: control-1
  labels: {nvidia.com/gpu.present: "true"}
status:
  capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 900Gi}
  allocatable: {cpu: "16", memory: 64Gi, ephemeral-storage: 900Gi}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: h100-1
  labels: {nvidia.com/gpu.present: "true"}
status:
  capacity: {cpu: "192", memory: 2Ti, ephemeral-storage: 900Gi, nvidia.com/gpu: "8"}
  allocatable: {cpu: "192", memory: 2Ti, ephemeral-storage: 900Gi, nvidia.com/gpu: "8"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: h100-2
status:
  capacity: {cpu: "192", memory: 2Ti, ephemeral-storage: 900Gi, nvidia.com/gpu: "8"}
  allocatable: {cpu: "192", memory: 2Ti, ephemeral-storage: 900Gi, nvidia.com/gpu: "7"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: a100-1
  labels: {nvidia.com/gpu.present: "true"}
spec: {unschedulable: true}
status:
  capacity: {cpu: "64", memory: 512Gi, ephemeral-storage: 900Gi, nvidia.com/gpu: "4"}
  allocatable: {cpu: "64", memory: 512Gi, ephemeral-storage: 900Gi, nvidia.com/gpu: "4"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: mi300x-1
status:
  capacity: {cpu: "192", memory: 2Ti, ephemeral-storage: 900Gi, amd.com/gpu: "4"}
  allocatable: {cpu: "192", memory: 2Ti, ephemeral-storage: 900Gi, amd.com/gpu: "4"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: t4-1
  labels:
    nvidia.com/gpu.present: "true"
    nvidia.com/gpu.product: Tesla-T4
    nvidia.com/gpu.count: "1"
    nvidia.com/gpu.memory: "15360"
    nvidia.com/cuda.driver-version.full: 550.127.08
status:
  capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 900Gi, nvidia.com/gpu: "1"}
  allocatable: {cpu: "16", memory: 64Gi, ephemeral-storage: 900Gi, nvidia.com/gpu: "1"}
  conditions: [{type: Ready, status: "True"}]
