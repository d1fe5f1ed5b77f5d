// What the C++ files beside this folder give the page. A number that refers to a thing indexes `Data`.

type Fields = Record<string, string | number | boolean | null>;
type Child = Node | string | null | undefined | false | Child[];

interface Data {
  /** Oldest first. */
  runs: Run[];
  series: Series[];
  /** Oldest first. */
  changes: Change[];
  problems: Problem[];
  /** Young series whose latest values look much worse than their first. */
  suspects: { series: number; ratio: number }[];
  /** Why no alert may mean little, in brackets after a space, or nothing. */
  doubt: string;
  /** What `compare` needs to judge as this report does, each flag after a space. */
  policy_flags: string;
  tracks: Track[];
  environments: Fields[];
  skipped: number;
  comparisons: number;
}

interface Run {
  key: string;
  file: string;
  /** The path of its file, quoted for a shell. */
  path: string;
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
  unranked: { id: string; name: string }[];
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

/** A table as the terminal prints it. */
interface Cells {
  headings: string[];
  /** Whether each column holds text, and not figures. */
  texts: boolean[];
  rows: string[][];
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
  causes: Cells | null;
  /** The largest cause and its layer, or nothing. */
  leader: string;
  command: string;
}

interface Problem {
  kind: string;
  case: string | null;
  detail: string;
  run: number;
  /** False if the policy only reports on the case. */
  counts: boolean;
}

/** The part of a run that is loaded when a view needs it. */
interface LoadCurve {
  name: string;
  points: { throughput: number; p99_ms: number; overloaded: boolean }[];
}

interface RunDetails {
  curves: LoadCurve[];
  best: string;
  /** False for an old run whose steps and profiles did not fit in the site. */
  whole: boolean;
  /** It has a row for each case, unless no steps are known. */
  table: Cells | null;
  cases: Case[];
  traces: { case: string; bytes: number; name: string; path: string | null }[];
  /** The comparisons with earlier runs, by their keys. */
  comparisons: Record<string, Comparison | undefined>;
}

interface Case {
  id: string;
  status: string;
  error: string;
  log: string;
  warnings: string[];
  notes: string[];
  command: string;
  settings: Fields;
  metrics: Cells | null;
  steps: number[];
  median: number | null;
  takes_profile: boolean;
  profile: Profile | null;
}

interface Finding {
  title: string;
  share: string;
  place: string;
  evidence: string;
  advice: string;
}

interface Roofline {
  limits: { gflops_per_s: number; gb_per_s: number } | null;
  points: { name: string; share: number; gflops_per_s: number; flops_per_byte: number }[];
}

interface Profile {
  findings: Finding[];
  roofline: Roofline;
  /** A sentence that says how many steps its figures cover. */
  span: string;
  operators: Cells;
  notes: string[];
  layers: Cells | null;
  layer_notes: string[];
  flame: Frame;
  gpu: { limit: string; layers: Cells | null; kernels: Cells; flame: Frame } | null;
}

/** A phase, a module or an operator, with all that is below it. */
interface Frame {
  name: string;
  kind: "all" | "phase" | "module" | "operator";
  us: number;
  figures: string;
  children: Frame[];
}

/** What `userbench compare` says of two runs. */
interface Comparison {
  totals: string;
  differences: string[];
  notes: string[];
  rows: ComparisonRow[];
}

interface ComparisonRow {
  /** The metric, both values, the change, its interval, the verdict and its basis. */
  cells: string[];
  /** This is larger for a worse row, whichever way the metric is better. */
  badness: number;
  note?: string;
  causes?: Cells;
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
