// The API answers with the library's results. Their types come from the built package.
import type { Role, Progress as RunProgress } from 'lading';

export type * from 'lading';

export interface Progress extends Omit<RunProgress, 'phase'> {
  phase: RunProgress['phase'] | 'uploading' | 'starting' | 'queued';
  /** The run that is being made. */
  run?: string;
}

export interface Me {
  name: string;
  user: string;
  role: Role;
  maxUpload: number;
}
