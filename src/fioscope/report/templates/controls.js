// The switches around the charts. A chart is drawn when it comes near the screen, and again when it is out of date.

const ZOOM_STEP = 1.6;

function choice(name, values, onChange) {
  const select = element("select", "", ...[...new Set(values)].map((value) => new Option(value, value)));
  select.addEventListener("change", onChange);
  return [select, Object.assign(element("label", "", name, select), { hidden: select.length < 2 })];
}

function button(name, onClick) {
  const made = Object.assign(element("button", "", name), { type: "button" });
  made.addEventListener("click", onClick);
  return made;
}

function setRanges(area, rangeOf) {
  Plotly.relayout(area, Object.fromEntries(AXES.map((name) => [`${name}.range`, rangeOf(name, area.layout[name].range)])));
}

const resetZoom = (area) => setRanges(area, (name) => [...area.whole[name]]);

function zoom(area, factor) {
  setRanges(area, (_, [low, high]) => [-1, 1].map((side) => (low + high + (side * (high - low)) / factor) / 2));
}

function onKey(event) {
  const area = event.target.closest(".plot");
  if (!area || event.ctrlKey || event.metaKey || event.altKey) return;
  const [axis, way] = { ArrowLeft: ["xaxis", -1], ArrowRight: ["xaxis", 1], ArrowDown: ["yaxis", -1], ArrowUp: ["yaxis", 1] }[event.key] ?? [];
  const isZoomed = AXES.some((name) => String(area.layout[name].range) !== String(area.whole[name]));
  if (event.key === "+" || event.key === "=") zoom(area, ZOOM_STEP);
  else if (event.key === "-") zoom(area, 1 / ZOOM_STEP);
  else if (event.key === "0" || event.key === "Escape") resetZoom(area);
  else if (axis && isZoomed) setRanges(area, (name, [low, high]) => [low, high].map((end) => end + ((name === axis) * way * (high - low)) / 5));
  else return;
  event.preventDefault();
}

function setUp(figure) {
  const views = [...figure.querySelectorAll("script")];
  const drawing = figure.querySelector(".drawing");
  const areas = () => drawing.querySelectorAll(".plot");
  let chart;
  const show = () => {
    const ofWorkload = views.filter((view) => view.dataset.workload === workload.value);
    for (const option of metric.options) option.disabled = !ofWorkload.some((view) => view.dataset.metric === option.value);
    const view = ofWorkload.find((each) => each.dataset.metric === metric.value) ?? ofWorkload[0];
    metric.value = view.dataset.metric;
    chart = JSON.parse(view.textContent);
    figure.classList.add("drawn");
    draw(drawing, chart);
    figure.isStale = false;
  };
  const [workload, workloadLabel] = choice("Workload", views.map((view) => view.dataset.workload), show);
  const [metric, metricLabel] = choice("Metric", views.map((view) => view.dataset.metric), show);
  const saveImage = () => {
    if (figure.isStale) show();
    savePicture(drawing, chart.title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-"));
  };
  figure.querySelector(".controls").append(
    workloadLabel,
    metricLabel,
    button("Zoom in", () => areas().forEach((area) => zoom(area, ZOOM_STEP))),
    button("Reset zoom", () => areas().forEach(resetZoom)),
    button("Save image", saveImage),
  );
  drawing.addEventListener("keydown", onKey);
  return Object.assign(figure, { show, isStale: true, isNear: false });
}

const charts = [...document.querySelectorAll(".chart")].map(setUp);

function refresh(all = false) {
  document.querySelectorAll("i[data-colour]").forEach((each) => (each.style.background = themed(each.dataset.colour)));
  for (const figure of charts) {
    figure.isStale = true;
    if (all || figure.isNear) figure.show();
  }
}

// One a frame, nearest the top of the screen first: each is seen at once, and may push the next out of reach.
let isDrawing = false;
function drawNext() {
  const distance = (figure) => Math.abs(figure.getBoundingClientRect().top);
  const [next] = charts.filter((figure) => figure.isNear && figure.isStale).sort((a, b) => distance(a) - distance(b));
  isDrawing = Boolean(next);
  if (!next) return;
  requestAnimationFrame(() => setTimeout(drawNext, 50));
  next.show();
}

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) target.isNear = isIntersecting;
  if (!isDrawing) drawNext();
}, { rootMargin: "400px 0px" });
charts.forEach((figure) => watcher.observe(figure));

for (const box of document.querySelectorAll("input[data-set]")) {
  box.checked = true; // a browser may restore an earlier visit's state
  box.addEventListener("change", () => {
    hiddenSets[box.checked ? "delete" : "add"](JSON.parse(box.dataset.set));
    refresh();
  });
}

let [drawnWidth, resizing, folded] = [innerWidth, 0, []];
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => drawnWidth !== innerWidth && ((drawnWidth = innerWidth), refresh()), 150);
});
prefersDark.addEventListener("change", () => refresh());
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open]):not(.job, .job ~ *), h2 + .job:not([open])")];
  folded.forEach((each) => (each.open = true));
  document.documentElement.classList.add("printing");
  refresh(true);
});
addEventListener("afterprint", () => {
  folded.forEach((each) => (each.open = false));
  document.documentElement.classList.remove("printing");
  refresh();
});
refresh();
