export const BACKENDS = ['torch', 'tensorflow'] as const;
export const DEVICES = ['cuda', 'cpu'] as const;
export const PRECISIONS = ['bf16', 'fp16', 'fp32', 'int8'] as const;
export const CAPTURE_MODES = ['auto', 'off', 'strict'] as const;

export type CaptureMode = (typeof CAPTURE_MODES)[number];
export type BackendName = (typeof BACKENDS)[number];
export type Device = (typeof DEVICES)[number];
export type Precision = (typeof PRECISIONS)[number];

/** What a model is running on. */
export interface Runtime {
  backend: BackendName;
  device: Device;
  precision: Precision;
  /** The library's version and the hardware, for people. */
  detail: string;
}

/** What a user asks to run on. Each defaults to `auto`. */
export interface RuntimeOptions {
  backend?: BackendName | 'auto';
  device?: Device | 'auto';
  precision?: Precision | 'auto';
}

export function describeRuntime({
  backend,
  device,
  precision,
  detail,
}: Record<keyof Runtime, string>): string {
  return `Backend ${backend}, device ${device}, precision ${precision} (${detail})`;
}
