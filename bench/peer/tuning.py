"""What makes the tuned peers quick. None of it changes the model's equations."""

import ctypes
import platform

import torch
from torch import Tensor, nn
from torch.nn.utils import get_total_norm
from transformers import AttentionInterface

from data import Batch
from model import BertDca, PackedBiGru, ParameterGroup, load_encoder, weight_decay_groups

WEIGHT_DECAY = 0.01
CLIP_NORM = 1.0
DTYPES = {"bf16": torch.bfloat16, "fp32": torch.float32}


def keep_freed_memory() -> None:
    """Stops glibc from unmapping large blocks, whose pages would fault again at every step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_max, 0)
        libc.mallopt(m_trim_threshold, -1)


@torch.library.custom_op(
    "peer::random_words", mutates_args=(), tags=[torch.Tag.nondeterministic_seeded]
)
def random_words(like: Tensor) -> Tensor:
    """A random int16 for each element. A custom op, as random_ would break a compiled graph."""
    draws = torch.empty((like.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    return draws.view(torch.int16)[: like.numel()].view(like.shape)


@random_words.register_fake
def _(like: Tensor) -> Tensor:
    return like.new_empty(like.shape, dtype=torch.int16)


class QuickDropout(nn.Dropout):
    """Cuts each 64-bit draw into four: on a CPU, drawing is most of dropout's cost."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        keep = random_words(x.detach()).ge_(round(self.p * 2**16) - 2**15)
        return x * keep.to(x.dtype).mul_(1 / (1 - self.p))


def attention_with_own_dropout(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    scaling: float,
    **_: object,
) -> tuple[Tensor, None]:
    """Eager attention. The stock one bypasses the layer's dropout module, which we replace."""
    scores = torch.add(attention_mask, query @ key.transpose(2, 3), alpha=scaling)
    return (module.dropout(scores.softmax(dim=3)) @ value).transpose(1, 2), None


AttentionInterface.register("own_dropout", attention_with_own_dropout)


def training_attention(device: torch.device) -> str:
    # With dropout on, sdpa has no fused CPU kernel and falls back to fp32 products.
    return "own_dropout" if device.type == "cpu" else "sdpa"


def quicken_dropout(model: nn.Module, device: torch.device) -> None:
    for module in list(model.modules()) if device.type == "cpu" else []:
        if isinstance(getattr(module, "dropout", None), nn.Dropout):
            module.dropout = QuickDropout(module.dropout.p)


def additive_mask(is_real: Tensor, dtype: torch.dtype) -> Tensor:
    """[R, 1, 1, T] Given a plain mask, transformers reads it on the host to look for padding."""
    # In the form by which ONNX Runtime's optimizer knows attention.
    return (1 - is_real[:, None, None].to(dtype)) * -1e4


class ReversingBiGru(nn.Module):
    """Two one-way GRUs on padded rows; the second reads each row's real tokens in reverse."""

    def __init__(self, packed: PackedBiGru) -> None:
        super().__init__()
        both = packed.both
        self.rightward = nn.GRU(both.input_size, both.hidden_size, batch_first=True)
        self.leftward = nn.GRU(both.input_size, both.hidden_size, batch_first=True)
        for gru, suffix in ((self.rightward, ""), (self.leftward, "_reverse")):
            gru.load_state_dict({name: getattr(both, name + suffix) for name in gru.state_dict()})

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        rows, tokens = batch.is_real.shape
        flat = torch.arange(rows * tokens, device=hidden.device).view(rows, tokens)
        # Real tokens swap among themselves and so does padding, so the order is its own inverse.
        mirrored = (batch.is_real.sum(dim=1, keepdim=True) - 1 - flat[:1]) % tokens
        order = (flat[:, :1] + mirrored).flatten()

        def reverse(x: Tensor) -> Tensor:
            return x.flatten(0, 1).index_select(0, order).view(x.shape)

        inputs = hidden.to(self.rightward.weight_ih_l0.dtype)
        leftward = reverse(self.leftward(reverse(inputs))[0])
        return torch.cat([self.rightward(inputs)[0], leftward], dim=2).to(hidden.dtype)


class TunedBertDca(BertDca):
    def __init__(
        self, encoder_name: str, label_count: int, device: torch.device, attention: str = ""
    ) -> None:
        encoder = load_encoder(encoder_name, attention or training_attention(device))
        super().__init__(encoder, label_count)
        self.semantic.gru = ReversingBiGru(self.semantic.gru)
        quicken_dropout(self.encoder, device)

    def encode(self, batch: Batch) -> Tensor:
        dtype = self.output.weight.dtype
        hidden = self.encoder.embeddings(input_ids=batch.token_ids).to(dtype)
        mask = additive_mask(batch.is_real, dtype)
        return self.encoder.encoder(hidden, attention_mask=mask).last_hidden_state

    def lower_precision(self, dtype: torch.dtype) -> None:
        """Embedding tables stay in fp32: a row's gradient is a long sum."""
        semantic, dictionary = self.semantic, self.dictionary
        modules = [self.encoder.encoder, self.output, dictionary.value, dictionary.query]
        modules += [semantic.key, semantic.query, semantic.score]
        # PyTorch lays out only fp16, fp32 and fp64 GRU weights for cuDNN.
        if self.output.weight.is_cpu:
            modules.append(semantic.gru)
        for module in modules:
            module.to(dtype)


class MasterWeights:
    """Calls the model's `lower_precision`, and keeps fp32 weights for the optimiser to update."""

    def __init__(self, model: nn.Module, dtype: torch.dtype) -> None:
        originals = {p: p.detach() for p in model.parameters() if p.requires_grad}
        model.lower_precision(dtype)
        self.master_of = {p: fp32 for p, fp32 in originals.items() if p.dtype != fp32.dtype}
        self.working, self.masters = list(self.master_of), list(self.master_of.values())
        for master in self.masters:
            master.grad = torch.empty_like(master)

    def attach(self, groups: list[ParameterGroup]) -> list[ParameterGroup]:
        """The same optimiser groups, over the fp32 weights."""
        return [{**g, "params": [self.master_of.get(p, p) for p in g["params"]]} for g in groups]

    def collect_gradients(self) -> None:
        if self.masters:
            torch._foreach_copy_([m.grad for m in self.masters], [p.grad for p in self.working])

    @torch.no_grad()
    def refresh_model(self) -> None:
        if self.masters:
            torch._foreach_copy_(self.working, self.masters)


class TunedAdamW:
    """Clipping and fused AdamW, for a model that then works in `precision`."""

    def __init__(
        self,
        model: nn.Module,
        precision: str,
        learning_rate: float,
        *,
        head_rate: float | None = None,
        capturable: bool = False,
    ) -> None:
        keep_freed_memory()
        # cuDNN's attention builds a plan for each new shape, and most batches have one.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self.model = model
        self.weights = MasterWeights(model, DTYPES[precision])
        groups = weight_decay_groups(model, WEIGHT_DECAY)
        if head_rate:
            head = nn.ModuleList(part for part in model.children() if part is not model.encoder)
            groups = weight_decay_groups(model.encoder, WEIGHT_DECAY)
            groups += [{**g, "lr": head_rate} for g in weight_decay_groups(head, WEIGHT_DECAY)]
        groups = self.weights.attach(groups)
        self.optimizer = torch.optim.AdamW(
            groups, lr=learning_rate, fused=True, capturable=capturable
        )
        self.trained = [parameter for group in groups for parameter in group["params"]]

    def step(self) -> None:
        """Uses the model's gradients up."""
        self.weights.collect_gradients()
        # The fused kernel divides gradients by grad_scale, which clips without a pass of its own.
        norm = get_total_norm([parameter.grad for parameter in self.trained], foreach=True)
        self.optimizer.grad_scale = (norm / CLIP_NORM).clamp(min=1)
        self.optimizer.step()
        self.weights.refresh_model()
        self.model.zero_grad()
