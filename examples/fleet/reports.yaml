# What gpumuster-node would report. t4-1 runs no daemon. h100-2 has an old driver, and a card that has fallen off the bus;
# a100-1 has a card that needs a reset, and one that runs hot; on h100-1 an application has crashed.
---
apiVersion: gpumuster.dev/v1alpha1
kind: NodeReport
metadata: {name: control-1}
spec:
  cpu:
    architecture: amd64
    sockets:
      - {id: 0, vendor: AuthenticAMD, model: AMD EPYC 7232P 8-Core Processor, cores: 8, threads: 16}
  memory: {totalBytes: 68719476736}
  pci:
    devices:
      - {address: "0000:03:00.0", role: console, vendorId: "1a03", deviceId: "2000", class: "030000", driver: ast}
---
apiVersion: gpumuster.dev/v1alpha1
kind: NodeReport
metadata: {name: h100-1}
spec:
  cpu:
    architecture: amd64
    sockets:
      - {id: 0, vendor: GenuineIntel, model: Intel(R) Xeon(R) Platinum 8468, cores: 48, threads: 96}
      - {id: 1, vendor: GenuineIntel, model: Intel(R) Xeon(R) Platinum 8468, cores: 48, threads: 96}
  memory: {totalBytes: 2199023255552}
  pci:
    devices:
      - {address: "0000:03:00.0", role: console, vendorId: "1a03", deviceId: "2000", class: "030000", driver: ast}
      - {address: "0000:18:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:2a:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:3a:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:5d:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:9a:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:ab:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:ba:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:db:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
  nvml:
    driverVersion: 570.86.15
    cudaVersion: "12.8"
    devices:
      - {pciAddress: "0000:18:00.0", uuid: GPU-6513270e-269e-0d37-f2a7-4de452e6b438,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:2a:00.0", uuid: GPU-d23f0824-128b-2f33-0c5c-7fd0a6a3a450,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:3a:00.0", uuid: GPU-9531985d-5d9d-c9f8-1818-e811892f902b,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:5d:00.0", uuid: GPU-36f675cc-81e7-4ef5-e8e2-5d940ed90475,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:9a:00.0", uuid: GPU-6b0d549b-6f03-675a-1600-a35a099950d8,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:ab:00.0", uuid: GPU-8d116ece-1738-f7d9-3d9c-172411e20b8f,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:ba:00.0", uuid: GPU-90c192cf-d3ac-94af-0f21-ddb66cad4a26,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:db:00.0", uuid: GPU-a170b338-3926-3059-f28c-105d1fb17c23,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
  health:
    faults:
      - code: xid-application
        severity: warning
        pciAddress: "0000:3a:00.0"
        uuid: GPU-9531985d-5d9d-c9f8-1818-e811892f902b
        latched: true
        xid: 31
        summary: "XID 31: a GPU page fault (an application fault)"
        evidence: ["NVRM: Xid (PCI:0000:3a:00): 31, pid=31877, name=python3, Ch 00000008, MMU Fault"]
        action: restart the application; the card can stay in use
    examined: &cards
      - {pciAddress: "0000:18:00.0"}
      - {pciAddress: "0000:2a:00.0"}
      - {pciAddress: "0000:3a:00.0"}
      - {pciAddress: "0000:5d:00.0"}
      - {pciAddress: "0000:9a:00.0"}
      - {pciAddress: "0000:ab:00.0"}
      - {pciAddress: "0000:ba:00.0"}
      - {pciAddress: "0000:db:00.0"}
    roster: *cards
---
apiVersion: gpumuster.dev/v1alpha1
kind: NodeReport
metadata: {name: h100-2}
spec:
  cpu:
    architecture: amd64
    sockets:
      - {id: 0, vendor: GenuineIntel, model: Intel(R) Xeon(R) Platinum 8468, cores: 48, threads: 96}
      - {id: 1, vendor: GenuineIntel, model: Intel(R) Xeon(R) Platinum 8468, cores: 48, threads: 96}
  memory: {totalBytes: 2199023255552}
  pci:
    devices:
      - {address: "0000:03:00.0", role: console, vendorId: "1a03", deviceId: "2000", class: "030000", driver: ast}
      - {address: "0000:18:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:2a:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:3a:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:5d:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:9a:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:ab:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:ba:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
      - {address: "0000:db:00.0", role: gpu, vendorId: "10de", deviceId: "2330", class: "030200", driver: nvidia}
  nvml:
    driverVersion: 550.127.08
    cudaVersion: "12.4"
    devices:
      - {pciAddress: "0000:18:00.0", uuid: GPU-0fd630f1-f29d-0da9-953f-48f1a09f76b5,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:2a:00.0", uuid: GPU-0cb1e29c-658c-da14-95e6-0af593bd04cf,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:3a:00.0", uuid: GPU-8e81973e-0bec-d7b0-3898-d190f9ebdacc,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:5d:00.0", uuid: GPU-6b4cb242-4a23-d596-2217-beaddbc496cb,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:9a:00.0", uuid: GPU-92276658-1e27-a1c0-8a6a-63ec24ede6a4,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:ab:00.0", uuid: GPU-ae97ba94-d0ed-a82f-8f6d-05584ef8aa38,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984, error: GPU is lost (NVML error 15), lost: true}
      - {pciAddress: "0000:ba:00.0", uuid: GPU-923a7369-94e3-bf91-1a61-dbe22e44158b,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
      - {pciAddress: "0000:db:00.0", uuid: GPU-18f135d2-5f55-7203-3018-50c5a38fd547,
         name: NVIDIA H100 80GB HBM3, memoryBytes: 85520809984}
  health:
    faults:
      - code: card-lost
        severity: failed
        pciAddress: "0000:ab:00.0"
        uuid: GPU-ae97ba94-d0ed-a82f-8f6d-05584ef8aa38
        latched: true
        xid: 79
        summary: "XID 79: the GPU has fallen off the bus"
        evidence: ["NVRM: Xid (PCI:0000:ab:00): 79, GPU has fallen off the bus.", GPU is lost (NVML error 15)]
        action: drain and reboot the node; contact the vendor if it returns
    examined: &cards
      - {pciAddress: "0000:18:00.0"}
      - {pciAddress: "0000:2a:00.0"}
      - {pciAddress: "0000:3a:00.0"}
      - {pciAddress: "0000:5d:00.0"}
      - {pciAddress: "0000:9a:00.0"}
      - {pciAddress: "0000:ab:00.0"}
      - {pciAddress: "0000:ba:00.0"}
      - {pciAddress: "0000:db:00.0"}
    roster: *cards
---
apiVersion: gpumuster.dev/v1alpha1
kind: NodeReport
metadata: {name: a100-1}
spec:
  cpu:
    architecture: amd64
    sockets:
      - {id: 0, vendor: AuthenticAMD, model: AMD EPYC 7543 32-Core Processor, cores: 32, threads: 64}
  memory: {totalBytes: 549755813888}
  pci:
    devices:
      - {address: "0000:03:00.0", role: console, vendorId: "1a03", deviceId: "2000", class: "030000", driver: ast}
      - {address: "0000:18:00.0", role: gpu, vendorId: "10de", deviceId: "20b5", class: "030200", driver: nvidia}
      - {address: "0000:2a:00.0", role: gpu, vendorId: "10de", deviceId: "20b5", class: "030200", driver: nvidia}
      - {address: "0000:3a:00.0", role: gpu, vendorId: "10de", deviceId: "20b5", class: "030200", driver: nvidia}
      - {address: "0000:5d:00.0", role: gpu, vendorId: "10de", deviceId: "20b5", class: "030200", driver: nvidia}
  nvml:
    driverVersion: 570.86.15
    cudaVersion: "12.8"
    devices:
      - {pciAddress: "0000:18:00.0", uuid: GPU-907a70c3-1012-f037-b64c-e4228c38fb29,
         name: NVIDIA A100 80GB PCIe, memoryBytes: 85899345920}
      - {pciAddress: "0000:2a:00.0", uuid: GPU-7f150524-34b9-b5df-9e77-69b10f4205b4,
         name: NVIDIA A100 80GB PCIe, memoryBytes: 85899345920}
      - {pciAddress: "0000:3a:00.0", uuid: GPU-c6f87718-6d76-b07e-881e-d162ae2eb154,
         name: NVIDIA A100 80GB PCIe, memoryBytes: 85899345920}
      - {pciAddress: "0000:5d:00.0", uuid: GPU-ec66a787-95e7-61d1-7731-af10506bf2ef,
         name: NVIDIA A100 80GB PCIe, memoryBytes: 85899345920}
  health:
    faults:
      - code: row-remap-pending
        severity: failed
        pciAddress: "0000:2a:00.0"
        uuid: GPU-7f150524-34b9-b5df-9e77-69b10f4205b4
        summary: a row remap is pending, so a bad row is still in use
        evidence: [1 row remapped for uncorrected errors]
        action: stop the card's workloads and reset it, or reboot the node
      - code: temperature
        severity: warning
        pciAddress: "0000:5d:00.0"
        uuid: GPU-ec66a787-95e7-61d1-7731-af10506bf2ef
        summary: the card runs hot
        evidence: ["86 C, and its highest operating temperature is 85 C"]
        action: check the fans, the airflow and the inlet temperature
    examined: &cards
      - {pciAddress: "0000:18:00.0"}
      - {pciAddress: "0000:2a:00.0"}
      - {pciAddress: "0000:3a:00.0"}
      - {pciAddress: "0000:5d:00.0"}
    roster: *cards
---
apiVersion: gpumuster.dev/v1alpha1
kind: NodeReport
metadata: {name: mi300x-1}
spec:
  cpu:
    architecture: amd64
    sockets:
      - {id: 0, vendor: AuthenticAMD, model: AMD EPYC 9454 48-Core Processor, cores: 48, threads: 96}
      - {id: 1, vendor: AuthenticAMD, model: AMD EPYC 9454 48-Core Processor, cores: 48, threads: 96}
  memory: {totalBytes: 2199023255552}
  pci:
    devices:
      - {address: "0000:03:00.0", role: console, vendorId: "1a03", deviceId: "2000", class: "030000", driver: ast}
      - {address: "0000:18:00.0", role: gpu, vendorId: "1002", deviceId: "74a1", class: "120000", driver: amdgpu}
      - {address: "0000:2a:00.0", role: gpu, vendorId: "1002", deviceId: "74a1", class: "120000", driver: amdgpu}
      - {address: "0000:3a:00.0", role: gpu, vendorId: "1002", deviceId: "74a1", class: "120000", driver: amdgpu}
      - {address: "0000:5d:00.0", role: gpu, vendorId: "1002", deviceId: "74a1", class: "120000", driver: amdgpu}
  health:
    examined: &cards
      - {pciAddress: "0000:18:00.0"}
      - {pciAddress: "0000:2a:00.0"}
      - {pciAddress: "0000:3a:00.0"}
      - {pciAddress: "0000:5d:00.0"}
    roster: *cards
