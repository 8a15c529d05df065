# In place of NFD, GFD and AMD's node labeller. Where they run already, follow docs/migration.md.
labelFamilies: [nfd, gfd, amd]

# The settings with which NVIDIA's GPU operator runs NFD.
nfd:
  workerConfig: |
    sources:
      pci:
        deviceClassWhitelist: ["02", "0200", "0207", "0300", "0302"]
        deviceLabelFields: [vendor]
  masterConfig: |
    extraLabelNs: [nvidia.com]
