apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repairbudgets.gpumuster.dev
spec:
  group: gpumuster.dev
  scope: Cluster
  names:
    kind: RepairBudget
    listKind: RepairBudgetList
    plural: repairbudgets
    singular: repairbudget
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Level, type: string, jsonPath: .spec.policy.level}
        - {name: Stopped, type: string, jsonPath: .spec.stopReason}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The bounds on gpumuster's repairs. The controller keeps the one that is called cluster.
          type: object
          required: [spec]
          properties:
            spec:
              description: The controller's policy, the nodes that are out of service, and the stop. Read them with 'gpumuster repairs'.
              type: object
              # One writer owns it whole, which also keeps managedFields to a single line.
              x-kubernetes-map-type: atomic
              x-kubernetes-preserve-unknown-fields: true
