# A model server on two H100s, behind a web front end that needs no GPU.
version: "2.0"

services:
  model:
    image: vllm/vllm-openai:v0.8.5
    args: [--model, Qwen/Qwen3-32B, --tensor-parallel-size, "2"]
    expose:
      - port: 8000
        to:
          - service: web
    params:
      storage:
        shm:
          mount: /dev/shm
  web:
    image: nginx:1.27
    env:
      - MODEL_URL=http://model:8000
    expose:
      - port: 8080
        as: 80
        accept: [chat.example.com]
        to:
          - global: true

profiles:
  compute:
    model:
      resources:
        cpu:
          units: 16
        memory:
          size: 128Gi
        storage:
          - name: shm
            size: 16Gi
            attributes: {class: ram, persistent: false}
          - size: 200Gi
        gpu:
          units: 2
          attributes:
            vendor:
              nvidia:
                - {model: h100, ram: 80Gi, interface: sxm}
    web:
      resources:
        cpu:
          units: 500m
        memory:
          size: 512Mi
        storage:
          size: 1Gi
  placement:
    anywhere:
      pricing:
        model: {denom: uakt, amount: 100000}
        web: {denom: uakt, amount: 1000}

deployment:
  model:
    anywhere: {profile: model, count: 1}
  web:
    anywhere: {profile: web, count: 2}
