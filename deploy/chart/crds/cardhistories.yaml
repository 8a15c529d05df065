apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cardhistories.gpumuster.dev
spec:
  group: gpumuster.dev
  scope: Cluster
  names:
    kind: CardHistory
    listKind: CardHistoryList
    plural: cardhistories
    singular: cardhistory
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Serial, type: string, jsonPath: .spec.serial}
        - {name: Node, type: string, jsonPath: ".spec.incidents[-1:].node"}
        - {name: Last fault, type: string, jsonPath: ".spec.incidents[-1:].code"}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The latest faults of one GPU, or of one machine, which gpumuster's controller has recorded.
          type: object
          required: [spec]
          properties:
            spec:
              description: The card's identity and its incidents. Read them with 'gpumuster incidents'.
              type: object
              # One writer owns it whole, which also keeps managedFields to a single line.
              x-kubernetes-map-type: atomic
              x-kubernetes-preserve-unknown-fields: true
