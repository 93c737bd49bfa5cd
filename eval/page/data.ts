// What eval/report.cc writes into the page.

/** x, y, z, then a quaternion as x, y, z, w. */
export type PoseNumbers = [number, number, number, number, number, number, number];

export const STATES = ["tracking", "degenerate", "lost", "skipped"] as const;
export type State = (typeof STATES)[number];

export interface Stretch {
  state: State;
  first: number;
  last: number;
}

/** A column for each quantity. Positions take three numbers each. */
export interface Track {
  stride: number;
  stretches: Stretch[];
  scan: number[];
  state: number[];
  free_axes: number[];
  fit: number[];
  time_s: number[];
  position: number[];
  odometry: number[];
  reference?: number[];
}

export interface Loop {
  query: number;
  match: number;
  evidence: number | null;
  map_from_query: PoseNumbers;
  map_from_match: PoseNumbers;
  /** The query in the match's frame: as the loop has it, and as odometry alone has. */
  measured: PoseNumbers;
  odometry: PoseNumbers | null;
}

export type Triple = [number, number, number];

/** Where it was measured to be, and where the map has the antenna. */
export interface Fix {
  position: Triple;
  antenna: Triple;
  sigma_m: number;
}

/** These come after the clouds, in an element of their own. */
export interface MapObject {
  kind: "pole" | "sign" | "tree" | "vehicle";
  centre: Triple;
  size: Triple;
  yaw: number;
}

/** Its scans are numbered as in the map. */
export interface Matrix {
  scans: number[];
  poses?: PoseNumbers[];
  scores: string;
  entries: string;
}

/** summary.json, of which these are judged. */
export interface Summary extends Partial<Record<State, number>> {
  scans?: number;
  nodes?: number;
  travel_m?: number;
  loops?: number;
  links?: number;
  interrupted?: boolean;
  clock_faults?: number;
  dropped?: number;
  method?: string;
  revisits?: number;
  recall_at_1?: number;
  stage_seconds?: Record<string, number>;
  imu?: { findings: string[] };
  reference?: {
    ate_m?: number;
    worst_m?: number;
    false?: number;
    stretches?: number;
    stretches_closed?: number;
  };
}

export interface Report {
  command: string;
  input: string;
  summary: Summary;
  classes: { name: string; colour: number }[];
  loops: Loop[];
  fixes: Fix[];
  breaks: { scan: number; is_tied: boolean }[];
  map_file?: string;
  /** The map's number for the run's scan 0. Null if the run was localized in it. */
  first_scan: number | null;
  track?: Track;
  matrix?: Matrix;
}

export interface PackedCloud {
  scan: number;
  pose: PoseNumbers;
  step_m: number;
  is_drawn: boolean;
  points: string;
}

export const report: Report = JSON.parse(document.getElementById("data")?.textContent ?? "");

// An imported cloud has no route, and a skipped scan at each of its made-up viewpoints.
const { scans, skipped, nodes } = report.summary;
if (report.first_scan !== null && nodes && skipped === scans) {
  Object.assign(report, { summary: { nodes }, track: undefined, breaks: [] });
}
