/** What library code reports while it works. It never prints; the command line draws these. */
export type ProgressEvent =
  | { type: 'notice'; message: string }
  /** A long job, named by `task`. It ends when `done` reaches `total`. */
  | { type: 'progress'; task: string; done: number; total: number; unit: string; detail?: string };

export type Listener = (event: ProgressEvent) => void;

export interface Observed {
  onEvent?: Listener;
}
