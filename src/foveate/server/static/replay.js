import { $, call, download, fault, guarded, make, percent, row } from "./common.js";

const TRAIL_MS = 2000, FRAME_MS = 16, LONGEST_FRAME_MS = 200;
let stop, paused;

async function play() {
  stop?.();
  $("page").replaceChildren();
  $("clock").textContent = "";
  $("result").hidden = $("pause").disabled = true;
  const { layout, screen, samples } = await call("/api/recording", new FormData($("form")));
  stop?.();
  const view = draw(layout, screen), { time_ms } = samples;
  const stream = Foveate.relevance(layout, (update) => show(update, view), { screen });
  let now = 0, sent = 0, ticked = performance.now();
  const timer = setInterval(() => {
    const from = sent;
    if (!paused) now += Math.min(performance.now() - ticked, LONGEST_FRAME_MS) * $("speed").value;
    ticked = performance.now();
    while (sent < time_ms.length && time_ms[sent] <= now) sent++;
    if (sent === from) return;
    stream.push(Object.fromEntries(Object.entries(samples).map(([name, column]) => [name, column.slice(from, sent)])));
    view.follow(samples, sent - 1);
    $("clock").textContent = `${Math.round(time_ms[sent - 1] / 1000)} of ${Math.round(time_ms.at(-1) / 1000)} s`;
    if (sent === time_ms.length) {
      clearInterval(timer);
      stream.finish();
    }
  }, FRAME_MS);
  stop = () => {
    clearInterval(timer);
    stream.close();
  };
  pause(false);
  $("result").hidden = $("pause").disabled = false;
  show({ type: "update", paragraphs: [] }, view);
}

function pause(value) {
  paused = value;
  $("pause").textContent = paused ? "Go on" : "Pause";
}

function draw(layout, screen) {
  const left = Math.min(...layout.paragraphs.map((box) => box.x)), right = Math.max(...layout.paragraphs.map((box) => box.x + box.width));
  const unit = Math.max(...layout.paragraphs.map((box) => box.width)) / 33;
  const viewport = layout.viewport ?? { x: 0, y: 0, height: screen?.[1] ?? Math.min(layout.height, (layout.width * 9) / 16) };
  const width = Math.max(right - left + 10 * unit, viewport.height * 1.35), x = (left + right - width) / 2;
  const groups = layout.paragraphs.map(({ x, y, width, height, text }) => make("g", {},
    make("rect", { x: x - unit / 3, y, width: width + unit / 1.5, height, rx: unit / 4 }),
    make("foreignObject", { x, y, width, height }, make("div", { class: "paragraph", dir: "auto", style: { fontSize: `${unit}px` } }, ...(text ? [text] : []))),
    make("text", { x: x + width + unit, y: y + unit * 1.2, "font-size": unit }),
  ));
  const trail = make("polyline"), dot = make("circle", { r: unit / 2 });
  $("page").replaceChildren(...groups, trail, dot);
  const frame = (top, height) => $("page").setAttribute("viewBox", `${x} ${top} ${width} ${height}`);
  frame(0, viewport.height);
  return {
    groups,
    follow({ time_ms, x, y, scroll_x, scroll_y }, last) {
      const points = [];
      for (let n = last; n >= 0 && time_ms[n] > time_ms[last] - TRAIL_MS; n--) {
        if (x[n] !== null) points.push([x[n] - viewport.x + (scroll_x?.[n] ?? 0), y[n] - viewport.y + (scroll_y?.[n] ?? 0)]);
      }
      trail.setAttribute("points", points.join(" "));
      if (points.length) dot.setAttribute("transform", `translate(${points[0]})`);
      frame(scroll_y?.[last] ?? 0, viewport.height);
    },
    showAll() {
      frame(0, layout.height);
      trail.remove();
      dot.remove();
    },
  };
}

function show({ type, error, problem, paragraphs = [] }, view) {
  const status = error ? "No verdict" : type === "result" ? "Final result" : problem ? `No verdict yet. ${problem}` : "So far";
  if ($("status").textContent !== status) $("status").textContent = status;
  view.groups.forEach((group, index) => {
    const { emphasised, folded, visited, probability } = paragraphs[index] ?? {};
    group.setAttribute("class", emphasised ? "emphasised" : folded ? "folded" : "");
    group.lastChild.textContent = visited ? percent(probability) : "";
  });
  $("rows").replaceChildren(...paragraphs.map(({ paragraph, probability, relevant, visited, dwell_ms }) => {
    const chance = [make("meter", { value: probability, "aria-hidden": true }), " ", make(relevant ? "b" : "span", {}, percent(probability))];
    return row(paragraph, visited || type === "result" ? chance : "–", `${(dwell_ms / 1000).toFixed(1)} s`);
  }));
  $("json").disabled = type !== "result";
  $("json").onclick = () => download("relevance.json", JSON.stringify(paragraphs));
  if (type === "update") return;
  stop();
  view.showAll();
  $("pause").disabled = true;
  if (error) fault(error);
}

$("form").onsubmit = guarded(play);
$("pause").onclick = () => pause(!paused);
