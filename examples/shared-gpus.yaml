# A made-up cluster that shares its GPUs: one node through Volcano, one through HAMi, and one that hands out whole cards.
---
apiVersion: v1
kind: Node
metadata:
  name: v100-1
  annotations:
    volcano.sh/node-vgpu-register: "GPU-3f9a1c20-5c87-89ac-b1a6-7b53aa24b0e0,10,32768,NVIDIA-Tesla V100-PCIE-32GB,true,hami-core:\
      GPU-7be04d11-5c87-89ac-b1a6-7b53aa24b0e1,10,32768,NVIDIA-Tesla V100-PCIE-32GB,true,hami-core:"
status:
  capacity: {cpu: "32", memory: 256Gi, volcano.sh/vgpu-number: "20"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: t4-1
  annotations:
    hami.io/node-nvidia-register: "GPU-c41d92e7-5c87-89ac-b1a6-7b53aa24b0e2,10,15360,100,NVIDIA-Tesla T4,0,true,0,hami-core:\
      GPU-09d7f6b3-5c87-89ac-b1a6-7b53aa24b0e3,10,15360,100,NVIDIA-Tesla T4,0,true,1,hami-core:"
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "20"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: l4-1
  labels: {nvidia.com/gpu.product: NVIDIA-L4, nvidia.com/gpu.count: "2", nvidia.com/gpu.memory: "23034"}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "2"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: research
  name: notebook-0
  ownerReferences: [{kind: StatefulSet, name: notebook, controller: true}]
  annotations: {volcano.sh/vgpu-ids-new: "GPU-3f9a1c20-5c87-89ac-b1a6-7b53aa24b0e0,NVIDIA,8192,0:"}
spec:
  nodeName: v100-1
  schedulerName: volcano
  containers:
    - {name: main, image: example, resources: {limits: {cpu: 4, volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 8192}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: research
  name: tune-x7k2p
  ownerReferences: [{kind: Job, name: tune, controller: true}]
  annotations: {volcano.sh/vgpu-ids-new: "GPU-3f9a1c20-5c87-89ac-b1a6-7b53aa24b0e0,NVIDIA,20480,50:"}
spec:
  nodeName: v100-1
  schedulerName: volcano
  containers:
    - {name: main, image: example, resources: {limits: {cpu: 4, volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 20480, volcano.sh/vgpu-cores: 50}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: serving
  name: rank-0
  ownerReferences: [{kind: StatefulSet, name: rank, controller: true}]
  annotations: {volcano.sh/vgpu-ids-new: "GPU-7be04d11-5c87-89ac-b1a6-7b53aa24b0e1,NVIDIA,16384,25:"}
spec:
  nodeName: v100-1
  schedulerName: volcano
  containers:
    - {name: main, image: example, resources: {limits: {cpu: 4, volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 16384, volcano.sh/vgpu-cores: 25}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: serving
  name: embed-0
  ownerReferences: [{kind: StatefulSet, name: embed, controller: true}]
  annotations: {hami.io/vgpu-devices-allocated: "GPU-c41d92e7-5c87-89ac-b1a6-7b53aa24b0e2,NVIDIA,7680,0:;"}
spec:
  nodeName: t4-1
  schedulerName: hami-scheduler
  containers:
    - {name: main, image: example, resources: {limits: {cpu: 2, nvidia.com/gpu: 1, nvidia.com/gpumem: 7680}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: research
  name: decode
spec:
  nodeName: l4-1
  containers:
    - {name: main, image: example, resources: {limits: {cpu: 31, nvidia.com/gpu: 1}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: research
  name: large-model
spec:
  schedulerName: volcano
  containers:
    - {name: main, image: example, resources: {limits: {cpu: 4, volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 24576}}}
status: {phase: Pending}
