import { make } from "./common.js";

const SENTENCE_END = /[.!?:。！？]["'”’)\]]?$/;

export const atBlankLines = (text) => text.replace(/\r\n?/g, "\n").trim().split(/\n\s*\n/);

/** Pasted text often has no blank lines. Its lines are then paragraphs, unless they were wrapped by hand. */
export function asPasted(text) {
  const blocks = atBlankLines(text), lines = blocks[0].split("\n").map((line) => line.trim());
  const whole = lines.filter((line) => SENTENCE_END.test(line)).length > lines.length / 2;
  return blocks.length === 1 && whole ? lines : blocks;
}

export function paragraphElements(blocks) {
  const texts = blocks.map((block) => block.replace(/\s+/g, " ").trim()).filter(Boolean);
  return texts.map((words, index) => make("p", { id: index + 1, dir: "auto" }, words));
}
