"""Replays a whole training step as a CUDA graph, with one graph for each padded shape."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from data import Batch

Step = Callable[[Batch], Tensor]  # trains on a batch and gives its loss

ROW_MULTIPLE, TOKEN_MULTIPLE = 2, 8


def padded(batch: Batch) -> Batch:
    """Batches are of like length already, so this adds little."""
    rows, tokens = batch.token_ids.shape
    by_token = (0, -tokens % TOKEN_MULTIPLE)
    by_row = (*by_token, 0, -rows % ROW_MULTIPLE)
    return batch._replace(
        token_ids=F.pad(batch.token_ids, by_row),
        is_real=F.pad(batch.is_real, by_row),
        lengths=F.pad(batch.lengths, by_row[2:]),
        categories=F.pad(batch.categories, by_token),
        wanted_attention=F.pad(batch.wanted_attention, by_token),
    )


def graphed(step: Step, device: torch.device) -> Step:
    """`step` takes a batch on the device, and the result one on the CPU."""
    stream, pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
    torch.cuda.synchronize()
    torch.cuda.set_stream(stream)
    recordings: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}

    def replay(given: Batch) -> Tensor:
        batch = padded(given)
        if batch.token_ids.shape not in recordings:
            inputs, graph = batch.to(device), torch.cuda.CUDAGraph()
            step(inputs)
            graph.capture_begin(pool)
            loss = step(inputs)
            graph.capture_end()
            recordings[batch.token_ids.shape] = graph, inputs, loss
        graph, inputs, loss = recordings[batch.token_ids.shape]
        for target, source in zip(inputs, batch, strict=True):
            if target.is_cuda:
                target.copy_(source.pin_memory(), non_blocking=True)
        graph.replay()
        return loss

    return replay
