# Other targets take this as their fleet.
apiVersion: v1
kind: List
items:
- kind: Node
  metadata:
    name: gpu-1
    labels: {feature.node.kubernetes.io/old: x}
    annotations: {gpumuster.dev/acknowledged: "0000:1a:00.0=2026-01-02T03:04:05Z,node=2026-01-02T03:04:05Z"}
  spec: {taints: [{key: example.com/t, effect: NoSchedule}]}
  status: {capacity: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 1}, conditions: [{type: Ready, status: "True"}]}
- kind: NodeReport
  metadata: {name: gpu-1}
  spec:
    pci: {"devices":[{"address":"0000:1a:00.0","role":"gpu","vendorId":"10de","deviceId":"2330","class":"030200","driver":"nvidia"}]}
    nvml: {"driverVersion":"570.86.15","cudaVersion":"12.8","devices":[{"pciAddress":"0000:1a:00.0","deviceId":"2330","uuid":"GPU-0","name":"NVIDIA H100 80GB HBM3","memoryBytes":85520809984,"computeCapability":"9.0"}]}
    features: {"items":[{"name":"cpu.cpuid","flags":["AVX2","SSE"]},{"name":"kernel.version","attributes":{"full":"6.1.0","major":"6"}},{"name":"pci.device","instances":[{"class":"0302","vendor":"10de","device":"2330"}]}],"unread":["usb.device"]}
- kind: Node
  metadata: {name: hami-1, annotations: {hami.io/node-nvidia-register: "GPU-h,10,15360,100,NVIDIA-Tesla T4,0,true:"}}
  status: {capacity: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 10}, conditions: [{type: Ready, status: "True"}]}
- kind: Pod
  metadata: {name: job}
  spec: {nodeName: gpu-1, containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}
- kind: Pod
  metadata: {name: waits}
  spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 2}}}]}
