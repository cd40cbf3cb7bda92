import { Boxes } from "./boxes.js";
import { $, call, download, guarded, make, onFile, row, stem } from "./common.js";

const fields = $("form").elements;
// A layout from a file may be wider than its window.
let name, windowWidth;

// Boxes from a file keep their ids, which ratings may refer to. New ones take the first free numbers.
function ids() {
  const taken = new Set(boxes.list.map((box) => box.id));
  let number = 0;
  const free = () => (taken.has(String(++number)) ? free() : String(number));
  return boxes.list.map((box) => box.id ?? free());
}

const boxes = new Boxes($("stage"), { label: (_, index) => ids()[index], onChange: list });

function list() {
  const names = ids();
  $("rows").replaceChildren(...boxes.list.map((box, index) => {
    const button = (sign, label, onclick) => make("button", { type: "button", class: "small", "aria-label": `${label} ${names[index]}`, onclick }, sign);
    const earlier = button("↑", "Read earlier: paragraph", () => {
      boxes.list.splice(index - 1, 0, ...boxes.list.splice(index, 1));
      list();
      $("rows").children[index - 1].querySelector("button:enabled").focus();
    });
    earlier.disabled = !index;
    return row(names[index], `${Math.round(box.width)} × ${Math.round(box.height)}`, [earlier, " ", button("×", "Remove paragraph", () => boxes.remove(box))]);
  }));
  boxes.draw();
  $("save").disabled = !names.length;
}

function showWindow(viewport) {
  $("window").hidden = $("window").disabled = fields.shows.value !== "page";
  for (const key of viewport ? ["x", "y", "height"] : []) fields[key].value = Math.round(viewport[key]);
}

onFile($("picture"), async (file) => {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name}: is no picture that a browser shows; save it as PNG`);
  });
  if (boxes.list.length && !confirm("Drop the boxes that you have drawn?")) return;
  [name, windowWidth] = [stem(file.name), picture.width];
  URL.revokeObjectURL($("backdrop").src);
  $("backdrop").src = URL.createObjectURL(file);
  boxes.reset(picture.width, picture.height);
  // A tall picture is probably a page, but may be an upright screen, so the user has to say.
  fields.shows[0].checked = picture.height < picture.width * 0.8;
  fields.shows[1].checked = false;
  picture.close();
  $("drop").hidden = true;
  $("shown").hidden = $("tools").hidden = false;
  showWindow();
  list();
});
$("existing").onchange = guarded(async () => {
  const [file] = $("existing").files;
  if (!file) return;
  const record = await new Response(file).json().catch(() => Promise.reject(new Error(`${file.name}: is not JSON; choose a layout`)));
  const layout = await call("/api/layout", record);
  if (Math.abs(layout.width - boxes.width) > 2 || Math.abs(layout.height - boxes.height) > 2) {
    throw new Error(`${file.name}: is ${layout.width} by ${layout.height} pixels, and the picture ${boxes.width} by ${boxes.height}; choose its own picture`);
  }
  boxes.reset(boxes.width, boxes.height, layout.paragraphs);
  const { x = 0, y = 0, width = layout.width, height = layout.height } = layout.viewport ?? {};
  windowWidth = width;
  fields.shows.value = x || y || width !== layout.width || height !== layout.height ? "page" : "screen";
  showWindow(layout.viewport);
  list();
});
fields.shows.forEach((radio) => (radio.onchange = () => showWindow()));
$("here").onclick = () => showWindow(Foveate.view());
$("add").onclick = () => boxes.add();
$("form").onsubmit = guarded(async () => {
  const { width, height } = boxes, names = ids();
  const viewport = fields.shows.value === "page" ? { x: +fields.x.value, y: +fields.y.value, width: windowWidth, height: +fields.height.value } : { x: 0, y: 0, width, height };
  const paragraphs = boxes.list.map((box, index) => ({ ...box, id: names[index] }));
  download(`${name}.json`, JSON.stringify(await call("/api/layout", { width, height, viewport, paragraphs }), null, 1));
});
