"""Hugging Face's GPT2Model as He & Xing call it, holding a copy of one of our blocks' weights.

One head, eager attention, no mask and no dropout. Needs: pip install ".[benchmark]"
"""

import torch
from torch import nn
from transformers import GPT2Config, GPT2Model
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb


class HuggingFaceBlock(nn.Module):
    def __init__(self, block, tokens):
        super().__init__()
        ours = {name: each[0].squeeze(0) for name, each in block.weights().items()}
        features, width = ours["read_in"].shape
        dropouts = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
        # Tokens come as embeddings, so the vocabulary gets no gradient and costs no time.
        vocabulary = {"vocab_size": 1, "bos_token_id": 0, "eos_token_id": 0}
        sizes = {"n_positions": tokens, "n_embd": width, "n_layer": 1, "n_head": 1}
        config = GPT2Config(
            **sizes, **dropouts, **vocabulary, use_cache=False, attn_implementation="eager"
        )
        self.read_in, self.read_out = nn.Linear(features, width), nn.Linear(width, 1)
        self.backbone = GPT2Model(config)
        self.to(block.read_in.device, block.read_in.dtype)
        self._copy(ours)
        self.backbone.wpe.requires_grad_("positions" in ours)
        if block.rotary:
            self.backbone.h[0].attn.c_attn.register_forward_hook(_rotate_queries_and_keys)

    def _copy(self, ours):
        layer, parts = self.backbone.h[0], ("query", "key", "value")
        pairs = {
            self.read_in: (ours["read_in"].T, ours["read_in_bias"]),
            layer.ln_1: (ours["attention_gain"], ours["attention_shift"]),
            layer.attn.c_attn: [
                torch.cat([ours[part + end] for part in parts], -1) for end in ("", "_bias")
            ],
            layer.attn.c_proj: (ours["mix"], ours["mix_bias"]),
            layer.ln_2: (ours["mlp_gain"], ours["mlp_shift"]),
            layer.mlp.c_fc: (ours["up"], ours["up_bias"]),
            layer.mlp.c_proj: (ours["down"], ours["down_bias"]),
            self.backbone.ln_f: (ours["final_gain"], ours["final_shift"]),
            self.read_out: (ours["read_out"].T, ours["read_out_bias"]),
        }
        with torch.no_grad():
            for module, (weight, bias) in pairs.items():
                module.weight.copy_(weight)
                module.bias.copy_(bias)
            self.backbone.wpe.weight.copy_(ours.get("positions", torch.zeros(())))

    def forward(self, tokens):
        count, length, _ = tokens.shape
        unmasked = tokens.new_zeros(count, 1, length, length)
        hidden = self.backbone(inputs_embeds=self.read_in(tokens), attention_mask=unmasked)
        return self.read_out(hidden.last_hidden_state)[:, -1, 0]


def _rotate_queries_and_keys(module, inputs, output):
    """GPT-2 has no rotary encoding, so Llama's is applied to its projections."""
    queries, keys, values = output[:, None].chunk(3, -1)
    length, width = queries.shape[-2:]
    like = {"device": output.device, "dtype": output.dtype}
    frequencies = 10_000 ** (-torch.arange(0, width, 2, **like) / width)
    angles = torch.outer(torch.arange(length, **like), frequencies).repeat(1, 2)[None]
    turned = apply_rotary_pos_emb(queries, keys, angles.cos(), angles.sin())
    return torch.cat([*turned, values], -1)[:, 0]
