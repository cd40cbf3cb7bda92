// Finding a page's paragraphs. This is the first part of foveate.js, and `foveate layout` runs it alone.
globalThis.Foveate = (() => {
  "use strict";
  const PARAGRAPHS = "p, li, blockquote, dd, pre";
  const NOT_TEXT = "nav, menu, h1, h2, h3, h4, h5, h6, button, select, textarea, svg, [role=navigation], [aria-hidden=true]";
  // Text in another element is a paragraph from this many characters. A layout takes fewer than MOST boxes.
  const PROSE = 60, MOST = 2500;

  const round = (value) => Math.round(value * 100) / 100;
  const tidy = (text) => text.trim().toWellFormed();
  const textOf = (node) => (node.nodeType === Node.TEXT_NODE ? node.data.replace(/\s+/g, " ") : node.nodeName === "BR" ? "\n" : node.checkVisibility?.() ? node.innerText || node.textContent : "");

  function ancestors(element) {
    const found = [];
    for (let each = element; each && !each.matches("body, html"); each = each.parentElement) found.push([each, getComputedStyle(each)]);
    return found;
  }

  function common(a, b) {
    const x = Math.max(a.left, b.left), y = Math.max(a.top, b.top);
    return new DOMRect(x, y, Math.max(Math.min(a.right, b.right) - x, 0), Math.max(Math.min(a.bottom, b.bottom) - y, 0));
  }

  /** One box of text: an element, its part in one column, or a run of `nodes` in it. */
  class Paragraph {
    constructor(element, { nodes, column = 0 } = {}) {
      Object.assign(this, { element, nodes, column, range: nodes && new Range() });
      this.range?.setStartBefore(nodes[0]);
      this.range?.setEndAfter(nodes.at(-1));
      this.text = column ? undefined : tidy(nodes ? nodes.map(textOf).join("") : textOf(element));
      const around = ancestors(element), cutting = (kinds) => around.filter(([, style]) => kinds.test(style.overflowY) && !/^(inline|contents)$/.test(style.display)).map(([each]) => each);
      [this.cutBy, this.scrolledIn] = [cutting(/hidden|clip/), cutting(/auto|scroll/)];
      this.pinned = around.some(([, style]) => /fixed|sticky/.test(style.position));
    }

    /** Where it is now, in the viewport's CSS pixels. */
    box() {
      const rects = this.range ? [this.range.getBoundingClientRect()] : this.element.getClientRects();
      const own = this.range || this.inColumns ? rects[this.column] ?? new DOMRect() : this.element.getBoundingClientRect();
      // Beyond a scrolling box, what is cut off can be scrolled into view.
      const cutters = this.cutBy.filter((each) => !this.scrolledIn.some((scroller) => each.contains(scroller)));
      return cutters.reduce((box, each) => common(box, each.getBoundingClientRect()), own);
    }

    /** The part of `box` that no scrolling box hides. */
    shown(box = this.box()) {
      return this.scrolledIn.reduce((part, each) => common(part, each.getBoundingClientRect()), box);
    }

    /** To its words, which a floating neighbour may have pushed aside. */
    shrink() {
      if (this.range || this.inColumns) return;
      this.range = new Range();
      this.range.selectNodeContents(this.element);
    }
  }

  function whole(element) {
    const count = getComputedStyle(element).display === "inline" ? 1 : element.getClientRects().length;
    return Array.from({ length: count }, (_, column) => Object.assign(new Paragraph(element, { column }), { inColumns: count > 1 }));
  }

  function isBlock(node) {
    if (node.nodeType !== Node.ELEMENT_NODE || !node.textContent.trim()) return false;
    const { display, float, position } = getComputedStyle(node);
    if (display === "none" || ((float !== "none" || position === "absolute") && node.textContent.length < PROSE && !node.querySelector(PARAGRAPHS) && !node.matches(PARAGRAPHS))) return false;
    return !/^(inline|contents|ruby|math)/.test(display) || [...node.children].some(isBlock);
  }

  /** Text runs from one block, or one empty line, to the next. */
  function* textsIn(element) {
    if (element.matches(NOT_TEXT)) return;
    const pieces = [[]];
    for (const node of element.childNodes) {
      const run = pieces.at(-1);
      if (isBlock(node)) pieces.push(node, []);
      else if (node.nodeName === "BR" && run.findLast((each) => each.nodeName === "BR" || each.textContent.trim())?.nodeName === "BR") pieces.push([]);
      else run.push(node);
    }
    for (const piece of pieces) {
      if (!Array.isArray(piece)) {
        yield* textsIn(piece);
        continue;
      }
      const nodes = piece.filter((node) => node.nodeType !== Node.COMMENT_NODE && textOf(node).trim());
      const length = nodes.reduce((sum, node) => sum + textOf(node).length, 0);
      if (length < (element.closest(PARAGRAPHS) ? 1 : PROSE)) continue;
      if (pieces.length === 1 && element !== document.body) yield* whole(element);
      else yield new Paragraph(element, { nodes: piece.slice(piece.indexOf(nodes[0]), piece.indexOf(nodes.at(-1)) + 1) });
    }
  }

  function selected(selector) {
    const elements = [...document.querySelectorAll(selector)].filter((element) => textOf(element).trim());
    return elements.filter((element, index) => !element.contains(elements[index + 1] ?? null)).flatMap(whole);
  }

  /** The visible paragraphs, in the document's order. `.overlapped` counts those that lay under others. */
  function paragraphs(selector) {
    let found = (selector ? selected(selector) : [...textsIn(document.body)]).filter((paragraph) => {
      const box = paragraph.box(), onPage = box.width > 4 && box.height > 4 && box.right + scrollX > 0 && box.bottom + scrollY > 0;
      return onPage && getComputedStyle(paragraph.element).visibility === "visible";
    });
    // Banners stay on the screen, and have no place in the document. Some pages pin all their text.
    const length = (list) => list.reduce((sum, { text = "" }) => sum + text.length, 0), flowing = found.filter(({ pinned }) => !pinned);
    if (length(flowing) > length(found) / 2) found = flowing;
    found = found.slice(0, MOST);

    const measured = () => found.map((paragraph) => ({ paragraph, ...paragraph.box().toJSON(), shown: paragraph.shown() }));
    const overlap = (a, b) => a !== b && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.1 && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.1;
    const loose = measured(), kept = [], area = ({ shown }) => shown.width * shown.height;
    loose.forEach((box) => loose.some((other) => overlap(box, other)) && box.paragraph.shrink());
    for (const box of measured().sort((a, b) => area(b) - area(a))) {
      if (!kept.some((other) => overlap(box, other))) kept.push(box);
    }
    const chosen = new Set(kept.map(({ paragraph }) => paragraph));
    return Object.assign(found.filter((paragraph) => chosen.has(paragraph)), { overlapped: found.length - chosen.size });
  }

  /** A layout of these paragraphs, in CSS pixels times `scale`. */
  function layoutOf(found, scale = 1) {
    const ids = found.map(({ element }) => element.id), named = ids.every(Boolean) && new Set(ids).size === ids.length;
    const boxes = found.map((paragraph, index) => {
      const box = paragraph.box();
      const [x, y, width, height] = [box.x + scrollX, box.y + scrollY, box.width, box.height].map((value) => round(value * scale));
      return { id: named ? ids[index] : String(index + 1), x, y, width, height, ...(paragraph.text && { text: paragraph.text }) };
    });
    const root = document.scrollingElement ?? document.documentElement;
    return {
      format_version: 1,
      width: Math.max(round(root.scrollWidth * scale), ...boxes.map((box) => box.x + box.width)),
      height: Math.max(round(root.scrollHeight * scale), ...boxes.map((box) => box.y + box.height)),
      paragraphs: boxes,
    };
  }

  return { paragraphs, layoutOf };
})();
