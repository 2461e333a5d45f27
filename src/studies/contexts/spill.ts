import { type FileHandle, open, rm } from 'node:fs/promises';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';

/** Batches that wait on disk between passes. The file has no name, so it goes however the process ends. */
export class Spill<Item> {
  private readonly sizes: number[] = [];

  private constructor(private readonly file: FileHandle) {}

  /** Not in the system's temporary folder, which is often memory. */
  static async in<Item>(folder: string): Promise<Spill<Item>> {
    const path = join(folder, randomUUID());
    const file = await open(path, 'wx+');
    await rm(path);
    return new Spill(file);
  }

  async add(batch: Item[]): Promise<void> {
    const bytes = Buffer.from(JSON.stringify(batch));
    await this.file.appendFile(bytes);
    this.sizes.push(bytes.length);
  }

  async *batches(): AsyncGenerator<Item[]> {
    let position = 0;
    for (const size of this.sizes) {
      const { buffer } = await this.file.read(Buffer.allocUnsafe(size), 0, size, position);
      position += size;
      yield JSON.parse(buffer.toString()) as Item[];
    }
  }

  close(): Promise<void> {
    return this.file.close();
  }
}
