// Mapping gaze onto the page. "Screen pixels" are the monitor's own, as a tracker counts them.
Object.assign(Foveate, (() => {
  "use strict";
  const ZOOMS = [1 / 4, 0.3, 1 / 3, 0.5, 2 / 3, 0.75, 0.8, 0.85, 0.9, 1, 1.1, 1.15, 1.2, 1.25, 4 / 3, 1.5, 1.7, 1.75, 2, 2.4, 2.5, 3, 4, 5];
  const SEEK_EVERY_MS = 250;

  const clip = (value, least, most) => Math.max(least, Math.min(value, most));
  const round = (value) => Math.round(value * 100) / 100;
  const gap = (value, start, size) => value - clip(value, start, start + size);
  const distance = (box, x, y) => Math.hypot(gap(x, box.x, box.width), gap(y, box.y, box.height));

  // Browsers do not say where the page lies in their window, or how far it is zoomed. The window's size gives
  // an estimate, and the pointer, which is known both on the screen and on the page, gives the truth.
  let pointer = null;
  const shape = () => [innerWidth, innerHeight, outerWidth, outerHeight, devicePixelRatio].join();

  function zoom() {
    if (pointer?.shape === shape() && pointer.zoom) return pointer.zoom;
    return ZOOMS.findLast((level) => level * (innerWidth - 1) <= outerWidth) ?? 1;
  }

  addEventListener("pointermove", (event) => {
    if (!event.isTrusted || visualViewport.scale !== 1) return;
    const now = { x: event.screenX - screenX, y: event.screenY - screenY, clientX: event.clientX, clientY: event.clientY };
    if (pointer?.shape !== shape()) pointer = { shape: shape(), first: now };
    pointer.last = now;
    const moved = Math.hypot(now.clientX - pointer.first.clientX, now.clientY - pointer.first.clientY);
    if (moved > 150) {
      const ratio = Math.hypot(now.x - pointer.first.x, now.y - pointer.first.y) / moved;
      pointer.zoom = ZOOMS.reduce((a, b) => (Math.abs(a - ratio) < Math.abs(b - ratio) ? a : b));
      pointer.first = now;
    }
  }, { capture: true, passive: true });

  /** The viewport in screen pixels, `scale` of them to a CSS pixel. `screenWidth` is the tracker's, if known. */
  function view(screenWidth) {
    const level = zoom(), { last } = pointer?.shape === shape() ? pointer : {};
    const border = clip((outerWidth - innerWidth * level) / 2, 0, 16);
    const left = last ? last.x - last.clientX * level : border;
    const top = last ? last.y - last.clientY * level : Math.max(outerHeight - innerHeight * level - border, 0);
    // Windows count from the first monitor's corner, and trackers from their own monitor's.
    const corner = (free, room) => (free >= 0 && free <= room ? 0 : free);
    const monitorX = screen.left ?? corner(screen.availLeft ?? 0, screen.width - screen.availWidth);
    const monitorY = screen.top ?? corner(screen.availTop ?? 0, screen.height - screen.availHeight);
    const density = screenWidth ? screenWidth / screen.width : devicePixelRatio / level;
    const pinch = visualViewport, scale = density * level * pinch.scale;
    const x = (screenX - monitorX + left) * density, y = (screenY - monitorY + top) * density;
    return {
      x, y, scale, width: pinch.width * scale, height: pinch.height * scale,
      screen: [screen.width, screen.height].map((side) => Math.round(side * density)),
      toScreen: (clientX, clientY) => [x + (clientX - pinch.offsetLeft) * scale, y + (clientY - pinch.offsetTop) * scale],
      toPage: (gazeX, gazeY) => [(gazeX - x) / scale + pinch.pageLeft, (gazeY - y) / scale + pinch.pageTop],
    };
  }

  /**
   * A page's layout, fixed as it is now. `place` turns later gaze into what it would have been, had the window
   * never moved and the text never been zoomed, wrapped anew or folded.
   */
  class Page {
    #soughtAt = -Infinity;

    constructor(selector, screenWidth) {
      const { x, y, width, height, scale } = view(screenWidth);
      Object.assign(this, { selector, screenWidth, paragraphs: Foveate.paragraphs(selector) });
      this.layout = Foveate.layoutOf(this.paragraphs, scale);
      this.layout.viewport = { x: round(x), y: round(y), width: round(width), height: round(height) };
    }

    /** `{time_ms, x, y}` in screen pixels -> the same with `scroll_x` and `scroll_y`, for `layout`. */
    place({ time_ms, x, y }) {
      const now = view(this.screenWidth), { viewport, width, height } = this.layout;
      const onScreen = (box) => {
        const [left, top] = now.toScreen(box.x, box.y);
        return { x: left, y: top, width: box.width * now.scale, height: box.height * now.scale };
      };
      this.#findReplaced();
      const pairs = this.paragraphs.flatMap((paragraph, index) => {
        const box = paragraph.box(), shown = paragraph.shown(box);
        return shown.width && shown.height ? [{ shown: onScreen(shown), now: onScreen(box), then: this.layout.paragraphs[index] }] : [];
      });
      const [left, top] = pairs.length ? inLayout(pairs, now.x, now.y) : [0, 0];
      const scrolled = [clip(left, 0, width - viewport.width), clip(top, 0, height - viewport.height)];
      const rows = time_ms.map((_, index) => {
        const gaze = [x[index], y[index]];
        const marker = gaze[0] === gaze[1] && (gaze[0] === 0 || gaze[0] === -1);
        if (!gaze.every(Number.isFinite) || marker || document.hidden || !pairs.length) return [null, null, ...scrolled.map(round)];
        // Gaze beside the window stays beside it.
        const beyond = [gap(gaze[0], now.x, now.width), gap(gaze[1], now.y, now.height)];
        const point = inLayout(pairs, gaze[0] - beyond[0], gaze[1] - beyond[1]);
        // So does gaze on whatever now lies where folded or scrolled-away text was.
        const away = point[2] / 2 - 1;
        if (away > 0 && this.layout.paragraphs.some((box) => distance(box, ...point) < away)) beyond[0] -= 2 * viewport.width;
        const inside = [clip(point[0] - scrolled[0], 0, viewport.width), clip(point[1] - scrolled[1], 0, viewport.height)];
        return [viewport.x + inside[0] + beyond[0], viewport.y + inside[1] + beyond[1], point[0] - inside[0], point[1] - inside[1]].map(round);
      });
      const column = (index) => rows.map((row) => row[index]);
      return { time_ms, x: column(0), y: column(1), scroll_x: column(2), scroll_y: column(3) };
    }

    /** Frameworks replace elements by new ones with the same text. */
    #findReplaced() {
      if (performance.now() - this.#soughtAt < SEEK_EVERY_MS || this.paragraphs.every(({ element }) => element.isConnected)) return;
      this.#soughtAt = performance.now();
      const known = new Set(this.paragraphs.map(({ element }) => element));
      const fresh = Map.groupBy(Foveate.paragraphs(this.selector).filter(({ element }) => !known.has(element)), ({ text }) => text);
      this.paragraphs = this.paragraphs.map((old) => (old.element.isConnected ? old : fresh.get(old.text)?.shift() ?? old));
    }
  }

  /** The same share across and down the nearest paragraph, and then the distance from it. */
  function inLayout(pairs, x, y) {
    let nearest, least = Infinity;
    for (const pair of pairs) {
      const away = distance(pair.shown, x, y);
      if (away < least) [nearest, least] = [pair, away];
    }
    const { now, then } = nearest, below = gap(y, now.y, now.height), across = then.width / now.width;
    return [then.x + (x - now.x) * across, then.y + ((y - below - now.y) * then.height) / now.height + below * across, least * across];
  }

  return { view, Page };
})());
