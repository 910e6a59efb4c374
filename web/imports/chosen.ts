// The file on its way to the import page. A page's address cannot carry it.
import { navigate } from 'wouter/use-browser-location';

export interface Chosen {
  file: File;
  /** Default: the one that is detected. */
  template?: string;
}

let chosen: Chosen | undefined;

export const chosenFile = () => chosen;

export function choose(next: Chosen | undefined): void {
  chosen = next;
}

export function startImport(file: File, template?: string): void {
  choose({ file, template });
  navigate('/import');
}
