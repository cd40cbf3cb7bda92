import { make } from "./common.js";

const SENTENCE_END = /[.!?:。！？]["'”’)\]]?$/;

/** Blank lines separate paragraphs. In a text that has none, lines do, unless they were wrapped by hand. */
export function splitParagraphs(text) {
  const blocks = text.replace(/\r\n?/g, "\n").trim().split(/\n\s*\n/), lines = blocks[0].split("\n").map((line) => line.trim());
  const whole = lines.filter((line) => SENTENCE_END.test(line)).length > lines.length / 2;
  return (blocks.length === 1 && whole ? lines : blocks).map((block) => block.replace(/\s+/g, " ").trim()).filter(Boolean);
}

export const paragraphElements = (text) => splitParagraphs(text).map((words) => make("p", { dir: "auto" }, words));
