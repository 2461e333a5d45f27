import { binding, type Handle, observed } from '../src/backend/torch/aten.js';

/** Ops that only describe memory, or set it aside. */
const LAUNCHES_NOTHING =
  /^(view|permute|t|mT|transpose|unsqueeze|squeeze|expand|narrow|select|unbind|chunk|split_with_sizes|detach|requires_grad_|(new_)?empty\w*|borrow|_pin_memory)\b/;
/** Ops that copy only if they must. */
const MAY_BE_VIEW = /^(reshape|contiguous|flatten\.using_ints)$/;

/** Runs `work`, and counts its uploads and the libtorch calls that would launch at least one kernel on a GPU. */
export function countCalls<Result>(work: () => Result): {
  result: Result;
  launches: number;
  uploads: number;
} {
  const counts = { launches: 0, uploads: 0 };
  function note(name: string, [input]: unknown[], [output]: Handle[]): void {
    if (name === 'borrow') counts.uploads++;
    if (LAUNCHES_NOTHING.test(name)) return;
    if (!MAY_BE_VIEW.test(name) || !binding.sharesMemory(input as Handle, output!)) counts.launches++;
  }
  return { result: observed(note, work), ...counts };
}
