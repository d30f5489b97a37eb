/** Encoded text, ready to copy: its length in bytes, then its bytes, eight to a number. */
export type Piece = readonly number[];

/** Room kept after every write, so that the number that follows needs no check. */
const SLACK = 64;
const utf8 = new TextEncoder();

/**
 * Builds UTF-8 in one reused buffer. Written by hand because joining strings and encoding them costs
 * several times as much. Between two numbers, write some text or a piece.
 */
export class ByteWriter {
  length = 0;
  private bytes = new Uint8Array(4096);
  private view = new DataView(this.bytes.buffer);

  private grow(needed: number): void {
    const bytes = new Uint8Array(needed * 2);
    bytes.set(this.bytes);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }

  /** Empties the buffer. What it returns is valid until the next write. */
  take(): Uint8Array {
    const taken = this.bytes.subarray(0, this.length);
    this.length = 0;
    return taken;
  }

  text(text: string): void {
    const needed = this.length + text.length * 3 + SLACK;
    if (needed > this.bytes.length) this.grow(needed);
    this.length += utf8.encodeInto(text, this.bytes.subarray(this.length)).written;
  }

  put(piece: Piece): void {
    let at = this.length;
    this.length = at + ((piece[0] as number) | 0);
    if (this.length + SLACK > this.bytes.length) this.grow(this.length + SLACK);
    const { view } = this;
    for (let index = 1; index < piece.length; index++, at += 8) {
      view.setFloat64(at, piece[index] as number, true);
    }
  }

  /** Writes `value` rounded to a whole number, or 0 if that is not a safe integer. */
  integer(value: number): void {
    const size = this.sign(value);
    if (size < 1e9) {
      this.digits(size | 0, 1);
      return;
    }
    const high = Math.floor(size / 1e9);
    this.digits(high | 0, 1);
    this.digits((size - high * 1e9) | 0, 9);
  }

  /** Writes nanoseconds as microseconds with three decimals. */
  microseconds(nanoseconds: number): void {
    const size = this.sign(nanoseconds);
    const high = Math.floor(size / 1e9);
    const low = (size - high * 1e9) | 0;
    const whole = (low / 1000) | 0;
    if (high > 0) this.digits(high | 0, 1);
    this.digits(whole, high > 0 ? 6 : 1);
    this.bytes[this.length++] = 0x2e;
    this.digits(low - whole * 1000, 3);
  }

  private sign(value: number): number {
    const size = Math.round(Math.abs(value));
    if (!(size <= Number.MAX_SAFE_INTEGER)) return 0;
    if (value < 0 && size > 0) this.bytes[this.length++] = 0x2d;
    return size;
  }

  private digits(value: number, least: number): void {
    let count = least;
    while (value >= (POWERS[count] as number)) count++;
    const { bytes, length } = this;
    let rest = value;
    for (let at = length + count - 1; at >= length; at--) {
      const tens = (rest / 10) | 0;
      bytes[at] = 0x30 + rest - tens * 10;
      rest = tens;
    }
    this.length = length + count;
  }

  /** Valid UTF-8 never spells a NaN, so these numbers keep their bits. */
  piece(text: string): Piece {
    const start = this.length;
    this.text(text);
    const piece = [this.length - start];
    this.bytes.fill(0, this.length, this.length + 8);
    for (let at = start; at < this.length; at += 8) piece.push(this.view.getFloat64(at, true));
    this.length = start;
    return piece;
  }
}

const POWERS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

const scratch = new ByteWriter();

export const piece = (text: string): Piece => scratch.piece(text);
