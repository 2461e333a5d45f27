import { deserialize, serialize } from 'node:v8';
import type { Place } from '../../../cluster/ranks.js';
import { messageOf, SetupError, TrainingError } from '../../../errors.js';
import { notify, type Observed } from '../../../events.js';
import type { Device } from '../../runtime.js';
import { aten, atenList, borrow, type Handle, ScalarType, scoped } from '../aten.js';
import { loadGroupOps } from '../load.js';
import type { Rendezvous } from './rendezvous.js';

/** For a rank that has yet to arrive, or that lives but is busy: it may be fetching, compiling or saving. */
const PATIENCE_MS = 3_600_000;

let groupsJoined = 0;

/** Another rank has failed, died or fallen silent. */
export class LostRankError extends TrainingError {}

/** The ranks that train together. Each makes the same calls in the same order, and a call waits for the others. */
export class Group implements Place {
  private constructor(
    readonly index: number,
    readonly count: number,
    private readonly rendezvous: Rendezvous,
  ) {}

  /** Once libtorch has been loaded. */
  static async join(
    { index, count }: Place,
    rendezvous: Rendezvous,
    device: Device,
    observed: Observed,
  ): Promise<Group> {
    const { host, port, launcherHosts, oneMachine, attempt, silenceSeconds } = rendezvous;
    await loadGroupOps(observed);
    // Both would listen on the machine's public address even so.
    if (oneMachine) for (const name of ['GLOO', 'NCCL']) process.env[`${name}_SOCKET_IFNAME`] ??= 'lo';
    if (index === 0) notify(observed.onEvent, `Waiting for ${count} ranks to meet at ${host}:${port}`);
    try {
      atenList(
        'group::join',
        ...[host, port, index === 0 && !launcherHosts, oneMachine, `bert-dca/${attempt}/${groupsJoined++}/`],
        ...[index, count, device === 'cuda', PATIENCE_MS, 1000 * silenceSeconds],
      );
    } catch (error) {
      throw new SetupError(
        `Rank ${index} could not meet the others at ${host}:${port}: ${messageOf(error).replace('group::join: ', '')}\n` +
          "Check that all started, that MASTER_PORT is free, and that GLOO_SOCKET_IFNAME names the machines' network.",
      );
    }
    return new Group(index, count, rendezvous);
  }

  /** Replaces each tensor with its sum over the ranks. */
  sum(tensors: Handle[]): void {
    this.call('group::sum', tensors);
  }

  /** Throws if a rank is known to be lost. It waits for nobody. */
  check(): void {
    this.call('group::check');
  }

  any(flag: boolean): boolean {
    return this.summed(Int32Array.of(Number(flag)))[0]! > 0;
  }

  /** Every rank's value, in their order. */
  gather<Value>(value: Value): Value[] {
    const bytes = serialize(value);
    const sizes = this.summed(new Int32Array(this.count).with(this.index, bytes.length));
    const start = (rank: number): number => sizes.subarray(0, rank).reduce((sum, size) => sum + size, 0);
    const all = new Uint8Array(start(this.count));
    all.set(bytes, start(this.index));
    this.summed(all);
    return Array.from(sizes, (_, rank) => deserialize(all.subarray(start(rank), start(rank + 1))) as Value);
  }

  /** With a failure, it stops the others and tells them why. Without, it waits until they leave too. */
  leave(failure?: unknown): void {
    const words =
      failure instanceof LostRankError ? failure.cause : `Rank ${this.index} failed: ${messageOf(failure)}`;
    atenList('group::leave', failure === undefined ? '' : String(words));
  }

  private summed<Values extends Int32Array | Uint8Array>(values: Values): Values {
    scoped(() => {
      const host = borrow(
        values,
        [values.length],
        values instanceof Int32Array ? ScalarType.int32 : ScalarType.uint8,
      );
      // An exchange that is given up on may still write to its tensor, so that is not JavaScript's memory.
      const copy = aten('clone', host);
      this.sum([copy]);
      aten('copy_', host, copy);
    });
    return values;
  }

  private call(op: string, ...args: Handle[][]): void {
    try {
      atenList(op, ...args);
    } catch (error) {
      const cause = messageOf(error).replace(`${op}: `, '');
      throw new LostRankError(this.explain(cause), { cause });
    }
  }

  private explain(cause: string): string {
    if (/^Rank \d+ failed: /.test(cause)) return cause;
    const { silenceSeconds } = this.rendezvous;
    // Gloo gives a place in its source, the fault, and then general advice. NCCL's message is kept whole.
    const fault = /^\[[^\]]*gloo[^\]]*\] (.*?)(\. |\.?$)/m.exec(cause)?.[1];
    const reason = fault?.startsWith(`Timed out waiting ${1000 * silenceSeconds}ms`)
      ? `another rank has given no sign of life for ${silenceSeconds} s`
      : fault
        ? `another rank has died or cannot be reached (${fault})`
        : `an exchange failed (${cause})`;
    return `Rank ${this.index} stops, as ${reason}. Any checkpoint is whole: start the job again with --resume.`;
  }
}
