// What every report does: tables that search, sort and fit, and plots that print.
const PRINTED_WIDTH = 680  // in pixels, within the margins of A4 or Letter
const SECONDS = {year: 31536000, day: 86400, hour: 3600, minute: 60, second: 1}
const IS_PHONE = matchMedia("(pointer: coarse), (max-width: 600px)").matches
const count = (number) => number.toLocaleString("en")
const element = (tag, properties) => Object.assign(document.createElement(tag), properties)
const byWords = new Intl.Collator("en", {numeric: true}).compare

// What a cell such as "1,200", "4%", "36 hours" or "never" amounts to; NaN for other text.
function amount(text) {
  if (/^(never|no scans|inf)$/.test(text)) return Infinity
  const [, number, unit] = text.match(/^(-?\d[\d,.]*(?:e[-+]\d+)?)(?:%|$| ([a-z]+?)s?\b| \()/) ?? []
  return Number(number?.replaceAll(",", "")) * (SECONDS[unit] ?? 1)
}

function enliven(box) {
  const table = box.querySelector("table"), body = table.tBodies[0], rows = [...body.rows]
  const heads = [...table.tHead.rows[0].cells], length = Number(box.dataset.length)
  const search = element("input", {type: "search", placeholder: "Search this table"})
  if (box.toggleAttribute("data-long", rows.length > 10)) box.prepend(search)

  function show() {
    const words = search.value.toLowerCase().split(/\s+/)
    const found = rows.filter((row) => {
      row.words ??= Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase()
      return words.every((word) => row.words.includes(word))
    })
    const shown = found.slice(0, SHOWN_ROWS)
    for (const row of shown) {
      row.hidden = false
      heads.forEach((head, column) => (row.cells[column].dataset.name = head.textContent))
    }
    body.replaceChildren(...shown)
    const searched = rows.length < length ? ` among the first ${count(rows.length)}` : ""
    box.lastElementChild.textContent = shown.length < length
      ? `${count(shown.length)} of ${count(length)} rows; ${box.dataset.file} has them all. ` +
        (search.value ? `Matches${searched}: ${count(found.length)}.` : `Search or sort for others${searched}.`)
      : length > 10 ? `All ${count(length)} rows are in this box.` : ""
    fit()
  }

  // A table that is too wide stacks its cells on a screen, and shrinks on paper.
  function fit() {
    box.className = "table measured"
    const least = table.offsetWidth
    box.className = least > box.clientWidth - 16 ? "table stacked" : "table"
    box.style.setProperty("--shrink", Math.min(0.85, (0.97 * PRINTED_WIDTH) / least))
  }

  heads.forEach((head, column) => {
    head.tabIndex = 0
    head.onkeydown = ({key}) => key == "Enter" && head.click()
    head.onclick = () => {
      const sign = head.ariaSort == "ascending" ? -1 : 1
      for (const other of heads) other.ariaSort = null
      head.ariaSort = sign > 0 ? "ascending" : "descending"
      for (const row of rows) row.amount = amount((row.text = row.cells[column].textContent))
      rows.sort((a, b) => (a.text == "–") - (b.text == "–") || isNaN(a.amount) - isNaN(b.amount) ||
        sign * (a.amount - b.amount || byWords(a.text, b.text)))
      show()
    }
  })
  search.oninput = show
  box.fit = fit
  show()
}

// On a phone a swipe scrolls the page, until the reader picks a tool.
function letScroll(plot) {
  if (!IS_PHONE) return
  const gestures = plot.toolbar.tools.filter((tool) => tool.event_type)
  const {style} = Bokeh.index.find_one(plot).canvas.events_el  // Bokeh 3.10 keeps every touch
  const follow = () => (style.touchAction = gestures.some((tool) => tool.active) ? "" : "auto")
  gestures.forEach((tool) => ((tool.active = false), tool.properties.active.change.connect(follow)))
  follow()
}

const all = (selector) => document.querySelectorAll(selector)
all(".table").forEach(enliven)
all("figure").forEach((figure) => (figure.onclick = () => figure.classList.toggle("enlarged")))
addEventListener("resize", () => all(".table").forEach((box) => box.fit()))
// Bokeh keeps to the screen's width, so paper gets a copy of each plot as it stands.
addEventListener("beforeprint", () => {
  for (const view of globalThis.Bokeh?.index.roots ?? [])
    view.el.closest(".plot")?.nextElementSibling.replaceChildren(view.export("png").canvas)
})
