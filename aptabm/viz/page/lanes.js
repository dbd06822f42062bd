// Runs once. Draws the events in view as exact lanes if they are few enough, and shows the heat
// map if not. Finds a device by name, and lists its intervals.
const MOST_EVENTS = 15000, MOST_IN_LANE = 1500, MOST_LANES = 120, MOST_THREADS = 60
const MOST_SCAN_MARKS = 250, MOST_TALL_SCANS = 60, MOST_BREACH_MARKS = 80, MOST_MARKED_LANES = 20
const HALF_BAND = 0.35, HALF_STREAK = 0.08, STUB = 0.14, NEIGHBOURS = 5, MOST_MATCHES = 8
const [SAFE, ATTACKED, HELD] = ["safe", "attacked", "held"].map((name) => states.indexOf(name))
const {x_range, y_range} = plot, names = lanes.data.name
const held = strip.renderers[0].data_source, columns = held.data

const time = (i) => log.data.moment[i] * step
const state = (i) => log.data.code[i] % states.length
const kind = (i) => kinds[Math.floor(log.data.code[i] / states.length)]
const eventsOf = (lane) => [lanes.data.stop[lane - 1] ?? 0, lanes.data.stop[lane]]
const percent = (share) => `${share < 0.01 ? Number((100 * share).toPrecision(2)) : (100 * share).toFixed(1)}%`
const cause = (i) => ({hop: `by a hop from ${names[log.data.source?.[i]]}`, breach: "by a breach"})[kind(i)]

// With enough decimals to tell the ends of a stretch of this length apart.
function say(value, length = 1) {
  const decimals = Math.min(Math.max(3, 2 - Math.floor(Math.log10(length))), -Math.log10(step) - 1)
  return value.toLocaleString("en", {maximumFractionDigits: Math.max(0, Math.floor(decimals))})
}

function lasting(length) {
  const seconds = length * SECONDS[unit.slice(0, -1)]
  const name = ["day", "hour", "minute"].find((name) => seconds >= 1.999 * SECONDS[name]) ?? "second"
  return `${(seconds / SECONDS[name]).toLocaleString("en", {maximumFractionDigits: 2})} ${name}s`
}

const milliseconds = (value) => 1000 * (start + value * SECONDS[unit.slice(0, -1)])
function date(value) {
  const moment = new Date(Math.round(milliseconds(value) / 60000) * 60000)
  return `${moment.toUTCString().slice(0, 3)} ${moment.toISOString().slice(0, 16).replace("T", " ")}`
}

const dated = (...values) => (start == null ? "" : `, ${values.map(date).join(" to ")}`)
globalThis.timeWords = (value) => `${say(value)} ${unit}${dated(value)}`
const during = ({left, right}) =>
  `${say(left, right - left)} to ${say(right, right - left)} ${unit} (${lasting(right - left)})${dated(left, right)}`

// The place of the first of `low` to `high` whose `key` comes after `limit`.
function after(limit, low, high, key = time) {
  while (low < high) {
    const middle = (low + high) >> 1
    if (key(middle) <= limit) low = middle + 1
    else high = middle
  }
  return low
}

// A lane's whole run, cut only where `value` of its state changes, as in intervals.csv.
function cut(lane, value) {
  const [first, stop] = eventsOf(lane), spans = []
  let how
  for (let i = first - 1; i < stop; i++) {
    const left = i < first ? 0 : time(i), right = i + 1 < stop ? time(i + 1) : end
    const now = value(i < first ? SAFE : state(i))
    if (i >= first) how = cause(i) ?? how
    if (right - left < step / 2) continue
    if (spans.at(-1)?.state === now) spans.at(-1).right = right
    else spans.push({left, right, state: now, how: now == HELD && how ? `Taken ${how}` : ""})
  }
  return spans
}

const known = new Map()
function spansOf(lane) {
  if (!known.has(lane)) {
    const attacks = cut(lane, (state) => state).filter((span) => span.state == ATTACKED)
    known.set(lane, {attacks, holders: cut(lane, (state) => (state == ATTACKED ? SAFE : state))})
  }
  return known.get(lane)
}

function inView(spans) {
  const place = (limit, key) => after(limit, 0, spans.length, (i) => spans[i][key])
  return spans.slice(place(x_range.start, "right"), place(x_range.end, "left"))
}

// A span of a Blotto run, cut at the rounds in view, each with its CPUs.
function byRound(span, lane) {
  const {length, defender, attacker} = rounds, parts = []
  const first = Math.floor(Math.max(span.left, x_range.start) / length + 1e-4)
  for (let n = first; (n + 1e-4) * length < Math.min(span.right, x_range.end); n++) {
    const ours = defender[n * names.length + lane], theirs = attacker[n * names.length + lane]
    const left = Math.max(span.left, n * length), right = Math.min(span.right, (n + 1) * length)
    const cpus = ours == null ? "" : `: the defender has ${ours} CPUs, the attacker ${theirs}`
    const tie = rounds.is_contest && cpus && ours == theirs
    const what = tie ? `A tie, which a coin gave to the ${span.state == HELD ? "attacker" : "defender"}` : span.what
    parts.push({...span, left, right, what, how: `Round ${n}${cpus}`})
  }
  return parts
}

function lanesInView() {
  const top = Math.max(0, Math.round(-y_range.end))
  const bottom = Math.min(names.length - 1, Math.ceil(-y_range.start - 0.5))
  if (log == null || bottom - top >= MOST_LANES) return null
  const shown = []
  let total = 0
  for (let lane = top; lane <= bottom; lane++) {
    const [from, to] = [x_range.start, x_range.end].map((limit) => after(limit, ...eventsOf(lane)))
    total += to - from
    if (total > MOST_EVENTS || to - from > MOST_IN_LANE) return null
    shown.push({lane, from, to})
  }
  return shown
}

// The share of these lanes' data that is held, from one change to the next.
function heldIn(shown) {
  const whole = shown.reduce((sum, {lane}) => sum + lanes.data.data[lane], 0) || 1
  const changes = new Map([[x_range.start, 0], [x_range.end, 0]])
  for (const {lane} of shown)
    for (const {left, right} of inView(spansOf(lane).holders).filter((span) => span.state == HELD))
      for (const [at, sign] of [[left, 1], [right, -1]])
        changes.set(at, (changes.get(at) ?? 0) + (sign * lanes.data.data[lane]) / whole)
  const x = [...changes.keys()].sort((a, b) => a - b)
  let share = 0
  return {x, y: x.map((at) => (share += changes.get(at)))}
}

function redraw() {
  const rows = new Map([bands, streaks, threads, scans, breaches].map((source) => [source, []]))
  const shown = lanesInView(), isShown = new Set(shown?.map(({lane}) => lane))
  const hasFewRounds = rounds && (shown?.length * (x_range.end - x_range.start)) / rounds.length <= MOST_EVENTS
  const box = (lane, half, span) => ({
    device: names[lane], top: half - lane, bottom: -half - lane, how: "", when: during(span),
    what: labels[span.state], color: colors[span.state], ...span,
  })
  for (const {lane, from, to} of shown ?? []) {
    const {holders, attacks} = spansOf(lane), top = HALF_BAND - lane, bottom = -HALF_BAND - lane
    const spans = inView(holders).map((span) => box(lane, HALF_BAND, span))
    rows.get(bands).push(...(hasFewRounds ? spans.flatMap((span) => byRound(span, lane)) : spans))
    rows.get(streaks).push(...inView(attacks).map((span) => box(lane, HALF_STREAK, span)))
    const ticks = [], marks = []
    for (let i = from; i < to; i++) {
      const x = time(i), isHop = kind(i) == "hop"
      if (kind(i) == "scan") ticks.push({x, top, bottom})
      if (isHop) rows.get(threads).push({x, top, bottom: -log.data.source[i]})
      const look = isHop ? {marker: "circle", color: "white"} : {marker: "inverted_triangle", color: ink}
      if (cause(i))
        marks.push({x, top, device: names[lane], what: `Taken ${cause(i)}`, when: timeWords(x), how: "", ...look})
    }
    // Close scans would hide the bands, so they hang below them.
    const reach = ticks.length > MOST_TALL_SCANS ? {top: bottom - STUB} : {}
    if (ticks.length <= MOST_SCAN_MARKS) rows.get(scans).push(...ticks.map((tick) => ({...tick, ...reach})))
    if (marks.length <= MOST_BREACH_MARKS && shown.length <= MOST_MARKED_LANES) rows.get(breaches).push(...marks)
  }
  for (const {lane, left, right, ...look} of shown ? overlays : [])
    lane.forEach((n, i) => {
      if (isShown.has(n) && right[i] * step > x_range.start && left[i] * step < x_range.end)
        rows.get(streaks).push({...box(n + 0.25, HALF_STREAK, {left: left[i] * step, right: right[i] * step, ...look}), device: names[n]})
    })
  rows.set(threads, rows.get(threads).filter(({bottom}) => isShown.has(-bottom)))
  if (rows.get(threads).length > MOST_THREADS) rows.set(threads, [])
  for (const [source, items] of rows)
    source.data = Object.fromEntries(source.columns().map((name) => [name, items.map((item) => item[name])]))

  plot.extra_x_ranges.dates?.setv({start: milliseconds(x_range.start), end: milliseconds(x_range.end)})
  held.data = shown ? heldIn(shown) : columns
  strip.y_range.end = 1.05 * (held.data.y.reduce((a, b) => Math.max(a, b), 0) || 1)
  strip.title.text = shown && shown.length < names.length ? `Data held, of these ${shown.length} devices` : "Data held, of all devices"
  heat.visible = shown == null
  document.getElementById("timeline-key").dataset.showing = shown ? "lanes" : "heat"
  // A tooltip would otherwise stay, over whatever has moved under it.
  for (const view of Bokeh.index.find_one(plot).tool_views.values()) view.ttmodels?.forEach((tip) => tip.clear())
}

function pick(lane) {
  const top = Math.max(0, Math.min(lane - NEIGHBOURS, names.length - 2 * NEIGHBOURS - 1))
  y_range.setv({start: 0.5 - Math.min(names.length, top + 2 * NEIGHBOURS + 1), end: 0.5 - top})
  chosen.setv({bottom: -0.5 - lane, top: 0.5 - lane, visible: true})
  dispatchEvent(new CustomEvent("found", {detail: names[lane]}))
  const place = document.getElementById("device")
  place.replaceChildren(document.getElementById("intervals").content.cloneNode(true))
  const [words, box] = place.children
  words.textContent = `The attacker held ${names[lane]} for ${percent(lanes.data.held[lane])} of this ` +
    `replication from time 0, and ${percent(lanes.data.mean[lane])} on average over all.`
  if (!log) return box.remove()
  const {holders} = spansOf(lane), {tHead, tBodies: [body]} = box.querySelector("table")
  const cells = (tag, texts) => texts.map((textContent) => element(tag, {textContent}))
  tHead.rows[0].append(...cells("th", [`From (${unit})`, "To", ...(start == null ? [] : ["Starts on"]), "Length", "State", "How"]))
  for (const {left, right, state, how} of holders.slice(0, 5000)) {
    const length = right - left, texts = [say(left, length), say(right, length), ...(start == null ? [] : [date(left)]), lasting(length)]
    body.appendChild(element("tr")).append(...cells("td", [...texts, labels[state], how]))
  }
  box.dataset.length = holders.length
  enliven(box)
}

function find({target}) {
  const text = target.value.trim().toLowerCase(), matches = document.getElementById("matches")
  const keys = (lane) => [names[lane], lanes.data.id?.[lane] ?? ""].map((key) => key.toLowerCase())
  const found = text ? [...names.keys()].filter((lane) => keys(lane).some((key) => key.includes(text))) : []
  const exact = found.filter((lane) => keys(lane).includes(text)), best = exact.length ? exact : found
  const button = (lane) => element("button", {textContent: names[lane], onclick: () => pick(lane)})
  matches.replaceChildren(text && best.length != 1 ? `${count(best.length)} devices match. ` : "")
  if (best.length == 1) return pick(best[0])
  matches.append(...best.slice(0, MOST_MATCHES).map(button))
  if (chosen.visible) y_range.setv({start: 0.5 - names.length, end: 0.5})
  chosen.visible = false
  document.getElementById("device").replaceChildren()
  dispatchEvent(new CustomEvent("found"))
}

// One zoom moves four ends of ranges; draw once for all of them.
let pending
for (const range of [x_range, y_range])
  range.change.connect(() => (cancelAnimationFrame(pending), (pending = requestAnimationFrame(redraw))))
document.getElementById("find")?.addEventListener("input", find)
letScroll(plot)
redraw()
