export const EXIT = { done: 0, failed: 1, usage: 2 } as const;
export type ExitStatus = (typeof EXIT)[keyof typeof EXIT];

export const FORMATS = ['table', 'json', 'csv'] as const;
export type Format = (typeof FORMATS)[number];

export interface ProjectOptions {
  readonly project?: string;
}

export interface PrintingOptions extends ProjectOptions {
  readonly format: Format;
}
