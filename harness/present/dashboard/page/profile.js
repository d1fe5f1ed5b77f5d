import { bar, fill, hint, html, section } from "./dom.js";
import { formatCount, formatDuration, formatShare } from "./format.js";
import { table } from "./table.js";

const PHASES = ["data", "forward", "backward", "optimizer"];

/** Sums the rows of each operator name, per step and with times in ms. @param {Profile} profile */
export function operatorsOf(profile) {
  const steps = profile.steps?.length || 1;
  /** @type {Map<string, {name: string, calls: number, self: number, total: number}>} */
  const operators = new Map();
  for (const row of profile.rows) {
    const sum = operators.get(row.name) ?? { name: row.name, calls: 0, self: 0, total: 0 };
    sum.calls += row.calls / steps;
    sum.self += row.self_us / 1e3 / steps;
    sum.total += row.total_us / 1e3 / steps;
    operators.set(row.name, sum);
  }
  return operators;
}

/** @param {Frame["kind"]} kind @param {string} name @returns {Frame} */
function newFrame(kind, name, note = "", order = Infinity) {
  return { kind, name, note, order, ms: 0, children: new Map() };
}

/** Sums self time by phase, then module path, then operator. @param {Profile} profile */
function frameTree(profile) {
  const classes = new Map(Object.entries(profile.modules ?? {}));
  const places = new Map([...classes.keys()].map((path, index) => [path, index]));
  /** @param {string} path @param {string} name */
  const moduleFrame = (path, name) =>
    newFrame("module", name, classes.get(path), places.get(path) ?? places.size);

  const root = newFrame("all", "one step");
  for (const { name, phase, module, self_us: us } of profile.rows) {
    const parts = module ? String(module).split(".") : [];
    const stack = [
      ...(phase ? [newFrame("phase", phase, "", PHASES.indexOf(phase))] : []),
      ...(typeof module === "string" ? [moduleFrame("", "model")] : []),
      ...parts.map((part, depth) => moduleFrame(parts.slice(0, depth + 1).join("."), part)),
      newFrame("operator", name),
    ];
    const ms = us / 1e3 / (profile.steps?.length || 1);
    let parent = root;
    root.ms += ms;
    for (const fresh of stack) {
      const key = `${fresh.kind} ${fresh.name}`;
      const frame = parent.children.get(key) ?? fresh;
      parent.children.set(key, frame);
      frame.ms += ms;
      parent = frame;
    }
  }
  return root;
}

/** Sorts phases and modules in their own order, then operators by time. @param {Frame} frame */
function childrenOf(frame) {
  return [...frame.children.values()].sort((a, b) => a.order - b.order || b.ms - a.ms);
}

/**
 * @param {Frame} frame
 * @param {number} total
 * @returns {HTMLElement} a branch that draws its children when it is first opened
 */
function treeBranch(frame, total, depth = 0) {
  const line = [
    html("span", { class: `name ${frame.kind}` }, frame.name, html("small", {}, frame.note)),
    html("span", { class: "figure" }, formatDuration(frame.ms)),
    html("span", { class: "figure" }, formatShare(frame.ms / total)),
    bar(frame.ms / total),
  ];
  const style = `--depth: ${depth}`;
  if (frame.children.size === 0) return html("div", { class: "twig", style }, line);
  const below = html("div");
  const grow = () => {
    if (below.hasChildNodes()) return;
    fill(
      below,
      childrenOf(frame).map((child) => treeBranch(child, total, depth + 1)),
    );
  };
  const open = frame.ms > 0.3 * total && depth < 3;
  if (open) grow();
  return html(
    "details",
    { open, toggle: grow },
    html("summary", { class: "twig", style }, line),
    below,
  );
}

/** Draws the frames from the top down. Choosing a frame zooms to it. @param {Frame} root */
function flameGraph(root) {
  const [rowHeight, thinnest] = [22, 0.002];
  const graph = html("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
  const caption = html("p", { class: "hint", role: "status" }, "Choose a frame to zoom in.");

  /** @param {Frame[]} path from the root to the frame that fills the width */
  function draw(path) {
    const focus = path[path.length - 1];
    /** @type {HTMLElement[]} */
    const frames = [];
    let deepest = 0;
    /** @param {Frame[]} to @param {number} left @param {number} width */
    const add = (to, left, width) => {
      const frame = to[to.length - 1];
      const name = `${frame.name} ${frame.note}`.trim();
      const label = `${name}: ${formatDuration(frame.ms)}, ${formatShare(frame.ms / root.ms)}`;
      const describe = () => fill(caption, label);
      const zoom = () => draw(to)[to.length - 1].focus();
      const top = (to.length - 1) * rowHeight;
      const style = `left: ${100 * left}%; width: ${100 * width}%; top: ${top}px`;
      const events = { click: zoom, pointerenter: describe, focus: describe };
      // The Tab key skips thin frames, as there are too many; zooming in makes them reachable.
      const reach = { "aria-label": label, tabindex: width < 0.03 ? -1 : null };
      frames.push(
        html(
          "button",
          { class: frame.kind, style, ...reach, ...events },
          name.replace(/^aten::/, ""),
        ),
      );
      deepest = Math.max(deepest, to.length);
    };
    /** @param {Frame[]} to @param {number} left */
    const addBelow = (to, left) => {
      for (const child of childrenOf(to[to.length - 1])) {
        const width = child.ms / focus.ms;
        if (width >= thinnest) {
          add([...to, child], left, width);
          addBelow([...to, child], left);
        }
        left += width;
      }
    };
    for (const depth of path.keys()) add(path.slice(0, depth + 1), 0, 1);
    addBelow(path, 0);
    fill(graph, frames).style.minHeight = `${deepest * rowHeight}px`;
    return frames;
  }

  draw([root]);
  return html("div", { class: "panel padded" }, graph, caption);
}

/** @param {Profile} profile @param {number} total */
function operatorTable(profile, total) {
  const rows = [...operatorsOf(profile).values()];
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: "Operator", cell: (row) => row.name, value: (row) => row.name },
    {
      title: "Self",
      cell: (row) => formatDuration(row.self),
      value: (row) => row.self,
      style: "figure",
    },
    { title: "Share", cell: (row) => formatShare(row.self / total), style: "figure" },
    { title: "", cell: (row) => bar(row.self / total), style: "wide" },
    {
      title: "Total",
      cell: (row) => formatDuration(row.total),
      value: (row) => row.total,
      style: "figure wide",
    },
    {
      title: "Calls",
      cell: (row) => `${Number(row.calls.toFixed(1))}`,
      value: (row) => row.calls,
      style: "figure",
    },
  ];
  return table({
    name: "operators",
    columns,
    rows,
    sort: "-Self",
    text: (row) => row.name,
    limit: 12,
  });
}

/** @param {Profile} profile */
export function profileSections(profile) {
  const root = frameTree(profile);
  const hasModules = profile.rows.some(({ module }) => typeof module === "string");
  const branches = childrenOf(root).map((frame) => treeBranch(frame, root.ms));
  return [
    section(
      "Operators",
      hint(
        `For one step, from ${formatCount(profile.steps?.length || 1, "profiled step")}.`,
        !!profile.dropped_events &&
          ` ${formatCount(profile.dropped_events, "event")} did not fit, and are left out.`,
      ),
      operatorTable(profile, root.ms),
    ),
    section("Flame graph", flameGraph(root)),
    section(
      "Modules",
      profile.module_note && hint(profile.module_note),
      hasModules
        ? html("div", { class: "panel tree" }, branches)
        : hint(
            "This profile has no modules. Run with ",
            html("code", {}, "--group-by module"),
            " to record them.",
          ),
    ),
  ];
}
