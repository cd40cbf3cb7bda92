import { $, call, download, fault, guarded, make, onFile, percent } from "./common.js";
import { asPasted, paragraphElements } from "./text.js";

const MAX_MEGABYTES = 1, MAX_PARAGRAPHS = 2000, SILENCE_MS = 2000;
let paragraphs, watcher, source, over, finishing, gazeAt, problem;

function begin() {
  const elements = paragraphElements(asPasted($("words").value));
  if (!elements.length) throw new Error("The text is empty; paste or open one");
  if (elements.length > MAX_PARAGRAPHS) throw new Error(`The text has over ${MAX_PARAGRAPHS} paragraphs; read a part of it`);
  paragraphs = elements.map((element) => {
    const paragraph = { element, row: {}, opened: false };
    const onclick = () => {
      paragraph.opened = true;
      adapt();
      element.tabIndex = -1;
      element.focus({ preventScroll: true });
    };
    paragraph.stub = make("button", { class: "fold", hidden: "", "aria-expanded": false, onclick }, element.textContent.slice(0, 120));
    return paragraph;
  });
  $("text").replaceChildren(...paragraphs.flatMap(({ element, stub }) => [stub, element]));
  [source, over, finishing, gazeAt, problem] = [$("form").elements.source.value, false, false, performance.now(), null];
  showReading(true);
  $("demonstration").hidden = source !== "mouse";
  $("text").focus();
  scrollTo(0, 0);
  watcher = Foveate.watch({ selector: "#text p", source, onUpdate, onGaze });
  describe();
}

function showReading(reading) {
  document.body.classList.toggle("reading", reading);
  [$("setup").hidden, $("reading").hidden, $("finish").hidden, $("back").hidden] = [reading, !reading, false, true];
}

function onGaze({ x, y }, screenWidth) {
  const seen = x.at(-1) !== null;
  if (seen) gazeAt = performance.now();
  $("gaze").hidden = !(seen && $("with-gaze").checked);
  if ($("gaze").hidden) return;
  const [left, top] = Foveate.view(screenWidth).toPage(x.at(-1), y.at(-1));
  Object.assign($("gaze").style, { left: `${left - scrollX}px`, top: `${top - scrollY}px` });
}

function onUpdate(update) {
  problem = update.problem;
  update.paragraphs?.forEach((row) => (paragraphs[row.paragraph - 1].row = row));
  // Marks from a reading that is refused are no evidence.
  if (update.error && finishing) paragraphs.forEach((paragraph) => (paragraph.row = {}));
  if (update.type !== "update") {
    over = update.type;
    $("finish").hidden = $("gaze").hidden = true;
    $("back").hidden = false;
    if (update.error) fault(`No final verdict. ${update.error}`);
    else $("export").focus();
  }
  adapt();
}

const folding = () => $("mode").value === "fold";
const kept = () => paragraphs.filter(({ row, opened }) => (folding() ? row.visited && (!row.folded || opened) : row.emphasised));

// Text never moves under the eyes: in view, a paragraph only fades, and it folds once it has left the window.
function adapt({ atOnce = over } = {}) {
  const boxes = paragraphs.map(({ element, stub }) => (element.hidden ? stub : element).getBoundingClientRect());
  const anchor = boxes.findIndex((box) => box.bottom > 0);
  paragraphs.forEach(({ element, stub, row, opened }, index) => {
    const folded = folding() && Boolean(row.folded) && !opened, inView = boxes[index].bottom > 0 && boxes[index].top < innerHeight;
    element.classList.toggle("emphasised", !folding() && Boolean(row.emphasised));
    element.classList.toggle("faded", folded);
    element.dataset.chance = row.visited ? percent(row.probability) : "";
    if (atOnce || opened || !inView) [element.hidden, stub.hidden] = [folded, !folded];
  });
  if (anchor >= 0) {
    const { element, stub } = paragraphs[anchor], moved = (element.hidden ? stub : element).getBoundingClientRect().top - boxes[anchor].top;
    if (Math.abs(moved) > 0.5) scrollBy(0, moved);
  }
  describe();
}

function describe() {
  const count = paragraphs.filter(({ element }) => element.matches(".emphasised, .faded")).length;
  const marked = `${count} of ${paragraphs.length} ${folding() ? "folded" : "emphasised"}`;
  const silent = performance.now() - gazeAt > SILENCE_MS && (source === "mouse" ? "Move the mouse along the lines" : "No gaze from the tracker");
  const status = over ? `${over === "result" ? "Finished" : "Stopped"}: ${marked}` : silent || (problem ? `No verdict yet. ${problem}` : `Reading: ${marked}`);
  if ($("status").textContent !== status) $("status").textContent = $("status").title = status;
  $("export").disabled = !kept().length;
}

async function showRates() {
  const points = (await call("/api/operating-points")).several_paragraphs;
  if (!points) return;
  const { emphasise, suppress } = points;
  $("rates").textContent = `Gaze is weak evidence. On held-out readers and documents, emphasis marks ${percent(emphasise.tpr)} of relevant paragraphs and ${percent(emphasise.fpr)} of the others. Folding hides ${percent(1 - suppress.fpr)} of irrelevant paragraphs and ${percent(1 - suppress.tpr)} of relevant ones.`;
}

onFile($("file"), async (file) => {
  if (file.size > MAX_MEGABYTES * 1e6) throw new Error(`${file.name}: is over the limit of ${MAX_MEGABYTES} MB; open a part of it`);
  try {
    $("words").value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Error(`${file.name}: is not UTF-8 text; copy its text and paste it`);
  }
});
$("form").onsubmit = guarded(begin);
$("finish").onclick = () => {
  finishing = true;
  watcher.finish();
};
$("back").onclick = guarded(() => {
  showReading(false);
  $("words").focus();
});
$("mode").onchange = () => adapt({ atOnce: true });
$("with-numbers").onchange = () => $("text").classList.toggle("numbers", $("with-numbers").checked);
$("export").onclick = () => {
  const note = source === "mouse" ? ["Demonstration: these passages were marked with a mouse, not by gaze."] : [];
  if (over !== "result") note.push("The reading was not finished, so these marks are provisional.");
  const passages = kept().map(({ element, row }) => `[Paragraph ${row.paragraph}, ${percent(row.probability)}]\n${element.textContent}`);
  download("passages.txt", `${[...note, ...passages].join("\n\n")}\n`);
};
setInterval(() => paragraphs && !over && describe(), 500);
const stopListening = Foveate.tracker(() => {
  $("tracker").textContent = "(sending)";
  if (!paragraphs) $("form").elements.source.value = "tracker";
  stopListening();
}, () => {});
guarded(showRates)();
