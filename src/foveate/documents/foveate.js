// Foveate's script for any page: it measures paragraphs, maps gaze from the screen onto them, and asks a
// running `foveate serve` for their relevance. "Screen pixels" are the monitor's own, as a tracker counts them.
globalThis.Foveate = (() => {
  "use strict";
  const SERVER = document.currentScript?.src;
  const PARAGRAPHS = "p, li, blockquote, dd, pre";
  const NOT_TEXT = "nav, menu, [role=navigation], [aria-hidden=true]";
  const ZOOMS = [1 / 4, 0.3, 1 / 3, 0.5, 2 / 3, 0.75, 0.8, 0.85, 0.9, 1, 1.1, 1.15, 1.2, 1.25, 4 / 3, 1.5, 1.7, 1.75, 2, 2.4, 2.5, 3, 4, 5];
  const SAMPLES_AT_ONCE = 5000;

  const clip = (value, least, most) => Math.max(least, Math.min(value, most));
  const round = (value) => Math.round(value * 100) / 100;
  const gap = (value, start, size) => value - clip(value, start, start + size);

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

  /** The visible elements with text. Of two that nest, the inner is kept; of two that overlap, the larger. */
  function paragraphs(selector) {
    const shown = [...document.querySelectorAll(selector ?? PARAGRAPHS)].filter((element) => {
      const box = element.getBoundingClientRect();
      const onPage = box.width > 4 && box.height > 4 && box.right + scrollX > 0 && box.bottom + scrollY > 0;
      const wanted = selector || !element.closest(NOT_TEXT);
      return onPage && wanted && element.checkVisibility({ visibilityProperty: true }) && element.textContent.trim();
    });
    const inner = shown.filter((element, index) => !element.contains(shown[index + 1] ?? null));
    const boxes = new Map(inner.map((element) => [element, element.getBoundingClientRect()]));
    const area = (element) => boxes.get(element).width * boxes.get(element).height, kept = [];
    const overlap = (a, b) => Math.min(Math.min(a.right, b.right) - Math.max(a.left, b.left), Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top)) > 0.1;
    for (const element of inner.toSorted((a, b) => area(b) - area(a))) {
      if (kept.length > 2000) break;  // already more than a layout may have
      if (!kept.some((other) => overlap(boxes.get(element), boxes.get(other)))) kept.push(element);
    }
    const chosen = new Set(kept);
    return inner.filter((element) => chosen.has(element));
  }

  /** A layout of these elements, in CSS pixels times `scale`. */
  function layoutOf(elements, scale = 1) {
    const own = elements.map((element) => element.id);
    const named = own.every(Boolean) && new Set(own).size === own.length;
    const boxes = elements.map((element, index) => {
      const box = element.getBoundingClientRect();
      const [x, y, width, height] = [box.x + scrollX, box.y + scrollY, box.width, box.height].map((n) => round(n * scale));
      const text = (element.innerText ?? element.textContent).trim().toWellFormed();
      return { id: named ? own[index] : String(index + 1), x, y, width, height, text };
    });
    const root = document.scrollingElement ?? document.documentElement;
    return {
      format_version: 1,
      width: Math.max(round(root.scrollWidth * scale), ...boxes.map((box) => box.x + box.width)),
      height: Math.max(round(root.scrollHeight * scale), ...boxes.map((box) => box.y + box.height)),
      paragraphs: boxes,
    };
  }

  /**
   * A page's layout, fixed as it is now. `place` turns later gaze into what it would have been, had the window
   * never moved and the text never been zoomed, wrapped anew or folded.
   */
  class Page {
    constructor(elements = paragraphs(), screenWidth = undefined) {
      const { x, y, width, height, scale } = view(screenWidth);
      this.elements = elements;
      this.screenWidth = screenWidth;
      this.layout = layoutOf(elements, scale);
      this.layout.viewport = { x: round(x), y: round(y), width: round(width), height: round(height) };
    }

    /** `{time_ms, x, y}` in screen pixels -> the same with `scroll_x` and `scroll_y`, for `layout`. */
    place({ time_ms, x, y }) {
      const now = view(this.screenWidth), { viewport, width, height } = this.layout;
      const pairs = this.elements.flatMap((element, index) => {
        const box = element.getBoundingClientRect(), [left, top] = now.toScreen(box.x, box.y);
        const shown = { x: left, y: top, width: box.width * now.scale, height: box.height * now.scale };
        return box.width && box.height ? [[shown, this.layout.paragraphs[index]]] : [];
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
        const inside = [clip(point[0] - scrolled[0], 0, viewport.width), clip(point[1] - scrolled[1], 0, viewport.height)];
        return [viewport.x + inside[0] + beyond[0], viewport.y + inside[1] + beyond[1], point[0] - inside[0], point[1] - inside[1]].map(round);
      });
      const column = (index) => rows.map((row) => row[index]);
      return { time_ms, x: column(0), y: column(1), scroll_x: column(2), scroll_y: column(3) };
    }
  }

  /** The same share across and down the nearest paragraph. */
  function inLayout(pairs, x, y) {
    let nearest, least = Infinity;
    for (const pair of pairs) {
      const distance = gap(x, pair[0].x, pair[0].width) ** 2 + gap(y, pair[0].y, pair[0].height) ** 2;
      if (distance < least) [nearest, least] = [pair, distance];
    }
    const [now, then] = nearest, aside = [gap(x, now.x, now.width), gap(y, now.y, now.height)];
    const across = then.width / now.width;
    return [then.x + (x - now.x) * across, then.y + ((y - aside[1] - now.y) * then.height) / now.height + aside[1] * across];
  }

  /** A socket to the server. `onMessage` also gets an error if it closes unasked. */
  function open(path, onMessage, { server = SERVER ?? location.href, token } = {}) {
    const address = new URL(path, server);
    address.protocol = address.protocol.replace("http", "ws");
    if (token) address.searchParams.set("token", token);
    const socket = new WebSocket(address), waiting = [];
    let over = false;
    socket.onopen = () => waiting.splice(0).forEach((text) => socket.send(text));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (!over) onMessage(message);
      over ||= message.type === "error" || message.type === "result";
    };
    socket.onclose = () => over || onMessage({ type: "error", error: "Foveate cannot be reached; check that it runs, and that it allows this page's origin" });
    return {
      send: (message) => (socket.readyState === WebSocket.CONNECTING ? waiting.push(JSON.stringify(message)) : socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message))),
      close: () => { over = true; socket.close(); },
    };
  }

  /** Relevance for a layout and its samples. `onUpdate` gets each update, then the result or an error. */
  function relevance(layout, onUpdate, options = {}) {
    const socket = open("/api/relevance", onUpdate, options);
    socket.send({ type: "start", layout, screen: options.screen, operating_point: options.operatingPoint });
    return {
      push(samples) {
        for (let start = 0; start < samples.time_ms.length; start += SAMPLES_AT_ONCE) {
          const columns = Object.entries(samples).map(([name, values]) => [name, values?.slice(start, start + SAMPLES_AT_ONCE)]);
          socket.send({ type: "samples", ...Object.fromEntries(columns) });
        }
      },
      finish: () => socket.send({ type: "finish" }),
      close: socket.close,
    };
  }

  /** Calls `onGaze(samples, screenWidth)` with the server's tracker. Returns a function that stops it. */
  function tracker(onGaze, onError, options = {}) {
    return open("/api/gaze", ({ type, error, screen, ...samples }) => (error ? onError(error) : onGaze(samples, screen?.[0])), options).close;
  }

  /** The same from the mouse, as a demonstration: a hand is not an eye. */
  function mouse(onGaze) {
    let client = null;
    const listening = new AbortController(), options = { signal: listening.signal, passive: true };
    addEventListener("pointermove", (event) => (client = [event.clientX, event.clientY]), options);
    document.documentElement.addEventListener("pointerleave", () => (client = null), options);
    const timer = setInterval(() => {
      const [x, y] = client ? view().toScreen(...client) : [null, null];
      onGaze({ time_ms: [round(performance.now())], x: [x], y: [y] });
    }, 16);
    return () => { clearInterval(timer); listening.abort(); };
  }

  /**
   * All of the above in one call. Each paragraph gets `data-foveate-probability`, and `data-foveate` of
   * "emphasised" or "folded" when it is marked, for the page's own styles.
   */
  function watch({ selector, source = "tracker", onUpdate = (update) => update.error && console.error(update.error), onGaze, ...options } = {}) {
    let page, stream;
    const show = (update) => {
      update.paragraphs?.forEach(({ probability, emphasised, folded }, index) => {
        page.elements[index].dataset.foveateProbability = probability;
        page.elements[index].dataset.foveate = emphasised ? "emphasised" : folded ? "folded" : "";
      });
      if (update.type !== "update") stop();
      onUpdate(update);
    };
    const stop = (source === "mouse" ? mouse : tracker)((samples, screenWidth) => {
      page ??= new Page(paragraphs(selector), screenWidth);
      stream ??= relevance(page.layout, show, options);
      stream.push(page.place(samples));
      onGaze?.(samples, screenWidth);
    }, (error) => show({ type: "error", error }), options);
    return {
      finish() { stop(); stream ? stream.finish() : onUpdate({ type: "error", error: "No gaze has come; check the tracker" }); },
      close() { stop(); stream?.close(); },
    };
  }

  return { view, paragraphs, layoutOf, Page, relevance, tracker, mouse, watch };
})();
