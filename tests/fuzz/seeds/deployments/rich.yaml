# Nearly every key that the grammar has.
version: "2.1"
reclamation: {min_window: 24h}
endpoints: {front: {kind: ip}}
services:
  web:
    image: web:1
    command: [sh, -c]
    args: ["echo <a> & é 😀"]
    env: [A=1, B]
    credentials: {host: registry.example.com, username: someone, password: not-a-password, email: a@example.com}
    dependencies: [{service: db}]
    params: {permissions: {read: [logs]}}
    expose:
      - {port: 8080, as: 80, accept: [example.com], to: [{global: true}], http_options: {
          max_body_size: 2048, read_timeout: 1000, send_timeout: 2000, next_tries: 2, next_timeout: 5,
          next_cases: [error, "503"]}}
      - {port: 53, proto: udp, to: [{global: true, ip: front}]}
  worker: {image: web:1, expose: [{port: 9000, to: [{global: true}]}]}
  db:
    image: db:1
    expose: [{port: 5432, to: [{service: web}, {service: worker}]}]
    params: {tee: cpu-gpu, storage: {data: {mount: /data, readOnly: false}, shm: {mount: /dev/shm}}}
profiles:
  compute:
    small: {resources: {cpu: {units: 0.5, attributes: {arch: amd64}}, memory: {size: 512Mi}, storage: {size: 1Gi}}}
    large:
      resources:
        cpu: {units: 4}
        memory: {size: 8Gi}
        storage:
          - {size: 1Gi}
          - {name: shm, size: 2Gi, attributes: {class: ram, persistent: false}}
          - {name: data, size: 10Gi, attributes: {class: beta3, persistent: true}}
        gpu: {units: 1, attributes: {vendor: {nvidia: [{model: h100, ram: 80Gi, interface: sxm}, {model: a100}]}}}
  placement:
    east:
      attributes: {region: east, capabilities/gpu-interconnect: true}
      signedBy: {anyOf: [akash1a], allOf: [akash1b]}
      pricing: {small: {denom: uakt, amount: 100}, large: {denom: uakt, amount: "2.5"}}
deployment:
  web: {east: {profile: small, count: 2}}
  worker: {east: {profile: small, count: 1}}
  db: {east: {profile: large, count: 1}}
