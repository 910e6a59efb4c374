// The messages between Lading and the process that runs a stylesheet.
import type { Stylesheet } from './stylesheet.js';

/** The only address that a stylesheet can read: its own. */
export const STYLESHEET_URI = 'file:///lading-stylesheet.xsl';

export interface Job {
  /** The file with Saxon's code. */
  saxonPath: string;
  stylesheet: Stylesheet;
  /** Without it, the stylesheet is only compiled. */
  xml?: string;
  parameters: Record<string, string>;
}

export interface XsltError {
  kind: 'error';
  /** The W3C error code, such as XPST0003. */
  code: string;
  message: string;
  line?: number;
}

export type Outcome =
  | { kind: 'done'; xml: string }
  | { kind: 'file-access' | 'script'; line?: number }
  | { kind: 'recursion' | 'memory' | 'time' }
  | { kind: 'digits'; number: string }
  | { kind: 'crash'; message: string }
  | XsltError;
