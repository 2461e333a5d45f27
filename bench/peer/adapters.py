"""LoRA on a frozen encoder, tuned well past PEFT: one adapter for queries, keys and values, each
added in place, and on a CPU the frozen matrices packed once for both directions."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import FunctionCtx

from tuning import attention_with_own_dropout

SCALE = 2


def packed(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 1024)


def packed_product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


class PackedProduct(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: FunctionCtx, rows: Tensor, down: Tensor, up: Tensor, layer: "AdaptedLinear"
    ) -> Tensor:
        low = rows @ down.T
        ctx.save_for_backward(rows, low, down, up)
        ctx.layer = layer
        return packed_product(rows, layer.packed[0], layer.bias).addmm_(low, up.T, alpha=SCALE)

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, low, down, up = ctx.saved_tensors
        by_low = (gradient @ up).mul_(SCALE)
        by_rows = None
        if ctx.needs_input_grad[0]:
            by_rows = packed_product(gradient, ctx.layer.packed[1]).addmm_(by_low, down)
        return by_rows, by_low.T @ rows, (gradient.T @ low).mul_(SCALE), None


class AdaptedLinear(nn.Module):
    """Of `layers` stacked as one."""

    def __init__(self, layers: list[nn.Linear], rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        weight = torch.cat([layer.weight.detach() for layer in layers]).to(dtype)
        self.bias = torch.cat([layer.bias.detach() for layer in layers]).to(dtype)
        outputs, inputs = weight.shape
        bound = 1 / math.sqrt(inputs)
        like = layers[0].weight
        self.down = nn.Parameter(like.new_empty(rank, inputs).uniform_(-bound, bound))
        self.up = nn.Parameter(like.new_zeros(outputs, rank))
        can_pack = weight.is_cpu and dtype == torch.bfloat16
        self.packed = (packed(weight), packed(weight.T)) if can_pack else None
        self.weight = None if can_pack else weight

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        if self.down is None and self.packed:
            output = packed_product(rows, self.packed[0], self.bias)
        elif self.down is None:
            output = F.linear(rows, self.weight, self.bias)
        elif self.packed:
            output = PackedProduct.apply(rows, self.down, self.up, self)
        else:
            output = F.linear(rows, self.weight, self.bias)
            output.addmm_(rows @ self.down.T, self.up.T, alpha=SCALE)
        return output.unflatten(0, x.shape[:-1])


class AdaptedSelfAttention(nn.Module):
    def __init__(self, stock: nn.Module, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.qkv = AdaptedLinear([stock.query, stock.key, stock.value], rank, dtype)
        self.heads, self.dropout = stock.num_attention_heads, stock.dropout

    def forward(self, x: Tensor, attention_mask: Tensor, **_: object) -> tuple[Tensor, None]:
        parts = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        if x.is_cpu:
            scaling = parts[0].shape[3] ** -0.5
            context, _ = attention_with_own_dropout(self, *parts, attention_mask, scaling)
        else:
            context = F.scaled_dot_product_attention(*parts, attention_mask, self.dropout.p)
            context = context.transpose(1, 2)
        return context.flatten(2), None


def add_adapters(encoder: nn.Module, rank: int, dtype: torch.dtype) -> None:
    """Freezes a transformers BERT that is on its device already. As in bert-dca, the lowest
    third of its layers get no adapters, no dropout and no backward pass."""
    encoder.requires_grad_(False)
    layers = encoder.encoder.layer
    for layer in layers:
        layer.attention.self = AdaptedSelfAttention(layer.attention.self, rank, dtype)
        for block in (layer.attention.output, layer.intermediate, layer.output):
            block.dense = AdaptedLinear([block.dense], rank, dtype)
    for frozen in (encoder.embeddings, *layers[: len(layers) // 3]):
        frozen.requires_grad_(False)
        for part in frozen.modules():
            if isinstance(part, AdaptedLinear):
                part.down = part.up = None
        frozen.eval()
