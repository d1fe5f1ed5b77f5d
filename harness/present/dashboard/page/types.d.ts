// What page_data.cpp and site.cpp give the page. Numbers that name a thing are indexes in `Data`.

type Fields = Record<string, string | number | boolean | null>;
type Child = Node | string | null | undefined | false | Child[];

interface Data {
  /** Oldest first. */
  runs: Run[];
  series: Series[];
  /** Oldest first. */
  changes: Change[];
  problems: Problem[];
  tracks: Track[];
  environments: Fields[];
  skipped: number;
}

interface Run {
  key: string;
  file: string;
  time: string | null;
  commit: string | null;
  tags: Fields;
  track: number;
  environment: number;
  /** By case id, for those that have their own. */
  case_environments: [string, number][];
  cases: number;
  failures: number;
}

interface Points {
  runs: number[];
  values: number[];
}

/** One suite on one machine and branch. Its points are its score. */
interface Track extends Points {
  name: string;
}

interface Plateau {
  begin: number;
  end: number;
  level: number;
  /** The deviation of the logarithm. */
  noise: number;
}

interface Series extends Points {
  id: string;
  key: string;
  unit: string;
  better: "lower" | "higher";
  settings: Fields;
  track: number;
  restates: number | null;
  /** The case's id from each of these points on. */
  case_ids: [number, string][];
  plateaus: Plateau[];
}

interface Cause {
  name: string;
  module?: string | null;
  shapes?: string | null;
  delta_ms: number;
  control_calls: number | null;
  treatment_calls: number | null;
}

interface Change {
  id: string;
  series: number;
  /** Points of the series: the first off the old level, and the first on the new one. */
  begin: number;
  end: number;
  kind: "regressed" | "improved";
  shape: "step" | "drift";
  ratio: number;
  before: number;
  after: number;
  commits: [string | null, string | null];
  alert: boolean;
  recovered: boolean;
  reason: string | null;
  differences: string[];
  causes: Cause[];
  command: string;
}

interface Problem {
  kind: string;
  case: string | null;
  detail: string;
  run: number;
}

/** Loaded when a view needs it. `cases` is the summary's own. */
interface RunDetails {
  /** False for an old run whose steps and profiles did not fit in the site. */
  whole: boolean;
  cases: Case[];
  traces: { case: string; bytes: number; path: string | null }[];
}

interface Case {
  id: string;
  status: string;
  error?: string | null;
  warnings?: string[] | null;
  command?: string | null;
  settings?: Fields | null;
  processes?: { steps_ms?: number[] | null; peak_rss_bytes?: number | null }[] | null;
  profile?: Profile | null;
}

interface Profile {
  steps?: number[] | null;
  module_note?: string | null;
  dropped_events?: number | null;
  /** From path to class name, in model order. */
  modules?: Record<string, string> | null;
  rows: ProfileRow[];
}

interface ProfileRow {
  name: string;
  calls: number;
  self_us: number;
  total_us: number;
  module?: string | null;
  phase?: string | null;
}

/** A phase, a module or an operator, with all that is below it. */
interface Frame {
  name: string;
  kind: "all" | "phase" | "module" | "operator";
  /** A module's class. */
  note: string;
  ms: number;
  /** Its place among its siblings. */
  order: number;
  children: Map<string, Frame>;
}

interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  /** What it sorts by, if it sorts. */
  value?: (row: Row) => string | number | null;
  /** "figure" aligns right; "wide" is left out on a phone. */
  style?: string;
}

interface Chart {
  points: Points;
  label: string;
  height: number;
  format: (value: number) => string;
  /** The first point that is drawn. */
  first?: number;
  plateaus?: Plateau[];
  changes?: Change[];
  /** The points that are marked A and B. */
  picked?: () => number[];
  describe: (point: number) => Child;
  pick: (point: number) => void;
}

interface View {
  title: string;
  content: Child;
}
