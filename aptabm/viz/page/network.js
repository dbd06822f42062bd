// Shows the network as it was at the slider's moment.
const now = slider.value, {x, y} = nodes.data, count = x.length
const states = Array.from(x, (_, node) => frames.data.state[now * count + node])
nodes.data = {
  ...nodes.data,
  color: states.map((state) => colors[state]),
  ring: states.map((state) => rings[state]),
  what: states.map((state) => labels[state]),
}
const lost = states.filter((state) => state == held).length
document.getElementById("moment").textContent =
  `${moments[now]}, the attacker holds ${lost.toLocaleString()} of ${count.toLocaleString()}.`

// Each link that a hop has taken so far, in the attacker's colour if that was just now.
const routes = new Map()
hops.data.step.forEach((step, i) => {
  const from = hops.data.source[i], to = hops.data.target[i]
  if (step <= now) routes.set(from * count + to, {from, to, fresh: step == now})
})
const shown = [...routes.values()].sort((a, b) => a.fresh - b.fresh)
const thickness = count < 100 ? 1 : 0.35
taken.data = {
  x0: shown.map(({from}) => x[from]),
  y0: shown.map(({from}) => y[from]),
  x1: shown.map(({to}) => x[to]),
  y1: shown.map(({to}) => y[to]),
  color: shown.map(({fresh}) => (fresh ? colors[held] : ink)),
  width: shown.map(({fresh}) => thickness * (fresh ? 4 : 1.3)),
}
