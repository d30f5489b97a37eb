import { byId } from './dom';

const resolved = new Map<string, string>();
const listeners: (() => void)[] = [];

/** The present value of one of the style sheet's colours, for a canvas. */
export function colour(name: string): string {
  let value = resolved.get(name);
  if (value === undefined) {
    const probe = document.head.style;
    probe.color = `var(--${name})`;
    value = getComputedStyle(document.head).color;
    resolved.set(name, value);
  }
  return value;
}

export const onThemeChange = (listener: () => void) => listeners.push(listener);

export function enableThemes(): void {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const { style } = document.documentElement;
  const apply = (scheme: string) => {
    style.colorScheme = scheme;
    resolved.clear();
    for (const listener of listeners) listener();
  };
  system.addEventListener('change', () => apply(''));
  byId('theme').addEventListener('click', () => {
    const dark = style.colorScheme ? style.colorScheme === 'dark' : system.matches;
    apply(dark ? 'light' : 'dark');
  });
}
