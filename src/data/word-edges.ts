/** By token id. A word runs on between neighbouring tokens a, b exactly when `ends[a] && starts[b]`. */
export interface WordEdges {
  starts: Uint8Array;
  ends: Uint8Array;
}
