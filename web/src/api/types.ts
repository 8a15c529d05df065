// The fields of /api/v1 that the page reads. ../../openapi.json describes them all.

export type Health = "ok" | "warning" | "unknown" | "failed";
export type Severity = "info" | "warning" | "failed";

export interface MapCard {
  model: string;
  health: Health;
  held: number;
}

export interface MapNode {
  name: string;
  ready: boolean;
  cordoned: boolean;
  health: Health;
  report: string;
  namespaces: string[];
  held_on_unknown_cards: number;
  cards: MapCard[];
}

export interface FleetMap {
  source: string;
  taken_at: string | null;
  nodes: MapNode[];
}

export interface Usage {
  model?: string | null;
  namespace?: string;
  cards: number | null;
  pods: number;
  held: number;
  free: number | null;
  stranded: number | null;
  pending_pods: number | null;
}

export interface UsageTable {
  rows: Usage[];
  total: Usage;
}

export interface Account {
  allocatable: number;
  requested: number;
}

export interface NodeRow {
  name: string;
  ready: boolean;
  cordoned: boolean;
  cards: number;
  cards_held: number;
  cards_free: number;
  cpu_millicores: Account;
  memory_bytes: Account;
  report: { status: string; heartbeat: string | null };
}

export interface Holder {
  namespace: string;
  pod: string | null;
  container: string | null;
  workload: string | null;
  scheme: string;
  share: number;
  memory_bytes: number | null;
  mig_profile: string | null;
  claim: string | null;
}

export interface CardId {
  uuid: string | null;
  pci_address: string | null;
}

export interface Card extends CardId {
  model: string | null;
  product: string | null;
  memory_bytes: number | null;
  driver_version: string | null;
  health: Health | null;
  problem: string | null;
  withdrawn: string | null;
  evidence: string;
  holders: Holder[];
  free: { share: number | null };
}

export interface Cards {
  gpus: Card[];
  unplaced_holders: Holder[];
}

export interface Load extends CardId {
  utilization_percent: number | null;
  temperature_celsius: number | null;
  power_watts: number | null;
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
  pci_address?: string | null;
  since?: string | null;
  pods?: string[];
  possible_pods?: string[];
}

export interface Unchecked {
  check: string;
  reason: string;
  nodes?: string[];
}

/** The answer of `health` or `audit`. */
export interface Judgement {
  verdict: Health;
  findings: Finding[];
  unchecked: Unchecked[];
}

export interface Want {
  resource: string;
  count: number;
  memory_bytes: number | null;
}

export interface Pod {
  namespace: string;
  pod: string;
  workload: string | null;
  node: string | null;
  phase: string | null;
  message: string | null;
  share: number;
  memory_bytes: number;
  gpus: (CardId & { model: string | null; container: string | null; scheme: string; share: number })[];
  wants: Want[];
}

export interface Fit {
  fits: boolean | null;
  placements: { service: string; group: string | null; node: string; count: number; gpu_model: string | null }[];
  reasons: { summary: string; nearest: { node: string; lacks: string[] }[] }[];
  changes: { summary: string }[];
  unchecked: Unchecked[];
  copies?: number;
  copies_exact?: boolean;
  warnings?: Diagnostic[];
}

export interface Diagnostic {
  line: number;
  column: number;
  message: string;
  text: string;
  suggestion: string;
}

export interface WhyPod extends Pod {
  summary: string;
  action: string | null;
  fit: Fit | null;
  findings: Finding[];
}

export interface Label {
  kind: string;
  key: string;
  value: string | null;
  computed: string | null;
  state: string;
  reasons: string[];
}

export interface WhyNode {
  entries: Label[];
  problems: { message: string }[];
}
