import { lookAtDots, offsetsFigure } from "./calibration.js";
import { $, call, download, fault, guarded, make, sleep } from "./common.js";
import { drafts } from "./drafts.js";
import { atBlankLines, paragraphElements } from "./text.js";

const RETRY_MS = 1000, SILENCE_MS = 1000;
// The key that shows the text also ends it, and may be pressed twice.
const SHORTEST_READING_MS = 1000;
const prose = (text) => make("p", { class: "prose", dir: "auto" }, text);
const quiet = (text) => make("p", { class: "quiet" }, text);
const question = (step) => make("h1", { class: "question", dir: "auto" }, step.question);
let study, demonstration = false;

/** Shows a card, and resolves with the chosen button's name and the form. */
function ask(content, ...buttons) {
  const actions = buttons.map((name, index) => make("button", { value: name, class: index ? "" : "primary" }, name));
  const badge = demonstration ? [make("p", {}, make("span", { class: "badge" }, "Demonstration: the mouse stands in for gaze"))] : [];
  const form = make("form", { class: "card step" }, ...badge, ...content, make("div", { class: "row" }, ...actions));
  $("main").replaceChildren(form);
  form.querySelector("input, button")?.focus({ preventScroll: true });
  scrollTo(0, 0);
  return new Promise((resolve) => (form.onsubmit = (event) => {
    event.preventDefault();
    form.inert = true;
    resolve({ chosen: event.submitter.value, fields: form.elements });
  }));
}

/** Waits for a server that is down or busy. */
async function patiently(...request) {
  for (;;) {
    try {
      const answer = await call(...request);
      fault();
      return answer;
    } catch (error) {
      if (error.status && error.status !== 429) throw error;
      fault(`${error.message}. No finished trial is lost, and this page will go on by itself.`);
      await sleep(RETRY_MS);
    }
  }
}

function connectGaze(source) {
  let listener, seenAt = -Infinity, latestMs, shiftMs = 0, cutOff = null;
  const gaze = {
    listen: (work) => (listener = work),
    flowing: () => performance.now() - seenAt < SILENCE_MS,
    why: () => cutOff ?? "No gaze comes from the tracker; check it",
  };
  const onGaze = (samples, screenWidth) => {
    // A restarted server has a new clock.
    if (cutOff && latestMs !== undefined) shiftMs = Math.ceil(latestMs + performance.now() - seenAt - samples.time_ms[0]);
    const time_ms = samples.time_ms.map((time) => Math.round((time + shiftMs) * 1000) / 1000);
    [seenAt, latestMs, cutOff, gaze.screenWidth] = [performance.now(), time_ms.at(-1), null, screenWidth];
    listener?.({ ...samples, time_ms });
  };
  const connect = () => Foveate[source](onGaze, () => {
    cutOff = "No gaze comes; check the tracker, and that Foveate runs";
    setTimeout(connect, RETRY_MS);
  });
  connect();
  return gaze;
}

async function waitForGaze(gaze) {
  for (let waited = 0; !gaze.flowing(); waited += 100) {
    if (waited > SILENCE_MS) fault(`${gaze.why()}. This page will go on by itself.`);
    await sleep(100);
  }
  fault();
}

async function check(reader, gaze) {
  for (;;) {
    await waitForGaze(gaze);
    $("main").replaceChildren();
    const looked = await lookAtDots(gaze), result = await patiently(`/api/study/readers/${reader}/checks`, looked);
    const { passed, missed, error_degrees, offset_x, offset_y } = result;
    const found = error_degrees === null ? "" : `Gaze lay ${error_degrees}° from the dots on average (the limit is ${study.tolerance_degrees}°). Its offset is ${Math.abs(offset_x)} px ${offset_x < 0 ? "left" : "right"} and ${Math.abs(offset_y)} px ${offset_y < 0 ? "up" : "down"}. `;
    const advice = passed ? "" : `${missed ? `There was too little gaze for ${missed} of the dots. ` : ""}${demonstration ? "Keep the pointer on each dot." : "Calibrate the tracker again in its own program."}`;
    const content = [make("h1", {}, passed ? "The calibration is good" : "The calibration is off"), prose(found + advice), offsetsFigure(looked.screen, result.dots)];
    const { chosen } = await ask(content, ...(passed ? ["Continue", "Check again"] : ["Check again", "Continue anyway"]));
    if (chosen !== "Check again") return;
  }
}

async function read(step, gaze) {
  const samples = { time_ms: [], x: [], y: [], scroll_x: [], scroll_y: [] };
  $("text").replaceChildren(...paragraphElements(atBlankLines(step.text)));
  $("text").style.fontSize = `${study.font_size}px`;
  [$("main").hidden, $("reading").hidden] = [true, false];
  $("text").focus();
  scrollTo(0, 0);
  const page = new Foveate.Page("#text p", gaze.screenWidth), shownAt = performance.now();
  const watching = setInterval(() => fault(gaze.flowing() ? "" : `${gaze.why()}.`), SILENCE_MS);
  let heardAt;
  gaze.listen((chunk) => {
    heardAt = performance.now();
    Object.entries(page.place(chunk)).forEach(([name, column]) => column.forEach((value) => samples[name].push(value)));
  });
  await new Promise((resolve) => {
    $("done").onclick = resolve;
    onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      if (!event.repeat && performance.now() - shownAt > SHORTEST_READING_MS) resolve();
    };
  });
  clearInterval(watching);
  fault();
  gaze.listen();
  // If gaze stopped early, the recording must show the time that is missing.
  const silentMs = Math.round(performance.now() - heardAt);
  if (silentMs > SILENCE_MS) {
    for (const [name, column] of Object.entries(samples)) column.push(name === "time_ms" ? column.at(-1) + silentMs : null);
  }
  onkeydown = null;
  [$("main").hidden, $("reading").hidden] = [false, true];
  return { layout: page.layout, samples };
}

async function rate(step, layout) {
  const rows = layout.paragraphs.map(({ text }, index) => make("div", { class: "rated" },
    make("p", { id: `words-${index}`, dir: "auto" }, text),
    make("div", { role: "radiogroup", "aria-labelledby": `words-${index}` }, ...["Relevant", "Not relevant"].map((value) =>
      make("label", {}, make("input", { type: "radio", name: `rating-${index}`, value, required: "" }), ` ${value}`))),
  ));
  const { fields } = await ask([quiet("Which paragraphs are relevant to the question?"), question(step), ...rows], "Save");
  return Object.fromEntries(layout.paragraphs.map(({ id }, index) => [id, fields[`rating-${index}`].value === "Relevant"]));
}

async function save(key, draft) {
  const [, reader, reader_id, number] = key;
  for (;;) {
    try {
      const { problem } = await patiently(`/api/study/readers/${reader}/trials/${number}`, { ...draft, reader_id }, "PUT");
      await drafts.remove(key);
      return problem;
    } catch (error) {
      const content = [make("h1", {}, `Trial ${number} of ${reader} is not saved yet`), prose(error.message), quiet("It is kept in this browser.")];
      const { chosen } = await ask(content, "Try again", "Download it and go on");
      if (chosen === "Try again") continue;
      download(`${reader}-${number}.json`, JSON.stringify(draft));
      await drafts.remove(key);
      return null;
    }
  }
}

async function enrol(tracker) {
  let { reader, source, id } = JSON.parse(sessionStorage.getItem(study.id)) ?? {};
  for (; ; id = undefined) {
    if (!id) {
      const option = (value, label) => make("label", {}, make("input", { type: "radio", name: "source", value, ...(value === (source ?? "tracker") && { checked: "" }) }), ` ${label}`);
      const { fields } = await ask([
        make("h1", {}, study.title),
        prose(study.instructions),
        make("label", { class: "field" }, "Reader's code", make("input", { name: "reader", value: reader ?? "", required: "", autocomplete: "off", placeholder: "p01" })),
        make("fieldset", {}, make("legend", {}, "Gaze comes from"), option("tracker", "The eye tracker"), option("mouse", "The mouse, as a demonstration")),
      ], "Start");
      [reader, source] = [fields.reader.value, fields.source.value];
      // Enrolling takes a row of the counterbalancing.
      if (source === "tracker" && !tracker.flowing()) {
        fault(`${tracker.why()}. Without one, choose the mouse.`);
        continue;
      }
    }
    try {
      const enrolled = await patiently("/api/study/readers", { reader, source, id });
      const content = [make("h1", {}, `Reader ${enrolled.reader} is known`), prose(`They have finished ${enrolled.finished.length} of ${enrolled.steps.length} trials.`)];
      if (id || !enrolled.known || (await ask(content, "Go on as this reader", "Use another code")).chosen !== "Use another code") {
        sessionStorage.setItem(study.id, JSON.stringify({ reader, source, id: enrolled.id }));
        return enrolled;
      }
    } catch (error) {
      fault(error.message);
    }
  }
}

function nextReader() {
  sessionStorage.removeItem(study.id);
  location.reload();
}

async function run() {
  study = await call("/api/study");
  if (!study) {
    const how = make("pre", {}, "foveate serve --study examples/study.toml");
    return ask([make("h1", {}, "No study is running"), prose("Describe the questions and texts in a study file, and start the server with it:"), how]);
  }
  const tracker = connectGaze("tracker");
  for (const key of await drafts.keys(study.id)) {
    const draft = await drafts.get(key);
    if (draft.ratings) await save(key, draft);
  }
  const { reader, id, source, steps, finished } = await enrol(tracker);
  demonstration = source === "mouse";
  const gaze = demonstration ? connectGaze("mouse") : tracker;
  document.body.classList.add("reading");
  let block;
  for (const [index, step] of steps.entries()) {
    if (finished.includes(index + 1)) continue;
    const key = [study.id, reader, id, index + 1];
    let draft = (await drafts.get(key)) ?? { attempt: 0 };
    if (!draft.samples) {
      if (step.block !== block) {
        block = step.block;
        const next = demonstration ? "First, point at each dot until it moves." : "First, look at each dot until it moves.";
        const content = [quiet(`Reader ${reader}`), make("h1", {}, block), prose(step.instructions), quiet(next)];
        if ((await ask(content, "Check the calibration", "Change the reader")).chosen === "Change the reader") return nextReader();
        await check(reader, gaze);
      }
      const place = quiet(`Trial ${index + 1} of ${steps.length}${step.practice ? ", for practice" : ""}`);
      await ask([place, question(step), quiet("Press Enter when you have finished reading.")], "Show the text");
      await waitForGaze(gaze);
      await drafts.put(key, (draft = { attempt: draft.attempt + 1 }));
      await drafts.put(key, Object.assign(draft, await read(step, gaze)));
    }
    if (!draft.ratings) await drafts.put(key, Object.assign(draft, { ratings: await rate(step, draft.layout) }));
    const problem = await save(key, draft);
    if (problem && !demonstration) {
      const content = [make("h1", {}, "Please call the experimenter"), prose(`The trial is saved, but cannot be used: ${problem}.`)];
      if ((await ask(content, "Check the calibration", "Continue")).chosen !== "Continue") await check(reader, gaze);
    }
  }
  sessionStorage.removeItem(study.id);
  await ask([make("h1", {}, "Thank you"), prose("That was the last trial.")], "Next reader");
  nextReader();
}

guarded(run)();
