// These functions format figures as the command line prints them.

/** @param {number} value */
export function formatNumber(value) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  return size >= 999.5
    ? Math.round(value).toLocaleString("en-US")
    : value.toPrecision(size ? 3 : 1);
}

/** @param {number} ms */
export function formatDuration(ms) {
  const size = Math.abs(ms);
  if (size >= 1e3) return `${formatNumber(ms / 1e3)} s`;
  if (size >= 1 || size === 0) return `${formatNumber(ms)} ms`;
  return size >= 1e-3 ? `${formatNumber(ms * 1e3)} us` : `${formatNumber(ms * 1e6)} ns`;
}

/** @param {number} value @param {string} unit */
export function formatQuantity(value, unit) {
  if (unit === "ms" || unit === "s") return formatDuration(unit === "s" ? value * 1e3 : value);
  if (unit === "GB") return formatBytes(value * 1e9);
  return `${formatNumber(value)} ${unit}`.trim();
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${formatNumber(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} share */
export function formatShare(share) {
  return Number.isFinite(share) ? `${(100 * share).toFixed(1)}%` : "–";
}

/** @param {number} ratio */
export function formatChange(ratio) {
  if (ratio >= 2) return `${formatNumber(ratio)}x`;
  return `${ratio < 0.9995 ? "-" : "+"}${formatShare(Math.abs(ratio - 1))}`;
}

/** @param {number} count @param {string} noun */
export function formatCount(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Run} run */
export function formatTime(run) {
  return run.time ? `${run.time.slice(0, 10)} ${run.time.slice(11, 19)} UTC` : run.file;
}

/** @param {Run} run */
export function formatDay(run) {
  return run.time ? run.time.slice(0, 10) : run.file;
}

/** @param {string | null} commit */
export function formatCommit(commit) {
  if (!commit) return "unknown";
  return /^[0-9a-f]+$/.test(commit) ? commit.slice(0, 10) : commit;
}

/** @param {Fields | null | undefined} fields */
export function formatFields(fields) {
  return Object.entries(fields ?? {})
    .map(([name, value]) => `${name}=${value}`)
    .join(", ");
}
