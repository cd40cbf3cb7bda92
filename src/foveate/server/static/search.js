import { Boxes } from "./boxes.js";
import { $, call, clip, download, guarded, make, onFile, percent, row, stem } from "./common.js";

const SLOWER = 2, USUAL_MS = 200;
let file, start, shown, busy = false, stale = false, answered = false;

const regions = new Boxes($("stage"), {
  label: (box, index) => `${index + 1}${box.report ? ` · ${percent(box.report.p_fixated)}` : ""}`,
  onChange: () => predict(),
  onPoint: (x, y) => moveStart(x, y),
  onNudge(dx, dy) {
    const [x, y] = start ?? [regions.width / 2, regions.height / 2];
    moveStart(x + dx, y + dy);
  },
});

function moveStart(x, y) {
  start = [clip(x, 0, regions.width), clip(y, 0, regions.height)].map(Math.round);
  predict();
}

function question() {
  const form = new FormData();
  form.set("image", file);
  if ($("target").value.trim()) {
    form.set("target", $("target").value);
    form.set("condition", $("condition").value);
  }
  if (start) form.set("start", start.join());
  for (const { x, y, width, height } of regions.list) form.append("region", [x, y, width, height].join());
  return form;
}

// One request at a time: whatever changes meanwhile is asked for next, and the old answer is dropped.
const predict = guarded(async () => {
  if (!file) throw new Error("Choose a picture first");
  stale = true;
  if (busy) return;
  $("stage").ariaBusy = busy = true;
  $("status").textContent = "Predicting…";
  const slow = setTimeout(() => answered || ($("status").textContent = "The first search may download 613 MB…"), 4000);
  try {
    while (stale) {
      stale = false;
      const form = question(), outdated = () => stale || form.get("image") !== file;
      const scene = await call("/api/scene", form).catch((error) => outdated() || (forget(), Promise.reject(error)));
      if (!outdated()) show(scene, form);
    }
  } finally {
    clearTimeout(slow);
    $("stage").ariaBusy = busy = false;
    $("status").textContent = "";
  }
});

/** An answer must not outlive its question. */
function forget() {
  shown = undefined;
  $("path").replaceChildren();
  $("result").hidden = $("heat").hidden = true;
  regions.list.forEach((box) => delete box.report);
  regions.draw();
}

function frame(width, height) {
  $("stage").style.maxWidth = `max(${(74 * width) / height}vh, 3rem)`;
  $("drop").hidden = true;
  $("shown").hidden = false;
}

function show({ prediction, picture, heat }, form) {
  const { width, height, typical, p_present } = prediction, before = shown?.prediction.typical;
  [shown, answered] = [{ prediction, form }, true];
  frame(width, height);
  Object.assign(regions, { width, height });
  [$("backdrop").src, $("heat").src] = [picture, heat];
  $("heat").hidden = !$("with-heat").checked;
  $("result").hidden = $("stage").inert = false;
  $("title").textContent = prediction.target ? `Search for “${prediction.target}”` : "Free viewing";
  const total = typical.reduce((sum, fixation) => sum + fixation.duration_ms, 0);
  const presence = p_present === null ? "" : `It is in the picture with probability ${percent(p_present)}. `;
  $("summary").textContent = `${presence}The typical scanpath has ${typical.length} fixations${total ? `, and takes ${(total / 1000).toFixed(1)}\u00a0s` : ""}.`;
  regions.list.forEach((box, index) => (box.report = prediction.regions[index]));
  regions.draw();
  $("regions").replaceChildren(...prediction.regions.map(({ p_fixated, time_ms }, index) => {
    const box = regions.list[index], onclick = () => regions.list.includes(box) && regions.remove(box);
    const remove = make("button", { class: "small", "aria-label": `Remove region ${index + 1}`, onclick }, "×");
    return row(index + 1, [make("meter", { value: p_fixated, "aria-hidden": true }), ` ${percent(p_fixated)}`], time_ms === null ? "–" : `${time_ms} ms`, remove);
  }));
  if (JSON.stringify(before) !== JSON.stringify(typical)) play();
}

function play() {
  const { width, height, typical } = shown.prediction, unit = width / $("stage").clientWidth;
  let elapsed = 0;
  $("path").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const steps = typical.map(({ x, y, duration_ms }, index) => {
    const last = typical[index - 1] ?? { x, y }, style = { animationDelay: `${elapsed * SLOWER}ms` }, ms = duration_ms ?? USUAL_MS;
    // A second look often lands on the first, and then shares its label.
    const here = typical.slice(0, index + 1).flatMap((other, n) => (Math.hypot(other.x - x, other.y - y) < 12 * unit ? [n + 1] : []));
    elapsed += ms;
    return [
      make("g", { style }, make("line", { x1: last.x, y1: last.y, x2: x, y2: y })),
      make("g", { style, class: index ? "" : "start" },
        make("circle", { cx: x, cy: y, r: Math.sqrt(ms) * 1.1 * unit }),
        make("text", { x, y, "font-size": 15 * unit }, here.join())),
    ];
  });
  $("path").replaceChildren(...steps.map(([line]) => line), ...steps.map(([, disc]) => disc));
}

onFile($("picture"), async (chosen) => {
  [file, start] = [chosen, undefined];
  regions.reset();
  forget();
  $("shown").hidden = $("stage").inert = true;
  $("drop").hidden = false;
  if ($("backdrop").src.startsWith("blob:")) URL.revokeObjectURL($("backdrop").src);
  $("backdrop").src = URL.createObjectURL(file);
  // A browser cannot show every format; the server's copy comes with the prediction.
  await $("backdrop").decode().then(() => frame($("backdrop").naturalWidth, $("backdrop").naturalHeight), () => {});
  if ($("target").value.trim()) predict();
  else $("target").focus();
});
$("form").onsubmit = predict;
$("condition").onchange = () => shown && predict();
$("with-heat").onchange = () => ($("heat").hidden = !$("with-heat").checked);
$("play").onclick = play;
$("add").onclick = () => regions.add();
$("json").onclick = () => download(`${stem(file.name)}-search.json`, JSON.stringify(shown.prediction));
$("png").onclick = guarded(async () => download(`${stem(file.name)}-search.png`, await call("/api/plot", shown.form)));
