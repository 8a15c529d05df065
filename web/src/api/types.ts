// The answers of /api/v1. scripts/generate writes the types below.

export interface Account {
  capacity: number;
  allocatable: number;
  requested: number;
  available: number;
}

export interface Audit {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  verdict: Verdict;
  findings: Finding[];
  unchecked: Unchecked[];
}

export interface Blocker {
  code: string;
  namespace: string | null;
  pod: string | null;
  node: string | null;
  summary: string;
  action: string | null;
}

export interface ContainerUse {
  namespace: string | null;
  pod: string | null;
  pod_uid: string | null;
  container: string | null;
  node: string;
  gpu: string | null;
  model: string | null;
  held: number;
  utilization_percent: number | null;
  memory_used_bytes: number | null;
  memory_held_bytes: number | null;
}

export interface Diagnostic {
  code: string;
  line: number;
  column: number;
  message: string;
  text: string;
  suggestion: string;
}

export interface DrainPlan {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  nodes: string[];
  has_room: boolean | null;
  fits: boolean | null;
  moves: Move[];
  blockers: Blocker[];
  commands: string[];
  unchecked: {
    check: string;
    reason: string;
  }[];
  batches: {
    nodes: string[];
  }[];
  unbatched: string[];
}

export interface ErrorAnswer {
  error: string;
}

export interface Evidence {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  node: string;
  gpu: string;
  pci_address: string | null;
  product: string | null;
  serial: string | null;
  part_number: string | null;
  vbios_version: string | null;
  module_id: number | null;
  driver_version: string | null;
  machine: string | null;
  incidents: Incident[];
  earlier_failures: number;
  findings: Fault[];
  to_collect: string[];
}

export interface Fault {
  code: string;
  severity: Severity;
  node: string | null;
  gpu: string | null;
  namespace: string | null;
  pod: string | null;
  summary: string;
  evidence: string[];
  action: string;
  remedy: Remedy | null;
  pci_address: string | null;
  xid: number | null;
  sxid: number | null;
  since: string | null;
  pods: string[];
  possible_pods: string[];
}

export interface Figures {
  gpu_hours: number;
  used_gpu_hours: number | null;
  measured_gpu_hours: number;
  energy_kwh: number | null;
  cost: number | null;
  idle_gpu_hours: number | null;
  unavailable_gpu_hours: number | null;
  card_hours: number | null;
  card_energy_kwh: number | null;
}

export interface Finding {
  code: string;
  severity: Severity;
  node: string | null;
  gpu: string | null;
  namespace: string | null;
  pod: string | null;
  summary: string;
  evidence: string[];
  action: string;
}

export interface Findings {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  verdict: Verdict;
  findings: Fault[];
  unchecked: Unchecked[];
}

export interface Fit {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  fits: boolean | null;
  placements: Placement[];
  reasons: Reason[];
  changes: {
    service: string;
    what: string;
    from: string | null;
    to: string | null;
    summary: string;
    container: string | null;
    claim: string | null;
    request: string | null;
  }[];
  unchecked: {
    check: string;
    reason: string;
  }[];
  copies?: number;
  copies_exact?: boolean;
  warnings: Diagnostic[];
}

export interface Gap {
  since: string;
  until: string;
  missing_seconds: number;
}

export interface Gpu {
  node: string;
  uuid: string | null;
  pci_address: string | null;
  vendor: string | null;
  model: string | null;
  product: string | null;
  vendor_id: string | null;
  device_id: string | null;
  catalogued: boolean;
  interface: string | null;
  memory_bytes: number | null;
  numa_node: number | null;
  driver: string | null;
  driver_version: string | null;
  mig_enabled: boolean | null;
  mig_instances: {
    uuid: string | null;
    profile: string | null;
    memory_bytes: number | null;
  }[];
  health: "ok" | "warning" | "failed" | null;
  lost: boolean;
  problem: string | null;
  evidence: string;
  uncertain: boolean;
  holders: Holder[];
  scheme: Scheme | null;
  schedulable_memory_bytes: number | null;
  schedulable: boolean;
  withdrawn: string | null;
  allocated: {
    share: number;
    memory_bytes: number;
    cores_percent: number;
    slots: number;
  };
  free: {
    share: number | null;
    memory_bytes: number | null;
    cores_percent: number | null;
  };
}

export interface Gpus {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  total: {
    cards: number;
    held: number;
    free: number;
  };
  gpus: Gpu[];
  unplaced_holders: UnplacedHolder[];
  unplaced_free: {
    node: string;
    free: number;
  }[];
  findings: Finding[];
  notes: Note[];
}

export interface Health {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  verdict: Verdict;
  cards: {
    failed: number;
    unknown: number;
    warning: number;
    ok: number;
  };
  withheld_cards: number;
  findings: Fault[];
  unchecked: Unchecked[];
  gpus: {
    node: string | null;
    uuid: string | null;
    pci_address: string | null;
    product: string | null;
    serial: string | null;
    vbios_version: string | null;
    part_number: string | null;
    module_id: number | null;
    health: Verdict;
  }[];
}

export interface History {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  since: string;
  until: string;
  coverage: number;
  gaps: Gap[];
  currency: string | null;
  step_seconds: number;
  points: HistoryPoint[];
  total: Figures;
  holders: Spell[];
}

export interface HistoryPoint {
  since: string;
  until: string;
  coverage: number;
  held: number | null;
  used: number | null;
  measured: number | null;
  unavailable: number | null;
  cards: number | null;
}

export interface Holder {
  namespace: string | null;
  pod: string | null;
  workload: string | null;
  container: string | null;
  scheme: Scheme;
  count: number;
  share: number;
  memory_bytes: number | null;
  cores_percent: number | null;
  mig_profile: string | null;
  claim: string | null;
}

export interface Idle {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  since: string;
  until: string;
  coverage: number;
  gaps: Gap[];
  currency: string | null;
  held: number;
  pods: IdlePod[];
  unknown: UnjudgedPod[];
}

export interface IdlePod {
  namespace: string;
  pod: string;
  workload: string | null;
  node: string;
  model: string | null;
  held: number;
  idle_since: string;
  cost: number | null;
}

export interface Incident {
  node: string;
  gpu: string | null;
  pci_address: string | null;
  serial: string | null;
  code: string;
  severity: string;
  xid: number | null;
  summary: string;
  evidence: string[];
  began: string | null;
  began_by: string;
  ended: string | null;
  ended_by: string | null;
  pods: string[];
  possible_pods: string[];
  pods_may_be_missing: boolean;
  remedy: string | null;
  steps: PastStep[];
}

export interface Incidents {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  answer: string | null;
  complete_since: string | null;
  incidents: Incident[];
}

export interface Inspection {
  namespace: string;
  pod: string;
  container: string;
  node: string;
  other_containers: string[];
  verdict: Verdict;
  gpus: {
    uuid: string | null;
    pci_address: string | null;
    product: string | null;
    utilization_percent: number | null;
    memory_used_bytes: number | null;
    memory_total_bytes: number | null;
    temperature_celsius: number | null;
    power_watts: number | null;
    power_limit_watts: number | null;
    clock_reasons: string[] | null;
    mig_instances: {
      memory_used_bytes: number | null;
      memory_total_bytes: number | null;
    }[];
    processes: {
      pid: number;
      name: string | null;
      memory_bytes: number | null;
    }[];
  }[];
  granted: {
    uuid: string | null;
    pci_address: string | null;
    product: string | null;
    driver_version: string | null;
    scheme: Scheme;
    count: number;
    share: number;
    memory_bytes: number | null;
    mig_profile: string | null;
  }[];
  findings: Fault[];
  unchecked: Unchecked[];
  output: string | null;
}

export interface InvalidWorkload {
  error: string;
  errors: Diagnostic[];
  warnings: Diagnostic[];
}

export interface Job {
  namespace: string;
  kind: string;
  name: string;
  state: "running" | "partly-running" | "waiting";
  gpus_wanted: number | null;
  gpus_held: number | null;
  gpus_waiting: number;
  bound_pods: number;
  pending_pods: number;
  unmade_pods: number;
  queue: string | null;
  position: number | null;
  since: string | null;
  code: string | null;
}

export interface Jobs {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  total: {
    jobs: number;
    held: number | null;
    waiting_jobs: number;
    waiting_gpus: number;
  };
  jobs: Job[];
}

export interface Label {
  kind: "label" | "annotation" | "resource" | "taint";
  key: string;
  value: string | null;
  computed: string | null;
  state: "current" | "pending" | "untrue" | "kept" | "inherited" | "foreign" | "absent";
  origin: string | null;
  reasons: string[];
}

export interface Load {
  node: string | null;
  uuid: string | null;
  pci_address: string | null;
  product: string | null;
  utilization_percent: number | null;
  memory_used_bytes: number | null;
  memory_total_bytes: number | null;
  temperature_celsius: number | null;
  power_watts: number | null;
  power_limit_watts: number | null;
  clock_reasons: string[] | null;
  pods: string[];
}

export interface FleetMap {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  taken_at: string | null;
  read_at: string | null;
  verdict: Verdict;
  tenant_of: string[] | null;
  pending_pods: number;
  pending_jobs: number;
  pending_job_gpus: number;
  pending_by_namespace: {
    namespace: string;
    pods: number;
  }[];
  other_nodes: string[];
  nodes: MapNode[];
}

export interface MapCard {
  model: string;
  health: Verdict;
  held: number;
  withdrawn?: boolean;
  missing?: boolean;
}

export interface MapHolder {
  namespace: string | null;
  pods: number;
  held: number;
}

export interface MapModel {
  model: string | null;
  memory_size: string | null;
  cards: number;
  cards_uncertain: number;
  held: number;
  free: number;
  mig_profiles: MigProfile[];
  name: string;
  mig: boolean;
}

export interface MapNode {
  name: string;
  ready: boolean;
  cordoned: boolean;
  health: Verdict;
  report: ReportStatus;
  cards_uncertain: number;
  namespaces: string[];
  held_on_unknown_cards: number;
  closed: string | null;
  held: number;
  free: number;
  stranded: number;
  vendors: string[];
  schemes: string[];
  models: MapModel[];
  holders: MapHolder[];
  cards: MapCard[];
}

export interface MigProfile {
  profile: string | null;
  instances: number | null;
  held: number;
  free: number | null;
}

export interface Model {
  model: string | null;
  memory_size: string | null;
  cards: number;
  cards_uncertain: number;
  held: number;
  free: number;
  mig_profiles: MigProfile[];
}

export interface Models {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  models: Model[];
}

export interface Move {
  namespace: string;
  pod: string;
  from: string;
  to: string;
  harms: string[];
}

export interface NodeRow {
  name: string;
  ready: boolean;
  cordoned: boolean;
  cards: number;
  cards_uncertain: number;
  cards_held: number;
  cards_free: number;
  models: {
    vendor: string | null;
    model: string | null;
    memory_size: string | null;
    cards: number;
  }[];
  gpus: Account;
  cpu_millicores: Account;
  memory_bytes: Account;
  ephemeral_storage_bytes: Account;
  pods: number;
  report: {
    status: ReportStatus;
    heartbeat: string | null;
    problems: {
      section: string;
      reason: string;
      since: string;
    }[];
  };
  akash: {
    in_inventory: boolean;
    reason: string | null;
    storage_classes: string[];
  };
}

export interface NodeRepair {
  node: string;
  state: RepairState;
  fault: string | null;
  step: RepairStep | null;
  since: string | null;
  deadline: string | null;
  reason: string | null;
}

export interface Nodes {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  total: {
    nodes: number;
    cards: number;
    held: number;
    free: number;
  };
  nodes: NodeRow[];
}

export interface Note {
  code: string;
  summary: string;
  action: string;
  nodes: string[];
}

export interface Occupant {
  namespace: string;
  pod: string;
  hindrance: string | null;
}

export interface PastStep {
  step: RepairStep;
  at: string;
  detail: string;
  result: string | null;
}

export interface Pending {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  total: {
    pods: number;
    count: number;
    memory_bytes: number;
    jobs: number;
    unmade_pods: number;
    unmade_count: number;
  };
  pods: Pod[];
  jobs: Job[];
}

export interface Placement {
  service: string;
  group: string | null;
  node: string;
  count: number;
  gpu_vendor: string | null;
  gpu_model: string | null;
}

export interface PlannedStep {
  step: RepairStep;
  state: "done" | "current" | "next";
  at: string | null;
  detail: string;
  result: string | null;
}

export interface Pod {
  namespace: string;
  pod: string;
  workload: string | null;
  node: string | null;
  phase: string | null;
  created: string | null;
  message: string | null;
  share: number | null;
  memory_bytes: number | null;
  cores_percent: number | null;
  gpus: PodGpu[];
  wants: Want[];
  wanted: {
    count: number;
    memory_bytes: number;
    summary: string;
  } | null;
}

export interface PodGpu {
  uuid: string | null;
  pci_address: string | null;
  model: string | null;
  container: string | null;
  scheme: Scheme;
  count: number;
  share: number;
  memory_bytes: number | null;
  cores_percent: number | null;
  mig_profile: string | null;
  claim: string | null;
}

export interface Pods {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  total: {
    pods: number;
    held: number | null;
    memory_bytes: number | null;
    pending_pods: number;
    pending_gpus: number;
  };
  pods: Pod[];
  findings: Finding[];
}

export interface Queue {
  system: "kueue" | "volcano" | "kai" | "resource-quota";
  namespace: string | null;
  name: string;
  parent: string | null;
  flavor: string | null;
  resource: string | null;
  quota: number | null;
  used: number;
  available: number | null;
  waiting_jobs: number;
  waiting_gpus: number;
  namespaces: string[];
  problem: string | null;
}

export interface Queues {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  queues: Queue[];
}

export interface Reason {
  code: string;
  constraints: string[];
  services: string[];
  summary: string;
  nearest: {
    node: string;
    lacks: string[];
  }[];
  action: string | null;
}

export type Remedy = "none" | "restart-application" | "reset" | "reboot" | "inspect" | "replace";

export type RepairLevel = "off" | "plan" | "drain" | "reset" | "reboot";

export interface RepairPlan {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  node: string;
  state: RepairState;
  fault: string | null;
  step: RepairStep | null;
  since: string | null;
  deadline: string | null;
  reason: string | null;
  level: RepairLevel;
  blocker: string | null;
  steps: PlannedStep[];
  pods: Occupant[];
  warnings: string[];
}

export type RepairState = "none" | "waiting" | "active" | "overdue" | "held";

export type RepairStep =
  "cordon" | "evict" | "drain" | "reset" | "reboot" | "verify" | "job" | "return" | "hold" | "cancel";

export interface Repairs {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  level: RepairLevel;
  at_once: number | null;
  in_total: number | null;
  stop_at: number | null;
  stopped: string | null;
  repairs: NodeRepair[];
}

export type ReportStatus = "fresh" | "stale" | "undated" | "malformed" | "none";

export interface RoomPlan {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  fits: boolean | null;
  moves: Move[];
  blockers: Blocker[];
  commands: string[];
  unchecked: {
    check: string;
    reason: string;
  }[];
  minimal: boolean | null;
  placements: {
    service: string;
    node: string;
    count: number;
  }[];
}

export type Scheme = string;

export type Severity = "info" | "warning" | "failed";

export type Source = string;

export interface Spell {
  namespace: string;
  pod: string | null;
  workload: string | null;
  node: string;
  gpu: string;
  since: string;
  until: string;
  gpu_hours: number;
  used_gpu_hours: number | null;
}

export interface Stale {
  since: string;
  reason: string;
}

export interface Status {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  nodes: {
    total: number;
    ready: number;
    cordoned: number;
    with_gpus: number;
  };
  gpus: {
    cards: number;
    cards_uncertain: number;
    allocatable: number;
    requested: number;
    free: number;
  };
  ledger: {
    held: number;
    free: number;
    stranded: number;
    pending_pods: number;
  };
  models: {
    vendor: string | null;
    model: string | null;
    memory_size: string | null;
    interface: string | null;
    catalogued: boolean;
    cards: number;
    cards_uncertain: number;
    nodes: number;
    held: number | null;
    free: number | null;
    mig: {
      cards: number;
      held: number;
      free: number;
      profiles: MigProfile[];
    } | null;
  }[];
  akash: {
    in_use: boolean;
    nodes: number;
    cards: number;
    interconnect_nodes: number;
    storage_classes: {
      name: string;
      offered: boolean;
      measured: boolean;
      reason: string | null;
    }[];
  };
  findings: Finding[];
  notes: Note[];
}

export interface Stranded {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  total: number;
  typical_pod: {
    cpu_millicores: number;
    memory_bytes: number;
    share: number;
  };
  stranded: {
    node: string;
    model: string | null;
    gpus: number;
    cause: "fragmentation" | "cpu" | "memory" | "pods";
    yardstick: "pending" | "typical";
    summary: string;
  }[];
}

export interface Together {
  status?: Status;
  nodes?: Nodes;
  gpus?: Gpus;
  pods?: Pods;
  jobs?: Jobs;
  queues?: Queues;
  models?: Models;
  usage?: Usage;
  top?: Top;
  stranded?: Stranded;
  pending?: Pending;
  findings?: Findings;
  health?: Health;
  audit?: Audit;
  repairs?: Repairs;
  utilization?: Utilization;
  map?: FleetMap;
  "why-pod"?: WhyPod;
}

export interface Top {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  unchecked: Unchecked[];
  pods: ContainerUse[];
  unowned: ContainerUse[];
}

export interface Unchecked {
  check: string;
  reason: string;
  nodes: string[];
}

export interface UnjudgedPod {
  namespace: string;
  pod: string;
  workload: string | null;
  node: string;
  model: string | null;
  held: number;
}

export interface UnplacedHolder {
  namespace: string | null;
  pod: string | null;
  workload: string | null;
  container: string | null;
  scheme: Scheme;
  count: number;
  share: number;
  memory_bytes: number | null;
  cores_percent: number | null;
  mig_profile: string | null;
  claim: string | null;
  node: string;
}

export interface Usage {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  by: string;
  since?: string;
  until?: string;
  coverage?: number;
  gaps?: Gap[];
  currency?: string | null;
  rows: UsageRow[];
  total: UsageRow;
}

export interface UsageRow {
  model?: string | null;
  namespace?: string;
  node?: string;
  workload?: string;
  label?: string | null;
  cards?: number | null;
  cards_uncertain?: number | null;
  pods?: number;
  held?: number;
  memory_bytes?: number;
  free?: number | null;
  stranded?: number | null;
  pending_pods?: number | null;
  pending_gpus?: number | null;
  gpu_hours?: number;
  used_gpu_hours?: number | null;
  measured_gpu_hours?: number;
  energy_kwh?: number | null;
  cost?: number | null;
  idle_gpu_hours?: number | null;
  unavailable_gpu_hours?: number | null;
  card_hours?: number | null;
  card_energy_kwh?: number | null;
}

export interface Utilization {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  cards: number;
  measured_cards: number;
  mean_utilization_percent: number | null;
  unchecked: Unchecked[];
  gpus: Load[];
}

export type Verdict = "ok" | "warning" | "unknown" | "failed";

export interface Want {
  container: string | null;
  scheme: Scheme;
  role: "app" | "init" | "sidecar";
  resource: string;
  count: number;
  memory_bytes: number | null;
  memory_percent: number | null;
  cores_percent: number | null;
}

export interface WhyNode {
  node: string;
  entries: Label[];
  problems: {
    reason: string;
    message: string;
  }[];
}

export interface WhyPod {
  source: Source;
  stale?: Stale;
  remarks?: string[];
  namespace: string;
  pod: string;
  workload: string | null;
  node: string | null;
  phase: string | null;
  created: string | null;
  message: string | null;
  share: number | null;
  memory_bytes: number | null;
  cores_percent: number | null;
  gpus: PodGpu[];
  wants: Want[];
  wanted: {
    count: number;
    memory_bytes: number;
    summary: string;
  } | null;
  code: string;
  summary: string;
  action: string | null;
  fit: {
    fits: boolean | null;
    placements: Placement[];
    reasons: Reason[];
    changes: {
      service: string;
      what: string;
      from: string | null;
      to: string | null;
      summary: string;
      container: string | null;
      claim: string | null;
      request: string | null;
    }[];
    unchecked: {
      check: string;
      reason: string;
    }[];
  } | null;
  findings: Finding[];
  job: Job | null;
  obstacle: string | null;
  quota_resource: string | null;
  holders: {
    namespace: string | null;
    kind: string | null;
    name: string | null;
    amount: number;
    ends_by: string | null;
  }[];
  starts_by: string | null;
  queue_message: string | null;
  moves: Move[];
}

// End of the generated types.
