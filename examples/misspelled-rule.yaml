# A rule with a mistake, for `gpumuster rules test`. Its op should be In.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: example}
spec:
  rules:
    - name: typo
      labels: {example.com/nvidia: "true"}
      matchFeatures:
        - feature: pci.device
          matchExpressions:
            vendor: {op: Equals, value: [10de]}
