/** The end of a program's output, where runners print their summary, in bounded memory. */

export const EXCERPT_LENGTH = 64_000;
// Colours may take more room than the text.
const KEPT_LENGTH = 4 * EXCERPT_LENGTH;
// eslint-disable-next-line no-control-regex -- a terminal's OSC, CSI and character set sequences
const ESCAPES = /\x1b(?:\][^\x07\x1b]*(?:\x07|\x1b\\)|\[[0-?]*[ -/]*[@-~]|[()].)/g;

export class Excerpt {
  private kept = "";

  add(chunk: string): void {
    this.kept += chunk;
    // Cutting copies the text, so it is done seldom.
    if (this.kept.length > 2 * KEPT_LENGTH) this.kept = this.kept.slice(-KEPT_LENGTH);
  }

  text(): string {
    const plain = this.kept.replace(ESCAPES, "").replaceAll("\r\n", "\n");
    return plain.slice(-EXCERPT_LENGTH).replace(/^[\udc00-\udfff]/, ""); // half of a character that was cut
  }
}
