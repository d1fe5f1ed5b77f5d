// What page_data.cpp and site.cpp give the page. A number that refers to a thing indexes `Data`.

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
  /** The environment of each case that has its own, by case id. */
  case_environments: [string, number][];
  cases: number;
  failures: number;
  race: Race | null;
}

/** The first row holds the headings. */
type Grid = string[][];

interface Race {
  ranking: Grid;
  /** There is one for each entry of the ranking. */
  bars: { id: string; share: number; accurate: boolean; wins: boolean }[];
  layers: Grid;
  verdict: string[];
  command: string;
  remarks: string[];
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
  /** The standard deviation of the logarithms of the values. */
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
  /** Each entry gives the case's id from that point of the series on. */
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
  /** `begin` is the series' first point off the old level, and `end` its first on the new one. */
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
  confirmation: { outcome: string; reason: string } | null;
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

/** The part of a run that is loaded when a view needs it. `cases` is copied from its summary. */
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
  /** Maps each module's path to its class name, in model order. */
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
  /** The frame's place among its siblings. */
  order: number;
  children: Map<string, Frame>;
}

interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  /** The value to sort by. A column without it cannot be sorted. */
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
