apiVersion: v2
name: gpumuster
description: Takes the roll call of a Kubernetes cluster's GPUs
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
keywords: [gpu, node-feature-discovery, akash]
