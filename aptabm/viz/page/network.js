// Runs once. Shows the network as it was at the slider's moment.
const {x, y} = nodes.data, size = x.length
const ARROW_AT = 0.62  // of a link's length

function show() {
  const now = slider.value, frame = (column) => [...frames.data[column].slice(now * size, (now + 1) * size)]
  const states = frame("state"), cause = frame("cause").map((code) => causes[code])
  const isTold = (node) => states[node] == held || cause[node].endsWith("(a tie)")
  nodes.data = {
    ...nodes.data,
    state: states,
    what: states.map((state, node) => labels[state] + (isTold(node) ? cause[node] : "")),
  }
  const lost = states.filter((state) => state == held).length
  document.getElementById("moment").textContent =
    `${moments[now]}, the attacker holds ${count(lost)} of ${count(size)}.`

  // Each link that a hop has taken so far, in the attacker's colour if that was just now.
  const routes = new Map()
  hops.data.step.forEach((step, i) => {
    const from = hops.data.source[i], to = hops.data.target[i]
    if (step <= now) routes.set(from * size + to, {from, to, fresh: step == now})
  })
  const shown = [...routes.values()].sort((a, b) => a.fresh - b.fresh)
  const along = (axis, part) => shown.map(({from, to}) => axis[from] + part * (axis[to] - axis[from]))
  taken.data = {
    x0: along(x, 0), x: along(x, ARROW_AT), x1: along(x, 1),
    y0: along(y, 0), y: along(y, ARROW_AT), y1: along(y, 1),
    color: shown.map(({fresh}) => (fresh ? red : ink)),
    width: shown.map(({fresh}) => (size < 100 ? 1 : 0.35) * (fresh ? 3 : 1.3)),
  }
}

slider.properties.value.change.connect(show)
addEventListener("found", ({detail: name}) => {
  const node = nodes.data.device.indexOf(name)
  found.data = node < 0 ? {x: [], y: []} : {x: [x[node]], y: [y[node]]}
})
if (size > 100) nodes.data.size = nodes.data.size.map((each) => each * Math.min(1, innerWidth / 800))
letScroll(plot)
show()
