/** What is to be said, apart from how a terminal or Markdown shows it. Renderers escape all of it. */
export type Block = Table | Paragraph | Facts;

export interface Table {
  /** The first column holds names, and the others figures. */
  head: string[];
  rows: Row[];
}

export interface Row {
  cells: string[];
  /** Shown under the row. */
  note?: string | undefined;
  depth?: number;
  tone?: Tone | undefined;
}

export interface Paragraph {
  text: string;
  tone?: Tone | undefined;
}

/** Short labels, each with its text. */
export interface Facts {
  title?: string;
  facts: Fact[];
}

export type Fact = [label: string, text: string, tone?: Tone | undefined];

export type Tone = 'heading' | 'quiet' | 'warning' | 'bad' | 'good';
