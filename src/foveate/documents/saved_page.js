// Measures a saved page as its reader saw it: with scripts on, entrances over and everything laid out.
async ([selector, scale]) => {
  document.querySelectorAll("noscript").forEach((element) => element.remove());
  for (const element of document.querySelectorAll("*")) {
    if (getComputedStyle(element).contentVisibility === "auto") element.style.setProperty("content-visibility", "visible", "important");
  }
  for (const animation of document.getAnimations()) {
    if (Number.isFinite(animation.effect.getComputedTiming().endTime)) animation.finish();
  }
  await document.fonts.ready;
  const found = Foveate.paragraphs(selector);
  const scrollsInside = found.some((paragraph) => paragraph.shown().height < paragraph.box().height / 2);
  return [Foveate.layoutOf(found, scale), found.overlapped, scrollsInside];
}
