import { printable } from '@kernspan/core';

/** `JSON.stringify` leaves C1 controls and direction marks as they are, and JSON is often shown in a terminal. */
export const formatJson = (value: unknown): string =>
  `${JSON.stringify(value, null, 2).replace(/[\u007f-\uffff]+/g, printable)}\n`;
