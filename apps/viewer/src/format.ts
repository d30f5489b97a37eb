const counts = new Intl.NumberFormat('en-US');

export const formatCount = (count: number): string => counts.format(count);

export const formatShare = (share: number): string => `${(share * 100).toFixed(1)}%`;

export const plural = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
