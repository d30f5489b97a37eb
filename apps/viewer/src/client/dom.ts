/** An element that the page is known to have. */
export const byId = (id: string) => document.getElementById(id) as HTMLElement & { textContent: string };
