// The file on its way from a drop zone to the import page. A page's address cannot carry it.
import { navigate } from 'wouter/use-browser-location';

let chosen: File | undefined;

export const chosenFile = () => chosen;

export function choose(file: File | undefined): void {
  chosen = file;
}

export function startImport(file: File): void {
  choose(file);
  navigate('/import');
}
