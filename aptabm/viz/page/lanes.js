// Draws the events in view as exact lanes if they are few enough, and shows the heat map if not.
const MOST_EVENTS = 15000, MOST_IN_LANE = 1500, MOST_LANES = 120
const MOST_SCAN_MARKS = 250, MOST_TALL_SCANS = 60, MOST_BREACH_MARKS = 80, MOST_MARKED_LANES = 20
const HALF_BAND = 0.35, HALF_STREAK = 0.08, STUB = 0.14

// The place of the first event from `low` to `high` that comes after `time`.
function after(time, low, high) {
  while (low < high) {
    const middle = (low + high) >> 1
    if (log.data.moment[middle] * step <= time) low = middle + 1
    else high = middle
  }
  return low
}

function lanesInView() {
  const top = Math.max(0, Math.round(-plot.y_range.end))
  const bottom = Math.min(lanes.data.name.length - 1, Math.round(-plot.y_range.start))
  if (log == null || bottom - top >= MOST_LANES) return null
  const shown = []
  let total = 0
  for (let lane = top; lane <= bottom; lane++) {
    const first = lanes.data.stop[lane - 1] ?? 0, stop = lanes.data.stop[lane]
    const from = after(plot.x_range.start, first, stop), to = after(plot.x_range.end, first, stop)
    total += to - from
    if (total > MOST_EVENTS || to - from > MOST_IN_LANE) return null
    shown.push({lane, first, stop, from, to})
  }
  return shown
}

function redraw() {
  const time = (i) => log.data.moment[i] * step
  const state = (i) => log.data.code[i] % labels.length
  const kind = (i) => kinds[Math.floor(log.data.code[i] / labels.length)]
  const span = plot.x_range.end - plot.x_range.start
  const decimals = Math.min(10, Math.max(0, 4 - Math.floor(Math.log10(span))))
  const say = (value) => Number(value.toFixed(decimals))
  const rows = new Map([[bands, []], [streaks, []], [scans, []], [breaches, []]])

  const shown = lanesInView()
  const roomy = shown?.length <= MOST_MARKED_LANES
  for (const {lane, first, stop, from, to} of shown ?? []) {
    const place = {device: lanes.data.name[lane], top: HALF_BAND - lane, bottom: -HALF_BAND - lane}
    const stateBefore = (i) => (i > first ? state(i - 1) : 0)
    for (let i = from; i <= to; i++) {
      const left = i > first ? time(i - 1) : 0, right = i < stop ? time(i) : end
      const when = `${say(left)} to ${say(right)} ${unit}`, now = stateBefore(i)
      if (right == left) continue
      rows.get(bands).push({...place, left, right, when, what: labels[now], color: colors[now]})
      if (now == attacked)
        rows.get(streaks).push({left, right, top: HALF_STREAK - lane, bottom: -HALF_STREAK - lane})
    }
    const marks = {scan: [], breach: [], hop: []}
    for (let i = from; i < to; i++)
      marks[kind(i)]?.push({...place, x: time(i), when: `${say(time(i))} ${unit}`})
    // Close scans would hide the bands, so they hang below them.
    const reach = marks.scan.length > MOST_TALL_SCANS ? {top: place.bottom - STUB} : {}
    if (marks.scan.length <= MOST_SCAN_MARKS)
      rows.get(scans).push(...marks.scan.map((mark) => ({...mark, ...reach})))
    if (marks.breach.length + marks.hop.length <= MOST_BREACH_MARKS && roomy) {
      for (const mark of marks.breach)
        rows.get(breaches).push({...mark, what: "Breach", marker: "inverted_triangle", color: ink})
      for (const mark of marks.hop)
        rows.get(breaches).push({...mark, what: "Taken by a hop", marker: "circle", color: "white"})
    }
  }
  for (const [source, items] of rows)
    source.data = Object.fromEntries(
      source.columns().map((column) => [column, items.map((item) => item[column])]),
    )
  heat.visible = shown == null
  document.getElementById("timeline-key").dataset.showing = shown == null ? "heat" : "lanes"
}

// One zoom moves four ends of ranges; draw once for all of them.
cancelAnimationFrame(globalThis.pendingLanes)
globalThis.pendingLanes = requestAnimationFrame(redraw)
