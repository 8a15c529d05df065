# For --repair-job: NVIDIA's diagnostic on the repaired node. Use the DCGM image that your GPU operator runs. Level 1 puts no
# load on the cards, so it can run beside the pods that a reset leaves on the others.
apiVersion: batch/v1
kind: Job
metadata:
  namespace: gpu-operator
spec:
  template:
    spec:
      runtimeClassName: nvidia
      containers:
        - name: diagnostic
          image: registry.example/nvidia/dcgm:4
          command: [sh, -ec, "nv-hostengine && dcgmi diag --run 1"]
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
          securityContext:
            privileged: true
