# In place of Akash's inventory operator, in the namespace akash-services. Where it runs already, follow docs/akash.md.
labelFamilies: [akash]

akash:
  config: |
    version: v1
    cluster_storage: [default, beta3, ram]
