// Lets a page with unsaved work have a say in a way out that is no navigation, such as signing out.
type Hold = (go: () => void) => void;

let hold: Hold | undefined;

export function holdLeaving(given: Hold | undefined): void {
  hold = given;
}

export const leave: Hold = (go) => (hold ? hold(go) : go());
