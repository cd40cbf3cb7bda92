// Gaze from `foveate serve` or the mouse, and relevance in return.
Object.assign(Foveate, (() => {
  "use strict";
  const SERVER = document.currentScript?.src, SAMPLES_AT_ONCE = 5000;
  const { view, Page } = Foveate;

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
    const further = address.host === location.host ? "" : ", and that it allows this page's origin";
    socket.onclose = () => over || onMessage({ type: "error", error: `Foveate cannot be reached; check that it runs${further}` });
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
      onGaze({ time_ms: [Math.round(performance.now())], x: [x], y: [y] });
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
        const { dataset } = page.paragraphs[index].element;
        dataset.foveateProbability = probability;
        dataset.foveate = emphasised ? "emphasised" : folded ? "folded" : "";
      });
      if (update.type !== "update") stop();
      onUpdate(update);
    };
    const stop = (source === "mouse" ? mouse : tracker)((samples, screenWidth) => {
      page ??= new Page(selector, screenWidth);
      stream ??= relevance(page.layout, show, options);
      stream.push(page.place(samples));
      onGaze?.(samples, screenWidth);
    }, (error) => show({ type: "error", error }), options);
    return {
      finish() { stop(); stream ? stream.finish() : onUpdate({ type: "error", error: "No gaze has come; check the tracker" }); },
      close() { stop(); stream?.close(); },
    };
  }

  return { relevance, tracker, mouse, watch };
})());
