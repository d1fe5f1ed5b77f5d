import { fill, hint, html, section } from "./dom.js";
import { cellsTable, treeTable } from "./table.js";

/** Draws the frames from the top down. Choosing a frame zooms to it. @param {Frame} root */
function flameGraph(root) {
  const [rowHeight, thinnest] = [22, 0.002];
  const keydown = (/** @type {KeyboardEvent} */ { key }) =>
    key === "Escape" && draw([root])[0].focus();
  /** @type {HTMLElement} */
  const graph = html("div", {
    class: "flame",
    role: "group",
    "aria-label": "Flame graph",
    keydown,
  });
  const caption = html("p", { class: "hint", role: "status" });
  const help = hint(
    "Choose a frame to zoom in. Choose one above it, or press Escape, to zoom out.",
  );

  /** @param {Frame[]} path from the root to the frame that fills the width */
  function draw(path) {
    const focus = path[path.length - 1];
    /** @type {HTMLElement[]} */
    const frames = [];
    let deepest = 0;
    /** @param {Frame[]} to @param {number} left @param {number} width */
    const add = (to, left, width) => {
      const frame = to[to.length - 1];
      const label = `${frame.name}: ${frame.figures}`;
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
          frame.name.replace(/^aten::/, ""),
        ),
      );
      deepest = Math.max(deepest, to.length);
    };
    /** @param {Frame[]} to @param {number} left */
    const addBelow = (to, left) => {
      for (const child of to[to.length - 1].children) {
        const width = child.us / focus.us;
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
  return html("div", { class: "panel padded" }, help, graph, caption);
}

/** @param {Profile} profile */
export function profileSections({ span, layers, layer_notes, operators, notes, flame, gpu }) {
  const host = gpu ? " on the host" : "";
  return [
    gpu &&
      section(
        "GPU time",
        hint(gpu.limit),
        gpu.layers && [
          hint("These times are those of one step."),
          treeTable("GPU layers", gpu.layers),
        ],
        hint(span),
        cellsTable("kernels", gpu.kernels, 12),
        flameGraph(gpu.flame),
      ),
    section(
      `Layers${host}`,
      layers && treeTable("layers", layers),
      layer_notes.map((note) => hint(note)),
    ),
    section(
      `Operators${host}`,
      hint(span),
      cellsTable("operators", operators, 12),
      notes.map((note) => hint(note)),
    ),
    section(`Flame graph${host}`, flameGraph(flame)),
  ];
}
