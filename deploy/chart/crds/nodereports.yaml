apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereports.gpumuster.dev
spec:
  group: gpumuster.dev
  scope: Cluster
  names:
    kind: NodeReport
    listKind: NodeReportList
    plural: nodereports
    singular: nodereport
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Arch, type: string, jsonPath: .spec.cpu.architecture}
        - {name: Driver, type: string, jsonPath: .spec.nvml.driverVersion}
        - {name: Problem, type: string, jsonPath: ".spec.problems[0].section"}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What gpumuster-node found on the Node of the same name.
          type: object
          required: [spec]
          properties:
            spec:
              description: >-
                One section for each source. A section that is absent is unknown, never empty. Sections and fields
                that this schema lacks are kept, so a newer daemon loses nothing to an older CRD; readers validate
                what they use.
              type: object
              # One writer owns it whole, which also keeps managedFields to a single line.
              x-kubernetes-map-type: atomic
              x-kubernetes-preserve-unknown-fields: true
              properties:
                cpu:
                  description: The architecture, and the online CPUs by socket.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    architecture: {type: string}
                memory:
                  description: The memory in bytes, in all and by NUMA node.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                pci:
                  description: The GPUs on the PCI bus, and the devices that could be mistaken for them.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nvml:
                  description: What NVIDIA's driver says about itself and each card.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    driverVersion: {type: string}
                amdgpu:
                  description: What AMD's driver says about each card and partition.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                features:
                  description: The machine in Node Feature Discovery's terms. Large features are compressed.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                kubelet:
                  description: Which GPUs the kubelet has given to which containers.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                health:
                  description: The faults that stand, what could not be checked, and a digest of the kernel log.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                machine:
                  description: The firmware's product name.
                  type: string
                problems:
                  description: The sections that could not be read in full. Those hold what was last known.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      section: {type: string}
                      reason: {type: string}
                      since: {type: string, format: date-time}
