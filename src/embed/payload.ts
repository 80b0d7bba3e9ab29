import { builtin } from '../core/builtins.js';

/** One binary, as it stands in a file that `proctable embed` has written. */
export interface PackedFile {
  name: string;
  /** Of the binary itself, in hexadecimal. */
  sha256: string;
  /** Compressed with Brotli, in base64. */
  data: string;
}

export interface PackedBuild {
  /** A hash of both files, which names their folder. */
  id: string;
  /** The addon, and then the keeper. */
  files: PackedFile[];
}

/** By target. */
export type Payload = Record<string, PackedBuild>;

export function hashOf(data: Buffer | string): string {
  return builtin('node:crypto').createHash('sha256').update(data).digest('hex');
}
