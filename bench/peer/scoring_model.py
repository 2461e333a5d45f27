"""The tuned peer as it scores. Its head is random, since only time counts."""

import numpy as np
import torch
from torch import Tensor, nn

from data import Batch
from model import quieten_transformers
from tuning import DTYPES, TunedBertDca, keep_freed_memory


class Scorer(nn.Module):
    """Plain tensors in and out, as ONNX needs. Only `row_of_entity` tells sharing from tuned."""

    def __init__(self, encoder: str, label_count: int, device: str, attention: str = "") -> None:
        super().__init__()
        quieten_transformers()
        torch.manual_seed(0)
        self.model = TunedBertDca(encoder, label_count, torch.device(device), attention)
        self.to(device).eval()

    def forward(
        self, token_ids: Tensor, attention_mask: Tensor, row_of_entity: Tensor, categories: Tensor
    ) -> Tensor:
        unused = dict.fromkeys(Batch._fields)
        batch = Batch(**unused)._replace(
            token_ids=token_ids,
            is_real=attention_mask == 1,
            row_of_entity=row_of_entity,
            categories=categories,
        )
        return self.model(batch).logits.float().softmax(dim=1)


class PackedLinear(nn.Module):
    """Lays its weight out for oneDNN once, as torch.compile's freezing would."""

    def __init__(self, linear: nn.Linear, rows: int, activation: str) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), rows)
        self.bias, self.activation = linear.bias, activation

    def forward(self, x: Tensor) -> Tensor:
        algorithm = "none" if self.activation == "gelu" else ""
        return torch.ops.mkldnn._linear_pointwise(
            x, self.packed, self.bias, self.activation, [], algorithm
        )


def pack_linears(layer: nn.Module, rows: int) -> None:
    for module in list(layer.modules()):
        for name, child in list(module.named_children()):
            if isinstance(child, nn.Linear):
                activation = "gelu" if module is layer.intermediate else "none"
                setattr(module, name, PackedLinear(child, rows, activation))
    layer.intermediate.intermediate_act_fn = nn.Identity()


class TorchEngine:
    def __init__(
        self, encoder: str, label_count: int, device: str, precision: str, tokens: int
    ) -> None:
        keep_freed_memory()
        # cuDNN's attention builds a plan for each new shape, and most batches have one.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self.device = device
        self.scorer = Scorer(encoder, label_count, device)
        self.scorer.model.lower_precision(DTYPES[precision])
        for layer in self.scorer.model.encoder.encoder.layer if device == "cpu" else []:
            pack_linears(layer, tokens)

    @torch.inference_mode()
    def __call__(self, batches: list[dict[str, np.ndarray]]) -> np.ndarray:
        results = [
            self.scorer(**{name: torch.from_numpy(x).to(self.device) for name, x in batch.items()})
            for batch in batches
        ]
        return torch.cat(results).cpu().numpy()
