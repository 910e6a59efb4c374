// Lets a page with unsaved work ask before the user signs out or goes back.
type Hold = (go: () => void) => void;

let hold: Hold | undefined;

export function holdLeaving(given: Hold | undefined): void {
  hold = given;
}

export const leave: Hold = (go) => (hold ? hold(go) : go());

let onBack: ((event: Event) => void) | undefined;

export function watchBack(given: typeof onBack): void {
  onBack = given;
}

// It has to be added before the router's own, which would have left the page by the time a later one is called.
addEventListener('popstate', (event) => onBack?.(event));
